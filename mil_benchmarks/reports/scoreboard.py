"""`Scoreboard`: several results in one metric, all on the same repeats.

A report, `published` and the leaderboard's page all take their figures from one.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mil_benchmarks.catalog.suites import Suite, all_suites
from mil_benchmarks.catalog.targets import resolve
from mil_benchmarks.kinds.metric import Metric
from mil_benchmarks.kinds.metrics import metric_named, metrics_of
from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.intervals import Estimate
from mil_benchmarks.scoring.protocols import (
    collapses_in_words,
    fits_in_words,
    missing_intervals_in_words,
    stated,
)
from mil_benchmarks.scoring.scorecards import Scorecard
from mil_benchmarks.scoring.shared_bags import families_of
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.names import some_of

from .cards import named_cards, shared_repeats
from .standings import LEVEL, Standings, mean_ranks


@dataclass(frozen=True)
class Scoreboard:
    """`repeats` has those that count, for each benchmark. Subgroups have no `mean`."""

    cards: Mapping[str, Scorecard]
    repeats: dict[str, set[int]]
    metric: Metric
    suite: Suite | None = None
    are_subgroups: bool = False

    @classmethod
    def of(
        cls,
        cards: Mapping[str, Scorecard],
        limits: Mapping[str, Suite | None],
        metric: str | None,
        *,
        are_subgroups: bool,
    ) -> "Scoreboard":
        """`limits` has each benchmark, with the suite that it was named through, if any."""
        truths = truths_in(cards)
        names = list(limits)
        suite, *others = limits.values()
        suite = suite if all(other is suite for other in others) else None
        used = _metric_of([truths[name] for name in names], suite, metric)
        repeats = {
            name: _repeats_of(name, cards.values(), limits[name], used.name) for name in names
        }
        if not any(repeats.values()):
            raise InputError(f"These results do not allow {used.name}. {_what_it_needs(used)}")
        return cls(cards, repeats, used, suite, are_subgroups)

    @cached_property
    def each(self) -> dict[str, Standings]:
        """On each benchmark, among the results that have it."""
        return {
            name: Standings(self._estimates({name: kept})) for name, kept in self.repeats.items()
        }

    @cached_property
    def mean(self) -> Standings:
        """On the mean over the benchmarks, among the results that have them all."""
        return Standings(self._estimates(self._averaged))

    @cached_property
    def has_mean(self) -> bool:
        are_alike = not (self.are_subgroups or self.metric.has_unit)
        return len(self._averaged) > 1 and are_alike and bool(self.mean.estimates)

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Among the results that have every benchmark."""
        whole = list(self.mean.estimates)
        if not whole:
            return {}
        values = [
            [
                self.cards[title].scores[name].mean(self.metric.name, kept)
                for name, kept in self._averaged.items()
            ]
            for title in whole
        ]
        ranks = mean_ranks(self.metric.sign * np.array(values))
        return dict(zip(whole, ranks.tolist(), strict=True))

    @cached_property
    def truths(self) -> dict[str, GroundTruth]:
        every = truths_in(self.cards)
        return {name: every[name] for name in self.repeats}

    @property
    def estimates(self) -> list[Estimate]:
        return [e for standings in self.each.values() for e in standings.estimates.values()]

    @property
    def share_bags(self) -> bool:
        """Whether some of the benchmarks have bags in common, as far as their names tell."""
        truths = self.truths.values()
        if len({truth.bag_set for truth in truths}) < len(truths):
            return True
        members = [truth.members for truth in truths if truth.members]
        return bool(members) and len(set(families_of(members))) < len(members)

    def record(self, title: str, benchmark: str | None) -> dict[str, Any] | None:
        """A result's figures on one benchmark, or with None on their mean."""
        standings = self.mean if benchmark is None else self.each[benchmark]
        if (estimate := standings.estimates.get(title)) is None:
            return None
        low, high = estimate.interval()
        is_alone = len(standings.estimates) == 1
        return {
            "metric": self.metric.name,
            "value": estimate.value,
            "std": self._deviation(
                self.cards[title], self._averaged if benchmark is None else [benchmark]
            ),
            "low": low,
            "high": high,
            "verdict": "" if is_alone else standings.verdict(title),
            "p_value": np.nan if is_alone or np.isnan(low) else standings.p_value(title),
            "about": standings.about,
        }

    def difference(self, title: str, benchmark: str | None, reference: str) -> dict[str, Any]:
        """What `record` has otherwise, where all are compared with `reference`."""
        standings = self.mean if benchmark is None else self.each[benchmark]
        blank = dict.fromkeys(("difference", "difference_low", "difference_high"), np.nan)
        found = standings.against(reference).get(title)
        if found is None:
            return blank | {"verdict": "", "p_value": np.nan}
        difference, p_value = found
        verdict = "better" if self.metric.sign * difference.difference > 0 else "worse"
        verdict = "" if np.isnan(p_value) else verdict if p_value < LEVEL else "level"
        return dict(zip(blank, difference, strict=False)) | {"verdict": verdict, "p_value": p_value}

    def notes(self) -> Iterator[str]:
        limit = self.suite.repeats if self.suite else None
        short = [
            len(kept)
            for name, kept in self.repeats.items()
            if 0 < len(kept) < len(self.truths[name].folds[:limit])
        ]
        if short and (len(self.cards) > 1 or len(self.repeats) > 1):
            yield f"It uses only the repeats that all results have, as few as {min(short)}."
        if empty := [name for name in self.repeats if name not in self._averaged]:
            yield f"No result has {self.metric.title} on {some_of(empty)}, so the mean omits it."
        for title, card in self.cards.items():
            if lacking := [
                name for name in self._averaged if title not in self.each[name].estimates
            ]:
                yield f"{title} has no result on {some_of(lacking)}."
            for name in (name for name in self.repeats if card.own_names.get(name, name) != name):
                own = card.own_names[name]
                yield f"{title} ran on {own}, which has the ids, labels and folds of {name}."
            yield from fits_in_words(replace(card.manifest, name=title), self.repeats)
            yield from collapses_in_words(title, card, self.repeats)
            if card.manifest.pretrained or card.manifest.outside_data:
                what = "pretrained weights" if card.manifest.pretrained else "outside data"
                yield f"{title} uses {what}."
        yield from missing_intervals_in_words(
            (self.truths[name], estimate)
            for name, standings in self.each.items()
            for estimate in standings.estimates.values()
        )
        yield from _budgets_in_words(self.cards)
        allowed = sorted({name for card in self.cards.values() for name in card.manifest.allowed})
        yield from stated({self.truths[n]: len(kept) for n, kept in self.repeats.items()}, allowed)

    @cached_property
    def _averaged(self) -> dict[str, set[int]]:
        """Without the benchmarks on which no result has the metric, as none has NDCG on absence."""
        return {name: kept for name, kept in self.repeats.items() if kept}

    def _estimates(self, repeats: Mapping[str, set[int]]) -> dict[str, Estimate]:
        def has_all(card: Scorecard) -> bool:
            return all(
                kept
                and name in card.scores
                and kept <= card.scores[name].counted(None, self.metric.name)
                for name, kept in repeats.items()
            )

        having = {title: card for title, card in self.cards.items() if has_all(card)}
        return {title: card.estimate(self.metric.name, repeats) for title, card in having.items()}

    def _deviation(self, card: Scorecard, names: Iterable[str]) -> float:
        """Between the runs, each a seed and a repeat. A mean needs the same runs throughout."""
        parts = [
            card.scores[name].measurement(self.metric.name).only(self.repeats[name])
            for name in names
        ]
        if len({(each.seeds, each.repeats) for each in parts}) > 1:
            return np.nan
        runs = np.mean([each.values for each in parts], axis=0)
        runs = runs[~np.isnan(runs)]
        return float(runs.std(ddof=1)) if len(runs) > 1 else np.nan


def scoreboards(
    results: Any, benchmarks: Any, metrics: Sequence[str], by: str | None
) -> list[Scoreboard]:
    """One for each of `metrics`. Without any, one for each suite's or kind's headline."""
    # A published entry's answers are needed for a metric that does not ship.
    wanted: list[str | None] = [*metrics] or [None]
    cards_for = {metric: named_cards(results, metric, by) for metric in wanted}
    cards = next(iter(cards_for.values()))
    truths = truths_in(cards)
    if benchmarks is None:
        benchmarks = _default_names(list(cards.values()), next(iter(cards_for)))
    limits: dict[str, Suite | None] = {}
    for each in benchmarks if isinstance(benchmarks, list | tuple) else [benchmarks]:
        suite = all_suites().get(each) if isinstance(each, str) else None
        limits |= dict.fromkeys(names_of(each, truths), suite)
    if not limits:
        raise InputError("The results have no benchmark and repeat in common. Name some.")
    for name in (name for name in limits if name not in truths):
        raise InputError(f"No repeat of {name} is in these results. Name other benchmarks.")
    for title, card in cards.items():
        if not card.scores.keys() & limits.keys():
            raise InputError(f"{title} was run on none of these benchmarks.")
    return [
        Scoreboard.of(
            cards_for.get(metric, cards),
            {name: limits[name] for name in names},
            metric,
            are_subgroups=by is not None,
        )
        for metric, names in _names_by_metric(
            {n: truths[n] for n in limits}, limits, metrics
        ).items()
    ]


def truths_in(cards: Mapping[str, Scorecard]) -> dict[str, GroundTruth]:
    return {n: score.ground_truth for card in cards.values() for n, score in card.scores.items()}


def _names_by_metric(
    truths: Mapping[str, GroundTruth], limits: Mapping[str, Suite | None], metrics: Sequence[str]
) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {metric_named(metric).name: [] for metric in metrics}
    for name, truth in truths.items():
        own = [metric for metric in metrics if metric in metrics_of(truth.kind_name)]
        if metrics and not own:
            metric_named(metrics[0], truth.kind_name)  # It says which metrics the kind has.
        if not metrics:
            suite = limits[name]
            alike = [t for n, t in truths.items() if (limits[n], t.kind) == (suite, truth.kind)]
            own = [_metric_of(alike, suite, None).name]
        for metric in own:
            grouped.setdefault(metric, []).append(name)
    for metric in (metric for metric, names in grouped.items() if not names):
        metric_named(metric, next(iter(truths.values())).kind_name)
    return grouped


def _default_names(cards: list[Scorecard], metric: str | None) -> list[str]:
    """All that any of the user's own results has. Of published entries alone, what all have."""
    own = [card for card in cards if not card.is_published]
    if own:
        return list(dict.fromkeys(name for card in own for name in card.scores))
    shared = list(shared_repeats(cards, cards[0].scores, None, metric))
    kinds = [cards[0].scores[name].ground_truth.kind_name for name in shared]
    commonest = max(kinds, key=kinds.count, default=None)
    return [name for name, kind in zip(shared, kinds, strict=True) if kind == commonest]


def names_of(benchmarks: Any, known: Iterable[str]) -> list[str]:
    """A user's own benchmark is known by the name that it has in the results."""
    if isinstance(benchmarks, list | tuple):
        return list(dict.fromkeys(name for each in benchmarks for name in names_of(each, known)))
    if isinstance(benchmarks, str) and benchmarks in known:
        return [benchmarks]
    return [target.name for target in resolve(benchmarks)]


def _repeats_of(
    name: str, cards: Iterable[Scorecard], suite: Suite | None, metric: str
) -> set[int]:
    having = [
        card for card in cards if name in card.scores and card.scores[name].counted(suite, metric)
    ]
    if not having:
        return set()
    if not (shared := shared_repeats(having, [name], suite, metric)):
        raise InputError(f"No repeat of {name} is in all of these results. Name other benchmarks.")
    return shared[name]


def _metric_of(truths: list[GroundTruth], suite: Suite | None, name: str | None) -> Metric:
    kinds = sorted({truth.kind_name for truth in truths})
    if name is None and suite is not None:
        name = suite.headline
    if name is None:
        # A kind's own headline comes first, where the benchmarks' differ.
        headlines = {truth.headline for truth in truths}
        usual = {truth.kind.headline(truth.width) for truth in truths}
        candidates = headlines if len(headlines) == 1 else usual
        shared = [each for each in sorted(candidates) if all(each in metrics_of(k) for k in kinds)]
        name = shared[0]
    return [metric_named(name, kind) for kind in kinds][0]  # noqa: RUF015  Each kind must have it.


def _budgets_in_words(cards: Mapping[str, Scorecard]) -> Iterator[str]:
    if not any(card.manifest.trials for card in cards.values()):
        return
    titles: dict[str, list[str]] = {}
    for title, card in cards.items():
        own = "its own fixed search" if card.manifest.search_grid else "no tuning"
        count = card.manifest.trials
        titles.setdefault(f"{count} trial{'s' * (count > 1)}" if count else own, []).append(title)
    if len(titles) == 1:
        yield f"Each model had {next(iter(titles))} in each fit, chosen without the test bags."
    else:
        listed = "; ".join(f"{budget} for {some_of(own)}" for budget, own in titles.items())
        yield f"The tuning budgets are unequal: {listed}."


def _what_it_needs(metric: Metric) -> str:
    return (
        f"{metric.description} Metrics of instances need instance scores and known evidence, and "
        "aopcr needs faithfulness=True."
    )
