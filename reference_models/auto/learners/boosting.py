"""LightGBM (Ke et al. 2017) with small trees: a model for each inner fold, averaged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import needs_extra
from mil_benchmarks.utils.threads import in_threads

from ...common.forests import Forest, Tree
from .learner import Fitted, Learner, Task

_STAGE = 25
_MOST_ROUNDS = 600
_MOST_CELLS_PER_ROUND = 2_000_000
_MOST_SCORES = 150_000
_MANY_BAGS = 5000


@dataclass(frozen=True)
class Boosting(Learner):
    """The trees of each output are kept as plain arrays, so it answers without LightGBM."""

    forests: list[Forest]

    @classmethod
    def fit(cls, inputs: Array, task: Task) -> Fitted:
        with needs_extra("auto"):
            import lightgbm

        outputs = task.target.outputs
        if not task.folds or (outputs > 3 and task.target.values.size > _MOST_SCORES):
            return None
        parameters = _parameters(len(inputs), inputs.shape[1], outputs) | {"seed": task.seed}
        binned = lightgbm.Dataset(inputs, params=parameters).construct()
        if not any(binned.feature_num_bin(at) for at in range(inputs.shape[1])):
            return None
        folds = [
            _Fold(lightgbm.Booster(parameters, binned.subset(seen)), inputs[is_held], seen, task)
            for is_held in task.folds
            for seen in [np.flatnonzero(~is_held).tolist()]
        ]
        stages = (
            (rounds + _STAGE, in_threads(_Fold.trained_on, folds))
            for rounds in range(0, _MOST_ROUNDS, _STAGE)
        )
        rounds, held = task.best_stage(stages)
        trees = [tree for fold in folds for tree in fold.booster.dump_model(rounds)["tree_info"]]
        of_outputs = (trees[at::outputs] for at in range(outputs))
        forests = [Forest.of(_nodes(t, len(own) / len(folds)) for t in own) for own in of_outputs]
        return cls(forests), held

    def __call__(self, inputs: Array) -> Array:
        return np.column_stack([forest.answers(inputs) for forest in self.forests])


def _parameters(bags: int, width: int, outputs: int) -> dict[str, Any]:
    affordable = _MOST_CELLS_PER_ROUND / (bags * width * outputs)
    return {
        "objective": "none",
        "num_class": outputs,
        "learning_rate": 0.06 if bags < _MANY_BAGS else 0.1,
        "num_leaves": int(np.clip(bags / 1000, 6, 32)),
        "feature_fraction": min(1, max(min(0.15, affordable), 4 / width)),
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "min_data_in_leaf": int(np.clip(bags / 60, 3, 30)),
        "lambda_l2": 1.0,
        "max_bin": 31 if width > 200 else 127,
        "min_data_in_bin": 1,
        "force_col_wise": True,
        # The folds have a thread each, so the number of cores changes no sum's order.
        "num_threads": 1,
        "verbose": -1,
    }


class _Fold:
    def __init__(self, booster: Any, held: Array, seen: list[int], task: Task) -> None:
        self.booster = booster
        self._held = held
        self._seen = np.array(seen)
        self._target = task.target
        self._scores = np.zeros((len(held), task.target.outputs))

    def trained_on(self) -> Array:
        """The held-out scores after one more stage."""
        self.booster.reset_parameter({"verbose": -1})  # Each thread has its own level.
        start = self.booster.current_iteration()
        for _ in range(_STAGE):
            self.booster.update(fobj=self._slopes)
        if self.booster.current_iteration() > start:
            added = self.booster.predict(self._held, start, raw_score=True, num_threads=1)
            self._scores = self._scores + added.reshape(self._scores.shape)
        return self._scores

    def _slopes(self, scores: Array, _: Any) -> tuple[Array, Array]:
        loss = self._target.loss(scores.reshape(len(self._seen), -1), self._seen)
        return loss.slopes.reshape(scores.shape), loss.curvatures.reshape(scores.shape)


def _nodes(tree: dict[str, Any], factor: float) -> Tree:
    """A forest takes the mean of its trees, so `factor` turns that into their sum."""
    nodes = [tree["tree_structure"]]
    rows = []
    for node in nodes:
        if "leaf_value" in node:
            rows.append((0, 0, -1, 0.0, factor * node["leaf_value"]))
            continue
        place = len(nodes)
        rows.append((place, place + 1, node["split_feature"], node["threshold"], 0.0))
        nodes += [node["left_child"], node["right_child"]]
    left, right, features, thresholds, values = map(np.array, zip(*rows, strict=True))
    return left, right, features, thresholds, values
