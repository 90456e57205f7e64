"""The values that each parameter of a model may take."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.utils.errors import InputError


class Allowed(NamedTuple):
    description: str
    includes: Callable[[Any], bool]


Constraints = Mapping[str, Allowed]


def one_of(*options: Any) -> Allowed:
    """Texts, or None."""
    described = "one of " + ", ".join(map(repr, options))
    return Allowed(described, lambda value: isinstance(value, str | None) and value in options)


def whole(least: int, most: float = np.inf) -> Allowed:
    described = f"a whole number from {least}" + (f" to {most}" if most < np.inf else " up")
    return Allowed(
        described, lambda value: isinstance(value, int | np.integer) and least <= int(value) <= most
    )


def either(*choices: Allowed) -> Allowed:
    described = ", or ".join(choice.description for choice in choices)
    return Allowed(described, lambda value: any(choice.includes(value) for choice in choices))


FLAG = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
POSITIVE = Allowed("a number above 0", lambda value: _is_number(value) and 0 < value < np.inf)
NOT_NEGATIVE = Allowed("a number from 0 up", lambda v: _is_number(v) and 0 <= v < np.inf)
CLASS_WEIGHT = one_of(None, "balanced")
SHARE = Allowed("a number from 0 to 1", lambda value: _is_number(value) and 0 <= value <= 1)
SHARE_BELOW_ONE = Allowed("at least 0 and below 1", lambda v: _is_number(v) and 0 <= v < 1)
FUNCTION = Allowed("a function", callable)
OPTIONS = Allowed("a dictionary or None", lambda value: isinstance(value, dict | None))
RANDOM_STATE = either(
    whole(0, 2**32 - 1),
    Allowed("a RandomState, or None", lambda v: v is None or isinstance(v, np.random.RandomState)),
)


def check_parameters(model: Any) -> None:
    """Check the model's parameters against its class's `CONSTRAINTS`."""
    for name, value in model.get_params(deep=False).items():
        allowed = model.CONSTRAINTS.get(name)
        if allowed is not None and not allowed.includes(value):
            raise InputError(
                f"The {name!r} parameter of {type(model).__name__} must be "
                f"{allowed.description}, not {value!r}."
            )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real)


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int((random_state or np.random.RandomState()).randint(2**31))
