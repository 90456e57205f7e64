"""What a submission records about a model and the machine, as plain data."""

import math
import platform
import re
import sys
from typing import Any

import numpy as np

from mil_benchmarks.utils.digests import digest_array

from .model_maker import is_fitted
from .object_digests import Digester

CODE = "the model's code"


def identity_of(model: Any) -> dict[str, Any]:
    """The class and the parameters. The seed belongs to the task, so it is left out."""
    parameters = {name: _plain(value) for name, value in _parameters(model).items()}
    return {"model": _qualified(type(model)), "parameters": parameters}


def digests_of(model: Any) -> dict[str, str | None]:
    """A digest of each thing that `identity_of` cannot spell out, or None where there is none.

    These are parameters such as functions and plain objects, and the code of the user's classes.
    """
    digester = Digester()
    digester.note_class(type(model))
    digests = {
        name: digester.digest(value)
        for name, value in _parameters(model).items()
        if not _is_spelt_out(value, digester)
    }
    if not hasattr(model, "__dict__") or (hasattr(model, "get_params") and is_fitted(model)):
        digests["the model's state"] = digester.digest(model)
    if digester.own_classes:
        digests[CODE] = digester.digest_of_classes()
    return digests


def search_grid_of(model: Any) -> Any:
    grid = getattr(model, "search_grid", None) or getattr(model, "param_grid", None)
    return _plain(grid or {})


def hardware(threads: int) -> str:
    return f"{platform.system()} {platform.machine()}, {threads} CPU threads"


def gpu_in_use() -> str:
    """The name of the GPU that this process has computed on, or nothing."""
    if torch := sys.modules.get("torch"):
        if torch.cuda.is_initialized() and torch.cuda.max_memory_allocated():
            return str(torch.cuda.get_device_name())
        if torch.backends.mps.is_available() and torch.mps.current_allocated_memory():
            return "Apple GPU"
    if (tf := sys.modules.get("tensorflow")) and (gpus := tf.config.get_visible_devices("GPU")):
        return str(tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU"))
    if keras_backend() == "jax" and (device := sys.modules["jax"].devices()[0]).platform != "cpu":
        return str(device.device_kind)
    return ""


def keras_backend() -> str:
    """What Keras runs on in this process, or nothing if it is not imported."""
    return str(keras.backend.backend()) if (keras := sys.modules.get("keras")) else ""


def threads_in(hardware: str) -> int | None:
    """The threads of each task, if `hardware` wrote this text."""
    match = re.search(r", ([1-9]\d{0,2}) CPU threads", hardware)
    return int(match[1]) if match else None


def _parameters(model: Any) -> dict[str, Any]:
    is_estimator = hasattr(model, "get_params")
    values = model.get_params(deep=False) if is_estimator else getattr(model, "__dict__", {})
    return {name: value for name, value in values.items() if name != "random_state"}


def _is_spelt_out(value: Any, digester: Digester) -> bool:
    """Whether `_plain` keeps all that there is to know about `value`."""
    if value is None or isinstance(value, bool | int | float | str | range | np.number | np.bool_):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufU"
    if isinstance(value, list | tuple):
        return all(_is_spelt_out(item, digester) for item in value)
    if isinstance(value, dict):
        return _is_spelt_out(list(value.items()), digester)
    if hasattr(value, "get_params") and not isinstance(value, type) and not is_fitted(value):
        digester.note_class(type(value))
        return _is_spelt_out(_parameters(value), digester)
    return False


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, np.ndarray):
        if value.size <= 50:
            return _plain(value.tolist())
        return f"array {value.shape if value.dtype == object else digest_array(value)}"
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "__qualname__"):
        return _qualified(value)
    if hasattr(value, "get_params"):
        return identity_of(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _qualified(thing: Any) -> str:
    """In the shortest form that imports it, so that moving a private module changes nothing."""
    module = re.sub(r"(^mil_benchmarks\.reference_models)\..*|\._.*", r"\1", thing.__module__ or "")
    return f"{module}:{thing.__qualname__}"
