"""Repeats as the long tables of a submission."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mil_benchmarks.storage.parquet import open_parquet, write_parquet
from mil_benchmarks.utils.arrays import Array, ranges

from .predictions import RepeatPredictions

_DELTA_COLUMNS = ("seed", "bag_id", "instance", "step")
# Other writers give a column with so few values a dictionary.
_OUR_MARKS = {("seed", "DELTA_BINARY_PACKED"), ("step", "DELTA_BINARY_PACKED")}
_DISTINCT_SHARE = 0.7
# The highest level of compression takes several seconds for so many rows.
_MANY_ROWS = 1_000_000


def prediction_table(repeats: Sequence[RepeatPredictions]) -> pa.Table:
    pieces = []
    for each in repeats:
        bags = np.flatnonzero(each.given)
        columns = each.ground_truth.kind.answer_columns(each.output(bags))
        columns["fingerprint"] = pa.repeat(each.ground_truth.fingerprint, len(bags))
        pieces.append(_keys(each, bags) | columns)
    return _joined(pieces)


def instance_table(repeats: Sequence[RepeatPredictions]) -> pa.Table | None:
    pieces = []
    for each in repeats:
        if each.instance_scores is not None:
            sizes = each.ground_truth.sizes
            given = ~np.isnan(each.instance_scores)
            bags = np.repeat(np.arange(len(sizes)), sizes)[given]
            position = ranges(np.zeros_like(sizes), sizes)[given]
            columns = {"instance": position, "score": each.instance_scores[given]}
            pieces.append(_keys(each, bags) | columns)
    return _joined(pieces) if pieces else None


def removal_table(repeats: Sequence[RepeatPredictions]) -> pa.Table | None:
    pieces = []
    for each in repeats:
        if each.removal_scores is not None:
            bags, orders, steps = np.nonzero(~np.isnan(each.removal_scores))
            scores = each.removal_scores[bags, orders, steps]
            pieces.append(_keys(each, bags) | {"order": orders, "step": steps, "score": scores})
    return _joined(pieces) if pieces else None


def table_for_people(repeats: Sequence[RepeatPredictions]) -> pa.Table:
    """`prediction_table`, with the true labels, the names of the classes, and the patients."""
    pieces = []
    for each in repeats:
        truth = each.ground_truth
        bags = np.flatnonzero(each.given)
        output = each.output(bags)
        columns = _keys(each, bags) | truth.kind.answer_columns(output)
        for name, values in truth.kind.as_columns(truth.labels[bags]).items():
            if values.ndim == 1:
                columns[name] = values
            else:
                columns |= {f"{name}_{at}": own for at, own in enumerate(values.T)}
        if truth.width > 1:
            columns["label_name"] = truth.kind.in_words(truth.labels[bags], truth.names)
            columns["prediction_name"] = truth.kind.in_words(output.prediction, truth.names)
        if truth.patients is not None:
            columns["patient"] = truth.patients[bags]
        pieces.append(columns | {"fingerprint": pa.repeat(truth.fingerprint, len(bags))})
    return _joined(pieces)


def write_table(path: Path, table: pa.Table) -> None:
    """Scores are stored in single precision where that loses nothing."""
    encodings = {}
    for position, name in enumerate(table.column_names):
        if pa.types.is_floating(table[name].type):
            encodings[name] = _encoding_of_scores(table[name])
            single = table[name].cast(pa.float32(), safe=False)
            if single.cast(pa.float64()).equals(table[name]):
                table = table.set_column(position, name, single)
        elif name in _DELTA_COLUMNS and pa.types.is_integer(table[name].type):
            encodings[name] = "DELTA_BINARY_PACKED"
    write_parquet(
        path,
        [table],
        compression="zstd",
        compression_level=9 if len(table) > _MANY_ROWS else 19,
        use_dictionary=[name for name in table.column_names if name not in encodings],
        column_encoding=encodings,
        write_page_checksum=True,
        write_statistics=False,
    )


def is_written_table(path: Path) -> bool:
    """Whether `write_table` wrote this file, as far as its columns and encoding can tell."""
    with open_parquet(path) as file:
        names = file.schema_arrow.names
        if names[:5] != ["benchmark", "seed", "repeat", "fold", "bag_id"]:
            return False
        columns = map(file.metadata.row_group(0).column, range(len(names)))
        used = {(c.path_in_schema, encoding) for c in columns for encoding in c.encodings}
    has_split_scores = any(encoding == "BYTE_STREAM_SPLIT" for _, encoding in used)
    return has_split_scores or not used.isdisjoint(_OUR_MARKS)


def _encoding_of_scores(scores: pa.ChunkedArray) -> str:
    """Scores that recur, such as a forest's votes, compress several times better if kept whole."""
    values = scores.drop_null()
    are_distinct = len(values.unique()) > _DISTINCT_SHARE * len(values)
    return "BYTE_STREAM_SPLIT" if are_distinct else "PLAIN"


def _keys(each: RepeatPredictions, bags: Array) -> dict[str, Any]:
    return {
        "benchmark": pa.repeat(each.ground_truth.name, len(bags)),
        "seed": np.full(len(bags), each.seed, np.int64),
        "repeat": np.full(len(bags), each.repeat, np.int64),
        "fold": each.ground_truth.folds[each.repeat, bags].astype(np.int64),
        "bag_id": each.ground_truth.ids[bags],
    }


def _joined(pieces: list[dict[str, Any]]) -> pa.Table:
    if any(piece["bag_id"].dtype.kind == "U" for piece in pieces):
        pieces = [piece | {"bag_id": piece["bag_id"].astype(str)} for piece in pieces]
    table = pa.concat_tables(map(pa.table, pieces), promote_options="permissive").combine_chunks()
    return table.select(sorted(table.column_names, key=lambda name: name == "fingerprint"))
