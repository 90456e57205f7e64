"""`MiSimPlus`: mi-Sim with another start for its walk. It is not the paper's method."""

from typing import Any

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array

from ..common.features import are_sparse_counts, blocks
from ..svms.search import Values
from . import exemplars, ranking, similarity
from .tuned import MiSimTuned

_NEIGHBOURS = 30
# Purities lie close together, so a plain product would leave the choice to the confidence.
_PURITY_POWER = 8


class MiSimPlus(MiSimTuned):
    """`MiSimTuned`, changed so that it discovers more of the true instances. Needs `numba`.

    The walk restarts at the exemplars whose highest-scoring instances lie in positive bags.
    Histograms and counts are replaced by their square roots. The exemplars are found by whitening,
    and there are no quasi-cliques, so the cost grows with the square of the number of instances.

    Parameters
    ----------
    gamma : float or list of float
        How narrow the Gaussian kernel is. A list is searched inside the training bags.
    share : float or list of float
        The share of each positive bag that is taken as positive. A list is searched.
    C : float
        The cost of a training error in the final SVM.
    max_rank : int or None
        Keep only the edges on which both ranks are at most this.
    scaling : "auto", "standard", "centre", "unit" or "none"
        How features are scaled, as in `MiSim`.
    inner_folds : int
        The number of folds in the search.
    random_state : int, RandomState or None
        It seeds the inner folds.

    Attributes
    ----------
    best_params_ : dict
        The values that the search chose.
    discovered_ : array of int
        The rows of the training `bags.instances` that were taken as positive.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> MiSimPlus().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    def __init__(
        self,
        *,
        gamma: Values = (1.0, 0.25),
        share: Values = (0.01, 0.3, 0.7),
        C: float = 1.0,
        max_rank: int | None = 100,
        scaling: str = "auto",
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            gamma=gamma,
            share=share,
            C=C,
            max_rank=max_rank,
            scaling=scaling,
            inner_folds=inner_folds,
            random_state=random_state,
        )

    def _fit(self, bags: Bags) -> None:
        self.takes_roots_ = len(bags.instance_shape) == 1 and are_sparse_counts(bags.instances)
        super()._fit(self._rooted(bags))

    def _instance_scores(self, bags: Bags) -> Array:
        return super()._instance_scores(self._rooted(bags))

    def _rooted(self, bags: Bags) -> Bags:
        if not self.takes_roots_:
            return bags
        return bags.with_instances(np.sqrt(bags.instances.clip(0), dtype=np.float32))

    def _discover(self, bags: Bags, positive: Array) -> Array:
        positives = bags[positive]
        negatives = bags[~positive].instances
        classifiers = exemplars.whitened_exemplars(positives.instances, negatives)
        classifiers[:, -1] = 0
        graph = similarity.discriminative_similarity(
            classifiers, positives.instances, negatives, self.max_rank
        )
        confidence = similarity.self_confidences(classifiers, positives.instances).clip(0)
        restart = confidence * purity(classifiers, positives, negatives) ** _PURITY_POWER
        return ranking.random_walk(graph, restart)


def purity(classifiers: Array, positives: Bags, negatives: Array) -> Array:
    """The share of each exemplar's highest-scoring instances that lie in other positive bags.

    Its own bag is left out.
    """
    count = len(positives.instances)
    everything = np.vstack([positives.instances, negatives])
    bag_of = np.append(np.repeat(np.arange(len(positives)), positives.sizes), [-1] * len(negatives))
    depth = min(_NEIGHBOURS, len(everything) - positives.sizes.max())
    shares = np.empty(count)
    for rows in blocks(count, len(everything)):
        scores = similarity.confidences(classifiers[rows], everything)
        scores[bag_of[rows, None] == bag_of] = -np.inf
        shares[rows] = (np.argpartition(-scores, depth - 1)[:, :depth] < count).mean(1)
    return shares
