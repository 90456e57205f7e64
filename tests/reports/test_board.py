import json
import shlex
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, cli

import mil_benchmarks as mb
from mil_benchmarks.reports.leaderboard.commands import commands_of
from mil_benchmarks.reports.shipped import shipped_scorecard


def digits_suite(board):
    return next(suite for suite in board["suites"] if suite["name"] == "digits")


def test_whole_entries_are_ranked_and_partial_ones_listed_apart(board, site):
    suite = digits_suite(board)
    assert [row["rank"] for row in suite["ranked"]] == [1, 2, 2, 4]
    assert [row["id"] for row in suite["partial"]] == ["part"]
    assert [(row["id"], row["rank"]) for row in suite["pretrained"]] == [("big", 1)]
    best = suite["ranked"][0]
    rescored = mb.score(site.parent / "entries/logistic")["auroc"].mean()
    assert best["interval"][0] < best["metrics"]["auroc"] == pytest.approx(rescored, abs=1e-5)


def test_identical_predictions_are_flagged(board):
    twins = {
        entry["id"]: entry["identical_to"] for entry in board["entries"] if entry["identical_to"]
    }
    assert twins == {"toy": ["copy"], "copy": ["toy"]}


def test_entries_of_one_name_are_told_apart_by_their_folders():
    result = mb.evaluate("constant", "digits_standard_3")
    for folder, name in [("constant", "constant"), ("mine", "constant"), ("other", "Other")]:
        result.save(f"entries/{folder}", name=name)
    cli("leaderboard", "entries", "--alone")
    rows = digits_suite(json.loads(Path("site/leaderboard.json").read_text()))["partial"]
    assert {row["name"] for row in rows} == {"constant", "constant (mine)", "Other"}


def test_markdown_keeps_text_as_text(site):
    markdown = (site / "leaderboard.md").read_text()
    (row,) = [line for line in markdown.splitlines() if "owned" in line]
    assert row.count("|") == 6
    assert not set("<[") & set(row)


def test_a_bad_submission_fails_the_command_but_not_the_others(site):
    shutil.copytree(site.parent / "entries/part", "entries/good")
    Path(shutil.copytree("entries/good", "entries/bad"), "predictions.parquet").write_text("junk")
    assert "bad/predictions.parquet" in cli(
        "leaderboard", "entries", "--alone", fails=True
    ).replace("\\", "/")
    assert len(json.loads(Path("site/leaderboard.json").read_text())["entries"]) == 1


def test_only_a_rerun_that_agrees_makes_an_entry_reproduced(site):
    def status():
        cli("leaderboard", "entries", "--alone")
        return digits_suite(json.loads(Path("site/leaderboard.json").read_text()))["ranked"][0][
            "status"
        ]

    entry = Path(shutil.copytree(site.parent / "entries/logistic", "entries/logistic"))
    assert status() == "rescored"
    cli("rerun", entry, "--record")
    assert status() == "reproduced"
    frame = pd.read_parquet(entry / "predictions.parquet")
    frame.assign(score=frame["score"] + (frame.index == 0)).to_parquet(
        entry / "predictions.parquet"
    )
    assert status() == "rescored"
    message = cli("rerun", entry, "digits_absence_0", "--record", fails=True)
    assert "differs on digits_absence_0" in message
    status()
    (shown,) = json.loads(Path("site/leaderboard.json").read_text())["entries"]
    assert (shown["differed"], len(shown["reproduced"])) == (["digits_absence_0"], 27)
    assert "Nothing in a submission is run" in cli("rerun", site.parent / "entries/toy", fails=True)


@pytest.mark.parametrize("head", ["fully-connected", "max-pool-fc", "avg-pool-fc"])
def test_a_head_that_depends_on_its_start_has_one_seed_of_its_own_on_each_benchmark(head):
    path = ROOT / "leaderboard" / head / "predictions.parquet"
    seeds = pd.read_parquet(path, columns=["benchmark", "seed"]).groupby("benchmark")["seed"]
    found = seeds.unique()[mb.list_benchmarks("grahn")]
    assert [list(each) for each in found] == [[place] for place in range(86)]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("entry", "name"),
    [("pooled-logistic", "musk1"), ("mi-graph", "musk1"), ("bag-of-words", "msrc_cow")],
)
def test_a_published_entry_comes_out_the_same_again(entry, name):
    report = cli("rerun", ROOT / "leaderboard" / entry, name, "--repeats", 2, "--json")
    assert json.loads(report)[name]["same_predictions"] == 1


def test_a_cost_includes_the_encoding_also_when_that_was_done_before(empty_cache):
    def slow(images):
        deadline = time.process_time() + 0.001 * len(images)
        while time.process_time() < deadline:
            pass
        return images.mean(2)[..., 0]

    encoder = mb.Encoder(slow, name="slow", version="1")
    encoder.apply("digits_standard_3")
    names = ["digits_standard_3", "digits_standard_4"]
    mb.evaluate("constant", names, encoder=encoder, out="entries/mine")
    cli("leaderboard", "entries", "--alone")
    (row,) = digits_suite(json.loads(Path("site/leaderboard.json").read_text()))["partial"]
    # The two benchmarks share their 1,797 images.
    assert 1.797 < row["total_cpu_seconds"] < 2 * 1.797


def test_an_entrys_commands_give_its_predictions_and_name_its_extras(board, site):
    (command,) = next(entry for entry in board["entries"] if entry["id"] == "logistic")["commands"]
    shutil.copytree(site.parent / "entries", "leaderboard")
    assert "100.00%" in cli(*shlex.split(command)[1:])
    assert commands_of("isrt", shipped_scorecard("isrt")) == [
        'pip install ".[excel,msrc,numba]"',
        "mil-benchmarks rerun leaderboard/isrt",
    ]


def test_an_entry_that_only_explains_another_is_ranked_among_explanations_alone():
    assert "random-scores" in mb.published("explain").index
    assert "random-scores" not in mb.published("colon").index


def test_errors_in_different_units_have_no_mean():
    assert "mean" not in mb.report(["abmil", "constant"], "regression", metric="mae").table
    with pytest.raises(mb.MilBenchmarksError, match="different units"):
        mb.published("regression", metric="mae")
