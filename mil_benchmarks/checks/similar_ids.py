"""Ids such as 3 and 3.0 may be one bag, unless their labels differ."""

import re

from mil_benchmarks.core.bags import strata_of
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.utils.allowances import Allowed, refuse_unless
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.words import as_it_looks

from .subject import Subject, of_all_parts


def check_ids_differ(subject: Subject) -> None:
    if subject.bags.ids is not None:
        _check(subject.bags.ids, strata_of(subject.bags), subject.where, subject.allowed)


def check_ids_differ_across_parts(benchmark: Benchmark, allowed: Allowed) -> None:
    info = benchmark.declared_info
    strata = kind_named(info.kind).strata(of_all_parts(benchmark, "labels"))
    _check(of_all_parts(benchmark, "ids"), strata, info.name, allowed)


def _check(ids: Array, labels: Array, where: str, allowed: Allowed) -> None:
    if ids.dtype.kind != "U" or _are_plain_numbers(ids):
        return
    spelling_of: dict[tuple[str, object], str] = {}
    for name, label in zip(ids.tolist(), labels.tolist(), strict=True):
        earlier = spelling_of.setdefault((as_it_looks(name), label), name)
        if earlier != name:
            refuse_unless(
                "similar_ids",
                allowed,
                f"{where}: the ids {earlier!r} and {name!r} look like one bag, whose halves could "
                "end up on both sides of a split. If they are one, spell them the same.",
            )


def _are_plain_numbers(ids: Array) -> bool:
    """Such ids have one spelling each, and long tables mostly have them."""
    text = "\n".join(["", *ids.tolist()])
    return bool(re.fullmatch(r"(?:\n(?:0|[1-9][0-9]*+))*+", text))
