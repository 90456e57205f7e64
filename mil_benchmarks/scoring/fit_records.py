"""Tables about a run's fits, such as their learning curves. None of them enters a score."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from mil_benchmarks.storage.parquet import open_untrusted, with_header

from .prediction_files import write_table
from .predictions import RepeatPredictions

RECORD_FILES = {"history": "history.parquet", "trials": "trials.parquet"}
KEYS = ("benchmark", "seed", "repeat", "fold")
_MAX_CELLS = 20_000_000


def rows_of(name: str, runs: Iterable[RepeatPredictions]) -> list[dict[str, Any]]:
    """With the `KEYS` first, and with the same columns in each."""
    rows = [
        dict(zip(KEYS, each.key, strict=False)) | row
        for each in runs
        for row in sorted(each.records.get(name, ()), key=lambda row: row["fold"])
    ]
    blank = dict.fromkeys(column for row in rows for column in row)
    return [blank | row for row in rows]


def write_records(folder: Path, runs: list[RepeatPredictions]) -> None:
    for name, file in RECORD_FILES.items():
        rows = rows_of(name, runs)
        if rows:
            table = with_header(pa.Table.from_pylist(rows), {"format_version": 1})
            write_table(folder / file, table)


def add_records(
    files: Mapping[str, bytes], folder: Path, runs: Mapping[Any, RepeatPredictions]
) -> None:
    for name, file in RECORD_FILES.items():
        if file not in files:
            continue
        with open_untrusted(files[file], folder / file, _MAX_CELLS) as opened:
            # A dictionary keeps one long text from being copied into every row.
            columns = {
                title: _values(column)
                for title, column in zip(opened.schema_arrow.names, opened.read(), strict=True)
            }
            keys = zip(*(columns.pop(key) for key in KEYS[:3]), strict=True)
            for key, *values in zip(keys, *columns.values(), strict=True):
                if key in runs:
                    row = {c: v for c, v in zip(columns, values, strict=True) if v is not None}
                    runs[key].records.setdefault(name, []).append(row | {"fold": int(row["fold"])})


def _values(column: pa.ChunkedArray) -> list[Any]:
    if not pa.types.is_dictionary(column.type):
        return list(column.to_pylist())
    values = []
    for chunk in column.chunks:
        texts = chunk.dictionary.to_pylist()
        values += [None if at is None else texts[at] for at in chunk.indices.to_pylist()]
    return values
