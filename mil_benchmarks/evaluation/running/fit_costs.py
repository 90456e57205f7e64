"""What one fit cost: the model's size and arithmetic, and the time and memory that it took."""

import ctypes
import multiprocessing
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.reference_models import Unvaried, anonymous, per_label_in
from mil_benchmarks.utils.gpu_memory import GpuWatch


class Stopwatch:
    """Wall time and CPU time since it was made. The latter includes that of child processes."""

    def __init__(self) -> None:
        self._wall = time.perf_counter()
        self._cpu = _cpu_seconds()

    def read(self) -> tuple[float, float]:
        return time.perf_counter() - self._wall, max(0.0, _cpu_seconds() - self._cpu)


class MemoryWatch:
    """Made before some work. Only Linux lets a process forget its earlier peak."""

    def __init__(self) -> None:
        self._before = None
        with suppress(OSError, AttributeError):
            # Otherwise the work would use what an earlier model freed, and seem to need none.
            ctypes.CDLL("libc.so.6").malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            self._before = _peak_megabytes()
        self._gpus = GpuWatch()

    def peaks(self) -> dict[str, float]:
        peaks = {}
        if self._before is not None:  # Linux counts pages lazily, so the peak may seem to fall.
            peaks["peak_megabytes"] = max(_peak_megabytes() - self._before, 0.0)
        if self._gpus.rise():
            peaks["gpu_megabytes"] = self._gpus.rise() / 1e6
        return peaks


def size_and_arithmetic(model: Any, bags: Bags) -> dict[str, float]:
    """The `parameters`, and the `flops` for the median of these bags, if the model tells them."""
    per_label = per_label_in(model)
    parts = per_label.estimators_ if per_label else [getattr(model, "best_estimator_", model)]
    parts = [each for each in parts if not isinstance(each, Unvaried)]
    found: dict[str, float] = {}
    counts = [*map(_parameters_of, parts)]
    if all(counts):
        found["parameters"] = sum(counts)
    if all(hasattr(each, "count_flops") for each in parts):
        median = bags[np.argsort(bags.sizes, kind="stable")[[len(bags) // 2]]]
        with suppress(Exception):  # A module that cannot be counted still has its predictions.
            found["flops"] = sum(each.count_flops(anonymous(median, each)) for each in parts)
    return found


def _parameters_of(model: Any) -> int:
    if hasattr(getattr(model, "module_", None), "parameters"):
        return sum(each.numel() for each in model.module_.parameters())
    if hasattr(getattr(model, "network_", None), "count_params"):
        return int(model.network_.count_params())
    learned = (getattr(model, name, ()) for name in ("coef_", "intercept_", "prototypes_"))
    return sum(map(np.size, learned)) if hasattr(model, "coef_") else 0


def _cpu_seconds() -> float:
    running = multiprocessing.active_children()  # It also collects those that have ended.
    ended = os.times()
    seconds = time.process_time() + ended.children_user + ended.children_system
    for child in running:
        import psutil

        with suppress(psutil.Error):
            seconds += sum(psutil.Process(child.pid).cpu_times()[:4])
    return seconds


def _peak_megabytes() -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6
