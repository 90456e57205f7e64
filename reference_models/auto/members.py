"""`Member`: a fitted learner with the blocks that it reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import Array

from .learners.learner import Learner, Task
from .pieces import Runs
from .recipe import Recipe
from .scaler import MILD, Scaler
from .views.view import Blocks

# These are in the instances' own unit, if all columns have the same.
_RAW = ("means", "shapes")


@dataclass(frozen=True)
class Member:
    blocks: list[str]
    scaler: Scaler | None
    learner: Learner

    @classmethod
    def fit(
        cls, recipe: Recipe, blocks: Blocks, task: Task, *, has_one_unit: bool
    ) -> tuple["Member", Array] | None:
        """With its held-out scores. None if it does not apply to these bags."""
        if recipe.blocks[0] not in blocks:
            return None
        names = [name for name in recipe.blocks if name in blocks]
        inputs = _side_by_side(blocks, names)
        scaler = None
        if not isinstance(inputs, Runs):
            is_raw = any(name in _RAW for name in names)
            scaler = Scaler.fit(inputs, MILD if has_one_unit and is_raw else recipe.way)
            inputs = scaler(inputs)
            if not inputs.shape[1]:
                return None
        fitted = recipe.learner.fit(inputs, task)
        return None if fitted is None else (cls(names, scaler, fitted[0]), fitted[1])

    def __call__(self, blocks: Blocks) -> Array:
        inputs = _side_by_side(blocks, self.blocks)
        return self.learner(inputs if self.scaler is None else self.scaler(inputs))


def _side_by_side(blocks: Blocks, names: list[str]) -> Any:
    return blocks[names[0]] if len(names) == 1 else np.hstack([blocks[name] for name in names])


def joined(parts: list[Blocks]) -> Blocks:
    """The blocks of all pieces. Each piece's are freed as they are copied."""
    blocks: Blocks = {}
    for name in list(parts[0]):
        own = [part.pop(name) for part in parts]
        blocks[name] = Runs.joined(own) if isinstance(own[0], Runs) else np.vstack(own)
    return blocks
