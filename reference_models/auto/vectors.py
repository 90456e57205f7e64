"""`Vectoriser`: each instance as a vector of about unit length, between which distances count."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from mil_benchmarks.utils.arrays import Array

from ..common.features import are_sparse_counts
from .scaler import COMMON, SOFT, Scaler

# An array, or for counts a sparse one.
Matrix = Any
_MOST_COLUMNS = 256
_AXES = 128
_LEAST_SPARSE = 50
_MOST_SPARSE = 4096
_INDICATED_WORDS = 40
_WEIGHT_OF_SIZE = 0.2


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


@dataclass(frozen=True)
class Vectoriser:
    """Sparse counts keep their `commonest` columns, and `scaler` is then for their rows' sizes.

    So many `words` of each category get an indicator. Wide vectors keep their main `axes`.
    """

    words: list[int]
    is_image: bool
    scaler: Scaler
    commonest: Array | None = None
    joint: Scaler | None = None
    axes: Array | None = None

    @classmethod
    def fit(cls, numbers: Array, codes: Array, words: list[int], *, is_image: bool) -> "Vectoriser":
        from sklearn.utils.extmath import randomized_svd

        indicated = [min(count, _INDICATED_WORDS) for count in words]
        if numbers.shape[1] >= _LEAST_SPARSE and not is_image and are_sparse_counts(numbers):
            uses = np.count_nonzero(numbers, axis=0)
            ranked = np.argsort(-uses, kind="stable")[: max(1, (uses > 1).sum())]
            sizes = Scaler.fit(_sizes_of(numbers), SOFT)
            return cls(indicated, is_image, sizes, np.sort(ranked[:_MOST_SPARSE]))
        own = cls(indicated, is_image, Scaler.fit(numbers, COMMON if is_image else SOFT))
        if words:
            own = replace(own, joint=Scaler.fit(own(numbers, codes), COMMON))
        vectors = own(numbers, codes)
        if vectors.shape[1] > _MOST_COLUMNS:
            axes = randomized_svd(vectors, _AXES, n_iter=2, random_state=0)[2]
            own = replace(own, axes=np.ascontiguousarray(axes.T))
        return own

    def __call__(self, numbers: Array, codes: Array) -> Matrix:
        indicators = [codes[:, [at]] == np.arange(count) for at, count in enumerate(self.words)]
        if self.commonest is not None:
            counts = csr_array(numbers)[:, self.commonest]
            counts.data = np.sqrt(np.nan_to_num(counts.data).clip(0))
            counts = hstack([counts, *map(csr_array, indicators)], "csr", np.float32)
            lengths = np.sqrt((counts * counts).sum(1)).clip(1e-9)
            counts.data /= np.repeat(lengths, np.diff(counts.indptr))
            sizes = csr_array(_WEIGHT_OF_SIZE * self.scaler(_sizes_of(numbers)))
            return csr_array(hstack([counts, sizes], "csr"))
        vectors = self.scaler(numbers)
        if indicators:
            vectors = np.hstack([vectors * vectors.shape[1] ** 0.5, *indicators], dtype=np.float32)
        vectors = vectors if self.joint is None else self.joint(vectors)
        if not vectors.shape[1]:
            return np.zeros((len(vectors), 1), np.float32)
        return vectors if self.axes is None else vectors @ self.axes


def _sizes_of(counts: Array) -> Array:
    """What is lost when a text's vector is given unit length."""
    sizes = np.column_stack([counts.sum(1).clip(0), np.count_nonzero(counts, axis=1)])
    return np.asarray(np.sqrt(sizes))
