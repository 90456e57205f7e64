"""Fit a fresh clone of a model on one split, and take down what it says about the test bags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from mil_benchmarks.core.arrays import Array
from mil_benchmarks.core.bags import Bags
from mil_benchmarks.core.errors import InputError
from mil_benchmarks.core.pool import Pool

from .predictions import Output


def check_model(model: Any) -> None:
    if isinstance(model, type):
        raise InputError(f"Give a model, not its class: {model.__name__}().")
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"A model needs fit(bags, y) and predict(bags). {model!r} lacks them.")
    if not (hasattr(model, "decision_function") or hasattr(model, "predict_proba")):
        raise InputError("A model needs decision_function(bags) or predict_proba(bags).")


def anonymous(bags: Bags, labels: Array | None = None) -> Bags:
    """Instances and sizes alone, cut off from the pool that holds the other bags."""
    instances = bags._pool if bags._rows is None else Pool(bags.instances)
    return Bags(instances, bags.sizes, labels, feature_names=bags.feature_names)


def fit_and_predict(
    model: Any, train: Bags, scored: Sequence[Bags], *, classes: int, seed: int, instances: bool
) -> list[Output]:
    """One output for each of `scored`; with instance scores if `instances` and the model can."""
    assert train.labels is not None
    labels, train = train.labels, anonymous(train)
    unlabelled = [anonymous(bags) for bags in scored]
    if classes == 2 or getattr(model, "multiclass", False):
        fitted = _fit(model, train, labels, seed)
        return [_output(fitted, bags, classes, instances) for bags in unlabelled]
    columns = []
    for label in range(classes):
        fitted = _fit(model, train, labels == label, seed)
        columns.append([_scores(fitted, bags, 2)[0] for bags in unlabelled])
    tables = (np.column_stack(scores) for scores in zip(*columns, strict=True))
    return [Output(table.max(1), table.argmax(1), table) for table in tables]


def _fit(model: Any, train: Bags, labels: Array, seed: int) -> Any:
    fresh = clone(model, safe=False)
    if hasattr(fresh, "get_params"):
        names = [name for name in fresh.get_params() if name.split("__")[-1] == "random_state"]
        fresh.set_params(**dict.fromkeys(names, seed))
    elif hasattr(fresh, "random_state"):
        fresh.random_state = seed
    fresh.fit(anonymous(train, labels), labels.astype(np.int64))
    return fresh


def _output(model: Any, bags: Bags, classes: int, instances: bool) -> Output:
    score, class_scores = _scores(model, bags, classes)
    prediction = _checked(model, "predict", bags, (len(bags),))
    if not np.isin(prediction, range(classes)).all():
        wrong = np.setdiff1d(prediction, range(classes))[0]
        raise InputError(f"predict must return the labels 0 to {classes - 1}, not {wrong:g}.")
    instance_scores = None
    if instances and hasattr(model, "instance_scores"):
        values = _checked(model, "instance_scores", bags, (int(bags.offsets[-1]),))
        instance_scores = values.clip(-3e38, 3e38).astype(np.float32)
    return Output(score, prediction.astype(np.int64), class_scores, instance_scores)


def _scores(model: Any, bags: Bags, classes: int) -> tuple[Array, Array | None]:
    """A score that rises with the positive class, and one column per class where there are any."""
    table = (len(bags), classes)
    methods = ("class_scores", "predict_proba", *["decision_function"] * (classes > 2))
    method = next((name for name in methods if hasattr(model, name)), None)
    columns = None if method is None else _checked(model, method, bags, table)
    if classes == 2 and hasattr(model, "decision_function"):
        return _checked(model, "decision_function", bags, table[:1]), columns
    assert columns is not None
    if classes == 2 and method == "class_scores":
        # These need not sum to 1, so the second alone may say nothing about the answer.
        return _checked(model, "predict_proba", bags, table)[:, 1], columns
    return columns[:, 1] if classes == 2 else columns.max(1), columns


def _checked(model: Any, method: str, bags: Bags, shape: tuple[int, ...]) -> Array:
    values = np.asarray(getattr(model, method)(bags))
    if values.shape not in (shape, (*shape, 1)):
        raise InputError(f"{method} must return the shape {shape}, not {values.shape}.")
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError(f"{method} must return finite numbers. It gave NaN, infinity or text.")
    return values.reshape(shape).astype(np.float64)
