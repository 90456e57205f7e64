"""Measure, check and clear the cache. It may share its folder with files that are not ours."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mil_benchmarks.storage import embeddings, stamps
from mil_benchmarks.utils.errors import FormatError
from mil_benchmarks.utils.files import target_of_partial, writing

from .entries import Entry, all_entries

OK = "ok"
NOT_BUILT = "not built"
_HEX = "[0-9a-f]"


def cached_files(root: Path) -> list[Path]:
    """What the built-in builders, encoders and `read` wrote below `root`, finished or not."""
    builders = [entry.builder(root) for entry in all_entries()]
    owned = {path for builder in builders for path in builder.cache_entry.files()}
    for manager in {each.source.name: each.download_manager for each in builders}.values():
        owned.add(manager.lock_path)
        owned.update(manager.downloads / name for name in manager.source.urls)
    owned.update(root.glob(f"{embeddings.FOLDER}/*.*-*/{'[0-9]' * 6}-{_HEX * 12}.npz"))
    owned.update(root.glob(f"{stamps.FOLDER}/{stamps.DATABASE}*"))
    owned.update(root.glob(f"{stamps.FOLDER}/{_HEX * 64}.json"))  # Written by release 0.2.0.
    found = (path for folder in {path.parent for path in owned} for path in folder.glob("*"))
    return sorted(path for path in found if path in owned or target_of_partial(path) in owned)


def size_of(paths: Iterable[Path]) -> int:
    files = (file for path in paths for file in (path.glob("*") if path.is_dir() else [path]))
    return sum(file.stat().st_size for file in files if file.is_file())


def is_download(path: Path, root: Path) -> bool:
    return path.is_relative_to(root / "downloads")


def clear(root: Path, *, keep_downloads: bool = False) -> int:
    """Remove what we wrote. Returns the bytes freed."""
    paths = [p for p in cached_files(root) if not (keep_downloads and is_download(p, root))]
    freed = size_of(paths)
    with writing(root, "Check that you own the cache."):
        for path in paths:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    parents = {path.parent for path in paths}
    folders = {each for path in parents for each in (path, *path.parents) if root in each.parents}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # Not empty: someone else's files are in it.
            folder.rmdir()
    return freed


def verify(entries: Iterable[Entry], root: Path) -> Iterator[tuple[str, str]]:
    """Each entry's name with `OK`, `NOT_BUILT`, or what is wrong. Nothing is repaired."""
    key = None
    tables = None
    for entry in entries:
        cached = entry.builder(root).cache_entry
        if not cached.is_built():
            yield entry.name, NOT_BUILT
            continue
        try:
            tables = cached.read(tables if cached.instances_name == key else None)[1]
        except FormatError as damage:
            yield entry.name, str(damage)
        else:
            key = cached.instances_name
            yield entry.name, OK
