"""The scorecards of the leaderboard's entries, which ship with the package: a small file each."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mil_benchmarks.catalog.entries import find
from mil_benchmarks.kinds.metrics import metric_named
from mil_benchmarks.scoring.label_files import built_in_ground_truth
from mil_benchmarks.scoring.manifest import MANIFEST, Manifest
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.scorecards import BenchmarkScore, Scorecard
from mil_benchmarks.storage.parquet import header_of, open_parquet, with_header, write_parquet
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

FOLDER = Path(__file__).with_name("scorecards")
# Only a clone has it.
SUBMISSIONS = Path(__file__).parents[2] / "leaderboard"
FORMAT_VERSION = 2
# The figures are exact. The terms only shape the intervals, for which three digits are enough.
_TERM_TYPE = np.dtype("<f2")


@cache
def entry_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in FOLDER.glob("*.parquet")))


@cache
def shipped_scorecard(name: str) -> Scorecard:
    return read_scorecard(FOLDER / f"{name}.parquet")


def published_scorecard(name: str, metric: str | None) -> Scorecard:
    """With all that a test of `metric` needs."""
    if metric is None or metric_named(metric).ships:
        return shipped_scorecard(name)
    if not (SUBMISSIONS / name / MANIFEST).is_file():
        raise InputError(
            f"The package holds too little of the published entries to test {metric}. Use a clone "
            "of the repository (git clone --depth 1), whose leaderboard/ has their predictions."
        )
    return replace(Result.load(SUBMISSIONS / name).scorecard, is_published=True)


def write_scorecard(path: Path, card: Scorecard, *, is_draft: bool = False) -> None:
    """Of its built-in benchmarks. A draft reads the same, but is larger and quicker to write."""
    scores = card.without_runs().scores
    rows = [_row_of(name, score) for name, score in scores.items() if score.ground_truth.entry]
    manifest = replace(card.manifest, digests={}, warnings={}, setups=[], best_params={})
    # Without the fields that are as in a blank one, so that a new field changes no file.
    blank = vars(Manifest())
    fields = {key: value for key, value in vars(manifest).items() if value != blank[key]}
    header = {"format_version": FORMAT_VERSION, "manifest": fields}
    write_parquet(
        path,
        [with_header(pa.Table.from_pylist(rows), header)],
        compression="brotli",  # At its highest level, it packs the terms 8% tighter than zstd.
        compression_level=1 if is_draft else 11,
        use_dictionary=False,
        write_statistics=False,
    )


def read_scorecard(path: Path) -> Scorecard:
    with open_parquet(path) as file:
        header = header_of(file.schema_arrow, FORMAT_VERSION, path)
        rows: list[dict[str, Any]] = file.read(use_threads=False).to_pylist()
    scores = {score.ground_truth.name: score for score in map(_score_of, rows)}
    return Scorecard(Manifest(**header["manifest"]), scores, is_published=True)


def _row_of(name: str, score: BenchmarkScore) -> dict[str, Any]:
    values = {metric: own for metric, own in score.known_values.items() if not np.isnan(own).all()}
    scales = {
        metric: float(np.abs(terms).max()) or 1.0 for metric, terms in score.known_terms.items()
    }
    terms = [
        (score.known_terms[metric] / scale).astype(_TERM_TYPE) for metric, scale in scales.items()
    ]
    facts = {
        "seeds": score.seeds,
        "repeats": score.repeats,
        "is_run": score.is_run.tolist(),
        "unfinished": sorted(score.unfinished),
        "collapsed": sorted(score.collapsed),
        "train_auroc": score.train_auroc,
        "metrics": list(values),
        "scales": scales,
    }
    return {
        "benchmark": name.partition(":")[0],
        "fingerprint": score.ground_truth.fingerprint,
        "facts": json.dumps(facts),
        "values": np.ravel(list(values.values())),
        "terms": np.array(terms).tobytes(),
    }


def _score_of(row: dict[str, Any]) -> BenchmarkScore:
    entry = find(row["benchmark"], row["fingerprint"])
    assert entry is not None
    facts = json.loads(row["facts"])
    is_run = np.array(facts["is_run"])
    values = np.reshape(row["values"], (-1, *is_run.shape))
    terms = np.frombuffer(row["terms"], _TERM_TYPE).reshape(
        len(facts["scales"]), is_run.shape[1], -1
    )
    known_terms: dict[str, Array] = {
        metric: own * np.float32(scale)
        for (metric, scale), own in zip(facts["scales"].items(), terms, strict=True)
    }
    return BenchmarkScore(
        built_in_ground_truth(entry),
        tuple(facts["seeds"]),
        tuple(facts["repeats"]),
        is_run,
        unfinished=frozenset(facts["unfinished"]),
        collapsed=frozenset(facts["collapsed"]),
        train_auroc=facts["train_auroc"],
        known_values=dict(zip(facts["metrics"], values, strict=True)),
        known_terms=known_terms,
    )
