"""Which row of a clinical table belongs to each row of a table of bags."""

from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.core.name_endings import NameIndex
from mil_benchmarks.core.patients import barcodes_in, patient_codes
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, asking
from mil_benchmarks.utils.words import as_it_looks, is_missing, word_of

from .column_names import OF_SLIDES, SLIDE_NAMES
from .group_columns import patient_columns
from .input_table import InputTable
from .roles import Columns, listed, locate

# A question looks for keys among so many columns of each table.
_MOST_TRIED = 8


class Join(NamedTuple):
    """`key` is a column of the clinical table, and `own_key` one of the table of bags.

    `known` has a number for each row of the first, and `wanted` for each row of the second.
    Partners have the same number.
    """

    key: int
    own_key: int
    known: Array
    wanted: Array

    @property
    def has_partner(self) -> Array:
        return np.isin(self.wanted, self.known)

    def first_rows(self, numbers: Array) -> Array:
        """The first clinical row with each of these numbers. Any row, for one that it lacks."""
        distinct, rows = np.unique(self.known, return_index=True)
        return np.asarray(rows[np.searchsorted(distinct, numbers) % len(distinct)])


def find_join(clinical: InputTable, table: InputTable, columns: Columns, on: Any) -> Join:
    """By `on`, or else by the patient, or else by the bag. Values alone never choose the key."""
    if on is not None:
        names = listed(on)
        if len(names) not in (1, 2):
            raise InputError("on= is one column, or two: of the bags' table, and of the labels'.")
        return _join(clinical, table, locate(clinical, names[-1]), locate(table, names[0]))
    bag = bag_column(table, columns)
    has_barcodes = barcodes_in(text_cells(table, bag)) is not None
    by_patient = product(patient_columns(clinical), patient_columns(table) + [bag] * has_barcodes)
    as_slides = clinical.find(*SLIDE_NAMES) if bag in table.find(*SLIDE_NAMES) else []
    by_bag = product(clinical.find(table.names[bag]) or as_slides, [bag])
    for pairs in (by_patient, by_bag):
        tried = (_join(clinical, table, *pair) for pair in pairs)
        joins = [join for join in tried if join.has_partner.any()]
        same_name = [j for j in joins if j.key in clinical.find(table.names[j.own_key])]
        joins = same_name or joins
        if any(_disagree(*pair) for pair in combinations(joins, 2)):
            raise _question(clinical, table, joins)
        if joins:
            return max(joins, key=lambda join: join.has_partner.sum())
    first_columns = (range(min(_MOST_TRIED, len(each.names))) for each in (clinical, table))
    raise _question(clinical, table, [_join(clinical, table, *p) for p in product(*first_columns)])


def text_cells(table: InputTable, column: int) -> Array:
    return table.cells(column, allow_empty=True).astype(str)


def bag_column(table: InputTable, columns: Columns) -> int:
    """The column that most likely names the bag."""
    if columns.bag is not None:
        return locate(table, listed(columns.bag)[0])
    if table.bag_column is not None:
        return table.bag_column
    return next((column for tier in OF_SLIDES["bag"] for column in table.find_own(*tier)), 0)


def _join(clinical: InputTable, table: InputTable, key: int, own_key: int) -> Join:
    theirs = text_cells(clinical, key)
    names = np.concatenate([theirs, _spelt_as_in(theirs, text_cells(table, own_key))])
    # A slide's barcode starts with its patient's, but a table of slides has a row for each.
    are_slides = key in clinical.find(*SLIDE_NAMES) and np.isin(theirs, names[len(theirs) :]).any()
    numbers = (
        np.unique(names, return_inverse=True)[1]
        if are_slides and barcodes_in(theirs) is not None
        else patient_codes(names)
    )
    names_nobody = np.array([is_missing(word_of(name)) for name in theirs.tolist()], bool)
    known = np.where(names_nobody, -1, numbers[: len(theirs)])
    return Join(key, own_key, known, numbers[len(theirs) :])


def _spelt_as_in(known: Array, names: Array) -> Array:
    """Each of `names` with the endings that it has among the `known` ones."""
    index = NameIndex(((name, name) for name in set(known.tolist())), as_it_looks)
    distinct, position = np.unique(names, return_inverse=True)
    matches = ((name, index.find(name)) for name in distinct.tolist())
    spelt = [found[0] if len(found) == 1 else name for name, found in matches]
    return np.array(spelt, str)[position]


def _disagree(first: Join, second: Join) -> bool:
    is_other_row = first.first_rows(first.wanted) != second.first_rows(second.wanted)
    return bool((is_other_row & first.has_partner & second.has_partner).any())


def _question(clinical: InputTable, table: InputTable, joins: list[Join]) -> InputError:
    """With the pairs of columns that match most."""
    ranked = sorted(joins, key=lambda join: -len(np.intersect1d(join.known, join.wanted)))
    shown = {
        (table.names[join.own_key], clinical.names[join.key]): join.has_partner.sum()
        for join in ranked[:3]
        if join.has_partner.any()
    }
    counts = "; ".join(f"on={pair} matches {count}" for pair, count in shown.items())
    found = (
        f"Of its {len(table)} rows, {counts}." if shown else "None of their first columns match."
    )
    return asking(
        f"Say with on= (--on) which columns join {clinical.where} to {table.where}. {found}",
        *({"on": pair} for pair in shown),
    )
