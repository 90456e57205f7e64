"""The loop that trains a module."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mil_benchmarks.core.instances import fits_in_memory
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.fit_context import current_fit
from mil_benchmarks.utils.progress import progress

from .augmenting import Augmenter
from .batches import Batches, steps, whole_steps
from .devices import autocast, memory_explained
from .inputs import Inputs
from .module_calls import BAG_LOSS, Losses, total_of
from .optimizers import Schedule, make_optimizer
from .own_modules import own_generators
from .passes import Passes
from .validation import Validation

History = dict[str, list[float]]
# A part of a loss with one of these names gets another in the history.
_TAKEN_NAMES = ("benchmark", "seed", "repeat", "fold", "label", "epoch", "loss", "learning_rate")


class _Part(NamedTuple):
    """Bags whose loss is taken together, and the passes that they take through the module."""

    bags: Array
    passes: list[Inputs]
    targets: Tensor


class Training:
    """Trains the module of `passes` with the settings of `model`, which is a `TorchMIL`."""

    def __init__(self, model: Any, passes: Passes, train: Batches) -> None:
        self.model = model
        self.passes = passes
        self.train = train
        self.calls = passes.calls
        self.module = passes.calls.module
        self.targets = self.calls.objective.targets(np.asarray(train.bags.labels))
        self.weights = self.calls.objective.weights(self.targets)
        self.sizes = train.bags.sizes.clip(1, model.sample)
        abilities = passes.abilities
        self.keeps_steps_whole = abilities.loss_mixes_bags or abilities.mixes_bags
        self.keeps_steps_whole &= model.batch_size > 1
        # An augmentation may mask instances, which then are padding.
        self.can_batch = (
            abilities.takes_padding if model.augment else abilities.can_batch(self.sizes)
        )
        self.augmenter = None if model.augment is None else Augmenter(model.augment)
        self._check_trains_as_written()
        self.optimizer = make_optimizer(model, self.module)
        self.schedule = Schedule(None, self.optimizer, 0, 0)

    def run(self, validation: Validation | None, seed: int) -> tuple[History, int]:
        """Returns the figures by epoch, and the epoch whose weights the module is left with."""
        model = self.model
        numbers = range(1, model.epochs + 1)
        if model.schedule is not None:
            total = sum(len(self._steps(np.random.RandomState([seed, n]))) for n in numbers)
            self.schedule = Schedule(model.schedule, self.optimizer, model.epochs, total)
        rows = []
        best_epoch = model.epochs
        best = None
        best_merit: tuple[float, ...] = (-np.inf,)
        with progress(numbers, "Training", unit="epoch") as epochs:
            for epoch in epochs:
                rate = self.optimizer.param_groups[0].get("lr")
                row = self.epoch(epoch, np.random.RandomState([seed, epoch]))
                row |= {} if validation is None else validation.figures()
                epochs.set_postfix(row, False)
                rows.append(row | {"learning_rate": np.nan if rate is None else float(rate)})
                self._report(epoch, rows[-1])
                if validation is not None and (merit := validation.merit(row)) > best_merit:
                    best_epoch = epoch
                    best_merit = merit
                    best = copy.deepcopy(self.module.state_dict())
                elif model.patience and epoch - best_epoch >= model.patience:
                    break
                self.schedule.after_epoch(row.get("val_loss", row["loss"]))
        if best is not None:
            self.module.load_state_dict(best)
        self.module.zero_grad()
        self.module.eval()
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name, np.nan) for row in rows] for name in names}, best_epoch

    def epoch(self, number: int, random: np.random.RandomState) -> dict[str, float]:
        """Returns the mean of the loss and of its parts. Only that waits for the device."""
        self.module.train()
        self.calls.adapter.epoch = number
        recorded: list[Losses] = []
        loaded = (list(self._parts(step, random)) for step in self._steps(random))
        for parts in self.train.read_ahead(loaded):
            self.optimizer.zero_grad()
            count = sum(len(part.bags) for part in parts)
            # The parts' gradients add up to that of the whole step.
            for part in parts:
                with memory_explained(self._sizes_in(part), self.train.device, is_training=True):
                    losses = self._summed_losses(part)
                    (total_of(losses) / count).backward()
                recorded.append({name: loss.detach() for name, loss in losses.items()})
            if self.model.clip_norm is not None:
                torch.nn.utils.clip_grad_norm_(self.module.parameters(), self.model.clip_norm)
            self.optimizer.step()
            self.schedule.after_step()
            for part in parts:
                self.calls.adapter.after_step(part.passes[0])
        if self.augmenter is not None:
            self.augmenter.check()
        return self._means(recorded, number)

    def _means(self, recorded: list[Losses], epoch: int) -> dict[str, float]:
        names = list(dict.fromkeys(name for losses in recorded for name in losses))
        zero = torch.zeros((), device=self.train.device)
        flat = [losses.get(name, zero).float() for losses in recorded for name in names]
        table = torch.stack(flat).reshape(-1, len(names)).cpu().double().numpy()
        is_lost = ~np.isfinite(table)
        if is_lost.any():
            # One step later, the weights are lost too, and so is every part.
            lost = np.array(names)[is_lost[is_lost.any(1).argmax()]].tolist()
            if len(lost) == len(names):
                raise InputError(f"The loss became NaN in epoch {epoch}. Lower learning_rate.")
            raise InputError(
                f"The loss became NaN in epoch {epoch}, first in its part {' and '.join(lost)}. "
                "Look there for a logarithm of 0 or a division by 0, or lower learning_rate."
            )
        means = (table.sum(0) / len(self.sizes)).tolist()
        titles = [f"{name}_part" if name in _TAKEN_NAMES else name for name in names]
        parts = {} if names == [BAG_LOSS] else dict(zip(titles, means, strict=True))
        return {"loss": sum(means), **parts}

    def _report(self, epoch: int, row: dict[str, float]) -> None:
        if self.model.on_epoch is not None:
            with own_generators(self.train.device):  # So that it cannot change the training.
                self.model.on_epoch({**current_fit(), "epoch": epoch, **row})

    def _steps(self, random: np.random.RandomState) -> list[Array]:
        order = random.permutation(len(self.sizes))
        if self.keeps_steps_whole:
            return whole_steps(order, self.model.batch_size)
        return list(steps(order, self.sizes, self.model.batch_size, self.passes.max_instances))

    def _parts(self, step: Array, random: np.random.RandomState) -> Iterator[_Part]:
        if self.keeps_steps_whole or self.calls.joins_passes:
            runs = [step]
        elif self.can_batch:
            runs = self.passes.runs(step, self.sizes)
        else:
            runs = list(step[:, None])
        # A loss that is one number for all of its bags needs them to have one weight.
        if self.calls.has_own_loss:
            runs = [
                run[self.weights[run] == w] for run in runs for w in np.unique(self.weights[run])
            ]
        for bags in runs:
            passes = [bags] if self.can_batch else list(bags[:, None])
            inputs = [self.train.padded(each, self.model.sample, random) for each in passes]
            yield _Part(bags, inputs, self.train.tensor(self.targets[bags]))

    def _sizes_in(self, part: _Part) -> Array:
        return np.asarray(self.train.bags.sizes[part.bags])

    def _summed_losses(self, part: _Part) -> Losses:
        passes, targets = self._augmented(part)
        weights = self.weights[part.bags]
        with autocast(self.train.device, self.model.precision):
            if self.calls.has_own_loss:
                scale = float(weights[0]) * len(weights)
                return {n: scale * loss for n, loss in self.calls.losses(passes, targets).items()}
            output = self.calls.output(passes[0])
        logits = self.calls.logits_in(output, len(targets))
        return {BAG_LOSS: self.calls.objective.losses(logits, targets) @ self.train.tensor(weights)}

    def _augmented(self, part: _Part) -> tuple[list[Inputs], Tensor]:
        if self.augmenter is None:
            return part.passes, part.targets
        labels = [part.targets] if self.can_batch else part.targets.split(1)
        pairs = [
            self.augmenter.apply(inputs, y, self.calls.adapter.epoch)
            for inputs, y in zip(part.passes, labels, strict=True)
        ]
        passes = [each if self.can_batch else each.without_padding() for each, _ in pairs]
        return passes, torch.cat([y for _, y in pairs])

    def _check_trains_as_written(self) -> None:
        abilities = self.passes.abilities
        title = type(self.module).__name__
        if self.model.batch_size == 1 and abilities.loss_mixes_bags and not abilities.mixes_bags:
            raise InputError(
                f"The loss of {title} compares bags, and a step has one. Raise batch_size."
            )
        if not self.keeps_steps_whole:
            return
        cause = "its loss compares the bags of a step"
        if abilities.mixes_bags:
            cause = "the bags of a step affect each other in it, as they do in BatchNorm"
        problem = f"{title} must be given each step's bags together, because {cause}."
        if not self.can_batch and (abilities.mixes_bags or not self.calls.joins_passes):
            raise InputError(
                f"{problem} But it does not take several bags, or padding changes its answers. Let "
                "it use the mask, and give BatchNorm only x[mask] or replace it with LayerNorm. If "
                "it is meant to see one bag at a time, give batch_size=1."
            )
        if self.calls.has_own_loss and np.ptp(self.weights):
            raise InputError(f"{problem} So class_weight cannot reach its loss. Weigh them there.")
        slots = min(self.model.batch_size + 1, len(self.sizes)) * int(self.sizes.max())
        if not fits_in_memory(4 * slots * int(np.prod(self.train.bags.instance_shape))):
            raise InputError(
                f"{problem} They do not fit in memory. Lower batch_size, or give sample=."
            )
