"""The checks that a user's bags pass on every route to a score.

`check_bags` needs no splits, so the readers call it too. `check_benchmark` adds the splits.
"""

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.utils.allowances import Allowed

from .classes import check_classes_are_plausible, check_no_lone_bags
from .hidden_patients import check_no_hidden_patients
from .padding import check_no_padding
from .similar_ids import check_ids_differ, check_ids_differ_across_parts
from .splits import check_no_copies_across_parts, check_patients_stay_whole, check_testable
from .subject import Subject
from .telltale_features import check_no_telltale_feature

__all__ = ["Subject", "check_bags", "check_benchmark"]


def check_bags(subject: Subject) -> None:
    for check in (
        check_ids_differ,
        check_no_padding,
        check_no_telltale_feature,
        check_no_hidden_patients,
    ):
        check(subject)


def check_benchmark(benchmark: Benchmark, allowed: Allowed) -> None:
    """Refuse a benchmark whose figures would be wrong. Its labels are numbered from 0."""
    for check in (
        check_classes_are_plausible,
        check_ids_differ_across_parts,
        _check_each_part,
        check_testable,
        check_no_lone_bags,
        check_patients_stay_whole,
        check_no_copies_across_parts,
    ):
        check(benchmark, allowed)


def _check_each_part(benchmark: Benchmark, allowed: Allowed) -> None:
    for bags in benchmark.parts.values():
        check_bags(Subject(bags, benchmark.declared_info.name, allowed))
