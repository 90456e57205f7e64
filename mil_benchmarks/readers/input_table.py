"""`InputTable`: a user's table from any kind of file. Its errors name the row and the column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.names import plain_name, some_of
from mil_benchmarks.utils.threads import in_threads

MAX_TEXT = 500
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_SPACES = "[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
# What parts the thousands, and the decimal mark.
_WAYS_TO_WRITE = (("[,]", "."), ("[.]", ","), (_SPACES, "."), (_SPACES, ","))


class Origin(NamedTuple):
    """The table that joined columns came from, and each row's number there, or -1."""

    where: str
    rows: Array


@dataclass
class InputTable:
    """`rows` numbers each row as a spreadsheet would. `delimiter` is set for a text file.

    Some layouts say which column names the bag, and which hold labels. Some bring the features as
    one `matrix`, and then no column is a feature. `joined_columns` came from a table of patients,
    and never are features, name a bag or lead to its file.
    """

    where: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    rows: Sequence[int] | Array
    has_header: bool = True
    delimiter: str = ""
    bag_column: int | None = None
    label_columns: Sequence[int] = ()
    matrix: Array | None = None
    matrix_names: Sequence[str] | None = None
    joined_columns: Sequence[int] = ()
    origin: Origin | None = None
    # So many last columns are ours, and a negative number does not count them.
    added: int = 0
    _marks: set[str] = field(default_factory=set)

    @classmethod
    def from_arrow(cls, table: pa.Table, where: str) -> "InputTable":
        return cls(where, table.column_names, table.columns, range(1, len(table) + 1))

    def __len__(self) -> int:
        return len(self.rows)

    def in_batches(self, size: int) -> Iterator["InputTable"]:
        for start in range(0, len(self), size):
            part = slice(start, start + size)
            yield replace(self, columns=[c[part] for c in self.columns], rows=self.rows[part])

    def take(self, kept: Array) -> "InputTable":
        """These rows, which keep their numbers."""
        return replace(
            self,
            columns=[column.take(kept) for column in self.columns],
            rows=np.asarray(self.rows)[kept],
            matrix=None if self.matrix is None else self.matrix[kept],
            origin=self.origin and self.origin._replace(rows=self.origin.rows[kept]),
        )

    def cells(self, column: int, *, allow_empty: bool = False) -> Array:
        """Each row's value, as text or as the number that it is stored as."""
        values, codes = self.categories(column, allow_empty=allow_empty)
        return np.asarray(values[codes])

    def find(self, *names: str) -> list[int]:
        wanted = set(map(plain_name, names))
        return [i for i, name in enumerate(self.names) if plain_name(name) in wanted]

    def find_own(self, *names: str) -> list[int]:
        """As `find`, without the columns that came from a table of patients."""
        return [column for column in self.find(*names) if column not in self.joined_columns]

    def title(self, column: int) -> str:
        name = self.names[column]
        return f"column {name[:60]!r}" if self.has_header and name else f"column {column}"

    def place_of(self, column: int | None) -> str:
        """The table in which the user finds this column."""
        return self.origin.where if self.origin and column in self.joined_columns else self.where

    def rows_of(self, column: int | None) -> Array:
        is_joined = column in self.joined_columns
        return np.asarray(self.origin.rows if self.origin and is_joined else self.rows)

    def plain_numbers(self, column: int) -> Array | None:
        """Quickly, if the column has only numbers and empty cells. Codes such as 007 are text."""
        cells = self.columns[column]
        if _is_number(cells.type):
            return np.asarray(cells.to_numpy())
        if not is_text(cells.type):
            return None
        numbers = _cast(cells)
        if numbers is None:
            numbers = _cast(pc.if_else(pc.is_in(cells, pa.array(["", "NA"])), None, cells))
        if numbers is None or pc.any(pc.match_substring_regex(cells, r"^0\d|^\d{16}")).as_py():
            return None
        return np.asarray(numbers.to_numpy())

    def error(self, row: int | np.integer, problem: str, column: int | None = None) -> InputError:
        place = f"{self.place_of(column)}, row {self.rows_of(column)[row]}"
        return InputError(
            f"{place}{'' if column is None else ', ' + self.title(column)}: {problem}"
        )

    def categories(self, column: int, *, allow_empty: bool = False) -> tuple[Array, Array]:
        """The distinct values in order of appearance, and each row's position among them."""
        values = self.columns[column]
        is_encoded = pa.types.is_dictionary(values.type)
        encoded = (
            values if is_encoded else self._plain(column).dictionary_encode()
        ).combine_chunks()
        distinct = pa.concat_arrays([encoded.dictionary, pa.nulls(1, encoded.dictionary.type)])
        codes = encoded.indices.cast(pa.int64()).fill_null(len(distinct) - 1)
        used = codes.unique()
        distinct = distinct.take(used)
        codes = pc.index_in(codes, used)
        missing = pc.is_null(distinct, nan_is_null=True)
        if pc.any(missing).as_py() or not _is_number(distinct.type):
            text = pc.utf8_trim_whitespace(pc.if_else(missing, "", distinct.cast(pa.string())))
            too_long = pc.greater(pc.utf8_length(text), MAX_TEXT)
            problems = [(too_long, f"the text is longer than {MAX_TEXT} characters.")]
            problems += [(pc.equal(text, ""), "the cell is empty. Fill it in.")] * (not allow_empty)
            for wrong, problem in problems:
                if pc.any(wrong).as_py():
                    raise self.error(pc.index(wrong.take(codes), True).as_py(), problem, column)
            tidy = text.dictionary_encode()
            return np.array(tidy.dictionary.to_pylist(), str), tidy.indices.take(codes).to_numpy()
        return distinct.to_numpy(), codes.to_numpy()

    def numbers(self, column: int, *, allow_empty: bool = False) -> Array:
        """Finite numbers, in the column's own type if it has one. An allowed empty cell is NaN."""
        values = self._plain(column)
        if is_text(values.type):
            values = self._parsed(column, values)
        elif pa.types.is_boolean(values.type):
            values = values.cast(pa.uint8())
        elif pa.types.is_decimal(values.type) or pa.types.is_null(values.type):
            values = values.cast(pa.float64())
        elif not _is_number(values.type):
            raise self.error(0, f"expected numbers, not {values.type}.", column)
        array: Array = values.to_numpy()
        wrong = np.isinf(array) if allow_empty else ~np.isfinite(array)
        if wrong.any():
            row = int(wrong.argmax())
            found = "the cell is empty or NaN" if np.isnan(array[row]) else "the value is infinite"
            raise self.error(row, f"{found}. Give a finite number.", column)
        return array

    def parse_ahead(self, columns: Sequence[int]) -> None:
        """Turn the columns of plain numbers into numbers, on all cores. `numbers` does the rest."""

        def parse(column: int) -> None:
            text = self.columns[column]
            if is_text(text.type) and (numbers := _cast(text)) is not None:
                self._note_mark(".", column, text)
                self.columns[column] = pa.chunked_array([numbers.combine_chunks()])

        in_threads(parse, columns)

    def whole_numbers(self, column: int) -> Array:
        values = self.numbers(column)
        if values.dtype.kind == "f" and (wrong := (values % 1 != 0) | (abs(values) > 2**53)).any():
            row = wrong.argmax()
            raise self.error(row, f"{values[row]:g} is not a whole number.", column)
        return values.astype(np.int64)

    def _plain(self, column: int) -> pa.ChunkedArray:
        values = self.columns[column]
        if pa.types.is_dictionary(values.type):
            self.categories(column, allow_empty=True)  # Refuses long texts before they are copied.
            values = values.cast(values.type.value_type)
        if pa.types.is_nested(values.type) or pa.types.is_binary(values.type):
            raise self.error(0, f"expected one value in each cell, not {values.type}.", column)
        return values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values

    def _parsed(self, column: int, text: pa.ChunkedArray) -> pa.ChunkedArray:
        numbers = _cast(text)
        if numbers is None:
            text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\N{MINUS SIGN}", "-")
            text = self._without_thousands(text)
            tidy = pc.if_else(pc.equal(text, ""), None, pc.utf8_lower(text))
            tidy = pc.replace_substring_regex(tidy, "^true$", "1")
            tidy = pc.replace_substring(pc.replace_substring_regex(tidy, "^false$", "0"), ",", ".")
            if (numbers := _cast(tidy)) is None:
                row = _first_uncastable(tidy)
                raise self.error(row, f"{text[row].as_py()[:60]!r} is not a number.", column)
            self._note_mark(",", column, text)
        self._note_mark(".", column, text)
        return numbers

    def _without_thousands(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        """If only one way to write numbers fits all these cells, and the table's decimal mark."""
        readings = []
        for separator, mark in _WAYS_TO_WRITE:
            whole = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+|\d*"
            fits = pc.match_substring_regex(text, rf"^[-+]?({whole})([{mark}]\d*)?$")
            if pc.all(fits).as_py() and self._marks <= {mark}:
                readings.append(pc.replace_substring_regex(text, separator, ""))
        return readings[0] if readings and all(map(readings[0].equals, readings)) else text

    def _note_mark(self, mark: str, column: int, text: pa.ChunkedArray) -> None:
        """A table has one decimal mark. With both, one of them may be grouping thousands."""
        if mark == ".":
            self.check_points(column, text)
        if mark in self._marks or not pc.any(marked := pc.match_substring(text, mark)).as_py():
            return
        self._marks.add(mark)
        row = pc.index(marked, True).as_py()
        advice = "Save the numbers with one decimal mark and no thousands separator."
        if len(self._marks) == 2:
            problem = f"{text[row].as_py()!r} is ambiguous: the table uses both points and commas."
            raise self.error(row, f"{problem} {advice}", column)
        if mark == "," and self.delimiter != ";" and not self._has_decimal_comma():
            problem = f"the comma in {text[row].as_py()!r} may mark decimals or thousands."
            raise self.error(row, f"{problem} Save the numbers with a decimal point.", column)

    def check_points(self, column: int, text: pa.ChunkedArray) -> None:
        """Where semicolons part the cells, 1.300 beside 455 is likely thirteen hundred."""
        if self.delimiter != ";" or not is_text(text.type):
            return
        is_grouped = pc.match_substring_regex(text, r"^\s*-?[1-9]\d{0,2}\.\d{3}\s*$")
        is_whole = pc.match_substring_regex(text, r"^\s*-?\d{0,3}\s*$")
        if not (pc.any(is_grouped).as_py() and pc.all(pc.or_(is_grouped, is_whole)).as_py()):
            return
        if pc.any(is_whole).as_py() or self._has_decimal_comma():
            row = pc.index(is_grouped, True).as_py()
            problem = f"the point in {text[row].as_py()!r} may mark decimals or thousands."
            advice = "Save the numbers without a thousands separator, or with commas between cells."
            raise self.error(row, f"{problem} {advice}", column)

    def _has_decimal_comma(self) -> bool:
        return any(
            pc.any(
                pc.and_not(
                    pc.match_substring_regex(text, r"^\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*$"),
                    pc.match_substring_regex(pc.utf8_trim_whitespace(text), _THOUSANDS),
                )
            ).as_py()
            for text in self.columns
            if is_text(text.type)
        )


@dataclass
class InputBatches:
    """A long table, to be read once, some rows at a time."""

    where: str
    row_count: int
    batches: Iterator[InputTable]


def the_one_called(name: str | None, names: list[str], noun: str, where: object) -> str:
    if name is None and len(names) == 1:
        return names[0]
    if name is None or not names:
        listed = (
            f"the {noun}s {some_of(names, 40)}. Name one with sheet=" if names else f"no {noun}"
        )
        raise InputError(f"{where} has {listed}.")
    if name not in names:
        raise unknown_name(f"{noun} of {where}", name, names)
    return name


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _cast(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _first_uncastable(text: pa.ChunkedArray) -> int:
    low = 0
    high = len(text)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _cast(text[low:middle]) is None else (middle, high)
    return low
