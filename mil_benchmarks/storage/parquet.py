"""Parquet files with a JSON header, written atomically and read with clear errors."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mil_benchmarks.utils.errors import FormatError, InputError
from mil_benchmarks.utils.files import atomic_path, check_format_version, parse_json

HEADER_KEY = b"mil_benchmarks"
MAX_CELLS = 200_000_000
_READ_OPTIONS = {"pre_buffer": False, "page_checksum_verification": True}


def with_header(table: pa.Table, header: dict[str, Any]) -> pa.Table:
    return table.replace_schema_metadata({HEADER_KEY: json.dumps(header).encode()})


def header_of(schema: pa.Schema, newest: int, where: object) -> dict[str, Any]:
    content = (schema.metadata or {}).get(HEADER_KEY)
    if content is None:
        raise FormatError(f"{where} was not written by mil-benchmarks, or has lost its metadata.")
    header = parse_json(content, where)
    check_format_version(header, newest, where)
    return header


def has_header(path: Path) -> bool:
    """Whether the Parquet file at `path` carries this package's header."""
    with open_parquet(path) as file:
        return HEADER_KEY in (file.schema_arrow.metadata or {})


def write_parquet(path: Path, row_groups: Iterable[pa.Table], **options: Any) -> None:
    tables = iter(row_groups)
    first = next(tables)
    with (
        atomic_path(path) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, first.schema, **options) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(table)


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """Open `path`. Whatever damage makes the block fail is reported as a `FormatError`."""
    # Given a path, pyarrow leaves a damaged file open, and Windows could then not replace it.
    with reading_parquet(path), pa.OSFile(str(path)) as source:
        yield pq.ParquetFile(source, **_READ_OPTIONS)


@contextmanager
def open_untrusted(
    content: bytes, where: object, max_cells: int = MAX_CELLS
) -> Iterator[pq.ParquetFile]:
    """Like `open_parquet`, for a stranger's file: one that would unpack too far is refused."""
    with reading_parquet(where):
        metadata = pq.read_metadata(pa.BufferReader(content))
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        cells = sum(
            group.column(i).num_values for group in groups for i in range(group.num_columns)
        )
        if cells > max_cells or sum(group.total_byte_size for group in groups) > 8 * max_cells:
            raise FormatError(f"{where} unpacks to more than the limit of {max_cells:,} cells.")
        # As dictionaries, so that one long text is not copied into every row.
        names = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
        yield pq.ParquetFile(pa.BufferReader(content), read_dictionary=names, **_READ_OPTIONS)


@contextmanager
def reading_parquet(path: object) -> Iterator[None]:
    """Report whatever damage makes the block fail as a `FormatError`."""
    try:
        yield
    except FileNotFoundError as error:
        raise FormatError(f"{path} does not exist.") from error
    except (
        pa.ArrowException,
        InputError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
        ArithmeticError,
        MemoryError,
    ) as error:
        raise FormatError(f"{path} cannot be read: {str(error).strip().rstrip('.')}.") from error
