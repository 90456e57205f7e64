"""`Landmarks`: typical instances, to which every instance has a distance."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from mil_benchmarks.utils.arrays import Array

from ..common.features import gaussian, squared_distances, squared_lengths
from .pieces import Runs
from .vectors import Matrix, dense

_DRAWN_PER_LANDMARK = 20
_MEANS_STEPS = 2


@dataclass(frozen=True)
class Landmarks:
    """Distances are squared, and have a mean of 1. Vectors are first multiplied by `warp`."""

    points: Array
    warp: Array | None
    unit: float = 1.0

    @classmethod
    def fit(cls, sample: Runs, count: int, seed: int, *, whitens: bool) -> "Landmarks":
        """Drawn so that every bag counts alike, and moved by a few steps of k-means."""
        sizes = np.diff(sample.offsets)
        chances = np.repeat(1 / sizes / len(sizes), sizes)
        wanted = min(len(chances), _DRAWN_PER_LANDMARK * count)
        drawn = sample.rows[
            np.random.RandomState(seed).choice(len(chances), wanted, False, chances)
        ]
        warp = _half_whitening(drawn) if whitens and isinstance(drawn, np.ndarray) else None
        drawn = drawn if warp is None else drawn @ warp
        points = dense(drawn[:count]).copy()
        for _ in range(_MEANS_STEPS if wanted > 2 * count else 0):
            nearest = cls(points, None).distances(drawn).argmin(1)
            ones = np.ones(wanted, np.float32)
            members = csr_array((ones, (nearest, np.arange(wanted))), (count, wanted))
            counts = members.sum(1)[:, None]
            points = np.where(counts > 0, dense(members @ drawn) / counts.clip(1), points)
        unwarped = cls(points, None)
        return replace(unwarped, warp=warp, unit=float(unwarped.distances(drawn).mean()) or 1.0)

    def distances(self, vectors: Matrix) -> Array:
        vectors = vectors if self.warp is None else vectors @ self.warp
        distances: Array = vectors @ (self.points.T * np.float32(-2 / self.unit))
        distances += ((vectors * vectors).sum(1) / np.float32(self.unit))[:, None]
        distances += squared_lengths(self.points) / np.float32(self.unit)
        return np.maximum(distances, 0, out=distances)

    def kernel_axes(self, gamma: float) -> Array:
        among = squared_distances(self.points, self.points)
        return kernel_axes(gaussian(among, gamma / self.unit))


def kernel_axes(kernel: Array) -> Array:
    """They turn kernels with these points into features of that kernel (Nyström's method)."""
    values, axes = np.linalg.eigh(kernel.astype(np.float64))
    is_kept = values > 1e-6 * values[-1]
    return np.asarray(axes[:, is_kept] / np.sqrt(values[is_kept]), np.float32)


def _half_whitening(vectors: Array) -> Array:
    """Correlated features then count for less, and noise is not blown up as by full whitening."""
    values, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64) / len(vectors))
    floor = values.mean() / 10 or 1
    return np.asarray(axes / (values.clip(0) + floor) ** 0.25, np.float32)
