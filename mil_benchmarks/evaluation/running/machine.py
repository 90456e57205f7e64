"""What a run was computed on: the processor, the GPU that it used, and the libraries."""

import platform
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mil_benchmarks.scoring.manifest import Setup
from mil_benchmarks.utils.settings import usable_cores

_LIBRARIES = ("numpy", "scipy", "sklearn", "numba", "torch", "tensorflow", "keras", "jax")


class SetupWatch:
    """Made before some work. A GPU counts only if memory was taken on it since."""

    def __init__(self) -> None:
        if tensorflow := sys.modules.get("tensorflow"):
            for number, _ in enumerate(tensorflow.config.get_visible_devices("GPU")):
                tensorflow.config.experimental.reset_memory_stats(f"GPU:{number}")
        self._before = {key: use for key, _, use in _gpu_use()}

    def setup(self) -> Setup:
        used = {name for key, name, use in _gpu_use() if use > self._before.get(key, 0)}
        hardware = ", ".join([_processor(), f"{usable_cores()} CPU threads", *sorted(used)])
        return Setup(hardware[:500], _keras_backend(), _libraries())


class Machine(NamedTuple):
    """`name` leaves out the threads, which say how a machine was used and not which it is."""

    name: str
    threads: int | None
    gpus: tuple[str, ...]


def machine_in(hardware: str) -> Machine:
    """From what a `SetupWatch` wrote. Early entries name the processor after the threads."""
    match = re.fullmatch(r"(.*), ([1-9]\d{0,2}) CPU threads(?:, (.*))?", hardware)
    if match is None:
        return Machine(hardware, None, ())
    before, threads, after = match.groups("")
    gpus = tuple(after.split(", ")) if after and ", " in before else ()
    return Machine(", ".join(filter(None, [before, after])), int(threads), gpus)


def _gpu_use() -> Iterator[tuple[str, str, int]]:
    """For each framework and GPU: a key, the GPU's name, and a number that grows with use."""
    if torch := sys.modules.get("torch"):
        for number in range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0):
            allocations = torch.cuda.memory_stats(number).get("allocation.all.allocated", 0)
            yield f"torch {number}", torch.cuda.get_device_name(number), allocations
        if torch.backends.mps.is_available():
            yield "torch mps", "Apple GPU", torch.mps.current_allocated_memory()
    if tensorflow := sys.modules.get("tensorflow"):
        experimental = tensorflow.config.experimental
        for number, gpu in enumerate(tensorflow.config.get_visible_devices("GPU")):
            name = experimental.get_device_details(gpu).get("device_name", "GPU")
            yield (
                f"tensorflow {number}",
                name,
                experimental.get_memory_info(f"GPU:{number}")["peak"],
            )
    if _keras_backend() == "jax":
        for device in sys.modules["jax"].local_devices():
            if device.platform != "cpu":
                allocations = (device.memory_stats() or {}).get("num_allocs", 0)
                yield f"jax {device.id}", device.device_kind, allocations


@cache
def _processor() -> str:
    model = platform.processor()
    if (listing := Path("/proc/cpuinfo")).exists():
        match = re.search(r"^model name\s*: (.+)", listing.read_text(), re.MULTILINE)
        model = match[1] if match else model
    return ", ".join(filter(None, [f"{platform.system()} {platform.machine()}", model.strip()]))


def _keras_backend() -> str:
    keras = sys.modules.get("keras")
    return str(keras.backend.backend()) if keras else ""


def _libraries() -> str:
    imported = (name for name in _LIBRARIES if sys.modules.get(name))
    versions = [f"{name} {getattr(sys.modules[name], '__version__', '')}" for name in imported]
    return ", ".join([f"Python {platform.python_version()}", *versions])
