"""A fitted `TorchMIL` as a file. Its module's code is not in there, and is checked on loading."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.utils.arrays import Array, as_array
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.seeding import generators_restored
from mil_benchmarks.utils.settings import PathLike

from ..model_files import reading_model, restore_labels, write_model
from .aggregators import Aggregator, aggregator_saved_as
from .devices import chosen_device
from .objectives import OBJECTIVES
from .probing import Abilities
from .scaling import FeatureScaling

_WEIGHTS = "weights."
_FIRST_ILRA = {"module__rank": 2, "module__layer_norm": False}
_ATTRIBUTES = (
    "history_",
    "best_epoch_",
    "is_batched_",
    "_needs_positions",
    "_has_sparse_adjacency",
    "_usual_size",
)


def save(model: Any, path: PathLike) -> None:
    weights = {_WEIGHTS + name: as_array(each) for name, each in model.module_.state_dict().items()}
    arrays = {
        **weights,
        **model.scaling_._asdict(),
        "constants": model._objective.constants,
        "example_logits": _example_logits(model),
    }
    is_ours = isinstance(model.make_module, Aggregator)
    write_model(
        model,
        path,
        arrays,
        own_maker=model.make_module.__name__ if is_ours else None,
        module=type(model.module_).__name__,
        link=model._link,
        objective=[type(model._objective).__name__, model._objective.outputs],
        abilities=asdict(model._abilities),
        attributes={name: getattr(model, name) for name in _ATTRIBUTES},
    )


def load(cls: Any, path: PathLike, make_module: Any, changes: dict[str, Any]) -> Any:
    with reading_model(path, cls) as (header, arrays):
        make_module = make_module or aggregator_saved_as(header["own_maker"])
        if make_module is None:
            raise InputError(
                f"The file holds the weights of {header['module']}, and no code. Give make_module= "
                "(--module package.module:Name), as it was for training."
            )
        if header["own_maker"] == "ilra" and header["format_version"] < 3:
            header["parameters"] = _FIRST_ILRA | header["parameters"]
        # The device of training need not be here.
        model = cls(make_module, **header["parameters"] | {"device": "auto"} | changes)
        restore_labels(model, header)
        for name in _ATTRIBUTES:
            setattr(model, name, header["attributes"][name])
        model._link = header.get("link", "")
        model.scaling_ = FeatureScaling(arrays["centre"], arrays["factor"])
        objective, outputs = header["objective"]
        model._objective = OBJECTIVES[objective](outputs, arrays["constants"])
        model._abilities = Abilities(**header["abilities"])
        expected = arrays["example_logits"]
    with generators_restored():
        model.module_ = model._own_module(model.instance_shape_)
    weights = {
        name.removeprefix(_WEIGHTS): torch.tensor(each)
        for name, each in arrays.items()
        if name.startswith(_WEIGHTS)
    }
    advice = "Give the same make_module and module__ parameters as for training."
    try:
        model.module_.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"The weights do not fit this module. {advice}\n{error}") from error
    model.module_.to(chosen_device(model.device))
    if not np.allclose(_example_logits(model), expected, rtol=1e-2, atol=1e-3, equal_nan=True):
        raise InputError(
            f"With these weights, the module does not answer as it did when it was saved. {advice} "
            "It must keep all that it learns in its state_dict."
        )
    return model


def _example_logits(model: Any) -> Array:
    """Of a made-up bag, so that the file holds no patient's features."""
    centre, factor = model.scaling_
    size = model._usual_size
    noise = np.random.RandomState(0).random_sample((size, *centre.shape))
    coords = np.column_stack(np.divmod(np.arange(size), 8))
    bag = Bags(centre + noise / np.where(factor > 0, factor, 1), [size], coords=coords)
    return np.asarray(model._logits(bag))
