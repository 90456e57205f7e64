"""Work orders: what a worker needs to know about each benchmark of a run."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from mil_benchmarks.catalog.loading import load, open_target
from mil_benchmarks.catalog.recipes import follows_recipe, from_recipe
from mil_benchmarks.catalog.targets import Target, renamed_if_edited
from mil_benchmarks.checks import check_benchmark
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.snapshot import ready_to_score, rechecked
from mil_benchmarks.core.training_changes import TrainingChange
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.reference_models import Decisions
from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.label_files import built_in_ground_truth
from mil_benchmarks.utils.allowances import Allowed, checked_allow
from mil_benchmarks.utils.digests import digest_json
from mil_benchmarks.utils.errors import InputError, SourceError, unknown_name
from mil_benchmarks.utils.settings import PathLike

from ..explainers import EXPLANATIONS


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What a run gives beside the predictions. See `evaluate`."""

    instance_scores: bool | str = True
    explain: str = "own"
    faithfulness: bool = False
    keep_models: bool = False
    save_models: bool = False
    decisions: Decisions = field(default_factory=Decisions)

    def __post_init__(self) -> None:
        if self.instance_scores not in (True, False, "all"):
            given = self.instance_scores
            raise InputError(f'instance_scores must be True, False or "all", not {given!r}.')
        if self.explain not in EXPLANATIONS:
            raise unknown_name("way to explain", self.explain, EXPLANATIONS)
        if self.asks_for_explanations and not self.instance_scores:
            raise InputError("explain and faithfulness need instance scores. Leave those on.")

    @property
    def asks_for_explanations(self) -> bool:
        return self.explain != "own" or self.faithfulness

    def scores_instances_of(self, truth: GroundTruth) -> bool:
        if not truth.kind.has_one_score:
            if self.asks_for_explanations:
                raise InputError(f"{truth.name} has several labels. Explain one at a time.")
            return False
        is_asked = self.instance_scores == "all" or self.asks_for_explanations
        can_be_judged = truth.instance_labels is not None or truth.evidence is not None
        return is_asked or bool(self.instance_scores and can_be_judged)


@dataclass(frozen=True, kw_only=True)
class WorkOrder:
    """One benchmark of a run.

    A worker takes `bags` if they are given. Otherwise it builds them in its own cache, from the
    `recipe` or from the built-in `source_name`. Orders with one `source_key` need the same
    download. `run` tells this run from others, and `workers` share the memory.
    """

    # It comes first, so that a worker knows a user's own kind before it unpickles the bags.
    kind: Kind
    headline: str
    name: str
    source_name: str
    fingerprint: str
    change: TrainingChange | None
    is_built_in: bool
    scores_training: bool
    scores_instances: bool
    shows_groups: bool
    wanted: Wanted
    source_key: str
    cache_dir: str | None
    allowed: Allowed
    bags: Benchmark | None = None
    recipe: str | None = None
    run: str = ""
    workers: int = 1

    def benchmark(self) -> Benchmark:
        if self.bags is not None:
            return self.bags
        benchmark, fingerprint = _build_once(self.source_name, self.recipe, self.cache_dir)
        if fingerprint != self.fingerprint:
            raise SourceError(
                f"This worker has other bags for {self.name}. Give it the same release."
            )
        return benchmark


def order_for(
    target: Target,
    cache_dir: PathLike | None,
    *,
    has_workers: bool,
    wanted: Wanted,
    allowed: Allowed,
) -> tuple[WorkOrder, GroundTruth]:
    """A built-in benchmark is not read here. Any other is, and is checked."""
    bags = None
    recipe = None
    if target.entry is not None:
        ground_truth = built_in_ground_truth(target.entry)
    else:
        opened = open_target(target, cache_dir, allowed)
        bags, ground_truth = checked_with_ground_truth(opened, allowed)
        allowed = bags.declared_info.allowed
    entry = ground_truth.entry
    if has_workers and bags is not None and bags.encoding is None:
        if entry is None and not bags.recipe_inputs.arrays and follows_recipe(bags):
            recipe = json.dumps(bags.recipe)
        bags = None if entry or recipe else bags
    unchanged = ground_truth
    if target.change is not None:
        ground_truth = _with_change(unchanged, target.change)
    order = WorkOrder(
        kind=ground_truth.kind,
        headline=unchanged.headline,
        name=ground_truth.name,
        source_name=unchanged.name,
        fingerprint=unchanged.fingerprint,
        change=target.change,
        is_built_in=entry is not None,
        scores_training=ground_truth.scores_training,
        scores_instances=wanted.scores_instances_of(ground_truth),
        wanted=wanted,
        shows_groups=entry is None or entry.config.shows_groups,
        source_key=entry.builder().cache_entry.instances_name if entry else ground_truth.name,
        cache_dir=None if cache_dir is None else os.fspath(Path(cache_dir).expanduser().absolute()),
        allowed=allowed,
        bags=bags,
        recipe=recipe,
    )
    return order, ground_truth


def _with_change(truth: GroundTruth, change: TrainingChange) -> GroundTruth:
    """It is another benchmark, so that its results never count as the original's."""
    return replace(
        truth,
        name=f"{truth.name}, {change}",
        fingerprint=digest_json([truth.fingerprint, str(change)]),
        label_names=truth.names,
        scores_training=False,
    )


def checked_with_ground_truth(
    benchmark: Benchmark, allowed: Allowed = ()
) -> tuple[Benchmark, GroundTruth]:
    """The benchmark as it is now, with all that is allowed in its info.

    Embeddings that nobody edited count as their original.
    """
    ready = ready_to_score(benchmark)
    encoding = benchmark.encoding
    if encoding is not None and rechecked(benchmark).info.fingerprint == encoding.fingerprint:
        original, ground_truth = checked_with_ground_truth(encoding.original, allowed)
        ready.declared_info = replace(ready.declared_info, allowed=original.declared_info.allowed)
        return ready, ground_truth
    ready = renamed_if_edited(ready)
    allowed = checked_allow(allowed, ready.declared_info.allowed)
    ready.declared_info = replace(ready.declared_info, allowed=allowed)
    ground_truth = GroundTruth.of(ready)
    if ground_truth.entry is None:
        # Again, because it may have been edited, built by hand, or exported by another release.
        check_benchmark(ready, allowed)
    else:
        check_same_bags([ground_truth, built_in_ground_truth(ground_truth.entry)])
    return ready, ground_truth


def one_encoder(benchmarks: Iterable[Benchmark | None]) -> dict[str, Any]:
    """What a submission says about these benchmarks' encoder. All must have the same."""
    first, *others = (b.encoding.encoder if b and b.encoding else {} for b in benchmarks)
    if any(other != first for other in others):
        raise InputError("One result has one encoder, for all of its benchmarks. Run them apart.")
    return first


def check_same_bags(namesakes: Iterable[GroundTruth]) -> None:
    first, *others = namesakes
    if any(other.fingerprint != first.fingerprint for other in others):
        raise InputError(f"Two different benchmarks are called {first.name}. Rename yours.")


@lru_cache(maxsize=1)
def _build_once(name: str, recipe: str | None, cache_dir: str | None) -> tuple[Benchmark, str]:
    if recipe is None:
        benchmark = load(name, cache_dir=cache_dir)
    else:
        benchmark = from_recipe(json.loads(recipe), Path("the recipe"), cache_dir)
    return benchmark, benchmark.info.fingerprint
