"""Which bags come from one patient: by the columns that say so, by barcodes, or by content."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.words import WHOLE, as_it_looks, tokens_of

from .name_endings import ENDING, without_endings

BARCODES = "TCGA barcodes"
NO_GROUPS = "If no two bags share a patient, give group=False (--no-group)."
_BARCODE = re.compile(r"TCGA[-._]([A-Z0-9]{2})[-._]([A-Z0-9]{4})(?![A-Z0-9])", re.I)
_MARKS = "-_./ "
# An id's first run of letters or of digits, its first two, and so on.
START_PATTERNS = [f"^(?:[{_MARKS}]*(?:[0-9]+|[^{_MARKS}0-9]+)){{1,{n}}}" for n in range(1, 9)]
MOST_BAGS_PER_PATIENT = 20


@dataclass(frozen=True)
class Grouping:
    """Each bag's group and patient, where there are any, and what the groups are in words."""

    groups: Array | None = None
    patients: Array | None = None
    title: str = ""


def grouping_of(
    ids: Array, patient_columns: Mapping[str, Array], group_columns: Mapping[str, Array]
) -> Grouping:
    """Tie the bags that agree in any of these columns, or in a barcode in their ids."""
    columns = dict(patient_columns)
    has_barcodes = any(map(_BARCODE.search, map(str, ids.tolist())))
    if has_barcodes and ties_more(ids, columns.values()):
        columns[BARCODES] = _without_slide_codes(ids)
    patients = joined(map(_without_slide_codes, columns.values())) if columns else None
    if not group_columns:
        title = f"patients ({', '.join(columns)})" if columns else ""
        return Grouping(patients, patients, title)
    if patients is not None and ties_more(patients, group_columns.values()):
        group_columns = {**group_columns, ", ".join(columns): patients}
    title = f"groups ({', '.join(group_columns)})"
    return Grouping(joined(group_columns.values()), patients, title)


def patient_codes(names: Array) -> Array:
    """A number for each patient. P7 and p-007 have the same, and so have one patient's barcodes."""
    distinct, position = np.unique(names, return_inverse=True)
    if distinct.dtype.kind != "U":
        return position
    keys = [patient_key(name) for name in distinct.tolist()]
    return np.asarray(np.unique(keys, return_inverse=True)[1][position])


def barcodes_in(ids: Array) -> Array | None:
    """Each bag's patient, if any id holds a TCGA barcode. Other ids stay as they are."""
    patients = _without_slide_codes(ids)
    return None if patients is ids else patients


def names_tcga_slide(name: str) -> bool:
    match = _BARCODE.search(name)
    return bool(match and match.end() < len(name.strip()))


def joined(columns: Iterable[Array]) -> Array:
    """One name for all bags that any column ties together: the first column's, of the first bag."""
    first, *others = columns
    return np.asarray(first[first_of_group([patient_codes(each) for each in (first, *others)])])


def first_of_group(codes: Iterable[Array]) -> Array:
    """For each bag, the first bag that it is tied to by equal codes, directly or through others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts = np.array([_first_with_same(each) for each in codes])
    count = firsts.shape[1]
    ends = np.tile(np.arange(count), len(firsts)), firsts.ravel()
    ties = coo_array((np.ones(firsts.size), ends), (count, count))
    return _first_with_same(connected_components(ties, directed=False)[1])


def ties_more(names: Array, columns: Iterable[Array]) -> bool:
    """Whether `names` tie any bags that `columns` leave apart."""
    codes = [np.arange(len(names)), *map(patient_codes, columns)]
    return not np.array_equal(first_of_group(codes), first_of_group([*codes, patient_codes(names)]))


def stem_pattern(ids: Array) -> str:
    """It finds the patient in ids such as P01_slide2 and P01_slide2.tif: all but the last part."""
    names = ids.tolist()
    pairs = zip(names, without_endings(names), strict=True)
    endings = max((name.count(".") - short.count(".") for name, short in pairs), default=0)
    return "^(.+?)(?:[-_. ]+[^-_. ]+)?" + f"(?:{ENDING})?" * endings + "$"


def starts_of(names: Array, pattern: str) -> Array:
    """What `group_pattern` would find. A name in which it finds nothing stays whole."""
    compiled = re.compile(pattern)
    matches = ((name, compiled.search(name)) for name in names.tolist())
    return np.array([m[compiled.groups] if m else name for name, m in matches], str)


def only_count(names: Array) -> bool:
    """Whether these names are 0, 1, 2 and so on, perhaps from 1 and with gaps."""
    distinct = np.unique(names).astype(str).tolist()
    return all(name.isdecimal() and int(name) <= 2 * len(distinct) for name in distinct)


def _first_with_same(codes: Array) -> Array:
    _, first, position = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(first[position])


def _without_slide_codes(names: Array) -> Array:
    """A barcode's first three parts are the patient. Returns `names` itself if it has none."""
    if names.dtype.kind != "U":
        return names
    matches = [_BARCODE.search(name) for name in names.tolist()]
    if not any(matches):
        return names
    patients = [
        f"TCGA-{match[1]}-{match[2]}".upper() if match else name
        for match, name in zip(matches, names.tolist(), strict=True)
    ]
    return np.array(patients)


def patient_key(name: str) -> str:
    if match := _BARCODE.search(name):
        return f"tcga {match[1]} {match[2]}".casefold()
    word = as_it_looks(name)
    if WHOLE.fullmatch(word):
        return word
    return " ".join(token.lstrip("0") or "0" for token in tokens_of(word)) or word
