"""Work that frees the GIL, on all usable cores."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from .progress import progress
from .settings import usable_cores

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_BYTES = 2**31


def in_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], bytes_each: int = 1, title: str = ""
) -> list[_Result]:
    """Fewer run at once if each takes much memory. With a `title`, long work shows progress."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(usable_cores(), max(2, _MOST_BYTES // bytes_each))) as threads:
        items = list(items)
        results = threads.map(work, items)
        return list(progress(results, title, total=len(items), delay=3) if title else results)
