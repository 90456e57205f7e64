"""One form for the same training bags, whatever their number type and order of instances.

Solvers stop at a tolerance, and k-means and dropout draw by position. Without this, a model
would depend on how its bags happened to be stored.
"""

from typing import Any

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.instances import InstanceStore
from mil_benchmarks.utils.arrays import Array, flattened

_CHUNK_BYTES = 2**18


def in_canonical_type(bags: Bags) -> Array | InstanceStore:
    """The instances in a type that follows from their values alone. No value changes.

    That is uint8 for pixels, float64 for other whole numbers, float32 for the fractions that it
    holds exactly, and float64 for the rest.
    """
    if bags.dtype == np.uint8:
        return bags.store
    values = bags.instances
    if _holds(np.uint8, values):
        return values.astype(np.uint8)
    if _holds(np.int64, values):
        return values.astype(np.int64).astype(np.float64)  # This also turns -0.0 into 0.0.
    return values.astype(np.float32 if _holds(np.float32, values) else np.float64, copy=False)


def canonical_order(bags: Bags) -> Array:
    """Rows that put each bag's instances in an order that depends on their values alone."""
    content = flattened(bags.instances).view(np.uint8)
    weights = np.random.PCG64(0).random_raw(content.shape[1])
    keys = np.concatenate([piece @ weights for piece in _pieces(content)])
    return np.lexsort((keys, np.repeat(np.arange(len(bags)), bags.sizes)))


def _holds(kind: Any, values: Array) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return all((piece.astype(kind) == piece).all() for piece in _pieces(values))


def _pieces(values: Array) -> list[Array]:
    return np.array_split(values, 1 + values.nbytes // _CHUNK_BYTES)
