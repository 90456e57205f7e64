"""PANTHER (Song et al. 2024): a bag as a Gaussian mixture around shared prototypes."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array, flattened

from ..base import BagModel
from ..common import readings
from ..common.linear_heads import linear_head
from ..common.parameters import (
    POSITIVE,
    RANDOM_STATE,
    Constraints,
    either,
    one_of,
    seed_from,
    whole,
)
from ..common.scaling import FeatureScaling

_MOST_CLUSTERED = 50_000
_PRIOR_WEIGHT = 0.001


class Panther(BagModel):
    """A linear model of each bag's mixture weights, means and variances. It needs no PyTorch.

    k-means on the training instances gives the prototypes, without labels. Each bag then takes one
    step of EM from there. The authors' README has 16 prototypes, and their default file 8. Their
    fixed variance makes the result depend on the features' scale, so we first scale those as
    `TorchMIL` does. In the linear model, the weights, the means and the variances each share one
    scale. Its penalty is searched in inner folds of the training bags.

    Parameters
    ----------
    prototypes : int
    variance : float
        Of each prototype, in each feature.
    penalty : float or "search"
        Of the linear model.
    random_state : int, RandomState or None

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> Panther().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    CONSTRAINTS: ClassVar[Constraints] = {
        "prototypes": whole(1),
        "variance": POSITIVE,
        "penalty": either(POSITIVE, one_of("search")),
        "random_state": RANDOM_STATE,
    }
    kinds = ("classes", "regression", "survival", "multilabel")
    multiclass = True
    revision = 2
    _READING = readings.LOGITS
    _SCORES_INSTANCES = False
    _STREAMS = True

    def __init__(
        self,
        *,
        prototypes: int = 16,
        variance: float = 0.1,
        penalty: float | str = "search",
        random_state: Any = 0,
    ) -> None:
        self.prototypes = prototypes
        self.variance = variance
        self.penalty = penalty
        self.random_state = random_state

    def _fit(self, bags: Bags) -> None:
        from sklearn.cluster import KMeans

        seed = seed_from(self.random_state)
        self.scaling_ = FeatureScaling.fit(bags, "auto")
        rows = np.random.RandomState(seed).permutation(len(bags.store))[:_MOST_CLUSTERED]
        sample = self._scaled(bags.store.take(np.sort(rows)))
        # Sorted, so that the order of a bag's instances decides nothing.
        sample = sample[np.argsort(sample @ np.random.RandomState(0).rand(sample.shape[1]))]
        clusters = KMeans(min(self.prototypes, len(sample)), random_state=seed % 2**32)
        self.prototypes_ = clusters.fit(sample).cluster_centers_
        mixtures = np.array([*map(self._mixture, bags)])
        # Standardised, a component that the training bags hardly use would drown all the others.
        count, width = self.prototypes_.shape
        parts = np.tile(np.repeat([0, 1, 2], [1, width, width]), count)
        self.coef_, self.intercept_ = linear_head(mixtures, bags, self.penalty, units=parts)

    def _scores(self, bags: Bags) -> Array:
        return np.array([self._mixture(bag) @ self.coef_ + self.intercept_ for bag in bags])

    def _mixture(self, bag: Array) -> Array:
        parts = mixture_of(self._scaled(bag), self.prototypes_, self.variance)
        return np.column_stack(parts).ravel()

    def _scaled(self, instances: Array) -> Array:
        centre, factor = (each.ravel().astype(np.float64) for each in self.scaling_)
        return np.asarray((flattened(instances) - centre) * factor)


def mixture_of(instances: Array, prototypes: Array, variance: float) -> tuple[Array, Array, Array]:
    """Each component's weight, mean and variances after one step of EM, with a weak prior."""
    closeness = instances @ prototypes.T - np.square(prototypes).sum(1) / 2
    shares = softmax(closeness / variance, axis=1)
    counts = shares.sum(0)[:, None] + _PRIOR_WEIGHT
    means = (shares.T @ instances + _PRIOR_WEIGHT * prototypes) / counts
    squares = (shares.T @ instances**2 + _PRIOR_WEIGHT * (variance + prototypes**2)) / counts
    return counts[:, 0] / counts.sum(), means, squares - means**2
