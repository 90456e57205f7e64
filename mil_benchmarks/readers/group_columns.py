"""The columns of a table that tie bags together: patients, and any larger groups."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.words import as_flag, is_missing, is_negative, word_of

from .column_names import GROUP_NAMES, may_name_patient, names_patient
from .input_table import InputTable
from .roles import Columns, listed, locate


class GroupColumns(NamedTuple):
    """`groups` were named by the user, or are called group where no column names the patient."""

    patients: list[int]
    groups: list[int]


def find_group_columns(table: InputTable, columns: Columns, used: Collection[int]) -> GroupColumns:
    named = [locate(table, column) for column in listed(columns.group)]
    free = [column for column in range(len(table.names)) if column not in used]
    all_patients = patient_columns(table)
    patients = [column for column in all_patients if column in free]
    # Ignoring a column keeps it from the features. It unties no patient's bags by itself.
    ignored = columns.ignored(table)
    patients = [column for column in patients if column not in ignored] or patients
    if named or all_patients or columns.group is False:
        return GroupColumns(patients, named)
    called_group = [c for c in table.find(*GROUP_NAMES) if c in free and c not in ignored]
    return GroupColumns([], called_group)


def patient_columns(table: InputTable) -> list[int]:
    """The columns whose names say patient, the surest first."""
    names = list(enumerate(table.names))
    sure = [column for column, name in names if names_patient(name)]
    perhaps = [column for column, name in names if may_name_patient(name)]
    return sure + [column for column in perhaps if not _says_yes_or_no(table, column)]


def with_unknowns_apart(names: Array, ids: Array) -> Array:
    """A bag whose name is missing gets one of its own."""
    if names.dtype.kind != "U":
        return names
    is_unknown = np.array([is_missing(word_of(name)) for name in names.tolist()])
    return np.where(is_unknown, np.char.add("bag ", ids.astype(str)), names)


def groups_by_pattern(ids: Array, pattern: str, where: str) -> Array:
    """What the pattern's first bracket, or else the whole pattern, finds in each id."""
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(f"group_pattern is no regular expression: {error}.") from None
    found = []
    for name in ids.astype(str).tolist():
        if not ((match := compiled.search(name)) and (group := match[min(1, compiled.groups)])):
            raise InputError(f"{where}: group_pattern finds nothing in the id {name!r}.")
        found.append(group)
    return np.array(found)


def patients_in_meta(bags: Bags) -> dict[str, Array]:
    """As `read` would find them in a table."""
    records = bags.meta_records
    if records is None:
        return {}
    names = [n for n in records.dtype.names or () if names_patient(n) or may_name_patient(n)]
    texts = [records[name].astype(str) for name in names]
    cells = [pa.chunked_array([each]) for each in texts]
    found = patient_columns(InputTable("meta", names, cells, range(len(bags))))
    return {names[at]: with_unknowns_apart(texts[at], np.asarray(bags.ids)) for at in found}


def _says_yes_or_no(table: InputTable, column: int) -> bool:
    values = table.categories(column, allow_empty=True)[0]
    words = [word_of(value) for value in values]
    is_yes_no = all(as_flag(word) is not None for word in words)
    return len(words) <= 2 and (is_yes_no or any(map(is_negative, words)))
