"""`Scorecard`: a result's figures. Comparisons and the leaderboard need no more."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mil_benchmarks.catalog.suites import Suite, all_suites
from mil_benchmarks.kinds.metric import Metric, Scored
from mil_benchmarks.kinds.metrics import all_metrics, metric_named, metrics_of
from mil_benchmarks.kinds.perfect_figures import bags_behind
from mil_benchmarks.kinds.score_order import plain_auroc
from mil_benchmarks.utils.arrays import Array, are_all_alike

from .ground_truth import GroundTruth
from .intervals import Estimate
from .manifest import Manifest
from .measurements import Measurement
from .predictions import RepeatPredictions
from .regrouping import by_patient_if_possible
from .submission import Submission

# In a smaller fold, the scores may tie by chance.
_LEAST_JUDGED = 8


@dataclass(frozen=True, eq=False)
class BenchmarkScore:
    """One model on one benchmark. Each metric is worked out when it is first asked for.

    Attributes
    ----------
    is_run : array of shape (seeds, repeats)
    runs : dict
        The answers, by position in `is_run`. Without them, only what is known already is there.
    unfinished : set of int
        The repeats on which some seed failed.
    collapsed : set of int
        The repeats on which some run gave all test bags of a fold one score.
    train_auroc : float or None
        On a diagnostic test.
    """

    ground_truth: GroundTruth
    seeds: tuple[int, ...]
    repeats: tuple[int, ...]
    is_run: Array
    runs: Mapping[tuple[int, int], Scored] = field(default_factory=dict)
    unfinished: frozenset[int] = frozenset()
    collapsed: frozenset[int] = frozenset()
    train_auroc: float | None = None
    known_values: dict[str, Array] = field(default_factory=dict)
    known_terms: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls, runs: Sequence[RepeatPredictions], unfinished: Iterable[int] = ()
    ) -> "BenchmarkScore":
        seeds = tuple(sorted({each.seed for each in runs}))
        repeats = tuple(sorted({each.repeat for each in runs}))
        scored = {
            (seeds.index(each.seed), repeats.index(each.repeat)): each.scored() for each in runs
        }
        is_run = np.zeros((len(seeds), len(repeats)), bool)
        for position in scored:
            is_run[position] = True
        collapsed = (each.repeat for each in runs if _has_collapsed(each))
        return cls(
            runs[0].ground_truth,
            seeds,
            repeats,
            is_run,
            scored,
            frozenset(unfinished),
            frozenset(collapsed),
            _train_auroc(runs),
        )

    def values(self, name: str) -> Array:
        """A metric of each seed and repeat. It is NaN where the answers do not allow it."""
        if name not in self.known_values:
            values = np.full(self.is_run.shape, np.nan)
            if metric := metrics_of(self.ground_truth.kind_name).get(name):
                for position, scored in self.runs.items():
                    values[position] = metric.value(scored)
            self.known_values[name] = np.where(np.isfinite(values), values, np.nan)
        return self.known_values[name]

    def mean(self, name: str, repeats: Collection[int] | None = None) -> float:
        kept = [repeats is None or repeat in repeats for repeat in self.repeats]
        values = self.values(name)[:, kept]
        return np.nan if np.isnan(values).all() else float(values[~np.isnan(values)].mean())

    def measurement(self, name: str) -> Measurement:
        if name not in self._measurements:
            metric = metric_named(name, self.ground_truth.kind_name)
            self._measurements[name] = Measurement(
                self.ground_truth,
                metric,
                self.seeds,
                self.repeats,
                self.values(name),
                self.terms(name),
                self._telling_share(metric),
            )
        return self._measurements[name]

    def _telling_share(self, metric: Metric) -> float:
        shares = [1.0]
        if metric.strata is None and metric.terms is None and np.isfinite(metric.bounds).all():
            truth = self.ground_truth
            for position, scored in self.runs.items():
                if self.values(metric.name)[position] in metric.bounds:
                    shares.append(
                        bags_behind(metric, scored, truth.kind, truth.width) / len(scored)
                    )
        return min(shares)

    def terms(self, name: str) -> Array:
        if name in self.known_terms:
            return self.known_terms[name]
        metric = metric_named(name, self.ground_truth.kind_name)
        has_value = ~np.isnan(self.values(name))
        assert self.runs or not has_value.any(), f"The terms of {name} were not kept."
        terms = np.zeros((len(self.repeats), len(self.ground_truth.ids)))
        for row, column in np.argwhere(has_value).tolist():
            tested = self.ground_truth.tested(self.repeats[column])
            terms[column, tested] += metric.terms_of(self.runs[row, column])
        self.known_terms[name] = terms / has_value.sum(0).clip(1)[:, None]
        return self.known_terms[name]

    def without_runs(self, tested_metrics: Iterable[str]) -> "BenchmarkScore":
        """With every metric's values, and the terms of `tested_metrics`. It takes little memory."""
        names = metrics_of(self.ground_truth.kind_name)
        values = {name: self.values(name) for name in names}
        tested = (name for name in tested_metrics if not np.isnan(self.values(name)).all())
        terms = {name: self.terms(name) for name in tested}
        return replace(self, runs={}, known_values=values, known_terms=terms)

    def counted(self, suite: Suite | None, metric: str | None = None) -> set[int]:
        """The repeats that there are, that count in the suite, and that have the metric."""
        has_metric = self.is_run if metric is None else ~np.isnan(self.values(metric))
        present = np.array(self.repeats)[has_metric.any(0)].tolist()
        return set(present) & set(self._needed(suite))

    def is_complete(self, suite: Suite | None = None) -> bool:
        """Whether each seed has all repeats, or all that count in `suite`."""
        needed = self._needed(suite)
        if not (set(needed) <= set(self.repeats) and self.unfinished.isdisjoint(needed)):
            return False
        is_run = self.is_run[:, np.isin(self.repeats, needed)]
        return bool(is_run[is_run.any(1)].all())

    @property
    def shown_metrics(self) -> list[str]:
        """Grahn's pooled AUC flatters, so it stands only where his figures can be compared."""
        suites = all_suites()
        is_grahns = any(self.ground_truth.name in suites[n].members for n in ("grahn", "noise"))
        names = metrics_of(self.ground_truth.kind_name)
        return [name for name in names if is_grahns or name != "grahn_pooled_auc"]

    def metrics(self, repeats: Collection[int] | None = None) -> dict[str, Any]:
        """The mean of each metric that the answers allow."""
        means = {name: self.mean(name, repeats) for name in self.shown_metrics}
        metrics: dict[str, Any] = {name: mean for name, mean in means.items() if not np.isnan(mean)}
        if self.train_auroc is not None:
            metrics["train_auroc"] = self.train_auroc
            metrics["passes"] = not self.train_auroc > 0.5 > metrics["auroc"]
        return metrics

    def row(self) -> dict[str, Any]:
        """Its row of `Result.scores`."""
        counts = {"seeds": len(self.seeds), "repeats": len(self.repeats)}
        counts["complete"] = self.is_complete()
        return self.metrics() | _headline_of(self.headline) | counts

    @property
    def headline(self) -> Estimate:
        return self.measurement(self.ground_truth.headline).estimate

    @cached_property
    def _measurements(self) -> dict[str, Measurement]:
        return {}

    def _needed(self, suite: Suite | None) -> range:
        truth = self.ground_truth
        if truth.entry is None and truth.protocol.endswith("-fold"):
            # Nobody has published how often a user's own folds are drawn.
            return range(max(*self.repeats, *self.unfinished, 0) + 1)
        return range(len(truth.folds))[: suite.repeats if suite else None]


@dataclass(frozen=True, eq=False)
class Scorecard:
    manifest: Manifest
    scores: Mapping[str, BenchmarkScore]
    is_published: bool = False
    # The result's own name for each benchmark that counts as another result's.
    own_names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, submission: Submission) -> "Scorecard":
        failed = submission.manifest.unfinished_repeats()
        scores = {
            name: BenchmarkScore.of(
                (runs[0].ground_truth.kind.is_of_patient and by_patient_if_possible(runs)) or runs,
                (repeat for benchmark, _, repeat in failed if benchmark == name),
            )
            for name, runs in submission.by_benchmark.items()
        }
        return cls(submission.manifest, scores)

    def without_runs(self) -> "Scorecard":
        """Enough for the metrics that ship. It takes little memory."""
        shipped = [metric.name for metric in all_metrics() if metric.ships]
        scores = {name: score.without_runs(shipped) for name, score in self.scores.items()}
        return replace(self, scores=scores)

    def repeats_in(self, suite: Suite, metric: str | None = None) -> dict[str, set[int]]:
        """The repeats that count, for each of the suite's benchmarks that has any."""
        present = (name for name in suite.members if name in self.scores)
        counted = {n: self.scores[n].counted(suite, metric or suite.headline) for n in present}
        return {name: repeats for name, repeats in counted.items() if repeats}

    def covered_suites(self) -> list[Suite]:
        return [s for s in all_suites().values() if len(self.repeats_in(s)) == len(s.members)]

    def is_complete(self, suite: Suite, metric: str | None = None) -> bool:
        present = self.repeats_in(suite, metric)
        return all(n in present and self.scores[n].is_complete(suite) for n in suite.members)

    def estimate(self, metric: str, repeats: Mapping[str, Collection[int]]) -> Estimate:
        """The mean over these benchmarks, each on these repeats."""
        parts = (self.scores[name].measurement(metric).only(kept) for name, kept in repeats.items())
        return Estimate.mean([each.estimate for each in parts])

    def suite_row(self, suite: Suite) -> dict[str, Any]:
        """Its row of `Result.suites`."""
        estimate = self.estimate(suite.headline, self.repeats_in(suite))
        return _headline_of(estimate) | {"complete": self.is_complete(suite)}


def _headline_of(estimate: Estimate) -> dict[str, Any]:
    low, high = estimate.interval()
    return {"headline": estimate.metric.name, "value": estimate.value, "low": low, "high": high}


def _has_collapsed(run: RepeatPredictions) -> bool:
    """By its scores: with a rare class, a model that ranks well may give every bag one label."""
    truth = run.ground_truth
    scores = run.score if run.class_scores is None else run.class_scores
    folds = truth.folds[run.repeat]
    counts = np.bincount(folds[folds >= 0])
    judged = [folds == fold for fold in np.flatnonzero(counts >= _LEAST_JUDGED)] or [folds >= 0]
    return any(
        are_all_alike(scores[bags]) and not are_all_alike(truth.kind.as_numbers(truth.labels[bags]))
        for bags in judged
    )


def _train_auroc(runs: Sequence[RepeatPredictions]) -> float | None:
    truth = runs[0].ground_truth
    values = []
    for each in runs if truth.scores_training else ():
        if (training := each.given & ~truth.tested(each.repeat)).any():
            values.append(plain_auroc(truth.labels[training] == 1, each.score[training]))
    return float(np.mean(values)) if values else None
