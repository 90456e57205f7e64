"""What the GPU code does that can be checked without one."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import python

from mil_benchmarks.utils import gpu_memory
from mil_benchmarks.utils.errors import BagTooLargeError, InputError

torch = pytest.importorskip("torch")
devices = pytest.importorskip("mil_benchmarks.reference_models.pytorch.devices")


class Gpu:
    """Counts memory as `torch.cuda` does."""

    held = peak = 0

    def take(self, size):
        self.held += size
        self.peak = max(self.peak, self.held)
        return Block(size)

    def as_torch(self):
        cuda = SimpleNamespace(
            is_initialized=lambda: True,
            device_count=lambda: 1,
            memory_allocated=lambda _: self.held,
            max_memory_allocated=lambda _: self.peak,
            reset_peak_memory_stats=lambda _: setattr(self, "peak", self.held),
        )
        return SimpleNamespace(cuda=cuda)


class Block:
    device = "cuda:0"

    def __init__(self, size):
        self.nbytes = size


def test_a_fits_memory_leaves_out_the_pool_and_what_was_there_before(monkeypatch):
    gpu = Gpu()
    monkeypatch.setitem(sys.modules, "torch", gpu.as_torch())
    gpu.take(500)
    first = gpu_memory.GpuWatch()
    gpu.take(30)
    pool = gpu_memory.new_pool(lambda: gpu.take(10_000))
    gpu.take(20)
    gpu.take(-50)
    assert first.rise() == 50
    second = gpu_memory.GpuWatch()
    gpu.take(7)
    assert second.rise() == 7
    assert gpu_memory.pool_bytes("cuda:0") == pool.nbytes


@pytest.mark.parametrize(
    "setting",
    [
        "pass",
        "torch.set_float32_matmul_precision('high')",
        "backends.cuda.matmul.allow_tf32 = True",
        "backends.fp32_precision = 'tf32'",
        "backends.cuda.matmul.fp32_precision = 'tf32'",
    ],
)
def test_probes_run_without_tf32_and_put_the_setting_back(setting):
    if not hasattr(torch.backends, "fp32_precision"):
        pytest.skip("this PyTorch has only the older switches")
    python(f"""
import torch
from torch import backends
from mil_benchmarks.reference_models.pytorch.devices import CPU, full_precision
cudnn = backends.cudnn
holders = backends, backends.cuda.matmul, cudnn, cudnn.conv, backends.mkldnn.matmul
def settings():
    return [each.fp32_precision for each in holders], backends.cudnn.enabled
{setting}
before = settings()
with full_precision(CPU):
    assert backends.cuda.matmul.fp32_precision != "tf32" and not backends.cudnn.enabled
assert settings() == before, (settings(), before)""")


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("DefaultCPUAllocator: can't allocate memory", BagTooLargeError),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", BagTooLargeError),
        ("The tensor's data is not allocated yet.", RuntimeError),
    ],
)
def test_only_a_lack_of_memory_is_called_one(message, raised):
    explained = devices.memory_explained(np.array([9]), devices.CPU, is_training=True)
    with pytest.raises(raised), explained:
        raise RuntimeError(message)


def test_the_workspace_is_set_before_a_gpu_is_touched(monkeypatch):
    def empty(*_, **__):
        raise RuntimeError(os.environ["CUBLAS_WORKSPACE_CONFIG"])

    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(torch, "empty", empty)
    with pytest.raises(InputError) as caught:
        devices.chosen_device("cuda")
    assert str(caught.value.__cause__) == ":4096:8"
