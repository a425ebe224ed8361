"""The HTTP API as the commands use it, wherever the server runs."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import httpx

from app import limits
from app.cli.output import say
from app.errors import InvalidRequest, NotFound, ShapeseekError, Unavailable

Json = dict[str, Any]

CONNECT_WITHIN_S = 10
WAIT_WHILE_BUSY_S = 120
SHORTEST_POLL_S, LONGEST_POLL_S = 0.02, 0.5
JOBS_UNDER_WAY = 2  # the next batch is sent while the server works on one
LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Task(NamedTuple):
    """A job to start, and its share of the progress bar."""

    start: Callable[[], Json]
    weight: float = 1


class Client:
    def __init__(self, url: str, key: str | None) -> None:
        if not re.fullmatch(r"https?://\S+", url):
            raise InvalidRequest(f"A server's URL starts with http:// or https://, unlike {url!r}.")
        if key and not re.fullmatch(r"[!-~]+", key):
            raise InvalidRequest("The key holds a space or some other character that no key has.")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidRequest(f"{url!r} is not a URL: {error}") from None
        self.url = url
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(None, connect=CONNECT_WITHIN_S),
            trust_env=address.host not in LOOPBACK,  # no proxy leads to this machine
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **parameters: Any) -> Json:
        return self.send("GET", path, parameters).json()

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ShapeseekError as error:
            if error.status != NotFound.status:
                raise
        return None

    def post(
        self, path: str, files: Json | None = None, body: Any = None, **parameters: Any
    ) -> Json:
        return self.send("POST", path, parameters, files, body).json()

    def send(
        self,
        method: str,
        path: str,
        parameters: Json,
        files: Json | None = None,
        body: Json | None = None,
    ) -> httpx.Response:
        """Leaves out parameters that are None, and waits while the server says it is busy."""
        given = {name: value for name, value in parameters.items() if value is not None}
        deadline = time.monotonic() + WAIT_WHILE_BUSY_S
        while True:
            try:
                response = self._http.request(method, path, params=given, files=files, json=body)
            except httpx.TransportError as error:
                raise Unavailable(f"No answer from {self.url}: {error}") from None
            pause = response.headers.get("Retry-After", "")
            if response.status_code != 503 or not pause.isdigit() or time.monotonic() > deadline:
                break
            time.sleep(int(pause))
        content_type = response.headers.get("Content-Type", "")
        if content_type.startswith("application/problem+json"):
            hint = " Give a key with --key or SHAPESEEK_KEY." * (response.status_code == 401)
            refusal = ShapeseekError(response.json()["detail"] + hint)
            refusal.status = response.status_code
            raise refusal
        is_download = "Content-Disposition" in response.headers
        if not response.is_success or (content_type.startswith("text/") and not is_download):
            status = f"{response.status_code} {response.reason_phrase}"
            raise ShapeseekError(f"{self.url} answered {status}, and not as Shapeseek does.")
        return response

    def run_jobs(self, tasks: Iterable[Task], report: Callable[[float], None]) -> Iterator[Json]:
        """Yields each job when it is done. Leaving early, as by Ctrl-C, cancels the others."""
        started: deque[tuple[str, float]] = deque()
        tasks, done = iter(tasks), 0.0
        try:
            while True:
                while len(started) < JOBS_UNDER_WAY and (task := next(tasks, None)):
                    started.append((task.start()["id"], task.weight))
                if not started:
                    return
                job_id, weight = started[0]
                for job in self._watch(job_id):
                    report(done + weight * job["progress"])
                done += weight
                started.popleft()
                yield job
        finally:
            with suppress(ShapeseekError):
                for job_id, _ in started:
                    self.send("DELETE", f"/v1/jobs/{job_id}", {})

    def _watch(self, job_id: str) -> Iterator[Json]:
        began, held_up = time.monotonic(), None
        while (job := self.get(f"/v1/jobs/{job_id}"))["state"] in ("queued", "running"):
            if job["held_up"] not in (None, held_up):
                say(f"Waiting. {job['held_up']}")
            held_up = job["held_up"]
            yield job
            time.sleep(min(SHORTEST_POLL_S + (time.monotonic() - began) / 10, LONGEST_POLL_S))
        if job["state"] != "done":
            raise ShapeseekError(job["error"]["detail"] if job["error"] else "It was cancelled.")
        yield job

    def results(self, job: Json) -> Iterator[Json]:
        return self.items(f"/v1/jobs/{job['id']}/results")

    def items(self, path: str, **parameters: Any) -> Iterator[Json]:
        """All of a listing."""
        cursor = None
        while True:
            page = self.get(path, limit=limits.MAX_RESULTS, cursor=cursor, **parameters)
            yield from page["items"]
            if (cursor := page["next_cursor"]) is None:
                return
