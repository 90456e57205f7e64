"""What `list` and `info` say about benchmarks, suites and models."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import click

from mil_benchmarks.catalog.suites import Suite
from mil_benchmarks.kinds import CLASSES
from mil_benchmarks.reports.overview import overview, published
from mil_benchmarks.reports.shipped import entry_names, shipped_scorecard

from .common import echo_json, echo_table


def facts_in_words(facts: Mapping[Any, Any]) -> dict[str, str]:
    """From a row of `overview`. What does not apply is empty."""
    share, witnesses, best = (facts[key] for key in ("positive_share", "witness_rate", "best"))
    labels = facts["kind"] if facts["kind"] != CLASSES else f"{facts['classes']} classes"
    return {
        "domain": facts["domain"],
        "sizes": f"{facts['bags']:,} bags of {facts['min_size']}-{facts['max_size']}",
        "features": f"{facts['features']:,} features",
        "labels": labels if math.isnan(share) else f"{share:.0%} positive",
        "witnesses": "" if math.isnan(witnesses) else f"{witnesses:.0%} witnesses",
        "best": ""
        if math.isnan(best)
        else f"{facts['headline']} {best:.3f} by {facts['best_entry']}",
    }


def cells_by_benchmark(suite: str | None) -> dict[Any, list[str]]:
    rows = overview(suite).to_dict("index")
    return {name: [*facts_in_words(facts).values()] for name, facts in rows.items()}


def echo_facts(name: str) -> None:
    words = facts_in_words(overview(name).to_dict("index")[name])
    for key in filter(words.get, ("domain", "sizes", "witnesses", "best")):
        click.echo(f"{key:<12} {words[key]}")


def echo_suite(suite: Suite, as_json: bool) -> None:
    if as_json:
        return echo_json(
            {
                "name": suite.name,
                "description": suite.description,
                "headline": suite.headline,
                "repeats": suite.repeats,
                "members": suite.members,
            }
        )
    counted = f", on the first {suite.repeats} of their repeats" if suite.repeats else ""
    click.echo(f"{suite.name}: {suite.description}")
    click.echo(f"{len(suite.members)} benchmarks, ranked by mean {suite.headline}{counted}.\n")
    echo_table([name, *cells] for name, cells in cells_by_benchmark(suite.name).items())
    if len(entries := published(suite.name).dropna(subset="rank")):
        shown = entries[["rank", "value", "low", "high", "verdict", "pretrained"]]
        click.echo(f"\n{shown.to_string(float_format='{:.3f}'.format)}")
    return None


def is_model(name: str) -> bool:
    from mil_benchmarks.reference_models import list_models

    return name in (*entry_names(), *list_models())


def echo_model(name: str, as_json: bool) -> None:
    """A reference model, a published entry, or both."""
    from mil_benchmarks.reference_models import get_model, kinds_learned_by, list_models

    facts: dict[str, Any] = {"name": name}
    if name in list_models():
        model = get_model(name)
        facts["class"] = f"{type(model).__name__}: {(inspect.getdoc(model) or '').splitlines()[0]}"
        facts["kinds"] = ", ".join(kinds_learned_by(model))
        settings = model.get_params().items()
        facts["parameters"] = {key: getattr(value, "__name__", value) for key, value in settings}
    if name in entry_names():
        card = shipped_scorecard(name)
        facts["entry"] = card.manifest.description
        facts["published"] = {suite.name: card.suite_row(suite) for suite in card.covered_suites()}
    if as_json:
        return echo_json(facts)
    click.echo(name)
    rows: list[tuple[str, Any]] = [
        (key, facts[key]) for key in ("class", "kinds", "entry") if key in facts
    ]
    rows += [(f"  {key}", value) for key, value in facts.get("parameters", {}).items()]
    for suite, row in facts.get("published", {}).items():
        figure = "{headline} {value:.3f} ({low:.3f} to {high:.3f})".format(**row)
        rows.append((f"on {suite}", figure + ", partial" * (not row["complete"])))
    return echo_table(rows)
