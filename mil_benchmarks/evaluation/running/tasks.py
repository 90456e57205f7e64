"""A task is one split with one seed. It can run in any process that has the package."""

import sys
import traceback
import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.core import run_memory
from mil_benchmarks.core.bags import Bags, large_bags_named, replaced
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.described_bags import encoded, encoding_for
from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.reference_models import (
    Adjustment,
    Decisions,
    Fitter,
    Tuned,
    column_of,
    has_too_few_groups,
    history_of,
    output_of,
    per_label_in,
)
from mil_benchmarks.scoring.manifest import Setup
from mil_benchmarks.utils.errors import (
    DownloadError,
    InputError,
    MilBenchmarksError,
    RunStoppingError,
)
from mil_benchmarks.utils.fit_context import fitting
from mil_benchmarks.utils.frameworks import keep_triton_from_crashing, share_gpu_memory
from mil_benchmarks.utils.seeding import has_torch_drawn, seeded

from ..explainers import Explainer
from ..identity.describe import best_params_of
from ..identity.model_maker import ModelMaker
from ..identity.shared_state import outside_state_guarded
from ..saving.saved_models import packed
from .fit_costs import MemoryWatch, Stopwatch, size_and_arithmetic
from .machine import SetupWatch
from .shuffled import Shuffled
from .work_orders import Wanted, WorkOrder

# Fields of the manifest, each of which lists the benchmarks that were fitted so.
WAYS_OF_FITTING = ("one_per_label", "few_groups")
COSTS = "costs"
_MOST_CHECKED_BAGS = 1000


class Task(NamedTuple):
    benchmark: str
    seed: int
    repeat: int
    fold: int

    @property
    def repeat_key(self) -> tuple[str, int, int]:
        """The `key` of the `RepeatPredictions` that this task is a fold of."""
        return self.benchmark, self.seed, self.repeat

    def __str__(self) -> str:
        return f"{self.benchmark} (seed {self.seed}, repeat {self.repeat}, fold {self.fold})"


@dataclass(frozen=True)
class TaskResult:
    """`details` is plain data about the fit."""

    task: Task
    output: ModelOutput
    seconds: float
    cpu_seconds: float
    warnings: list[str]
    setup: Setup
    best_params: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    saved_model: bytes | None = None
    model: Any = None


@dataclass(frozen=True)
class TaskFailure:
    """`lacks_source` says that the benchmark's source could not be downloaded.

    `stops_run` says that no later task can be trusted.
    """

    task: Task
    message: str
    details: str = ""
    lacks_source: bool = False
    stops_run: bool = False


def run_task(maker: ModelMaker, order: WorkOrder, task: Task) -> TaskResult | TaskFailure:
    share_gpu_memory()
    if "tensorflow" in sys.modules:
        keep_triton_from_crashing()
    try:
        return _result_of(maker, order, task)
    except MilBenchmarksError as error:
        return TaskFailure(
            task,
            str(error),
            traceback.format_exc(),
            lacks_source=isinstance(error, DownloadError),
            stops_run=isinstance(error, RunStoppingError),
        )
    except Exception as error:
        return TaskFailure(task, f"{type(error).__name__}: {error}", traceback.format_exc())


def _result_of(maker: ModelMaker, order: WorkOrder, task: Task) -> TaskResult:
    # A worker is sent the bags again with each task. What it keeps is about their first copy.
    memory = run_memory.hold((order.run, order.name), order.workers)
    benchmark = memory.general.setdefault("benchmark", order.benchmark())
    # `seeded` admits one thread at a time, which the record of warnings needs as well.
    with (
        seeded(task.seed),
        warnings.catch_warnings(record=True) as caught,
        fitting(**task._asdict()),
        large_bags_named(*benchmark.parts.values()),
    ):
        warnings.simplefilter("always", UserWarning)
        watch = SetupWatch()
        stopwatch = Stopwatch()
        had_torch = "torch" in sys.modules
        model, adjustment, outputs, costs = _outputs(maker, benchmark, order, task)
        if not had_torch and has_torch_drawn():
            # The model imported torch itself, too late to be seeded.
            model, adjustment, outputs, costs = _outputs(maker, benchmark, order, task)
        seconds, cpu_seconds = stopwatch.read()
        if task.repeat == 0:
            tested = benchmark.parts.get("all") or benchmark.test
            costs |= size_and_arithmetic(model, tested)
    train = benchmark.split(task.repeat, task.fold).train
    output = ModelOutput.joined(outputs)
    order.kind.check_agreement(output, type(model).__name__, order.allowed)
    warned = [str(w.message)[:300] for w in caught if issubclass(w.category, UserWarning)]
    return TaskResult(
        task,
        output,
        seconds,
        cpu_seconds,
        warnings=list(dict.fromkeys(warned)),
        setup=watch.setup(),
        best_params=best_params_of(model),
        details={
            "one_per_label": per_label_in(model) is not None,
            "few_groups": order.shows_groups and has_too_few_groups(train),
            COSTS: costs if task.repeat == 0 else {},
            "history": history_of(model),
            "trials": model.trials_ if isinstance(model, Tuned) else [],
        },
        saved_model=packed(model, adjustment) if order.wanted.save_models else None,
        model=model if order.wanted.keep_models else None,
    )


def _outputs(
    maker: ModelMaker, benchmark: Benchmark, order: WorkOrder, task: Task
) -> tuple[Any, Adjustment, list[ModelOutput], dict[str, float]]:
    split = benchmark.split(task.repeat, task.fold)
    kind = order.kind
    width = len(benchmark.declared_info.label_names)
    if order.change is not None:
        split = order.change.apply(split, task.seed, width)
    train = split.train
    validation = split.validation
    scored = [train, split.test] if order.scores_training else [split.test]
    shuffled = []
    if not order.is_built_in:  # Those were shuffled when they were built.
        # Not drawn from the task's seed, so that only the model can make two seeds differ.
        random = np.random.RandomState([task.repeat, task.fold, len(train)])
        train = Shuffled(train, random).bags
        shuffled = [Shuffled(bags, random) for bags in scored]
        scored = [each.bags for each in shuffled]
        validation = None if validation is None else Shuffled(validation, random).bags
    elif not order.shows_groups:
        train = replaced(train, groups=None)
    memory = MemoryWatch() if task.repeat == 0 else None
    stopwatch = Stopwatch()
    for name in order.wanted.decisions.covariates:
        column_of(split.test, name)
    fitter = Fitter(partial(maker.new, task.seed), kind, width, order.headline, task.seed)
    model, adjustment = fitted(maker, fitter, train, validation, order.wanted.decisions)
    costs = dict(zip(("training_seconds", "training_cpu_seconds"), stopwatch.read(), strict=True))
    if adjustment.encoding:
        train, *scored = (encoded(bags, adjustment.encoding) for bags in (train, *scored))
    outputs = []
    for bags in scored:
        stopwatch = Stopwatch()
        output = output_of(model, bags, kind, width)
        seconds, cpu_seconds = stopwatch.read()
        costs["seconds_per_bag"] = seconds / len(bags)
        costs["cpu_seconds_per_bag"] = cpu_seconds / len(bags)
        costs |= memory.peaks() if memory else {}
        if order.scores_instances and task.repeat == 0:
            output = _explained(
                Explainer(model, bags, output, kind, width), order.wanted, task.seed
            )
        outputs.append(adjustment.applied(output, bags, kind, width))
    if not getattr(model, "sets_own_direction", False):
        kind.check_against_training(
            np.asarray(train.labels)[:_MOST_CHECKED_BAGS],
            lambda: output_of(model, train[:_MOST_CHECKED_BAGS], kind, width),
            type(model).__name__,
            order.allowed,
        )
    if shuffled:
        outputs = [each.in_given_order(own) for each, own in zip(shuffled, outputs, strict=True)]
    return model, adjustment, outputs, costs


def fitted(
    maker: ModelMaker, fitter: Fitter, train: Bags, validation: Bags | None, decisions: Decisions
) -> tuple[Any, Adjustment]:
    """A new model, and what becomes of the bags before it and of its answers after it."""
    encoding = None
    if train.has_words_or_gaps and not getattr(maker.sample(), "knows_columns", False):
        encoding = encoding_for(train)
        train = encoded(train, encoding)
        validation = None if validation is None else encoded(validation, encoding)
    if maker.guards_state:
        fitter = replace(fitter, guard=outside_state_guarded)
    model = fitter.fit(train, validation)
    return model, replace(decisions.learned(model, fitter, train, validation), encoding=encoding)


def _explained(explainer: Explainer, wanted: Wanted, seed: int) -> ModelOutput:
    scores = explainer.instance_scores(wanted.explain, seed)
    output = explainer.output._replace(instance_scores=scores)
    if not wanted.faithfulness:
        return output
    if scores is None:
        raise InputError('The model has no instance_scores. Give explain="alone" or "occlusion".')
    return output._replace(removal_scores=explainer.removal_scores(scores, wanted.explain))
