"""Exports: a folder with one self-contained Parquet file per split, for any program to read."""

from collections.abc import Sequence
from pathlib import Path

from mil_benchmarks.core.bags import Bags, replaced
from mil_benchmarks.core.benchmark import PART_NAMES, Benchmark
from mil_benchmarks.core.info import BenchmarkInfo
from mil_benchmarks.kinds import CLASSES
from mil_benchmarks.utils.errors import FormatError, unknown_name
from mil_benchmarks.utils.files import check_format_version, read_json, write_json, write_text
from mil_benchmarks.utils.output_folders import FolderFormat, json_has, starts_with
from mil_benchmarks.utils.schemas import check_schema, record

from .bag_rows import row_groups
from .croissant import croissant_of
from .exported_bags import NEWEST_VERSION, read_exported
from .parquet import has_header, write_parquet

_DESCRIPTION = "benchmark.json"
_CROISSANT = "croissant.json"
# `datasets` would read the same from README.md, but that name is left to the user.
_HUGGING_FACE = ".huggingface.yaml"
_HUGGING_FACE_MARK = "# Written by mil-benchmarks, for datasets.load_dataset."
_SPLITS = {"enum": list(PART_NAMES), "description": "train and test, or all"}
_SCHEMA = record({"splits": _SPLITS}, required=["splits", "info"])


def _is_ours(path: Path) -> bool:
    description = path.with_name(_DESCRIPTION)
    is_described = json_has(description, "format_version", "splits", "info")
    if path.name == _DESCRIPTION:
        return is_described
    if path.name == _CROISSANT:
        return starts_with(path, '"description": "Multiple-instance bags (')
    if path.name == _HUGGING_FACE:
        return starts_with(path, _HUGGING_FACE_MARK)
    try:
        return has_header(path)
    except FormatError:  # The file is damaged, but the description may still list it.
        return is_described and path.stem in str(read_json(description)["splits"])


_EXPORT = FolderFormat(
    "an export",
    (
        _DESCRIPTION,
        _CROISSANT,
        _HUGGING_FACE,
        "train.parquet",
        "validation.parquet",
        "test.parquet",
        "all.parquet",
    ),
    _is_ours,
)


def write_export(
    benchmark: Benchmark, target: Path, *, overwrite: bool, meta: bool | str | Sequence[str]
) -> None:
    parts = {split: _with_meta(bags, meta) for split, bags in benchmark.parts.items()}
    info = benchmark.info
    version = 2 if benchmark.roles is not None or "validation" in benchmark.parts else 1
    if info.kind != CLASSES:
        version = 3
    if any(bags.description for bags in parts.values()):
        version = 4
    header = {"format_version": version, "name": info.name, "fingerprint": info.fingerprint}
    needed = [_DESCRIPTION, _CROISSANT, _HUGGING_FACE, *(f"{split}.parquet" for split in parts)]
    with _EXPORT.staged(target, overwrite=overwrite, needed=needed) as staging:
        for split, bags in parts.items():
            write_parquet(
                staging / f"{split}.parquet",
                row_groups(bags, benchmark.folds, benchmark.roles, **header),
                compression="zstd",
                write_page_checksum=True,
            )
        document = {"format_version": version, "splits": list(benchmark.parts)}
        write_json(staging / _DESCRIPTION, document | {"info": info.to_dict()})
        write_json(staging / _CROISSANT, croissant_of(benchmark, staging))
        write_text(staging / _HUGGING_FACE, _hugging_face_config(list(parts)))


def _hugging_face_config(splits: Sequence[str]) -> str:
    """Name the data files. Otherwise `datasets` takes the JSON files for data."""
    lines = [_HUGGING_FACE_MARK, "configs:", "- config_name: default", "  data_files:"]
    for split in splits:
        name = "train" if split == "all" else split  # `datasets` reserves the name "all".
        lines.append(f"  - {{split: {name}, path: {split}.parquet}}")
    return "\n".join(lines) + "\n"


def _with_meta(bags: Bags, wanted: bool | str | Sequence[str]) -> Bags:
    if isinstance(wanted, bool):
        return bags if wanted else replaced(bags, meta=None)
    known = bags.meta
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    for name in names:
        if name not in known:
            raise unknown_name("column of meta", name, known.columns)
    return replaced(bags, meta=known[names])


def read_export(folder: Path) -> Benchmark:
    paths = {name: folder / name for name in _EXPORT.names} | _EXPORT.files(folder)
    path = paths[_DESCRIPTION]
    if not path.is_file():
        problem = f"has no {_DESCRIPTION}" if folder.exists() else "does not exist"
        raise FormatError(
            f"{folder} {problem}. Give a benchmark's name, a folder that `export` wrote, "
            "a recipe or a table of bags."
        )
    document = read_json(path)
    check_format_version(document, NEWEST_VERSION, path)
    try:
        check_schema(document, _SCHEMA, path)
        info = BenchmarkInfo.from_dict(document.get("info"))
        files = {name: read_exported(paths[f"{name}.parquet"]) for name in document["splits"]}
        _, folds, roles = files.get("all", (None, None, None))
        parts = {name: replaced(each.bags, rule=info.rule) for name, each in files.items()}
        benchmark = Benchmark(info, parts, folds, roles)
    except (FormatError, ValueError) as error:
        raise FormatError(f"{error} Export the benchmark to {folder} again.") from error
    if benchmark.info.fingerprint != info.fingerprint:
        raise FormatError(
            f"The bags in {folder} do not match the fingerprint in {_DESCRIPTION}: a file was "
            "changed or comes from another export. Export the benchmark again."
        )
    return benchmark
