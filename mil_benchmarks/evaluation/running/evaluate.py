"""`evaluate`: run a model through the protocol of some benchmarks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from mil_benchmarks.catalog.loading import open_each
from mil_benchmarks.catalog.targets import Named, Target, resolve
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.reference_models import (
    Decisions,
    check_can_learn,
    check_installed,
    extras_of,
    get_model,
)
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.submission_files import only_writer
from mil_benchmarks.utils.allowances import Allow, checked_allow
from mil_benchmarks.utils.errors import InputError, ModelError, whole_number
from mil_benchmarks.utils.progress import progress
from mil_benchmarks.utils.seeding import generators_restored
from mil_benchmarks.utils.settings import PathLike, environment_restored
from mil_benchmarks.utils.spinning import stop_spinning

from ..encoders.encoder import Encoder
from . import executors
from .controls import usual_controls
from .runs import Plan, Run, folders_for
from .tasks import Task
from .work_orders import Wanted, check_same_bags, order_for

_ALL_REPEATS = 127


@environment_restored()
def evaluate(
    model: Any,
    benchmarks: Named | Iterable[Named],
    *,
    seeds: Iterable[int] = (0,),
    repeats: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    jobs: int = 1,
    threads: int | None = None,
    scheduler: Any = None,
    cache_dir: PathLike | None = None,
    instance_scores: bool | Literal["all"] = True,
    explain: str = "own",
    faithfulness: bool = False,
    keep_models: bool = False,
    save_models: bool = False,
    covariates: str | Sequence[str] = (),
    sensitivity: float | None = None,
    specificity: float | None = None,
    encoder: Encoder | None = None,
    allow: Allow = None,
    **details: Any,
) -> Any:
    """Fit a new model on each split of some benchmarks, and score it on that split's test bags.

    Parameters
    ----------
    model : estimator, factory, str or dict
        A scikit-learn estimator over bags, a function or class that returns a model, or the
        name of a reference model. A dictionary names several, which share the workers and the
        loaded bags. Each gets a subfolder of `out`.
    benchmarks : str, path, Benchmark, or a list of them
        Anything that `load` takes, or a suite.
    seeds : list of int
        The protocol is run once for each. It sets every parameter called `random_state`, and
        seeds the global generators.
    repeats : int, optional
        Run only this many repeats of each protocol.
    out : path, optional
        Save each task there as it finishes, and a submission at the end. The same call later
        does only what is missing.
    overwrite : bool
        Start afresh, and replace the results that `out` holds. Other files are never touched.
    jobs : int
        The number of local processes.
    threads : int, optional
        The threads of each local process. By default, the processes share out the cores.
    scheduler : str or Dask cluster, optional
        Run on Dask distributed.
    cache_dir : path, optional
        Replaces `MIL_BENCHMARKS_CACHE` and the platform's cache folder.
    instance_scores : bool or "all"
        Whether to keep the model's instance scores on the first repeat. True keeps them where
        the true evidence is known, and "all" everywhere. See `Result.instance_scores`.
    explain : "own", "alone", "occlusion", "attention" or "random"
        Where the instance scores come from: the model's `instance_scores`, each instance as a bag
        of its own, the fall of the bag's score without it, the model's `attention`, or chance.
    faithfulness : bool
        Also score each test bag as its instances are removed, which `aopcr` needs.
    keep_models : bool
        Keep the fitted models in `Result.models`. They are not saved in `out`.
    save_models : bool
        Save each fold's model in `out`, for `Predictor`.
    covariates : list of str
        Columns of `bags.meta`. A linear model joins them with the model's scores from five inner
        folds of the training bags. The model itself does not see them.
    sensitivity, specificity : float, optional
        For two classes: predict at the threshold that reaches this share on those inner folds.
    encoder : Encoder, optional
        The model sees its embeddings in place of the instances.
    allow : str or list of str, optional
        Refusals to overrule, by the names that they print. The result says what was allowed.
    **details
        `name`, `authors` and the other fields that `Result.save` takes.

    Returns
    -------
    Result
        Or for a dictionary of models, a dictionary of them.

    Examples
    --------
    >>> evaluate("constant", "digits_standard_3").scores["auroc"].tolist()
    [0.5]
    """
    seeds = checked_seeds(seeds)
    jobs = whole_number("jobs", jobs, 1, 1024)
    repeats = _ALL_REPEATS if repeats is None else whole_number("repeats", repeats, 1)
    threads = None if threads is None else whole_number("threads", threads, 1, 1024)
    allowed = checked_allow(allow)
    folder = None if out is None else Path(out).expanduser()
    if not isinstance(encoder, Encoder | None):
        raise InputError('encoder must be an Encoder, as in Encoder(function, name="my-encoder").')
    has_processes = jobs > 1 or threads is not None
    if scheduler is not None and has_processes:
        raise InputError("Give jobs and threads, or a scheduler, not both.")
    if save_models and folder is None:
        raise InputError("save_models needs a folder. Give out= (--out).")
    wanted = Wanted(
        instance_scores=instance_scores,
        explain=explain,
        faithfulness=faithfulness,
        keep_models=keep_models,
        save_models=save_models,
        decisions=Decisions.of(covariates, sensitivity, specificity),
    )
    targets = resolve(benchmarks)
    with generators_restored():  # Before any encoding, which can take hours.
        runs = [
            Run(each, own_folder, wanted, allowed, own_details, overwrite=overwrite)
            for each, own_folder, own_details in _entrants(model, folder, details, explain, encoder)
        ]
    extras = sorted({extra for run in runs for extra in extras_of(run.sample)})
    if scheduler is None:  # Otherwise it is the workers that need them.
        check_installed(extras)
    stop_spinning()
    if encoder is not None:
        targets = _encoded(targets, encoder, runs, cache_dir, allowed)
    call = uuid4().hex
    plan = Plan()
    has_workers = scheduler is not None or has_processes
    for target in targets:
        order, truth = order_for(
            target, cache_dir, has_workers=has_workers, wanted=wanted, allowed=allowed
        )
        check_same_bags([plan.truths.setdefault(order.name, truth), truth])
        for run in runs:
            check_can_learn(run.sample, truth.kind, truth.width, truth.name)
        wanted.decisions.check_applies(truth.kind, truth.width, truth.name)
        own = order.bags
        if own is not None and not (order.is_built_in or order.change or own.recipe):
            plan.controls[order.name] = usual_controls(own, truth)
        plan.orders[order.name] = replace(order, run=call, workers=jobs)
        plan.benchmarks.append((order.name, target.benchmark))
        counted = min(repeats, target.repeats or repeats)
        splits = [(repeat, fold) for repeat, fold in truth.splits if repeat < counted]
        plan.tasks += [Task(order.name, seed, *split) for seed in seeds for split in splits]
    plan.tasks = list(dict.fromkeys(plan.tasks))
    if not plan.tasks:
        raise InputError("Name at least one benchmark or suite.")
    with generators_restored(), ExitStack() as stack:
        for run in runs:
            if run.folder is not None:
                stack.enter_context(only_writer(run.folder))
            run.describe(plan)
        run_of = {job: run for run in runs for job in run.open(plan)}
        # All models take a benchmark while its bags are loaded.
        places = {name: place for place, name in enumerate(plan.orders)}
        missing = sorted(run_of, key=lambda job: places[job.task.benchmark])
        if scheduler is not None:
            finished = executors.run_on_dask(missing, scheduler, extras)
        elif has_processes:
            finished = executors.run_in_processes(missing, jobs, threads)
        else:
            finished = executors.run_here(missing)
        total = len(plan.tasks) * len(runs)
        with closing(finished):
            shown = progress(finished, "Evaluating", total=total, initial=total - len(missing))
            for job, outcome in shown:
                run_of[job].gatherer.take(outcome)
        if not isinstance(model, Mapping):
            return runs[0].finish(plan)
        return _finished(dict(zip(model, runs, strict=True)), plan)


def _entrants(
    given: Any, out: Path | None, details: dict[str, Any], explain: str, encoder: Encoder | None
) -> Iterator[tuple[Any, Path | None, dict[str, Any]]]:
    """Each model, with its folder and its details."""
    entrants: Iterable[tuple[Any, Path | None, dict[str, Any]]] = [(given, out, details)]
    if isinstance(given, Mapping):
        if "name" in details:
            raise InputError("A dictionary's keys name its models. Leave out name=.")
        named = (details | {"name": title} for title in given)
        entrants = zip(given.values(), folders_for(list(given), out), named, strict=True)
    for model, folder, own in entrants:
        if not isinstance(model, str):
            yield model, folder, own
            continue
        command = [model, *[f"--explain={explain}"] * (explain != "own")]
        # So that it is cited, and can be run again.
        yield get_model(model), folder, ({"command": command} if encoder is None else {}) | own


def _finished(runs: Mapping[str, Run], plan: Plan) -> dict[str, Result]:
    """A model that failed throughout is reported after the others are saved."""
    results = {}
    errors = []
    for title, run in runs.items():
        try:
            results[title] = run.finish(plan)
        except ModelError as error:
            errors.append((title, error))
    for title, cause in errors[:1]:
        raise ModelError(f"{title}: {cause}") from cause
    return results


def _encoded(
    targets: list[Target],
    encoder: Encoder,
    runs: Sequence[Run],
    cache_dir: PathLike | None,
    allowed: Allow,
) -> list[Target]:
    def learnable() -> Iterator[Benchmark]:
        for benchmark in open_each(targets, cache_dir, allowed):
            info = benchmark.declared_info
            for run in runs:
                check_can_learn(run.sample, kind_named(info.kind), len(info.label_names), info.name)
            yield benchmark

    pairs = zip(targets, encoder.apply_each(learnable(), cache_dir), strict=True)
    return [replace(each, entry=None, path=None, benchmark=encoded) for each, encoded in pairs]


def checked_seeds(seeds: Iterable[int]) -> list[int]:
    listed = list(seeds) if isinstance(seeds, Iterable) else []
    if not listed:
        raise InputError(f"seeds must list the seeds, as in [42] or range(3), not {seeds!r}.")
    return list(dict.fromkeys(whole_number("A seed", seed, 0) for seed in listed))
