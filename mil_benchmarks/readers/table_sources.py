"""An `InputTable` from whatever holds a user's table."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mil_benchmarks.storage.parquet import open_parquet
from mil_benchmarks.utils.errors import InputError, needs_extra

from .column_names import KNOWN_NAMES
from .formats import matlab, triples
from .formats.arff import is_arff, read_arff
from .formats.delimited import read_delimited
from .formats.index_value import decode_index_value, is_index_value
from .formats.matrices import table_of_instances
from .formats.text import MAX_TEXT_BYTES, as_utf8, read_bytes, read_utf8
from .input_table import InputTable, the_one_called
from .roles import Columns

PARQUET_MARK = b"PAR1"
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_R_FILES = (".rda", ".rdata", ".rds")
_PIECE_BYTES = 16 * 2**20


class Layout(NamedTuple):
    """See `mil_benchmarks.read`."""

    header: bool | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    key: str | None = None


def table_of(
    source: Any, columns: Columns, layout: Layout, expected: Sequence[str] = ()
) -> InputTable:
    """`source` is a DataFrame or a `Path`. Its header may have the `expected` names."""
    if not isinstance(source, Path):
        from .frames import table_of_frame

        return table_of_frame(source, "The DataFrame")
    where = str(source)
    suffix = source.suffix.lower()
    if source.is_dir():
        if triples.is_triple(source):
            return table_of_instances(where, triples.decode_triple(source, layout.encoding))
        raise InputError(
            f"{source} is a folder. Use load for an export. If it has a file for each bag, list "
            "the bags and their labels in a table, and give read(table, files=folder)."
        )
    start = read_bytes(source, 16)
    if start.startswith(PARQUET_MARK):
        with open_parquet(source) as file:
            return InputTable.from_arrow(file.read(), where)
    if start.startswith(matlab.MARK) or (suffix == ".mat" and b"\0" in start):
        return matlab.read_matlab(read_bytes(source), where, columns)
    if suffix == ".h5ad":
        from .formats.single_cells import table_of_h5ad

        return table_of_h5ad(source, layout.key)
    if suffix in _R_FILES:
        from .formats.r_frames import table_of_r_file

        return table_of_r_file(source, layout.sheet)
    if suffix in _WORKBOOKS and start.startswith((b"PK", b"\xd0\xcf")):
        content = _sheet_as_csv(source, layout.sheet)
        layout = layout._replace(delimiter=",")
    elif suffix in (".gz", ".zip"):
        content = as_utf8(_unpacked(source), where, layout.encoding)
    else:
        content = read_utf8(source, layout.encoding)
    if is_arff(content):
        return read_arff(content.decode(), where)
    if is_index_value(content):
        return table_of_instances(where, decode_index_value(content.decode(), where))
    known = [*KNOWN_NAMES, *columns.names(), *expected]
    return read_delimited(
        content, where, known=known, header=layout.header, delimiter=layout.delimiter
    )


def _sheet_as_csv(path: Path, sheet: str | None) -> bytes:
    """So that titles above the header, and ids as they were typed, are treated as in any CSV."""
    with needs_extra("excel"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [m.name for m in book.sheets_metadata if m.visible == SheetVisibleEnum.Visible]
            can_merge = path.suffix.lower() != ".ods"
            sheets = {
                name: _rows_of(book.get_sheet_by_name(name, load_merged_cells=can_merge))
                for name in (shown if sheet is None else book.sheet_names)
            }
    except CalamineError as error:
        raise InputError(f"{path} is damaged, or has a password ({error}).") from error
    filled = [name for name, rows in sheets.items() if rows]
    text = io.StringIO()
    for row in sheets[the_one_called(sheet, filled, "sheet", path)]:
        # A workbook stores every number as a float.
        cells = (
            int(each) if isinstance(each, float) and each.is_integer() else each for each in row
        )
        csv.writer(text).writerow(cells)
    return text.getvalue().encode()


def _rows_of(sheet: Any) -> list[list[Any]]:
    """A cell that is merged over several rows holds for each of them."""
    rows: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _unpacked(path: Path) -> bytes:
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                return _within_limit(file, path)
        with zipfile.ZipFile(path) as archive:
            # macOS adds a hidden file beside each one.
            names = [n for n in archive.namelist() if n[-1] != "/" and Path(n).name[0] != "."]
            if len(names) != 1:
                raise InputError(
                    f"{path} holds {len(names)} files. Zip the table alone, or unpack it."
                )
            with archive.open(names[0]) as member:
                return _within_limit(member, path)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is cut short or cannot be unpacked ({error}).") from error


def _within_limit(file: Any, path: Path) -> bytes:
    content = bytearray()
    while piece := file.read(_PIECE_BYTES):
        content += piece
        if len(content) > MAX_TEXT_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of 4 GB. Save it as Parquet.")
    return bytes(content)
