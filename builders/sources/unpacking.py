"""Download many files in one request, by unpacking an archive while it arrives.

A host promises a commit's contents, and not the bytes of its archive. So each member is checked,
the archive is never stored, and a transfer that was cut starts again.
"""

import hashlib
import sys
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, cast

import requests

from mil_benchmarks.utils.files import atomic_path
from mil_benchmarks.utils.progress import progress

from . import retries
from .retries import Failure, Pace, explained, failures_of
from .source import Archive, PinnedFile

# How many times its usual size an archive may be, should the host pack it less tightly.
_SLACK = 2


def unpack(archive: Archive, files: Mapping[str, PinnedFile], folder: Path) -> tuple[set[str], str]:
    """Put these members into `folder`. Returns those that did not come, and why not."""
    size = f"about {archive.size / 1e6:,.0f} MB"
    print(f"Downloading {len(files):,} files, {size}, from {archive.url}", file=sys.stderr)
    with progress(None, folder.name, total=archive.size, unit="B", unit_scale=True) as bar:
        transfer = _Unpacking(archive, files, folder, bar)
        failures = failures_of(transfer, [archive.url], Pace())
    return set(transfer.lacking), failures


class _Unpacking:
    """The file object that tarfile reads from. It shows progress and stops at the size limit."""

    def __init__(
        self, archive: Archive, files: Mapping[str, PinnedFile], folder: Path, bar: Any
    ) -> None:
        self.archive = archive
        self.lacking = dict(files)
        self.folder = folder
        self.bar = bar
        self.furthest = 0

    def run(self, url: str) -> None:
        self.received = 0
        self.bar.reset()
        try:
            with requests.get(url, stream=True, timeout=retries.TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                self.chunks: Iterator[bytes] = response.iter_content(2**14)
                self._keep_members()
        except requests.RequestException as error:
            raise explained(error) from error
        except tarfile.TarError as error:
            reason = f"the archive is cut short, or is none ({error})"
            raise Failure(reason, may_pass=True) from error
        if self.lacking:
            raise Failure(
                f"{len(self.lacking):,} of its files are missing or have another SHA-256, such as "
                f"{min(self.lacking)}"
            )

    def read(self, _size: int) -> bytes:
        chunk = next(self.chunks, b"")
        self.received += len(chunk)
        if self.received > _SLACK * self.archive.size:
            raise Failure(f"the archive is far larger than {self.archive.size:,} bytes")
        self.bar.update(len(chunk))
        return chunk

    def _keep_members(self) -> None:
        with tarfile.open(fileobj=cast(IO[bytes], self), mode="r|*") as members:
            for member in members:
                # The archive's one top folder is named by the host.
                name = member.name.partition("/")[2].removeprefix(f"{self.archive.folder}/")
                pinned = self.lacking.get(name)
                if pinned and member.isfile() and member.size == pinned.size:
                    self._keep(name, cast(IO[bytes], members.extractfile(member)).read())
                if not self.lacking:
                    return  # The rest of the repository is never downloaded.

    def _keep(self, name: str, content: bytes) -> None:
        if hashlib.sha256(content).hexdigest() == self.lacking[name].sha256:
            with atomic_path(self.folder / name) as partial:
                partial.write_bytes(content)
            del self.lacking[name]
            self.furthest += 1
