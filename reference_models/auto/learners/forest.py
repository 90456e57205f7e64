"""Extremely randomised trees (Geurts et al. 2006). Each leaves out some units, and scores them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.threads import in_threads

from ...common.forests import Forest, Tree
from .learner import Fitted, Learner, Task

_TREES = 200
_SEEN_SHARE = 0.65
_MOST_SEEN = 2000
_MOST_OUTPUTS = 16
_MOST_TRIED = 60
# Trees that all agree still leave this much doubt.
_DOUBT = 0.03


@dataclass(frozen=True)
class RandomTrees(Learner):
    forest: Forest
    has_chances: bool

    @classmethod
    def fit(cls, inputs: Array, task: Task) -> Fitted:
        from sklearn.tree import ExtraTreeRegressor

        target = task.target
        if target.outputs > _MOST_OUTPUTS or not task.folds:
            return None
        is_large = len(inputs) > _MOST_SEEN
        units = task.units.max() + 1
        seen_units = max(1, int(units * min(_SEEN_SHARE, _MOST_SEEN / len(inputs))))
        sums = np.zeros_like(target.values)
        votes = np.zeros((len(inputs), 1))

        def grown(seed: int) -> tuple[Tree, Array, Array]:
            is_seen = np.random.RandomState(seed).permutation(units)[task.units] < seen_units
            model = ExtraTreeRegressor(
                max_features=min(_MOST_TRIED, inputs.shape[1], int(2 * inputs.shape[1] ** 0.5)),
                min_samples_leaf=1 if target.has_chances else 3,
                random_state=seed,
            )
            tree = model.fit(inputs[is_seen], target.values[is_seen], check_input=False).tree_
            values = tree.value[:, :, 0].astype(np.float32)
            nodes = (tree.children_left, tree.children_right, tree.feature, tree.threshold, values)
            return nodes, ~is_seen, model.apply(inputs, check_input=False).astype(np.int32)

        seeds = np.random.RandomState(task.seed).randint(2**31, size=_TREES // (1 + is_large))
        trees = in_threads(grown, seeds.tolist())
        for nodes, is_held, leaves in trees:
            sums[is_held] += nodes[-1][leaves[is_held]]
            votes[is_held] += 1
        learner = cls(Forest.of(nodes for nodes, *_ in trees), target.has_chances)
        return learner, learner._scores_of(sums / votes.clip(1))

    def __call__(self, inputs: Array) -> Array:
        return self._scores_of(self.forest.answers(inputs))

    def _scores_of(self, means: Array) -> Array:
        return np.asarray(logit((means + _DOUBT) / (1 + 2 * _DOUBT))) if self.has_chances else means
