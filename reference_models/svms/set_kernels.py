"""SVMs over bags, whose kernel is a weighted sum of Gaussian kernels between their instances."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array

from ..common.features import (
    blocks,
    distance_blocks,
    gaussian,
    kernel_matrix,
    kernel_sums,
    squared_distances,
    squared_lengths,
)
from .bag_level import BagLevelClassifier
from .search import Values

# Gives the kernel between one bag's instances, some rows at a time.
KernelRows = Callable[[], Iterable[tuple[slice, Array]]]
_LARGEST_DENSE_BAG = 4096


class MiKernel(BagLevelClassifier):
    """The normalised set kernel (Gärtner, Flach, Kowalczyk and Smola 2002).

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
    >>> MiKernel().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    def __init__(
        self,
        *,
        gamma: Values = (1.0, 0.25, 3.0),
        C: Values = (3.0, 100.0),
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

    def _fit_vectors(self, bags: Bags, positive: Array) -> None:
        gammas = self.search_grid["gamma"]
        weights = {gamma: self._weights(bags, gamma) for gamma in gammas}
        kernels = dict(zip(weights, set_kernels(bags, weights), strict=True))
        gamma, C = self._search(
            bags, positive, lambda g: partial(self._kernel_trial, kernels[g], positive)
        )
        of_bags, self.bias_ = self._kernel_svm(
            kernels[gamma], positive, np.ones(len(bags), bool), C
        )
        of_instances = np.repeat(of_bags, bags.sizes) * weights[gamma]
        self.support_ = bags.instances[of_instances != 0]
        self.weights_ = of_instances[of_instances != 0]

    def _score_vectors(self, bags: Bags) -> Array:
        gamma = self.best_params_["gamma"]
        sums = kernel_sums(bags.instances, self.support_, self.weights_, gamma)
        scores: Array = np.add.reduceat(sums * self._weights(bags, gamma), bags.offsets[:-1])
        return np.asarray(scores + self.bias_)

    def _weights(self, bags: Bags, gamma: float) -> Array:
        """Instance weights that give each bag the length 1 in the kernel's space."""
        weights = np.ones(bags.offsets[-1], np.float32)
        for position in np.flatnonzero(bags.sizes > 1):
            bag = bags[position]
            if len(bag) <= _LARGEST_DENSE_BAG:
                kernel = kernel_matrix(bag, gamma)
                own = self._relative_weights(len(bag), partial(iter, [(slice(None), kernel)]))
                length = own @ kernel @ own
            else:
                own = self._relative_weights(len(bag), partial(_kernel_blocks, bag, gamma))
                length = own @ kernel_sums(bag, bag, own, gamma)
            weights[slice(*bags.offsets[position : position + 2])] = own / np.sqrt(length)
        return weights

    def _relative_weights(self, size: int, kernel_rows: KernelRows) -> Array:
        return np.ones(size, np.float32)


class MiGraph(MiKernel):
    """miGraph (Zhou, Sun and Li 2009).

    Two instances of a bag are neighbours if they are closer than the bag's average. An instance's
    weight in the set kernel is one over its number of neighbours.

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
    >>> MiGraph().fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    def _relative_weights(self, size: int, kernel_rows: KernelRows) -> Array:
        mean = sum(block.mean() * (len(block) / size) for _, block in kernel_rows())
        neighbours = np.empty(size)
        for rows, block in kernel_rows():
            # The margin keeps rounding from deciding between equally distant pairs.
            joined = block > mean + 1e-6
            joined[np.arange(len(block)), np.arange(size)[rows]] = True
            neighbours[rows] = joined.sum(1)
        return np.asarray(1 / neighbours, np.float32)


def _kernel_blocks(bag: Array, gamma: float) -> Iterable[tuple[slice, Array]]:
    return ((rows, gaussian(distances, gamma)) for rows, distances in distance_blocks(bag, bag))


def set_kernels(bags: Bags, weights: dict[float, Array]) -> Sequence[Array]:
    """The bags-by-bags kernel for each width. Each pair of instances is visited once."""
    vectors = bags.instances
    bag_of = np.repeat(np.arange(len(bags)), bags.sizes)
    lengths = squared_lengths(vectors)
    starts = np.arange(len(vectors) + 1)
    members = [csc_array((own, bag_of, starts)) for own in weights.values()]
    halves = np.zeros((len(weights), len(bags), len(bags)), np.float32)
    for rows in blocks(len(vectors), len(vectors)):
        distances = squared_distances(vectors[rows], vectors[: rows.stop], lengths[: rows.stop])
        own_bags = slice(bag_of[rows.start], bag_of[rows.stop - 1] + 1)
        for half, gamma, member in zip(halves, weights, members, strict=True):
            summed = member[own_bags, rows] @ gaussian(distances, gamma)
            summed[:, rows] /= 2  # The block on the diagonal is counted again by the transpose.
            half[own_bags] += (member[:, : rows.stop] @ summed.T).T
    return [half + half.T for half in halves]
