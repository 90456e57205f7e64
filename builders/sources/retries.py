"""When a download that failed is tried again, and how its failure is told."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from threading import Event
from typing import Protocol

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

TIMEOUT_SECONDS = 30.0
# The pause before each new try. A try that gets further than any before it is not counted.
RETRY_PAUSES = (0.5, 2.0)
MAX_TRIES = 50
# The most that we wait for one file, in all, because servers ask for it with Retry-After.
MAX_REQUESTED_WAIT_SECONDS = 120.0
# For a 429 that does not say how long. Many hosts count requests by the minute.
RATE_LIMIT_WAIT_SECONDS = 60.0
_UNNAMED_WAIT = (
    "The host limits requests and names no time. Such blocks are reported to last 30 minutes, so "
    "wait that long"
)


@dataclass
class Failure(Exception):
    """`may_pass` says that another try is worthwhile, after `wait` seconds.

    `advice` says how long the user must wait, should we give up.
    """

    reason: str
    may_pass: bool = False
    wait: float = 0.0
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.reason}. {self.advice}." if self.advice else self.reason


class Transfer(Protocol):
    """`run` gets everything from one URL, or raises a `Failure`. `furthest` is its progress."""

    furthest: int

    def run(self, url: str) -> None: ...


class Pace:
    """What the downloads of one call share: a server's request to wait, and the order to stop."""

    def __init__(self) -> None:
        self.is_stopped = Event()
        self._quiet_until = 0.0

    def pause(self, seconds: float) -> None:
        self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)

    def may_go_on(self) -> bool:
        """Waits for the end of any pause first."""
        while time.monotonic() < self._quiet_until:
            if self.is_stopped.wait(max(self._quiet_until - time.monotonic(), 0)):
                break
        return not self.is_stopped.is_set()


def failures_of(transfer: Transfer, urls: Sequence[str], pace: Pace) -> str:
    """Try each URL in turn, and then again those whose failure may pass.

    Returns a line for each URL if all of them failed, and otherwise nothing.
    """
    failures = {url: Failure("", may_pass=True) for url in urls}
    pauses = list(RETRY_PAUSES)
    wait_left = MAX_REQUESTED_WAIT_SECONDS
    for _ in range(MAX_TRIES):
        if not pace.may_go_on():
            return ""
        furthest = transfer.furthest
        for url in [url for url, failure in failures.items() if failure.may_pass]:
            try:
                transfer.run(url)
            except Failure as failure:
                failure.may_pass &= failure.wait <= wait_left
                failures[url] = failure
            else:
                return ""
        waits = [failure.wait for failure in failures.values() if failure.may_pass]
        if transfer.furthest > furthest:
            pauses = list(RETRY_PAUSES)
        requested = max(waits, default=0.0)
        if not waits or not (pauses or requested):
            break
        wait_left -= requested
        pace.pause(requested or pauses.pop(0))
    return "".join(f"\n  {url}: {failure}" for url, failure in failures.items())


def explained(error: requests.RequestException) -> Failure:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return _refusal(error.response)
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return Failure(f"the server sent nothing for {TIMEOUT_SECONDS:g} s", may_pass=True)
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return Failure("the transfer was cut short", may_pass=True)
    if isinstance(error, requests.exceptions.SSLError):
        return Failure(f"the secure connection failed ({error})")
    if isinstance(error, requests.ConnectionError):
        return Failure("no connection to the server", may_pass=True)
    return Failure(str(error))


def _refusal(response: requests.Response) -> Failure:
    status = response.status_code
    reason = f"HTTP {status} {response.reason}"
    wait = _requested_wait(response)
    if wait is not None:
        minutes = max(math.ceil(wait / 60), 1)
        advice = f"The host asks you to wait {minutes} minute{'s' if minutes > 1 else ''}"
        return Failure(reason, True, wait, advice)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return Failure(reason, True, RATE_LIMIT_WAIT_SECONDS, _UNNAMED_WAIT)
    is_busy = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT
    return Failure(reason, is_busy)


def _requested_wait(response: requests.Response) -> float | None:
    headers = response.headers
    try:
        # GitHub gives the time at which a used-up quota starts again, with a 403 or a 429.
        if "Retry-After" not in headers and headers["X-RateLimit-Remaining"] == "0":
            return max(int(headers["X-RateLimit-Reset"]) - time.time(), 0.0)
        return Retry().parse_retry_after(headers["Retry-After"])
    except (InvalidHeader, KeyError, ValueError):
        return None
