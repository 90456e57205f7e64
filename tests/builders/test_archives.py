"""Many files in one request, from a server on loopback that has a quota and may break off."""

import hashlib
import http.server
import io
import runpy
import tarfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import mil_benchmarks as mb
from mil_benchmarks.builders import DownloadManager, Source, Tcga, fill_folder
from mil_benchmarks.builders.sources import in_folders, retries
from mil_benchmarks.builders.sources.source import Archive, archived_files
from mil_benchmarks.catalog.entries import all_entries

FILES = {f"part/{n:03}.bin": np.random.RandomState(n).bytes(3000) for n in range(200)}
NAMES = list(FILES)


def packed(files, folder="data"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"repository-commit/{folder}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server
        host.asked.append(self.path)
        is_refused = len(host.asked) > host.quota
        if is_refused:
            content = b""
        elif self.path == "/archive":
            content = host.archive
        else:
            content = host.files[self.path.split("/", 2)[2]]
        self.send_response(host.refusal[0] if is_refused else 200)
        for header in host.refusal[1].items() if is_refused else ():
            self.send_header(*header)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        share = host.cuts.pop(0) if host.cuts and self.path == "/archive" else 1
        self.wfile.write(content[: int(share * len(content))])

    def log_message(self, *_):
        pass


@pytest.fixture
def host(empty_cache, monkeypatch):
    monkeypatch.delenv("MIL_BENCHMARKS_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(retries, "RETRY_PAUSES", (0, 0))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files = FILES
        server.archive = packed({"unpinned.txt": b"other", **FILES})
        server.asked = []
        server.cuts = []
        server.quota = 60
        server.refusal = (429, {"Retry-After": "1800"})
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(host):
    pins = {
        name: {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for name, content in FILES.items()
    }
    files_url = f"{host.url}/files"
    archive = Archive(url=f"{host.url}/archive", folder="data", files_url=files_url, size=620_000)
    urls = in_folders(FILES, files_url)
    return Source(name="many", urls=urls, archive=archive, digests={"files": pins})


def fetched(source, names=NAMES):
    paths = DownloadManager(source, Path("cache")).download_all(names)
    return {name: path.read_bytes() for name, path in paths.items()}


def test_one_request_serves_this_call_and_the_next(host, source, capsys):
    assert fetched(source, NAMES[:51]) == {name: FILES[name] for name in NAMES[:51]}
    assert "200 files, about 1 MB" in capsys.readouterr().err
    assert fetched(source) == FILES
    assert host.asked == ["/archive"]
    assert len([path for path in Path("cache/downloads").rglob("*") if path.is_file()]) == 200


def test_a_few_files_come_alone_and_local_ones_not_at_all(host, source, monkeypatch):
    Path("mine/part").mkdir(parents=True)
    for name in NAMES[2:]:
        Path("mine", name).write_bytes(FILES[name])
    monkeypatch.setenv("MIL_BENCHMARKS_SOURCES", "mine")
    assert len(fetched(source, NAMES[2:])) == 198
    assert host.asked == []
    assert fetched(source) == FILES
    assert sorted(host.asked) == [f"/files/{name}" for name in NAMES[:2]]


def test_a_connection_that_breaks_is_made_again(host, source):
    host.cuts = [0.3, 0.2, 0.6, 0.6]
    assert fetched(source) == FILES
    assert host.asked == ["/archive"] * 5


def test_single_files_bring_what_a_broken_archive_did_not(host, source):
    host.cuts = [0.9] * 9
    assert fetched(source) == FILES
    assert host.asked.count("/archive") == 3
    assert 20 <= len(host.asked) - 3 < 40


def test_a_member_with_other_bytes_is_not_kept(host, source):
    host.archive = packed(FILES | {NAMES[0]: bytes(3000), NAMES[1]: b"short"})
    assert fetched(source) == FILES
    assert sorted(host.asked) == ["/archive", *(f"/files/{name}" for name in NAMES[:2])]


def test_the_archive_is_read_only_up_to_the_last_pinned_member(host, source):
    host.archive = packed(FILES | {"zoo.bin": np.random.RandomState(0).bytes(2_000_000)})
    assert fetched(source) == FILES
    assert host.asked == ["/archive"]


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (b"<!DOCTYPE html>Log in" * 99, "cut short, or is none"),
        (packed({"first.bin": np.random.RandomState(0).bytes(2_000_000)}), "far larger"),
        (packed(FILES, "elsewhere"), "200 of its files are missing"),
    ],
    ids=["page", "endless", "moved"],
)
def test_a_refusal_names_both_hosts_and_the_wait_and_loses_nothing(host, source, archive, cause):
    host.archive = archive
    with pytest.raises(mb.MilBenchmarksError, match=f"(?s){cause}.*HTTP 429.*wait 30 minutes"):
        fetched(source)
    assert len(host.asked) < 70
    host.quota = 1000
    assert fetched(source) == FILES
    assert len(host.asked) < 215


def test_githubs_own_headers_give_the_wait(host, source):
    reset = str(int(time.time()) + 45 * 60)
    host.refusal = (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset})
    host.quota = 0
    with pytest.raises(mb.MilBenchmarksError, match="HTTP 403.*wait 45 minutes"):
        fetched(source)


def test_a_mirror_replaces_the_archive(host, source, monkeypatch):
    monkeypatch.setenv("MIL_BENCHMARKS_MIRROR", host.url)
    host.quota = 200
    assert fetched(source) == FILES
    assert "/archive" not in host.asked


def test_fetch_and_the_check_of_the_hosts_use_the_archive(host, source):
    assert len(fill_folder(source, Path("lab"), Path("cache"))) == 200
    assert host.asked == ["/archive"]
    check = runpy.run_path(str(ROOT / "scripts" / "check_sources.py"))["problems_with"]
    assert list(check(source)) == []
    assert len(host.asked) == 4
    host.archive = packed(FILES | {NAMES[7]: bytes(3000)})
    (problem,) = check(source)
    assert NAMES[7] in problem


def test_no_source_needs_over_50_requests():
    for source in {entry.info.source: entry.builder().source for entry in all_entries()}.values():
        assert len(source.urls) - len(archived_files(source)) <= 50


@pytest.mark.real_data
@pytest.mark.filterwarnings("ignore:TCGA")
def test_a_cohort_loads_to_its_pin_from_one_archive(host, monkeypatch):
    builder = Tcga("tcga_breast_subtype")
    real = builder.source
    folder = builder.download_manager.download("liu.xlsx").parent
    host.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    host.archive = packed(host.files, real.archive.folder)
    files_url = f"{host.url}/files"
    archive = replace(real.archive, url=f"{host.url}/archive", files_url=files_url)
    urls = {name: [f"{files_url}/{name}"] for name in host.files if name in real.urls}
    monkeypatch.setattr(Tcga, "SOURCES", (replace(real, urls=urls, archive=archive),))
    monkeypatch.delenv("MIL_BENCHMARKS_SOURCES")
    assert mb.load("tcga_breast_subtype").info.fingerprint == builder.info.fingerprint
    assert len(host.asked) == 3  # Two tables, and the archive.
