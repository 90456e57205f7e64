"""Split files, as CLAM, STAMP, PANTHER and SurvPath write them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from mil_benchmarks.core.given_splits import MAX_SPLITS, ROLE_OF_WORD, GivenSplit
from mil_benchmarks.utils.arrays import as_array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.files import read_json
from mil_benchmarks.utils.names import some_of
from mil_benchmarks.utils.words import as_flag, word_of

from .column_names import KNOWN_NAMES, OF_SLIDES, SLIDE_NAMES, names_patient
from .formats.delimited import read_delimited
from .formats.text import read_utf8
from .input_table import InputTable

_IN_FOLDER = re.compile(r"splits?_?(\d+)\.csv", re.I)
_PART_FILE = re.compile(
    rf"(.+[-_])?({'|'.join(ROLE_OF_WORD)})(?:[-_]?(\d+))?\.(?:csv|tsv|txt|json)", re.I
)
_FOLD_FOLDER = re.compile(r".*(?:k=|fold[-_]?|split[-_]?)(\d+)", re.I)


def read_splits(given: Any) -> list[GivenSplit]:
    """From a file, a folder of files or a dictionary of ids, or from a list of those."""
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    listed = [given] if is_one else list(given)
    parts = _as_part_files(listed)
    if parts:
        return [_read_parts(parts)]
    splits: list[GivenSplit] = []
    for each in listed:
        if isinstance(each, Mapping):
            ids = {part: as_array(list(named)).tolist() for part, named in each.items()}
            splits.append(GivenSplit(f"Split {len(splits)}", ids))
        elif isinstance(each, str | os.PathLike):
            splits += _splits_at(Path(each).expanduser())
        else:
            raise InputError(
                "A split is a file, or a dictionary of bag ids with the keys train, val and test, "
                f"not {type(each).__name__}."
            )
    if not 0 < len(splits) <= MAX_SPLITS:
        raise InputError(f"Give 1 to {MAX_SPLITS} splits, not {len(splits)}.")
    return splits


def _as_part_files(given: list[Any]) -> dict[str, Path]:
    """Files such as train.json and test.json are the parts of one split."""
    paths = [Path(each).expanduser() for each in given if isinstance(each, str | os.PathLike)]
    matches = ((_PART_FILE.fullmatch(path.name), path) for path in paths)
    parts = {match[2].lower(): path for match, path in matches if match and path.is_file()}
    return parts if len(parts) == len(given) > 1 else {}


def has_part_files(path: Path) -> bool:
    return path.is_dir() and len(_part_files(path)) == 1


def table_of_part_files(folder: Path) -> InputTable:
    """A whole table for each part, as one with the column `split`."""
    (paths,) = _part_files(folder)
    tables = {part: _table_at(path) for part, path in paths.items()}
    first = next(iter(tables.values()))
    if any(table.names != first.names for table in tables.values()):
        raise InputError(f"The tables in {folder} have different columns. Give them the same.")
    return _stacked(replace(first, where=str(folder)), {p: t.columns for p, t in tables.items()})


def as_one_table(table: InputTable) -> InputTable:
    """Columns such as train, train_label, test and test_label, as a row for each bag."""
    parts = {
        table.names[column]: [column, *table.find(f"{table.names[column]}_label")]
        for column in table.find(*ROLE_OF_WORD)
    }
    if len(parts) < 2 or any(len(columns) != 2 for columns in parts.values()):
        return table
    filled = {}
    for part, columns in parts.items():
        cells = [table.cells(column, allow_empty=True).astype(str) for column in columns]
        filled[part] = [
            pa.chunked_array([each[cells[0] != ""].tolist()], pa.string()) for each in cells
        ]
    return _stacked(replace(table, names=["slide_id", "label"]), filled)


def _stacked(like: InputTable, parts: Mapping[str, list[Any]]) -> InputTable:
    """A part that only copies the test part is left out."""
    ids = {part: columns[0].to_pylist() for part, columns in parts.items()}
    tested = next((ids[part] for part in parts if word_of(part).startswith("test")), None)
    kept = {p: c for p, c in parts.items() if word_of(p).startswith("test") or ids[p] != tested}
    columns = [
        pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pa.string())
        for pieces in zip(*kept.values(), strict=True)
    ]
    words = [part for part in kept for _ in ids[part]]
    columns.append(pa.chunked_array([words]))
    return replace(
        like, names=[*like.names, "split"], columns=columns, rows=np.arange(len(words)) + 1
    )


def _splits_at(path: Path) -> list[GivenSplit]:
    if not path.is_dir():
        reader = {".json": _read_json, ".npz": _read_arrays}.get(path.suffix.lower())
        return reader(path) if reader else [_read_file(path)]
    if files := _numbered(path, _IN_FOLDER):
        return [_read_file(file) for file in files]
    if (path / "splits.json").is_file():
        return _read_json(path / "splits.json")
    folders = [path, *filter(Path.is_dir, _numbered(path, _FOLD_FOLDER))]
    splits = [_read_parts(parts) for folder in folders for parts in _part_files(folder)]
    if not splits:
        raise InputError(
            f"{path} has no file with a name like splits_0.csv, or like train.csv and test.csv. "
            "Name the files."
        )
    return splits


def _numbered(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    matches = ((pattern.fullmatch(path.name), path) for path in folder.iterdir())
    return [path for _, path in sorted((int(match[1]), path) for match, path in matches if match)]


def _part_files(folder: Path) -> list[dict[str, Path]]:
    """For each split, the file of each part."""
    splits: dict[tuple[str, int], dict[str, Path]] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if match := _PART_FILE.fullmatch(path.name):
            splits[match[1] or "", int(match[3] or -1)][match[2]] = path
    starts = sorted({start for start, _ in splits})
    if len(starts) > 1 and starts[0]:
        raise InputError(f"{folder} has the files of {' and '.join(starts[:5])}. Keep one set.")
    return [splits[key] for key in sorted(splits) if key[0] == starts[0]]


def _read_parts(paths: Mapping[str, Path]) -> GivenSplit:
    ids = {}
    lists_patients = None
    for part, path in paths.items():
        lines = read_utf8(path).decode().strip().splitlines()
        if path.suffix.lower() != ".json" and (not lines or _is_an_id(lines[0].strip())):
            ids[part] = [line.strip() for line in lines if line.strip()]
            continue
        ids[part], says = _ids_in(_table_at(path))
        lists_patients = lists_patients if says is None else says
    return GivenSplit(str(next(iter(paths.values())).parent), ids, lists_patients)


def _ids_in(table: InputTable) -> tuple[list[Any], bool | None]:
    """Each row's bag or patient, and whether the header says that they are patients."""
    found = [column for tier in OF_SLIDES["bag"] for column in table.find(*tier)]
    found += [column for column, name in enumerate(table.names) if names_patient(name)]
    if not found:
        raise InputError(f"{table.where} needs a column called like slide_id or case_id.")
    ids = table.cells(found[0]).tolist()
    if names_patient(table.names[found[0]]):
        return ids, True
    return ids, False if table.find(*SLIDE_NAMES) else None


def _is_an_id(line: str) -> bool:
    """Whether a file's first line is neither a row of several cells nor a header."""
    known = {word_of(name) for tier in OF_SLIDES["bag"] for name in tier}
    return not (re.search(r"[,;\t]", line) or word_of(line) in known or names_patient(line))


def _table_at(path: Path) -> InputTable:
    if path.suffix.lower() != ".json":
        return read_delimited(read_utf8(path), str(path), known=KNOWN_NAMES, header=True)
    try:
        listed = json.loads(read_utf8(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not (isinstance(listed, list) and listed):
        raise InputError(f"{path} must be a list of ids, or of records that each have an id.")
    records = [each if isinstance(each, dict) else {"id": each} for each in listed]
    texts = {name: [str(each.get(name, "")) for each in records] for name in records[0]}
    return InputTable.from_arrow(pa.table(texts), str(path))


def _read_json(path: Path) -> list[GivenSplit]:
    """One split, or as STAMP writes them, a list "splits" of patients."""
    if read_utf8(path).lstrip().startswith(b"["):
        return [_of_table(_table_at(path))]
    document = read_json(path)
    listed = document.get("splits")
    if not isinstance(listed, list):
        return [_of_lists(document, str(path))]
    splits = (_of_lists(each, f"Split {at} of {path}") for at, each in enumerate(listed))
    return [replace(each, lists_patients=True) for each in splits]


def _read_arrays(path: Path) -> list[GivenSplit]:
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            lists = {name: file[name].tolist() for name in file}
    except (OSError, ValueError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read ({error}). Save the ids as text.") from error
    return [_of_lists(lists, str(path))]


def _of_lists(lists: Any, where: str) -> GivenSplit:
    """Each list's name starts with its part, as train_names does."""
    ids: dict[str, list[Any]] = {}
    for name, values in lists.items() if isinstance(lists, dict) else ():
        part = re.split("[-_ ]", name.lower())[0]
        if part in ROLE_OF_WORD and isinstance(values, list) and "label" not in name.lower():
            if part in ids:
                raise InputError(f"{where} has several lists for {part}. Keep that of the ids.")
            ids[part] = values
    if len(ids) < 2:
        raise InputError(f"{where} needs lists of ids, such as train_patients and test_patients.")
    return GivenSplit(where, ids)


def _read_file(path: Path) -> GivenSplit:
    table = read_delimited(read_utf8(path), str(path), known=ROLE_OF_WORD, header=True)

    def cells(column: int) -> list[str]:
        return list(table.cells(column, allow_empty=True).tolist())

    parts = {table.names[column]: cells(column) for column in table.find(*ROLE_OF_WORD)}
    if len(parts) < 2:
        return _of_table(table)
    words = {word_of(cell) for column in parts.values() for cell in column}
    if table.names[0] not in parts and all(as_flag(word) is not None for word in words):
        # CLAM's other form has a row for each bag, with True under its part.
        parts = {
            part: [
                name for name, flag in zip(cells(0), flags, strict=True) if as_flag(word_of(flag))
            ]
            for part, flags in parts.items()
        }
    return GivenSplit(str(path), {part: [*filter(None, ids)] for part, ids in parts.items()})


def _of_table(table: InputTable) -> GivenSplit:
    """A row for each bag, and one column that has its part."""
    parts = []
    for column in range(len(table.names)):
        with suppress(InputError):
            cells = table.cells(column, allow_empty=True).astype(str)
            words = set(map(word_of, np.unique(cells))) - {""}
            if len(words) > 1 and words <= ROLE_OF_WORD.keys():
                parts.append(cells)
    if len(parts) != 1:
        raise InputError(
            f"{table.where} must list bag ids in columns called train, val and test, or have one "
            f"column of those words. Its columns are {some_of(table.names, 40)}."
        )
    ids, lists_patients = _ids_in(table)
    named = {part: np.array(ids)[parts[0] == part].tolist() for part in set(parts[0]) - {""}}
    return GivenSplit(table.where, named, lists_patients)
