import re
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from app import synthetic
from tests.service.samples import mark, parts, turned
from tests.serving import ROOT, Server, encoded, environment, wait_for

FATAL = mark(9) + b"CRASH"


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("crashing")))
        server = Server(tmp_path_factory.mktemp("fragile")).start()
    yield server
    server.stop()


def test_a_file_that_crashes_the_worker_fails_alone(fragile):
    files = {"1.png": mark(1), "fatal.png": FATAL, "2.png": mark(2)}
    # Its one file takes long enough to be under way at each crash.
    slow = parts({"book.tif": encoded(*[synthetic.text_page(0)] * 24)})
    bystander = fragile.collection().request("POST", "/imports", files=slow)
    _, results = fragile.collection().run("/imports", files=parts(files))
    assert fragile.finish(bystander)["result"]["added"] == 1
    assert [result["status"] for result in results] == ["added", "failed", "added"]
    assert "died" in results[1]["error"]["detail"]


def test_a_file_that_crashes_the_server_costs_only_its_own_request(fragile):
    collection = fragile.collection()
    collection.add(mark(1), "before")
    with pytest.raises(httpx.TransportError):
        collection.add(FATAL, "fatal")
    assert collection.found(turned(1)) == ["before"]  # it waits for the new server
    assert [image["id"] for image in collection.images()] == ["before"]


def test_an_upload_that_was_cut_off_leaves_no_file_and_takes_no_other(fragile):
    collection = fragile.collection()
    collection.add(mark(1), "recorded")
    fragile.kill()
    originals = fragile.data / "originals"
    [*_, recorded] = sorted(originals.iterdir(), key=lambda path: path.stat().st_mtime_ns)
    for name in ("unrecorded", "unknown"):
        (originals / name).write_bytes(mark(2))
    batch = fragile.data / "inputs" / "jobless"
    batch.write_bytes(mark(3))
    for name in ("unrecorded", recorded.name, batch.name):
        (fragile.data / "uploading" / f"{name}.{collection.name}").touch()
    fragile.start()
    wait_for(lambda: not (originals / "unrecorded").exists() and not batch.exists())
    assert (originals / "unknown").exists()
    assert collection.request("GET", "/images/recorded/file").content == mark(1)
    assert not any((fragile.data / "uploading").iterdir())


def test_a_damaged_queue_is_filled_again_from_the_records(fragile):
    fragile.kill()
    (fragile.data / "queue.db").write_bytes(b"damaged" * 1000)
    summary, _ = fragile.start().collection().run("/imports", files=parts({"1.png": mark(1)}))
    assert summary["added"] == 1


def test_kills_at_random_moments_lose_nothing(new_deployment):
    command = [sys.executable, "-m", "benchmarks.kills", "5"]
    assert subprocess.run(command, cwd=ROOT, env=environment(new_deployment())).returncode == 0


def test_several_processes_share_a_port_and_each_is_restarted_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("crashing")))
    with Server(tmp_path, processes=2) as server:
        collection = server.collection()
        collection.add(mark(1), "before")
        first, second = sorted(psutil.Process(server.process.pid).children(), key=lambda p: p.pid)
        server.http.headers["connection"] = "close"
        server.http.get("/healthz")
        for away, seed in ((first, 2), (second, 3)):
            away.suspend()
            collection.add(mark(seed), f"m{seed}")
            assert collection.found(turned(seed - 1)) == ["before" if seed == 2 else "m2"]
            away.resume()
        counts = re.findall(r'_count{method="POST".*} (\S+)', server.http.get("/metrics").text)
        assert sum(map(float, counts)) >= 4
        with pytest.raises(httpx.TransportError):
            collection.add(FATAL, "fatal")
        assert collection.found(turned(3)) == ["m3"]
        wait_for(lambda: first.is_running() + second.is_running() == 1)
        wait_for(lambda: len(psutil.Process(server.process.pid).children()) == 2)
    assert not (first.is_running() or second.is_running())
