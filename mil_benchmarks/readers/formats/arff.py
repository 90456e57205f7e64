"""Weka's ARFF and KEEL's variant of it, as a table with one row per instance.

In a relational file a line is a bag. In a flat one it is an instance, with its bag's id first.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.words import as_flag, word_of

from ..column_names import USUAL
from ..input_table import InputTable

MAX_CELLS = 200_000_000
_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.I)
_VALUE = re.compile(rf" *+({_QUOTED}|[^,\t'\"]*+) *+(\t*+,\t*+|\t++|$)")
# As in Weka, spaces separate values too. Unquoted values with spaces in them are tried first.
_SPACED_VALUE = re.compile(rf"\s*+({_QUOTED}|[^,\s'\"]*+)(\s*+,|\s++|$)")
_SPARSE_VALUE = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,'\"]++)\s*+(?:,|$)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%'\"]++)*+(?=%)")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*[\d.]+([eE][-+]?\d+)?\s*\}$")
Lines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    """`choices` are a nominal attribute's values, and `inner` a relational one's attributes."""

    name: str
    choices: list[str] = field(default_factory=list)
    inner: list["_Attribute"] | None = None


def is_arff(text: bytes) -> bool:
    return bool(re.match(rb"(\s*+%[^\r\n]*+)*+\s*+@relation\b", text, re.I))


def read_arff(text: str, where: str) -> InputTable:
    numbered = enumerate(map(_without_comment, re.split(r"\r\n?|\n", text)), 1)
    lines = ((number, line) for number, line in numbered if line)
    outer, outputs = _header(lines, where)
    position = next((at for at, each in enumerate(outer) if each.inner is not None), None)
    inner = [] if position is None else outer[position].inner or []
    attributes = outer if position is None else [*outer[:position], *inner, *outer[position + 1 :]]
    cells = []
    rows = []
    for number, line in lines:
        place = f"{where}, row {number}"
        values = _row(_without_weight(line), outer, place)
        for instance in [values] if position is None else _unfolded(values, position, inner, place):
            cells.append(instance)
            rows.append(number)
        if len(cells) * len(attributes) > MAX_CELLS:
            raise InputError(f"{where} has more than the limit of {MAX_CELLS:,} values.")
    if not cells:
        raise InputError(f"{where} has no rows of data.")
    columns = [pa.chunked_array([column], pa.string()) for column in zip(*cells, strict=True)]
    table = InputTable(where, [each.name for each in attributes], columns, np.array(rows))
    if position is None:
        table.label_columns = _flat_labels(table, attributes)
    else:
        own = [*range(1, position), *range(position + len(inner), len(attributes))]
        table.label_columns = [i for i in own if i == own[-1] or _is_label(table, attributes, i)]
    if outputs:
        table.label_columns = table.find(*outputs)
    if position == 0:
        table.bag_column = len(table.names)
        table.names.append("bag_id")
        table.columns.append(pa.chunked_array([np.unique(rows, return_inverse=True)[1]]))
    elif position or not any(table.find(*tier) for tier in USUAL["bag"]):
        table.bag_column = 0
    return table


def _is_label(table: InputTable, attributes: list[_Attribute], column: int) -> bool:
    """Whether the column only says yes or no."""
    values = attributes[column].choices or table.columns[column].unique().to_pylist()
    return all(as_flag(word_of(value)) is not None for value in values)


def _flat_labels(table: InputTable, attributes: list[_Attribute]) -> list[int]:
    """The last attribute. Unless it is called class, also the yes-or-no ones just before it."""
    first = last = len(attributes) - 1
    if last not in table.find("class", "label", "target"):
        while (
            first > 2 and attributes[first - 1].choices and _is_label(table, attributes, first - 1)
        ):
            first -= 1
    return list(range(first, last + 1))


def _header(lines: Lines, where: str) -> tuple[list[_Attribute], list[str]]:
    """The attributes of a line, and the names that KEEL gives as @outputs."""
    outer: list[_Attribute] = []
    outputs: list[str] = []
    attributes = outer
    for number, line in lines:
        keyword = line.split()[0].lower()
        place = f"{where}, row {number}"
        if keyword == "@data" and outer and all(each.inner != [] for each in outer):
            return outer, outputs
        if keyword == "@end":
            attributes = outer
        elif keyword in ("@output", "@outputs"):
            outputs = _values(line[len(keyword) :].strip(), place, 1)
        elif match := _ATTRIBUTE.fullmatch(line):
            attributes.append(attribute := _Attribute(_unquoted(match[1])))
            if match[2].startswith("{"):
                attribute.choices = _values(match[2][1:].removesuffix("}").strip(), place)
            elif match[2].lower().startswith("relational"):
                if any(each.inner is not None for each in outer):
                    raise InputError(f"{place}: only one attribute may be relational.")
                attributes = attribute.inner = []
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise InputError(f"{place}: expected @attribute, or @data after the attributes.")
    raise InputError(f"{where} ends before @data. The file may be cut short.")


def _unfolded(
    values: list[str], position: int, inner: list[_Attribute], place: str
) -> Iterator[list[str]]:
    """A row for each instance in the relation at `position`, between the bag's own values."""
    if values[position] in ("", "?"):
        raise InputError(f"{place}: the bag is empty. Every bag needs an instance.")
    for instance in values[position].strip().split("\n"):
        own = _row(_without_weight(instance.strip()), inner, place)
        yield values[:position] + own + values[position + 1 :]


def _row(line: str, attributes: list[_Attribute], place: str) -> list[str]:
    if line.startswith("{"):
        return _sparse_row(line, attributes, place)
    values = _values(line, place, len(attributes))
    if len(values) > len(attributes) and line.endswith(","):
        values = _values(line[:-1], place, len(attributes))
    if len(values) != len(attributes):
        raise InputError(
            f"{place}: the header declares {len(attributes)} values, but there are {len(values)}."
        )
    return values


def _sparse_row(line: str, attributes: list[_Attribute], place: str) -> list[str]:
    """A value that is left out is 0, which for a nominal attribute means its first choice."""
    values = [each.choices[0] if each.choices else "0" * (not each.inner) for each in attributes]
    pairs = line[1:].removesuffix("}").strip()
    at = 0
    while (match := _SPARSE_VALUE.match(pairs, at)) and int(match[1]) < len(values):
        values[int(match[1])], at = _unquoted(match[2].strip()), match.end()
    if at < len(pairs) or not line.endswith("}"):
        raise InputError(
            f"{place}: a sparse row is {{index value, ...}}, with indices below {len(values)}."
        )
    return values


def _values(line: str, place: str, expected: int = 2) -> list[str]:
    if any(mark in line for mark in "'\"\t"):
        values = _cut(line, _VALUE)
    else:
        values = [value.strip() for value in line.split(",")]
    if values is None or len(values) < expected:
        values = _cut(line, _SPACED_VALUE)
    if values is None:
        raise InputError(f"{place}: a quote is not closed. The file may be cut short.")
    return values


def _cut(line: str, value: re.Pattern[str]) -> list[str] | None:
    """None if the line does not consist of such values."""
    values = []
    at = 0
    while (match := value.match(line, at)) is not None:
        values.append(_unquoted(match[1].strip()))
        at = match.end()
        if not match[2]:
            return values
    return None


def _without_weight(line: str) -> str:
    return _WEIGHT.sub("", line).rstrip() if line.endswith("}") else line


def _without_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _unquoted(value: str) -> str:
    if value[:1] not in ("'", '"'):
        return value
    escapes = {"n": "\n", "t": "\t", "r": ""}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), value[1:-1])
