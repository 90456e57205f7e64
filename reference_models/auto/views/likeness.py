"""How near a bag comes to each landmark, and how much of it lies there."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mil_benchmarks.utils.arrays import Array, mean_per_bag

from ...common.features import gaussian
from ..landmarks import Landmarks
from ..pieces import Piece, Runs
from ..pooling import largest_per_bag
from .view import Blocks, View

_WIDE = 2.0
_NARROW = 6.0
_MOST_DISTANCES = 2**27


def _landmarks(sample: Piece, sizes: Array, seed: int, *, whitens: bool) -> Landmarks:
    count = int(np.clip(_MOST_DISTANCES // max(sizes.sum(), 10 * len(sizes)), 256, 512))
    return Landmarks.fit(Runs(sample.vectors, sample.offsets), count, seed, whitens=whitens)


@dataclass(frozen=True)
class Nearness(View):
    """The least distance, after MILES (Chen et al. 2006)."""

    BLOCKS = ("nearness",)
    landmarks: Landmarks

    @classmethod
    def fit(cls, sample: Piece, sizes: Array, seed: int) -> Self:
        return cls(_landmarks(sample, sizes, seed, whitens=False))

    def __call__(self, piece: Piece) -> Blocks:
        distances = self.landmarks.distances(piece.vectors)
        return {"nearness": np.sqrt(-largest_per_bag(-distances, piece.offsets))}


@dataclass(frozen=True)
class Densities(View):
    """The greatest similarity, and the features of the set kernel (Gärtner et al. 2002)."""

    BLOCKS = ("peaks", "wide density", "narrow density")
    landmarks: Landmarks
    axes: list[Array]

    @classmethod
    def fit(cls, sample: Piece, sizes: Array, seed: int) -> Self:
        landmarks = _landmarks(sample, sizes, seed + 1, whitens=True)
        return cls(landmarks, [landmarks.kernel_axes(gamma) for gamma in (_WIDE, _NARROW)])

    def __call__(self, piece: Piece) -> Blocks:
        distances = self.landmarks.distances(piece.vectors)
        wide = gaussian(distances, _WIDE)
        narrow = gaussian(distances, _NARROW, out=distances)
        blocks = {"peaks": largest_per_bag(wide, piece.offsets)}
        for name, kernels, axes in zip(self.BLOCKS[1:], (wide, narrow), self.axes, strict=True):
            features = mean_per_bag(kernels, piece.offsets) @ axes
            blocks[name] = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-9)
        return blocks
