"""The `pancancer` benchmarks. Of the slides, only the breast cohort's are needed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mil_benchmarks as mb
from mil_benchmarks.builders.datasets.pancancer.patients import all_patients, labels_of
from mil_benchmarks.builders.datasets.pancancer.tasks import TASKS
from mil_benchmarks.core.instance_table import InstanceTable
from mil_benchmarks.reports.shipped import shipped_scorecard
from mil_benchmarks.scoring.intervals import Estimate
from mil_benchmarks.scoring.label_files import published_ground_truths

pytestmark = pytest.mark.filterwarnings("ignore:TCGA")
SUITES = {
    "pancancer": (32, "auroc"),
    "pancancer_survival": (14, "c_index"),
    "pancancer_grades": (4, "quadratic_kappa"),
    "pancancer_scores": (5, "r2"),
}


def truth_of(name):
    return published_ground_truths()[name, "1.0.0"]


def test_the_suites_and_their_headlines():
    assert len(TASKS) == 56
    for suite, (size, headline) in SUITES.items():
        assert [truth_of(name).headline for name in mb.list_benchmarks(suite)] == [headline] * size
    assert truth_of("pancancer_type").headline == "auroc"
    assert "cerami2012" in mb.cite("pancancer_thca_braf")
    assert "cerami2012" not in mb.cite("pancancer_survival")
    assert "liu2018cdr" in mb.cite("pancancer_survival")
    assert "ODbL" in mb.builder("pancancer_thca_braf").info.licence


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_patient_has_one_fold_and_the_folds_are_balanced(task):
    everyone = truth_of("pancancer_type")
    truth = truth_of(task.name)
    assert np.array_equal(truth.folds, everyone.folds[:, truth.ids])
    assert np.array_equal(truth.sizes, everyone.sizes[truth.ids])
    assert not truth.pools_folds
    strata = truth.labels["event"] if task.kind == "survival" else truth.labels
    if task.kind != "regression":
        counts = pd.crosstab(strata, truth.folds[0]).to_numpy()
        assert np.ptp(counts, axis=1).max() <= 4


def test_a_suites_interval_counts_a_patient_once():
    """Errors that agree for each patient must not average out over tasks of the same patients."""
    names = ["pancancer_brca_histology", "pancancer_brca_subtype", "pancancer_brca_tp53"]
    card = shipped_scorecard("pooled-logistic")
    error_of_patient = np.random.RandomState(0).normal(size=8796) / 1000
    estimates = []
    for name in names:
        terms = error_of_patient[truth_of(name).ids][None]
        estimates.append(replace(card.scores[name].measurement("auroc"), terms=terms).estimate)
    assert Estimate.mean(estimates).error > 0.93 * np.mean([each.error for each in estimates])


@pytest.mark.real_data
def test_the_tables_give_the_shipped_patients_labels_and_folds_of_every_task():
    pytest.importorskip("python_calamine")
    builder = mb.builder("pancancer_type")
    patients = builder._patients
    assert patients["hospital"].notna().all()
    assert patients.loc["TCGA-3C-AALI", ["hospital", "age", "sex", "cohort"]].tolist() == [
        *("Columbia University", 50, "female", "BRCA")
    ]
    assert all_patients(builder.download_manager).index.is_monotonic_increasing
    for task in TASKS:
        labels = labels_of(task, patients, builder.download_manager)
        truth = truth_of(task.name)
        assert np.array_equal(patients.loc[labels.index, "id"], truth.ids)
        assert np.array_equal(patients.loc[labels.index, "fold"], truth.folds[0])
        found = labels["label"] if "label" in labels else labels["time"]
        assert np.array_equal(found, truth.labels if "label" in labels else truth.labels["time"])


@pytest.mark.real_data
def test_a_cohort_is_stored_once_and_holds_the_older_benchmarks_bags(empty_cache):
    pytest.importorskip("python_calamine")
    bags = mb.load("pancancer_brca_survival").bags
    mb.load("pancancer_brca_tp53")
    assert [path.name for path in empty_cache.glob("instances/*")] == [
        "pancancer-1.0.0-BRCA.parquet"
    ]
    assert bags.meta.columns.tolist() == ["hospital", "age", "sex", "cohort"]
    older = mb.load("tcga_breast_survival").bags
    (at,), (before,) = (np.flatnonzero(each.patients == "TCGA-3C-AALI") for each in (bags, older))
    assert np.array_equal(bags[at], older[before])
    again = mb.load(mb.export("pancancer_brca_survival", "out"))
    assert again.info.fingerprint == truth_of("pancancer_brca_survival").fingerprint


def test_a_benchmark_of_several_pieces_reads_the_files_of_each(empty_cache):
    tables = {name: InstanceTable({"instances": np.full((2, 3), n)}) for n, name in enumerate("ab")}
    info = mb.BenchmarkInfo(name="both", protocol="1 x 2-fold")

    def benchmark_of(joined):
        bags = joined["all"].bags([2, 2], rows=np.array([2, 3, 0, 1]), labels=[1, 0], ids=[0, 1])
        return mb.Benchmark(info, {"all": bags}, np.array([[0, 1]], np.int8))

    entry = replace(
        mb.builder("pancancer_type").cache_entry,
        info=info,
        pieces=("a", "b"),
        generate_instances=lambda: tables,
        generate_benchmark=benchmark_of,
    )
    entry.prepare()
    assert len(list(empty_cache.glob("instances/*"))) == 2
    assert entry.read()[0].bags.instances[:, 0].tolist() == [1, 1, 0, 0]
