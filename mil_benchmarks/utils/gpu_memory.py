"""The GPU memory that PyTorch takes for some work, apart from the pools of instances.

A pool fills whatever room there is, and serves all fits of a run, so it is no model's cost.
"""

import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakSet, WeakValueDictionary

_POOLS: WeakValueDictionary[int, Any] = WeakValueDictionary()


class GpuWatch:
    """Made before the work. PyTorch keeps one peak, which starts anew at each new pool."""

    def __init__(self) -> None:
        self._before = {gpu: _cuda().memory_allocated(gpu) - pool_bytes(gpu) for gpu in _gpus()}
        self._rise = 0
        self.restart()
        _WATCHES.add(self)

    def restart(self) -> None:
        self._uncounted = {gpu: self._before.get(gpu, 0) + pool_bytes(gpu) for gpu in _gpus()}
        for gpu in _gpus():
            _cuda().reset_peak_memory_stats(gpu)

    def rise(self) -> int:
        """The most bytes that the work has held so far, on all GPUs together."""
        peaks = (_cuda().max_memory_allocated(gpu) - self._uncounted.get(gpu, 0) for gpu in _gpus())
        self._rise = max(self._rise, sum(peaks))
        return self._rise


_WATCHES: WeakSet[GpuWatch] = WeakSet()


def new_pool(allocate: Callable[[], Any]) -> Any:
    """The tensor that `allocate` returns, which no watch counts."""
    for watch in _WATCHES:
        watch.rise()
    pool = allocate()
    _POOLS[id(pool)] = pool
    for watch in _WATCHES:
        watch.restart()
    return pool


def pool_bytes(device: object) -> int:
    """What the pools take on a device, which may be given by its name."""
    return sum(pool.nbytes for pool in _POOLS.values() if str(pool.device) == str(device))


def _cuda() -> Any:
    return sys.modules["torch"].cuda


def _gpus() -> list[str]:
    if sys.modules.get("torch") is None or not _cuda().is_initialized():
        return []
    return [f"cuda:{number}" for number in range(_cuda().device_count())]
