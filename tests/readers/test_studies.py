"""Every route reads a study alike, and no leak passes. benchmarks/reading_studies.py tries more."""

import numpy as np
import pandas as pd
import pytest
import studies
from support import cli, of_kind, planted

import mil_benchmarks as mb
from mil_benchmarks.kinds.metric import Scored
from mil_benchmarks.kinds.metrics import metric_named


@pytest.mark.parametrize("seed", range(21))
def test_a_generated_study(seed, tmp_path):
    assert studies.faults_of(seed, tmp_path) == (False, [])


def test_the_planted_leak_would_raise_the_score_and_the_advice_takes_it_to_chance():
    study = next(s for s in map(studies.study_from, range(60, 900, 66)) if len(s.arrays) > 400)
    assert (study.kind, study.naming) == ("classes", "stems")
    bags = studies.bags_from_arrays(study)
    bags = mb.Bags.from_arrays(bags, study.patients % 2, ids=bags.ids)
    kept_whole, was_asked = studies.followed(lambda **more: studies.benchmark_of(bags, **more))
    leaky = studies.benchmark_of(bags, groups=False)
    whole, split = (
        mb.evaluate("pooled-forest", b).scores["auroc"].item() for b in (kept_whole, leaky)
    )
    assert was_asked
    assert abs(whole - 0.5) < 0.12 < 0.25 < split - 0.5


def trained(bags, **options):
    study = mb.Benchmark.from_bags(bags, folds=2, repeats=1, **options)
    model = "pooled-ridge" if bags.kind == "regression" else "pooled-logistic"
    mb.evaluate(model, study, out="run", save_models=True)
    return mb.Predictor.load("run")


def in_words(bags, words, **options):
    return mb.Bags.from_arrays(bags, np.array(words)[bags.labels], **options)


def test_an_external_cohort_is_matched_by_its_words():
    predictor = trained(in_words(planted(), ["Positive", "Negative"]), positive="Negative")
    abroad = planted(seed=1)
    table = in_words(abroad, ["Positive", "Negative"]).to_pandas()
    table.attrs.clear()
    read = mb.read(table, **predictor.reading_options())
    assert predictor.evaluate(read).scores["auroc"].item() > 0.95


def test_numbers_never_stand_for_trainings_words():
    train = in_words(planted(), ["LUAD", "LUSC"])
    with pytest.raises(mb.MilBenchmarksError, match="but the models learned LUAD, LUSC"):
        trained(train, positive="LUSC").evaluate(planted(seed=1))
    named = mb.Benchmark.from_bags(train, positive="LUSC").bags
    with pytest.raises(mb.MilBenchmarksError, match="Spell them the same"):
        mb.Benchmark.from_splits(named, planted(seed=1))


def test_unnamed_features_are_not_taken_for_named_ones():
    predictor = trained(in_words(planted(), [0, 1], feature_names=list("abcdef")))
    with pytest.raises(mb.MilBenchmarksError, match="These have no names"):
        predictor.predict(planted(seed=1))


def test_an_external_target_keeps_its_own_name():
    def cohort(name, seed):
        bags = of_kind("regression", seed=seed)
        return mb.Bags.from_arrays(bags, bags.labels, kind="regression", label_names=[name])

    assert "weight from" in trained(cohort("age", 0)).evaluate(cohort("weight", 1)).protocol


def test_patients_who_were_left_apart_in_training_are_still_known():
    patients = [f"P{number // 2}" for number in range(40)]
    predictor = trained(in_words(planted(), [0, 1], meta={"patient": patients}), groups=False)
    with pytest.raises(mb.MilBenchmarksError, match="were in training too: P0"):
        predictor.evaluate(in_words(planted(seed=1), [0, 1], meta={"patient": patients}))


def test_cohorts_that_each_count_their_patients_are_asked_about():
    here, abroad = (in_words(planted(seed=s), [0, 1], groups=np.arange(40) // 4) for s in (0, 1))
    predictor = trained(here)
    for call in (
        lambda **more: predictor.evaluate(abroad, **more),
        lambda **more: mb.Benchmark.from_splits(here, abroad, **more),
    ):
        assert studies.followed(call)[1]
    assert (
        "name different patients" in predictor.evaluate(abroad, allow="numbered_patients").protocol
    )


def test_survival_counts_each_patient_once_and_other_kinds_show_both_figures():
    slides = np.repeat(np.arange(40), 1 + np.arange(40) % 4)
    noise = np.random.RandomState(0).normal(size=(len(slides), 1, 1))
    for kind in ("survival", "classes"):
        own = of_kind(kind, 40) if kind == "survival" else planted()
        arrays = [own[p] + each for p, each in zip(slides, noise, strict=True)]
        bags = mb.Bags.from_arrays(arrays, own.labels[slides], kind=kind, groups=slides)
        model = "pooled-cox" if kind == "survival" else "pooled-logistic"
        result = mb.evaluate(model, mb.Benchmark.from_bags(bags, folds=2, repeats=1))
        column = "value" if kind == "survival" else "by_patient"
        assert result.scores[column].item() == result.by_group().scores["value"].item()
        assert kind != "survival" or f"{own.labels['event'].sum()} events" in result.protocol
    assert "by_patient" in repr(result)


def test_patients_of_one_stage_are_no_copies():
    random = np.random.RandomState(0)
    stage = random.randint(1, 5, 500)
    labels = {"time": random.exponential(1 / stage**2), "event": np.ones(500)}
    bags = mb.Bags.from_arrays(stage.reshape(-1, 1, 1), labels, kind="survival")
    study = mb.Benchmark.from_bags(bags, repeats=1)
    assert study.bags.groups is None
    assert mb.evaluate("pooled-cox", study).scores["c_index"].item() > 0.68


def test_a_rare_label_is_ranked_within_the_folds_that_have_it():
    """Each fold ranks rightly. Their scales differ, as those of their models do."""
    labels = np.array([[1, 1], [0, 0], [0, 1], [0, 0]])
    scores = np.array([[0.2, 1], [0.1, 0], [0.8, 1], [0.9, 0]])
    scored = Scored(labels, scores[:, 0], labels, scores, np.array([0, 0, 1, 1]))
    assert metric_named("auroc", "multilabel").value(scored) == 1


def test_scikit_survivals_arrays_are_taken_by_their_order():
    labels = np.array([(True, 3.0), (False, 5.0)], [("cens", "?"), ("time", "f8")])
    bags = mb.Bags.from_arrays(np.ones((2, 1, 1)), labels, kind="survival")
    assert bags.labels["event"].tolist() == [True, False]


def test_a_chance_match_with_a_rare_label_is_no_leak():
    random = np.random.RandomState(0)
    flags = random.rand(200, 1, 300) < 0.2
    mb.Benchmark.from_bags(mb.Bags.from_arrays(flags, np.arange(200) < 3), repeats=1)
    assert flags[:3].all(0).any()


def test_no_command_replaces_a_file_or_its_own_input(tmp_path):
    planted().to_pandas().drop(columns="instance_label").to_csv("bags.csv", index=False)
    pd.DataFrame({"mine": [1]}).to_csv("mine.csv")
    before = [(tmp_path / name).read_bytes() for name in ("bags.csv", "mine.csv")]
    sweep = ["sweep", "constant", "--on", "bags.csv", "--over", "train_bags=10", "--repeats=1"]
    assert "also reads" in cli(*sweep, "--csv", "bags.csv", "--overwrite", fails=True)
    assert "--replace" in cli(*sweep, "--csv", "mine.csv", fails=True)
    assert "--overwrite" in cli("report", "miles", "--on", "musk1", "-o", "mine.csv", fails=True)
    assert before == [(tmp_path / name).read_bytes() for name in ("bags.csv", "mine.csv")]
    cli("run", "constant", "bags.csv", "--repeats", "2", "--out", "run")
    assert mb.score("run")["complete"].item()
    assert "grahn_pooled_auc" not in mb.score("run")
