"""Many bags' files as one pool of instances. Each is checked once, and stays on disk."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mil_benchmarks.core.bag_means import mean_instance
from mil_benchmarks.core.equal_bags import instance_keys
from mil_benchmarks.core.pools import FilePool
from mil_benchmarks.storage.stamps import FileMemory, Stamp
from mil_benchmarks.utils.arrays import Array, raw_bytes
from mil_benchmarks.utils.digests import digest_chunks
from mil_benchmarks.utils.errors import InputError
from mil_benchmarks.utils.progress import progress

from .feature_files import Contents, Reading, contents_of, index_beside, read_coords, read_features
from .file_layouts import FileLayout, Selection, common_layout
from .row_maps import RowMap, row_map_of

_CHECKS = "checksum, key and mean"


class OpenedFiles(NamedTuple):
    """`coords` and `patch_sizes` are there if every file has them."""

    pool: FilePool
    coords: Array | None
    feature_names: list[str] | None
    encoder: str
    patch_sizes: Array | None


@dataclass(frozen=True)
class FeatureFile:
    """`checksum` is of the instances in their order, and `key` of the bag as a set."""

    stamp: Stamp
    reading: Reading
    layout: FileLayout
    checksum: int | None = None
    key: int | None = None

    @property
    def size(self) -> int:
        return self.layout.shape[0]

    @property
    def identity(self) -> Any:
        """Of the content, so that a copied or touched file is not hashed again."""
        return self.checksum, self.key, self.layout.shape, self.layout.dtype

    def read(self) -> Array:
        is_touched = self.stamp.is_touched()
        row_map = None if is_touched else _row_map(self.stamp, self.reading)
        values = row_map.read() if row_map else read_features(Path(self.stamp.path), self.reading)
        # A new link or permission touches a file too, and is no reason to stop a run.
        if is_touched and not (self.layout.fits(values) and self._is_same(values)):
            raise self.stamp.changed_error()
        return self.layout.applied(values)

    def read_rows(self, rows: Array) -> Array:
        row_map = None if self.stamp.is_touched() else _row_map(self.stamp, self.reading)
        if row_map is None or self.layout.columns is not None:
            return np.asarray(self.read()[rows])
        return row_map.read(rows)

    def check(self) -> None:
        if self.stamp.is_touched():
            self.read()

    def _is_same(self, values: Array) -> bool:
        return self.checksum in (None, _checksum(self.layout.applied(values)))


def open_files(
    paths: Sequence[Path], reading: Reading, selection: Selection, faults: list[str], where: str
) -> OpenedFiles:
    """Fail with all that is wrong with any file, and with the `faults` that were found before."""
    stamps = {path: Stamp.of(path) for path in paths}
    contents: dict[Path, Contents] = {}
    for path in progress(paths, "Opening files"):
        try:
            contents[path] = _contents(stamps[path], reading)
        except InputError as error:
            faults.append(str(error))
    layouts, feature_names = common_layout(contents, selection, faults, where)
    encoder = _one_encoder(contents, where)
    files = [FeatureFile(stamps[path], reading, layout) for path, layout in layouts.items()]
    dtype = np.result_type(*{file.layout.dtype for file in files} or ["float32"])
    digest, means = _check_new_files(files, dtype, faults)
    if faults:
        raise InputError(
            f"{len(faults)} of the bags in {where} cannot be read. Repair their files, or remove "
            "their rows from the table.\n" + "\n".join(faults)
        )
    memory = FileMemory(files)
    if digest is not None:
        memory.digest(None, lambda: digest)
    keys = np.array([file.key for file in files], np.uint64)
    pool = FilePool(
        files, files[0].layout.shape[1:], dtype, memory.digest, keys, np.array(means, np.float32)
    )
    patch_sizes = [each.patch_size for each in contents.values()]
    return OpenedFiles(
        pool,
        _coords_of(files, contents),
        feature_names,
        encoder,
        None if None in patch_sizes else np.array(patch_sizes),
    )


def _coords_of(files: Sequence[FeatureFile], contents: dict[Path, Contents]) -> Array | None:
    """A slide's one vector has no place, though its file may list those of the patches."""
    has_patches = any(file.size > 1 for file in files)
    are_there = all(each.coords_shape or index_beside(path) for path, each in contents.items())
    if not (has_patches and are_there):
        return None
    found = []
    for file, (path, each) in zip(files, contents.items(), strict=True):
        found.append(read_coords(path, file.reading, are_inside=bool(each.coords_shape)))
        if found[-1].shape != (file.size, 2):
            raise InputError(
                f"{path} has {file.size} instances, but coords of the shape {found[-1].shape}."
            )
    return np.concatenate(found)


def _one_encoder(contents: dict[Path, Contents], where: str) -> str:
    examples = {each.encoder: path for path, each in contents.items() if each.encoder}
    if len(examples) > 1:
        listed = " and ".join(f"{name} ({path})" for name, path in list(examples.items())[:3])
        raise InputError(f"The files of {where} are from several encoders: {listed}. Take one's.")
    return next(iter(examples), "")


@lru_cache(maxsize=20_000)
def _row_map(stamp: Stamp, reading: Reading) -> RowMap | None:
    return row_map_of(Path(stamp.path), reading)


def _contents(stamp: Stamp, reading: Reading) -> Contents:
    memory = FileMemory([stamp], astuple(reading))
    return Contents(*memory.recall("description", lambda: contents_of(Path(stamp.path), reading)))


def _check_new_files(
    files: list[FeatureFile], dtype: np.dtype[Any], faults: list[str]
) -> tuple[str | None, list[Any]]:
    """Give each of `files` its checksum and key. Only those that are new or changed are read.

    If that is all of them, the same pass gives the digest of all instances. Each file's mean
    instance follows it.
    """
    memories = [FileMemory([f.stamp], [astuple(f.reading), astuple(f.layout)]) for f in files]
    new = [at for at, memory in enumerate(memories) if memory.known(_CHECKS) is None]

    def checked_bags() -> Iterator[Array]:
        for at in progress(new, "Checking files"):
            try:
                bag = files[at].read()
            except InputError as error:
                faults.append(str(error))
                continue
            if np.isfinite(bag).all():
                key = int(instance_keys(bag).sum())
                memories[at].remember(_CHECKS, [_checksum(bag), key, mean_instance(bag).tolist()])
            else:
                faults.append(f"{files[at].stamp.path} holds NaN or infinity.")
            yield bag.astype(dtype, copy=False)

    digest = None
    if files and len(new) == len(files):
        like = np.empty((0, *files[0].layout.shape[1:]), dtype)
        digest = digest_chunks(checked_bags(), like, sum(file.size for file in files))
    else:
        for _ in checked_bags():
            pass
    means = []
    for at, memory in enumerate(memories):
        checksum, key, mean = memory.known(_CHECKS) or (None, None, None)
        files[at] = replace(files[at], checksum=checksum, key=key)
        means.append(mean)
    return digest, means


def _checksum(bag: Array) -> int:
    return zlib.crc32(raw_bytes(bag))
