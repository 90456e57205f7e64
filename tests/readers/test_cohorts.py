"""A table of slides, with a file of features for each."""

import os
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import TESTS, assert_same_bags, cli, planted, write_cohort

import mil_benchmarks as mb
from mil_benchmarks.core import instances
from mil_benchmarks.readers.slides import file_pools

SLIDES = TESTS / "data" / "inputs" / "per_slide"


@pytest.fixture
def reads(monkeypatch):
    """The names of the files whose features were read."""
    names, real = [], file_pools.FeatureFile.read
    monkeypatch.setattr(
        file_pools.FeatureFile, "read", lambda f: names.append(Path(f.stamp.path).name) or real(f)
    )
    return names


@pytest.fixture
def cohort():
    return mb.read(write_cohort(planted()), files="features")


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(instances, "fits_in_memory", lambda size: size < 3000)


@pytest.mark.parametrize("folder", ["h5_files", "npy_files", "pt_files", "."])
def test_each_kind_of_file_gives_the_same_bags(folder):
    if folder in ("pt_files", "."):
        pytest.importorskip("torch")
    bags = mb.read(SLIDES / "slides.csv", files=folder)
    assert (bags.ids.tolist(), bags.labels.tolist()) == (["m1", "m2", "m3", "m4"], [1, 0, 1, 0])
    assert bags.groups.tolist() == ["p1", "p1", "p2", "p3"]
    assert (bags.sizes.tolist(), bags[2].tolist()) == ([2, 3, 1, 2], [[7, -0.75, 0]])
    assert (bags.coords is not None and bags.coords.shape == (8, 2)) == (
        folder in ("h5_files", ".")
    )


def test_bags_on_disk_have_the_fingerprint_that_they_have_in_memory(cohort):
    loaded = cohort.with_instances(planted().instances)
    assert mb.Benchmark.from_bags(cohort).info == mb.Benchmark.from_bags(loaded).info
    assert cohort[5:9].store.digest() == loaded[5:9].store.digest()


def test_only_what_is_asked_for_is_read(cohort, reads):
    mb.Benchmark.from_bags(mb.read("slides.csv", files="features")).info  # noqa: B018
    train, _ = cohort.split(0.5)
    assert set(reads) == {"s0.h5", "s1.h5", "s2.h5", "s3.h5"}  # No feature of theirs is the label.
    reads.clear()
    assert np.array_equal(cohort[[7, 3]][1], planted()[3])
    (x, mask), _ = next(cohort[4:].batches(2))
    assert np.array_equal(x[mask], planted()[4:6].instances)
    assert reads == ["s3.h5", "s4.h5", "s5.h5"]
    assert len(pickle.dumps(train)) < len(pickle.dumps(cohort)) < 20_000
    assert planted().instances[:1].tobytes() not in pickle.dumps(cohort)


def test_a_changed_file_is_noticed(cohort):
    before, status = mb.Benchmark.from_bags(cohort).info, Path("features/s3.h5").stat()
    with h5py.File("features/s3.h5", "r+") as file:
        file["features"][0, 0] += 1
    for use in (lambda: cohort[3], lambda: mb.evaluate("constant", mb.Benchmark.from_bags(cohort))):
        with pytest.raises(mb.MilBenchmarksError, match="s3.h5 has changed"):
            use()
    if os.name != "nt":  # Windows keeps no time of the last change beside this one.
        os.utime("features/s3.h5", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert mb.Benchmark.from_bags(mb.read("slides.csv", files="features")).info != before


def test_all_faulty_files_are_named_at_once():
    write_cohort(planted(12))
    for number in range(7):
        Path(f"features/s{number}.h5").rename(f"s{number}.h5")
    Path("features/s1.h5").touch()
    Path("features/s2.h5").write_bytes(Path("s2.h5").read_bytes()[:-20])
    np.save("features/s3.npy", np.ones((2, 5)))
    np.save("features/s4.npy", np.full((2, 6), np.nan))
    np.save("features/s5.npy", np.ones((0, 6)))
    np.save("features/s6.npy", np.array([[{}]]))
    with pytest.raises(mb.MilBenchmarksError, match="7 of the bags") as caught:
        mb.read("slides.csv", files="features")
    for fault in (
        "s0: features has no file",
        "s1.h5 is empty",
        "s2.h5 is cut short",
        "s5.npy is empty",
        "s3.npy has instances of the shape (5,)",
        "s4.npy holds NaN",
        "s6.npy is a pickle",
    ):
        assert fault in str(caught.value)


def test_a_tensor_file_cannot_run_code():
    torch = pytest.importorskip("torch")

    class Touches:
        def __reduce__(self):
            return os.mkdir, ("touched",)

    Path("slides.csv").write_text("path,label\na.pt,0\nb.pt,1\n")
    torch.save(
        {"features": torch.ones(2, 3, dtype=torch.bfloat16), "coords": torch.ones(2, 2)}, "a.pt"
    )
    torch.save(Touches(), "b.pt")
    with pytest.raises(mb.MilBenchmarksError, match="1 of the bags(?s:.*)b.pt .*Save tensors"):
        mb.read("slides.csv")
    assert not Path("touched").exists()


def test_a_tensor_file_may_hold_numpy_scalars_and_leaves_the_users_safe_globals():
    torch = pytest.importorskip("torch")
    Path("slides.csv").write_text("path,label\na.pt,0\nb.pt,1\n")
    notes = {"size": np.int64(256), "scale": np.float32(0.5), "name": np.str_("a")}
    for name in "ab":
        torch.save({"features": np.ones((2, 3), np.float32), **notes}, f"{name}.pt")
    with torch.serialization.safe_globals([np.ndarray]):
        before = set(torch.serialization.get_safe_globals())
        assert mb.read("slides.csv").instances.shape == (4, 3)
        assert set(torch.serialization.get_safe_globals()) == before


@pytest.mark.parametrize("locking", [None, False, True])
@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_the_user_has_open_is_read(mode, locking):
    table = write_cohort(planted())
    with h5py.File("features/s3.h5", mode, locking=locking):
        assert_same_bags(mb.read(table, files="features"), planted())


def test_ids_may_end_as_the_slide_does_and_features_may_have_any_name():
    Path("slides.csv").write_text("filename,label,age\n01.a.svs,0,61\n02.b,1,\n")
    np.savez("01.a.npz", tokens=np.ones((2, 3)), other=np.ones((2, 1)))
    np.savez("02.b.svs.npz", tokens=np.ones((1, 3), np.float16), other=np.ones((1, 1)))
    with pytest.raises(mb.MilBenchmarksError, match="tokens, other. Name the features with key="):
        mb.read("slides.csv", files=".")
    assert mb.read("slides.csv", files=".", key="tokens").instances.shape == (3, 3)


def test_a_table_of_slides_without_its_files_says_what_is_missing():
    for options, message in [({}, "give their folder as files="), ({"files": "x"}, "neither a")]:
        with pytest.raises(mb.MilBenchmarksError, match=message):
            mb.read(SLIDES / "slides.csv", **options)


@pytest.mark.usefixtures("little_memory")
def test_what_needs_all_instances_says_that_they_do_not_fit(cohort):
    benchmark = mb.Benchmark.from_bags(cohort, folds=4, repeats=1)
    for use in (lambda: cohort.instances, lambda: mb.evaluate("mi-kernel", benchmark)):
        with pytest.raises(mb.MilBenchmarksError, match="stay on disk.*abmil"):
            use()


@pytest.mark.parametrize("name", ["pooled-logistic", "pooled-forest", "abmil", "gated-attention"])
def test_models_that_stream_need_a_few_bags_at_a_time(name, cohort, monkeypatch):
    pytest.importorskip({"abmil": "torch", "gated-attention": "keras"}.get(name, "numpy"))
    from mil_benchmarks.reference_models import get_model
    from mil_benchmarks.reference_models.common import streaming

    if name == "gated-attention":
        monkeypatch.setattr(
            "mil_benchmarks.reference_models.networks.feed._PREDICTED_INSTANCES", 20
        )
    monkeypatch.setattr(streaming, "PIECE_BYTES", 1000)
    monkeypatch.setattr(instances, "fits_in_memory", lambda size: size < 4000)
    model = get_model(name, **{} if "pooled" in name else {"batch_size": 4, "epochs": 8})
    result = mb.evaluate(
        model, mb.Benchmark.from_bags(cohort, folds=4, repeats=1), instance_scores="all"
    )
    assert result.scores["auroc"].item() > 0.9


def test_a_memory_map_is_not_copied(little_memory):
    np.save("all.npy", planted().instances)
    bags = planted().with_instances(np.load("all.npy", mmap_mode="r"))
    assert "on disk" in repr(bags[::2])
    assert_same_bags(pickle.loads(pickle.dumps(bags))[3:6], planted()[3:6])


def test_data_loaders_read_from_disk(cohort, little_memory):
    torch = pytest.importorskip("torch")
    dataset = cohort.to_torch()
    loader = torch.utils.data.DataLoader(dataset, 4, num_workers=1, collate_fn=dataset.collate)
    assert np.array_equal(torch.cat([x[mask] for (x, mask), _ in loader]), planted().instances)


def test_tensorflow_reads_from_disk(cohort, little_memory):
    pytest.importorskip("tensorflow")
    padded = [x[mask] for (x, mask), _ in cohort.to_tf(4).as_numpy_iterator()]
    ragged = [x.values for x, _ in cohort.to_tf(4, ragged=True)]
    for batches in (padded, ragged):
        assert np.array_equal(np.concatenate(batches), planted().instances)


def test_one_command_gives_results_in_which_patients_stay_together(cohort):
    cli(
        "run",
        "pooled-logistic",
        "slides.csv",
        "--files",
        "features",
        "--folds",
        4,
        "--repeats",
        1,
        "--jobs",
        2,
        "--out",
        "out",
    )
    shutil.rmtree("features")
    result = mb.Result.load("out")
    patient = result.predictions["bag_id"].str[1:].astype(int) // 2
    assert result.predictions.groupby(patient)["fold"].nunique().tolist() == [1] * 20
    assert result.scores["auroc"].item() > 0.9


@pytest.mark.parametrize("header", ["", "0,1,2\n", "0.0,1.0,2.0\n", "a,b,c\n"])
def test_a_bags_csv_may_have_any_header_and_labels_any_unicode_form(header):
    for name in "abc":
        Path(f"{name}.csv").write_text(f"{header}1,2,3\n4,5,6\n")
    labels = "path,label\na.csv,caf\xe9\nb.csv,cafe\u0301\nc.csv,bar\n"
    Path("index.csv").write_text(labels, "utf-8")
    bags = mb.read("index.csv", positive="café")
    assert (bags[0].tolist(), bags.labels.tolist()) == ([[1, 2, 3], [4, 5, 6]], [1, 1, 0])


@pytest.mark.parametrize("name", ["pooled-logistic", "pooled-forest"])
def test_a_pooled_model_reads_each_file_once_and_predicts_as_in_memory(name, cohort, reads):
    on_disk = mb.Benchmark.from_bags(cohort, folds=2, repeats=3)
    in_memory = mb.Benchmark.from_bags(
        cohort.with_instances(planted().instances), folds=2, repeats=3
    )
    reads.clear()
    found, expected = (mb.evaluate(name, each).predictions for each in (on_disk, in_memory))
    assert reads.count("s20.h5") == 1
    assert found["score"].tolist() == expected["score"].tolist()
