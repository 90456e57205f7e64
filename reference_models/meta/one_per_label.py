"""`OnePerLabel`: binary models that together predict several classes or labels."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.core.bags import Bags, BagsLike, as_bags
from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.kinds.kind import Kind
from mil_benchmarks.utils.arrays import Array

from .model_outputs import ModelOnBags

# The log-odds that stand for "never" beside other models' margins.
_NEVER = -30.0


class Unvaried(NamedTuple):
    """Stands for the model of a class or label that all training bags lack, or all have."""

    label: int


@dataclass(repr=False, eq=False)
class OnePerLabel:
    """A fitted model for each class against the rest, or for each label.

    `estimators_` has them in the order of `classes_`.
    """

    estimators_: list[Any]
    kind_: str

    @property
    def classes_(self) -> Array:
        return np.arange(len(self.estimators_))

    def __repr__(self) -> str:
        return f"OnePerLabel({len(self.estimators_)} x {type(self.estimators_[0]).__name__})"

    def predict(self, bags: BagsLike) -> Array:
        """Each bag's class, or a 0 or 1 for each of its labels."""
        return self.output(as_bags(bags)).prediction

    def decision_function(self, bags: BagsLike) -> Array:
        """A column of scores for each class or label."""
        return np.asarray(self.output(as_bags(bags)).class_scores)

    @property
    def predict_proba(self) -> Any:
        """If the models have it. For classes, each row is scaled to add up to 1."""
        methods = [
            partial(_certain, each.label) if isinstance(each, Unvaried) else each.predict_proba
            for each in self.estimators_
        ]

        def predict_proba(bags: BagsLike) -> Array:
            chances = np.column_stack([method(bags)[:, 1] for method in methods])
            if not kind_named(self.kind_).has_classes:
                return chances
            chances = chances.clip(1e-300)
            return np.asarray(chances / chances.sum(1, keepdims=True))

        return predict_proba

    def output(self, bags: Bags) -> ModelOutput:
        kind = kind_named(self.kind_)
        binary = kind_named(CLASSES)
        outputs = []
        for each in self.estimators_:
            asked = ModelOnBags(each, bags)
            if isinstance(each, Unvaried):
                outputs.append(self._unvaried_output(each.label, len(bags)))
            elif kind.has_classes:  # The highest score decides, so predictions are not needed.
                outputs.append(ModelOutput(binary.ask_scores(asked, 2)[0], np.empty(0)))
            else:
                outputs.append(binary.ask(asked, 2))
        return kind.of_binary_answers(outputs)

    def _unvaried_output(self, label: int, count: int) -> ModelOutput:
        """On the other models' scale."""
        score = float(label)
        if any(hasattr(each, "decision_function") for each in self.estimators_):
            score = -_NEVER if label else _NEVER
        return ModelOutput(np.full(count, score), np.full(count, label))


def _certain(label: int, bags: BagsLike) -> Array:
    return np.tile([1.0 - label, label], (len(as_bags(bags)), 1))


def per_label_in(model: Any) -> OnePerLabel | None:
    """The model, or the one that it chose, if that is one for each label."""
    chosen = getattr(model, "best_estimator_", model)
    return chosen if isinstance(chosen, OnePerLabel) else None


def output_of(model: Any, bags: Bags, kind: Kind, width: int) -> ModelOutput:
    per_label = per_label_in(model)
    if per_label:
        return per_label.output(bags)
    return kind.ask(ModelOnBags(model, bags), width)


def scores_of(model: Any, bags: Bags, kind: Kind, width: int) -> tuple[Array, Array | None]:
    per_label = per_label_in(model)
    if per_label:
        output = per_label.output(bags)
        return output.score, output.class_scores
    return kind.ask_scores(ModelOnBags(model, bags), width)
