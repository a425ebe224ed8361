"""A real server on loopback, and a client for one of its collections."""

import io
import os
import subprocess
import sys
import time
import uuid
from json import dumps
from pathlib import Path

import httpx
from PIL import Image

from app.storage.folder import server_url

ROOT = Path(__file__).parents[1]
START_TIMEOUT_S = 600  # the first start compiles the kernels


def wait_for(condition, timeout_s=300):
    """The first true value that `condition` gives."""
    started = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - started
        assert waited_s < timeout_s, "waited in vain"
        time.sleep(min(0.02 + waited_s / 25, 0.5))  # asking often slows what is waited for
    return value


def encoded(*pages, format="PNG"):
    """Pixels as a file. Several make the pages of a TIFF."""
    first, *rest = map(Image.fromarray, pages)
    file = io.BytesIO()
    first.save(file, "TIFF" if rest else format, save_all=bool(rest), append_images=rest)
    return file.getvalue()


def environment(settings):
    return os.environ | {
        f"SHAPESEEK_{name.upper()}": str(value) for name, value in settings.items()
    }


class Server:
    """`shapeseek serve`. Keyword arguments are settings."""

    def __init__(self, data, **settings):
        self.data = data
        self.settings = settings
        self.http = httpx.Client(timeout=120, trust_env=False)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = self.launch("serve")
        return self.wait_until_ready()

    def wait_until_ready(self):
        wait_for(self._is_ready, START_TIMEOUT_S)
        return self

    def launch(self, *arguments, **options):
        """A `shapeseek` command with this server's settings."""
        settings = {"data": self.data, "port": 0, "log_level": "warning", **self.settings}
        command = [sys.executable, "-m", "app", *map(str, arguments)]
        return subprocess.Popen(command, cwd=ROOT, env=environment(settings), **options)

    def command(self, *arguments):
        """What it prints, if it succeeds."""
        with self.launch(*arguments, stdout=subprocess.PIPE, text=True) as process:
            printed = process.stdout.read()
        assert process.returncode == 0
        return printed

    def _is_ready(self):
        assert self.process.poll() is None, "the server ended"
        if url := server_url(self.data):
            self.url = self.http.base_url = url
            return self.http.get("/readyz").is_success

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()
        wait_for(lambda: server_url(self.data) is None)

    def collection(self, name=None):
        return Collection(self, name or f"c{uuid.uuid4().hex[:12]}")

    def finish(self, started):
        """The job of a 202, once it has ended."""
        assert started.status_code == 202, started.text

        def ended():
            job = self.http.get(f"/v1/jobs/{started.json()['id']}").json()
            return job if job["state"] not in ("queued", "running") else None

        return wait_for(ended)

    def items(self, route, **params):
        """All of a listing."""
        while True:
            listing = checked(self.http.get(route, params=params))
            yield from listing["items"]
            if listing["next_cursor"] is None:
                return
            params["cursor"] = listing["next_cursor"]


class Collection:
    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.route = f"/v1/collections/{name}"
        self.background_route = f"/v1/admin/collections/{name}/background"

    def request(self, method, route="", **arguments):
        return self.server.http.request(method, self.route + route, **arguments)

    def add(self, content, id=None, name=None, **metadata):
        fields = {"id": id or "", "name": name or id or "", "metadata": dumps(metadata)}
        return checked(self.request("POST", "/images", files={"file": content}, data=fields))

    def images(self, **params):
        return list(self.server.items(f"{self.route}/images", **params))

    def search(self, content=None, **params):
        files = {"file": content} if content else None
        return checked(self.request("POST", "/search", files=files, params=params))

    def found(self, content=None, **params):
        """The ids of the matches."""
        return [match["image"]["id"] for match in self.search(content, **params)["matches"]]

    def run(self, route, **arguments):
        """The summary and the results of a job that succeeds."""
        job = self.server.finish(self.request("POST", route, **arguments))
        assert (job["state"], job["progress"]) == ("done", 1), job
        return job["result"], list(self.server.items(f"/v1/jobs/{job['id']}/results"))

    def rebuild(self, **params):
        started = self.server.http.post(f"{self.background_route}/rebuild", params=params)
        job = self.server.finish(started)
        assert job["state"] == "done", job

    def background(self):
        return checked(self.server.http.get(self.background_route))


def checked(response):
    assert response.is_success, response.text
    return response.json()


def problem(response, status):
    """The `detail` of an error."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status and body["type"].startswith("urn:shapeseek:")
    return body["detail"]
