"""Going through bags a few at a time, so that a cohort need not fit in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from hashlib import blake2b
from itertools import chain, pairwise

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.pools import FilePool, Pool
from mil_benchmarks.core.run_memory import remembered
from mil_benchmarks.utils.arrays import Array, flattened, offsets_of
from mil_benchmarks.utils.errors import InputError

PIECE_BYTES = 16 * 2**20
_MOST_REMEMBERED_BYTES = 256 * 2**20
_SUMMARIES: dict[object, Array] = {}


def pieces(bags: Bags) -> Iterator[tuple[Array, Array]]:
    """The flattened instances and the offsets of some whole bags at a time, in order."""
    row_bytes = bags.dtype.itemsize * int(np.prod(bags.instance_shape))
    starts = np.flatnonzero(np.diff(bags.offsets[:-1] * row_bytes // PIECE_BYTES)) + 1
    for first, last in zip([0, *starts], [*starts, len(bags)], strict=True):
        instances = bags.store.span(bags.offsets[first], bags.offsets[last])
        yield flattened(instances), offsets_of(bags.sizes[first:last])


def joined(summarise: Callable[[Array, Array], Array], bags: Bags) -> Array:
    """`summarise(instances, offsets)`, which is called piece by piece if the bags are on disk."""
    if not bags.store.is_on_disk:
        return summarise(flattened(bags.instances), bags.offsets)
    return finite(np.concatenate([summarise(*piece) for piece in pieces(bags)]))


def summaries(summarise: Callable[[Array, Array], Array], bags: Bags) -> Array:
    """`joined`, for a row for each bag. A bag's files are read for it only once in a process."""
    pool = bags.store.pool
    names = (
        pool.names_of_bags(bags.store.rows, bags.offsets) if isinstance(pool, FilePool) else None
    )
    if names is None:
        return joined(summarise, bags)
    if sum(row.nbytes for row in _SUMMARIES.values()) > _MOST_REMEMBERED_BYTES:
        _SUMMARIES.clear()
    keys = [(summarise, name) for name in names]
    if new := [at for at, key in enumerate(keys) if key not in _SUMMARIES]:
        _SUMMARIES.update(zip((keys[at] for at in new), joined(summarise, bags[new]), strict=True))
    return np.array([_SUMMARIES[key] for key in keys])


def finite(summary: Array) -> Array:
    """A memory map is not checked when it is opened."""
    if not np.isfinite(summary).all():
        raise InputError("A bag holds NaN or infinity. Fill in or drop those values.")
    return summary


@dataclass(frozen=True)
class Moments:
    """Each feature's mean, variance and extremes over all instances, and the share of zeros."""

    mean: Array
    variance: Array
    least: Array
    most: Array
    zero_share: float

    @classmethod
    def of(cls, bags: Bags) -> "Moments":
        # Sums are taken from the first instance, so that a large mean costs no precision.
        all_pieces = (instances for instances, _ in pieces(bags))
        first = next(all_pieces)
        origin = finite(first[0].astype(np.float64))
        total, squares = np.zeros((2, len(origin)))
        least = origin
        most = origin
        nonzero = 0
        count = bags.offsets[-1]
        for instances in chain([first], all_pieces):
            for block in np.array_split(
                instances, min(len(instances), 1 + instances.size // 2**16)
            ):
                shifted = block - origin
                total += shifted.sum(0)
                squares += np.einsum("ij,ij->j", shifted, shifted)
                least = np.minimum(least, block.min(0))
                most = np.maximum(most, block.max(0))
                nonzero += int(np.count_nonzero(block))
        variance = finite(squares / count - (total / count) ** 2).clip(0) * (most > least)
        return cls(
            origin + total / count, variance, least, most, 1 - nonzero / (count * len(origin))
        )

    @classmethod
    def of_rows(cls, pool: Pool, rows: Array, read: Callable[[], Array]) -> "Moments":
        """Of one bag, whose instances `read` gives. A run works them out only once."""
        known: dict[bytes, Moments] = remembered(pool, "moments", dict)
        key = blake2b(rows.tobytes()).digest()
        if key not in known:
            known[key] = cls.of(Bags(read(), [len(rows)]))
        return known[key]

    @classmethod
    def from_each_bag(cls, bags: Bags, read: Callable[[Array], Array] | None = None) -> "Moments":
        """The same as `of`, from those of the single bags. `read` takes rows of their pool."""
        pool = bags.store.pool
        each = (bags.store.in_pool(np.arange(*span)) for span in pairwise(bags.offsets))
        parts = [cls.of_rows(pool, rows, partial(read or pool.take, rows)) for rows in each]
        shares = bags.sizes / bags.offsets[-1]
        mean, variance = np.zeros((2, len(parts[0].mean)))
        for share, part in zip(shares, parts, strict=True):
            mean += share * (part.mean - parts[0].mean)
        mean += parts[0].mean
        for share, part in zip(shares, parts, strict=True):
            variance += share * (part.variance + (part.mean - mean) ** 2)
        least = reduce(np.minimum, (part.least for part in parts))
        most = reduce(np.maximum, (part.most for part in parts))
        zero_share = float(shares @ [part.zero_share for part in parts])
        return cls(mean, variance * (most > least), least, most, zero_share)

    @property
    def largest(self) -> float:
        return max(float(self.most.max()), -float(self.least.min())) or 1.0

    @property
    def is_sparse(self) -> bool:
        """Whether the features look like counts: never negative, and mostly zero."""
        return bool(self.least.min() >= 0 and self.zero_share > 0.5)
