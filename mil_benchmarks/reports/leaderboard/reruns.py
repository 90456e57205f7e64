"""Run an entry again, and keep a record of the benchmarks on which it came out the same or not."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.scoring.manifest import Setup
from mil_benchmarks.scoring.predictions import RepeatPredictions
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import MissingExtraError
from mil_benchmarks.utils.files import check_format_version, read_json, write_json
from mil_benchmarks.utils.schemas import TEXT, check_schema, mapping_to, record

from .entries import digest_of

# The record lies outside the submissions, so that a submitter cannot write to it.
RECORD = "reproduced.json"
FORMAT_VERSION = 1
TOLERANCE = 1e-3
_KERAS_BACKENDS = ("tensorflow", "torch", "jax")
_SCHEMA = record(
    dict.fromkeys(("entries", "differed"), mapping_to(mapping_to(TEXT))), required=["entries"]
)


class Plan(NamedTuple):
    """Benchmarks with the same plan are run again together."""

    setup: Setup
    seeds: tuple[int, ...]
    repeats: int


def plans_for(
    entry: Result, names: Collection[str], seeds: Collection[int], repeats: int | None
) -> dict[Plan, list[str]]:
    """The built-in benchmarks of each plan. Empty `names` or `seeds` mean all of the entry's."""
    plans: dict[Plan, list[str]] = {}
    manifest = entry.submission.manifest
    for name, done in entry.submission.by_benchmark.items():
        if not done[0].ground_truth.entry or (names and name not in names):
            continue
        count = max(each.repeat for each in done) + 1
        seeds_on: dict[Setup, list[int]] = {}
        for seed in sorted({each.seed for each in done if not seeds or each.seed in seeds}):
            setup = manifest.setup_of(name, seed)._replace(libraries="")
            if not manifest.model.endswith(":KerasMIL"):  # Something else imported Keras.
                setup = Setup(setup.hardware)
            seeds_on.setdefault(setup, []).append(seed)
        for setup, own_seeds in seeds_on.items():
            plan = Plan(setup, tuple(own_seeds), min(count, repeats or count))
            plans.setdefault(plan, []).append(name)
    for plan in plans:
        _check_has_backend(plan.setup.keras_backend)
    return plans


def _check_has_backend(backend: str) -> None:
    if backend in _KERAS_BACKENDS and find_spec(backend) is None:
        raise MissingExtraError(
            f"A part of the entry ran on Keras's {backend} backend. "
            f"Install it with: pip install keras {backend}",
            name=backend,
        )


@contextmanager
def keras_backend_of_workers(backend: str) -> Iterator[None]:
    """Processes that start during the block use this backend. Each draws its own random numbers."""
    if backend not in _KERAS_BACKENDS:
        yield
        return
    before = os.environ.get("KERAS_BACKEND")
    os.environ["KERAS_BACKEND"] = backend
    try:
        yield
    finally:
        if before is None:
            del os.environ["KERAS_BACKEND"]
        else:
            os.environ["KERAS_BACKEND"] = before


def agreement(
    entry: Result, again: Mapping[tuple[str, int, int], RepeatPredictions]
) -> dict[str, dict[str, Any]]:
    """How closely a rerun agrees on each benchmark, over the repeats that both have."""
    report = {}
    for name, repeats in entry.submission.by_benchmark.items():
        if pairs := [(each, again[each.key]) for each in repeats if each.key in again]:
            same = np.concatenate([_are_same(a, b) for a, b in pairs])
            gap = max(np.nanmax(np.abs(a.score - b.score)) for a, b in pairs)
            report[name] = {
                "same_predictions": float(same.mean()),
                "largest_score_gap": float(gap),
                "agrees": bool(same.all() and gap <= TOLERANCE),
                "whole": len(pairs) == len(repeats),
            }
    return report


def record_reruns(path: Path, entry: Result, report: Mapping[str, Mapping[str, Any]]) -> None:
    """Record where the entry at `path` was reproduced in whole, and where a rerun differed.

    The record holds digests of the predictions, so it stops counting if they change.
    """
    folder = path.absolute().parent
    recorded = read_reruns(folder)
    for name, found in report.items():
        if found["whole"] or not found["agrees"]:
            outcome = recorded["entries" if found["agrees"] else "differed"]
            outcome.setdefault(path.name, {})[name] = digest_of(entry.submission.by_benchmark[name])
    write_json(folder / RECORD, {"format_version": FORMAT_VERSION, **recorded})


def read_reruns(folder: Path) -> dict[str, dict[str, dict[str, str]]]:
    """By entry and benchmark: under `entries` what was reproduced, and what `differed`."""
    document = {}
    if (path := folder / RECORD).exists():
        document = read_json(path)
        check_format_version(document, FORMAT_VERSION, path)
        check_schema(document, _SCHEMA, f"{path} is damaged")
    return {outcome: document.get(outcome, {}) for outcome in ("entries", "differed")}


def _are_same(first: RepeatPredictions, second: RepeatPredictions) -> Array:
    """For each bag. Labels are whole numbers, so only values and risks gain by the tolerance."""
    gaps = np.abs(first.prediction - second.prediction)[first.given]
    return np.asarray(gaps.reshape(len(gaps), -1).max(1) <= TOLERANCE)
