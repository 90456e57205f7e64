"""What a fit found out about a module, and how the module is asked afterwards.

Below, `model` is the `TorchMIL` that holds the module.
"""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

from .batches import Batches
from .devices import CPU
from .module_calls import ModuleCalls
from .objectives import Objective
from .own_modules import own_module
from .passes import Passes
from .positions import coords_of
from .probing import Abilities


@dataclass(frozen=True)
class Network:
    """`usual_size` is that of the made-up bag with which a saved module is checked."""

    objective: Objective
    abilities: Abilities
    link: str
    needs_positions: bool
    has_sparse_adjacency: bool
    usual_size: int

    def passes(self, model: Any) -> Passes:
        calls = ModuleCalls(model.module_, self.objective, model.loss)
        calls.adapter.gives_sparse_adjacency = self.has_sparse_adjacency
        calls.adapter.epoch = model.best_epoch_
        calls.link = self.link
        return Passes(calls, self.abilities, model.max_instances)

    def batches(self, model: Any, bags: Bags) -> Batches:
        return batches_of(model, bags, self.needs_positions)

    def logits(self, model: Any, bags: Bags) -> Array:
        return self.passes(model).logits(self.batches(model, bags))


def batches_of(model: Any, bags: Bags, needs_positions: bool) -> Batches:
    device = next((each.device for each in model.module_.parameters()), CPU)
    coords = coords_of(bags, model.positions) if needs_positions else None
    return Batches(bags, model.scaling_, device, coords, model.precision)


def module_of(model: Any, objective: Objective) -> Any:
    """A new one."""
    given = model.module_parameters
    signature = inspect.signature(model.make_module)
    if "kind" in signature.parameters:
        given.setdefault("kind", objective.kind)
    make = partial(model.make_module, model.instance_shape_, objective.outputs, **given)
    try:
        signature.bind(*make.args, **given)
    except TypeError as error:
        raise InputError(
            "make_module is called with the instance shape, the number of classes and each "
            f"module__ parameter, but: {error}."
        ) from None
    return own_module(make)
