"""A model's output, lined up with a benchmark's `GroundTruth`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.kinds.metric import Scored
from mil_benchmarks.utils.arrays import Array, ranges

from .ground_truth import GroundTruth

# The model's order and three random ones; the whole bag and ten steps of removal.
REMOVAL_SHAPE = (4, 11)
# Scores are compared with these, so rounding must not move a score onto one.
_THRESHOLDS = (0.0, 0.5, 1.0)


@dataclass
class RepeatPredictions:
    """One repeat of a benchmark with one seed. Scores that were not given are NaN."""

    ground_truth: GroundTruth
    seed: int
    repeat: int
    score: Array = field(init=False)
    prediction: Array = field(init=False)
    class_scores: Array | None = None
    instance_scores: Array | None = None
    removal_scores: Array | None = None
    # The rows of each of `fit_records`' tables.
    records: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        truth = self.ground_truth
        self.score = np.full(len(truth.ids), np.nan)
        self.prediction = truth.kind.blank_predictions(len(truth.ids), truth.width)

    @property
    def key(self) -> tuple[str, int, int]:
        return self.ground_truth.name, self.seed, self.repeat

    @property
    def given(self) -> Array:
        return np.asarray(~np.isnan(self.score))

    @property
    def is_whole(self) -> bool:
        return bool(self.given[self.ground_truth.tested(self.repeat)].all())

    def output(self, bags: Array) -> ModelOutput:
        """Of these bags, without their instances."""
        whole = ModelOutput(
            self.score, self.prediction, self.class_scores, None, self.removal_scores
        )
        return whole.of_bags(bags)

    def check_agreement(self, where: str, allowed: Collection[str]) -> None:
        """Over all folds, because one of a few bags is too small to show a contradiction."""
        self.ground_truth.kind.check_agreement(self.output(self.given), where, allowed)

    def scored(self) -> Scored:
        truth = self.ground_truth
        tested = truth.tested(self.repeat)
        output = self.output(tested)
        per_instance: list[Array | None] = [None] * 3
        if self.instance_scores is not None:
            rows = np.repeat(tested, truth.sizes)
            known = (truth.instance_labels, self.instance_scores, truth.evidence)
            per_instance = [None if values is None else values[rows] for values in known]
        return Scored(
            labels=truth.labels[tested],
            score=output.score,
            prediction=output.prediction,
            class_scores=output.class_scores,
            folds=truth.ranked_folds[self.repeat, tested],
            groups=None if truth.groups is None else truth.groups[tested],
            sizes=truth.sizes[tested],
            instance_labels=per_instance[0],
            instance_scores=per_instance[1],
            evidence=per_instance[2],
            removal_scores=output.removal_scores,
        )

    def fill(self, bags: Array, output: ModelOutput) -> None:
        truth = self.ground_truth
        self.score[bags] = output.score
        self.prediction[bags] = output.prediction
        if output.class_scores is not None:
            if self.class_scores is None:
                self.class_scores = np.full((len(self.score), truth.width), np.nan)
            self.class_scores[bags] = output.class_scores
        if output.instance_scores is not None:
            self.fill_instances(
                ranges(truth.offsets[bags], truth.sizes[bags]), output.instance_scores
            )
        if output.removal_scores is not None:
            self.removals()[bags] = output.removal_scores

    def round_class_scores(self) -> None:
        """Round a built-in benchmark's class scores, which take most of a submission's room.

        Where bags have groups, they stay exact: rounding could break a tie between groups' means.
        """
        truth = self.ground_truth
        may_round = truth.entry and truth.kind.has_classes and truth.groups is None
        if may_round and self.class_scores is not None:
            self.class_scores = _rounded_in_order(self.class_scores)

    def fill_instances(self, rows: Array, scores: Array) -> None:
        if self.instance_scores is None:
            self.instance_scores = np.full(self.ground_truth.offsets[-1], np.nan)
        self.instance_scores[rows] = scores

    def removals(self) -> Array:
        """`removal_scores`, to be filled."""
        if self.removal_scores is None:
            self.removal_scores = np.full((len(self.score), *REMOVAL_SHAPE), np.nan)
        return self.removal_scores


def _rounded_in_order(scores: Array) -> Array:
    """Round to single precision, except for the scores that would then tie with another."""
    distinct = np.unique(np.append(scores, _THRESHOLDS))
    with np.errstate(over="ignore"):
        singles, counts = np.unique(distinct.astype(np.float32), return_counts=True)
        rounded = scores.astype(np.float32)
    stays_exact = np.isin(rounded, singles[counts > 1]) | np.isinf(rounded)
    return np.where(stays_exact, scores, rounded)
