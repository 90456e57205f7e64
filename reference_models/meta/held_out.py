"""Each training bag's score from a model that has not seen it, on a scale that all fits share."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds.classes import are_probabilities
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.utils.arrays import Array

from .fits import Fitter
from .one_per_label import scores_of

_MOST_MEASURED = 1000
_SHARES = np.linspace(0, 1, 101)
# In halves of the interquartile range. A normal score is beyond it once in 20,000 times.
_LIMIT = 6.0
_SLOPE_BEYOND = 1e-6
# A probability is drawn so far towards a half, because a forest's 0 does not mean never.
_DOUBT = 0.02


@dataclass(frozen=True)
class Scale:
    """Brings one fitted model's evidence to the common scale. It keeps the bags' order.

    Two fits of one model differ in their intercepts and spreads, above all after a search. So each
    is measured on its own training bags. A score far outside those counts as a high one.
    """

    centre: Array
    spread: Array
    least: float = -_LIMIT
    most: float = _LIMIT

    @classmethod
    def of(cls, model: object, train: Bags, kind: Kind, width: int) -> "Scale":
        if "regression" in kind.lineage:  # The labels' unit is common to all fits already.
            labels = np.asarray(train.labels)
            return cls(np.zeros(1), np.ones(1), float(labels.min()), float(labels.max()))
        bags = train[np.sort(np.random.RandomState(0).permutation(len(train))[:_MOST_MEASURED])]
        columns = evidence_in(*scores_of(model, bags, kind, width), kind).T
        sides = np.zeros(columns.shape, int)
        if kind.takes_binary_models:
            sides = kind.binary_labels(np.asarray(bags.labels), width).T[-len(columns) :]
        low, high = np.transpose([*map(_balanced_quartiles, columns, sides)])
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, 1))

    def applied(self, evidence: Array) -> Array:
        scaled = (evidence - self.centre) / self.spread
        inside = scaled.clip(self.least, self.most)
        span = self.most - self.least
        return np.asarray(
            inside + _SLOPE_BEYOND * span * np.arcsinh((scaled - inside) / (span or 1))
        )


def held_out_scores(
    fitter: Fitter,
    bags: Bags,
    folds: list[Array],
    validation: Bags | None = None,
    *,
    rescales: bool = True,
) -> Array:
    """A row of evidence for each bag. `Scale.of` brings a fit on all bags to the same scale.

    Without `rescales`, the model's own scale must be the same in every fit.
    """
    kind = fitter.kind
    inner = fitter.for_parts_of(bags)
    parts = []
    with warnings.catch_warnings(action="ignore"):  # They are not about the model that is kept.
        for is_held in folds:
            train = bags[~is_held]
            model = inner.fit(train, validation)
            evidence = evidence_in(*scores_of(model, bags[is_held], kind, fitter.width), kind)
            if rescales:
                evidence = Scale.of(model, train, kind, fitter.width).applied(evidence)
            parts.append(evidence)
    places = np.concatenate([np.flatnonzero(is_held) for is_held in folds])
    return np.concatenate(parts)[np.argsort(places)]


def _doubted(chances: Array) -> Array:
    return _DOUBT + (1 - 2 * _DOUBT) * chances


def evidence_in(
    scores: Array, columns: Array | None, kind: Kind, soften: Callable[[Array], Array] = _doubted
) -> Array:
    """A model's answers as columns that add up, as log-odds do."""
    if columns is None:
        return scores[:, None]
    if not kind.has_classes:
        return columns
    if columns.shape[1] > 2:
        return np.log(soften(columns)) if are_probabilities(columns) else columns
    is_chance = are_probabilities(columns) and np.array_equal(scores, columns[:, 1])
    return np.asarray(logit(soften(scores)) if is_chance else scores)[:, None]


def _balanced_quartiles(scores: Array, sides: Array) -> Array:
    """Each class weighs the same, so that the classes' shares in a fold do not move them."""
    balanced = [np.quantile(scores[sides == side], _SHARES) for side in np.unique(sides)]
    return np.asarray(np.quantile(balanced, [0.25, 0.75]))
