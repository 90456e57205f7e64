"""The columns of a table that are about whole bags: ids, labels, groups and folds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mil_benchmarks.checks import Subject, check_bags
from mil_benchmarks.core.assumptions import Assumptions
from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.patients import Grouping, grouping_of, ties_more
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.kinds.kind import LabelColumn, LabelOptions
from mil_benchmarks.utils.allowances import checked_allow
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.words import is_missing, is_number, word_of

from .column_names import USUAL, Names, noun_for
from .fold_columns import find_fold_columns
from .group_columns import find_group_columns, groups_by_pattern, with_unknowns_apart
from .input_table import InputTable
from .roles import Columns, find_roles, listed, listed_values, locate

_ROWS_TO_GLANCE_AT = 20
_ADVICE = {
    "fold": " If the column is a feature, give fold=False.",
    "patient": " If the column names no patient, give group=False.",
}


def label_columns(
    table: InputTable, columns: Columns, roles: Mapping[str, int]
) -> list[tuple[str, int]]:
    """Each column of the labels, after its role."""
    named = [(role, locate(table, column)) for role, column in columns.label_roles()]
    if named or "label" not in roles:
        return named
    return [("label", roles["label"])]


class BagColumns:
    """What a table says about its bags.

    Attributes
    ----------
    roles : dict
        The column of the bag, the label, and so on.
    used : set
        Those columns, and the columns of groups and folds.
    bag_of : array
        The bag of each row.
    fields : dict
        Arguments of `Bags`.
    """

    def __init__(self, table: InputTable, columns: Columns, usual: Names = USUAL) -> None:
        self._table = table
        self._columns = columns
        self.allowed = checked_allow(columns.allow)
        self.roles = find_roles(table, columns, usual)
        self._label_columns = label_columns(table, columns, self.roles)
        self.used = {*self.roles.values(), *(column for _, column in self._label_columns)}
        self._fold_columns = find_fold_columns(table, columns, self.used, usual)
        self.used.update(self._fold_columns)
        self._group_columns = find_group_columns(table, columns, self.used)
        self.used.update(*self._group_columns)
        self.ids, self.bag_of = table.categories(self.roles["bag"])
        self._first_row = np.unique(self.bag_of, return_index=True)[1]
        self.fields: dict[str, Any] = {"ids": self.ids, "kind": columns.kind_name}
        self.label_of: dict[str, int] = {}
        if "label" in self.roles:
            self._read_labels()
        if "clean_label" in self.roles:
            column = self.roles["clean_label"]
            numbers = table.whole_numbers(column)
            self.fields["clean_labels"] = self._per_bag(column, "clean_label", numbers)
        self._read_folds()
        self._untied_patients: tuple[str, ...] = ()
        self._grouping = self._read_grouping()
        self.fields["groups"] = self._grouping.groups
        self.fields["patients"] = self._grouping.patients
        noun = noun_for(table.names[self.roles["bag"]])
        # Where the start of an id is the patient, the id is none, whatever its column is called.
        if noun == "patients" and columns.group_pattern:
            noun = "bags"
        self.fields["assumptions"] = Assumptions(
            self._grouping.title,
            self.allowed,
            noun=noun,
            untied_patients=self._untied_patients,
        )

    def check(self, bags: Bags, others: Mapping[str, Array], names: Sequence[int] | None) -> None:
        """`others` may name the patient, beside `bags.meta`. `names` are for unnamed features."""
        check_bags(
            Subject(
                bags,
                self._table.where,
                self.allowed,
                is_read=True,
                feature_names=names,
                seeks_patients=self._columns.group is not False and not self._columns.group_pattern,
                other_columns=others,
                named_groups=listed(self._columns.group),
            )
        )

    def values_of(self, columns: Iterable[int]) -> dict[str, Array]:
        """Those of these columns that have one value for each bag, by their titles."""
        found = {}
        for column in columns:
            with suppress(InputError):
                values = self._names(column, "value", allow_empty=True)
                found[self._table.title(column)] = with_unknowns_apart(values, self.ids)
        return found

    def meta(self, columns: Iterable[int]) -> dict[str, Array] | None:
        """Those of these and the groups' columns that have one value for each bag, by name."""
        patients, groups = self._group_columns
        columns = {*columns, *(each for each in groups if each not in patients)}
        named = (column for column in sorted(columns) if self._table.names[column])
        found = {self._table.names[column]: self._one_value_each(column) for column in named}
        return {name: values for name, values in found.items() if values is not None} or None

    def about_bags(self, columns: Sequence[int]) -> list[int]:
        """Those that have one value in each bag, but differ between bags of several instances.

        There are none if no column varies within a bag.
        """
        sizes = np.bincount(self.bag_of)
        # A look at two rows of some bags settles it for nearly every feature.
        later = np.flatnonzero(self._first_row[self.bag_of] != np.arange(len(self.bag_of)))
        if not len(later):
            return []
        later = later[:: 1 + len(later) // _ROWS_TO_GLANCE_AT]
        first = self._first_row[self.bag_of[later]]
        suspects = [column for column in columns if self._agree(column, later, first)]
        steady = {c: each for c in suspects if (each := self._one_value_each(c)) is not None}
        if len(steady) == len(columns):
            return []
        return [c for c, values in steady.items() if len(np.unique(values[sizes > 1])) > 1]

    def _agree(self, column: int, rows: Array, others: Array) -> bool:
        cells = self._table.columns[column]
        pairs = zip(rows.tolist(), others.tolist(), strict=True)
        return all(str(cells[row]) == str(cells[other]) for row, other in pairs)

    def _one_value_each(self, column: int) -> Array | None:
        numbers = self._table.plain_numbers(column)
        if numbers is not None:
            own = numbers[self._first_row]
            is_steady = np.array_equal(own[self.bag_of], numbers, equal_nan=True)
            return whole_if_all_are(own) if is_steady else None
        with suppress(InputError):
            return _as_numbers_if_all_are(self._names(column, "value", allow_empty=True))
        return None

    def _read_labels(self) -> None:
        table = self._table
        columns = self._columns
        kind = kind_named(self.fields["kind"])
        read = [self._label_column(role, at, kind.has_numbers) for role, at in self._label_columns]
        where = table.place_of(self.roles["label"])
        if len(read) == 1:
            where = f"{where}, {table.title(self.roles['label'])}"
        event_is = listed_values(columns.event_is)
        labels, names = kind.read(
            read, LabelOptions(where, columns.classes, columns.positive, self.allowed, event_is)
        )
        self.fields["labels"] = labels
        self.fields["label_names"] = names or None
        if kind.has_classes:
            distinct, firsts = np.unique(read[0].values, return_index=True)
            self.label_of = dict(zip(map(word_of, distinct), labels[firsts].tolist(), strict=True))

    def _label_column(self, role: str, column: int, has_numbers: bool) -> LabelColumn:
        table = self._table
        values, codes = table.categories(column)
        words = [word_of(value) for value in values]
        is_measured = has_numbers and role in ("label", "time")
        self._per_bag(column, role, np.unique(words, return_inverse=True)[1][codes])
        cells = table.numbers(column) if is_measured else values[codes]
        return LabelColumn(role, table.names[column], cells[self._first_row])

    def _read_folds(self) -> None:
        if len(self._fold_columns) == 1:
            self.fields["folds"] = self._names(self._fold_columns[0], "fold")
        elif self._fold_columns:
            # An empty cell leaves its bag out of that split.
            splits = [self._names(each, "fold", allow_empty=True) for each in self._fold_columns]
            self.fields["folds"] = np.column_stack([each.astype(str) for each in splits])

    def _read_grouping(self) -> Grouping:
        patient_columns, group_columns = self._group_columns
        names = self._table.names
        groups = {names[column]: self._names(column, "group") for column in group_columns}
        pattern = self._columns.group_pattern
        if pattern is not None:
            if self._columns.group is False:
                raise InputError("Give group_pattern= or group=False, not both.")
            groups["from the ids"] = groups_by_pattern(self.ids, pattern, self._table.where)
        if self._columns.group is False:
            found = grouping_of(self.ids, self.values_of(patient_columns), {})
            if found.patients is not None:
                self._untied_patients = tuple(np.unique(found.patients).astype(str).tolist())
            if found.groups is not None and ties_more(found.groups, []):
                self.allowed = checked_allow(self.allowed, "shared_patients")
            return Grouping()
        if groups and "shared_patients" in self.allowed:
            return grouping_of(np.arange(len(self.ids)), {}, groups)
        # The first column must be whole. The others only add what they know.
        patients = {names[each]: self._names(each, "patient") for each in patient_columns[:1]}
        for column in patient_columns[1:]:
            for values in self.values_of([column]).values():
                patients[names[column]] = values
        if groups.keys() <= patients.keys():
            groups = {}
        return grouping_of(self.ids, patients, groups)

    def _names(self, column: int, role: str, *, allow_empty: bool = False) -> Array:
        values, codes = self._table.categories(column, allow_empty=allow_empty)
        return np.asarray(values[self._per_bag(column, role, codes)])

    def _per_bag(self, column: int, role: str, values: Array) -> Array:
        if (differs := values != values[self._first_row][self.bag_of]).any():
            row = differs.argmax()
            bag = self.bag_of[row]
            raise self._table.error(
                row,
                f"bag {self.ids[bag]} has a conflicting {role} here and in row "
                f"{self._table.rows[self._first_row[bag]]}. A bag has one {role}."
                + _ADVICE.get(role, ""),
                column,
            )
        return np.asarray(values[self._first_row])


def _as_numbers_if_all_are(values: Array) -> Array:
    """Codes such as 007 stay text."""
    if values.dtype.kind != "U":
        return values
    known = [text for text in np.unique(values).tolist() if not is_missing(word_of(text))]
    is_plain = all(is_number(text) and not re.match(r"0\d|.*,", text) for text in known)
    if not (known and is_plain):
        return values
    return whole_if_all_are(np.where(np.isin(values, known), values, "nan").astype(float))


def whole_if_all_are(numbers: Array) -> Array:
    are_whole = np.isfinite(numbers).all() and not (numbers % 1).any()
    return numbers.astype(np.int64) if are_whole else numbers
