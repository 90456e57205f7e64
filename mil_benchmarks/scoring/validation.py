"""From a submission's tables to repeats. Each fault is reported with its file, row and cause."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mil_benchmarks.catalog.entries import Entry, find
from mil_benchmarks.catalog.names import list_benchmarks
from mil_benchmarks.core.folds import NEVER_TESTED
from mil_benchmarks.kinds.answers import BadAnswerError
from mil_benchmarks.readers.input_table import InputBatches, InputTable
from mil_benchmarks.storage.parquet import MAX_CELLS
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.names import some_of

from .ground_truth import GroundTruth
from .label_files import built_in_ground_truth
from .predictions import REMOVAL_SHAPE, RepeatPredictions

COLUMNS = ("benchmark", "seed", "repeat", "fold", "bag_id", "score", "prediction", "fingerprint")
MAX_REPEATS = 100_000
# Up to this many rows may be missing before the table is refused without a closer look.
_MOST_MISSING_ROWS = 1_000_000
# By benchmark, seed and repeat. The benchmark has the name that the table gives it.
Repeats = dict[tuple[str, int, int], RepeatPredictions]


def read_repeats(predictions: InputBatches, own: Mapping[str, GroundTruth]) -> Repeats:
    """Check the rows of a predictions table, and gather them into repeats.

    `own` holds the labels that came with the submission. They are never used for a built-in
    benchmark.
    """
    repeats: Repeats = {}
    budget = _Budget(predictions)
    for table in predictions.batches:
        _add_predictions(table, repeats, own, budget)
    # Last, because a row that is wrong also leaves its bag without one.
    for each in repeats.values():
        tested = each.ground_truth.tested(each.repeat)
        missing = (tested | each.given[~tested].any()) & ~each.given
        if each.class_scores is not None:
            missing |= each.given & np.isnan(each.class_scores).any(1)
        _check_none_missing(predictions.where, each, missing)
    if len({each.key for each in repeats.values()}) < len(repeats):
        raise InputError(
            f"{predictions.where} scores a benchmark both with and without its version."
        )
    return repeats


def add_instance_scores(scores: InputBatches, repeats: Repeats) -> None:
    budget = _Budget(scores)
    for table in scores.batches:
        _add_instance_scores(table, repeats, budget)
    for each in repeats.values():
        if each.instance_scores is not None:
            lacking = np.isnan(each.instance_scores)
            missing = np.logical_or.reduceat(lacking, each.ground_truth.offsets[:-1])
            _check_none_missing(scores.where, each, each.ground_truth.tested(each.repeat) & missing)


def add_removal_scores(scores: InputBatches, repeats: Repeats) -> None:
    budget = _Budget(scores)
    for table in scores.batches:
        _add_removal_scores(table, repeats, budget)
    for each in repeats.values():
        if each.removal_scores is not None:
            missing = np.isnan(each.removal_scores).any((1, 2))
            _check_none_missing(scores.where, each, each.ground_truth.tested(each.repeat) & missing)


class _Budget:
    """Refuses a table that starts far more repeats than it has the rows to finish.

    Each repeat takes memory for all of its bags, however few rows it has.
    """

    def __init__(self, table: InputBatches) -> None:
        if not table.row_count:
            raise InputError(f"{table.where} has no rows.")
        self.table = table
        self.repeats = self.rows = self.values = 0

    def start_repeat(self, rows: int, values: int) -> None:
        self.repeats += 1
        self.rows += rows
        self.values += values
        if self.rows > self.table.row_count + _MOST_MISSING_ROWS:
            raise InputError(
                f"{self.table.where}: missing rows. Its seeds and repeats need far more than its "
                f"{self.table.row_count:,}. Score every test bag of a repeat."
            )
        if self.repeats > MAX_REPEATS or self.values > MAX_CELLS:
            raise InputError(
                f"{self.table.where} is over the limit of {MAX_REPEATS:,} repeats, counting each "
                f"seed and benchmark, or of {MAX_CELLS:,} scores. Split it."
            )


def _add_predictions(
    table: InputTable, repeats: Repeats, own: Mapping[str, GroundTruth], budget: _Budget
) -> None:
    keys = _Keys(table)
    fingerprints, fingerprint_of = table.categories(_column(table, "fingerprint"))
    fingerprints = np.char.lower(fingerprints.astype(str))
    numbers: dict[str, Array] = {}
    for name, seed, repeat, rows in keys.repeats():
        fingerprint = str(fingerprints[fingerprint_of[rows[0]]])
        ground_truth = _ground_truth(table, rows[0], name, fingerprint, own)
        row = _first(rows, (fingerprints != ground_truth.fingerprint)[fingerprint_of[rows]])
        if row >= 0:
            raise table.error(
                row,
                f"the fingerprint is not that of {name} in version {ground_truth.version}, "
                f"{ground_truth.fingerprint}. The model saw other bags: load or export the "
                "benchmark again, and rerun.",
            )
        bags = keys.bags(ground_truth, repeat, rows)
        if (each := repeats.get((name, seed, repeat))) is None:
            columns = 2 + min(2 * ground_truth.width, len(table.names))
            budget.start_repeat(
                int(ground_truth.tested(repeat).sum()), columns * len(ground_truth.ids)
            )
            each = repeats[name, seed, repeat] = RepeatPredictions(ground_truth, seed, repeat)
        _check_once(table, rows, bags, each.given[bags], "bag")
        answers = _AnswerColumns(table, rows, numbers)
        try:
            output = ground_truth.kind.answers_in_table(answers, len(rows), ground_truth.width)
        except BadAnswerError as error:
            raise table.error(rows[error.row], str(error)) from None
        each.fill(bags, output)


def _add_instance_scores(table: InputTable, repeats: Repeats, budget: _Budget) -> None:
    keys = _Keys(table)
    score = table.numbers(_column(table, "score"))
    position = table.whole_numbers(_column(table, "instance"))
    for name, seed, repeat, rows in keys.repeats():
        if (each := repeats.get((name, seed, repeat))) is None:
            raise table.error(rows[0], f"{name} has no predictions for this seed and repeat.")
        ground_truth = each.ground_truth
        bags = keys.bags(ground_truth, repeat, rows)
        outside = (position[rows] < 0) | (position[rows] >= ground_truth.sizes[bags])
        if (row := _first(rows, outside)) >= 0:
            raise table.error(row, f"the bag has no instance {position[row]}. Count from 0.")
        instances = ground_truth.offsets[bags] + position[rows]
        if each.instance_scores is None:
            needed = ground_truth.sizes[ground_truth.tested(repeat)].sum()
            budget.start_repeat(int(needed), int(ground_truth.offsets[-1]))
            is_taken = np.zeros(len(rows), bool)
        else:
            is_taken = ~np.isnan(each.instance_scores[instances])
        _check_once(table, rows, instances, is_taken, "instance")
        each.fill_instances(instances, score[rows])


def _add_removal_scores(table: InputTable, repeats: Repeats, budget: _Budget) -> None:
    keys = _Keys(table)
    score = table.numbers(_column(table, "score"))
    order, step = (table.whole_numbers(_column(table, name)) for name in ("order", "step"))
    orders, steps = REMOVAL_SHAPE
    outside = (order < 0) | (order >= orders) | (step < 0) | (step >= steps)
    if outside.any():
        problem = f"the order must be 0 to {orders - 1}, and the step 0 to {steps - 1}."
        raise table.error(outside.argmax(), problem)
    for name, seed, repeat, rows in keys.repeats():
        if (each := repeats.get((name, seed, repeat))) is None:
            raise table.error(rows[0], f"{name} has no predictions for this seed and repeat.")
        truth = each.ground_truth
        if each.removal_scores is None:
            per_bag = orders * steps
            budget.start_repeat(per_bag * int(truth.tested(repeat).sum()), per_bag * len(truth.ids))
        cells = (keys.bags(truth, repeat, rows) * orders + order[rows]) * steps + step[rows]
        stored = each.removals().reshape(-1)
        _check_once(table, rows, cells, ~np.isnan(stored[cells]), "step")
        stored[cells] = score[rows]


class _Keys:
    """The columns that say which bag a row is about. Seed, repeat and fold default to 0."""

    def __init__(self, table: InputTable) -> None:
        self.table = table
        typed, codes = table.categories(_column(table, "benchmark"))
        first_rows = np.unique(codes, return_index=True)[1]
        names = [_usual_name(table, row, str(n)) for n, row in zip(typed, first_rows, strict=True)]
        self.names, merged = np.unique(names, return_inverse=True)
        self.name_of = merged[codes]
        self.ids, self.id_of = table.categories(_column(table, "bag_id"))
        self.whole_ids = _whole_ids(self.ids)
        self.seed, self.repeat, self.fold = (
            table.whole_numbers(_column(table, name)) if table.find(name) else np.zeros_like(codes)
            for name in ("seed", "repeat", "fold")
        )

    def repeats(self) -> Iterator[tuple[str, int, int, Array]]:
        keys = np.array([self.repeat, self.seed, self.name_of])
        order = np.lexsort(keys)
        cuts = np.flatnonzero(np.diff(keys[:, order]).any(0)) + 1
        # One at a time, because a table of a million seeds is refused long before its end.
        for rows in (order[start:stop] for start, stop in pairwise(np.r_[0, cuts, len(order)])):
            repeat, seed, name = keys[:, rows[0]].tolist()
            yield str(self.names[name]), seed, repeat, rows

    def bags(self, ground_truth: GroundTruth, repeat: int, rows: Array) -> Array:
        """The position of each row's bag in the ground truth."""
        table = self.table
        if not 0 <= repeat < len(ground_truth.folds):
            known = f"the repeats 0 to {len(ground_truth.folds) - 1}"
            raise table.error(rows[0], f"{ground_truth.name} has {known}, not {repeat}.")
        is_text = ground_truth.ids.dtype.kind == "U"
        ids = (
            self.ids[self.id_of[rows]].astype(str) if is_text else self.whole_ids[self.id_of[rows]]
        )
        order = np.argsort(ground_truth.ids)
        bags: Array = order[np.searchsorted(ground_truth.ids, ids, sorter=order) % len(order)]
        folds = ground_truth.folds[repeat, bags]
        unknown = ground_truth.ids[bags] != ids
        untested = (folds == NEVER_TESTED) & (not ground_truth.scores_training)
        if (row := _first(rows, unknown | untested)) >= 0:
            raise table.error(
                row,
                f"unknown bag: {self.ids[self.id_of[row]]} is not among the test bags of "
                f"{ground_truth.name} in repeat {repeat}. Use the benchmark's own bag_id.",
            )
        if (row := _first(rows, wrong := folds != self.fold[rows])) >= 0:
            raise table.error(
                row,
                f"wrong fold: repeat {repeat} of {ground_truth.name} tests bag "
                f"{ids[wrong][0]} in fold {folds[wrong][0]}, not {self.fold[row]}. "
                "Use the benchmark's own folds.",
            )
        return bags


@dataclass
class _AnswerColumns:
    """Some rows of a table. `parsed` keeps its whole columns, which other repeats need too."""

    table: InputTable
    rows: Array
    parsed: dict[str, Array]

    def get(self, name: str) -> Array:
        if name not in self.parsed:
            is_numbered = name[-1].isdigit()
            if is_numbered and not self.table.find(name):
                return np.full(len(self.rows), np.nan)
            column = _column(self.table, name)
            self.parsed[name] = self.table.numbers(column, allow_empty=True).astype(np.float64)
        return np.asarray(self.parsed[name][self.rows])


def _column(table: InputTable, name: str) -> int:
    found = table.find(name)
    if len(found) != 1:
        raise InputError(
            f"{table.where} needs exactly one column named {name}. "
            f"Its columns are {some_of(table.names, 40)}."
        )
    return found[0]


def _first(rows: Array, wrong: Array) -> int:
    return int(rows[wrong.argmax()]) if wrong.any() else -1


def _entry(table: InputTable, row: int, name: str, fingerprint: str | None = None) -> Entry | None:
    try:
        return find(name, fingerprint)
    except InputError as error:
        raise table.error(row, str(error)) from error


def _usual_name(table: InputTable, row: int, name: str) -> str:
    """One spelling for a built-in benchmark, whether or not its version is given."""
    entry = _entry(table, row, name)
    return entry.name if entry else name


def _ground_truth(
    table: InputTable, row: int, name: str, fingerprint: str, own: Mapping[str, GroundTruth]
) -> GroundTruth:
    if entry := _entry(table, row, name, fingerprint):
        return built_in_ground_truth(entry)
    if name not in own:
        raise table.error(row, str(unknown_name("benchmark", name, list_benchmarks())))
    return own[name]


def _whole_ids(ids: Array) -> Array:
    """The ids as integers. Anything else becomes an id that no bag has."""
    if ids.dtype.kind in "iu":
        return ids.astype(np.int64)
    matches = (re.fullmatch(r"(-?\d{1,18})([.,]0*)?", str(text)) for text in ids)
    return np.array([int(match[1]) if match else np.iinfo(np.int64).min for match in matches])


def _check_once(table: InputTable, rows: Array, items: Array, is_taken: Array, noun: str) -> None:
    """Refuse an item that is scored twice. `is_taken` marks those of earlier batches of rows."""
    if (row := _first(rows, is_taken)) >= 0:
        raise table.error(row, f"repeated {noun}: an earlier row scores it already. Keep one row.")
    _, first, inverse = np.unique(items, return_index=True, return_inverse=True)
    if (row := _first(rows, again := rows != (earlier := rows[first[inverse]]))) >= 0:
        before = table.rows[earlier[again][0]]
        raise table.error(row, f"repeated {noun}: row {before} scores it already. Keep one row.")


def _check_none_missing(where: str, each: RepeatPredictions, missing: Array) -> None:
    if missing.any():
        bag = missing.argmax()
        ground_truth = each.ground_truth
        raise InputError(
            f"{where}: missing rows for {missing.sum():,} bags of {ground_truth.name} (seed "
            f"{each.seed}, repeat {each.repeat}). The first is bag {ground_truth.ids[bag]}, of "
            f"fold {ground_truth.folds[each.repeat, bag]}. Score every test bag of a repeat."
        )
