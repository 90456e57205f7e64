"""Check that each public URL still serves the bytes that are pinned. It downloads about 1.4 GB.

python scripts/check_sources.py

A file without a pinned digest, such as Microsoft's zip, is checked by building a benchmark from it.
The files of an archive are all checked there, and only a few at their own URLs, which have a quota.
"""

import os
import sys
import tempfile
from pathlib import Path

from mil_benchmarks import MilBenchmarksError
from mil_benchmarks.builders.sources.download import Wanted, download_all
from mil_benchmarks.builders.sources.source import archived_files, pinned_file
from mil_benchmarks.builders.sources.unpacking import unpack
from mil_benchmarks.catalog.entries import all_entries

SAMPLED_FILES = 2


def problems_with(source, entry=None):
    """What went wrong with each URL of the source. `entry` is one of its benchmarks."""
    archived = archived_files(source)
    if archived:
        with tempfile.TemporaryDirectory() as folder:
            _, failure = unpack(source.archive, archived, Path(folder))
        if failure:
            yield f"Cannot download the archive:{failure}"
    names = [name for name in source.urls if name not in archived] + [*archived][:SAMPLED_FILES]
    for name, url in ((each, url) for each in names for url in source.urls[each]):
        pinned = pinned_file(source, name)
        with tempfile.TemporaryDirectory() as cache:
            try:
                target = Path(cache, "downloads", source.name, name)
                download_all([Wanted(pinned, [url], target)], name)
                if pinned.sha256 is None:
                    entry.builder(cache).download_and_prepare()
            except MilBenchmarksError as error:
                yield str(error)


if __name__ == "__main__":
    os.environ.pop("MIL_BENCHMARKS_SOURCES", None)  # A local copy must not stand in for a download.
    entries = {entry.info.source: entry for entry in all_entries()}
    problems = [p for e in entries.values() for p in problems_with(e.builder().source, e)]
    sys.exit("\n\n".join(problems) or 0)
