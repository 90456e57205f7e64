"""`auto` beside the best other entry of each suite that it has run whole."""

from statistics import fmean

import mil_benchmarks as mb
from mil_benchmarks.catalog.suites import all_suites
from mil_benchmarks.reports.shipped import entry_names, shipped_scorecard
from mil_benchmarks.reports.suite_rows import SuiteRows

from .differences import points
from .entries import cpu_seconds, has_all, with_runs


def automatic():
    cards = {entry: shipped_scorecard(entry) for entry in entry_names()}
    rows = []
    for suite in (each for each in all_suites().values() if has_all("auto", each.name)):
        found = SuiteRows.of(cards, suite)
        values = {row["id"]: found.metric.text(row["value"], digits=1) for row in found.ranked}
        if "auto" not in values:
            continue
        rival = next(entry for entry in values if entry != "auto")
        rows.append(
            [
                f"`{suite.name}`",
                found.metric.title,
                values["auto"],
                f"{list(values).index('auto') + 1} of {len(values)}",
                f"{values[rival]} (`{rival}`)",
                points(lead_over(rival, suite)),
                ", ".join(f"{seconds_of(entry, suite):.1f}" for entry in ("auto", rival)),
            ]
        )
    titles = ["`auto`", "Place", "Best other entry", "Lead in points", "CPU seconds of each"]
    return ["", "Metric", *titles], rows


def seconds_of(entry, suite):
    return fmean(cpu_seconds(entry, name) for name in suite.members)


def lead_over(rival, suite):
    def counts(run):
        return run.ground_truth.name in suite.members and run.repeat < (suite.repeats or 127)

    pair = (with_runs(entry, counts) for entry in ("auto", rival))
    compared = mb.compare(*pair, metric=suite.headline)
    return compared.loc[suite.name if suite.name in compared.index else suite.members[0]]


TABLES = {"automatic": automatic}
