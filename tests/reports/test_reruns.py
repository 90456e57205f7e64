"""A rerun uses the threads and the Keras backend that each run of the entry had."""

import itertools
import json
import os
from pathlib import Path

import pytest
from support import cli

import mil_benchmarks as mb
from mil_benchmarks.evaluation.running import machine
from mil_benchmarks.reports.leaderboard import reruns
from mil_benchmarks.scoring.manifest import Setup

FIRST, SECOND = "digits_standard_3", "digits_standard_4"


def edit_manifest(folder, **fields):
    path = Path(folder, "submission.json")
    document = json.loads(path.read_text()) | fields
    path.write_text(json.dumps({k: v for k, v in document.items() if v is not None}))


def test_a_run_that_moves_to_a_gpu_does_not_claim_it_for_the_earlier_tasks(monkeypatch):
    mb.evaluate("constant", FIRST, out="run")
    edit_manifest("run", hardware="Old box, 3 CPU threads", setups=None)  # As version 1 was saved.
    uses = itertools.count()
    monkeypatch.setattr(machine, "_gpu_use", lambda: [("0", "Fast GPU", next(uses))])
    mb.evaluate("constant", SECOND, out="run")
    manifest = mb.Result.load("run").submission.manifest
    assert manifest.hardware.startswith("Old box, 3 CPU threads")
    assert manifest.hardware.endswith("Fast GPU")
    assert manifest.setup_of(FIRST, 0).hardware == "Old box, 3 CPU threads"
    assert manifest.setup_of(SECOND, 0).hardware.endswith("CPU threads, Fast GPU")


@pytest.mark.filterwarnings("ignore:Every seed gave the same scores")
def test_runs_are_grouped_by_their_setup_and_a_missing_backend_is_named_first(monkeypatch):
    mb.evaluate("constant", [FIRST, SECOND], seeds=[1, 2], out="run")
    cpu, gpu = Setup("CPU", "tensorflow"), Setup("GPU", "jax")
    setups = [
        cpu._asdict() | {"seeds": {FIRST: [1]}},
        gpu._asdict() | {"seeds": {FIRST: [2], SECOND: [1, 2]}},
    ]
    edit_manifest("run", setups=setups)
    assert reruns.plans_for(mb.Result.load("run"), [FIRST], [1], None) == {
        (Setup("CPU"), (1,), 1): [FIRST]
    }
    edit_manifest("run", model="mil_benchmarks.reference_models:KerasMIL")
    monkeypatch.setattr(reruns, "find_spec", lambda name: name == "tensorflow" or None)
    assert "pip install keras jax" in cli("rerun", "run", "--model", "constant", fails=True)
    monkeypatch.setattr(reruns, "find_spec", lambda name: True)
    assert reruns.plans_for(mb.Result.load("run"), [], [], None) == {
        (cpu, (1,), 1): [FIRST],
        (gpu, (2,), 1): [FIRST],
        (gpu, (1, 2), 1): [SECOND],
    }


def test_one_seed_can_be_rerun_but_is_not_the_whole_benchmark():
    cli("run", "constant", FIRST, "--seeds", "1,2", "--out", "run")
    report = json.loads(cli("rerun", "run", "--seed", 2, "--json"))[FIRST]
    assert (report["agrees"], report["whole"]) == (True, False)
    assert "with seed 7" in cli("rerun", "run", "--seed", 7, fails=True)


def test_the_backend_is_set_for_the_block_alone(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    with reruns.keras_backend_of_workers("jax"):
        assert os.environ["KERAS_BACKEND"] == "jax"
    assert os.environ["KERAS_BACKEND"] == "torch"
