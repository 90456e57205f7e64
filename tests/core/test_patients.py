"""A patient stays on one side of every split, and so do equal bags."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, planted, write_cohort

import mil_benchmarks as mb
from mil_benchmarks.checks import splits
from mil_benchmarks.core.bags import replaced
from mil_benchmarks.core.equal_bags import bag_keys
from mil_benchmarks.core.snapshot import rebuilt

PATIENT = np.arange(60) // 3
BAGS = replaced(planted(60), labels=PATIENT % 2, instance_labels=None)
from_bags, from_splits = mb.Benchmark.from_bags, mb.Benchmark.from_splits
pytestmark = pytest.mark.filterwarnings("ignore:.*not a feature")


def table(**columns):
    per_row = {name: np.repeat(values, BAGS.sizes) for name, values in columns.items()}
    return BAGS.to_pandas().assign(**per_row)


def stay_whole(benchmark, units=PATIENT):
    return all(len(set(row[units == unit])) == 1 for row in benchmark.folds for unit in units)


@pytest.mark.parametrize(
    "name", ["subject", "Donor", "pat_id", "cases.submitter_id", "bcr_patient_barcode", "MRN"]
)
def test_a_patients_column_groups_the_bags_and_is_no_feature(name):
    bags = mb.Bags.from_pandas(table(**{name: PATIENT + 100}))
    assert bags.instance_shape == (6,)
    assert stay_whole(from_bags(bags))


@pytest.mark.parametrize(
    "options", [{"group": "scanner"}, {"ignore": ["case_id", "scanner"]}, {"ignore": "scanner"}]
)
def test_no_other_argument_drops_the_patient(options):
    scanner = np.arange(60) // 2 % 2 + np.arange(60) // 6 * 2
    benchmark = from_bags(mb.Bags.from_pandas(table(case_id=PATIENT, scanner=scanner), **options))
    assert stay_whole(benchmark)
    assert stay_whole(benchmark, scanner) == ("group" in options)


def test_groups_given_later_are_added_to_the_patients():
    scanner = np.arange(60) // 2
    benchmark = from_bags(replaced(BAGS, groups=PATIENT), groups=scanner)
    assert stay_whole(benchmark)
    assert stay_whole(benchmark, scanner)


def test_a_patient_is_found_in_parts_that_were_grouped_by_scanner():
    frame = table(case_id=PATIENT, scanner=np.arange(60) // 31)
    train, test = (
        mb.Bags.from_pandas(rows, group="scanner") for _, rows in frame.groupby("scanner")
    )
    with pytest.raises(mb.MilBenchmarksError, match="in more than one part: 10\\."):
        from_splits(train, test)


def test_ordinary_columns_are_not_taken_for_the_patient():
    random = np.random.RandomState(0)
    columns = {"age": random.randint(40, 60, 60), "sex": random.randint(1, 3, 60)}
    assert mb.Bags.from_pandas(table(**columns)).groups is None


def test_ids_that_start_with_the_patient_are_asked_about():
    bags = replaced(BAGS, ids=[f"P{n // 3}_slide{n % 3}" for n in range(60)])
    with pytest.raises(mb.MilBenchmarksError, match="ids may name the patient"):
        from_bags(bags)
    with pytest.raises(mb.MilBenchmarksError, match="start of the bags' ids may name the patient"):
        mb.Bags.from_pandas(bags.to_pandas())
    assert from_bags(bags, groups=False).bags.groups is None


def test_barcodes_name_the_patient_on_every_route():
    bags = replaced(BAGS, ids=[f"TCGA-AB-{n // 3:04}-01Z-00-DX{n % 3}.svs" for n in range(60)])
    assert stay_whole(from_bags(bags))
    assert stay_whole(from_bags(mb.Bags.from_pandas(bags.to_pandas())))
    with pytest.raises(mb.MilBenchmarksError, match="TCGA-AB-0010"):
        from_splits(bags[:31], bags[31:])


@pytest.mark.parametrize(
    "spellings", [("P0", "p0"), ("7", "007"), ("3", "3.0"), ("P-07", "p7"), ("a 1", "a\xa01")]
)
def test_a_patient_spelt_in_two_ways_is_one(spellings):
    names = [*spellings, spellings[0], *(f"other {n}" for n in PATIENT[3:])]
    bags = replaced(BAGS, groups=names)
    assert stay_whole(from_bags(bags))
    with pytest.raises(mb.MilBenchmarksError, match="has 1 of 20 patients"):
        from_splits(bags[[0, *range(3, 30)]], bags[[1, *range(30, 60)]])


def test_given_splits_that_share_a_patient_are_refused_or_say_so():
    bags, parts = replaced(BAGS, groups=PATIENT), ["train"] * 31 + ["test"] * 29
    with pytest.raises(mb.MilBenchmarksError, match='part: 10\\..*allow="shared_patients"'):
        from_bags(bags, folds=parts)
    exported = mb.export(from_bags(bags, folds=parts, allow="shared_patients"), "exported")
    mb.evaluate("constant", exported, out="entries/run")
    assert "Allowed: shared_patients" in cli("score", "entries/run")
    assert "Allowed: shared_patients" in mb.report("entries/run").notes
    cli("leaderboard", "entries")
    assert '"allowed": ["shared_patients"]' in Path("site/leaderboard.json").read_text("utf-8")


def test_saying_that_there_are_no_patients_against_the_table_is_recorded():
    bags = mb.Bags.from_pandas(table(case_id=PATIENT), group=False)
    assert (bags.instance_shape, from_bags(bags).info.allowed) == ((6,), ("shared_patients",))


def test_a_benchmark_that_was_put_together_by_hand_is_checked_too():
    clean = from_splits(BAGS[:30], BAGS[30:])
    leaky = rebuilt(clean, clean.declared_info, {"train": BAGS, "test": clean.test})
    with pytest.raises(mb.MilBenchmarksError, match="equal in another part"):
        mb.evaluate("constant", leaky)
    with pytest.raises(mb.MilBenchmarksError, match="equal in another part"):
        mb.Recorder("Mine").add(leaky, leaky.split(0, 0), np.ones(30), np.ones(30))
    assert "Allowed: equal_bags" in mb.evaluate("constant", leaky, allow="equal_bags").protocol


@pytest.mark.parametrize(
    "copy", [lambda bag: bag, lambda bag: bag[::-1], lambda bag: bag.astype(np.float32)]
)
def test_equal_bags_are_refused_across_a_given_split(copy):
    test = mb.Bags.from_arrays([*BAGS[40:], copy(BAGS[3])], [*BAGS.labels[40:], 1])
    with pytest.raises(mb.MilBenchmarksError, match="3 and 60 hold the same instances"):
        from_splits(BAGS[:40], test)


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_equal_bags_share_a_drawn_fold(is_on_disk):
    twins = np.arange(40) % 20
    bags = mb.Bags.from_arrays(planted(20)[twins], twins % 2)
    if is_on_disk:
        bags = mb.read(write_cohort(bags), files="features", group=False)
    assert stay_whole(from_bags(bags), twins)
    assert not stay_whole(from_bags(bags, allow="equal_bags"), twins)


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=2), min_size=1, max_size=3), st.data()
)
def test_only_equal_bags_have_equal_keys(bag, data):
    row = st.lists(st.integers(0, 3), min_size=2, max_size=2)
    other = data.draw(st.lists(row, min_size=len(bag), max_size=len(bag)))
    first, second = bag_keys(mb.Bags.from_arrays([bag, other]))
    assert (first == second) == (sorted(bag) == sorted(other))


@pytest.mark.real_data
def test_built_in_benchmarks_keep_their_equal_bags():
    assert splits.tested_with_equal_in_training(mb.load("mutagenesis1")) == 98
    assert (
        mb.evaluate("constant", mb.load("mutagenesis1"), repeats=1).submission.manifest.allowed
        == []
    )
