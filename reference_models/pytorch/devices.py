"""A device's arithmetic, its memory, and the way there."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor

from mil_benchmarks.core import run_memory
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import BagTooLargeError, InputError
from mil_benchmarks.utils.frameworks import share_gpu_memory
from mil_benchmarks.utils.memory import free_memory
from mil_benchmarks.utils.settings import pool_limit

CPU = torch.device("cpu")
# The rest is for the module, and for the steps that are on their way.
_SHARE_FOR_POOLS = 0.5
# PyTorch raises a plain RuntimeError for these.
_HOST_IS_FULL = re.compile(r"DefaultCPUAllocator: |std::bad_alloc|^bad allocation")
_DEVICE_IS_FULL = re.compile(r"(error:|backend) out of memory|_ALLOC(ATION)?_FAILED")


def chosen_device(name: str) -> torch.device:
    if name == "auto":
        has_gpu = torch.accelerator.is_available()
        name = str(torch.accelerator.current_accelerator()) if has_gpu else "cpu"
    if str(name).startswith("cuda"):
        share_gpu_memory()
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(
            f"device={name!r} cannot be used here ({str(error).splitlines()[0][:150]}). "
            'Give "auto" or "cpu".'
        ) from error


def room_on(device: torch.device) -> int:
    """The bytes that this process may fill with instances there. It is decided once for a run."""
    memory = run_memory.current()
    if memory is None:
        return 0
    if device not in memory.general:
        room = 0.0  # Other accelerators share the host's memory, or do not say what is free.
        if device.type == "cpu":
            room = _SHARE_FOR_POOLS * free_memory()
        elif device.type == "cuda":
            torch.cuda.empty_cache()
            room = _SHARE_FOR_POOLS * torch.cuda.mem_get_info(device)[0]
        limit = pool_limit(on_gpu=device.type != "cpu")
        memory.general[device] = int((room if limit is None else limit) / memory.workers)
    return int(memory.general[device])


def sent(values: Array | Tensor, device: torch.device) -> Tensor:
    """The host does not wait for the copy, which starts from a pinned buffer."""
    tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    if device.type == "cuda" and tensor.device != device:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def autocast(device: torch.device, precision: str) -> AbstractContextManager[None]:
    if precision == "32":
        return nullcontext()
    lacks_it = device.type == "cuda" and not torch.cuda.is_bf16_supported()
    if lacks_it or not torch.amp.is_autocast_available(device.type):
        raise InputError(f'{device} has no bfloat16. Give precision="32".')
    context: AbstractContextManager[None] = torch.autocast(device.type, torch.bfloat16)
    return context


def without_autocast(device: torch.device) -> AbstractContextManager[None]:
    is_on = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_on else nullcontext()


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """TF32 rounds to three digits, which a probe would take for a fault of the module."""
    with ExitStack() as stack:
        stack.enter_context(without_autocast(device))
        backends = torch.backends
        # cuDNN's own switches for TF32 cannot be put back as they were.
        stack.enter_context(_set(backends.cudnn, "enabled", False))
        if hasattr(backends, "fp32_precision"):  # Older versions have only the switch below.
            # From the general to the particular, so that none shows a value that it inherits.
            mkldnn = backends.mkldnn
            particular = (backends.cuda.matmul, mkldnn.matmul, mkldnn.conv, mkldnn.rnn)
            for holder in (backends, backends.cudnn, *particular):
                stack.enter_context(_set(holder, "fp32_precision", "none"))
        stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        yield


@contextmanager
def _set(holder: object, name: str, value: object) -> Iterator[None]:
    before = getattr(holder, name)
    setattr(holder, name, value)
    try:
        yield
    finally:
        setattr(holder, name, before)


@contextmanager
def repeatable(device: torch.device, *, strictly: bool = True) -> Iterator[None]:
    """On a GPU, take the kernels that add in a fixed order. Strictly, one that has none raises."""
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(_set(torch.backends.cudnn, "benchmark", False))
        stack.enter_context(_set(torch.utils.deterministic, "fill_uninitialized_memory", False))
        stack.callback(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True, warn_only=not strictly)
        yield


@contextmanager
def memory_explained(sizes: Array, device: torch.device, *, is_training: bool) -> Iterator[None]:
    """`sizes` are those of the bags that pass the module in the block."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or _HOST_IS_FULL.search(str(error)):
            device = CPU
        elif not (isinstance(error, torch.OutOfMemoryError) or _DEVICE_IS_FULL.search(str(error))):
            raise
        advice = 'Give device="cpu", or a module that needs less.'
        if len(sizes) > 1:
            advice = "Lower max_instances or batch_size, so that fewer bags pass together."
        elif is_training:
            advice = 'Train on some of its instances with sample=, or give precision="bf16".'
        elif device.type == "cpu":
            advice = "It needs a machine with more memory, or a module that needs less."
        if device.type != "cpu":
            advice += " MIL_BENCHMARKS_GPU_POOL_GB=0 leaves the module all of the GPU's memory."
        raise BagTooLargeError(int(sizes.max()), f"{device} ran out of memory", advice) from error
