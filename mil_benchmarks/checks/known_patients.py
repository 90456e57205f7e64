"""Whether new bags are from training's patients, where nothing names those.

It compares digests, so that a saved model can run it without holding any name.
"""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import Any

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.name_endings import without_endings
from mil_benchmarks.core.patients import (
    MOST_BAGS_PER_PATIENT,
    only_count,
    patient_codes,
    patient_key,
    starts_of,
    stem_pattern,
)
from mil_benchmarks.utils.allowances import Allowed, refuse_unless
from mil_benchmarks.utils.arrays import Array

from .hidden_patients import START_OF_IDS, WHY, Candidate, bag_columns, is_known

# `starts` has digests of ids and their stems. `columns` has a column's `values`, and its `ties`.
Roster = dict[str, Any]
_MOST_COLUMNS = 20
_LEAST_VALUES = 10
_LEAST_SHARED_NAMES = 3
_MOST_CHANCE = 0.005


def digests_of(names: Iterable[object], key: Callable[[str], str] = patient_key) -> list[str]:
    """By default, P7 and p-007 have the same."""
    return [blake2b(key(str(name)).encode(), digest_size=8).hexdigest() for name in names]


def own_ids(bags: Bags) -> list[str]:
    """None for ids that only count the bags."""
    ids = [] if bags.ids is None else bags.ids.astype(str).tolist()
    return [] if only_count(np.array(ids, str)) else without_endings(ids)


def with_stems(ids: list[str]) -> list[str]:
    """P7_c may be a further slide of P7. But "slide" is no stem of slide_1 and slide_2."""
    names = np.array(ids, str)
    stems, counts = np.unique(starts_of(names, stem_pattern(names)), return_counts=True)
    are_many = len(stems) * MOST_BAGS_PER_PATIENT >= len(ids) and len(stems) > min(2, len(ids) - 1)
    return sorted({*ids, *stems[(counts <= MOST_BAGS_PER_PATIENT) & are_many].tolist()})


def roster_of(bags: Bags) -> Roster:
    counted = ((each, *_values_and_ties(each, bags)) for each in _could_name_patients(bags))
    # A column whose values mostly recur in training was measured there.
    naming = [each for each in counted if len(each[1]) > max(_LEAST_VALUES, each[2])]
    naming.sort(key=lambda each: (each[2], each[1].dtype.kind != "U"))
    return {
        "has_patients": bags.patients is not None,
        "starts": sorted(digests_of(_starts(bags))),
        "columns": {
            column.title: {"values": sorted(digests_of(values.tolist())), "ties": ties}
            for column, values, ties in naming[:_MOST_COLUMNS]
        },
    }


def check_are_strangers(bags: Bags, roster: Roster, where: str, allowed: Allowed) -> None:
    """A patient with one bag in training and one here shows in neither by itself."""
    if "shared_patients" in allowed or (roster["has_patients"] and bags.patients is not None):
        return
    shared = {START_OF_IDS: _among(_starts(bags), roster["starts"])}
    for column in _could_name_patients(bags):
        known = roster["columns"].get(column.title)
        if known:
            values = _values_and_ties(column, bags)[0]
            both = _among(values.tolist(), known["values"])
            if _is_beyond_chance(len(both), values, len(known["values"]), known["ties"]):
                shared[column.title] = both
    for title, both in shared.items():
        if both:
            refuse_unless(
                "alike_bags",
                allowed,
                f"{where}: {title} may name the patient, and {len(both):,} of its values, such as "
                f"{both[0]}, were in training too. {WHY} If it does, leave those bags out.",
            )


def _starts(bags: Bags) -> list[str]:
    """Also the names of patients, whom the other cohort may have at the start of its ids."""
    if bags.patients is None:
        return with_stems(own_ids(bags))
    return [] if only_count(bags.patients) else np.unique(bags.patients).astype(str).tolist()


def _among(names: list[Any], digests: list[str]) -> list[Any]:
    known = set(digests)
    return [name for name, own in zip(names, digests_of(names), strict=True) if own in known]


def _could_name_patients(bags: Bags) -> list[Candidate]:
    """A column of fractions is a measurement."""

    def has_fractions(values: Array) -> bool:
        return values.dtype.kind == "f" and bool((values[np.isfinite(values)] % 1).any())

    return [each for each in bag_columns(bags) if not (each.column and has_fractions(each.values))]


def _values_and_ties(column: Candidate, bags: Bags) -> tuple[Array, int]:
    """The distinct values, and how often a further group has one of them."""
    known = is_known(column.values)
    distinct, codes = np.unique(column.values[known], return_inverse=True)
    units = np.arange(len(bags)) if bags.groups is None else patient_codes(bags.groups)
    return distinct, len(np.unique(codes * len(bags) + units[known])) - len(distinct)


def _is_beyond_chance(shared: int, values: Array, trained: int, ties: int) -> bool:
    """Values that meet by chance do so as readily within training as between the cohorts."""
    from scipy.special import bdtrc

    if values.dtype.kind == "U" and not ties:
        return shared >= _LEAST_SHARED_NAMES
    between = len(values) / (len(values) + (trained + ties - 1) / 2)
    return bool(shared and bdtrc(shared - 1, shared + ties, between) < _MOST_CHANCE)
