"""One model's part of a call of `evaluate`: its tasks, its folder and its result."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.reference_models import column_of
from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.submission_files import MODELS, SUBMISSION
from mil_benchmarks.utils.allowances import Allowed, checked_allow
from mil_benchmarks.utils.digests import digest_array, digest_json
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.names import key_of

from ..identity import describe
from ..identity.model_maker import ModelMaker
from ..saving.saved_models import ModelArchive, check_can_be_saved
from .executors import Job
from .gathering import ResultGatherer
from .tasks import Task
from .work_orders import Wanted, WorkOrder, one_encoder


@dataclass
class Plan:
    """What every model of the call is run on. `benchmarks` has None for each built-in one."""

    orders: dict[str, WorkOrder] = field(default_factory=dict)
    truths: dict[str, GroundTruth] = field(default_factory=dict)
    benchmarks: list[tuple[str, Benchmark | None]] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    controls: dict[str, dict[str, float]] = field(default_factory=dict)


class Run:
    """Making one changes nothing on disk."""

    def __init__(
        self,
        model: Any,
        folder: Path | None,
        wanted: Wanted,
        allowed: Allowed,
        details: Mapping[str, Any],
        *,
        overwrite: bool,
    ) -> None:
        self.folder = folder
        self._allowed = allowed
        self._details = dict(details)
        self._overwrite = overwrite
        self._maker = ModelMaker(model, allowed)
        self.sample = self._maker.sample()
        # A run that has saved its models goes on doing so.
        has_models = folder is not None and not overwrite and MODELS in SUBMISSION.files(folder)
        self._wanted = replace(wanted, save_models=wanted.save_models or has_models)
        if self._wanted.save_models:
            check_can_be_saved(self.sample)

    def describe(self, plan: Plan) -> None:
        """A wrong model or detail is refused here, before anything is discarded."""
        encoder = one_encoder(benchmark for _, benchmark in plan.benchmarks)
        manifest = describe.manifest_of(self._maker, encoder, self._wanted.explain)
        manifest.updated(**self._details)
        decisions = self._wanted.decisions
        coords = _coords_of(plan.orders, decisions.covariates)
        parameters = manifest.parameters | decisions.recorded
        manifest = replace(manifest, coords=coords, parameters=parameters)
        self.gatherer = ResultGatherer(manifest, plan.truths, self.folder)

    def open(self, plan: Plan) -> list[Job]:
        """Take up the folder. Returns what is left to do."""
        gatherer = self.gatherer
        gatherer.open_folder(self._allowed, overwrite=self._overwrite)
        of_benchmarks = (order.allowed for order in plan.orders.values())
        gatherer.describe(self._details, checked_allow(self._allowed, *of_benchmarks))
        for name, benchmark in plan.benchmarks:
            encoding = None if benchmark is None else benchmark.encoding
            if encoding and encoding.cpu_seconds >= 0:
                gatherer.manifest = gatherer.manifest.with_encoding_time(name, encoding.cpu_seconds)
        controls = gatherer.manifest.controls | plan.controls
        gatherer.manifest = replace(gatherer.manifest, controls=controls)
        explained = []
        if self._wanted.instance_scores == "all" and hasattr(self.sample, "instance_scores"):
            explained = [name for name, order in plan.orders.items() if order.scores_instances]
        missing = gatherer.resume(plan.tasks, self._wanted, explained)
        if self._wanted.keep_models and (done := len(plan.tasks) - len(missing)):
            warnings.warn(
                f"{done} tasks were finished before, so their models are not in Result.models. "
                "save_models=True keeps them in the folder.",
                stacklevel=4,
            )
        orders = {name: replace(order, wanted=self._wanted) for name, order in plan.orders.items()}
        return [Job(self._maker, orders[task.benchmark], task) for task in missing]

    def finish(self, plan: Plan) -> Result:
        archive = ModelArchive({name: order.benchmark for name, order in plan.orders.items()})
        return self.gatherer.finish(plan.tasks, archive if self._wanted.save_models else None)


def folders_for(titles: Sequence[Any], out: Path | None) -> list[Path | None]:
    """A subfolder for each of several models."""
    if not titles or not all(isinstance(title, str) for title in titles):
        raise InputError('Give a name to each model, as in {"Ours": model, "abmil": "abmil"}.')
    if out is None:
        return [None] * len(titles)
    owners: dict[str, str] = {}
    for title in titles:
        other = owners.setdefault(key_of(title), title)
        if other != title:
            raise InputError(
                f"{other!r} and {title!r} would share the folder {out / key_of(title)}. Let their "
                "names differ in a letter or a digit."
            )
    return [out / key for key in owners]


def _coords_of(orders: dict[str, WorkOrder], covariates: Sequence[str]) -> dict[str, str]:
    """A digest of what a fit is given beside that which the fingerprint covers."""
    digests = {}
    for name, order in orders.items():
        parts = [] if order.bags is None or order.is_built_in else order.bags.parts.values()
        arrays = [bags.coords for bags in parts if bags.coords is not None]
        arrays += [column_of(bags, column) for bags in parts for column in covariates]
        stated = (each.name for bags in parts for each in bags.description)
        arrays += [np.array([name]) for name in stated if name in covariates]
        if arrays:
            digests[name] = digest_json([*map(digest_array, arrays)])[:16]
    return digests
