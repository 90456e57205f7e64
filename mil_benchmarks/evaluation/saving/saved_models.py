"""`models.zip`: each fold's model, and what is known of the bags that it learned from.

It holds no pickle. Opening it makes no object but our models, scikit-learn's and plain data.
"""

import io
import json
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.reference_models import (
    Adjustment,
    Ensemble,
    OnePerLabel,
    Tuned,
    Unvaried,
    class_named,
    is_search,
    per_label_in,
    skops_files,
)
from mil_benchmarks.utils.digests import digest_json
from mil_benchmarks.utils.errors import FormatError, InputError
from mil_benchmarks.utils.files import check_format_version
from mil_benchmarks.utils.output_folders import FolderFormat, starts_with

from .training_facts import facts_of, with_digests

# A task's benchmark, seed, repeat and fold.
_Task = TypeVar("_Task", bound=tuple[str, int, int, int])
# Version 2 may hold skops files, unvaried labels, covariates and a threshold. In version 3,
# every reference model is plain arrays, and covariates and thresholds come with their scale. It has
# digests in place of ids.
FORMAT_VERSION = 3
_SKOPS = ".skops"
_DESCRIPTION = "mil-benchmarks-models.json"
_PARTS = "parts.json"
# What `Predictor.save` writes. It is the same archive, without the run's predictions beside it.
PREDICTOR = "predictor.zip"
SHIPPED = FolderFormat("a predictor", (PREDICTOR,), lambda path: starts_with(path, _DESCRIPTION))


def check_can_be_saved(model: Any) -> None:
    inner = model.estimator if is_search(model) or isinstance(model, Tuned) else model
    if not _saves_itself(inner):
        skops_files.to_bytes(inner)
    if isinstance(inner, Ensemble) and inner.members:
        members = inner.members
        for member in members.values() if isinstance(members, Mapping) else members:
            check_can_be_saved(member)


def _saves_itself(model: Any) -> bool:
    return hasattr(model, "save") and hasattr(model, "load")


def packed(model: Any, adjustment: Adjustment) -> bytes:
    """A zip of what `save` writes, for the model or for each of its binary models."""
    model = per_label_in(model) or model
    is_per_label = isinstance(model, OnePerLabel)
    described: dict[str, Any] = {"class": None, "files": [], "one_per_label": is_per_label}
    described["adjustment"] = adjustment.to_document()
    content = io.BytesIO()
    with TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
        for at, each in enumerate(model.estimators_ if is_per_label else [model]):
            part = getattr(each, "best_estimator_", each)
            if isinstance(part, Unvaried):
                described["files"].append(part.label)
                continue
            # Keras insists on its suffix.
            suffix = getattr(part, "saved_suffix", "") if _saves_itself(part) else _SKOPS
            described["files"].append(f"{at}{suffix}")
            described["class"] = type(part).__name__
            described["is_ours"] = type(part).__module__.startswith("mil_benchmarks.")
            _save(part, Path(folder, f"{at}{suffix}"))
        archive.writestr(_PARTS, json.dumps(described))
        for path in sorted(Path(folder).rglob("*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


def _save(part: Any, path: Path) -> None:
    if path.suffix == _SKOPS:
        path.write_bytes(skops_files.to_bytes(part))
    else:
        part.save(path)


def unpacked(
    content: bytes, kind: str, cls: Any, options: Mapping[str, Any]
) -> tuple[Any, Adjustment]:
    """`cls` is the user's own class, if any. `options` go to its `load`."""
    with TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(content)) as archive:
        described = json.loads(archive.read(_PARTS))
        archive.extractall(folder)
        parts = []
        for name in described["files"]:
            if isinstance(name, int):
                parts.append(Unvaried(name))
            elif name.endswith(_SKOPS):
                parts.append(skops_files.from_bytes(archive.read(name)))
            else:
                path = Path(folder, Path(name).name)
                parts.append((cls or _our_class(described)).load(path, **options))
    model = OnePerLabel(parts, kind) if described["one_per_label"] else parts[0]
    return model, Adjustment.from_document(described.get("adjustment", {}))


def _our_class(described: Mapping[str, Any]) -> Any:
    cls = class_named(described["class"]) if described["is_ours"] else None
    if cls is None:
        raise InputError(
            f"These models are of your class {str(described['class'])[:100]}. Give it to "
            "Predictor.load as model= (--model package.module:Class)."
        )
    return cls


def member_of(task: tuple[str, int, int, int]) -> str:
    benchmark, seed, repeat, fold = task
    return f"{folder_of(benchmark)}/{seed}-{repeat}-{fold}.zip"


def folder_of(benchmark: str) -> str:
    return digest_json(benchmark)[:16]


def members_in(path: Path | None) -> set[str]:
    if path is None:
        return set()
    with opened(path) as (archive, _):
        return set(archive.namelist())


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive, and the facts of each benchmark in it."""
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_DESCRIPTION))
            check_format_version(document, FORMAT_VERSION, path)
            yield archive, {name: with_digests(f) for name, f in document["benchmarks"].items()}
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError, EOFError) as error:
        raise FormatError(
            f"{path} is damaged ({error}). Save it again, or run again with overwrite=True and "
            "save_models=True."
        ) from error


@contextmanager
def created(path: Path, facts: Mapping[str, Any]) -> Iterator[zipfile.ZipFile]:
    """A new archive, with the facts of each benchmark."""
    with zipfile.ZipFile(path, "w") as archive:
        document = {"format_version": FORMAT_VERSION, "benchmarks": facts}
        archive.writestr(_DESCRIPTION, json.dumps(document))
        yield archive


@dataclass(frozen=True)
class ModelArchive:
    """Writes the file for some benchmarks, each of which is opened only then."""

    benchmarks: Mapping[str, Callable[[], Benchmark]]

    def write(
        self,
        tasks: Iterable[_Task],
        model_of: Callable[[_Task], bytes],
        earlier: Path | None,
        path: Path,
    ) -> None:
        """With the models of `tasks`, and all others that `earlier` holds."""
        new = {member_of(task): task for task in tasks}
        facts = {name: facts_of(opened_one()) for name, opened_one in self.benchmarks.items()}
        if earlier is not None:
            with opened(earlier) as (_, earlier_facts):
                facts = earlier_facts | facts
        with created(path, facts) as archive:
            for name, task in new.items():
                archive.writestr(name, model_of(task))
            if earlier is not None:
                _copy_members(earlier, archive, skipped={_DESCRIPTION, *new})


def _copy_members(source: Path, target: zipfile.ZipFile, skipped: set[str]) -> None:
    with opened(source) as (archive, _):
        for name in sorted(set(archive.namelist()) - skipped):
            with archive.open(name) as old, target.open(name, "w", force_zip64=True) as new:
                shutil.copyfileobj(old, new)
