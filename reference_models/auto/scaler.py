"""`Scaler`: rows with gaps, heavy tails and any units, as centred rows of about unit length."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mil_benchmarks.utils.arrays import Array

_HEAVY_KURTOSIS = 10
_MOST_VALUES = 2**23
# A new value may lie so many deviations away. It keeps squares within single precision.
_FURTHEST = 1e4


class Way(NamedTuple):
    """Each column is divided by its deviation to this power. Heavy tails may get a soft limit."""

    power: float
    softens: bool = False


STANDARD = Way(1)
SOFT = Way(1, softens=True)
# For columns of one unit, where standardising would make the rarest the loudest.
MILD = Way(0.5)
COMMON = Way(0)


@dataclass(frozen=True)
class Scaler:
    """Columns that never vary are left out, and a gap becomes the middle of its column."""

    columns: Array
    middle: Array
    heavy: Array
    knee: Array
    centre: Array
    factor: Array

    @classmethod
    def fit(cls, rows: Array, way: Way) -> "Scaler":
        rows = rows[:: 1 + rows.size // _MOST_VALUES]
        columns = np.flatnonzero(np.fmax.reduce(rows) > np.fmin.reduce(rows))
        values = rows[:, columns].astype(np.float64)
        with warnings.catch_warnings(action="ignore"):  # There may be no column.
            middle = np.nanmean(values, axis=0)
        values = np.nan_to_num(values - middle)
        squares = values**2
        is_heavy = (squares**2).mean(0) > _HEAVY_KURTOSIS * squares.mean(0) ** 2
        heavy = np.flatnonzero(is_heavy & way.softens)
        medians = np.median(values[:, heavy], axis=0)
        middle[heavy] += medians
        knee = np.abs(values[:, heavy] - medians).mean(0)
        unscaled = cls(columns, middle, heavy, knee, np.zeros(0), np.zeros(0))
        values = unscaled._softened(rows).astype(np.float64)
        spread = values.std(0)
        factor = spread**-way.power
        factor /= np.linalg.norm(spread * factor) or 1
        return cls(columns, middle, heavy, knee, values.mean(0), factor)

    def __call__(self, rows: Array) -> Array:
        values = self._softened(rows)
        values -= self.centre.astype(np.float32)
        values *= self.factor.astype(np.float32)
        return np.asarray(values.clip(-_FURTHEST, _FURTHEST, out=values))

    def _softened(self, rows: Array) -> Array:
        values: Array = rows.take(self.columns, axis=1).astype(np.float32, copy=False)
        values -= self.middle.astype(np.float32)
        values[np.isnan(values)] = 0
        values[:, self.heavy] = np.arcsinh(values[:, self.heavy] / self.knee)
        return values
