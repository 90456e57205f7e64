"""Saved models, new slides and an external cohort."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from study import write_study
from support import cli, of_kind
from toy_models import MeanScore

import mil_benchmarks as mb
from mil_benchmarks.core.bags import replaced
from mil_benchmarks.reference_models import get_model

pytestmark = pytest.mark.filterwarnings("ignore:.*(not a feature|collapsed)")


def cohort(folder, files="uni", **options):
    write_study(folder, encoders=[files], **options)
    return mb.read(
        f"{folder}/slides.csv", files=files, labels=f"{folder}/clinical.csv", label="BRAF"
    )


@pytest.fixture
def predictor():
    study = mb.Benchmark.from_bags(cohort("home"), name="braf", folds=3, repeats=1)
    mb.evaluate("pooled-logistic", study, out="braf", save_models=True)
    return mb.Predictor.load("braf")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *(("pooled-logistic", kind) for kind in ("classes", "ordinal", "multilabel")),
        ("pooled-ridge", "regression"),
        ("pooled-cox", "survival"),
        *(
            ("abmil", kind)
            for kind in ("classes", "ordinal", "regression", "survival", "multilabel")
        ),
        ("clam", "classes"),
        ("deep-sets", "classes"),
    ],
)
def test_a_saved_model_predicts_exactly_as_in_its_run(name, kind):
    model = get_model(name)
    if "epochs" in model.get_params():
        pytest.importorskip("tensorflow" if name == "deep-sets" else "torch")
        model.set_params(epochs=8)
    bags = of_kind(kind)
    result = mb.evaluate(
        model, mb.Benchmark.from_splits(bags[:40], bags[40:]), out="run", save_models=True
    )
    again = mb.Predictor.load("run").evaluate(bags[40:])
    (ours,), (theirs,) = again.submission.repeats, result.submission.repeats
    np.testing.assert_allclose(ours.score, theirs.score, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(ours.prediction, theirs.prediction, rtol=1e-6, atol=1e-6)
    assert again.scores["value"].item() == result.scores["value"].item()


def test_the_answer_is_the_mean_of_the_folds_models(predictor):
    new = cohort("new", first=100, seed=1)
    table = predictor.predict(new)
    expected = np.mean([model.predict_proba(new)[:, 1] for model in predictor.models], axis=0)
    np.testing.assert_allclose(table["probability_MUT"], expected, atol=1e-6)
    assert table["prediction"].tolist() == np.where(expected > 0.5, "MUT", "WT").tolist()
    assert table.loc["P100_a", "patient"] == "P100"
    external = predictor.evaluate(new)
    assert external.scores["auroc"].item() > 0.85
    assert "an external cohort" in external.protocol
    pd.testing.assert_frame_equal(mb.score(external.save("external")), external.scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first": 100, "seed": 1, "width": 7}, "shape"),
        ({"first": 100, "seed": 1, "files": "conch"}, "from conch"),
        ({"first": 100}, "were in training"),
        ({"first": 23, "seed": 1}, "were in training"),
    ],
)
def test_other_features_and_known_patients_are_refused(predictor, options, message):
    with pytest.raises(mb.MilBenchmarksError, match=message):
        predictor.evaluate(cohort("new", **options))


def test_a_new_slide_of_a_known_patient_is_not_external(predictor):
    new = cohort("new", first=100, seed=1)
    known = mb.Bags.from_arrays(
        new,
        new.labels,
        groups=np.where(new.groups == "P100", "p003", new.groups),
        label_names=new.label_names,
    )
    with pytest.raises(mb.MilBenchmarksError, match="p003.*shared_patients"):
        predictor.evaluate(known)


def test_the_file_holds_no_pickle(predictor):
    with zipfile.ZipFile("braf/models.zip") as archive:
        first = next(name for name in archive.namelist() if name.endswith(".zip"))
        with zipfile.ZipFile(io.BytesIO(archive.read(first))) as inner:
            arrays = np.load(io.BytesIO(inner.read("0")), allow_pickle=False)
    assert all(arrays[name] is not None for name in arrays)


def test_a_model_without_a_safe_format_is_refused_before_any_work(small):
    with pytest.raises(mb.MilBenchmarksError, match="without pickle"):
        mb.evaluate(MeanScore(), small, out="run", save_models=True)
    assert not Path("run").exists()


def test_a_resumed_run_has_all_its_models(small):
    mb.evaluate("pooled-logistic", small, out="run", repeats=1)
    mb.evaluate("pooled-logistic", small, out="run", repeats=1, save_models=True)
    assert len(mb.Predictor.load("run").models) == 4
    mb.evaluate("pooled-logistic", small, out="run")
    assert len(mb.Predictor.load("run").models) == 8


def test_a_study_takes_three_commands():
    write_study(encoders=["uni", "conch"])
    write_study("new", first=100, seed=1)
    for files in ("uni", "conch"):
        options = [f"--files={files}", "--labels=clinical.csv", "--label=BRAF", "--folds=3"]
        cli("run", "pooled-logistic", "slides.csv", *options, "--save-models", f"--out=on_{files}")
    table = cli("report", "on_uni", "on_conch", "--by-group", "--by=sex")
    assert all(part in table for part in ("on_conch", "sex = f", "has the mean of their answers"))
    cli("predict", "on_uni", "new/slides.csv", "--files=new/uni", "--out=answers.csv")
    assert len(pd.read_csv("answers.csv")) == 48
    assert "exists" in cli("predict", "on_uni", "new/slides.csv", "--out=answers.csv", fails=True)
    labelled = ["--files=new/uni", "--labels=new/clinical.csv", "--label=BRAF", "--by-group"]
    assert "24 test patients" in cli("predict", "on_uni", "new/slides.csv", *labelled)


def test_a_further_slide_of_a_known_patient_is_not_external(predictor):
    arrays = np.random.RandomState(0).normal(size=(2, 4, 6))
    slides = mb.Bags.from_arrays(arrays, ["WT", "MUT"], ids=["P000_c", "P500_a"])
    with pytest.raises(mb.MilBenchmarksError, match="such as P000, were in training too"):
        predictor.evaluate(slides)


def test_only_the_named_benchmarks_models_are_opened():
    bags = of_kind("classes")
    opposite = replaced(bags, labels=1 - bags.labels)
    both = [
        mb.Benchmark.from_bags(each, name=name, folds=2, repeats=1)
        for name, each in (("usual", bags), ("opposite", opposite))
    ]
    mb.evaluate("pooled-logistic", both, out="run", save_models=True)
    new = of_kind("classes", seed=1)
    for name, sign in (("usual", 1), ("opposite", -1)):
        predictor = mb.Predictor.load("run", benchmark=name)
        assert len(predictor.models) == 2
        assert sign * (predictor.evaluate(new).scores["auroc"].item() - 0.5) > 0.35


def test_an_external_cohorts_labels_are_matched_by_their_words():
    def subtypes(seed):
        bags = of_kind("classes", seed=seed)
        return mb.Bags.from_arrays(list(bags), np.where(bags.labels, "LUAD", "LUSC"))

    study = mb.Benchmark.from_bags(subtypes(0), folds=2, repeats=1, positive="LUAD")
    mb.evaluate("pooled-logistic", study, out="run", save_models=True)
    result = mb.Predictor.load("run").evaluate(subtypes(1))
    assert result.scores["auroc"].item() > 0.85
    assert f"positive: LUAD ({np.sum(subtypes(1).labels == 'LUAD')} bags)" in result.protocol


def test_an_external_cohort_is_grouped_and_checked_like_any_other():
    study = mb.Benchmark.from_bags(of_kind("classes"), folds=2, repeats=1)
    mb.evaluate("pooled-logistic", study, out="run", save_models=True)
    predictor = mb.Predictor.load("run")
    new = of_kind("classes", seed=1)
    barcodes = [f"TCGA-AB-{n // 2:04}-01Z-00-DX{n % 2 + 1}" for n in range(60)]
    assert "60 test bags of 30" in predictor.evaluate(replaced(new, ids=barcodes)).protocol
    leaky = np.array(new.instances)
    leaky[:, 5] = np.repeat(new.labels, new.sizes)
    with pytest.raises(mb.MilBenchmarksError, match="label_in_features"):
        predictor.evaluate(new.with_instances(leaky))
