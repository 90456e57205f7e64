"""A merged submission needs no other change: no test, scorecard or page of the manual."""

import ast
import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, TESTS, cli, output_of, start_python

import mil_benchmarks as mb


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """A copy of the repository, with one more submission of nearly the largest size allowed."""
    clone = tmp_path_factory.mktemp("merged") / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    folder = clone / "leaderboard" / "a-newcomers-model"
    mb.evaluate("pooled-logistic", "digits_standard_3", name="New", out=folder)
    (folder / "notes.md").write_bytes(b" " * 9_900_000)
    return clone


def run_in(clone, *arguments):
    return output_of(start_python(*arguments, PYTHONPATH=str(clone), MIL_BENCHMARKS_SOURCES=""))


def readers_of_the_leaderboard():
    """The tests that name the repository's leaderboard/."""
    for path in sorted(set(TESTS.rglob("test_*.py")) - {Path(__file__)}):
        for node in ast.parse(path.read_text("utf-8")).body:
            is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
            if is_test and "ROOT / 'leaderboard" in ast.unparse(node):
                yield f"{path.relative_to(ROOT)}::{node.name}"


@pytest.mark.parametrize("script", ["ship_scorecards.py", "write_results.py"])
def test_the_scorecards_and_the_manual_stay_current(merged, script):
    assert run_in(merged, merged / "scripts" / script, "--check") == ""


def test_the_tests_that_read_the_leaderboard_still_pass(merged, monkeypatch):
    monkeypatch.chdir(merged)
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    tests = list(readers_of_the_leaderboard())
    assert tests
    assert " passed" in run_in(merged, "-m", "pytest", "--basetemp", merged.parent / "temp", *tests)


def test_the_page_shows_it_beside_the_published_entries_without_a_scorecard(merged):
    shutil.copytree(merged / "leaderboard" / "a-newcomers-model", "entries/a-newcomers-model")
    cli("leaderboard", "entries")
    entries = json.loads(Path("site/leaderboard.json").read_text())["entries"]
    assert {"a-newcomers-model", "abmil"} < {entry["id"] for entry in entries}
