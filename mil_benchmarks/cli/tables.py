"""The options with which a command reads a user's table. They are those of `read`."""

from collections.abc import Callable
from typing import Any

import click

from .common import PATH

_COLUMNS = {
    "instance-label": "instance labels.",
    "event": "1 for an event.",
    "censored": "1 for no event.",
    "order-by": "what orders a bag's instances.",
    "group": "what folds keep together.",
    "fold": "each bag's fold, or train/val/test.",
}
_REPEATED = {
    "bag": "the bag's id. Repeat it if several columns make that.",
    "label": "the bag's label. Repeat it for several.",
    "time": "the time. Or twice: for events, and for the censored.",
    "on": "what joins --labels. Or twice: here, and there.",
    "ignore": "no feature.",
    "features": "a feature, if only some are.",
    "categories": "numbers that name things, such as stores.",
}
_VALUES = {
    "event-is": "a status that is an event. It may be repeated.",
    "missing": "a label that stands for none. It may be repeated.",
}
_TEXTS = {
    "group-pattern": "a regular expression that finds the group in each id.",
    "kind": "classes (default), ordinal or regression.",
    "classes": "all grades in order, as low,mid,high.",
    "positive": "the positive label.",
    "encoding": "its encoding, if that is not guessed right.",
    "delimiter": "what separates its cells.",
    "sheet": "which sheet of a workbook.",
    "files": "the folder of the slides' feature files.",
    "key": "the name of the features inside those files.",
}
_FLAGS = {
    "drop-unlabelled": "leave out bags without a label.",
    "no-group": "no two bags share a patient.",
    "no-fold": "no column holds folds.",
}


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    settings: list[tuple[dict[str, str], dict[str, Any]]] = [
        (_REPEATED, {"metavar": "COLUMN", "multiple": True}),
        (_COLUMNS, {"metavar": "COLUMN"}),
        ({"labels": "a clinical table, joined by patient."}, {"type": PATH}),
        (_VALUES, {"metavar": "VALUE", "multiple": True}),
        (_TEXTS, {}),
        (_FLAGS, {"is_flag": True}),
        ({"header/--no-header": "whether it has one."}, {"default": None}),
    ]
    for helps, shared in reversed(settings):
        for name, text in reversed(helps.items()):
            command = click.option(f"--{name}", help=f"For a table: {text}", **shared)(command)
    return command


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user set."""
    is_set = {key: value not in (None, ()) and value is not False for key, value in options.items()}
    is_set["header"] = options.get("header") is not None
    return {key: value for key, value in options.items() if is_set[key]}


def reading_in(given: dict[str, Any]) -> dict[str, Any]:
    """Take the arguments of `read` out of `given`."""
    names = (*_REPEATED, *_COLUMNS, *_VALUES, *_TEXTS, *_FLAGS, "labels", "header")
    keys = (name.replace("-", "_") for name in names)
    reading = {key: given.pop(key) for key in keys if key in given}
    for role in ("group", "fold"):
        if reading.pop(f"no_{role}", False) and reading.setdefault(role, False) is not False:
            raise click.UsageError(f"Give --{role} or --no-{role}, not both.")
    if "classes" in reading:
        reading["classes"] = [name.strip() for name in reading["classes"].split(",")]
    return reading
