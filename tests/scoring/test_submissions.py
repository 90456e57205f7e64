import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli, python
from toy_models import MeanScore

import mil_benchmarks as mb
from mil_benchmarks.scoring import prediction_files, submission_files


@pytest.fixture
def result(small):
    result = mb.evaluate(MeanScore(), ["digits_standard_3", small])
    result.save("entry", name="Toy")
    return result


def test_rescoring_needs_no_cache_and_a_zip_is_the_same(result, empty_cache):
    archive = shutil.make_archive("entry", "zip", base_dir="entry")
    for path in ("entry", archive):
        pd.testing.assert_frame_equal(mb.score(path), result.scores)
    assert not empty_cache.exists()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": "\t", "encoding": "utf-16", "index": True},
        {"decimal": ",", "float_format": "%.15g"},
    ],
)
def test_shuffled_csv_as_a_spreadsheet_saves_it_scores_the_same(result, options):
    for stem in ("predictions", "instance_scores"):
        frame = pd.read_parquet(path := Path("entry", f"{stem}.parquet")).sample(
            frac=1, random_state=0
        )
        frame.rename(columns=str.title).to_csv(
            path.with_suffix(".csv"), **{"index": False} | options
        )
        path.unlink()
    pd.testing.assert_frame_equal(mb.score("entry"), result.scores)


def with_cell(column, value, row=120):
    return lambda frame: frame.assign(**{column: frame[column].mask(frame.index == row, value)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(3), "missing rows for 1 bags of digits_standard_3.*bag 241"),
        (lambda f: f.iloc[[0, 1, 0, *range(2, len(f))]], "row 4: repeated bag: row 2"),
        (with_cell("bag_id", 9999), "row 122: unknown bag: 9999"),
        (with_cell("bag_id", 0, row=5), "row 7: unknown bag: 0 is not among the test bags"),
        (with_cell("fold", 9), r"row 122: wrong fold: .* bag 4 in fold \d, not 9"),
        (with_cell("repeat", 2), "row 122: small has the repeats 0 to 1"),
        (with_cell("score", np.nan), "row 122: The score is missing, NaN"),
        (with_cell("score", np.inf), "row 122, column 'score': the value is infinite"),
        (with_cell("prediction", 2), "row 122: The prediction must be a label from 0 to 1"),
        (with_cell("fingerprint", "f00"), "row 122: the fingerprint is not that of small"),
        (with_cell("benchmark", "musk11"), "row 122: Unknown benchmark 'musk11'. Did you mean"),
        (lambda f: f.drop(columns="score"), "one column named score"),
        (lambda f: f.assign(score_0=0.5), "row 2: score_1 is missing"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row(result, change, message):
    Path("entry/predictions.parquet").unlink()
    change(result.predictions).to_csv("entry/predictions.csv", index=False)
    with pytest.raises(mb.MilBenchmarksError, match=f"predictions.csv.*{message}"):
        mb.score("entry")


def test_missing_instance_scores_are_named(result):
    path = "entry/instance_scores.parquet"
    pd.read_parquet(path).drop(1).to_parquet(path)
    assert "instance_scores.parquet: missing rows" in cli("score", "entry", fails=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 3}, "Upgrade"),
        ({"name": ""}, "must name the model"),
        ({"code_url": "javascript:alert(1)"}, "http:// or https://"),
        ({"outside_data": "no"}, "true or false"),
        ({"name": "\ud800"}, "plain JSON"),
    ],
)
def test_a_bad_manifest_is_refused(result, changes, message):
    path = Path("entry/submission.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    assert message in cli("score", "entry", fails=True)


def test_a_submitters_labels_never_replace_the_published_ones(result):
    from mil_benchmarks.scoring.label_files import write_ground_truths

    own = [each.ground_truth for each in result.submission.repeats[:2]]
    flipped = type(own[0])(
        **{k: getattr(own[0], k) for k in own[0].__dataclass_fields__}
        | {"labels": 1 - own[0].labels}
    )
    assert flipped.name == "digits_standard_3"
    write_ground_truths(Path("entry/labels.parquet"), [flipped, own[1]])
    pd.testing.assert_frame_equal(mb.score("entry"), result.scores)


def test_a_zip_cannot_escape_or_unpack_without_bound(monkeypatch):
    monkeypatch.setattr(submission_files, "MAX_FILE_BYTES", 2**20)
    for name, message in (
        ("../submission.json", "leaves it"),
        ("predictions.csv", "limit of 1 MB"),
    ):
        with zipfile.ZipFile("bad.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, bytes(2**21))
        assert message in cli("score", "bad.zip", fails=True)


def test_saving_over_a_submission_needs_consent(result):
    with pytest.raises(mb.MilBenchmarksError, match="overwrite"):
        result.save("entry")
    assert mb.Result.load(result.save("entry", overwrite=True, name="New")).name == "New"


def test_a_table_read_in_small_batches_scores_the_same_and_still_finds_repeats(result, monkeypatch):
    monkeypatch.setattr(submission_files, "_BATCH_CELLS", 300)
    pd.testing.assert_frame_equal(mb.score("entry"), result.scores)
    frame = result.predictions
    frame.iloc[[*range(len(frame)), 0]].to_parquet("entry/predictions.parquet", index=False)
    assert f"row {len(frame) + 1}: repeated bag" in cli("score", "entry", fails=True)


@pytest.mark.parametrize(("seeds", "cause"), [(1, "repeated bag"), (10**6, "missing rows")])
def test_a_small_file_that_unpacks_to_gigabytes_is_refused_in_little_memory(result, seeds, cause):
    row = pq.read_table("entry/predictions.parquet")[:1]
    block = row.take(np.zeros(10**6, int)).set_column(1, "seed", [np.arange(10**6) % seeds])
    with pq.ParquetWriter("entry/predictions.parquet", block.schema, compression="zstd") as file:
        for _ in range(24 if seeds == 1 else 1):
            file.write_table(block)
    message, megabytes = python("""
import tracemalloc, pyarrow, mil_benchmarks as mb
mb.score
tracemalloc.start()
try:
    mb.score("entry")
except mb.MilBenchmarksError as error:
    print(error)
print((tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory()) // 2**20)
""").splitlines()
    assert cause in message
    assert int(megabytes) < 400


def test_scores_that_recur_take_little_room_and_lose_nothing():
    votes = np.random.RandomState(0).randint(0, 301, 100_000) / 300
    prediction_files.write_table(path := Path("votes.parquet"), pa.table({"score": votes}))
    assert np.array_equal(pq.read_table(path)["score"], votes)
    assert path.stat().st_size < votes.nbytes / 3
