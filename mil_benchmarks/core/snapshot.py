"""A benchmark as it is now, after whatever a user did to it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mil_benchmarks.kinds import CLASSES
from mil_benchmarks.utils.errors import InputError

from .bags import Bags, replaced
from .benchmark import Benchmark
from .described_bags import gaps_in, in_terms_of
from .feature_names import check_same_features
from .info import BenchmarkInfo


def rebuilt(benchmark: Benchmark, info: BenchmarkInfo, parts: dict[str, Bags]) -> Benchmark:
    """A new benchmark with the same splits."""
    folds = None if benchmark.folds is None else np.asarray(benchmark.folds)
    return Benchmark(info, parts, folds, benchmark.roles)


def rechecked(benchmark: Benchmark) -> Benchmark:
    """A copy that has passed the constructors' checks again, and trusts no earlier digest."""
    parts = {
        name: replaced(bags, instances=bags.store.without_known_digest())
        for name, bags in benchmark.parts.items()
    }
    copy = rebuilt(benchmark, benchmark.declared_info, parts)
    copy.encoding = benchmark.encoding
    copy.recipe = benchmark.recipe
    copy.recipe_inputs = benchmark.recipe_inputs
    return copy


def ready_to_score(benchmark: Benchmark) -> Benchmark:
    """`rechecked`, with labels from 0 and unique ids, and with parts that fit each other."""
    from .own_bags import with_numbered_labels, with_unique_ids

    ready = rechecked(benchmark)
    info = ready.declared_info
    ready.parts = {name: with_unique_ids(bags) for name, bags in ready.parts.items()}
    if not all(map(len, ready.parts.values())):
        raise InputError(f"A part of {info.name} has no bags.")
    check_parts_fit(ready.parts, info.name)
    _check_labels_mean_the_same(ready.parts, info.name)
    if info.kind != CLASSES:
        return ready
    used = set().union(*(np.unique(np.asarray(b.labels)).tolist() for b in ready.parts.values()))
    if not used <= set(range(len(info.label_names))):
        ready.parts, names = with_numbered_labels(ready.parts, None, info.name, info.allowed)
        ready.declared_info = replace(info, label_names=names)
    return ready


def in_trainings_terms(parts: Mapping[str, Bags]) -> dict[str, Bags]:
    """Parts that were read apart have other codes for the same words, and other gaps."""
    if "train" not in parts or not any(bags.has_words_or_gaps for bags in parts.values()):
        return dict(parts)
    train = parts["train"]
    names = train.feature_names or ()
    if not train.has_words_or_gaps:
        train = replaced(train, description=(*train.description, *gaps_in(parts.values())))
    others = {
        part: in_terms_of(bags, names, train.description)
        for part, bags in parts.items()
        if part != "train" and names
    }
    return {**parts, "train": train, **others}


def check_parts_fit(parts: Mapping[str, Bags], name: str) -> None:
    """Refuse parts whose instances are unlike those of the training bags."""
    for part in parts.keys() - {"train", "all"}:
        train = parts["train"]
        other = parts[part]
        if train.instance_shape != other.instance_shape:
            raise InputError(
                f"The instances of {name} have the shape {train.instance_shape} in train and "
                f"{other.instance_shape} in {part}. Change both parts in the same way."
            )
        where = f"the {part} bags of {name}"
        check_same_features(other.feature_names, train.feature_names, where, "its training bags")


def _check_labels_mean_the_same(parts: Mapping[str, Bags], name: str) -> None:
    from mil_benchmarks.kinds.class_numbers import ABSENT_CLASS

    for part in parts.keys() - {"train", "all"}:
        trained = parts["train"].label_names
        own = parts[part].label_names
        pairs = zip(trained or (), own or (), strict=False)
        if any(a.casefold() != b.casefold() for a, b in pairs if ABSENT_CLASS not in (a, b)):
            raise InputError(
                f"The labels of {name} stand for {trained} in train and for {own} in {part}. "
                "Join the parts with Benchmark.from_splits, which numbers them in one way."
            )
