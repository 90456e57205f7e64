"""A fitted model as one file: a zip of plain arrays, with a JSON header. It holds no pickle."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mil_benchmarks.core.feature_names import remember_features
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import FormatError, MilBenchmarksError
from mil_benchmarks.utils.files import atomic_path, check_format_version, writing
from mil_benchmarks.utils.settings import PathLike

# docs/formats.md says what each version changed.
FORMAT_VERSION = 3
_HEADER = "header"
_DAMAGE = (OSError, EOFError, LookupError, TypeError, ValueError, zipfile.BadZipFile)
Header = dict[str, Any]


def write_model(model: Any, path: PathLike, arrays: Mapping[str, Array], **notes: Any) -> None:
    """Parameters that JSON cannot spell, such as functions, are left out and named."""
    parameters = model.get_params(deep=False)
    names = getattr(model, "feature_names_in_", None)
    header = {
        "format_version": FORMAT_VERSION,
        "class": type(model).__name__,
        "parameters": {name: value for name, value in parameters.items() if _is_plain(value)},
        "left_out": [name for name, value in parameters.items() if not _is_plain(value)],
        "instance_shape": model.instance_shape_,
        "feature_names": None if names is None else names.tolist(),
        "kind": getattr(model, "kind_", None),
        **notes,
    }
    if header["kind"] is None:
        header["classes"] = model.classes_.tolist()
        header["positive"] = header["classes"].index(model.positive_class_)
    target = Path(path).expanduser()
    content: dict[str, Any] = {_HEADER: json.dumps(header, default=np.generic.item), **arrays}
    with writing(target), atomic_path(target) as partial, partial.open("wb") as file:
        np.savez(file, **content)


@contextmanager
def reading_model(path: PathLike, cls: type) -> Iterator[tuple[Header, dict[str, Array]]]:
    """Whatever damage makes the block fail is reported as a `FormatError`."""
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
        yield header, arrays
    except MilBenchmarksError:
        raise
    except _DAMAGE as error:
        raise FormatError(
            f"{source} is missing, damaged, or was not written by {cls.__name__}.save ({error})."
        ) from error


def restore_labels(model: Any, header: Header) -> None:
    """Give a new model what every fitted one knows."""
    model.instance_shape_ = tuple(header["instance_shape"])
    model.n_features_in_ = int(np.prod(model.instance_shape_))
    remember_features(model, header["feature_names"])
    if header["kind"] is None:
        model.classes_ = np.array(header["classes"])
        model.positive_class_ = model.classes_[header["positive"]]
    else:
        model.kind_ = header["kind"]


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    return isinstance(value, bool | int | float | str | np.generic | None)
