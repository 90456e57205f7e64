"""From a row for each instance to a row for each bag. Every statistic passes over gaps."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mil_benchmarks.utils.arrays import Array, mean_per_bag

_FEW_VALUES = 2**15
_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def largest_per_bag(values: Array, offsets: Array) -> Array:
    if values.size < _FEW_VALUES or values.shape[1] < 32:
        return np.fmax.reduceat(values, offsets[:-1])
    # On wide rows, reduceat is several times slower than taking the bags of each size together.
    sizes = np.diff(offsets)
    largest = np.empty((len(sizes), values.shape[1]), values.dtype)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        largest[alike] = np.fmax.reduce(values[offsets[alike] + np.arange(size)[:, None]])
    return largest


class Statistics:
    """Of each column in each run of rows. A run without any value has NaN."""

    def __init__(self, values: Array, offsets: Array) -> None:
        self._values = values
        self._offsets = offsets
        self._sizes = np.diff(offsets)
        self._is_known = ~np.isnan(values)

    def table(self, names: Sequence[str]) -> Array:
        return np.hstack([getattr(self, name) for name in names], dtype=np.float32)

    @cached_property
    def known(self) -> Array:
        if self._is_known.all():
            return np.ones((len(self._sizes), self._values.shape[1]), np.float32)
        return mean_per_bag(self._is_known, self._offsets)

    @cached_property
    def mean(self) -> Array:
        # From the largest value, so that a bag of equal values has exactly that mean.
        return np.asarray(self.most + self._mean_of(self._from(self.most)))

    @property
    def spread(self) -> Array:
        return np.asarray(np.sqrt(self._mean_of(self._from(self.mean) ** 2)))

    @property
    def total(self) -> Array:
        return np.asarray(np.nan_to_num(self.mean) * self.known * self._sizes[:, None])

    @cached_property
    def most(self) -> Array:
        return largest_per_bag(self._values, self._offsets)

    @property
    def least(self) -> Array:
        return -largest_per_bag(-self._values, self._offsets)

    @property
    def quantiles(self) -> Array:
        runs = np.repeat(np.arange(len(self._sizes)), self._sizes)
        lasts = (self.known * self._sizes[:, None] - 1).clip(0)
        places = np.rint(lasts.T[:, :, None] * _QUANTILES).astype(int) + self._offsets[:-1, None]
        ordered = (column[np.lexsort((column, runs))] for column in self._values.T)
        return np.hstack([column[own] for column, own in zip(ordered, places, strict=True)])

    @property
    def first(self) -> Array:
        return self._end(np.minimum, len(self._values) - 1)

    @property
    def last(self) -> Array:
        return self._end(np.maximum, 0)

    @property
    def late(self) -> Array:
        """How far the later values lie above the mean."""
        places = np.arange(len(self._values)) - np.repeat(self._offsets[:-1], self._sizes)
        lateness = (places / np.repeat(self._sizes, self._sizes)).astype(np.float32)
        return self._mean_of(self._from(self.mean) * lateness[:, None])

    @property
    def step(self) -> Array:
        """The mean size of the change from one row to the next."""
        steps = np.abs(np.diff(self._values, axis=0, prepend=self._values[:1]))
        steps[self._offsets[:-1]] = 0
        return self._mean_of(np.nan_to_num(steps))

    def _from(self, of_runs: Array) -> Array:
        return np.asarray(self._values - np.repeat(of_runs, self._sizes, axis=0))

    def _mean_of(self, values: Array) -> Array:
        if self._is_known.all():
            return mean_per_bag(values, self._offsets)
        sums = mean_per_bag(np.where(self._is_known, values, 0), self._offsets)
        return np.asarray(sums / np.where(self.known > 0, self.known, np.nan))

    def _end(self, choose: np.ufunc, never: int) -> Array:
        rows = np.where(self._is_known, np.arange(len(self._values))[:, None], never)
        ends = np.take_along_axis(self._values, choose.reduceat(rows, self._offsets[:-1]), 0)
        return np.where(self.known > 0, ends, np.nan)
