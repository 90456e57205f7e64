"""One submission, reduced to the little that the board keeps of it."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mil_benchmarks.catalog.suites import all_suites
from mil_benchmarks.reference_models import MODELS
from mil_benchmarks.scoring.instance_curves import instance_precision_recall
from mil_benchmarks.scoring.label_files import PUBLISHED_PATH
from mil_benchmarks.scoring.manifest import CONTROL, MANIFEST
from mil_benchmarks.scoring.predictions import RepeatPredictions
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.scorecards import BenchmarkScore, Scorecard
from mil_benchmarks.scoring.submission_files import TASKS_FOLDER, has_submission
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.digests import digest_array, digest_json
from mil_benchmarks.utils.errors import InputError

from ..citations import keys_of_model, reference_name_of
from ..costs import costs_of, typical_cost
from .commands import commands_of
from .paper_figures import spellings_of

_RECALLS = np.linspace(0, 1, 21)
_SHOWN = (
    *("name", "authors", "description", "code_url", "paper_url", "outside_data", "pretrained"),
    *("model", "parameters", "search_grid", "package_version", "hardware", "warnings", "encoder"),
    *("allowed", "explain", "trials"),
)


def submissions_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the one that holds the submissions.")
    if (folder / MANIFEST).exists():
        raise InputError(f"{folder} is one submission. Give the folder that holds it.")
    return sorted(
        path
        for path in folder.iterdir()
        if (path.is_dir() or path.suffix.lower() == ".zip")
        and path.name[0] not in "._"
        and not _holds_only(path, PUBLISHED_PATH.name, TASKS_FOLDER)
    )


def summarise_entry(name: str, card: Scorecard) -> dict[str, Any]:
    """`name` is that of its folder."""
    manifest = card.manifest
    spent = (
        times.get("cpu_seconds") for times in manifest.times.values() if isinstance(times, dict)
    )
    scores = {
        benchmark: score.row()
        | costs_of(card, {benchmark: score.repeats})
        | {"parameter_count": typical_cost(card, [benchmark], "parameters")}
        | {"collapsed": bool(score.collapsed), "by_repeat": _by_repeat(benchmark, score)}
        for benchmark, score in card.scores.items()
    }
    reference = reference_name_of(manifest)
    family = MODELS[reference].family if reference else ""
    return {
        "id": name,
        **{field: getattr(manifest, field) for field in _SHOWN},
        "reference": reference,
        "family": "control" if manifest.model == CONTROL else family,
        "is_shipped": card.is_published,
        "spellings": spellings_of(name),
        "citations": keys_of_model(manifest),
        "cpu_seconds": math.fsum(s for s in spent if isinstance(s, int | float) and 0 <= s < 1e12),
        "commands": commands_of(name, card),
        "scores": scores,
        "suites": {suite.name: card.suite_row(suite) for suite in card.covered_suites()},
        "instance_precision": {},
        "digests": {},
        "marks": [],
    }


def summarise_predictions(result: Result) -> dict[str, Any]:
    """What `summarise_entry` leaves empty, because a scorecard does not tell it."""
    repeats = result.submission.by_benchmark
    suites = [suite.name for suite in result.scorecard.covered_suites()]
    return {
        "instance_precision": _mean_curves(result, suites),
        "digests": {name: digest_of(each) for name, each in repeats.items()},
        # Only a model that answers in more than two ways is unlikely to match another by chance.
        "marks": [
            digest_of(each[:1])
            for each in repeats.values()
            if len(np.unique(each[0].score[each[0].given])) > 2
        ],
    }


def _by_repeat(benchmark: str, score: BenchmarkScore) -> dict[str, dict[int, list[float]]]:
    """For each metric that ranks a suite of this benchmark: each repeat's value with each seed."""
    metrics = {suite.headline for suite in all_suites().values() if benchmark in suite.members}
    return {
        metric: {
            repeat: values[~np.isnan(values)].tolist()
            for repeat, values in zip(score.repeats, score.values(metric).T, strict=True)
            if not np.isnan(values).all()
        }
        for metric in sorted(metrics)
    }


def digest_of(repeats: list[RepeatPredictions]) -> str:
    """A digest of one benchmark's predictions.

    It ignores the seeds, and the rounding that comes from saving the scores as CSV.
    """
    with np.errstate(over="ignore"):
        arrays = [a for r in repeats for a in (r.score[r.given].astype(np.float32), r.prediction)]
    return digest_json([repeats[0].ground_truth.fingerprint, *map(digest_array, arrays)])[:20]


def best_precision(result: Result, benchmark: str, recalls: Array) -> list[float]:
    """The best instance precision at each of `recalls` or above, so that curves can be averaged."""
    curve = instance_precision_recall(result.submission.by_benchmark[benchmark][0])
    assert curve is not None
    recall, precision = (values[:-1] for values in curve)  # Recall falls along it.
    reaching = np.searchsorted(-recall, -recalls, "right")
    return list(np.maximum.accumulate(precision)[reaching - 1].tolist())


def _mean_curves(result: Result, suites: Iterable[str]) -> dict[str, list[float]]:
    curves = {
        name: best_precision(result, name, _RECALLS)
        for name, score in result.scorecard.scores.items()
        if "instance_auroc" in score.metrics()
        and result.submission.by_benchmark[name][0].instance_scores is not None
    }
    return {
        suite: np.mean([curves[name] for name in names], axis=0).round(4).tolist()
        for suite in suites
        if set(names := all_suites()[suite].members) <= curves.keys()
    }


def _holds_only(path: Path, *names: str) -> bool:
    """Whether a folder is no submission, because it holds only labels or an unfinished run."""
    if not path.is_dir() or has_submission(path):
        return False
    return {each.name for each in path.iterdir() if each.name[0] != "."} <= set(names)
