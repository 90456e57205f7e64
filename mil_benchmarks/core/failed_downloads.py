"""A run's memory of failed downloads, or each of its tasks would wait for the same dead host."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

_RUN_ID: ContextVar[str | None] = ContextVar("run_id", default=None)


@contextmanager
def within_run(run_id: str) -> Iterator[None]:
    token = _RUN_ID.set(run_id)
    try:
        yield
    finally:
        _RUN_ID.reset(token)


def failed_downloads() -> dict[tuple[Path, ...], str]:
    """Why each failed, by the paths that it was to write. Outside a run, nothing is remembered."""
    run_id = _RUN_ID.get()
    return {} if run_id is None else _of_run(run_id)


@lru_cache(maxsize=8)
def _of_run(_run_id: str) -> dict[tuple[Path, ...], str]:
    return {}
