"""`ResultGatherer`: gathers the results of tasks, beside those that its folder already holds."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.scoring.fit_records import RECORD_FILES
from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.manifest import Manifest
from mil_benchmarks.scoring.predictions import RepeatPredictions
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.submission_files import (
    MODELS,
    SUBMISSION,
    has_submission,
    read_submission,
    write_submission,
)
from mil_benchmarks.utils.errors import InputError, ModelError
from mil_benchmarks.utils.version import __version__

from ..identity.describe import SEVERAL_CLASSES
from ..identity.same_run import RunIdentity
from ..saving.saved_models import ModelArchive, member_of, members_in
from .checkpoints import Checkpoints
from .tasks import COSTS, WAYS_OF_FITTING, Task, TaskFailure, TaskResult
from .work_orders import Wanted


class ResultGatherer:
    """`manifest` describes the model. `out` is the folder that keeps the run, if there is one."""

    def __init__(
        self, manifest: Manifest, ground_truths: dict[str, GroundTruth], out: Path | None
    ) -> None:
        self.manifest = manifest
        self._git = manifest.git
        self.ground_truths = ground_truths
        self.out = out
        self.checkpoints = None if out is None else Checkpoints(out)
        self.repeats: dict[tuple[str, int, int], RepeatPredictions] = {}
        self.task_results: dict[Task, TaskResult] = {}
        self.failures: list[TaskFailure] = []
        self.earlier_models: Path | None = None
        self._set_aside: dict[tuple[str, int, int], RepeatPredictions] = {}

    def open_folder(self, allowed: Collection[str], *, overwrite: bool) -> None:
        """Take up the folder's submission, or refuse it if it is another run's.

        One that is overwritten stays in its place until there is a new one.
        """
        if self.out is None or self.checkpoints is None:
            return
        identity = RunIdentity.of(self.manifest, self.ground_truths.values())
        if not any(t.kind.has_classes and t.width > 2 for t in self.ground_truths.values()):
            revisions = {k: v for k, v in identity.revisions.items() if k != SEVERAL_CLASSES}
            identity = replace(identity, revisions=revisions)
        is_replaced = overwrite or self.checkpoints.replace_submission
        if has_submission(self.out) and not is_replaced:
            submission = read_submission(self.out)
            stored = submission.manifest
            truths = (each.ground_truth for each in submission.repeats)
            identity.check_continues(RunIdentity.of(stored, truths), self.out, allowed)
            self.repeats = {each.key: each for each in submission.repeats}
            for each in submission.repeats:  # No fingerprint covers a corrected column of meta.
                each.ground_truth = self.ground_truths.get(each.key[0], each.ground_truth)
            # This run may add to the top-level `hardware`, which runs without a setup use.
            for name, seed in sorted({key[:2] for key in self.repeats}):
                stored = stored.with_setup(name, seed, stored.setup_of(name, seed))
            self.manifest = replace(
                stored,
                trials=self.manifest.trials,
                digests=self.manifest.digests,
                revisions=self.manifest.revisions,
                coords=stored.coords | self.manifest.coords,
            )
            self.earlier_models = SUBMISSION.files(self.out).get(MODELS)
        self.checkpoints.claim(identity, allowed, overwrite=overwrite)

    def describe(self, details: dict[str, Any], allowed: Collection[str]) -> None:
        updated = self.manifest.updated(package_version=__version__, **details)
        self.manifest = updated.with_allowed([*self.manifest.allowed, *allowed])

    def resume(self, tasks: list[Task], wanted: Wanted, explained: Collection[str]) -> list[Task]:
        """Take up what is saved. Returns the tasks that are not, or that lack what is wanted.

        `explained` has the benchmarks whose instance scores were asked for by name.
        """
        saved_models = members_in(self.earlier_models)
        for task in tasks:
            if (done := self.repeats.get(task.repeat_key)) is None:
                continue
            lacks_model = wanted.save_models and member_of(task) not in saved_models
            if lacks_model or _lacks_scores(task, done, wanted, explained):
                self._set_aside[task.repeat_key] = self.repeats.pop(task.repeat_key)
        open_tasks = [task for task in tasks if task.repeat_key not in self.repeats]
        for task in open_tasks:
            if not (self.checkpoints and (saved := self.checkpoints.load(task))):
                continue
            lacks_model = wanted.save_models and not self.checkpoints.has_model(task)
            if not (lacks_model or _lacks_scores(task, saved.output, wanted, explained)):
                self._record(saved)
        return [task for task in open_tasks if task not in self.task_results]

    def take(self, task_result: TaskResult | TaskFailure) -> None:
        if isinstance(task_result, TaskFailure):
            if task_result.stops_run:
                raise InputError(task_result.message)
            self.failures.append(task_result)
            return
        if self.checkpoints:
            self.checkpoints.save(task_result)
        self._record(replace(task_result, saved_model=None))

    def finish(self, tasks: list[Task], archive: ModelArchive | None) -> Result:
        """`archive` describes the benchmarks, if their models are saved."""
        for key, earlier in self._set_aside.items():
            if not (key in self.repeats and self.repeats[key].is_whole):
                self.repeats[key] = earlier
                self.task_results = {
                    t: done for t, done in self.task_results.items() if t.repeat_key != key
                }
        whole = {key for key, each in self.repeats.items() if each.is_whole}
        for key in whole:
            self.repeats[key].check_agreement(key[0], self.manifest.allowed)
        for key in whole & {task.repeat_key for task in self.task_results}:
            self.repeats[key].round_class_scores()
        asked_for = self.manifest.unfinished_repeats() | {task.repeat_key for task in tasks}
        manifest = self._with_finished_tasks(whole).with_unfinished(asked_for - whole)
        failures = sorted(self.failures, key=lambda each: each.task)
        result = Result(manifest, list(self.repeats.values()), failures)
        done_here = sorted(self.task_results.items())
        result.models = {task: done.model for task, done in done_here if done.model is not None}
        if self.out and self.checkpoints:
            result.folder = self.out.absolute()
            if whole:
                write_models = None
                if archive is not None:
                    new = [task for task in self.task_results if task.repeat_key in whole]
                    write_models = partial(
                        archive.write, new, self.checkpoints.saved_model, self.earlier_models
                    )
                write_submission(
                    self.out, result.submission, overwrite=True, write_models=write_models
                )
                self.checkpoints.note_submission_written()
            self.checkpoints.discard(task for task in tasks if task.repeat_key in whole)
        self._report(len(tasks), result.failures)
        _warn_if_seeds_change_nothing(result, {task.benchmark for task in tasks})
        return result

    def _with_finished_tasks(self, whole: Collection[tuple[str, int, int]]) -> Manifest:
        manifest = self.manifest
        if self.task_results:
            new = [state for state in self._git if state not in manifest.git]
            manifest = replace(manifest, git=[*manifest.git, *new])
        for task, done in self.task_results.items():
            if task.repeat_key not in whole:
                continue
            manifest = manifest.with_task(
                task.benchmark, done.seconds, done.cpu_seconds, done.warnings
            )
            manifest = manifest.with_setup(task.benchmark, task.seed, done.setup)
            manifest = manifest.with_costs(task.benchmark, done.details.get(COSTS, {}))
            for way in filter(done.details.get, WAYS_OF_FITTING):
                names = sorted({*getattr(manifest, way), task.benchmark})
                manifest = manifest.updated(**{way: names})
            if done.best_params:
                key = f"{task.seed} {task.repeat} {task.fold}"
                chosen = manifest.best_params.get(task.benchmark, {}) | {key: done.best_params}
                manifest = replace(
                    manifest, best_params=manifest.best_params | {task.benchmark: chosen}
                )
            parts = dict.fromkeys(
                [*manifest.hardware.split(", "), *done.setup.hardware.split(", ")]
            )
            manifest = replace(
                manifest,
                hardware=", ".join(filter(None, parts))[:500],
                libraries=manifest.libraries or done.setup.libraries,
            )
        return manifest

    def _record(self, task_result: TaskResult) -> None:
        task = task_result.task
        ground_truth = self.ground_truths[task_result.task.benchmark]
        if task.repeat_key not in self.repeats:
            self.repeats[task.repeat_key] = RepeatPredictions(ground_truth, task.seed, task.repeat)
        scored = (ground_truth.folds[task.repeat] == task.fold) | ground_truth.scores_training
        self.repeats[task.repeat_key].fill(np.flatnonzero(scored), task_result.output)
        for name in RECORD_FILES:
            rows = ({"fold": task.fold, **row} for row in task_result.details.get(name, ()))
            self.repeats[task.repeat_key].records.setdefault(name, []).extend(rows)
        self.task_results[task] = task_result

    def _report(self, total: int, failures: list[TaskFailure]) -> None:
        first_warned = {
            text: o.task for o in reversed(self.task_results.values()) for text in o.warnings
        }
        for text, task in list(first_warned.items())[-10:]:
            warnings.warn(f"{task}: {text}", stacklevel=5)
        if not failures:
            return
        first = failures[0]
        report = (
            f"{len(failures)} of {total} tasks failed. The first, {first.task}: {first.message}"
        )
        if len(failures) == total:
            error = ModelError(report)
            error.add_note(first.details)
            raise error
        warnings.warn(f"{report} A repeat that lacks a task is not scored.", stacklevel=5)


def _lacks_scores(
    task: Task, done: RepeatPredictions | ModelOutput, wanted: Wanted, explained: Collection[str]
) -> bool:
    lacks_removals = wanted.faithfulness and done.removal_scores is None
    lacks_instances = task.benchmark in explained and done.instance_scores is None
    return task.repeat == 0 and (lacks_removals or lacks_instances)


def _warn_if_seeds_change_nothing(result: Result, names: set[str]) -> None:
    pairs = [
        (first, second)
        for name, repeats in result.submission.by_benchmark.items()
        for first, second in pairwise(sorted(repeats, key=lambda each: each.repeat))
        if name in names and first.repeat == second.repeat
    ]
    if pairs and all(np.array_equal(a.score, b.score, equal_nan=True) for a, b in pairs):
        warnings.warn(
            "Every seed gave the same scores, so the seeds count as one run. The model uses "
            "no randomness, or fixes its own seed. One seed is enough for such a model.",
            stacklevel=5,
        )
