"""Several processes on one database and one bucket, and the files that describe such a stack."""

import json
import shutil
import signal
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from pydantic import ValidationError

from app.settings import Settings
from tests.service.samples import mark, parts, store_of, turned, zipped
from tests.serving import ROOT, Server, checked, problem, wait_for
from tests.stack import SECRETS, SHAPESEEK, read_compose_file


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="module")
def replicas(stack, new_deployment, tmp_path_factory):
    """Two, started at one moment on an empty database, with no worker."""
    settings = new_deployment() | {"worker": False, "worker_timeout_s": 4}
    servers = [Server(tmp_path_factory.mktemp("replica"), **settings) for _ in range(2)]
    with ExitStack() as running:
        for server in servers:
            server.process = server.launch("serve")
            running.callback(server.stop)
        yield [server.wait_until_ready() for server in servers]


def test_a_write_through_one_replica_is_seen_at_once_through_the_other(replicas):
    for seed in range(1, 5):
        writer, reader = (replicas[(seed + n) % 2].collection("shared") for n in range(2))
        writer.add(mark(seed), f"m{seed}", owner="a")
        assert reader.found(turned(seed)) == [f"m{seed}"]
        assert reader.request("GET", f"/images/m{seed}/file").content == mark(seed)
        checked(writer.request("PATCH", f"/images/m{seed}", json={"metadata": {"owner": "b"}}))
        assert reader.found(turned(seed), filter='{"owner": "a"}') == []
    writer.request("DELETE", "/images/m1")
    assert reader.found(turned(1)) == []


@pytest.fixture
def start_worker(replicas, tmp_path):
    with ExitStack() as running:

        def start(folder):
            worker = replicas[0].launch("worker", "--data", tmp_path / folder)
            running.enter_context(worker)
            running.callback(worker.kill)
            return worker

        yield start


class Import:
    """One that lasts long enough to be disturbed."""

    COUNT = 300

    def __init__(self, server):
        self.server, self.collection = server, server.collection()
        archive = zipped({f"{n}.png": mark(1) for n in range(self.COUNT)})
        self.started = self.collection.request("POST", "/imports", files=parts({"a.zip": archive}))

    def wait_until_beyond(self, count):
        route = self.started.headers["location"]
        wait_for(lambda: checked(self.server.http.get(route))["result_count"] > count)
        return checked(self.server.http.get(route))["result_count"]

    def check_that_each_file_is_added_once(self):
        job = self.server.finish(self.started)
        assert (job["state"], job["result"]["added"]) == ("done", self.COUNT)
        assert len(self.collection.images()) == self.COUNT
        stored = store_of(self.server).keys("originals")
        assert sum(job["id"] in key for key in stored) == self.COUNT


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_the_job_of_a_lost_worker_moves_to_a_live_one(replicas, start_worker, fate):
    job, first = Import(replicas[0]), start_worker("first")
    job.wait_until_beyond(0)
    first.send_signal(fate)
    reached = job.wait_until_beyond(0)
    assert reached < job.COUNT
    start_worker("second")
    job.wait_until_beyond(reached)
    first.send_signal(signal.SIGCONT)  # and believes that the job is still its own
    job.check_that_each_file_is_added_once()


def test_replicas_and_jobs_outlive_a_restart_of_the_database(stack, replicas, start_worker):
    job = Import(replicas[0])
    start_worker("only")
    assert job.wait_until_beyond(0) < job.COUNT
    stack.postgres.send_signal(signal.SIGINT)
    stack.postgres.wait()
    try:
        assert "database" in problem(job.collection.request("GET"), 503)
        assert replicas[0].http.get("/healthz").is_success
        assert "shapeseek_ready 1" in replicas[0].http.get("/metrics").text
    finally:
        stack.postgres = stack.start("postgres")
        stack.wait_until_healthy("postgres")
    job.check_that_each_file_is_added_once()


def test_the_compose_files_commands_make_a_working_service(stack):
    api, worker = stack.start("api"), stack.start("worker")
    variables = stack.services["api"]["environment"]
    create = [*SHAPESEEK, "keys", "create", "--role", "admin"]
    key = subprocess.check_output(create, cwd=ROOT, env=variables, text=True).strip()
    [health_check] = [line for line in (ROOT / "Dockerfile").open() if "/readyz" in line]
    _, *check = json.loads(health_check.partition("CMD")[2])
    wait_for(lambda: subprocess.run([SHAPESEEK[0], *check], capture_output=True).returncode == 0)
    stack.wait_until_healthy("worker")

    server = Server(None)
    server.http.base_url = httpx.URL("http://127.0.0.1:8000")
    problem(server.http.get("/v1/collections"), 401)
    server.http.headers["Authorization"] = f"Bearer {key}"
    collection = server.collection()
    _, [result] = collection.run("/imports", files=parts({"one.png": mark(1)}))
    assert collection.found(turned(1)) == [result["image"]["id"]]
    assert server.http.get("http://127.0.0.1:8333/shapeseek", auth=("a", "b")).is_client_error
    for process in (api, worker):
        process.terminate()
        assert process.wait() == 0
    assert stack.start("bucket").wait() == 0, "as at every later start of the stack"


@needs("docker-compose")
def test_the_compose_file_has_no_default_secret_and_publishes_on_loopback_only():
    given = dict.fromkeys(SECRETS, "x") | {"COMPOSE_PROFILES": "milvus"}
    for name in SECRETS:
        assert f"random {name}" in read_compose_file(**given | {name: ""}).stderr
    services = json.loads(read_compose_file(**given).stdout)["services"]
    assert {"api", "worker", "postgres", "s3", "milvus"} <= services.keys()
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert not any(service.get("healthcheck", {}).get("disable") for service in services.values())
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"]


@needs("hadolint")
def test_the_dockerfile_passes_its_linter():
    assert subprocess.run(["hadolint", "Dockerfile"], cwd=ROOT).returncode == 0


def test_a_shared_database_needs_shared_files():
    with pytest.raises(ValidationError, match="files_url"):
        Settings(database_url="postgresql://127.0.0.1/shapeseek")
