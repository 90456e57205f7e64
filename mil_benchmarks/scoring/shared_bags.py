"""Benchmarks that have some of their bags or patients in common. Their errors go together."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.utils.arrays import Array

# From scripts/write_shared_bags.py.
NUMBERS_PATH = Path(__file__).with_name("shared_bags.json")


class Members(NamedTuple):
    """Each bag's name in every benchmark that has it, and its unit in this one."""

    names: Array
    units: Array


@cache
def built_in_numbers() -> dict[str, list[int]]:
    """By `bag_set`, a number for each bag. It has only the sets that share some with another."""
    numbers: dict[str, list[int]] = json.loads(NUMBERS_PATH.read_bytes())
    return numbers


def families_of(benchmarks: Sequence[Members]) -> Array:
    """A number for each benchmark, which those that share bags have in common."""
    from scipy.sparse.csgraph import connected_components

    places = [np.full(len(each.names), at) for at, each in enumerate(benchmarks)]
    holds = _holds(places, benchmarks)
    return np.asarray(connected_components(holds @ holds.T, directed=False)[1])


def added_variance(benchmarks: Sequence[Members], terms: Sequence[Array]) -> float:
    """The sum of the products of the terms of each two units that share a bag, if positive.

    `terms` has each benchmark's, by repeat and unit. Fewer repeats are used again to match more.
    """
    repeats = max(map(len, terms))
    together = np.hstack([np.resize(each, (repeats, each.shape[1])) for each in terms])
    starts = np.cumsum([0, *(each.shape[1] for each in terms)])
    units = [start + each.units for start, each in zip(starts, benchmarks, strict=False)]
    holds = _holds(units, benchmarks)
    total = 0.0
    for start, stop in pairwise(starts[:-1]):
        with_later = holds[start:stop] @ holds[stop:].T
        total += 2 * np.vdot(together[:, start:stop].T, with_later @ together[:, stop:].T)
    return max(0.0, total / repeats)


def _holds(rows: Sequence[Array], benchmarks: Sequence[Members]) -> Any:
    """A sparse table of which row has which name."""
    from scipy.sparse import csr_array

    names = np.concatenate([each.names for each in benchmarks])
    columns = np.unique(names, return_inverse=True)[1]
    return csr_array((np.ones(len(names), bool), (np.concatenate(rows), columns)))
