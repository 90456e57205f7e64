"""Download files through Pooch, each from the first of several URLs that serves it.

The bytes go to one partial file beside the target. A transfer that stops goes on from there,
in this call or a later one. The finished file is checked, and then renamed.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from http import HTTPStatus
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import pooch
import requests

from mil_benchmarks.utils.errors import DownloadError
from mil_benchmarks.utils.progress import progress

from . import retries
from .retries import Failure, Pace, explained, failures_of
from .source import PinnedFile

FILES_AT_ONCE = 4


class Wanted(NamedTuple):
    file: PinnedFile
    urls: Sequence[str]
    target: Path


def download_all(files: Sequence[Wanted], title: str, pause_seconds: float = 0.0) -> None:
    """A few files at a time, with one progress bar. With a pause, they come one by one.

    It stops at the first that fails. The finished ones stay, so the next call gets only the rest.
    """
    pace = Pace()
    is_pinned = all(each.file.sha256 for each in files)
    total = sum(each.file.size for each in files) if is_pinned else None

    def fetch(wanted: Wanted) -> None:
        try:
            _download(wanted, pace, bar)
        except BaseException:
            pace.is_stopped.set()
            raise
        pace.pause(pause_seconds)

    with (
        progress(None, title, total=total, unit="B", unit_scale=True) as bar,
        ThreadPoolExecutor(1 if pause_seconds else FILES_AT_ONCE) as threads,
    ):
        try:
            for finished in as_completed([threads.submit(fetch, each) for each in files]):
                finished.result()
        finally:
            pace.is_stopped.set()


def _download(wanted: Wanted, pace: Pace, bar: Any) -> None:
    """The caller makes sure that no other process downloads to `target` at the same time."""
    file, urls, target = wanted
    target.parent.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(file, target, bar, pace.is_stopped)
    reasons = failures_of(transfer, urls, pace)
    transfer.tidy_up()
    if not reasons:
        return
    digest = f" (SHA-256 {file.sha256})" if file.sha256 else ""
    raise DownloadError(
        f"Cannot download {target.name}:{reasons}\nWhat was downloaded is kept. Try again, set "
        f"MIL_BENCHMARKS_MIRROR, or get the file{digest} yourself and put it in {target.parent}."
    )


class _Transfer:
    """The file object that Pooch writes to. It shows progress and stops at the size limit."""

    def __init__(self, file: PinnedFile, target: Path, bar: Any, is_stopped: Event) -> None:
        self.file = file
        self.bar = bar
        self.is_stopped = is_stopped
        self.shown = 0
        self.target = target
        self.partial = target.with_name(f".{target.name}.download.partial")
        if not file.sha256:  # Nothing would show that an old part belongs to today's file.
            self.partial.unlink(missing_ok=True)
        self.furthest = self._size()

    def run(self, url: str) -> None:
        self.resumed_from = self._size()
        if not (self.file.sha256 and self.resumed_from == self.file.size):
            self._receive(url)
        if self.file.sha256 and pooch.file_hash(str(self.partial)) != self.file.sha256:
            self.partial.unlink()
            # The earlier part may be what is wrong, so a whole transfer gets its chance.
            raise Failure("the file there has another SHA-256", may_pass=self.resumed_from > 0)
        self.partial.replace(self.target)

    def tidy_up(self) -> None:
        """Keep the partial file only if a later call can go on from it."""
        if not (self.file.sha256 and self._size()):
            self.partial.unlink(missing_ok=True)

    def write(self, chunk: bytes) -> None:
        if self.is_stopped.is_set():
            raise Failure("it was stopped", may_pass=True)
        if not self.output.tell() and chunk.lstrip()[:5].lower() in (b"<!doc", b"<html"):
            raise Failure("the server sent an HTML page, perhaps a login or a proxy's notice")
        if self.output.tell() + len(chunk) > self.file.size:
            self._start_again()
            raise Failure(f"the file there is larger than the expected {self.file.size:,} bytes")
        self.output.write(chunk)
        self.bar.update(self.output.tell() - self.shown)
        self.shown = self.output.tell()
        self.furthest = max(self.furthest, self.output.tell())

    def flush(self) -> None:
        self.output.flush()

    def _size(self) -> int:
        return self.partial.stat().st_size if self.partial.exists() else 0

    def _receive(self, url: str) -> None:
        headers = {"Accept-Encoding": "identity"}
        if self.resumed_from:
            headers["Range"] = f"bytes={self.resumed_from}-"
        downloader = pooch.HTTPDownloader(
            chunk_size=2**14,
            timeout=retries.TIMEOUT_SECONDS,
            headers=headers,
            hooks={"response": self._before_body},
        )
        total = self.file.size if self.file.sha256 else None
        with self.partial.open("ab") as self.output:
            try:
                downloader(url, self, None)
            except requests.RequestException as error:
                raise explained(error) from error
            if self.output.tell() < (total or 1):
                reason = f"the transfer was cut short after {self.output.tell():,} bytes"
                raise Failure(reason, may_pass=True)

    def _before_body(self, response: requests.Response, **_options: Any) -> None:
        status = response.status_code
        headers = response.headers
        is_encoded = "gzip" in headers.get("Content-Encoding", "")
        if is_encoded and self.target.suffix == ".gz":
            # The server is describing the file's own compression, which must not be undone.
            # A length that does not add up shows that it has compressed the file a second time.
            expected = str(self.file.size - self.resumed_from * (status != HTTPStatus.OK))
            if not self.file.sha256 or headers.get("Content-Length", expected) == expected:
                del response.raw.headers["Content-Encoding"]
                is_encoded = False
        continues = headers.get("Content-Range", "").startswith(f"bytes {self.resumed_from}-")
        if status == HTTPStatus.OK:
            self._start_again()
        elif status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE or (
            status == HTTPStatus.PARTIAL_CONTENT and (is_encoded or not continues)
        ):
            self._start_again()
            raise Failure("the server could not resume the transfer", may_pass=True)

    def _start_again(self) -> None:
        self.output.seek(0)
        self.output.truncate()
        self.resumed_from = 0
