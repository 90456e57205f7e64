"""A small network in NumPy: two layers on each instance, their maximum and mean, and one more.

There is one for each inner fold, and their scores are averaged.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import Array, mean_per_bag, offsets_of, ranges
from mil_benchmarks.utils.threads import in_threads

from ..pieces import Runs
from ..pooling import largest_per_bag
from .learner import Fitted, Learner, Task

_WIDTH = 64
_MANY_BAGS = 3000
_HEAD_WIDTH = 64
_STAGES = 12
_EPOCHS = 24
_LEAST_STEPS = 40
_MOST_ROWS = 2_000_000
_MOST_DRAWN = 32
_RATE = 0.01
_DECAY = 0.3
_DROPPED = 0.2
_AVERAGED_STEPS = 50
_SCORED_AT_ONCE = 2**15


@dataclass(frozen=True)
class Network(Learner):
    """Each fold has the weights that `_forward` names."""

    folds: list[list[Array]]

    @classmethod
    def fit(cls, inputs: Runs, task: Task) -> Fitted:
        if not task.folds:
            return None
        trainers = [_Trainer(inputs, task, fold) for fold in range(len(task.folds))]

        def stage() -> tuple[Network, list[Array]]:
            scores = in_threads(_Trainer.trained_on, trainers)
            return cls([each.layers_in(each.average.copy()) for each in trainers]), scores

        return task.best_stage(stage() for _ in range(_STAGES))

    def __call__(self, inputs: Runs) -> Array:
        return np.asarray(np.mean([_forward(own, inputs)[0] for own in self.folds], axis=0))


def _forward(layers: list[Array], inputs: Runs, kept: Any = 1) -> tuple[Array, ...]:
    first, first_bias, second, second_bias, head, head_bias, last, last_bias, direct = layers
    inner = _rectified(inputs.rows @ (first * _gain(inputs)), first_bias)
    embedded = _rectified(inner @ second, second_bias)
    highest = largest_per_bag(embedded, inputs.offsets)
    pooled = np.hstack([highest, mean_per_bag(embedded, inputs.offsets)]) * kept
    hidden = _rectified(pooled @ head, head_bias)
    return hidden @ last + last_bias + pooled @ direct, inner, embedded, highest, pooled, hidden


def _rectified(values: Array, bias: Array) -> Array:
    values += bias
    return np.maximum(values, 0, out=values)


def _gain(inputs: Runs) -> float:
    """The vectors have unit length, but a layer expects features of about unit variance."""
    return float(min(inputs.rows.shape[1], 64) ** 0.5)


class _Trainer:
    """AdamW (Loshchilov and Hutter 2019), with a running average of the weights."""

    def __init__(self, inputs: Runs, task: Task, fold: int) -> None:
        self._inputs = inputs
        self._target = task.target
        self._held = np.flatnonzero(task.folds[fold])
        self._seen = np.flatnonzero(~task.folds[fold])
        self._sizes = np.diff(inputs.offsets)
        self._random = np.random.default_rng([task.seed, fold])
        self._batch = min(len(self._seen), int(np.clip(len(self._seen) // 64, 32, 128)))
        drawn = np.minimum(self._sizes, _MOST_DRAWN).mean()
        bags = min(_EPOCHS * len(self._seen), _MOST_ROWS / drawn)
        self._steps_per_stage = max(_LEAST_STEPS, int(bags / self._batch / _STAGES))
        self._step = 0
        width = _WIDTH if len(self._seen) < _MANY_BAGS else 2 * _WIDTH
        outputs = task.target.outputs
        starts = [
            ((inputs.rows.shape[1], width), 0.5 / _gain(inputs)),
            ((width,), 0),
            ((width, width), (2 / width) ** 0.5),
            ((width,), 0),
            ((2 * width, _HEAD_WIDTH), (2 * width) ** -0.5),
            ((_HEAD_WIDTH,), 0),
            ((_HEAD_WIDTH, outputs), 0.03),
            ((outputs,), 0),
            ((2 * width, outputs), 0),
        ]
        self._shapes = [shape for shape, _ in starts]
        drawn_layers = [self._random.normal(0, spread, shape).ravel() for shape, spread in starts]
        self._weights = np.concatenate(drawn_layers, dtype=np.float32)
        self._layers = self.layers_in(self._weights)
        self._momentum = np.zeros_like(self._weights)
        self._squares = np.zeros_like(self._weights)
        self.average = self._weights.copy()

    def layers_in(self, flat: Array) -> list[Array]:
        ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        parts = np.split(flat, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def trained_on(self) -> Array:
        """The held-out scores after one more stage."""
        for _ in range(self._steps_per_stage):
            self._descend(self._slopes(self._random.choice(self._seen, self._batch, False)))
        layers = self.layers_in(self.average)
        count = min(len(self._held), 1 + self._sizes[self._held].sum() // _SCORED_AT_ONCE)
        parts = (self._inputs.of_bags(some) for some in np.array_split(self._held, count))
        return np.vstack([_forward(layers, part)[0] for part in parts])

    def _batch_of(self, bags: Array) -> Runs:
        """A large bag gives evenly spaced instances, from a random start."""
        sizes = self._sizes[bags]
        kept = np.minimum(sizes, _MOST_DRAWN)
        places = ranges(np.zeros_like(kept), kept) + np.repeat(self._random.random(len(bags)), kept)
        rows = (places * np.repeat(sizes / kept, kept)).astype(int)
        starts = np.repeat(self._inputs.offsets[bags], kept)
        return Runs(self._inputs.rows[starts + rows], offsets_of(kept))

    def _slopes(self, bags: Array) -> Array:
        batch = self._batch_of(bags)
        sizes = np.diff(batch.offsets)
        second, head, last, direct = self._layers[2::2]
        is_kept = self._random.random((len(bags), len(head)), np.float32) > _DROPPED
        kept = is_kept / np.float32(1 - _DROPPED)
        scores, inner, embedded, highest, pooled, hidden = _forward(self._layers, batch, kept)
        of_scores = (self._target.loss(scores, bags).slopes / len(bags)).astype(np.float32)
        of_hidden = (of_scores @ last.T) * (hidden > 0)
        of_highest, of_mean = np.hsplit((of_hidden @ head.T + of_scores @ direct.T) * kept, 2)
        of_embedded = np.repeat(of_highest, sizes, axis=0)
        of_embedded *= embedded == np.repeat(highest, sizes, axis=0)
        of_embedded += np.repeat(of_mean / sizes[:, None].astype(np.float32), sizes, axis=0)
        of_embedded *= embedded > 0
        of_inner = of_embedded @ second.T
        of_inner *= inner > 0
        slopes = [
            batch.rows.T @ of_inner * _gain(batch),
            of_inner.sum(0),
            inner.T @ of_embedded,
            of_embedded.sum(0),
            pooled.T @ of_hidden,
            of_hidden.sum(0),
            hidden.T @ of_scores,
            of_scores.sum(0),
            pooled.T @ of_scores,
        ]
        return np.concatenate([each.ravel() for each in slopes])

    def _descend(self, slopes: Array) -> None:
        self._step += 1
        slopes += 1e-15  # It keeps out denormal numbers, which are slow to multiply.
        self._momentum += 0.1 * (slopes - self._momentum)
        self._squares += 0.01 * (slopes * slopes - self._squares)
        rate = _RATE * (1 - 0.99**self._step) ** 0.5 / (1 - 0.9**self._step)
        self._weights *= 1 - _RATE * _DECAY
        self._weights -= rate * self._momentum / (np.sqrt(self._squares) + 1e-7)
        self.average += max(1 / _AVERAGED_STEPS, 3 / (self._step + 2)) * (
            self._weights - self.average
        )
