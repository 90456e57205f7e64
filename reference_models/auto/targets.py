"""Each kind of label as what every learner needs: numbers to fit, and a loss with its slopes."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, logit

from mil_benchmarks.utils.arrays import Array

from ..common.linear_heads import cox_loss

ALL = slice(None)


class Loss(NamedTuple):
    """A negative log-likelihood, and its first two derivatives in each score."""

    value: float
    slopes: Array
    curvatures: Array


class Target(ABC):
    """Scores have a row for each bag, and a column for each output. Scores of 0 know nothing.

    `values` is what a least-squares learner fits. `base` is what the scores are measured from.
    """

    # Whether each column is a problem of its own, and whether `values` are 0 and 1.
    has_own_columns = False
    has_chances = False
    values: Array
    base: Array

    @property
    def outputs(self) -> int:
        return int(self.values.shape[1])

    @abstractmethod
    def loss(self, scores: Array, bags: Any = ALL) -> Loss:
        """Of the scores of those bags."""

    def noise(self, least_loss: float) -> float:
        """What the loss must be divided by to be a likelihood, given the best that was reached."""
        return 1.0


class Flags(Target):
    """Two classes, or several labels."""

    has_own_columns = True
    has_chances = True

    def __init__(self, labels: Array) -> None:
        self.values = labels.reshape(len(labels), -1).astype(np.float64)
        self.base = logit((self.values.sum(0) + 0.1) / (len(labels) + 0.2))

    def loss(self, scores: Array, bags: Any = ALL) -> Loss:
        odds = scores + self.base
        chances = expit(odds)
        wanted = self.values[bags]
        value = np.sum(np.logaddexp(0, odds) - wanted * odds)
        return Loss(float(value), chances - wanted, chances * (1 - chances))


class Classes(Target):
    has_chances = True

    def __init__(self, labels: Array) -> None:
        self.values = np.eye(labels.max() + 1)[labels]
        self.base = np.log(self.values.mean(0))

    def loss(self, scores: Array, bags: Any = ALL) -> Loss:
        logs = log_softmax(scores + self.base, axis=1)
        chances = np.exp(logs)
        wanted = self.values[bags]
        return Loss(-float(np.sum(logs * wanted)), chances - wanted, chances * (1 - chances))


class Numbers(Target):
    """Standardised. Grades are learned as numbers too."""

    def __init__(self, labels: Array) -> None:
        self.centre = float(labels.mean())
        self.spread = float(labels.std()) or 1.0
        self.values = (labels[:, None] - self.centre) / self.spread
        self.base = np.zeros(1)

    def loss(self, scores: Array, bags: Any = ALL) -> Loss:
        errors = scores - self.values[bags]
        return Loss(float(np.sum(errors**2)) / 2, errors, np.ones_like(errors))

    def noise(self, least_loss: float) -> float:
        return 2 * least_loss / len(self.values) + 1e-9


class Survival(Target):
    """Cox's partial likelihood. Least squares fits the martingale residuals of equal risks."""

    def __init__(self, labels: Array) -> None:
        self._labels = labels
        self.values = -cox_loss(np.zeros(len(labels)), labels)[1][:, None]
        self.base = np.zeros(1)

    def loss(self, scores: Array, bags: Any = ALL) -> Loss:
        labels = self._labels[bags]
        value, slopes = cox_loss(scores[:, 0].astype(np.float64), labels)
        return Loss(value, slopes[:, None], (slopes + labels["event"])[:, None] + 1e-6)
