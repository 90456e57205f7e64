"""Faults of servers, against a real one on loopback."""

import http.server
import threading

import pytest
from support import cli, output_of, start_python, wait_until
from toy_source import ToyBuilder, assert_is_toy, toy_files

import mil_benchmarks as mb
from mil_benchmarks.builders.sources import download

LOAD = "import sys, toy_source as t; t.assert_is_toy(t.ToyBuilder(sys.argv[1]).as_benchmark())"


class Handler(http.server.BaseHTTPRequestHandler):
    """The first part of the path says how to behave."""

    def do_GET(self):
        _, mode, *_, name = self.path.split("/")
        self.server.requests.append(mode)
        if mode == "flaky":
            mode = "cut" if len(self.server.requests) == 1 else "good"
        if mode in ("404", "503"):
            return self.send_error(int(mode))
        content = toy_files()[name]
        body = {"html": b"<!DOCTYPE html><p>Log in", "other": content[::-1], "endless": content * 9}
        content = body.get(mode, content)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if mode in ("cut", "stall") else content)
        return self.server.finished.wait(60 if mode == "stall" else 0)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(empty_cache, monkeypatch):
    monkeypatch.delenv("MIL_BENCHMARKS_OFFLINE")
    monkeypatch.delenv("MIL_BENCHMARKS_SOURCES", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 1.5)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.finished = [], threading.Event()
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield running
        running.finished.set()
        running.shutdown()


@pytest.mark.parametrize(
    ("mode", "cause", "attempts"),
    [
        ("cut", "cut short", 3),
        ("503", "HTTP 503", 3),
        ("404", "HTTP 404", 1),
        ("html", "an HTML page", 1),
        ("other", "another SHA-256", 1),
        ("endless", "larger than the expected", 1),
        ("stall", "sent nothing for", 1),
    ],
)
def test_a_fault_is_named_and_the_next_call_recovers(server, empty_cache, mode, cause, attempts):
    with pytest.raises(mb.MilBenchmarksError, match=f"(?s){cause}.*MIL_BENCHMARKS_MIRROR"):
        ToyBuilder(f"{server.url}/{mode}").as_benchmark()
    assert len(server.requests) == attempts
    assert not [path for path in empty_cache.rglob("*") if path.is_file() and path.stat().st_size]
    assert_is_toy(ToyBuilder(f"{server.url}/good").as_benchmark())


@pytest.mark.parametrize("modes", [("404", "good"), ("html", "good"), ("flaky",)])
def test_a_second_url_or_a_retry_serves(server, modes):
    assert_is_toy(ToyBuilder(*(f"{server.url}/{mode}" for mode in modes)).as_benchmark())


def test_a_run_asks_for_a_file_once_and_the_next_run_asks_again(server, monkeypatch):
    monkeypatch.setenv("MIL_BENCHMARKS_MIRROR", f"{server.url}/404")
    with pytest.raises(mb.MilBenchmarksError, match="HTTP 404"):
        mb.load("mnist_standard_0")
    for_one_load = len(server.requests)
    for runs in (1, 2):
        errors = cli("run", "constant", "mnist_standard", "digits_standard_3", fails=True)
        assert len(server.requests) == (1 + runs) * for_one_load
        (line,) = [line for line in errors.splitlines() if line.startswith("Failed")]
        assert "mnist_standard_0 (seed 0, repeat 0, fold 0) and 9 more: Cannot download" in line


def test_a_mirror_replaces_the_hosts(server, monkeypatch):
    monkeypatch.setenv("MIL_BENCHMARKS_MIRROR", f"{server.url}/good/")
    assert_is_toy(ToyBuilder(f"{server.url}/404").as_benchmark())
    assert set(server.requests) == {"good"}


def test_offline_opens_no_connection(server, monkeypatch):
    monkeypatch.setenv("MIL_BENCHMARKS_OFFLINE", "1")
    with pytest.raises(mb.MilBenchmarksError, match="MIL_BENCHMARKS_OFFLINE forbids"):
        ToyBuilder(f"{server.url}/good").as_benchmark()
    assert not server.requests


def test_a_damaged_download_is_fetched_again(server, empty_cache):
    builder = ToyBuilder(f"{server.url}/good")
    builder.download_and_prepare()
    for path in [*empty_cache.rglob("*.parquet"), *empty_cache.rglob("train-images*")]:
        path.write_bytes(path.read_bytes()[:-9])
    with pytest.warns(UserWarning, match="Building it again"):
        assert_is_toy(builder.as_benchmark())
    assert len(server.requests) == 5


def test_eight_processes_download_once(server):
    for process in [start_python("-c", LOAD, f"{server.url}/good") for _ in range(8)]:
        output_of(process)
    assert len(server.requests) == 4


def test_a_download_that_is_killed_leaves_nothing_in_the_way(server, empty_cache):
    with start_python("-c", LOAD, f"{server.url}/stall") as process:
        wait_until(lambda: server.requests)
        process.kill()
    assert_is_toy(ToyBuilder(f"{server.url}/good").as_benchmark())
    assert not list(empty_cache.rglob("*.partial"))
