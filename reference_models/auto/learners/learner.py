"""`Learner`: what each quick model has, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.utils.arrays import Array

from ..choice import held_out_loss
from ..targets import Target

_LEAST_GAIN = 0.002
_PATIENCE = 2


class Task(NamedTuple):
    """`units` numbers what must be held out together. `folds` are masks of held-out bags."""

    target: Target
    units: Array
    folds: list[Array]
    seed: int

    def held_out(self, of_folds: list[Array]) -> Array:
        """The scores of all bags, from those of each fold's."""
        scores = np.zeros_like(self.target.values)
        for is_held, own in zip(self.folds, of_folds, strict=True):
            scores[is_held] = own
        return scores

    def best_stage(self, stages: Iterator[tuple[Any, list[Array]]]) -> tuple[Any, Array]:
        """Of a model and its folds' scores as it trains on. All folds stop at the same stage."""
        least = np.inf
        waited = 0
        for model, of_folds in stages:
            scores = self.held_out(of_folds)
            loss = held_out_loss(scores, self.target)
            waited += 1
            if loss < least * (1 - _LEAST_GAIN):
                best = (model, scores)
                least = loss
                waited = 0
            if waited == _PATIENCE:
                break
        return best


# With a score for each training bag, which that bag's label had no part in. None if it would not
# scale to this task.
Fitted = tuple["Learner", Array] | None


class Learner(ABC):
    """A dataclass of plain values and arrays. Its inputs are scaled rows, or `Runs`."""

    @classmethod
    @abstractmethod
    def fit(cls, inputs: Any, task: Task) -> Fitted: ...

    @abstractmethod
    def __call__(self, inputs: Any) -> Array:
        """A row of scores for each bag."""
