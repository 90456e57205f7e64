"""The user's own scikit-learn parts as bytes, through skops. No pickle is written or read."""

import io
import json
import zipfile
from importlib import import_module
from typing import Any

from mil_benchmarks.utils.errors import FormatError, UnsavableError

from .earlier_files import SCHEMA, Node, with_plain_forest
from .saved_classes import class_named

# Plain data that skops does not trust by itself.
_PLAIN_TYPES = {"numpy.dtype"}
_WHAT_CAN_BE_SAVED = (
    "A file can hold the reference models, and scikit-learn's own estimators around those that "
    "are no networks. save_models also takes a model with save(path) and the class method "
    "load(path). keep_models=True keeps any model in memory."
)


def to_bytes(estimator: Any) -> bytes:
    title = type(estimator).__name__
    try:
        from skops.io import dumps

        content = bytes(dumps(estimator))
        foreign = _foreign_parts(content)
    except Exception as error:  # skops may not import, and may fail on a part in any way.
        raise UnsavableError(
            f"{title} cannot be saved, because skops failed on it ({type(error).__name__}: "
            f"{error}). {_WHAT_CAN_BE_SAVED}"
        ) from error
    if foreign:
        raise UnsavableError(f"{foreign[0]} cannot be saved without pickle. {_WHAT_CAN_BE_SAVED}")
    return content


def from_bytes(saved: bytes) -> Any:
    from skops.io import get_untrusted_types, loads

    content = _in_todays_terms(saved)
    foreign = _foreign_parts(content)
    if foreign:
        raise FormatError(f"The saved model names {foreign[0][:100]}, which is never opened.")
    try:
        return loads(content, trusted=get_untrusted_types(data=content))
    except (AttributeError, TypeError, ValueError) as error:
        raise FormatError(
            f"This scikit-learn cannot open the saved estimator ({error}). Install the version "
            "that saved it, which a run's submission.json names."
        ) from error


def _in_todays_terms(content: bytes) -> bytes:
    """skops writes the path of each class, and ours may have moved since."""
    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(rewritten, "w") as new:

        def updated(node: Node) -> Node:
            is_ours = str(node.get("__module__")).startswith("mil_benchmarks.")
            cls = class_named(node["__class__"]) if is_ours else None
            return with_plain_forest(node, old) | {"__module__": cls.__module__} if cls else node

        new.writestr(SCHEMA, json.dumps(json.loads(old.read(SCHEMA), object_hook=updated)))
        for name in set(old.namelist()) - {SCHEMA}:
            new.writestr(name, old.read(name))
    return rewritten.getvalue()


def _foreign_parts(content: bytes) -> list[str]:
    """What the content names beside plain data, scikit-learn's classes and some of ours."""
    from skops.io import get_untrusted_types

    return [name for name in get_untrusted_types(data=content) if not _is_trusted(name)]


def _is_trusted(name: str) -> bool:
    module, _, title = name.rpartition(".")
    package = module.partition(".")[0]
    if package == "mil_benchmarks":
        return getattr(class_named(title), "__module__", None) == module
    if package != "sklearn" or "__main__" in module:
        return name in _PLAIN_TYPES
    try:
        found = getattr(import_module(module), title, None)
    except ImportError:
        return False
    # A module also holds whatever it imports.
    return isinstance(found, type) and found.__module__ == module
