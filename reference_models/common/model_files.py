"""A fitted model as one file: a zip of plain arrays, with a JSON header. It holds no pickle."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import FormatError, MilBenchmarksError
from mil_benchmarks.utils.files import atomic_path, check_format_version, writing
from mil_benchmarks.utils.settings import PathLike

from . import skops_files
from .earlier_files import upgraded
from .saved_classes import class_named

# docs/formats.md says what each version changed.
FORMAT_VERSION = 3
_HEADER = "header"
_DAMAGE = (
    AttributeError,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
)


def write_model(model: Any, path: PathLike) -> None:
    writer = _Writer()
    header = {"format_version": FORMAT_VERSION, **writer.model(model)}
    content: dict[str, Any] = {_HEADER: json.dumps(header).encode(), **writer.arrays}
    target = Path(path).expanduser()
    with writing(target), atomic_path(target) as partial, partial.open("wb") as file:
        np.savez(file, **content)


def read_model(path: PathLike, cls: Any, options: Mapping[str, Any]) -> Any:
    source = Path(path).expanduser()
    try:
        with source.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            arrays = dict(file)
        header = json.loads(arrays.pop(_HEADER).item())
        check_format_version(header, FORMAT_VERSION, source)
        if header["class"] not in (base.__name__ for base in cls.__mro__):
            raise FormatError(
                f"{source} holds a {header['class']}. Open it with that class's load."
            )
        if header["format_version"] < FORMAT_VERSION:
            return cls.__from_saved__(*upgraded(header, arrays), options)
        return _Reader(arrays, options).model(header, cls)
    except MilBenchmarksError:
        raise
    except _DAMAGE as error:
        raise FormatError(
            f"{source} is missing, damaged, or was not written by {cls.__name__}.save ({error})."
        ) from error


@dataclass
class _Writer:
    """Turns values into JSON. All but plain values and lists become `{what it is: content}`."""

    arrays: dict[str, Array] = field(default_factory=dict)

    def model(self, model: Any) -> dict[str, Any]:
        """Parameters that are code or other models are left out."""
        parameters = model.get_params(deep=False)
        return {
            "class": type(model).__name__,
            "parameters": self.value({n: v for n, v in parameters.items() if _is_plain(v)}),
            "state": self.value(model.__saved_state__()),
        }

    def value(self, value: Any) -> Any:
        cls = type(value)
        if value is None or cls in (bool, int, float, str):
            return value
        if cls is list:
            return [*map(self.value, value)]
        if cls is tuple:
            return {"tuple": self.value([*value])}
        if cls is dict:
            return {"dict": [self.value([*pair]) for pair in value.items()]}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": self.value(value.tolist())}
        if isinstance(value, np.ndarray | np.generic):
            return {"array": self._kept(value)}
        if isinstance(value, csr_array):
            return {"sparse": self.value([(value.data, value.indices, value.indptr), value.shape])}
        is_ours = cls is class_named(cls.__name__)
        if is_ours and hasattr(value, "__saved_state__"):
            return {"model": self.model(value)}
        if is_ours and not hasattr(value, "get_params"):
            fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
            return {"record": [cls.__name__, self.value(fields)]}
        return {"skops": self._kept(np.frombuffer(skops_files.to_bytes(value), np.uint8))}

    def _kept(self, values: Any) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = values
        return name


@dataclass
class _Reader:
    arrays: Mapping[str, Array]
    options: Mapping[str, Any]

    def model(self, described: Mapping[str, Any], cls: Any) -> Any:
        parts = (self.value(described[key]) for key in ("parameters", "state"))
        return cls.__from_saved__(*parts, self.options)

    def value(self, value: Any) -> Any:
        match value:
            case list():
                return [*map(self.value, value)]
            case {"tuple": items}:
                return tuple(self.value(items))
            case {"dict": pairs}:
                return dict(self.value(pairs))
            case {"objects": items}:
                return np.array(self.value(items), object)
            case {"array": name}:
                return self.arrays[name][()]
            case {"sparse": parts}:
                return csr_array(*self.value(parts))
            case {"skops": name}:
                return skops_files.from_bytes(self.arrays[name].tobytes())
            case {"model": described}:
                return self.model(described, class_named(described["class"]))
            case {"record": [name, fields]}:
                record: Any = class_named(name)
                return record(**self.value(fields))
        return value


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    if type(value) is dict:
        return _is_plain([*value.items()])
    return isinstance(value, bool | int | float | str | np.generic | np.ndarray | None)
