"""Lets TensorFlow, PyTorch and JAX share one process and one GPU."""

import os
import sys
from contextlib import suppress
from importlib import import_module

GPU_SHARING = {
    # Without these, the first process takes nearly all of a GPU's memory.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # Repeatable training needs this. It is read once, at any model's first matrix product.
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
}


def share_gpu_memory() -> None:
    """Call this before anything may compute on a GPU."""
    for name, value in GPU_SHARING.items():
        os.environ.setdefault(name, value)


def keep_triton_from_crashing() -> None:
    """Call this before importing TensorFlow, and before training with PyTorch.

    PyTorch imports Triton for its first optimizer. If TensorFlow is loaded by then, Triton binds
    to TensorFlow's LLVM and crashes (tensorflow issue 124205).
    """
    if "triton" in sys.modules:
        return
    if "tensorflow" in sys.modules:
        sys.modules["triton"] = None  # type: ignore[assignment]
        return
    with suppress(ImportError):
        import_module("triton")
