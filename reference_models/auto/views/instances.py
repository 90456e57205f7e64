"""The instances themselves, for learners that pool them in a way of their own."""

from dataclasses import dataclass
from typing import Self

from mil_benchmarks.utils.arrays import Array

from ..pieces import Piece, Runs, most_per_bag
from .view import Blocks, View

_MOST_VALUES = 2**26
_LEAST_WIDTH = 128
_LEAST_KEPT = 8


@dataclass(frozen=True)
class Instances(View):
    """Where all would take too much memory, large bags keep only so many."""

    BLOCKS = ("instances",)
    most: int

    @classmethod
    def fit(cls, sample: Piece, sizes: Array, seed: int) -> Self:
        width = sample.vectors.size // sample.vectors.shape[0]
        return cls(max(_LEAST_KEPT, most_per_bag(sizes, _MOST_VALUES // max(width, _LEAST_WIDTH))))

    def __call__(self, piece: Piece) -> Blocks:
        return {"instances": Runs(piece.vectors, piece.offsets).thinned(self.most)}
