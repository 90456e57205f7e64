"""`resolve`: the one place that decides what a user means by a name, a path or an object."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.snapshot import rebuilt
from mil_benchmarks.core.training_changes import TrainingChange
from mil_benchmarks.utils.allowances import Allow, checked_allow
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.settings import PathLike

from . import plugins
from .entries import Entry, all_entries, find
from .suites import all_suites

Named = str | PathLike | Benchmark


@dataclass(frozen=True)
class Target:
    """One benchmark that a user named. Nothing has been read or built yet.

    One of `entry`, `path` and `benchmark` is set, or none for another package's benchmark.
    `repeats` is set if it came from a suite in which only that many repeats count.
    """

    name: str
    entry: Entry | None = None
    path: Path | None = None
    benchmark: Benchmark | None = None
    repeats: int | None = None
    change: TrainingChange | None = None


def resolve(named: Named | Iterable[Named]) -> list[Target]:
    """The benchmarks that are meant, with each suite replaced by its members.

    Text is tried as a built-in name, a suite, a path, and a plugin's name, in that order.
    """
    if (
        isinstance(named, Iterable)
        and not isinstance(named, str | bytes)
        and not hasattr(named, "shape")
    ):
        return [target for each in named for target in resolve(each)]
    if isinstance(named, Target):
        return [named]
    if isinstance(named, Benchmark):
        return [Target(named.declared_info.name, benchmark=named)]
    if not isinstance(named, str | os.PathLike):
        raise InputError(
            f"Expected a benchmark's name, a path or a Benchmark, not {type(named).__name__}. "
            "Benchmark.from_bags makes one from your own bags."
        )
    if isinstance(named, str):
        if entry := find(named):
            return [Target(entry.name, entry)]
        if suite := all_suites().get(named):
            return [Target(name, find(name), repeats=suite.repeats) for name in suite.members]
        if not _looks_like_path(named):
            if named in plugins.names():
                return [Target(named)]
            known = [*all_suites(), *(entry.name for entry in all_entries()), *plugins.names()]
            hint = "`mil-benchmarks list` has them all."
            raise unknown_name("benchmark or suite", named, known, hint=hint)
    return [Target(os.fspath(named), path=Path(named).expanduser())]


def resolve_one(named: Named) -> Target:
    """`resolve`, where a suite or a list would be a mistake."""
    if isinstance(named, list | tuple):
        raise InputError("Name one benchmark, not a list of them.")
    targets = resolve(named)
    if len(targets) != 1:
        raise InputError(
            f"{named} is a suite of {len(targets)} benchmarks. Name one, such as {targets[0].name}."
        )
    return targets[0]


def renamed_if_edited(benchmark: Benchmark) -> Benchmark:
    """A built-in name always means the same bags, so an edited copy gets a name of its own.

    So do embeddings that are taken apart from the benchmark that they were made from.
    """
    declared = benchmark.declared_info
    if benchmark.encoding is not None:
        return _renamed(benchmark, f"{declared.name}+{benchmark.encoding.encoder['name']}")
    entry = find(declared.name, declared.fingerprint)
    if entry is None or declared.fingerprint != entry.info.fingerprint:
        return benchmark
    if declared.fingerprint in ("", benchmark.info.fingerprint):
        return benchmark
    name = f"{declared.name}_edited"
    warnings.warn(
        f"The bags of {declared.name} were changed after loading, so they are called {name}. "
        "Results on them cannot be compared with published ones.",
        stacklevel=4,
    )
    # It keeps the pinned folds, which may part equal bags.
    return _renamed(benchmark, name, "equal_bags" if entry.pin.get("equal_bags") else None)


def _renamed(benchmark: Benchmark, name: str, allow: Allow = None) -> Benchmark:
    declared = benchmark.declared_info
    allowed = checked_allow(declared.allowed, allow)
    info = replace(declared, name=name, fingerprint="", allowed=allowed)
    return rebuilt(benchmark, info, benchmark.parts)


def _looks_like_path(text: str) -> bool:
    before_version = text.partition(":")[0]
    return (
        any(mark in before_version for mark in "./\\")
        or bool(Path(text).drive)
        or os.path.lexists(text)
    )
