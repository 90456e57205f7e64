"""From the command line's MODEL and `--set` to a model, or to a factory of models."""

import importlib
import inspect
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mil_benchmarks.utils.errors import InputError, unknown_name

_PYTHON_WORDS = {"True": True, "False": False, "None": None}


def make_model(spec: str, settings: Sequence[str], trials: int | None = None) -> Any:
    """`spec` is a reference model's name, or `package.module:factory`. `trials` tunes it."""
    from mil_benchmarks.reference_models import Tuned

    model = _untuned(spec, settings)
    if trials is None:
        return model
    if hasattr(model, "get_params"):
        return Tuned(model, trials)
    return lambda: Tuned(model(), trials)


def _untuned(spec: str, settings: Sequence[str]) -> Any:
    from mil_benchmarks.reference_models import get_model

    parameters = dict(map(_parse_setting, settings))
    if any(key.split("__")[-1] == "random_state" for key in parameters):
        raise InputError("The protocol sets random_state. Choose it with --seeds.")
    if ":" not in spec:
        return get_model(spec, **parameters)
    factory = imported(spec)
    if hasattr(factory, "fit") and not isinstance(factory, type):
        return _configured(factory, parameters)
    if hasattr(factory, "forward"):
        return factory  # `evaluate` says how a PyTorch module is run.
    if not callable(factory):
        raise InputError(f"{spec} is neither a model nor a function that returns one.")
    signature = inspect.signature(factory)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    own = {k: parameters.pop(k) for k in list(parameters) if takes_any or k in signature.parameters}
    try:
        signature.bind(**own)
    except TypeError as error:
        raise InputError(f"{spec}: {error}. Give it with --set.") from error
    return lambda: _configured(factory(**own), parameters)


def make_encoder(spec: str) -> Any:
    """`spec` is `package.module:name`, of an `Encoder` or of a function that returns one."""
    from mil_benchmarks.evaluation.encoders.encoder import Encoder

    found = imported(spec)
    if inspect.isfunction(found) and not inspect.signature(found).parameters:
        found = found()
    if not isinstance(found, Encoder):
        raise InputError(
            f'{spec} must be an Encoder(function, name="..."), or a function without arguments '
            "that returns one."
        )
    return found


def _configured(model: Any, parameters: dict[str, Any]) -> Any:
    from mil_benchmarks.reference_models import with_parameters

    if parameters and not hasattr(model, "get_params"):
        raise unknown_name("parameter", next(iter(parameters)), [])
    return with_parameters(model, parameters) if parameters else model


def _parse_setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes key=value, not {text!r}.")
    return key, parse_value(value)


def parse_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return _PYTHON_WORDS.get(text, text)


def imported(spec: str) -> Any:
    module, _, attribute = spec.rpartition(":")
    folder = Path.cwd()
    if module.endswith(".py") and Path(module).is_file():
        folder = Path(module).resolve().parent
        module = Path(module).stem
    if not all(part.isidentifier() for part in [*module.split("."), attribute]):
        raise InputError(f"Write it as package.module:factory or file.py:factory, not {spec!r}.")
    sys.path.insert(0, str(folder))
    try:
        namespace = vars(importlib.import_module(module))
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"Cannot import {module}: {error}. It must be installed, or lie in this folder."
        ) from error
    if attribute not in namespace:
        raise unknown_name(f"name in {module}", attribute, (n for n in namespace if n[0] != "_"))
    return namespace[attribute]
