"""From one array for each bag to the single array of instances that `Bags` holds."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import Array, as_array, flattened
from mil_benchmarks.utils.errors import InputError, asking

from .feature_names import check_same_features

_ODDS_AGAINST_CHANCE = 1000


def checked_bags(bags: Iterable[Any]) -> tuple[list[Array], tuple[str, ...] | None]:
    """Each bag as an array, and the names of the features if the bags are DataFrames."""
    try:
        listed = list(bags)
        arrays = [as_array(bag) for bag in listed]
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected one rectangular array for each bag: {error}") from error
    if not arrays:
        raise InputError("There are no bags. Give at least one array of instances.")
    names = _column_names(listed[0])
    for position, bag in enumerate(arrays):
        if bag.ndim == 0:
            raise InputError(f"Bag {position} is a single value, not an array of instances.")
        if len(bag) == 0:
            raise InputError(f"Bag {position} is empty. Every bag needs an instance.")
        if bag.shape[1:] != arrays[0].shape[1:]:
            raise InputError(
                f"Bag {position} has instances of shape {bag.shape[1:]}, "
                f"but bag 0 has {arrays[0].shape[1:]}. All must be alike."
            )
        check_same_features(_column_names(listed[position]), names, f"bag {position}", "bag 0")
    return arrays, names


def joined_instance_labels(labels: Iterable[Any], sizes: Sequence[int]) -> Array:
    """One array from the instance labels of each bag, or from a flat list of them."""
    pieces = [as_array(piece) for piece in labels]
    if any(piece.ndim for piece in pieces):
        for position, (piece, size) in enumerate(zip(pieces, sizes, strict=False)):
            if len(pieces) == len(sizes) and piece.size != size:
                raise InputError(
                    f"Bag {position} has {size} instances, but {piece.size} instance_labels."
                )
    return np.concatenate([piece.ravel() for piece in pieces] or [np.zeros(0)])


def _column_names(bag: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(bag, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def rows_of_padding(bags: Sequence[Array]) -> list[int]:
    """How many rows of zeros each bag ends in. A bag keeps one row."""
    is_used = (np.asarray(flattened(bag).any(1)) for bag in bags)
    return [int(used[::-1].argmax()) if used.any() else len(used) - 1 for used in is_used]


def look_padded(bags: Sequence[Array]) -> bool:
    """Whether bags of one size have rows of zeros only at their ends, and not by chance."""
    size = len(bags[0])
    if any(len(bag) != size for bag in bags) or all(bag[-1].any() for bag in bags):
        return False
    padding = rows_of_padding(bags)
    used = (flattened(bag).any(1) for bag in bags)
    if any(0 < own.sum() < size - rows for own, rows in zip(used, padding, strict=True)):
        return False
    counts = (rows for bag, rows in zip(bags, padding, strict=True) if bag.any())
    return sum(math.log(math.comb(size, rows)) for rows in counts) >= math.log(_ODDS_AGAINST_CHANCE)


def without_padding(bags: list[Array], padding: bool | None) -> list[Array]:
    """`padding` says whether rows of zeros at a bag's end are padding. With None, ask."""
    if padding is None and look_padded(bags):
        raise asking(
            f"All bags have {len(bags[0])} rows, and {sum(rows_of_padding(bags)):,} rows at their "
            "ends are all zeros. If those are padding, give Bags.from_arrays padding=True, which "
            "drops them. If they are instances, give padding=False.",
            {"padding": True},
            {"padding": False},
        )
    if not padding:
        return bags
    return [bag[: len(bag) - rows] for bag, rows in zip(bags, rows_of_padding(bags), strict=True)]
