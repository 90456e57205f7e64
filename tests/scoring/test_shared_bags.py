import runpy
from itertools import combinations

import numpy as np
import pytest
from support import ROOT
from toy_models import MeanScore

import mil_benchmarks as mb
from mil_benchmarks.catalog.entries import find
from mil_benchmarks.reports.shipped import shipped_scorecard
from mil_benchmarks.scoring.intervals import Estimate
from mil_benchmarks.scoring.label_files import built_in_ground_truth
from mil_benchmarks.scoring.shared_bags import Members, added_variance, built_in_numbers

COUNT = 120


def cohort(seed=0, **names):
    random = np.random.RandomState(seed)
    labels = np.arange(COUNT) % 2
    bags = [random.normal(0.4 * label, size=(random.randint(2, 30), 3)) for label in labels]
    return mb.Bags.from_arrays(bags, labels, **names)


def estimate_on(bags, name):
    train = cohort(seed=9, ids=[f"t{at}" for at in range(COUNT)])
    if bags.ids.dtype.kind != "U":
        train = cohort(seed=9, ids=COUNT + np.arange(COUNT))
    benchmark = mb.Benchmark.from_splits(train, bags, name=name)
    scores = mb.evaluate(MeanScore(), benchmark).scorecard.scores
    return scores[name].measurement("auroc").estimate


@pytest.mark.parametrize("names", [{}, {"ids": [f"p{at}" for at in range(COUNT)]}])
def test_a_second_task_on_nearly_the_same_bags_does_not_narrow_the_interval(names):
    bags = cohort(**names)
    first = estimate_on(bags[2:], "first")
    second = estimate_on(bags[:-2][::-1], "second")
    assert Estimate.mean([first, second]).error == pytest.approx(first.error, rel=0.03)


def test_other_bags_do_narrow_it():
    first = estimate_on(cohort(0), "first")
    second = estimate_on(cohort(1), "second")
    independent = np.hypot(first.error, second.error) / 2
    assert Estimate.mean([first, second]).error == pytest.approx(independent, rel=0.03)


def test_each_two_units_that_share_a_bag_count_once():
    by_patient = Members(np.array(["a", "b", "c"]), np.array([0, 1, 2]))
    by_hospital = Members(np.array(["a", "b", "d"]), np.array([0, 0, 1]))
    patients = np.array([[1.0, 2.0, -3.0]])
    hospitals = np.array([[5.0, -5.0], [3.0, -3.0]])
    assert added_variance([by_patient, by_hospital], [patients, hospitals]) == 2 * (1 + 2) * 4
    assert added_variance([by_hospital, by_hospital], [hospitals, hospitals]) == 2 * (25 + 9)
    assert added_variance([by_patient, by_hospital], [patients, -hospitals]) == 0


def test_the_built_in_benchmarks_that_share_bags():
    names = [*mb.list_benchmarks("classic"), *mb.list_benchmarks("tcga")]
    members = {name: built_in_ground_truth(find(name)).members for name in names}
    bags = {name: set(each.names) for name, each in members.items() if each}
    shared = {(a, b): len(bags[a] & bags[b]) for a, b in combinations(bags, 2) if bags[a] & bags[b]}
    assert shared == {
        ("musk1", "musk2"): 72,
        ("elephant", "fox"): 47,
        ("elephant", "tiger"): 58,
        ("fox", "tiger"): 114,
        ("tcga_breast_subtype", "tcga_breast_tp53"): 837,
    }


@pytest.mark.parametrize(
    "names", [("fox", "tiger"), ("tcga_stomach_msi", "tcga_stomach_msi_hospitals")]
)
def test_a_published_interval_counts_them_once(names):
    card = shipped_scorecard("pooled-logistic")
    parts = [card.scores[name].measurement("accuracy").estimate for name in names]
    independent = np.hypot(*(each.error for each in parts)) / 2
    assert Estimate.mean(parts).error > 1.02 * independent


@pytest.mark.real_data
@pytest.mark.filterwarnings("ignore")
def test_the_numbers_are_those_of_the_sources():
    script = runpy.run_path(str(ROOT / "scripts" / "write_shared_bags.py"))
    for bag_sets in script["bag_sets_by_source"]():
        # The other cohorts' slides are a large download.
        if next(iter(bag_sets.values())).info.source == "tcga":
            continue
        names = {key: script["names_in"](entry) for key, entry in bag_sets.items()}
        for a, b in combinations(names, 2):
            numbers = [built_in_numbers().get(bag_set) for bag_set, _ in (a, b)]
            same_name = np.equal.outer(*(np.array(names[key], object) for key in (a, b)))
            if None in numbers:
                assert not same_name.any()
            else:
                assert np.array_equal(same_name, np.equal.outer(*numbers))
