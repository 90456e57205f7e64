"""One bag's file of features: HDF5, NumPy, PyTorch or text. None of them can run code."""

import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.storage.stamps import FileMemory, Stamp
from mil_benchmarks.utils.arrays import Array, as_array
from mil_benchmarks.utils.errors import InputError, MilBenchmarksError, needs_extra
from mil_benchmarks.utils.names import some_of

from ..formats.hdf5 import open_hdf5
from .feature_tables import FeatureTable, read_feature_table

# A file's arrays by name. Each has a shape and a type, and is read only when it is sliced.
Arrays = Mapping[str, Any]
_FEATURES = ("features", "feats", "embeddings", "feature", "instances")
_COORDS = ("coords", "coordinates")
# PyTorch has one list of safe globals for all threads.
_SAFE_GLOBALS_LOCK = Lock()


@dataclass(frozen=True)
class Reading:
    """`key` names the features in a file of several arrays. `ignored` are columns of a CSV file."""

    key: str | None = None
    ignored: tuple[str, ...] = ()


class Contents(NamedTuple):
    """`names` are the features' and `header` all of the columns', if the file has a header."""

    shape: list[int]
    dtype: str
    coords_shape: list[int] | None
    names: list[str] | None
    header: list[str]
    encoder: str
    patch_size: float | None


def contents_of(path: Path, reading: Reading) -> Contents:
    """What the file holds. Where its format allows, no feature is read for this."""
    with opened(path, reading) as arrays:
        features = features_in(arrays, path, reading.key)
        coords = _coords_in(arrays)
        shape = list(map(int, features.shape))
        if not shape:
            raise InputError(f"{path} has the shape {tuple(shape)}, not a row for each instance.")
        if 0 in shape:
            raise InputError(f"{path} is empty: its features have the shape {tuple(shape)}.")
        if (dtype := as_array(features[:1]).dtype).kind not in "biuf":
            raise InputError(f"{path} holds {dtype}, not numbers.")
        return Contents(
            shape,
            "uint8" if dtype.kind == "b" else dtype.name,
            None if coords is None else list(map(int, coords.shape)),
            arrays.names if isinstance(arrays, FeatureTable) else None,
            arrays.header if isinstance(arrays, FeatureTable) else [],
            _encoder_of(path, features),
            _patch_size_of(coords),
        )


def read_features(path: Path, reading: Reading) -> Array:
    """A new array, which is not tied to the file."""
    with opened(path, reading) as arrays:
        if isinstance(arrays.get(""), np.memmap):  # Reading is faster than copying from a map.
            return np.ascontiguousarray(np.load(path))
        features = as_array(features_in(arrays, path, reading.key)[:])
        return np.require(features, requirements=("C", "W", "O"))


def index_beside(path: Path) -> Path | None:
    """slideflow keeps a slide's coordinates in a file of their own."""
    index = path.with_suffix(".index.npz")
    return index if index.is_file() else None


def read_coords(path: Path, reading: Reading, *, are_inside: bool) -> Array:
    if not are_inside:
        with opened(path.with_suffix(".index.npz"), reading) as index:
            return np.array(index["locations" if "locations" in index else "arr_0"])
    with opened(path, reading) as arrays:
        return np.array(as_array(_coords_in(arrays)[:])).reshape(-1, 2)


def hold_the_same(first: Path, second: Path, reading: Reading) -> bool:
    """Whether two files have equal features, as CLAM's .h5 and .pt files of one slide do."""

    def compare() -> bool:
        one, other = (read_features(path, reading).squeeze() for path in (first, second))
        return np.array_equal(one.astype(np.float32), other.astype(np.float32))

    try:
        memory = FileMemory([Stamp.of(first), Stamp.of(second)], astuple(reading))
        return bool(memory.recall("are equal", compare))
    except (MilBenchmarksError, ValueError):
        return False


def features_in(arrays: Arrays, path: Path, key: str | None) -> Any:
    names = [name for name in arrays if name.lower() not in _COORDS]
    usual = [name for name in names if name.lower() in _FEATURES]
    found = [name for name in names if name == key] if key and names != [""] else usual or names
    if len(found) == 1:
        return arrays[found[0]]
    if not names:
        raise InputError(f"{path} has no features. It holds: {', '.join(arrays) or 'nothing'}.")
    raise InputError(f"{path} holds {some_of(names, 20)}. Name the features with key=.")


def _encoder_of(path: Path, features: Any) -> str:
    """As TRIDENT and STAMP note it, or as TRIDENT names its folders."""
    notes = {**features.file.attrs, **features.attrs} if hasattr(features, "attrs") else {}
    name = notes.get("encoder", notes.get("extractor"))
    if name is not None:
        return name.decode(errors="replace") if isinstance(name, bytes) else str(name)
    folder = re.fullmatch(r"(?:slide_)?features_([a-z]\w*)", path.parent.name)
    is_tridents = re.fullmatch(r"[\d.]+x_\d+px_\d+px_overlap", path.absolute().parent.parent.name)
    return folder[1] if folder and is_tridents else ""


def _patch_size_of(coords: Any) -> float | None:
    """In the unit of the coordinates."""
    notes = {**coords.file.attrs, **coords.attrs} if hasattr(coords, "attrs") else {}
    names = ["patch_size_level0", "tile_size_um"]
    if notes.get("patch_level") == 0:
        names.append("patch_size")
    return next((float(notes[name]) for name in names if name in notes), None)


def _coords_in(arrays: Arrays) -> Any:
    return next((arrays[name] for name in arrays if name.lower() in _COORDS), None)


@contextmanager
def opened(path: Path, reading: Reading) -> Iterator[Arrays]:
    try:
        if not path.stat().st_size:
            raise InputError(f"{path} is empty.")
        with OPENERS[path.suffix.lower()](path, reading) as arrays:
            yield arrays
    except (MilBenchmarksError, MemoryError):
        raise
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} is damaged, or holds Python objects, which could run code. Save tensors or "
            "arrays of numbers only."
        ) from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        if re.search("Python objects|allow_pickle", str(error)):
            raise InputError(
                f"{path} is a pickle of Python objects, which could run code. If you trust it, "
                "open it with np.load(path, allow_pickle=True), and save only the array of "
                "features, with np.save."
            ) from error
        cause = " ".join(str(error).split())[:150].rstrip(".")
        raise InputError(f"{path} is cut short or cannot be read ({cause}).") from error


@contextmanager
def _hdf5(path: Path, _reading: Reading) -> Iterator[Arrays]:
    import h5py

    with open_hdf5(path) as file:
        yield {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}


@contextmanager
def _npy(path: Path, _reading: Reading) -> Iterator[Arrays]:
    yield {"": np.lib.format.open_memmap(path, "r")}


@contextmanager
def _npz(path: Path, _reading: Reading) -> Iterator[Arrays]:
    with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
        yield file


@contextmanager
def _tensors(path: Path, _reading: Reading) -> Iterator[Arrays]:
    from zipfile import is_zipfile

    with needs_extra("torch"):
        import torch

    with _SAFE_GLOBALS_LOCK:
        # PyTorch removes all that it is given afterwards, even what the user had added before.
        missing = _parts_of_numpy_values() - set(torch.serialization.get_safe_globals())
        with torch.serialization.safe_globals(list(missing)):
            loaded = torch.load(path, "cpu", weights_only=True, mmap=is_zipfile(path))
    if isinstance(loaded, list | tuple) and loaded and all(map(torch.is_tensor, loaded)):
        loaded = _one_tensor(loaded, path)
    named = loaded if isinstance(loaded, Mapping) else {"": loaded}
    kinds = torch.Tensor | np.ndarray
    yield {str(name): value for name, value in named.items() if isinstance(value, kinds)}


def _one_tensor(tensors: Any, path: Path) -> Any:
    """From a tensor for each instance, or for each batch of them."""
    import torch

    if len({each.shape[-1:] for each in tensors}) > 1 or max(each.ndim for each in tensors) > 2:
        shapes = ", ".join(str(tuple(each.shape)) for each in tensors[:5])
        raise InputError(f"{path} lists tensors of the shapes {shapes}. Save the features alone.")
    return torch.vstack(list(tensors)).detach()


def _parts_of_numpy_values() -> set[Any]:
    """All that PyTorch's restricted loader needs for arrays and scalars that hold no objects."""
    makers: list[Any] = [np.empty(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    # NumPy 1 and NumPy 2 write those functions under different names.
    spellings = [
        (make, f"numpy.{core}.multiarray.{make.__name__}")
        for make in makers
        for core in ("core", "_core")
    ]
    types = [type(np.dtype(code)) for code in "?bBhHiIlLqQefdSUMm"]
    # An empty array's content is written as a call of `bytes`.
    return {*spellings, np.ndarray, np.dtype, *types, bytes}


@contextmanager
def _text(path: Path, reading: Reading) -> Iterator[Arrays]:
    yield read_feature_table(path, reading.ignored)


# If a bag has several files with equal features, the earlier kind is taken.
OPENERS: dict[str, Callable[[Path, Reading], AbstractContextManager[Arrays]]] = {
    ".h5": _hdf5,
    ".hdf5": _hdf5,
    ".npz": _npz,
    ".npy": _npy,
    ".pt": _tensors,
    ".pth": _tensors,
    ".csv": _text,
    ".tsv": _text,
    ".txt": _text,
}
