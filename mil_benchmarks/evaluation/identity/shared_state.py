"""State that several fits can reach, through which one fold's bags would reach the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import packages_distributions
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from mil_benchmarks.utils.allowances import way_to_allow
from mil_benchmarks.utils.errors import RunStoppingError

from .object_digests import Digester, is_network


def share_a_part(first: Any, second: Any) -> bool:
    """Whether two models hold one and the same object that can change."""
    return not _changeable_parts(first).keys().isdisjoint(_changeable_parts(second))


@contextmanager
def outside_state_guarded(model: Any) -> Iterator[None]:
    """Refuse a fit that trains something which no copy of `model` would own.

    That is a network which its code reaches through a global variable or a closure, or a network,
    dictionary or array on its class.
    """
    digester = Digester()
    digester.digest(model)
    digester.digest_of_classes()
    owned = _changeable_parts(model)
    watched: list[tuple[str, Any, type | None]] = [
        (type(each).__name__, each, None) for each in digester.networks if id(each) not in owned
    ]
    for cls in digester.own_classes:
        for name, value in vars(cls).items():
            if name[0] != "_" and isinstance(value, dict | np.ndarray):
                watched.append((f"{cls.__name__}.{name}", value, cls))
    before = [digester.digest(_state_of(part)) for _, part, _ in watched]
    yield
    for (name, part, owner), state in zip(watched, before, strict=True):
        if digester.digest(_state_of(part)) != state and not _is_of_a_library(owner, model):
            raise RunStoppingError(
                f"Fitting {type(model).__name__} changed {name}, which all of its fits share. "
                "Later folds would know their test bags. Build it inside the model's __init__ or "
                f"fit. {way_to_allow('shared_state')}"
            )


def _is_of_a_library(cls: type | None, model: Any) -> bool:
    """One that is installed from its source folder keeps its own books, as any other does."""
    if cls is None:
        return False
    package = cls.__module__.partition(".")[0]
    is_models_own = package == type(model).__module__.partition(".")[0]
    return not is_models_own and package in packages_distributions()


def _state_of(part: Any) -> Any:
    if hasattr(part, "state_dict"):
        return dict(part.state_dict())
    return part.get_weights() if hasattr(part, "get_weights") else part


def _changeable_parts(model: Any) -> dict[int, Any]:
    """The objects that `model` holds, at any depth, by their ids. Code is not followed."""
    found: dict[int, Any] = {}
    waiting = [model]
    while waiting:
        part = waiting.pop()
        if id(part) in found or isinstance(part, type | FunctionType | ModuleType):
            continue
        if isinstance(part, MethodType):
            waiting.append(part.__self__)
        elif isinstance(part, tuple):
            waiting.extend(part)
        elif isinstance(part, dict | list | set):
            found[id(part)] = part
            waiting.extend(part.values() if isinstance(part, dict) else part)
        elif isinstance(part, np.ndarray) or is_network(part) or hasattr(part, "__dict__"):
            found[id(part)] = part
            waiting.extend(getattr(part, "__dict__", {}).values())
    return found
