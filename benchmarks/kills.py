"""Kills the server, the worker or both at random moments under load, and checks what is left.

usage: python -m benchmarks.kills [COUNT] [SEED]

Clients add, replace, delete, import, delete in bulk and rebuild, and note what was acknowledged.
A write that got no answer may have happened or not. The exit code is 1 if anything was lost or
came back. SHAPESEEK_* variables choose the back end, which must be empty.
"""

import hashlib
import importlib
import multiprocessing
import os
import random
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import cv2
import httpx

from app import synthetic
from app.settings import Settings
from app.storage.files import Files

MEAN_LIFE_S = 0.6
PAUSE_S = 0.05
JOBS_END_WITHIN_S = 600
CLIENTS = 2
FILES_PER_IMPORT = 6
IMAGES_PER_CLIENT = 20  # about; each deletes more as it nears this
PICTURES = 64
ROUTE = "/v1/collections/kills"
VICTIMS = (("serve",), ("work",), ("serve", "work"))


class Processes:
    def __init__(self) -> None:
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["benchmarks.preloaded"])
        self._running: dict[str, Any] = {}
        listener = socket.create_server(("127.0.0.1", 0))
        self._ready, said_ready = socket.socketpair()
        self._sockets = {"serve": listener, "work": said_ready}
        address = "http://{}:{}".format(*listener.getsockname())
        # Connections are not kept, so a request fails only if a kill falls within it.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=address, timeout=600, limits=limits, trust_env=False)

    def start(self, *roles: str) -> None:
        for role in roles:
            arguments = (role, self._sockets[role])
            self._running[role] = self._context.Process(target=_play, args=arguments, daemon=True)
            self._running[role].start()
        if "work" in roles:
            self._ready.settimeout(JOBS_END_WITHIN_S)
            self._ready.recv(4096)
        self.http.get("/healthz")

    def kill(self, *roles: str) -> None:
        for role in roles:
            assert self._running[role].is_alive(), f"the process of `{role}` ended by itself"
            self._running[role].kill()
        for role in roles:
            self._running[role].join()

    def get(self, route: str, **parameters: Any) -> Any:
        while True:
            with suppress(httpx.TransportError):
                return self.http.get(route, params=parameters).raise_for_status().json()

    def images(self) -> dict[str, dict[str, Any]]:
        images = self.get(f"{ROUTE}/images", limit=1000)["items"]
        by_name = {image["name"]: image for image in images}
        assert len(by_name) == len(images) < 1000, "an image is stored twice"
        return by_name

    def active_jobs(self) -> list[dict[str, Any]]:
        return [job for job in self.get("/v1/jobs", limit=1000)["items"] if not job["finished_at"]]


def _play(role: str, channel: socket.socket) -> None:
    getattr(importlib.import_module("benchmarks.preloaded"), role)(channel)


class Client:
    """Writes to images of its own, so it knows which states each may be in."""

    def __init__(self, name: str, seed: int, processes: Processes, pictures: list[bytes]) -> None:
        self.tally: Counter[str] = Counter()
        self._name = name
        self._random = random.Random(f"{name}{seed}")
        self._processes = processes
        self._pictures = pictures
        self._possible: dict[str, set[str | None]] = {}  # hashes by name; None is "not stored"
        self._job: tuple[str | None, dict[str, str | None]] | None = None  # with what it will do

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(PAUSE_S):
            self.step()

    def step(self) -> None:
        idle = [(name, image["id"]) for name, image in self.check().items()]
        self._random.shuffle(idle)
        is_crowded = self._random.random() < len(idle) / IMAGES_PER_CLIENT / 2
        if self._job is None and self._random.random() < 0.3:
            return self._delete_many(idle[:FILES_PER_IMPORT]) if is_crowded else self._import()
        name, image_id = idle[0] if idle and self._random.random() < 0.7 else self._new_name()
        route = f"{ROUTE}/images/{image_id}"
        if is_crowded and (name, image_id) in idle:
            return self._write("delete", name, None, "DELETE", route)
        picture = self._random.choice(self._pictures)
        self._write("upload", name, _hash(picture), "PUT", route, files={"file": (name, picture)})

    def check(self) -> dict[str, dict[str, Any]]:
        """Its images that no job is about to change."""
        self._settle_job()
        stored = {n: i for n, i in self._processes.images().items() if n.startswith(self._name)}
        pending = self._job[1] if self._job else {}
        for name in stored.keys() | self._possible.keys():
            state = stored[name]["sha256"] if name in stored else None
            assert state in self._possible[name], f"{name} is {state}, not {self._possible[name]}"
            if name not in pending:
                self._possible[name] = {state}
        return {name: image for name, image in stored.items() if name not in pending}

    def _new_name(self) -> tuple[str, str]:
        name = f"{self._name}-{len(self._possible)}"
        self._possible[name] = {None}
        return name, name

    def _send(self, kind: str, method: str, route: str, **body: Any) -> httpx.Response | None:
        try:
            answer = self._processes.http.request(method, route, **body).raise_for_status()
        except httpx.TransportError:
            self.tally[f"{kind}s cut off"] += 1
            return None
        self.tally[f"{kind}s acknowledged"] += 1
        return answer

    def _write(self, kind: str, name: str, state: str | None, *request: str, **body: Any) -> None:
        is_sure = self._send(kind, *request, **body) is not None
        self._possible[name] = {state} if is_sure else self._possible[name] | {state}

    def _import(self) -> None:
        pictures = self._random.sample(self._pictures, FILES_PER_IMPORT)
        files = {self._new_name()[0]: picture for picture in pictures}
        parts = [("files", file) for file in files.items()]
        self._start_job("import", {name: _hash(files[name]) for name in files}, files=parts)

    def _delete_many(self, doomed: list[tuple[str, str]]) -> None:
        ids = [image_id for _, image_id in doomed]
        self._start_job("deletion", {name: None for name, _ in doomed}, json={"ids": ids})

    def _start_job(self, kind: str, effect: dict[str, Any], **body: Any) -> None:
        for name, state in effect.items():
            self._possible[name].add(state)
        answer = self._send(kind, "POST", f"{ROUTE}/{kind}s", **body)
        self._job = answer.json()["id"] if answer else None, effect

    def _settle_job(self) -> None:
        if self._job is None:
            return
        job_id, effect = self._job
        if job_id is None:  # never acknowledged, yet it may exist
            if all(job["kind"] == "rebuild" for job in self._processes.active_jobs()):
                self._job = None
        elif (job := self._processes.get(f"/v1/jobs/{job_id}"))["finished_at"]:
            assert job["state"] == "done" and not job["result"].get("failed"), job
            self._possible |= {name: {state} for name, state in effect.items()}
            self._job = None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _keep_rebuilding(processes: Processes, stop: threading.Event) -> None:
    while not stop.wait(MEAN_LIFE_S):
        if all(job["kind"] != "rebuild" for job in processes.active_jobs()):
            with suppress(httpx.TransportError):
                processes.http.post("/v1/admin/collections/kills/background/rebuild")
        with suppress(httpx.TransportError):  # so that the server has an index to keep current
            processes.http.post(f"{ROUTE}/search?image_id=first").raise_for_status()


def _wait_until(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + JOBS_END_WITHIN_S
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.2)


def _check_files_and_index(processes: Processes, pictures: list[bytes]) -> None:
    images = list(processes.images().values())
    assert processes.get(ROUTE)["image_count"] == len(images)
    for image in images:
        original = processes.http.get(f"{ROUTE}/images/{image['id']}/file").content
        assert _hash(original) == image["sha256"], f"the file of {image['name']} is damaged"
    files = Files(Settings())
    _wait_until(lambda: len(files.keys("originals")) == len(images), "a file has no image")
    _wait_until(lambda: not files.keys("inputs"), "a batch has no job")
    for picture in pictures:
        if copies := {image["id"] for image in images if image["sha256"] == _hash(picture)}:
            answer = processes.http.post(f"{ROUTE}/search?limit=1000", files={"file": picture})
            found = {match["image"]["id"] for match in answer.json()["matches"]}
            assert copies <= found, f"no search finds {copies - found}"


def kill_under_load(count: int, seed: int) -> Counter[str]:
    chance, tally, stop = random.Random(seed), Counter[str](), threading.Event()
    pictures = [cv2.imencode(".png", synthetic.mark(n, 256))[1].tobytes() for n in range(PICTURES)]
    processes = Processes()
    processes.start("serve", "work")
    processes.http.put(f"{ROUTE}/images/first", files={"file": pictures[0]}).raise_for_status()
    clients = [Client(f"client{n}", seed, processes, pictures) for n in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        load = [pool.submit(client.run, stop) for client in clients]
        load.append(pool.submit(_keep_rebuilding, processes, stop))
        try:
            while tally["kills"] < count and not any(thread.done() for thread in load):
                victims = chance.choice(VICTIMS)
                time.sleep(chance.expovariate(1 / MEAN_LIFE_S))
                processes.kill(*victims)
                if "serve" in victims:
                    processes.start("serve")
                if "work" in victims:
                    running = [job for job in processes.active_jobs() if job["state"] == "running"]
                    tally.update(f"{job['kind']} jobs interrupted" for job in running)
                    processes.start("work")
                tally.update(["kills", f"kills of {' and '.join(victims)}"])
        finally:
            stop.set()
        for thread in load:
            thread.result()
    _wait_until(lambda: not processes.active_jobs(), "a job never ended")
    for client in clients:
        client.check()
        tally += client.tally
    _check_files_and_index(processes, pictures)
    jobs = processes.get("/v1/jobs", limit=1000)["items"]
    tally.update(f"{job['kind']} jobs {job['state']}" for job in jobs)
    # A rebuild starts from nothing each time, and gives up when its worker has died too often.
    errors = [job["error"] for job in jobs if job["error"] and "died" not in job["error"]["detail"]]
    assert not errors, errors
    processes.kill("serve", "work")
    return tally


def main(count: int = 200, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as data:
        os.environ.update(SHAPESEEK_DATA=data, SHAPESEEK_LOG_LEVEL="warning")
        for what, number in sorted(kill_under_load(count, seed).items()):
            print(f"{number:6} {what}")
    print("Nothing was lost, and nothing came back.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
