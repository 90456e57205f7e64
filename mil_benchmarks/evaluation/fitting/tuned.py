"""`Tuned`: any model, with a search of the same size as its rivals'."""

import json
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterSampler

from mil_benchmarks.core import run_memory
from mil_benchmarks.core.bags import Bags, BagsLike, as_bags, replaced
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.kinds.metrics import metric_named
from mil_benchmarks.reference_models import (
    check_installed,
    extras_of,
    get_model,
    inner_splits,
    space_of,
    with_parameters,
)
from mil_benchmarks.utils.errors import InputError, ModelError, whole_number
from mil_benchmarks.utils.fit_context import fitting

from .fits import Fitter, kinds_learned_by
from .one_per_label import output_of
from .scorers import signed_value

Setting = dict[str, Any]
# What the chosen model answers, if it can.
_PASSED_ON = {
    "attention",
    "classes_",
    "decision_function",
    "instance_scores",
    "predict_proba",
    "sets_own_direction",
}


class Tuned(BaseEstimator):  # type: ignore[misc]
    """Tries some settings of a model on its training bags, and fits the best one on all of them.

    Each setting is scored in the benchmark's headline, on its validation bags if it has any.
    Otherwise a fifth of the training bags is held out, or if there are under 200, each of three
    inner folds. Groups stay whole. Of equal settings, the first is taken.

    Parameters
    ----------
    estimator : str or estimator
        A reference model's name, a `TorchMIL` or any scikit-learn estimator over bags.
    trials : int
        The number of settings. The first is the model as it is given, and the others are drawn.
    space : dict, optional
        A list of values, or a SciPy distribution, for each parameter. It is added to the model's
        own space. A list of one value fixes a parameter.
    random_state : int
        It seeds the draws, the held-out bags and the model. `evaluate` sets it.

    Attributes
    ----------
    best_estimator_ : estimator
    best_params_ : dict
    trials_ : list of dict
        For each trial, its `settings`, its `score` or its `error`, and whether it `is_chosen`.

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> result = mb.evaluate(Tuned("pooled-logistic", trials=3), "digits_standard_3")
    >>> result.trials["trial"].tolist()
    [0, 1, 2]
    """

    multiclass = True
    copies_its_input = True
    revision = 1

    def __init__(
        self,
        estimator: Any,
        trials: int = 8,
        space: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = get_model(estimator) if isinstance(estimator, str) else estimator
        self.trials = trials
        self.space = space
        self.random_state = random_state

    @property
    def kinds(self) -> list[str]:
        """The kinds of label that it can learn."""
        return kinds_learned_by(self.estimator)

    @property
    def search_grid(self) -> dict[str, Any]:
        """The whole space: the model's own, and `space`."""
        if not hasattr(self.estimator, "set_params") or isinstance(self.estimator, type):
            raise InputError(
                "Tuned takes a reference model's name, or a scikit-learn estimator such as "
                "TorchMIL(Net)."
            )
        space: dict[str, Any] = space_of(self.estimator) | dict(self.space or {})
        if not space:
            raise InputError(
                f"{type(self.estimator).__name__} has no space of its own. Say what to try, as in "
                'space={"C": [0.1, 1, 10]}.'
            )
        for name, values in space.items():
            if not hasattr(values, "rvs") and (isinstance(values, str) or not np.iterable(values)):
                raise InputError(f"List the values of {name} in space, as in [{values!r}].")
        return space

    @property
    def settings(self) -> list[Setting]:
        """What each trial sets. There are fewer than `trials` if the space has no more."""
        count = whole_number("trials", self.trials, 1)
        space = self.search_grid
        known = self.estimator.get_params()
        fixed = {name: v[0] for name, v in space.items() if not hasattr(v, "rvs") and len(v) == 1}
        default = {name: known[name] for name in space if name in known} | fixed
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The total space of parameters")
            drawn = list(ParameterSampler(space, count, random_state=self.random_state % 2**32))
        for name in space:  # A misspelt name must not pass for failed trials.
            with_parameters(clone(self.estimator), {name: drawn[0][name]}, is_checked=False)
        return [default, *(each for each in drawn if each != default)][:count]

    def fit(
        self,
        bags: BagsLike,
        y: Any = None,
        validation: Bags | None = None,
        headline: str | None = None,
        label_count: int | None = None,
    ) -> Self:
        """Run the trials, and fit the best setting.

        Parameters
        ----------
        bags : Bags, or a list of arrays
        y : array, optional
            By default, `bags.labels`. Classes are numbered from 0.
        validation : Bags, optional
            Labelled bags to choose on.
        headline : str, optional
            The metric to choose on. By default, that of the kind of label.
        label_count : int, optional
            The number of classes or labels. By default, as many as these bags show.

        Returns
        -------
        self
        """
        check_installed(extras_of(self))  # A missing library must not pass for failed trials.
        bags = as_bags(bags)
        labels = np.asarray(bags.labels if y is None else y)
        kind = kind_named(bags.kind)
        width = label_count or _label_count(labels, has_classes=kind.has_classes)
        bags = replaced(bags, labels=labels)
        fitter = Fitter(dict, kind, width, headline or kind.headline(width), self.random_state)
        splits = [(bags, validation)]
        if validation is None:
            splits = inner_splits(bags, self.random_state % 2**31)
        settings = self.settings
        fitters = [replace(fitter, new_model=partial(self._new, each)) for each in settings]
        with run_memory.held():
            trials = [_trial(at, each, splits, validation) for at, each in enumerate(fitters)]
            best = _best_of(trials, metric_named(fitter.headline, kind.name).sign)
            self.best_estimator_ = fitters[best].fit(bags, validation)
        self.best_params_ = settings[best]
        self.trials_ = [
            {"trial": at, "settings": _as_json(settings[at]), **each, "is_chosen": at == best}
            for at, each in enumerate(trials)
        ]
        return self

    def predict(self, bags: BagsLike) -> Any:
        """Predict with the chosen model. Its other methods, such as `predict_proba`, are here too.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        array
        """
        if "best_estimator_" not in vars(self):
            raise InputError("This Tuned is not fitted. Call fit first.")
        return self.best_estimator_.predict(bags)

    def __getattr__(self, name: str) -> Any:
        if name in _PASSED_ON:
            return getattr(vars(self).get("best_estimator_", vars(self).get("estimator")), name)
        if name == "save" and "best_estimator_" in vars(self):
            return self.best_estimator_.save
        raise AttributeError(f"Tuned has no attribute {name!r}")

    def _new(self, setting: Setting) -> Any:
        model = clone(self.estimator)
        seeds = (name for name in model.get_params() if name.split("__")[-1] == "random_state")
        return model.set_params(**dict.fromkeys(seeds, self.random_state) | setting)


def _trial(
    number: int, fitter: Fitter, splits: list[tuple[Bags, Any]], validation: Bags | None
) -> dict[str, Any]:
    """Its `score`, as the mean over the splits that have one, or else its `error`."""
    kind = fitter.kind
    started = time.perf_counter()
    values = []
    try:
        # A trial's warnings are not about the model that is kept.
        with fitting(trial=number), warnings.catch_warnings(action="ignore"):
            for train, held in splits:
                output = output_of(fitter.fit(train, validation), held, kind, fitter.width)
                values.append(signed_value(fitter.headline, kind, np.asarray(held.labels), output))
        if not np.isfinite(values).any():
            raise InputError(f"The held-out training bags are too few to give {fitter.headline}.")
    except Exception as error:  # A setting may break the user's model in any way.
        outcome: dict[str, Any] = {"error": f"{type(error).__name__}: {error}"[:500]}
    else:
        sign = metric_named(fitter.headline, kind.name).sign
        outcome = {"score": sign * float(np.nanmean(values))}
    return outcome | {"seconds": round(time.perf_counter() - started, 3)}


def _best_of(trials: list[dict[str, Any]], sign: float) -> int:
    scored = [at for at, each in enumerate(trials) if "score" in each]
    if not scored:
        raise ModelError(f"All {len(trials)} trials failed. The first: {trials[0]['error']}")
    return max(scored, key=lambda at: sign * trials[at]["score"])


def _label_count(labels: Any, *, has_classes: bool) -> int:
    if not has_classes:
        return int(labels.shape[1]) if labels.ndim > 1 else 1
    if labels.dtype.kind not in "biu" or labels.min() != 0:
        raise InputError(
            "Tuned needs classes that are numbered from 0. Fit it on "
            "Bags.from_arrays(bags, labels), without y."
        )
    return max(2, int(labels.max()) + 1)


def _as_json(setting: Setting) -> str:
    def plain(value: Any) -> Any:
        return (
            value.item()
            if isinstance(value, np.generic)
            else getattr(value, "__name__", repr(value))
        )

    return json.dumps(setting, default=plain, sort_keys=True)
