"""Frameworks that share a process, runs that share a machine, and what a result says of both."""

import os
import platform
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import output_of, python, start_python
from toy_models import MeanScore

import mil_benchmarks as mb
from mil_benchmarks.evaluation.running.machine import SetupWatch, machine_in


@pytest.mark.parametrize("first", ["", "import tensorflow"])
def test_pytorch_trains_after_keras_where_triton_is_installed(first):
    """This Triton dies as the real one does, if TensorFlow was loaded before it."""
    pytest.importorskip("torch")
    pytest.importorskip("tensorflow")
    Path("triton.py").write_text(
        "import os, sys\nif 'tensorflow' in sys.modules: os.abort()\nraise ImportError"
        if first
        else "import os, sys\nif 'tensorflow' in sys.modules: os.abort()\n"
    )
    trains = "get_model('abmil', epochs=1).fit(planted())" if first else "import triton"
    code = f"""
{first}
from support import planted
from mil_benchmarks.reference_models import get_model
import mil_benchmarks.reference_models.keras_imports
{trains}
print("trained")"""
    assert python(code) == "trained"


def test_a_gpu_is_named_only_if_it_was_used(monkeypatch):
    allocations = [7, 0]
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        device_count=lambda: 2,
        get_device_name=lambda number: f"GPU {number}",
        memory_stats=lambda number: {"allocation.all.allocated": allocations[number]},
    )
    backends = SimpleNamespace(mps=SimpleNamespace(is_available=lambda: False))
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, backends=backends))
    watch = SetupWatch()
    assert watch.setup().hardware.endswith("CPU threads")
    allocations[1] += 1
    assert watch.setup().hardware.endswith("CPU threads, GPU 1")


def test_a_result_names_the_processor_and_the_libraries(small):
    manifest = mb.evaluate("constant", small).submission.manifest
    assert f"Python {platform.python_version()}, numpy {np.__version__}" in manifest.libraries
    assert machine_in(manifest.hardware).threads >= 1
    if sys.platform == "linux" and platform.machine() == "x86_64":
        assert manifest.hardware.split(", ")[1] in Path("/proc/cpuinfo").read_text()


def test_workers_share_a_gpu_and_do_not_spin(small, monkeypatch):
    class Checking(MeanScore):
        def fit(self, bags, y):
            assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
            assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
            assert os.environ["GOMP_SPINCOUNT"] == "1000"
            return super().fit(bags, y)

    for name in ("TF_FORCE_GPU_ALLOW_GROWTH", "XLA_PYTHON_CLIENT_PREALLOCATE", "OMP_WAIT_POLICY"):
        monkeypatch.delenv(name, raising=False)
    assert mb.evaluate(Checking(), small, repeats=1, jobs=2).failures == []


def test_a_console_that_lacks_a_letter_still_gets_its_text():
    process = start_python("-m", "mil_benchmarks", "info", "isrt", PYTHONIOENCODING="cp932")
    assert "Kom\\xe1rek" in output_of(process)
