"""`scorer`: any of our metrics, for scikit-learn's searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.kinds.metric import Scored
from mil_benchmarks.kinds.metrics import metric_named, metrics_of
from mil_benchmarks.utils.arrays import Array, as_array

from .model_outputs import ModelOnBags


def scorer(metric: str) -> "Scorer":
    """Make a metric into a scikit-learn scorer, for `scoring=`.

    Parameters
    ----------
    metric : str
        Any metric of the bags' answers, also one that you registered.

    Returns
    -------
    function
        From a fitted model, some bags and their labels to the figure. As in scikit-learn, higher
        is better, so an error such as `mae` is negated.

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> digits = mb.load("digits_standard_3")
    >>> model = mb.reference_models.Constant().fit(digits.train)
    >>> scorer("auroc")(model, digits.test, digits.test.labels)
    0.5
    """
    return Scorer(metric_named(metric).name)


@dataclass(frozen=True)
class Scorer:
    """Without `kind` and `width`, they follow from the bags, the labels and the model."""

    metric: str
    kind: str = ""
    width: int = 0

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        kind = self._kind_of(X, y)
        asked = ModelOnBags(estimator, X)
        labels = as_array(y) if kind.has_classes else kind.stored(y)
        width = labels.shape[1] if labels.ndim > 1 else 1
        if kind.has_classes:
            classes = np.arange(self.width) if self.width else _classes_of(asked, labels, kind)
            asked.number_classes(classes)
            labels = np.searchsorted(classes, labels)
            width = len(classes)
        return signed_value(self.metric, kind, labels, kind.ask(asked, width))

    def _kind_of(self, X: Any, y: Any) -> Kind:
        if self.kind:
            return kind_named(self.kind)
        if isinstance(X, Bags) and self.metric in metrics_of(X.kind):
            return kind_named(X.kind)
        if np.ndim(y) > 1:
            return kind_named("multilabel")
        return kind_named(metric_named(self.metric).kinds[0])


def signed_value(metric: str, kind: Kind, labels: Array, output: ModelOutput) -> float:
    """Higher is better."""
    of_kind = metric_named(metric, kind.name)
    scored = Scored(labels, *output[:3], folds=np.zeros(len(labels), np.int64))
    return of_kind.sign * float(of_kind.value(scored))


def _classes_of(asked: ModelOnBags, labels: Array, kind: Kind) -> Array:
    classes = np.union1d(labels, labels if asked.classes is None else asked.classes)
    # A grade that none of these bags has still counts as a step.
    return np.arange(classes[-1] + 1) if "ordinal" in kind.lineage else classes
