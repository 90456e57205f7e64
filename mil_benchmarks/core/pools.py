"""A pool holds instances: in memory, in a memory map, or in files."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from mil_benchmarks.utils.arrays import Array, offsets_of, read_only
from mil_benchmarks.utils.digests import digest_array, digest_chunks

CHUNK_BYTES = 8 * 2**20


class Pool(ABC):
    """Rows of instances. Where `rows` is None below, it means all of them, in order."""

    is_on_disk = True
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def take(self, rows: Array) -> Array:
        """A new array of these rows."""

    def digest(self, rows: Array | None = None) -> str:
        """The digest of `take(rows)`, which is never held in memory whole for this."""
        like = np.empty((0, *self.shape[1:]), self.dtype)
        rows = np.arange(len(self)) if rows is None else rows
        return digest_chunks(self.chunks(rows), like, len(rows))

    def chunks(self, rows: Array) -> Iterator[Array]:
        """`take(rows)`, in pieces that are cheap to read."""
        step = max(1, CHUNK_BYTES // (self.dtype.itemsize * int(np.prod(self.shape[1:]))))
        return (self.take(rows[start : start + step]) for start in range(0, len(rows), step))


class ArrayPool(Pool):
    """One array in memory.

    `digest` is given only for an array that we made ourselves. A user's array can change at any
    time, so it is hashed anew whenever its digest is needed.
    """

    is_on_disk = False

    def __init__(self, values: Array, digest: str | None = None) -> None:
        self.values = read_only(values)
        self._known_digest = digest
        self.shape = values.shape
        self.dtype = values.dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPool, (self.values,)

    def take(self, rows: Array) -> Array:
        return self.values.take(rows, axis=0)

    def digest(self, rows: Array | None = None) -> str:
        if rows is None:
            return self._known_digest or digest_array(self.values)
        return super().digest(rows)


class MappedPool(Pool):
    """A `numpy.memmap`. It is mapped anew for each read, so that its pages do not pile up."""

    def __init__(self, mapped: "np.memmap[Any, Any]") -> None:
        self.path = str(mapped.filename)
        self.offset = mapped.offset
        self.shape = mapped.shape
        self.dtype = mapped.dtype

    @staticmethod
    def can_hold(values: Any) -> bool:
        """Whether `values` is a whole map, whose file holds what the map does."""
        return (
            isinstance(values, np.memmap)
            and isinstance(values.base, mmap.mmap)
            and values.mode == "r"
            and isinstance(values.filename, str)
            and values.flags.c_contiguous
        )

    def take(self, rows: Array) -> Array:
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape)
        return np.asarray(mapped).take(rows, axis=0)


class Piece(Protocol):
    """Instances that are read together, such as one slide's file."""

    @property
    def size(self) -> int: ...

    def read(self) -> Array:
        """A new array of all `size` instances. A piece may also have `read_rows(rows)`."""


# From the rows, and a function that hashes them, to their digest.
DigestMemory = Callable[[Array | None, Callable[[], str]], str]


class FilePool(Pool):
    """Pieces on disk, one after the other. No file stays open, so any process can read them.

    `keys` has the sum of each piece's `equal_bags.instance_keys`, and `means` each piece's
    `bag_means.mean_instance`, if those are known.
    """

    def __init__(
        self,
        pieces: Sequence[Piece],
        instance_shape: tuple[int, ...],
        dtype: np.dtype[Any],
        remembered: DigestMemory | None = None,
        keys: Array | None = None,
        means: Array | None = None,
    ) -> None:
        self.pieces = pieces
        self.remembered = remembered
        self.keys = keys
        self.means = means
        self.offsets = offsets_of(np.array([piece.size for piece in pieces], np.int64))
        self.shape = (int(self.offsets[-1]), *instance_shape)
        self.dtype = dtype

    def take(self, rows: Array) -> Array:
        flat = rows.ravel()
        shape = (*rows.shape, *self.shape[1:])
        if len(flat):
            first, last = self._piece_of(np.array([flat.min(), flat.max()]))
            if first == last:
                return self._from_piece(first, flat).reshape(shape)
        taken = np.empty((len(flat), *self.shape[1:]), self.dtype)
        piece_of = self._piece_of(flat)
        for number in np.unique(piece_of):
            wanted = piece_of == number
            taken[wanted] = self._from_piece(number, flat[wanted])
        return taken.reshape(shape)

    def chunks(self, rows: Array) -> Iterator[Array]:
        runs = np.split(rows, np.flatnonzero(np.diff(self._piece_of(rows))) + 1)
        # Scattered rows would have each piece read again for every one of them.
        return map(self.take, runs) if len(runs) <= len(self.pieces) else super().chunks(rows)

    def digest(self, rows: Array | None = None) -> str:
        if self.remembered is None:
            return super().digest(rows)
        if rows is not None and np.array_equal(rows, np.arange(len(self))):
            rows = None
        return self.remembered(rows, lambda: Pool.digest(self, rows))

    def known_keys(self, rows: Array | None, offsets: Array) -> Array | None:
        """The key of each bag of these rows, if each bag is whole pieces."""
        spans = self._pieces_of_bags(rows, offsets)
        if self.keys is None or spans is None:
            return None
        return np.array([self.keys[span].sum() for span in spans], np.uint64)

    def known_means(self, rows: Array | None, offsets: Array) -> Array | None:
        """The mean instance of each bag of these rows, if each bag is whole pieces."""
        spans = self._pieces_of_bags(rows, offsets)
        if self.means is None or spans is None:
            return None
        sizes = np.diff(self.offsets)
        return np.array([np.average(self.means[span], 0, sizes[span]) for span in spans])

    def names_of_bags(self, rows: Array | None, offsets: Array) -> list[Hashable] | None:
        """For each bag of these rows, something that only the same instances have in any pool."""
        spans = self._pieces_of_bags(rows, offsets)
        if self.keys is None or spans is None:
            return None
        return [(self.dtype, *self.pieces[span]) for span in spans]

    def _pieces_of_bags(self, rows: Array | None, offsets: Array) -> list[slice] | None:
        """None unless each bag is some whole pieces that follow each other."""
        starts = offsets[:-1] if rows is None else rows[offsets[:-1]]
        stops = starts + np.diff(offsets)
        if not np.isin([starts, stops], self.offsets).all():
            return None
        # Rows follow each other, but where a bag ends.
        if rows is not None and not np.isin(np.flatnonzero(np.diff(rows) != 1) + 1, offsets).all():
            return None
        return list(map(slice, self._piece_of(starts), self._piece_of(stops)))

    def _piece_of(self, rows: Array) -> Array:
        return np.searchsorted(self.offsets, rows, "right") - 1

    def _from_piece(self, number: int, rows: Array) -> Array:
        piece = self.pieces[number]
        inside = rows - self.offsets[number]
        if len(inside) == piece.size and (np.diff(inside) == 1).all():
            values = piece.read()
        elif hasattr(piece, "read_rows") and 2 * len(inside) < piece.size:
            values = piece.read_rows(inside)
        else:
            values = piece.read()[inside]
        return np.ascontiguousarray(values, self.dtype)
