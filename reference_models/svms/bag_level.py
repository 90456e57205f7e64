"""The common part of models that classify a bag as a whole."""

from abc import abstractmethod

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

from ..common.features import training_vectors
from .gram import MAX_GRAM_INSTANCES, solve
from .search import Searching

_SCORED_AT_ONCE = 2000


class BagLevelClassifier(Searching):
    scaling: str

    def _fit(self, bags: Bags) -> None:
        positive = np.asarray(bags.labels) == 1
        check_dense_size(self, len(bags), len(bags), "bags by bags")
        self.scaling_, vectors, _ = training_vectors(bags, self.scaling)
        self._fit_vectors(vectors, positive)

    def _scores(self, bags: Bags) -> Array:
        pieces = (bags[at : at + _SCORED_AT_ONCE] for at in range(0, len(bags), _SCORED_AT_ONCE))
        scores = np.concatenate([self._score_vectors(self.scaling_.vectors(p)) for p in pieces])
        return np.asarray(scores - self.threshold_)

    @abstractmethod
    def _fit_vectors(self, bags: Bags, positive: Array) -> None: ...

    @abstractmethod
    def _score_vectors(self, bags: Bags) -> Array: ...

    def _kernel_svm(
        self, kernel: Array, positive: Array, train: Array, C: float
    ) -> tuple[Array, float]:
        """Fit an SVM on the bags in the mask `train`. Returns each bag's weight, and the bias."""
        rows = np.flatnonzero(train)
        block = kernel[np.ix_(rows, rows)].astype(np.float64)
        svm = solve(block, positive[rows], C, self.class_weight)
        return np.bincount(rows[svm.support_], svm.dual_coef_[0], len(kernel)), svm.intercept_[0]

    def _kernel_trial(self, kernel: Array, positive: Array, train: Array, C: float) -> Array:
        weights, bias = self._kernel_svm(kernel, positive, train, C)
        return np.asarray(kernel @ weights + bias)


def check_dense_size(model: object, rows: int, columns: int, what: str) -> None:
    if rows * columns > MAX_GRAM_INSTANCES**2:
        raise InputError(
            f"{type(model).__name__} needs a matrix of {what}, {rows:,} x {columns:,}, and the "
            f"limit is {MAX_GRAM_INSTANCES**2:,} values. Fit it on fewer bags, or use mi-sim."
        )
