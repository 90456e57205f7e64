"""`sweep`: several models over the values of one setting."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from mil_benchmarks.catalog.loading import open_target
from mil_benchmarks.catalog.making import make
from mil_benchmarks.catalog.recipes import follows_recipe, made_again
from mil_benchmarks.catalog.targets import Named, Target, resolve_one
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.training_changes import LABEL_NOISE, TRAIN_BAGS, TrainingChange
from mil_benchmarks.evaluation.identity.describe import name_of
from mil_benchmarks.evaluation.running.evaluate import checked_seeds, evaluate
from mil_benchmarks.evaluation.running.work_orders import checked_with_ground_truth
from mil_benchmarks.kinds.metric import Metric
from mil_benchmarks.kinds.metrics import metric_named
from mil_benchmarks.reference_models import Tuned, get_model, with_parameters
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.utils.allowances import checked_allow
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.names import key_of
from mil_benchmarks.utils.settings import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REACHED: dict[str, Callable[[Benchmark], Any]] = {
    "witness_rate": lambda made: made.declared_info.witness_rate,
    "bag_size": lambda made: float(np.concatenate([made.train.sizes, made.test.sizes]).mean()),
    "n_bags": lambda made: len(made.train),
    "balance": lambda made: float(np.mean(np.asarray(made.train.labels))),
}


class Point(NamedTuple):
    """One value of the setting, and the name that its benchmark has in the results."""

    name: str
    asked: Any
    reached: Any
    target: Target
    # What follows each model's name, if the setting is the models'.
    suffix: str = ""


def sweep(
    models: Any,
    benchmark: Named,
    *,
    over: Mapping[str, Iterable[Any]],
    metric: str | None = None,
    seeds: Iterable[int] = (0,),
    repeats: int | None = None,
    out: PathLike | None = None,
    **options: Any,
) -> "Curve":
    """Evaluate several models at each value of one setting.

    Parameters
    ----------
    models : list or dict
        Each is what `evaluate` takes. A dictionary gives them their names.
    benchmark : str, path or Benchmark
    over : dict
        One setting, with its values. `train_bags` and `label_noise` are for any benchmark, and
        leave its test bags as they are. Any other argument of `make` is for one that it made.
        Any other name is a parameter of the models, such as `learning_rate` or `module__k`.
    metric : str, optional
        By default, the headline.
    seeds : list of int
        Each seed also draws its own training bags, or its own flips.
    repeats : int, optional
        Run only this many repeats of the protocol.
    out : path, optional
        Each model gets a folder there. The same call later does only what is missing.
    **options
        For `evaluate`, such as `jobs` or `scheduler`.

    Returns
    -------
    Curve

    Examples
    --------
    >>> curve = sweep(["pooled-logistic"], "digits_standard_3", over={"train_bags": [20, 80]})
    >>> curve.table["train_bags"].tolist()
    [20.0, 80.0]
    """
    setting, values = _one_setting(over)
    named = _named(models)
    seeds = checked_seeds(seeds)
    allowed = checked_allow(options.get("allow"))
    target = resolve_one(benchmark)
    opened = open_target(target, options.get("cache_dir"), allowed)
    ready, truth = checked_with_ground_truth(opened, allowed)
    used = metric_named(metric or truth.headline, truth.kind_name)
    points: list[Point] = []
    entrants = named
    if setting not in _data_settings():
        whole = Target(target.name, target.entry, benchmark=None if target.entry else opened)
        points = [Point(truth.name, v, v, whole, f", {setting} = {v}") for v in values]
        entrants = {
            title + point.suffix: _with_setting(model, setting, point.asked)
            for title, model in named.items()
            for point in points
        }
    for value in () if points else values:
        if setting not in (TRAIN_BAGS, LABEL_NOISE):
            points.append(_made_with(opened, setting, value, allowed))
            continue
        change = TrainingChange(setting, value)
        change.check(ready)
        splits = (split for split in ready.splits() if repeats is None or split.repeat < repeats)
        reached = [change.reached(split, seed, truth.width) for split in splits for seed in seeds]
        own = None if target.entry else opened
        changed = Target(target.name, target.entry, benchmark=own, change=change)
        points.append(Point(f"{truth.name}, {change}", value, float(np.mean(reached)), changed))
    targets: list[Any] = [point.target for point in points]
    results = evaluate(entrants, targets, seeds=seeds, repeats=repeats, out=out, **options)
    return Curve(results, list(named), setting, points, used)


class Curve:
    """What `sweep` found.

    Parameters
    ----------
    results, titles, setting, points, metric
        `sweep` supplies them.

    Attributes
    ----------
    results : dict
        A `Result` for each model, with a benchmark for each value. For a parameter of the models,
        one for each model and value. `report` takes it.

    Examples
    --------
    >>> curve = sweep(["constant"], "digits_standard_3", over={"label_noise": [0, 0.2]})
    >>> curve.table["value"].tolist()
    [0.5, 0.5]
    """

    def __init__(
        self,
        results: dict[str, Result],
        titles: Sequence[str],
        setting: str,
        points: Sequence[Point],
        metric: Metric,
    ) -> None:
        self.results = results
        self._titles = titles
        self._setting = setting
        self._points = points
        self._metric = metric

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model and value of the setting.

        The setting's column has what was reached, and `asked` what was asked for. `low` and `high`
        are the 95% interval of `value`. All three are NaN where some task failed.
        """
        rows = [
            {"model": title, self._setting: point.reached, "asked": point.asked}
            | {"metric": self._metric.name}
            | self._figures(self.results[title + point.suffix], point.name)
            for title in self._titles
            for point in self._points
        ]
        return pd.DataFrame(rows)

    def plot(self, axes: Any = None) -> "Figure":
        """Draw a line for each model, with its intervals. Needs the `plot` extra.

        Parameters
        ----------
        axes : matplotlib.axes.Axes, optional
            By default, a new figure as wide as a journal's column.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from mil_benchmarks.plots.curves import plot_curve

        return plot_curve(self.table, self._setting, self._metric, axes)

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.3f}".format)

    def _figures(self, result: Result, name: str) -> dict[str, float]:
        score = result.scorecard.scores.get(name)
        if score is None or score.unfinished:
            return dict.fromkeys(("value", "low", "high"), np.nan)
        estimate = score.measurement(self._metric.name).estimate
        low, high = estimate.interval()
        return {"value": estimate.value, "low": low, "high": high}


def _one_setting(over: Mapping[str, Iterable[Any]]) -> tuple[str, list[Any]]:
    example = 'as in over={"train_bags": [10, 20, 40]}'
    if not isinstance(over, Mapping) or len(over) != 1:
        raise InputError(f"Sweep over one setting at a time, {example}.")
    ((setting, given),) = over.items()
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = [v.item() if isinstance(v, np.generic) else v for v in given] if is_list else []
    if not values or len({*map(str, values)}) < len(values):
        raise InputError(f"List the values of {setting}, each once, {example}.")
    return setting, values


def _data_settings() -> list[str]:
    of_make = inspect.signature(make).parameters.keys() - {"name", "cache_dir", "allow"}
    return sorted({TRAIN_BAGS, *of_make})


def _with_setting(given: Any, setting: str, value: Any) -> Any:
    if setting.rpartition("__")[2] == "random_state":
        raise InputError("The protocol sets random_state. Give seeds=.")
    if callable(given) and not isinstance(given, type):
        return lambda: _with_setting(given(), setting, value)
    model = get_model(given) if isinstance(given, str) else given() if callable(given) else given
    known = model.get_params() if hasattr(model, "get_params") else {}
    if isinstance(model, Tuned) and setting not in model.get_params(deep=False):
        fixed = {setting.removeprefix("estimator__"): [value]}  # It must not search what is swept.
        return clone(model).set_params(space={**(model.space or {}), **fixed})
    if setting not in known and not (known and "module__" in setting):
        raise unknown_name("setting", setting, [*_data_settings(), *known])
    return with_parameters(clone(model), {setting: value})


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        pairs = [(str(title), model) for title, model in models.items()]
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        names = (getattr(model, "__name__", None) or name_of(model) for model in listed)
        pairs = [(m if isinstance(m, str) else n, m) for n, m in zip(names, listed, strict=True)]
    if not pairs or len({key_of(title) for title, _ in pairs}) < len(pairs):
        raise InputError("Give some models whose names differ. A dictionary names them.")
    return dict(pairs)


def _made_with(benchmark: Benchmark, setting: str, value: Any, allowed: Sequence[str]) -> Point:
    info = benchmark.declared_info
    if not follows_recipe(benchmark):
        raise InputError(
            f"{setting} is an argument of make, which did not make {info.name} as it is now. Any "
            "benchmark takes train_bags and label_noise."
        )
    # The axis shows the rate that was reached.
    allow = [*allowed, *info.allowed, *["inexact_witness_rate"] * (setting == "witness_rate")]
    name = f"{info.name}, {setting} = {value}"
    made = made_again(benchmark, **{setting: value}, name=name, allow=allow)
    reached = _REACHED[setting](made) if setting in _REACHED else value
    return Point(name, value, reached, Target(name, benchmark=made))
