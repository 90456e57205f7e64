"""`MiSimTuned`: mi-Sim with a search inside the training bags."""

from functools import partial
from typing import Any

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array

from ..common.features import training_vectors
from ..common.parameters import check_parameters
from ..svms.gram import Gram, Machine, all_distances
from ..svms.search import Searching, Trial, Values
from .estimator import MiSim, discover, final_svm


class MiSimTuned(Searching):
    """mi-Sim with a search inside the training bags. Needs the `numba` extra.

    It departs from the paper in three ways. A share of each positive bag replaces the cutoff of
    0.9. The graph keeps only edges up to `max_rank`. And the positive instances are discovered
    anew in each inner fold.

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
        How features are scaled. "auto" gives pixels and sparse counts one common factor, and
        standardises other features.
    inner_folds : int
        The number of folds in the search.
    random_state : int, RandomState or None
        It seeds the inner folds and anything else that is random.

    Attributes
    ----------
    best_params_ : dict
        The values that the search chose.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> MiSimTuned().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    _GRID = ("gamma", "share")
    extra = "numba"

    def __init__(
        self,
        *,
        gamma: Values = (1.0, 0.25),
        share: Values = (0.01, 0.4, 1.0),
        C: float = 1.0,
        max_rank: int | None = 100,
        scaling: str = "auto",
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.gamma = gamma
        self.share = share
        self.C = C
        self.max_rank = max_rank
        self.scaling = scaling
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _fit(self, bags: Bags) -> None:
        positive = np.asarray(bags.labels) == 1
        self.scaling_, bags, given_row = training_vectors(bags, self.scaling)
        check_parameters(MiSim(max_rank=self.max_rank, C=self.C))
        places: dict[bytes, Array] = {}
        gram_of = partial(Gram, bags.instances, distances=all_distances(bags.instances))

        def chosen(train: Array, share: float) -> Array:
            sizes = bags.sizes[train & positive]
            if train.tobytes() not in places:
                scores = self._discover(bags[train], positive[train])
                places[train.tobytes()] = _place_in_bag(scores, sizes)
            rows = np.flatnonzero(np.repeat(train & positive, bags.sizes))
            return np.asarray(rows[places[train.tobytes()] < share * np.repeat(sizes, sizes)])

        def train_svm(gram: Gram, train: Array, share: float) -> tuple[Machine, Array]:
            return final_svm(gram, bags, positive, chosen(train, share), train, self.C)

        def prepare(gamma: float) -> Trial:
            fit = partial(train_svm, gram_of(gamma))
            return lambda train, share: fit(train, share)[1]

        gamma, share = self._search(bags, positive, prepare, threshold=True)
        everything = np.ones(len(bags), bool)
        self.machine_ = train_svm(gram_of(gamma), everything, share)[0]
        self.discovered_ = np.sort(given_row[chosen(everything, share)])

    def _discover(self, bags: Bags, positive: Array) -> Array:
        """A score for each instance of the positive bags."""
        return discover(MiSim(max_rank=self.max_rank, C=self.C), bags, positive)[0]

    def _scores(self, bags: Bags) -> Array:
        return np.maximum.reduceat(self._instance_scores(bags), bags.offsets[:-1])

    def _instance_scores(self, bags: Bags) -> Array:
        return self.machine_.scores(self.scaling_.apply(bags.instances)) - self.threshold_


def _place_in_bag(scores: Array, sizes: Array) -> Array:
    """0 for each bag's highest score, 1 for the next, and so on."""
    overall = np.argsort(np.lexsort((-scores, np.repeat(np.arange(len(sizes)), sizes))))
    return np.asarray(overall - np.repeat(np.cumsum(sizes) - sizes, sizes))
