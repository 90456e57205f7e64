"""A trained module as plain data. Its code is not in there, and is checked on loading."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array, as_array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.seeding import generators_restored

from .aggregators import Aggregator
from .devices import chosen_device
from .network import Network, module_of
from .objectives import OBJECTIVES
from .probing import Abilities

_FACTS = ("link", "needs_positions", "has_sparse_adjacency", "usual_size")


def described(model: Any, network: Network) -> dict[str, Any]:
    objective = network.objective
    is_ours = isinstance(model.make_module, Aggregator)
    return {
        "own_maker": model.make_module.__name__ if is_ours else None,
        "title": type(model.module_).__name__,
        "weights": {name: as_array(each) for name, each in model.module_.state_dict().items()},
        "objective": [type(objective).__name__, objective.outputs, objective.constants],
        "abilities": asdict(network.abilities),
        "example_logits": _example_logits(model, network),
        **{name: getattr(network, name) for name in _FACTS},
    }


def restored(model: Any, saved: dict[str, Any]) -> Network:
    """It also gives the model its module."""
    name, *arguments = saved["objective"]
    facts = {fact: saved[fact] for fact in _FACTS}
    network = Network(OBJECTIVES[name](*arguments), Abilities(**saved["abilities"]), **facts)
    with generators_restored():
        model.module_ = module_of(model, network.objective)
    advice = "Give the same make_module and module__ parameters as for training."
    try:
        model.module_.load_state_dict({n: torch.tensor(v) for n, v in saved["weights"].items()})
    except RuntimeError as error:
        raise InputError(f"The weights do not fit this module. {advice}\n{error}") from error
    model.module_.to(chosen_device(model.device))
    logits = _example_logits(model, network)
    if not np.allclose(logits, saved["example_logits"], rtol=1e-2, atol=1e-3, equal_nan=True):
        raise InputError(
            f"With these weights, the module does not answer as it did when it was saved. {advice} "
            "It must keep all that it learns in its state_dict."
        )
    return network


def _example_logits(model: Any, network: Network) -> Array:
    """Of a made-up bag, so that the file holds no patient's features."""
    centre, factor = model.scaling_
    size = network.usual_size
    noise = np.random.RandomState(0).random_sample((size, *centre.shape))
    coords = np.column_stack(np.divmod(np.arange(size), 8))
    bag = Bags(centre + noise / np.where(factor > 0, factor, 1), [size], coords=coords)
    return network.logits(model, bag)
