"""Write docs/catalog.md from the builders. With --check, fail if it is out of date."""

import sys
from pathlib import Path

from mil_benchmarks.catalog.entries import all_entries
from mil_benchmarks.catalog.suites import all_suites
from mil_benchmarks.kinds.metrics import metric_named
from mil_benchmarks.reports.real_controls import CONTROLS, controls_of
from mil_benchmarks.reports.table_formats import markdown_table
from mil_benchmarks.utils.files import write_text

PAGE = Path(__file__).parent.parent / "docs" / "catalog.md"


def row(entry):
    controls = controls_of(entry.name)
    shown = [f"{controls[name][0]:.2f}" for name in CONTROLS if name in controls]
    splits = entry.pin["splits"].values()
    counts = [
        " / ".join("" if s[key] is None else f"{s[key]:,}" for s in splits)
        for key in ("bags", "positive", "instances")
    ]
    return [
        f"`{entry.name}`",
        entry.info.description,
        *counts,
        " / ".join(shown),
        entry.pin["equal_bags"],
    ]


def suite_row(suite):
    protocols = dict.fromkeys(e.info.protocol for e in all_entries() if e.name in suite.members)
    size = len(suite.members)
    if suite.repeats:
        protocols = [f"the first {suite.repeats} of each one's repeats"]
    return [
        f"`{suite.name}`",
        suite.description,
        size,
        ", ".join(protocols),
        metric_named(suite.headline).title,
    ]


def page():
    yield "# Catalog\n\n<!-- Written by scripts/write_catalog.py -->"
    yield markdown_table(
        ["Suite", "What it is", "Benchmarks", "Protocol", "Ranked by"],
        [*map(suite_row, all_suites().values())],
    )
    yield (
        "Counts are train / test, or of all bags. A real benchmark's [controls](slides.md#did-the-"
        "model-only-learn-the-hospital) are the headlines of linear models of the bag's size / its "
        "largest row sum / for TCGA, its hospital. A model has learned more only above them. "
        '"Equal in training" counts the test bags, in the first repeat, that hold the same '
        "instances as one of their training bags. The pinned bags and folds keep those. "
        "`mil-benchmarks info` adds the fingerprint."
    )
    sources = {entry.info.source: entry.builder().source for entry in all_entries()}
    for name, source in sources.items():
        members = [entry for entry in all_entries() if entry.info.source == name]
        facts = {"Folder": source.urls and f"`{name}/`", "Home": source.homepage}
        facts |= {"Cite": source.citation, "Terms": source.licence, "Our copy": source.note}
        yield f"## {source.title}"
        yield "\n".join(f"- **{title}:** {text}" for title, text in facts.items() if text)
        yield markdown_table(
            [
                "Name",
                "Label",
                "Bags",
                "Positive",
                "Instances",
                "Controls",
                "Equal in training",
            ],
            [*map(row, members)],
        )


text = "\n\n".join(page()) + "\n"
if "--check" not in sys.argv:
    write_text(PAGE, text)
elif PAGE.read_text("utf-8") != text:
    sys.exit(f"{PAGE} is out of date. Run scripts/write_catalog.py.")
