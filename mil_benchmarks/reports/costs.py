"""What a run costs, from what its submission states."""

from collections import Counter
from collections.abc import Collection, Mapping
from statistics import fmean, median
from typing import Any

from mil_benchmarks.scoring.scorecards import Scorecard

_UNKNOWN = {"cpu_seconds": None, "total_cpu_seconds": None}


def costs_of(card: Scorecard, repeats: Mapping[str, Collection[int]]) -> dict[str, Any]:
    """`cpu_seconds` for one fit, and `total_cpu_seconds` for one seed on all of these repeats.

    Both include the encoding. Benchmarks of the same bags share theirs.
    """
    truths = {name: card.scores[name].ground_truth for name in repeats}
    sharing = Counter(truth.bag_set for truth in truths.values())
    totals = []
    per_fit = []
    for name, truth in truths.items():
        times = card.manifest.times.get(name)
        seconds = _stated(times, "cpu_seconds")
        tasks = _stated(times, "tasks")
        encoding = _stated(times, "encoding_seconds") if card.manifest.encoder else 0
        if not (seconds and tasks) or encoding is None:
            return _UNKNOWN
        fits = sum(repeat in repeats[name] for repeat, _ in truth.splits)
        totals.append(fits * seconds / tasks + encoding / sharing[truth.bag_set])
        per_fit.append(totals[-1] / fits)
    return {"cpu_seconds": fmean(per_fit), "total_cpu_seconds": sum(totals)}


def typical_cost(card: Scorecard, names: Collection[str], cost: str) -> float | None:
    """The median over the fits, and then the mean over these benchmarks, if each has it."""
    of_fits = [card.manifest.costs.get(name, {}).get(cost) or [] for name in names]
    return fmean(map(median, of_fits)) if of_fits and all(of_fits) else None


def cpu_seconds_of_fit(card: Scorecard, names: Collection[str]) -> float | None:
    """With its predictions and without any encoding, as the mean over these benchmarks."""
    per_fit = []
    for times in map(card.manifest.times.get, names):
        seconds = _stated(times, "cpu_seconds")
        tasks = _stated(times, "tasks")
        if not (seconds and tasks):
            return None
        per_fit.append(seconds / tasks)
    return fmean(per_fit)


def _stated(times: Any, key: str) -> float | None:
    number = times.get(key) if isinstance(times, dict) else None
    return float(number) if isinstance(number, int | float) and 0 <= number < 1e12 else None
