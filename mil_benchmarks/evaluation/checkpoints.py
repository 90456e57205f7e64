"""Finished tasks on disk, one file each, until they are merged into the submission."""

import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mil_benchmarks.core.digests import digest_json
from mil_benchmarks.core.errors import InputError
from mil_benchmarks.core.files import atomic_path, read_json, write_json, writing

from .predictions import Output
from .tasks import Outcome, Task

FOLDER, LOCK = "tasks", ".run.lock"


class Checkpoints:
    def __init__(self, out: Path) -> None:
        self.folder = out / FOLDER
        self._claim = self.folder / "run.json"

    def claim(self, identity: dict[str, Any], fingerprints: dict[str, str]) -> None:
        """Record whose tasks these are, unless they are already another run's."""
        if self._claim.exists():
            earlier = read_json(self._claim)
            check_same_run(self.folder.parent, earlier, identity, fingerprints)
            fingerprints = earlier.get("fingerprints", {}) | fingerprints
        write_json(self._claim, {"format_version": 1, **identity, "fingerprints": fingerprints})

    def save(self, outcome: Outcome) -> None:
        arrays: dict[str, Any] = {
            k: v for k, v in outcome.output._asdict().items() if v is not None
        }
        notes = json.dumps([outcome.seconds, outcome.cpu_seconds, outcome.warnings])
        path = self._path(outcome.task)
        with writing(path), atomic_path(path) as partial, partial.open("wb") as file:
            np.savez(file, notes=notes, **arrays)

    def load(self, task: Task) -> Outcome | None:
        """None if the task has not finished, or its file is damaged."""
        try:
            with self._path(task).open("rb") as raw, np.load(raw, allow_pickle=False) as file:
                arrays = dict(file)
            notes = json.loads(arrays.pop("notes").item())
            return Outcome(task, Output(**arrays), *notes)
        except (
            OSError,
            EOFError,
            ValueError,
            KeyError,
            TypeError,
            RuntimeError,
            zipfile.BadZipFile,
        ):
            return None

    def discard(self, tasks: Iterable[Task]) -> None:
        for path in [*map(self._path, tasks), *self.folder.glob(".*.npz.*.partial")]:
            path.unlink(missing_ok=True)
        if not any(self.folder.glob("*.npz")):
            self._claim.unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()

    def _path(self, task: Task) -> Path:
        name = task.benchmark if task.benchmark.isidentifier() else digest_json(task.benchmark)[:16]
        return self.folder / f"{name}-{task.seed}-{task.repeat}-{task.fold}.npz"


def check_same_run(
    out: Path, earlier: dict[str, Any], identity: dict[str, Any], fingerprints: dict[str, str]
) -> None:
    before, now = (
        {"the model": side.get("model"), **side.get("parameters", {})}
        for side in (earlier, identity)
    )
    for name, fingerprint in fingerprints.items():
        before[f"the fingerprint of {name}"] = earlier["fingerprints"].get(name, fingerprint)
        now[f"the fingerprint of {name}"] = fingerprint
    if changed := [key for key in before | now if before.get(key) != now.get(key)]:
        key = changed[0]
        raise InputError(
            f"{out} holds results in which {key} is {before.get(key)!r}, not {now.get(key)!r}. "
            "Results of different runs are never mixed: choose another folder."
        )
