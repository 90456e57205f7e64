"""One fit of a `TorchMIL`: scale, build, probe and train."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.kinds.metric import Metric
from mil_benchmarks.kinds.metrics import metric_named
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.seeding import generators_restored, seeded

from ..common.scaling import FeatureScaling
from .devices import chosen_device, repeatable
from .instance_pool import InstancePool
from .module_calls import ModuleCalls
from .network import Network, batches_of, module_of
from .objectives import CrossEntropy, Objective, objective_for
from .passes import Passes
from .probing import Probe
from .training import Training
from .validation import Validation

_LARGEST_EXAMPLE = 1024


@dataclass(frozen=True)
class Fit:
    """Of `model`, which is a `TorchMIL`. `kind` names the labels' metrics, as `headline` one."""

    model: Any
    train: Bags
    held_out: Bags | None
    seed: int
    kind: str
    headline: str | None

    def run(self) -> Network:
        """It also gives the model its public attributes."""
        model = self.model
        if model.stop_on != "loss" and self.held_out is None:
            raise InputError(
                f"stop_on={model.stop_on!r} chooses an epoch on held-out bags, and there are none. "
                "Give validation_fraction=0.2."
            )
        objective = self._objective()
        device = chosen_device(model.device)
        pool = InstancePool.of(self.train.store, device, is_halved=model.precision == "bf16")
        read = partial(pool.read_for_scaling, self.train.store.pool)
        model.scaling_ = FeatureScaling.fit(self.train, model.scaling, read)
        try:
            return self._attempts(objective, device, strictly=True)
        except RuntimeError as error:
            if "deterministic" not in str(error):
                raise
            # PyTorch then warns, and names the operation.
            return self._attempts(objective, device, strictly=False)

    def _objective(self) -> Objective:
        labels = np.asarray(self.train.labels)
        kind = self.train.kind
        is_balanced = bool(self.model.class_weight)
        if kind == CLASSES:
            return CrossEntropy.of(labels, len(self.model.classes_), balanced=is_balanced)
        if is_balanced:
            raise InputError(f"class_weight is for classes, not for {kind}. Leave it out.")
        usual = objective_for(kind, labels, has_own_loss=False)
        beside_own = objective_for(kind, labels, has_own_loss=True)
        if type(beside_own) is type(usual):
            return usual
        with generators_restored():
            calls = ModuleCalls(module_of(self.model, usual), usual, self.model.loss)
        return beside_own if calls.has_own_bag_loss else usual

    def _attempts(self, objective: Objective, device: torch.device, *, strictly: bool) -> Network:
        # The second is for a module whose fault showed only after training.
        for may_batch in (True, False):
            with generators_restored(), seeded(self.seed), repeatable(device, strictly=strictly):
                network, is_sound = self._trained(objective, device, may_batch=may_batch)
            if is_sound:
                break
        return network

    def _trained(
        self, objective: Objective, device: torch.device, *, may_batch: bool
    ) -> tuple[Network, bool]:
        """With whether the trained module still takes its bags as it was given them."""
        model = self.model
        model.module_ = module_of(model, objective).to(device)
        if isinstance(model.loss, torch.nn.Module):
            model.loss.to(device)
        calls = ModuleCalls(model.module_, objective, model.loss)
        calls.adapter.epoch = model.epochs  # By then, every part of a loss has been switched on.
        batches = batches_of(model, self.train, calls.adapter.needs_positions)
        probe = Probe(calls, batches)
        abilities = probe.abilities(model.batch_size)
        if not may_batch:
            abilities = replace(abilities, takes_several=False, takes_padding=False)
        training = Training(model, Passes(calls, abilities, model.max_instances), batches)
        model.is_batched_ = training.can_batch
        model.history_, model.best_epoch_ = training.run(self._validation(training), self.seed)
        network = Network(
            calls.objective,
            abilities,
            calls.link,
            calls.adapter.needs_positions,
            calls.adapter.gives_sparse_adjacency,
            usual_size=min(int(self.train.sizes.max()), _LARGEST_EXAMPLE),
        )
        return network, probe.still_holds(abilities)

    def _validation(self, training: Training) -> Validation | None:
        if self.held_out is None:
            return None
        model = self.model
        calls = training.calls
        usual = kind_named(self.kind).headline(calls.objective.outputs)
        metrics = [metric_named(self.headline or usual, self.kind)]
        if model.stop_on not in ("loss", "headline", metrics[0].name):
            metrics.append(metric_named(model.stop_on, self.kind))
        stop_on: Metric | None = None if model.stop_on == "loss" else metrics[-1]
        step = model.batch_size if training.keeps_steps_whole else None
        batches = batches_of(model, self.held_out, calls.adapter.needs_positions)
        return Validation(training.passes, batches, metrics, stop_on, step)
