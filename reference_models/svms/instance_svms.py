"""SVMs over instances, with a Gaussian kernel. A bag's score is that of its highest instance."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array, argmax_per_bag, mean_per_bag

from ..common.features import training_vectors
from ..common.parameters import (
    Constraints,
    whole,
)
from .gram import Gram, Machine, all_distances
from .search import Searching, Trial, Values

_SETTLED = 0.01


class _InstanceSVM(Searching):
    """`gamma` and `C` are each a number, or a list to search."""

    _FITS_THRESHOLD: ClassVar[bool] = False
    CONSTRAINTS: ClassVar[Constraints] = {**Searching.CONSTRAINTS, "max_iter": whole(1)}

    def __init__(
        self,
        *,
        gamma: Values = (1.0, 0.25, 3.0),
        C: Values = (1.0, 10.0),
        class_weight: str | None = None,
        scaling: str = "auto",
        inner_folds: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.gamma = gamma
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _fit(self, bags: Bags) -> None:
        positive = np.asarray(bags.labels) == 1
        self.scaling_, bags, _ = training_vectors(bags, self.scaling)
        vectors = self._vectors(bags)
        distances = all_distances(vectors)

        def bag_scores(gram: Gram, train: Array, C: float) -> Array:
            scores = self._train(gram, bags, positive, train, C)[1][: bags.offsets[-1]]
            return np.maximum.reduceat(scores, bags.offsets[:-1])

        def prepare(gamma: float) -> Trial:
            return partial(bag_scores, Gram(vectors, gamma, distances))

        gamma, C = self._search(bags, positive, prepare, threshold=self._FITS_THRESHOLD)
        everything = np.ones(len(bags), bool)
        self.machine_ = self._train(Gram(vectors, gamma, distances), bags, positive, everything, C)[
            0
        ]

    def _scores(self, bags: Bags) -> Array:
        return np.maximum.reduceat(self._instance_scores(bags), bags.offsets[:-1])

    def _instance_scores(self, bags: Bags) -> Array:
        return self.machine_.scores(self.scaling_.apply(bags.instances)) - self.threshold_

    def _vectors(self, bags: Bags) -> Array:
        return bags.instances

    @abstractmethod
    def _train(
        self, gram: Gram, bags: Bags, positive: Array, train: Array, C: float
    ) -> tuple[Machine, Array]:
        """`Gram.fit`'s result for the bags in the mask `train`."""


class InstanceSVM(_InstanceSVM):
    """Gives each instance its bag's label (Ray and Craven 2005).

    At a threshold of 0 nearly every bag would be positive, so the search also sets one.

    Parameters
    ----------
    gamma : float or list of float
        How narrow the Gaussian kernel is. A list is searched inside the training bags.
    C : float or list of float
        The cost of a training error in the SVM. A list is searched.
    class_weight : None or "balanced"
        Balanced gives both classes the same weight in the SVM, and sets a threshold to match.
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
    >>> InstanceSVM().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    _FITS_THRESHOLD = True

    def _train(
        self, gram: Gram, bags: Bags, positive: Array, train: Array, C: float
    ) -> tuple[Machine, Array]:
        rows = np.flatnonzero(np.repeat(train, bags.sizes))
        return gram.fit(rows, np.repeat(positive, bags.sizes)[rows], C, self.class_weight)


class _AlternatingSVM(_InstanceSVM):
    def __init__(
        self,
        *,
        gamma: Values = (1.0, 0.25, 3.0),
        C: Values = (1.0, 10.0),
        max_iter: int = 10,
        class_weight: str | None = None,
        scaling: str = "auto",
        inner_folds: int = 2,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            gamma=gamma,
            C=C,
            class_weight=class_weight,
            scaling=scaling,
            inner_folds=inner_folds,
            random_state=random_state,
        )
        self.max_iter = max_iter


class MiSVM(_AlternatingSVM):
    """mi-SVM (Andrews, Tsochantaridis and Hofmann 2002).

    The instances of positive bags take the SVM's own labels, with at least one positive in each
    bag, until fewer than 1% of them change.

    Parameters
    ----------
    gamma : float or list of float
        How narrow the Gaussian kernel is. A list is searched inside the training bags.
    C : float or list of float
        The cost of a training error in the SVM. A list is searched.
    max_iter : int
        The most rounds of relabelling and fitting.
    class_weight : None or "balanced"
        Balanced gives both classes the same weight in the SVM, and sets a threshold to match.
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
    >>> MiSVM().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    def _train(
        self, gram: Gram, bags: Bags, positive: Array, train: Array, C: float
    ) -> tuple[Machine, Array]:
        rows = np.flatnonzero(np.repeat(train, bags.sizes))
        labels = in_positive_bag = np.repeat(positive & train, bags.sizes)
        for _ in range(self.max_iter):
            machine, scores = gram.fit(rows, labels[rows], C, self.class_weight)
            imputed = scores > 0
            imputed[argmax_per_bag(scores, bags.offsets)] = True
            imputed &= in_positive_bag
            if np.sum(imputed != labels) < _SETTLED * labels.sum():
                break
            labels = imputed
        return machine, scores


class MaxSVM(_AlternatingSVM):
    """MI-SVM (Andrews, Tsochantaridis and Hofmann 2002).

    One witness represents each positive bag. At first that is the bag's mean, and then its
    highest-scoring instance.

    Parameters
    ----------
    gamma : float or list of float
        How narrow the Gaussian kernel is. A list is searched inside the training bags.
    C : float or list of float
        The cost of a training error in the SVM. A list is searched.
    max_iter : int
        The most rounds of relabelling and fitting.
    class_weight : None or "balanced"
        Balanced gives both classes the same weight in the SVM, and sets a threshold to match.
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
    >>> MaxSVM().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    def _vectors(self, bags: Bags) -> Array:
        return np.vstack([bags.instances, mean_per_bag(bags.instances, bags.offsets)])

    def _train(
        self, gram: Gram, bags: Bags, positive: Array, train: Array, C: float
    ) -> tuple[Machine, Array]:
        total = bags.offsets[-1]
        negatives = np.flatnonzero(np.repeat(train & ~positive, bags.sizes))
        witnesses = total + np.flatnonzero(train & positive)
        labels = np.repeat([False, True], [len(negatives), len(witnesses)])
        for _ in range(self.max_iter):
            machine, scores = gram.fit(
                np.concatenate([negatives, witnesses]), labels, C, self.class_weight
            )
            highest = argmax_per_bag(scores[:total], bags.offsets)[train & positive]
            if np.array_equal(highest, witnesses):
                break
            witnesses = highest
        return machine, scores
