"""A server on a temporary folder, a client for one collection, and tables of figures."""

import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

UPLOADS_AT_ONCE = 4
POLL_S = 0.05
START_TIMEOUT_S = 600  # a first start compiles the kernels


class File(NamedTuple):
    name: str
    content: bytes

    @classmethod
    def read(cls, path: Path) -> File:
        return cls(path.name, path.read_bytes())


class Server:
    """`shapeseek serve` with its defaults, on a free port of loopback."""

    def __init__(self, data: Path, environment: Mapping[str, str] | None = None) -> None:
        self.data = data
        self._environment = environment
        self.http = httpx.Client(timeout=3600, trust_env=False)

    def start(self) -> None:
        """Returns once the server is ready."""
        address = self.data / "server.url"
        address.unlink(missing_ok=True)
        log = self.data.with_suffix(".log")
        command = [sys.executable, "-m", "app", "serve", "--data", str(self.data), "--port", "0"]
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command, stdout=output, stderr=subprocess.STDOUT, env=self._environment
            )
        deadline = time.monotonic() + START_TIMEOUT_S
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(FileNotFoundError, httpx.TransportError):
                self.url = address.read_text().strip()
                self.http.base_url = self.url
                if self.http.get("/readyz").is_success:
                    return
            time.sleep(POLL_S)
        raise RuntimeError(f"the server did not start:\n{log.read_text()[-4000:]}")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def exercise(self, file: File) -> None:
        """Run each path once, so that what the worker loads lazily is in a baseline of memory."""
        collection = Collection(self, f"exercise-{time.time_ns()}")
        with zipped([file]) as archive:
            collection.import_zip(archive)
        collection.rebuild()
        collection.search(file)

    def resident_bytes(self) -> int:
        """Of the server and its worker together."""
        total = 0
        server = psutil.Process(self._process.pid)
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    def call(self, method: str, route: str, **arguments: Any) -> httpx.Response:
        response = self.http.request(method, route, **arguments)
        if response.is_error:
            raise RuntimeError(f"{method} {route}: {response.status_code} {response.text}")
        return response

    def run_job(self, route: str, **arguments: Any) -> dict:
        job = self.call("POST", route, **arguments).json()
        while job["state"] in ("queued", "running"):
            time.sleep(POLL_S)
            job = self.call("GET", f"/v1/jobs/{job['id']}").json()
        if job["state"] != "done":
            raise RuntimeError(f"{route} ended as {job}")
        return job


@contextmanager
def serving(environment: Mapping[str, str] | None = None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder, "data"), environment)
        try:
            server.start()
            yield server
        finally:
            server.stop()


class Collection:
    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name
        self.route = f"/v1/collections/{name}"

    def upload(self, file: File, **fields: str) -> dict:
        route = f"{self.route}/images"
        return self.server.call("POST", route, files={"file": file}, data=fields).json()

    def upload_all(self, files: Iterable[File]) -> list[dict]:
        with ThreadPoolExecutor(UPLOADS_AT_ONCE) as pool:
            return list(pool.map(self.upload, files))

    def import_zip(self, path: Path) -> dict:
        with path.open("rb") as archive:
            return self.server.run_job(f"{self.route}/imports", files={"files": archive})

    def rebuild(self) -> dict:
        return self.server.run_job(f"/v1/admin/collections/{self.name}/background/rebuild")

    def search(self, file: File, **options: Any) -> dict:
        route = f"{self.route}/search"
        return self.server.call("POST", route, files={"file": file}, params=options).json()


@contextmanager
def zipped(files: Iterable[File]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "images.zip")
        with zipfile.ZipFile(path, "w") as archive:
            for file in files:
                archive.writestr(*file)
        yield path


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def print_table(corner: str, columns: Mapping[str, Mapping[str, float]]) -> None:
    """As Markdown, ready for docs/."""
    rows = dict.fromkeys(row for figures in columns.values() for row in figures)
    _print_row([corner, *columns])
    _print_row(["---"] * (len(columns) + 1))
    for row in rows:
        _print_row([row, *(_number(figures.get(row)) for figures in columns.values())])
    print(flush=True)


def _print_row(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|")


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 3 else 2}f}"
