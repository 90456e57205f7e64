"""`auto` beside the best other entry of each suite, and beside the usual models."""

import numpy as np

from mil_benchmarks.catalog.suites import all_suites, parts_of
from mil_benchmarks.reports.suite_rows import suite_named

from .differences import points
from .entries import ranking_of

USUAL_MODELS = ("auto", "miles", "abmil")
LINEAR_MODELS = ("pooled-logistic", "pooled-cox", "pooled-ridge")
SITUATIONS = {
    "panel": "Molecules, texts, images and sounds",
    "pancancer": "Subtypes and mutations from slides",
    "pancancer_survival": "Survival from slides",
    "pancancer_grades": "Grades from slides",
    "pancancer_scores": "Numbers from slides",
    "icu": "A table with words",
    "classic": "Five small sets",
}


def titled_parts(suite):
    """Real and made benchmarks are kept apart, as on the leaderboard's page."""
    if len(parts_of(suite)) == 1:
        return {f"`{suite.name}`": suite}
    return {f"`{suite.name}`, {sets} sets": part for sets, part in parts_of(suite).items()}


def automatic():
    parts = (part for suite in all_suites().values() for part in titled_parts(suite).items())
    rows = []
    for title, suite in parts:
        ranking = ranking_of(suite)
        ranked = {row["id"]: row for row in ranking.ranked}
        if "auto" not in ranked:
            continue
        own = ranked["auto"]
        rival = next(row for row in ranking.ranked if row is not own)
        lead, _ = ranking.scoreboards[0].mean.against(rival["id"])["auto"]
        rows.append(
            [
                title,
                ranking.metric.title,
                ranking.metric.text(own["value"]),
                f"{own['rank']} of {len(ranked)}",
                f"{ranking.metric.text(rival['value'])} (`{rival['id']}`)",
                points(lead, lead.p_value),
                f"{seconds_of(own)}, {seconds_of(rival)}",
            ]
        )
    titles = ["`auto`", "Place", "Best other entry", "Lead in points", "CPU seconds of each"]
    return ["", "Metric", *titles], rows


def which_model():
    rows = []
    for name, title in SITUATIONS.items():
        ranking = ranking_of(suite_named(name))
        ranked = {row["id"]: row for row in ranking.ranked}
        linear = next(entry for entry in LINEAR_MODELS if entry in ranked)
        cells = [ranked.get(entry) for entry in (*USUAL_MODELS, linear)]
        rows.append(
            [
                f"{title}: `{name}`",
                ranking.metric.title,
                *(score_in(each, ranking) for each in cells),
            ]
        )
    on_panel = {row["id"]: row for row in ranking_of(suite_named("panel")).ranked}
    seconds = [seconds_of(on_panel[entry]) for entry in (*USUAL_MODELS, LINEAR_MODELS[0])]
    rows.append(["A fit on `panel`", "CPU seconds", *seconds])
    return ["", "Metric", *(f"`{entry}`" for entry in USUAL_MODELS), "Linear model"], rows


def seconds_of(row):
    """Two digits, and never an exponent."""
    return np.format_float_positional(row["cpu_seconds"], 2, fractional=False, trim="-")


def score_in(row, ranking):
    if row is None:
        return "-"
    text = ranking.metric.text(row["value"])
    return text if row["verdict"] == "behind" else f"**{text}**"


TABLES = {"automatic": automatic, "which_model": which_model}
