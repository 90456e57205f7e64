"""Small array helpers for ragged data."""

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def read_only(values: Array) -> Array:
    """A view that cannot be written to; the caller's own array stays writable."""
    view = values.view()
    view.flags.writeable = False
    return view


def offsets_of(sizes: Array) -> Array:
    """Where each run starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: Array, sizes: Array) -> Array:
    """`start, start + 1, ...` for each run, concatenated."""
    offsets = offsets_of(sizes)
    rows: Array = np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
    return rows


def flattened(instances: Array) -> Array:
    """One row of values per instance."""
    return instances.reshape(len(instances), int(np.prod(instances.shape[1:])))


def raw_bytes(values: Array) -> memoryview:
    """The little-endian, C-ordered bytes of `values`, without a copy where possible."""
    little = np.ascontiguousarray(values, dtype=values.dtype.newbyteorder("<"))
    return little.reshape(-1).view(np.uint8).data


def mean_per_bag(values: Array, offsets: Array) -> Array:
    """The mean of each bag's rows, in floating point."""
    from scipy.sparse import csr_array

    sizes = np.diff(offsets)
    weights = np.repeat(1 / sizes, sizes).astype(np.result_type(values, np.float32))
    means: Array = csr_array((weights, np.arange(len(values)), offsets)) @ values
    return means


def argmax_per_bag(values: Array, offsets: Array) -> Array:
    """The row of each bag's first largest value."""
    largest = np.repeat(np.maximum.reduceat(values, offsets[:-1]), np.diff(offsets))
    rows = np.flatnonzero(values == largest)
    first: Array = rows[np.searchsorted(rows, offsets[:-1])]
    return first


def as_array(given: Any) -> Array:
    """`numpy.asarray`, which here also takes sparse matrices and any torch tensor."""
    if hasattr(given, "toarray"):
        given = given.toarray()
    elif _is_tensor(given):
        given = given.detach().cpu().to_dense()
        given = given.float() if "bfloat16" in str(given.dtype) else given  # NumPy has none.
    elif isinstance(given, list | tuple) and given and _is_tensor(given[0]):
        given = [as_array(item) for item in given]
    return np.asarray(given)


def _is_tensor(given: Any) -> bool:
    return hasattr(given, "detach")


def are_all_alike(rows: Array) -> bool:
    """Whether all rows are equal, up to the rounding of single precision."""
    return bool(np.all(np.ptp(rows, axis=0) <= 5e-7 * np.abs(rows).max(0)))
