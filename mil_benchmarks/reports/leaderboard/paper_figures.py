"""Figures as papers print them, each tied to our benchmarks and to our entry of the same method."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from mil_benchmarks.catalog.suites import all_suites

Table = dict[str, Any]
_ENTRIES_OF_METHOD = {
    "mi-SVM": ["mi-svm"],
    "MI-SVM": ["max-svm"],
    "MI-Kernel": ["mi-kernel"],
    "miGraph": ["mi-graph"],
    "MILES": ["miles"],
    "MInD": ["mind"],
    "Gated attention": ["abmil", "gated-attention-long"],
    "Attention": ["abmil", "gated-attention-long"],
    "MI-Net": ["mi-net-paper"],
    "MI-Net with deep supervision": ["mi-net"],
}


def spellings_of(entry: str) -> list[str]:
    """What papers call an entry's method."""
    return [method for method, entries in _ENTRIES_OF_METHOD.items() if entry in entries]


def printed_tables() -> list[Table]:
    tables: list[Table] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return tables


def paper_figures() -> list[dict[str, Any]]:
    """`value` is the mean over `benchmarks`, not in percent. `table` is the printed table's id."""
    readers = {"grahn": _table_iv, "classic": _classic, "newsgroups": _newsgroups, "ted": _ted}
    fields = ("method", "entries", "on", "benchmarks", "metric", "value", "source")
    return [
        {"table": table["id"], **dict(zip(fields, figure, strict=True))}
        for table in printed_tables()
        for figure in readers[table["id"]](table)
    ]


def _table_iv(table: Table) -> Iterator[tuple[Any, ...]]:
    for label, *cells in table["rows"][:-1]:
        kind, source = label.lower().replace("-", "").split()
        is_outfit = source == "outfit"
        on = f"fashion_complex_{kind}_outfit" if is_outfit else f"{source}_{kind}"
        members = [on] if is_outfit else all_suites()[on].members
        for head, cell in zip(table["columns"][1:], cells, strict=True):
            for metric, value in zip(
                ("macro_f1", "grahn_pooled_auc"), cell.split("/"), strict=True
            ):
                yield head, [head], on, members, metric, float(value), "Grahn 2021"


def _classic(table: Table) -> Iterator[tuple[Any, ...]]:
    names = table["columns"][1:-1]
    for method, *cells, source in table["rows"]:
        entries = _ENTRIES_OF_METHOD.get(method.partition(",")[0], [])
        values = [float(cell) / 100 for cell in cells]
        yield method, entries, "classic", names, "accuracy", fmean(values), source
        for name, value in zip(names, values, strict=True):
            yield method, entries, name, [name], "accuracy", value, source


def _newsgroups(table: Table) -> Iterator[tuple[Any, ...]]:
    members = all_suites()["newsgroups"].members
    for method, cell, source in table["rows"]:
        entries = _ENTRIES_OF_METHOD.get(method, [])
        yield method, entries, "newsgroups", members, "accuracy", float(cell) / 100, source


def _ted(table: Table) -> Iterator[tuple[Any, ...]]:
    name = "ted_comments"
    for method, cell, source in table["rows"]:
        yield (
            method,
            ["pooled-ridge", "pooled-forest", "abmil"],
            name,
            [name],
            "mae",
            float(cell),
            source,
        )
