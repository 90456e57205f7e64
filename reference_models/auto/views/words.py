"""Each word's count and share, and each number's summaries within each word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mil_benchmarks.utils.arrays import Array

from ..pieces import Piece
from ..pooling import Statistics
from .view import Blocks, View

# For a block's table of all training bags.
_MOST_CELLS = 2**24
_MOST_COLUMNS = 800


def _columns_for(sizes: Array) -> int:
    return int(np.clip(_MOST_CELLS // len(sizes), 100, _MOST_COLUMNS))


def _fewer(words: list[int], most: int) -> list[int]:
    """The categories with the most words lose their rarest, until so many are left in all."""
    limits = np.arange(1, max(words, default=0) + 1)
    fit = limits[np.minimum(words, limits[:, None]).sum(1) <= most]
    return [min(count, int(fit.max(initial=1))) for count in words]


@dataclass(frozen=True)
class WordCounts(View):
    BLOCKS = ("word counts", "word shares", "variety")
    words: list[int]

    @classmethod
    def fit(cls, sample: Piece, sizes: Array, seed: int) -> Self:
        return cls(_fewer(sample.reader.words, _columns_for(sizes)))

    def __call__(self, piece: Piece) -> Blocks:
        if not self.words:
            return {}
        each = [piece.counts(at, words).astype(np.float32) for at, words in enumerate(self.words)]
        counts = np.hstack(each)
        distinct = [np.count_nonzero(own, axis=1) for own in each]
        commonest = [own.max(1) / piece.sizes for own in each]
        return {
            "word counts": np.log1p(counts),
            "word shares": np.sqrt(counts / piece.sizes[:, None], dtype=np.float32),
            "variety": np.column_stack([*distinct, *commonest]).astype(np.float32),
        }


@dataclass(frozen=True)
class WithinWords(View):
    """Such as the last value of each parameter, or the money spent in each department."""

    BLOCKS = ("within words",)
    words: list[int]
    statistics: list[str]

    @classmethod
    def fit(cls, sample: Piece, sizes: Array, seed: int) -> Self:
        statistics = ["mean", "total"]
        if sample.reader.is_ordered:
            statistics += ["spread", "least", "most", "first", "last", "late"]
        elif sample.numbers.shape[1] <= 2:
            statistics += ["spread", "least", "most"]
        room = _columns_for(sizes) // max(1, len(statistics) * sample.numbers.shape[1])
        applies = sample.numbers.shape[1] and room >= 2 * len(sample.reader.words)
        return cls(_fewer(sample.reader.words, room) if applies else [], statistics)

    def __call__(self, piece: Piece) -> Blocks:
        tables = [self._table(piece, at, words) for at, words in enumerate(self.words)]
        return {"within words": np.hstack(tables)} if tables else {}

    def _table(self, piece: Piece, category: int, words: int) -> Array:
        bags = len(piece.sizes)
        width = piece.numbers.shape[1]
        cells = np.repeat(np.arange(bags), piece.sizes) * (words + 1)
        cells += np.minimum(piece.codes[:, category], words)
        order = np.argsort(cells, kind="stable")
        filled, starts = np.unique(cells[order], return_index=True)
        statistics = Statistics(piece.numbers[order], np.append(starts, len(order)))
        absent = [0 if name == "total" else np.nan for name in self.statistics]
        table = np.tile(np.repeat(absent, width).astype(np.float32), (bags * (words + 1), 1))
        table[filled] = statistics.table(self.statistics)
        return table.reshape(bags, -1)
