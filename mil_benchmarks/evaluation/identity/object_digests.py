"""Digests of arbitrary Python objects that are the same in every process.

They tell whether a model in a resumed run is the one that the run began with. An object is
described by its content: a function by its code, its closure and the globals that it reads.
Installed libraries are described by name only.
"""

import copyreg
import inspect
import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import as_array
from mil_benchmarks.utils.digests import digest_array, digest_json

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type(Ellipsis), np.generic)
# Code from these is taken to do the same in every version, and to bring no weights of its own.
_BASE_LIBRARIES = {"mil_benchmarks", "numpy", "scipy", "sklearn", "pandas", "torch", "PIL"}


class Digester:
    """Digests values, and notes what it meets on the way.

    Attributes
    ----------
    own_classes : dict
        Its keys are the user's classes.
    networks : list
        PyTorch modules and Keras models.
    installed_classes, installed_code : set of str
        The modules of the classes, and of the functions, that come from other libraries.
    names : set of str
        The names in the user's code.
    """

    def __init__(self) -> None:
        self.own_classes: dict[type, None] = {}
        self.networks: list[Any] = []
        self.installed_classes: set[str] = set()
        self.installed_code: set[str] = set()
        self.names: set[str] = set()
        # With the object itself, so that its id is not used again.
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str | None:
        """None for what has no lasting description, such as an open file or a lock."""
        self._seen.clear()
        try:
            return self._digest(value)[:16]
        except Exception:  # An object's own __reduce__ may raise anything.
            return None

    def digest_of_classes(self) -> str | None:
        """The methods of the classes met so far, and of those that the methods use."""
        digests: list[str | None] = []
        while len(digests) < len(self.own_classes):
            digests.append(self.digest(_members_of(list(self.own_classes)[len(digests)])))
        return None if None in digests else digest_json(sorted(map(str, digests)))[:16]

    def note_class(self, cls: type) -> None:
        self.own_classes |= dict.fromkeys(
            base for base in cls.__mro__ if is_users_module(base.__module__)
        )
        modules = (base.__module__ for base in cls.__mro__)
        self.installed_classes.update(filter(_is_other_library, modules))

    def digest_of_installed(self) -> str:
        """Of the source files of the installed code that was met."""
        modules = map(sys.modules.get, sorted(self.installed_classes | self.installed_code))
        files = (Path(getattr(module, "__file__", None) or os.devnull) for module in modules)
        sources = [file.read_bytes().hex() for file in files if file.suffix == ".py"]
        return digest_json(sources)[:16]

    def _note(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self.installed_code.update(filter(_is_other_library, [value.__name__]))
        elif isinstance(value, FunctionType):
            self.installed_code.update(filter(_is_other_library, [value.__module__]))
            self.names.add(value.__name__)
        elif isinstance(value, CodeType):
            self.names.update(value.co_names)
        elif is_network(value):
            self.networks.append(value)
        elif hasattr(value, "cache_info"):  # What it returns was made at some earlier time.
            self.names.add("cache")

    def _digest(self, value: Any) -> str:
        if isinstance(value, _ATOMS):
            return digest_json(repr(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            self._note(value)
            kind, parts = self._taken_apart(value)
            digests = [self._digest(part) for part in parts]
            is_unordered = isinstance(value, set | frozenset)
            self._seen[id(value)] = (
                value,
                digest_json([kind, sorted(digests) if is_unordered else digests]),
            )
        return self._seen[id(value)][1]

    def _taken_apart(self, value: Any) -> tuple[str, Any]:
        if type(value) in (list, tuple, set, frozenset):
            return type(value).__name__, value
        if type(value) is dict:
            return "dict", value.items()
        if isinstance(value, ModuleType):
            return value.__name__, ()
        if isinstance(value, type):
            self.note_class(value)
            return f"{value.__module__}:{value.__qualname__}", ()
        if isinstance(value, FunctionType):
            return f"{value.__module__}:{value.__qualname__}", _parts_of_function(value)
        if isinstance(value, MethodType):
            return "method", (value.__func__, value.__self__)
        if isinstance(value, CodeType):
            return "code", (value.co_code, value.co_consts, value.co_names)
        if isinstance(value, np.ndarray) or hasattr(value, "detach"):
            array = np.atleast_1d(as_array(value))
            return (
                ("objects", array.tolist()) if array.dtype == object else (digest_array(array), ())
            )
        if hasattr(value, "get_weights"):
            raise TypeError("Keras numbers its layers anew in every process.")
        # What pickle would store. Nothing is pickled or loaded.
        reduce: Any = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced, ()
        return "object", [list(part) if isinstance(part, Iterator) else part for part in reduced]


def is_network(value: Any) -> bool:
    has_weights = hasattr(type(value), "state_dict") or hasattr(type(value), "get_weights")
    return has_weights and callable(value)


def _parts_of_function(function: FunctionType) -> list[Any]:
    is_own = is_users_module(function.__module__)
    if not is_own and "<locals>" not in function.__qualname__:
        return []
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    parts = [closure, function.__defaults__, function.__kwdefaults__]
    if not is_own:
        return parts
    names = sorted(set(_names_in(function.__code__)))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    # As in `config.LEARNING_RATE`, where config is a module of the user's.
    modules = [
        v for v in used.values() if isinstance(v, ModuleType) and is_users_module(v.__name__)
    ]
    in_modules = [
        vars(module)[name] for module in modules for name in names if name in vars(module)
    ]
    return [*parts, function.__code__, used, in_modules]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _members_of(cls: type) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, member in vars(cls).items():
        # A property, a class method and a static method each wrap a function.
        function = (
            member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        )
        if inspect.isfunction(function):
            members[name] = function
        elif name[0] != "_" and not hasattr(member, "__get__"):
            members[name] = member
    return members


def is_users_module(module: str | None) -> bool:
    """Whether a module is the user's: neither this package, Python's own, nor installed."""
    package = (module or "").partition(".")[0]
    if package == "__main__":  # A script or a notebook, whichever installed program started it.
        return True
    if _is_base(package):
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return file is None or not _is_installed(package, Path(file))


def _is_other_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return not (_is_base(package) or is_users_module(module))


def _is_base(package: str) -> bool:
    return package in _BASE_LIBRARIES or package in sys.stdlib_module_names


def _is_installed(package: str, file: Path) -> bool:
    homes = (each.parent for each in (file, *file.parents) if each.name.split(".")[0] == package)
    return "site-packages" in file.parts or any(package in _installed_in(home) for home in homes)


@cache
def _installed_in(folder: Path) -> set[str]:
    """The packages that an installer has put there. A project's own folder lists its SOURCES."""
    names: set[str] = set()
    for each in distributions(path=[str(folder)]):
        if each.read_text("SOURCES.txt") is None:
            names.update((each.read_text("top_level.txt") or "").split())
            names.update(re.findall(r"^\w+", each.read_text("RECORD") or "", re.MULTILINE))
    return names
