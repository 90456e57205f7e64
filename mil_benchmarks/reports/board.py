"""The leaderboard as plain data. It is written as JSON, and the page and Markdown show it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

from mil_benchmarks.catalog.entries import all_entries
from mil_benchmarks.catalog.suites import Suite, all_suites
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.scorecards import Scorecard
from mil_benchmarks.utils.errors import MilBenchmarksError
from mil_benchmarks.utils.progress import progress
from mil_benchmarks.utils.version import __version__

from .comparison import shared_repeats
from .entries import submissions_in, summarise_entry
from .overview import facts_of
from .paper_figures import paper_figures, printed_tables
from .ranking import Ranking, suite_named
from .reruns import read_reproduced

FORMAT_VERSION = 1
Entry = dict[str, Any]
Cards = Mapping[str, Scorecard]
_MOST_NAMED = 5
_FLOORS = (["constant"], ["pooled-logistic"])


def build_board(folder: Path) -> dict[str, Any]:
    """Submissions that do not validate are left out, and listed under `rejected`."""
    entries, cards, rejected = [], {}, {}
    for path in progress(submissions_in(folder), "Rescoring"):
        try:
            result = Result.load(path)
            entries.append(summarise_entry(path.name, result))
            cards[path.name] = result.scorecard
        except MilBenchmarksError as error:
            rejected[path.name] = str(error).replace(str(path), path.name)
    _flag_identical(entries)
    _tell_namesakes_apart(entries)
    reproduced = read_reproduced(folder)
    for entry in entries:
        recorded = reproduced.get(entry["id"], {})
        digests = entry.pop("digests")
        entry["reproduced"] = [name for name in digests if recorded.get(name) == digests[name]]
    by_id = {entry["id"]: entry for entry in entries}
    board = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "suites": [_suite(suite, cards, by_id) for suite in all_suites().values()],
        "benchmarks": {each.name: _benchmark(each, cards) for each in all_entries()},
        "heat_map": _heat_map(entries),
        "entries": entries,
        "published": printed_tables(),
        "paper_figures": paper_figures(),
        "rejected": rejected,
    }
    return dict(_for_json(board))


def _for_json(value: Any) -> Any:
    """With floats to six digits, and without the fields that are NaN."""
    if isinstance(value, dict):
        return {
            k: _for_json(v)
            for k, v in value.items()
            if not (isinstance(v, float) and math.isnan(v))
        }
    if isinstance(value, list | tuple):
        return [_for_json(each) for each in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _tell_namesakes_apart(entries: list[Entry]) -> None:
    """Add the folder's name to entries that share a name.

    That is common, because every run of a reference model has the model's name by default.
    """
    uses = Counter(entry["name"] for entry in entries)
    for entry in entries:
        if uses[entry["name"]] > 1 and entry["name"] != entry["id"]:
            entry["name"] += f" ({entry['id']})"


def _suite(suite: Suite, cards: Cards, entries: Mapping[str, Entry]) -> dict[str, Any]:
    ranking = Ranking(cards, suite)
    groups = {
        "ranked": ranking.ranked,
        "pretrained": ranking.pretrained,
        "partial": ranking.partial,
    }
    for row in (row for rows in groups.values() for row in rows):
        entry = entries[row["id"]]
        own = [name for name in suite.members if name in entry["scores"]]
        row["name"] = entry["name"]
        row["status"] = "reproduced" if set(own) <= set(entry["reproduced"]) else "rescored"
        row["collapsed"] = sum(entry["scores"][name]["collapsed"] for name in own)
    floors = {key for key, card in ranking.cards.items() if card.manifest.command[:1] in _FLOORS}
    return {
        "name": suite.name,
        "description": suite.description,
        "group": suite.group,
        "has_verdicts": any(
            e.config.scores_training for e in all_entries() if e.name in suite.members
        ),
        "ranks_only_floors": floors.issuperset(row["id"] for row in ranking.ranked),
        "headline": suite.headline,
        "repeats": suite.repeats,
        "benchmarks": suite.members,
        "about": ranking.standings[0].about if ranking.standings else "",
        **groups,
        "pairs": _pairs(ranking),
    }


def _pairs(ranking: Ranking) -> list[list[Any]]:
    """Each two entries that have all benchmarks: their ids, `Difference`, and its corrected p."""
    suite = ranking.suite
    pairs: dict[tuple[str, str], list[Any]] = {}
    for standings in ranking.standings:
        pairs |= {
            key: [*gap, standings.adjusted[key]] for key, gap in standings.differences.items()
        }
    rows = (*ranking.ranked, *ranking.pretrained, *ranking.partial)
    for key in combinations([row["id"] for row in rows if row["interval"]], 2):
        if key not in pairs:
            cards = [ranking.cards[name] for name in key]
            if len(shared := shared_repeats(cards, suite.members, suite)) == len(suite.members):
                first, second = (card.estimate(suite.headline, shared) for card in cards)
                pairs[key] = [*first.versus(second), None]
    return [[*key, *figures] for key, figures in pairs.items()]


def _benchmark(entry: Any, cards: Cards) -> dict[str, Any]:
    ranking = Ranking(cards, suite_named(entry.name))
    return facts_of(entry) | {
        "description": entry.info.description,
        "citation": entry.info.citation,
        "about": ranking.standings[0].about if ranking.standings else "",
        "verdicts": {row["id"]: row["verdict"] for row in (*ranking.ranked, *ranking.pretrained)},
    }


def _flag_identical(entries: list[Entry]) -> None:
    """Mark entries that have the same predictions as another.

    One benchmark is enough for that if the scores are too varied to match by chance.
    """
    marks = [[*entry.pop("marks"), ",".join(entry["digests"].values())] for entry in entries]
    owners = defaultdict(list)
    for entry, own in zip(entries, marks, strict=True):
        for mark in own:
            owners[mark].append(entry["id"])
    for entry, own in zip(entries, marks, strict=True):
        twins = {twin for mark in own for twin in owners[mark][: _MOST_NAMED + 1]}
        entry["identical_to"] = sorted(twins - {entry["id"]})[:_MOST_NAMED]


def _heat_map(entries: list[Entry]) -> dict[str, Any]:
    """Mean AUROC by assumption and source, with how many of the benchmarks it is from."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    labelled = [each for each in all_entries() if each.config.assumption]
    assumptions = list(dict.fromkeys(each.config.assumption for each in labelled))
    for each in sorted(labelled, key=lambda each: assumptions.index(each.config.assumption)):
        groups[each.config.assumption, each.config.source].append(each.name)
    scored = set().union(*(entry["scores"] for entry in entries))
    groups = {key: names for key, names in groups.items() if scored.intersection(names)}
    rows = []
    for entry in entries:
        found = [
            [entry["scores"][n]["auroc"] for n in names if n in entry["scores"]]
            for names in groups.values()
        ]
        if any(found):
            cells = [{"auroc": round(fmean(f), 6), "count": len(f)} if f else None for f in found]
            rows.append({"id": entry["id"], "name": entry["name"], "cells": cells})
    columns = [
        {"assumption": a, "source": s, "count": len(names), "benchmarks": names}
        for (a, s), names in groups.items()
    ]
    return {"columns": columns, "rows": rows}
