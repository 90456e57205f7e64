"""`Result`: predictions, and the figures that follow from them."""

import html
import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.settings import PathLike

from .fit_records import KEYS, rows_of
from .instance_curves import instance_precision_recall
from .manifest import Manifest
from .prediction_files import table_for_people
from .predictions import RepeatPredictions
from .protocols import collapses_in_words, fits_in_words, missing_intervals_in_words, stated
from .regrouping import by_patient, by_patient_if_possible, in_subgroups
from .scorecards import BenchmarkScore, Scorecard
from .submission import Submission
from .submission_files import MODELS, SUBMISSION, only_writer, read_submission, write_submission

_BESIDE = ("by_patient", "bag_size_control", "site_control")


class Result:
    """A model's predictions on some benchmarks, and the figures that follow from them.

    Get one from `evaluate` or `Result.load`.

    Parameters
    ----------
    manifest, rounds
        The description of the model, and its predictions on each repeat. `evaluate` supplies
        them.
    failures : list
        The tasks that failed. Each has its `task`, a `message`, and a traceback in `details`.

    Attributes
    ----------
    models : dict
        With `keep_models=True`, the fitted model of each `(benchmark, seed, repeat, fold)`.
    folder : Path or None
        Where it was run or loaded from.

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> result = mb.evaluate("pooled-logistic", "digits_standard_3")
    >>> result.scores["headline"].tolist()
    ['auroc']
    """

    def __init__(
        self, manifest: Manifest, rounds: list[RepeatPredictions], failures: Sequence[Any] = ()
    ) -> None:
        self.submission = Submission(manifest, rounds)
        self.failures = list(failures)
        self.folder: Path | None = None
        self.models: dict[Any, Any] = {}

    @classmethod
    def load(cls, path: PathLike) -> "Result":
        """Read a submission, and check that it is whole and valid.

        Parameters
        ----------
        path : path
            A folder, or a zip of one.

        Returns
        -------
        Result

        Examples
        --------
        >>> import mil_benchmarks as mb
        >>> result = mb.evaluate("pooled-logistic", "digits_standard_3")
        >>> Result.load(result.save("entry")).name
        'PooledLogistic'
        """
        source = Path(path).expanduser()
        submission = read_submission(source)
        result = cls(submission.manifest, submission.repeats)
        result.folder = source.absolute()
        return result

    @property
    def name(self) -> str:
        """The model's name, as its submission gives it."""
        return self.submission.manifest.name

    @property
    def protocol(self) -> str:
        """What was assumed: each benchmark's splits, groups and classes, and what was allowed."""
        card = self.scorecard
        scores = card.scores.values()
        repeats = {name: set(each.repeats) for name, each in card.scores.items()}
        sentences = [
            *stated(
                {each.ground_truth: len(each.repeats) for each in scores}, card.manifest.allowed
            ),
            *fits_in_words(card.manifest),
            *collapses_in_words(self.name, card, repeats),
            *missing_intervals_in_words((each.ground_truth, each.headline) for each in scores),
        ]
        return "\n".join(sentences)

    @cached_property
    def scorecard(self) -> Scorecard:
        """The figures, without the predictions. It is for this package's own use."""
        return Scorecard.of(self.submission)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each bag of each finished task, with its true label and its patient."""
        frame: pd.DataFrame = table_for_people(self.submission.started).to_pandas()
        return frame

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch of each fit of a network.

        It has the `loss` and its named parts, `val_loss` and the validation headline if bags were
        held out, the `learning_rate`, and whether the epoch `is_kept`.
        """
        rows = rows_of("history", self.submission.started)
        return pd.DataFrame(rows, columns=None if rows else [*KEYS, "epoch", "loss"])

    @property
    def left_out(self) -> pd.DataFrame:
        """The bags that `read` left out: the `benchmark`, `id`, `patient` and `reason` of each."""
        by_benchmark = self.submission.by_benchmark.items()
        rows = [(n, *each) for n, runs in by_benchmark for each in runs[0].ground_truth.left_out]
        return pd.DataFrame(rows, columns=["benchmark", "id", "patient", "reason"])

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial of each fit of `Tuned`.

        It has the `settings` as JSON, their `score` on held-out training bags or their `error`,
        the `seconds` that they took, and whether the trial `is_chosen`.
        """
        columns = [*KEYS, "trial", "settings", "score", "error", "seconds", "is_chosen"]
        return pd.DataFrame(rows_of("trials", self.submission.started), columns=columns)

    @property
    def best_params(self) -> pd.DataFrame:
        """What a search, such as `GridSearchCV`, chose in each fold."""
        chosen = {
            (benchmark, *map(int, task.split())): json.loads(parameters)
            for benchmark, tasks in self.submission.manifest.best_params.items()
            for task, parameters in tasks.items()
        }
        names = ["benchmark", "seed", "repeat", "fold"]
        index = pd.MultiIndex.from_tuples(list(chosen), names=names)
        return pd.DataFrame(list(chosen.values()), index).sort_index()

    def by_group(self) -> "Result":
        """Score each patient once, by the mean of their bags' answers.

        Returns
        -------
        Result
            Its bags are the patients. Patients whose bags have different labels are refused.
        """
        return self._regrouped(by_patient)

    def by(self, column: str) -> "Result":
        """Score each subgroup on its own, with the same models.

        Parameters
        ----------
        column : str
            A column of `bags.meta` such as the sex or the hospital. Of over 20 values, the small
            ones are pooled.

        Returns
        -------
        Result
            With a benchmark for each value.
        """
        return self._regrouped(partial(in_subgroups, column=column))

    def _regrouped(self, regroup: Callable[..., Iterable[RepeatPredictions]]) -> "Result":
        runs = [each for own in self.submission.by_benchmark.values() for each in regroup(own)]
        result = Result(replace(self.submission.manifest, controls={}), runs)
        result.folder = self.folder
        return result

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per benchmark, with each metric's mean over seeds and repeats.

        `headline` names the main metric, `value` repeats it, and `low` and `high` are its 95%
        interval. A metric that does not apply is NaN. If patients have several bags, `by_patient`
        is the headline of their mean answers. Survival is always scored by patient. For your own
        data, `bag_size_control` and `site_control` are those `controls` on the first repeat.
        """
        rows = {name: each.row() for name, each in self.scorecard.scores.items()}
        scores = self.scorecard.scores
        metrics = dict.fromkeys(name for each in scores.values() for name in each.shown_metrics)
        columns = [*metrics, "headline", "value", "low", "high"]
        for name, runs in self.submission.by_benchmark.items():
            truth = scores[name].ground_truth
            if not truth.kind.is_of_patient and (merged := by_patient_if_possible(runs)):
                rows[name]["by_patient"] = BenchmarkScore.of(merged).mean(truth.headline)
            for title, value in self.submission.manifest.controls.get(name, {}).items():
                rows[name][f"{title.replace(' ', '_')}_control"] = value
        columns += [name for name in _BESIDE if any(name in row for row in rows.values())]
        columns += ["seeds", "repeats", "complete"]
        if any("passes" in row for row in rows.values()):
            columns += ["train_auroc", "passes"]
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="benchmark"), columns)

    @cached_property
    def suites(self) -> pd.DataFrame:
        """One row for each suite whose benchmarks are all there: its headline and interval."""
        card = self.scorecard
        rows = {suite.name: card.suite_row(suite) for suite in card.covered_suites()}
        columns = ["headline", "value", "low", "high", "complete"]
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="suite"), columns)

    def instance_scores(self, benchmark: str | None = None, seed: int | None = None) -> Array:
        """Get each instance's score on the first repeat, from the model that tested its bag.

        Parameters
        ----------
        benchmark : str, optional
            It can be left out if there is only one.
        seed : int, optional
            By default, the lowest.

        Returns
        -------
        array of shape (total,)
            One score for each instance of the benchmark's `bags`, or of its `test`. A bag that was
            not tested has NaN.

        Examples
        --------
        >>> import mil_benchmarks as mb
        >>> mb.evaluate("pooled-logistic", "digits_standard_3").instance_scores().shape
        (597,)
        """
        by_benchmark = self.submission.by_benchmark
        name = (
            next(iter(by_benchmark)) if benchmark is None and len(by_benchmark) == 1 else benchmark
        )
        if name not in by_benchmark:
            raise unknown_name("benchmark in this result", name, by_benchmark)
        for each in by_benchmark[name]:
            if each.instance_scores is not None and seed in (None, each.seed):
                truth = each.ground_truth
                is_kept = truth.tested(0) | (not truth.scores_training)
                return np.asarray(each.instance_scores[np.repeat(is_kept, truth.sizes)])
        which = name if seed is None else f"{name} with seed {seed}"
        raise InputError(
            f"There are no instance scores for {which}. "
            'They take a model with instance_scores, and evaluate(..., instance_scores="all").'
        )

    def precision_recall(self, benchmark: str) -> pd.DataFrame:
        """Compute the precision-recall curve of the instance scores, on the first repeat and seed.

        Parameters
        ----------
        benchmark : str

        Returns
        -------
        pandas.DataFrame
            The columns `recall` and `precision`, with a row for each threshold.

        Examples
        --------
        >>> import mil_benchmarks as mb
        >>> result = mb.evaluate("pooled-logistic", "digits_standard_3")
        >>> float(result.precision_recall("digits_standard_3")["recall"].max())
        1.0
        """
        by_benchmark = self.submission.by_benchmark
        if benchmark not in by_benchmark:
            raise unknown_name("benchmark in this result", benchmark, by_benchmark)
        curve = instance_precision_recall(by_benchmark[benchmark][0])
        if curve is None:
            raise InputError(
                f"There is no curve for {benchmark}. It takes a model with instance_scores, and "
                "bags that are positive exactly when they hold a known key instance."
            )
        return pd.DataFrame({"recall": curve[0], "precision": curve[1]})

    def save(self, folder: PathLike, *, overwrite: bool = False, **details: Any) -> Path:
        """Write a submission.

        Parameters
        ----------
        folder : path
        overwrite : bool
            Replace an earlier submission there. Other files are never touched.
        **details
            Fields of `submission.json`. The usual ones are `name`, `authors`, `description`,
            `code_url`, `paper_url`, `outside_data` and `pretrained`.

        Returns
        -------
        Path
            The folder.

        Examples
        --------
        >>> import mil_benchmarks as mb
        >>> result = mb.evaluate("pooled-logistic", "digits_standard_3")
        >>> result.save("mine", name="My model").name
        'mine'
        """
        own = self.submission.manifest
        manifest = own.updated(**details).with_allowed(own.allowed)
        repeats = self.submission.repeats
        if not repeats:
            raise InputError("No repeat has all of its folds, so there is nothing to submit.")
        target = Path(folder).expanduser()
        with only_writer(target):
            # Saving a run over itself keeps its models.
            models = SUBMISSION.files(target).get(MODELS)
            is_own = self.folder is not None and self.folder.resolve() == target.resolve()
            keep = partial(shutil.copyfile, models) if models and is_own else None
            submission = Submission(manifest, repeats)
            write_submission(target, submission, overwrite=overwrite, write_models=keep)
        return target

    def __repr__(self) -> str:
        tables = (
            each.to_string(float_format="{:.3f}".format, max_rows=20) for each in self._shown()
        )
        return "\n".join([self._title(), *tables, self.protocol])

    def _repr_html_(self) -> str:
        tables = (each.to_html(float_format="{:.3f}".format, max_rows=20) for each in self._shown())
        sentences = (f"<p>{html.escape(line)}</p>" for line in self.protocol.splitlines())
        return "".join([f"<p><b>{html.escape(self._title())}</b></p>", *tables, *sentences])

    def _title(self) -> str:
        failed = f", {len(self.failures)} failed tasks" if self.failures else ""
        return f"Result({self.name!r}, {len(self.submission.by_benchmark)} benchmarks{failed})"

    def _shown(self) -> list[pd.DataFrame]:
        columns = ["headline", "value", "low", "high", *_BESIDE, "complete"]
        return [frame.filter(columns) for frame in (self.scores, self.suites) if len(frame)]


def score(path: PathLike) -> pd.DataFrame:
    """Check a submission, and compute its figures from its predictions.

    Parameters
    ----------
    path : path
        A folder, or a zip of one.

    Returns
    -------
    pandas.DataFrame
        The same as `Result.scores`.

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> entry = mb.evaluate("constant", "digits_standard_3").save("constant")
    >>> score(entry)["auroc"].tolist()
    [0.5]
    """
    return Result.load(path).scores
