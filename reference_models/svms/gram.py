"""Many SVMs over subsets of the same instances, sharing one Gram matrix."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from mil_benchmarks.utils.arrays import Array

from ..common.features import blocks, distance_matrix, gaussian, kernel_matrix, kernel_sums
from .working_sets import solve_by_working_sets

# Beyond this many instances no dense matrix is built, and an SVM is solved by working sets.
MAX_GRAM_INSTANCES = 13_000


def solve(kernel: Array, labels: Array, C: float, class_weight: str | None = None) -> SVC:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = SVC(C=C, kernel="precomputed", cache_size=600, class_weight=class_weight)
        return svm.fit(kernel, labels)


def all_distances(vectors: Array) -> Array | None:
    return distance_matrix(vectors) if len(vectors) <= MAX_GRAM_INSTANCES else None


@dataclass(frozen=True)
class Machine:
    """A fitted SVM. `gamma` is None for the linear kernel."""

    support: Array
    weights: Array
    bias: float
    gamma: float | None

    def scores(self, vectors: Array) -> Array:
        return kernel_sums(vectors, self.support, self.weights, self.gamma) + self.bias


class Gram:
    """The kernel between all pairs of instances.

    Pass `all_distances(vectors)` as `distances` to share them between several kernel widths.
    """

    def __init__(self, vectors: Array, gamma: float | None, distances: Array | None = None) -> None:
        self.vectors = vectors
        self.gamma = gamma
        self._matrix = self._computed(distances) if len(vectors) <= MAX_GRAM_INSTANCES else None
        self._rows = np.zeros(0, int)
        self._block = np.zeros((0, 0))

    def fit(
        self, rows: Array, labels: Array, C: float, class_weight: str | None = None
    ) -> tuple[Machine, Array]:
        """The SVM of `vectors[rows]`, and its score for every vector."""
        if self._matrix is None:
            return self._fit_large(rows, labels, C * compute_sample_weight(class_weight, labels))
        svm = solve(self._block_of(rows, self._matrix), labels, C, class_weight)
        support = rows[svm.support_]
        weights = svm.dual_coef_[0]
        bias = float(svm.intercept_[0])
        machine = Machine(self.vectors[support], weights, bias, self.gamma)
        spread = np.bincount(support, weights, len(self.vectors)).astype(np.float32)
        return machine, (self._matrix @ spread).astype(np.float64) + bias

    def _fit_large(self, rows: Array, labels: Array, costs: Array) -> tuple[Machine, Array]:
        weights, bias, own = solve_by_working_sets(self.vectors[rows], labels, costs, self.gamma)
        machine = Machine(self.vectors[rows[weights != 0]], weights[weights != 0], bias, self.gamma)
        scores = np.empty(len(self.vectors))
        others = np.delete(np.arange(len(self.vectors)), rows)
        scores[rows], scores[others] = own, machine.scores(self.vectors[others])
        return machine, scores

    def _computed(self, shared: Array | None) -> Array:
        if shared is None or self.gamma is None:
            return kernel_matrix(self.vectors, self.gamma)
        return gaussian(shared, self.gamma)

    def _block_of(self, rows: Array, matrix: Array) -> Array:
        """The square that libsvm needs, in doubles. Only rows that changed are copied again."""
        if len(rows) != len(self._rows):
            self._rows = np.full(len(rows), -1)
            self._block = np.empty((len(rows),) * 2)
        changed = np.flatnonzero(rows != self._rows)
        for part in blocks(len(changed), 8 * len(matrix)):
            self._block[changed[part]] = matrix[rows[changed[part]]].take(rows, axis=1)
        if len(changed) < len(rows):
            self._block[:, changed] = self._block[changed].T
        self._rows = rows.copy()
        return self._block
