"""`load` and `export`: a benchmark by its name, from a file, and to a folder."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.snapshot import rechecked
from mil_benchmarks.utils.allowances import Allow
from mil_benchmarks.utils.settings import PathLike

from . import plugins
from .entries import find
from .targets import Target, renamed_if_edited, resolve_one


def load(
    name: str | PathLike, *, cache_dir: PathLike | None = None, allow: Allow = None
) -> Benchmark:
    """Load a benchmark.

    A built-in one is built and cached on first use, and checked against its fingerprint on every
    use.

    Parameters
    ----------
    name : str or path
        A name from `list_benchmarks`, optionally with `:version`. Or the path of an exported
        folder, a recipe (`.json`), or a table of bags, which gets the folds of
        `Benchmark.from_bags`. If a folder has the name of a benchmark, write `./name` for the
        folder.
    cache_dir : path, optional
        Replaces `MIL_BENCHMARKS_CACHE` and the platform's cache folder.
    allow : str or list of str, optional
        For a table of bags: refusals to overrule, by the names that they print.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> load("digits_standard_3").info.rule
    '3'
    """
    return open_target(resolve_one(name), cache_dir, allow)


def export(
    benchmark: Benchmark | str,
    folder: PathLike,
    *,
    overwrite: bool = False,
    meta: bool | str | Sequence[str] | None = None,
) -> Path:
    """Write a benchmark to a folder, as Parquet files that any program can read.

    Parameters
    ----------
    benchmark : Benchmark or str
        A benchmark, or anything that `load` takes.
    folder : path
    overwrite : bool
        Replace an earlier export there. Other files are never touched.
    meta : bool, str or list of str, optional
        The columns of `bags.meta` to write, or True for all. By default a built-in benchmark's are
        written, and your own are not, because a clinical table may identify its patients.

    Returns
    -------
    Path
        The folder, which `load` opens again.

    Examples
    --------
    >>> load(export("digits_standard_3", "exported")).info.name
    'digits_standard_3'
    """
    from mil_benchmarks.storage.exports import write_export

    target = Path(folder).expanduser()
    current = renamed_if_edited(rechecked(open_target(resolve_one(benchmark))))
    if meta is None:
        info = current.info
        entry = find(info.name, info.fingerprint)
        meta = entry is not None and entry.info.fingerprint == info.fingerprint
    write_export(current, target, overwrite=overwrite, meta=meta)
    return target


def open_target(
    target: Target, cache_dir: PathLike | None = None, allow: Allow = None
) -> Benchmark:
    if target.benchmark is not None:
        return target.benchmark
    if target.entry is not None:
        return target.entry.builder(cache_dir).as_benchmark()
    if target.path is not None:
        return _open_path(target.path, cache_dir, allow)
    return plugins.load(target.name)


def open_each(
    targets: Iterable[Target], cache_dir: PathLike | None = None, allow: Allow = None
) -> Iterator[Benchmark]:
    """Each target's benchmark. Neighbours that share their instances read them once."""
    key = None
    tables = None
    for target in targets:
        if target.entry is None:
            yield open_target(target, cache_dir, allow)
            continue
        cached = target.entry.builder(cache_dir).cache_entry
        benchmark, tables = cached.prepare(tables if cached.instances_name == key else None)
        key = cached.instances_name
        yield benchmark


def _open_path(path: Path, cache_dir: PathLike | None, allow: Allow) -> Benchmark:
    # Imported here, so that loading a built-in benchmark does not wait for them.
    from mil_benchmarks.readers.files import read
    from mil_benchmarks.readers.formats.triples import is_triple
    from mil_benchmarks.storage.exports import read_export

    from .recipes import load_recipe

    if path.suffix.lower() == ".json" and not path.is_dir():
        return load_recipe(path, cache_dir)
    if path.is_file() or is_triple(path):
        return Benchmark.from_bags(read(path, allow=allow), name=path.name, allow=allow)
    return read_export(path)
