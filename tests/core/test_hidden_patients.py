"""Patients whom nothing names are found by measuring whether their bags look alike."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from studies import followed
from support import write_cohort

import mil_benchmarks as mb
from mil_benchmarks.readers.slides.file_pools import FeatureFile

Refusal = mb.MilBenchmarksError
from_bags = mb.Benchmark.from_bags
PATIENT = np.arange(120) // 3


def arrays_of(owner, seed=0, noise=0.3):
    """Noise, but for a signature of each owner."""
    signatures = np.random.RandomState(0).normal(size=(owner.max() + 1, 1, 8))
    return signatures[owner] + noise * np.random.RandomState(seed + 1).randn(len(owner), 2, 8)


def table_of(owner, noise=0.3, **columns):
    known = pd.DataFrame({"bag": np.arange(len(owner)), "label": owner % 2} | columns)
    rows = known.loc[known.index.repeat(2)].reset_index(drop=True)
    values = arrays_of(owner, noise=noise).reshape(-1, 8)
    return rows.join(pd.DataFrame(values).add_prefix("x"))


def keeps_whole(bags, owner):
    return pd.Series(bags.groups).groupby(owner).nunique().max() == 1


@pytest.mark.parametrize("each", [3, 25])
@pytest.mark.parametrize("spelt", [lambda n: 7919 * n % 1000, "c{}".format, lambda n: n / 7])
def test_a_column_whose_bags_look_alike_is_asked_about(each, spelt):
    owner = np.random.RandomState(0).permutation(40 * each) // each
    table = table_of(owner, code=[*map(spelt, owner)], age=owner // 3 * 7 % 40)
    with pytest.raises(Refusal, match="'code' may name the patient.*look alike.*group=False"):
        mb.read(table)
    assert keeps_whole(followed(lambda **more: mb.read(table, **more))[0], owner)
    assert mb.read(table, group=False).groups is None


def test_a_column_whose_bags_do_not_look_alike_is_not():
    assert mb.read(table_of(PATIENT, noise=30, code=PATIENT)).groups is None


def test_a_category_of_few_values_is_no_patient():
    organ = np.arange(120) % 6
    assert mb.read(table_of(organ, organ=organ, label=np.arange(120) // 60)).groups is None


def test_a_measurement_that_the_features_follow_is_no_patient():
    random = np.random.RandomState(0)
    age = random.randint(40, 70, 300)
    arrays = age[:, None, None] + random.randn(300, 2, 8)
    assert from_bags(mb.Bags.from_arrays(arrays, np.arange(300) % 2, meta={"age": age}))
    assert from_bags(mb.Bags.from_arrays(arrays, age, kind="regression"))


def test_in_single_rows_a_feature_is_no_evidence_about_itself():
    random = np.random.RandomState(0)
    table = pd.DataFrame({"bag": range(400), "label": np.arange(400) % 2, "x": random.randn(400)})
    assert mb.read(table.assign(shop=random.choice([*"abcdefghijkl"], 400))).groups is None
    with pytest.raises(Refusal, match="'code' may name"):
        mb.read(table_of(PATIENT, code=PATIENT * 7919 % 1000)[::2])


def test_a_patient_goes_before_their_blocks_and_their_site():
    block = np.arange(240) // 2
    arrays = arrays_of(block // 2, noise=0.05) + 0.2 * arrays_of(block, noise=0.05)
    ids = [f"site{n // 12}-{n // 2}-{n}-{at}" for at, n in enumerate(block)]
    bags = mb.Bags.from_arrays(arrays, block // 2 % 2, ids=ids)
    groups = followed(lambda **more: from_bags(bags, **more))[0].bags.groups
    assert len(set(groups)) == 60


def test_a_survival_time_that_like_bags_share_is_asked_about():
    time = np.random.RandomState(0).exponential(900, 40)[PATIENT]
    labels = {"time": time, "event": PATIENT % 3 > 0}
    bags = mb.Bags.from_arrays(arrays_of(PATIENT), labels, kind="survival")
    with pytest.raises(Refusal, match="label's value may name the patient"):
        from_bags(bags)
    assert keeps_whole(followed(lambda **more: from_bags(bags, **more))[0].bags, PATIENT)


@pytest.mark.parametrize("ending", ["", ".tif", ".ome.tiff"])
@pytest.mark.parametrize("noise", [0.3, 30])
def test_a_column_of_slides_is_not_trusted_as_the_patients(ending, noise):
    names = [f"patient_{n // 3:03}_node_{n % 3}{ending}" for n in range(120)]
    table = table_of(PATIENT, noise, patient=names).drop(columns="bag")
    bags, was_asked = followed(lambda **more: mb.read(table, bag="patient", **more))
    assert was_asked
    assert "120 bags of 40 groups" in mb.evaluate("constant", from_bags(bags, repeats=1)).protocol


def test_no_pattern_is_advised_that_would_merge_another_style_of_ids():
    ids = [f"P{n // 3}_{n % 3}" if n < 60 else f"case_{n}" for n in range(120)]
    with pytest.raises(Refusal, match="add a column of the patients") as refusal:
        mb.read(table_of(PATIENT, noise=30, bag=ids))
    assert refusal.value.advice == ({"group": False},)


def test_advice_adds_to_the_users_groups():
    household = np.arange(120) // 30
    moment = np.random.RandomState(0).randint(60, size=120)
    assert mb.read(table_of(PATIENT, home=household, moment=moment), group="home")
    scanner = np.arange(120) % 2 + 2 * household
    table = table_of(PATIENT, scanner=scanner, code=PATIENT * 7919 % 1000)
    with pytest.raises(Refusal) as refusal:
        mb.read(table, group="scanner")
    assert refusal.value.advice == ({"group": ["scanner", "code"]}, {"allow": ["alike_bags"]})
    assert len(set(mb.read(table, group="scanner", allow="alike_bags").groups)) == 8


def test_the_measurement_reads_no_file_again(monkeypatch):
    path = write_cohort(mb.Bags.from_arrays(arrays_of(PATIENT), PATIENT % 2))
    slides = pd.read_csv(path).drop(columns="case_id")
    slides.assign(code=PATIENT * 7919 % 1000).to_csv(path, index=False)
    mb.read(path, files="features", group=False)
    reads = []
    real = FeatureFile.read
    monkeypatch.setattr(FeatureFile, "read", lambda file: reads.append(file) or real(file))
    mb.read(path, files="features", group=False)
    without = len(reads)
    with pytest.raises(Refusal, match="'code' may name"):
        mb.read(path, files="features")
    assert len(reads) == 2 * without < 120


def cohort(seed, **meta):
    owner = np.arange(40)
    return mb.Bags.from_arrays(arrays_of(owner, seed), owner % 2, meta=meta)


def routes(train):
    study = from_bags(train, folds=2, repeats=1)
    mb.evaluate("pooled-logistic", study, out="run", save_models=True)
    return mb.Predictor.load("run").evaluate, lambda new, **more: mb.Benchmark.from_splits(
        train, new, **more
    )


@pytest.mark.parametrize("names", [[f"S{n}" for n in range(40)], np.arange(40) * 7919 % 1000])
def test_a_saved_model_and_a_split_know_trainings_patients_alike(names):
    for route in routes(cohort(0, pt=names)):
        with pytest.raises(Refusal, match="'pt' may name the patient, and 40 of its values"):
            route(cohort(1, pt=names))
        assert route(cohort(1, pt=names), allow="alike_bags")
        assert route(cohort(1, pt=np.arange(40) + 5000))


def test_values_that_meet_by_chance_are_no_patients():
    here, abroad = np.random.RandomState(0).randint(300, size=(2, 40))
    assert len(set(here) & set(abroad)) > 3
    assert all(route(cohort(1, days=abroad)) for route in routes(cohort(0, days=here)))


def test_saved_models_hold_no_name():
    ids = [f"Smith{n}" for n in range(40)]
    meta = {"patient": [f"Jones{n}" for n in range(40)], "pt": [f"Brown{n}" for n in range(40)]}
    routes(mb.Bags.from_arrays(arrays_of(np.arange(40)), np.arange(40) % 2, ids=ids, meta=meta))
    with zipfile.ZipFile("run/models.zip") as archive:
        text = json.dumps(json.loads(archive.read("mil-benchmarks-models.json"))).lower()
    assert not any(name in text for name in ("smith", "jones", "brown"))


def baskets():
    random = np.random.RandomState(0)
    products = random.randn(300, 4)
    chosen = (random.zipf(1.5, random.randint(1, 4)) % 300 for _ in range(600))
    return [products[each] for each in chosen]


def test_baskets_that_are_equal_by_chance_merge_no_households():
    bags = mb.Bags.from_arrays(baskets(), np.arange(600) % 2, groups=np.arange(600) // 10)
    assert len(set(from_bags(bags, repeats=1).bags.groups)) == 60


def test_a_copy_in_another_named_group_is_asked_about():
    arrays = arrays_of(PATIENT)
    arrays[100] = arrays[0]
    bags = mb.Bags.from_arrays(arrays, PATIENT % 2, groups=PATIENT)
    with pytest.raises(Refusal, match="0 and 100 hold the same instances"):
        from_bags(bags)
    assert len(set(from_bags(bags, allow="equal_bags").bags.groups)) == 40


def test_uneven_folds_say_why():
    groups = np.maximum(PATIENT, 25)
    bags = mb.Bags.from_arrays(arrays_of(PATIENT), PATIENT % 2, groups=groups)
    protocol = mb.evaluate("constant", from_bags(bags, folds=3, repeats=1)).protocol
    assert "to 78 bags, because groups stay whole and the largest of 15 has 78 bags" in protocol


def test_a_column_called_group_sets_no_folds_beside_the_patients():
    table = table_of(np.arange(40), group=np.arange(40) // 20).rename(columns={"bag": "patient_id"})
    with pytest.warns(UserWarning, match="not a feature"):
        bags = mb.read(table, bag="patient_id")
    assert bags.groups is None
    assert "group" in bags.meta


def test_groups_that_are_decimal_numbers_are_told_apart():
    times = np.array([25.03, 25.3, -25.3, 2.5, 2.05, 7.0])[PATIENT % 6]
    bags = mb.Bags.from_arrays(arrays_of(PATIENT), np.arange(120) % 2)
    assert len(np.unique(from_bags(bags, folds=6, repeats=1, groups=times).folds)) == 6
