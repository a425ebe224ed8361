"""Fetching from a library's servers, patiently and politely."""

import json
import threading
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any

import httpx
import tenacity

from app import limits
from app.cli.iiif import WEB_ADDRESS
from app.cli.output import say
from app.errors import InvalidRequest, NotFound, ShapeseekError, TooLarge, Unavailable

ATTEMPTS = 6
FIRST_PAUSE_S = 1  # doubled after each attempt
LONGEST_WAIT_S = 900  # that a server may ask for
SILENCE_S = 120  # an image server can take long to make a full-size picture
FAILURES_IN_A_ROW = 4  # of whole series of attempts. Then the server is taken to be down
PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}
ACCEPT_JSON = "application/ld+json, application/json;q=0.9, */*;q=0.1"
TO_RESUME = "Run the command again later: it goes on where it stopped."


class GivenUp(Exception):
    """Nothing more is fetched in this run."""


class Fetcher:
    """Threads may share one, and all of them wait when a server asks one to."""

    def __init__(self) -> None:
        self._http = httpx.Client(
            follow_redirects=True, timeout=SILENCE_S, headers={"User-Agent": "Shapeseek"}
        )
        self._stopped = threading.Event()
        self._reason = "It was interrupted."
        self._not_before = 0.0
        self._failures = 0

    def stop(self) -> None:
        """Wakes the threads that wait, and ends their downloads."""
        self._stopped.set()

    def close(self) -> None:
        self._http.close()

    def document(self, source: str | Path) -> dict[str, Any]:
        if isinstance(source, Path):
            _check_size(source.stat().st_size)
        content = source.read_bytes() if isinstance(source, Path) else self.get(source, ACCEPT_JSON)
        with suppress(ValueError, RecursionError):
            if isinstance(document := json.loads(content, strict=False), dict):
                return document
        raise InvalidRequest(
            "It is not the JSON of a IIIF manifest or collection. A viewer's page links to that."
        )

    def get(self, url: str, accept: str = "*/*") -> bytes:
        if not WEB_ADDRESS.match(url):
            raise InvalidRequest(f"The address {url[:200]!r} is not http:// or https://.")
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_exponential(FIRST_PAUSE_S),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            content = retrying(self._attempt, url, accept)
        except Unavailable as error:
            self._failures += 1
            if self._failures >= FAILURES_IN_A_ROW:
                self._give_up(str(error))
            raise
        self._failures = 0
        return content

    def _attempt(self, url: str, accept: str) -> bytes:
        self._sleep(0)
        try:
            with self._http.stream("GET", url, headers={"Accept": accept}) as response:
                self._check_status(response)
                _check_size(int(response.headers.get("Content-Length", 0)))
                content = bytearray()
                for chunk in response.iter_bytes():
                    content += chunk
                    _check_size(len(content))
                    self._check_stopped()
                return bytes(content)
        except (
            httpx.InvalidURL,
            httpx.UnsupportedProtocol,
            httpx.TooManyRedirects,
            UnicodeError,
        ) as error:
            raise InvalidRequest(f"{url} cannot be fetched: {error}") from None
        except httpx.RequestError as error:
            raise Unavailable(f"No whole answer from {url}: {error}.") from None

    def _check_status(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        answered = f"{response.url} answered {response.status_code} {response.reason_phrase}."
        if response.status_code not in PASSING_STATUSES:
            raise NotFound(answered)
        if (wait := _seconds_in(response.headers.get("Retry-After", ""))) > LONGEST_WAIT_S:
            self._give_up(f"{response.url.host} asks for a pause of {wait / 60:,.0f} minutes.")
        if wait > 0:
            say(f"{response.url.host} asks for a pause of {wait:.0f} s.")
            self._not_before = max(self._not_before, time.monotonic() + wait)
        raise Unavailable(answered)

    def _sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        while (left := self._not_before - time.monotonic()) > 0 and not self._stopped.wait(left):
            pass
        self._check_stopped()

    def _give_up(self, reason: str) -> None:
        self._reason = reason
        self.stop()
        self._check_stopped()

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise GivenUp(f"{self._reason} {TO_RESUME}")

    def first_of(self, urls: list[str]) -> bytes:
        """The next is tried only if one is refused, so an outage never leaves a smaller copy."""
        refusals: list[ShapeseekError] = []
        for url in urls:
            try:
                return self.get(url)
            except (NotFound, TooLarge, InvalidRequest) as error:
                refusals.append(error)
        raise refusals[0]


def _seconds_in(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    return mktime_tz(date) - time.time() if (date := parsedate_tz(retry_after)) else 0


def _check_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise TooLarge(f"It is larger than {limits.MAX_FILE_BYTES // limits.MB} MB.")
