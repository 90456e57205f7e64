"""`Predictor`: the saved models of a run, for new slides and for an external cohort."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mil_benchmarks.catalog.entries import find
from mil_benchmarks.checks import Subject, check_bags
from mil_benchmarks.core.bags import Bags, names_of_labels
from mil_benchmarks.core.benchmark import Benchmark
from mil_benchmarks.core.columns import Description, described, has_words_or_gaps
from mil_benchmarks.core.described_bags import encoded
from mil_benchmarks.core.info import BenchmarkInfo, checked_name
from mil_benchmarks.core.own_bags import with_labels_as_in, with_unique_ids
from mil_benchmarks.core.patients import barcodes_in, patient_codes
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.kinds.answers import ModelOutput
from mil_benchmarks.kinds.kind import mean_by_group
from mil_benchmarks.readers.files import read
from mil_benchmarks.readers.own_benchmarks import with_groups
from mil_benchmarks.reference_models import Adjustment, OnePerLabel, output_of
from mil_benchmarks.scoring.ground_truth import GroundTruth
from mil_benchmarks.scoring.predictions import RepeatPredictions
from mil_benchmarks.scoring.regrouping import by_patient_if_possible
from mil_benchmarks.scoring.result import Result
from mil_benchmarks.scoring.submission_files import MODELS, SUBMISSION
from mil_benchmarks.utils.allowances import Allow, checked_allow, refuse_unless
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError, unknown_name
from mil_benchmarks.utils.progress import progress
from mil_benchmarks.utils.settings import PathLike
from mil_benchmarks.utils.version import __version__

from ..encoders.encoder import Encoder
from . import saved_models
from .training_facts import Facts, as_in_training, check_features, check_is_external


class Predictor:
    """The models of a run that had `save_models=True`. Its answer is the mean of theirs.

    Get one from `Predictor.load`.

    Parameters
    ----------
    models, facts, run
        The fitted models, what they learned from, and the run's result. `load` supplies them.

    Examples
    --------
    >>> import mil_benchmarks as mb
    >>> digits = mb.load("digits_standard_3")
    >>> _ = mb.evaluate("pooled-logistic", digits, out="run", save_models=True)
    >>> Predictor.load("run").predict(digits.test).shape
    (116, 4)
    """

    def __init__(self, models: Sequence[tuple[Any, Adjustment]], facts: Facts, run: Result) -> None:
        self.models = [model for model, _ in models]
        self._adjustments = [adjustment for _, adjustment in models]
        self._facts = facts
        self._run = run
        self._manifest = run.submission.manifest
        self._kind = kind_named(facts["kind"])

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *,
        benchmark: str | None = None,
        make_module: Any = None,
        model: type | None = None,
    ) -> "Predictor":
        """Open the models of a run. Nothing in the folder is run.

        Parameters
        ----------
        folder : path
            The `out` of that run.
        benchmark : str, optional
            It can be left out if the run had only one.
        make_module : function, optional
            For a `TorchMIL` of your own module: the one that it was given.
        model : class, optional
            For models of your own class: that class, whose `load` opens them.

        Returns
        -------
        Predictor
        """
        source = Path(folder).expanduser()
        if (path := SUBMISSION.files(source).get(MODELS)) is None:
            raise InputError(f"{source} has no models. Run with save_models=True (--save-models).")
        options = {} if make_module is None else {"make_module": make_module}
        with saved_models.opened(path) as (archive, all_facts):
            name = next(iter(all_facts)) if benchmark is None and len(all_facts) == 1 else benchmark
            if name is None or name not in all_facts:
                hint = "Name one with benchmark=."
                raise unknown_name(f"benchmark in {source}", name, all_facts, hint=hint)
            facts = all_facts[name]
            members = (m for m in archive.namelist() if m.startswith(saved_models.folder_of(name)))
            models = [
                saved_models.unpacked(archive.read(member), facts["kind"], model, options)
                for member in sorted(members)
            ]
        if not models:
            raise InputError(f"{source} has no model of {name}. Finish that run first.")
        return cls(models, facts | {"name": name}, Result.load(source))

    @property
    def kind(self) -> str:
        """The kind of label that the models learned."""
        return self._kind.name

    @property
    def label_names(self) -> tuple[str, ...]:
        """The names of the classes, or of the labels."""
        return tuple(self._facts["label_names"])

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of training's features, if they had any."""
        names = self._facts["feature_names"]
        return tuple(names) if names else None

    @property
    def description(self) -> Description:
        """That of training's columns."""
        return described(self._facts.get("description"))

    @property
    def _was_given_words(self) -> bool:
        return has_words_or_gaps(self.description, self.feature_names)

    def read(self, path: Any, **options: Any) -> Bags:
        """Read new data as training's was read. It may be a single bag.

        Parameters
        ----------
        path : path or pandas.DataFrame
        **options
            Those of `read`. There are no labels unless `label`, `labels` or `time` is given.

        Returns
        -------
        Bags
        """
        given = (options.get(key) for key in ("label", "labels", "time"))
        has_labels = any(each is not None and each is not False for each in given)
        usual: dict[str, Any] = self.reading_options() if has_labels else {"label": False}
        usual |= {"fold": False, "like": self, "bag": self._facts.get("bag_columns") or None}
        return read(path, **usual | options)

    def reading_options(self) -> dict[str, Any]:
        """Say how `read` must take the labels of an external cohort.

        Returns
        -------
        dict
            `kind`, and where they apply, `classes` or `positive`.
        """
        return {"kind": self.kind, **self._kind.options_for(self.label_names)}

    def predict(
        self,
        bags: Bags,
        *,
        by_group: bool = False,
        encoder: Encoder | None = None,
        allow: Allow = None,
    ) -> pd.DataFrame:
        """Answer for some bags, which need no labels.

        Parameters
        ----------
        bags : Bags
            If the run had covariates, `meta` needs them.
        by_group : bool
            Give a row for each patient, with the mean of their bags' answers.
        encoder : Encoder, optional
            The one that the run had, if any.
        allow : str or list of str, optional
            Refusals to overrule, by the names that they print.

        Returns
        -------
        pandas.DataFrame
            A row for each bag, under its id.
        """
        bags = self._ready(bags, encoder, checked_allow(allow))
        if by_group:
            return self._for_patients(bags)
        columns = self._kind.named_answers(self._output(bags), self.label_names)
        if bags.patients is not None:
            columns = {"patient": bags.patients, **columns}
        return pd.DataFrame(columns, pd.Index(np.asarray(bags.ids), name="bag_id"))

    def evaluate(
        self,
        bags: Bags,
        *,
        name: str = "external",
        encoder: Encoder | None = None,
        allow: Allow = None,
    ) -> Result:
        """Score an external cohort. Nothing is fitted again.

        Parameters
        ----------
        bags : Bags
            With labels. They must share no patient and no bag with the run.
        name : str
            What the result calls the cohort.
        encoder : Encoder, optional
            The one that the run had, if any.
        allow : str or list of str, optional
            Refusals to overrule, by the names that they print. The result says what was allowed.

        Returns
        -------
        Result
        """
        if find(checked_name(name)):
            raise InputError(f"{name} is the name of a built-in benchmark. Choose another.")
        if isinstance(bags, Bags) and (bags.labels is None or bags.kind != self.kind):
            raise InputError(f"These bags need labels of the kind {self.kind}. Or use predict.")
        allowed = checked_allow(
            allow, getattr(bags, "assumptions", None) and bags.assumptions.allowed
        )
        bags = with_labels_as_in(self._ready(bags, encoder, allowed), self.label_names, name)
        bags = with_groups(bags, None, name, allowed)
        check_bags(Subject(bags, name, allowed))
        check_is_external(bags, self._facts, name, allowed)
        if problem := self._kind.untestable(np.asarray(bags.labels), names_of_labels(bags)):
            raise InputError(f"{name} {problem}, or use predict.")
        info = BenchmarkInfo(
            name=name,
            source=name,
            protocol=f"an external cohort, with the mean of {len(self.models)} fitted models",
            label_names=names_of_labels(bags),
            grouping=bags.assumptions.grouping or "",
            notes=bags.assumptions.notes,
        )
        cohort = Benchmark(info, {"all": bags}, np.zeros((1, len(bags)), np.int8))
        answers = RepeatPredictions(GroundTruth.of(cohort), 0, 0)
        answers.fill(np.arange(len(bags)), self._output(bags))
        of_run: dict[str, Any] = {
            "times": {},
            "warnings": {},
            "setups": [],
            "unfinished": {},
            "best_params": {},
            "coords": {},
            "costs": {},
            "controls": {},
            "risk_cuts": self._risk_cuts(),
            "one_per_label": [],
            "few_groups": [],
        }
        if any(isinstance(each, OnePerLabel) for each in self.models):
            of_run["one_per_label"] = [name]
        manifest = replace(self._manifest, command=[], package_version=__version__, **of_run)
        return Result(manifest.with_allowed(allowed), [answers])

    def __repr__(self) -> str:
        return f"Predictor({self._manifest.name!r}, {len(self.models)} models of {self.kind})"

    def _for_patients(self, bags: Bags) -> pd.DataFrame:
        grouped = with_groups(bags, None, "These bags", ())
        names = grouped.groups if grouped.patients is None else grouped.patients
        if names is None and (names := barcodes_in(np.asarray(bags.ids))) is None:
            raise InputError("Nothing names these bags' patients. Give group= (--group).")
        _, firsts, patients = np.unique(
            patient_codes(names), return_index=True, return_inverse=True
        )
        averaged = self._averaged(self._output(bags), patients)
        columns = self._kind.named_answers(averaged, self.label_names)
        return pd.DataFrame(columns, pd.Index(names[firsts], name="patient"))

    def _risk_cuts(self) -> dict[str, list[float]]:
        """From the risks that the run's patients got from the models that did not train on them."""
        runs = self._run.submission.by_benchmark.get(self._facts["name"])
        if not (runs and self._kind.is_of_patient):
            return {}
        risks = np.concatenate(
            [each.score[each.given] for each in by_patient_if_possible(runs) or runs]
        )
        return {str(n): np.quantile(risks, np.arange(1, n) / n).tolist() for n in (2, 3, 4)}

    def _ready(self, bags: Bags, encoder: Encoder | None, allowed: Sequence[str]) -> Bags:
        if not isinstance(bags, Bags) or not len(bags):
            raise InputError("Give some Bags, as from read or Bags.from_arrays.")
        bags = with_unique_ids(bags if encoder is None else encoder.apply(bags))
        bags = as_in_training(bags, self._facts, allowed)
        check_features(bags, self._facts, allowed)
        design = self._adjustments[0].design
        if design:
            lacking = [name for name in design.fillings if name not in bags.meta]
            if lacking:
                raise InputError(
                    f"The models were joined with {', '.join(lacking)}. Add that to these bags' "
                    "table, or to their meta."
                )
            for problem in design.differences(bags):
                refuse_unless("other_features", allowed, problem)
        return bags

    def _output(self, bags: Bags) -> ModelOutput:
        width = len(self.label_names)
        outputs = []
        fits = zip(progress(self.models, "Predicting"), self._adjustments, strict=True)
        for model, adjustment in fits:
            knows_columns = self._was_given_words and not adjustment.encoding
            shown = bags if knows_columns else encoded(bags, adjustment.encoding)
            output = output_of(model, shown, self._kind, width)
            outputs.append(adjustment.applied(output, bags, self._kind, width))
        if len(outputs) == 1:
            return outputs[0]
        bag_of_row = np.tile(np.arange(len(bags)), len(outputs))
        return self._averaged(ModelOutput.joined(outputs), bag_of_row)

    def _averaged(self, output: ModelOutput, groups: Array) -> ModelOutput:
        averaged = self._kind.averaged(output, groups)
        if self._adjustments[0].threshold is None:
            return averaged
        # Each score is already measured from its own model's threshold.
        margin = mean_by_group(output.score, groups)
        return averaged._replace(score=margin, prediction=(margin > 0).astype(np.int64))
