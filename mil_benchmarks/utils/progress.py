"""Progress bars: on stderr, and only on a terminal."""

import threading
from collections.abc import Iterable
from functools import cache
from typing import Any


def progress(items: Iterable[Any] | None, description: str, **options: Any) -> Any:
    """A tqdm bar over `items`, or one to update by hand."""
    return _bar_class()(items, desc=description, disable=None, leave=False, **options)


@cache
def _bar_class() -> Any:
    from tqdm import tqdm

    # tqdm's own lock is a semaphore, which Python reports as leaked when a worker is stopped.
    bar_class: Any = type("Bar", (tqdm,), {})
    bar_class.set_lock(threading.RLock())
    return bar_class
