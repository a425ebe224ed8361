"""On a real disk of a few dozen megabytes."""

import os
import subprocess

import numpy as np
import pytest

from app.limits import MB
from tests.service.samples import mark, parts, turned
from tests.serving import Server, checked, encoded, problem, wait_for
from tests.stack import IS_ISOLATED


def noise(seed):
    """5 MB."""
    return encoded(np.random.default_rng(seed).integers(0, 256, (2300, 2300), np.uint8))


class Disk:
    def __init__(self, folder):
        self.data, self.ballast = folder / "data", folder / "ballast"

    def fill(self, spare_bytes=0):
        with pytest.raises(OSError, match="No space"), self.ballast.open("ab", 0) as file:
            while True:
                file.write(bytes(MB))
        os.truncate(self.ballast, self.ballast.stat().st_size - spare_bytes)


@pytest.fixture
def disk(tmp_path):
    if not IS_ISOLATED:
        pytest.skip("mounting needs the namespace of tests/neighbours/with_milvus.sh")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", tmp_path], check=True)
    yield Disk(tmp_path)
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_restarts_and_is_freed_by_deleting(disk):
    with Server(disk.data) as server:
        collection = server.collection()
        collection.add(mark(1), "first")
        for seed in range(3):
            collection.add(noise(seed), str(seed))
        disk.fill()
        problem(collection.request("POST", "/images", files={"file": mark(2)}), 507)
        server.kill()
        server.start()
        assert collection.found(turned(1)) == ["first"]
        problem(collection.request("POST", "/images", files={"file": mark(2)}), 507)
        assert "shapeseek_disk_full 1" in server.http.get("/metrics").text
        assert collection.request("DELETE", "/images/0").is_success
        summary, _ = collection.run("/deletions", json={"ids": ["1", "2"]})
        assert summary["deleted"] == 2
        collection.add(mark(2), "after")
        assert collection.found(turned(2)) == ["after"]


def test_with_no_room_at_all_it_starts_and_searches_and_loses_nothing(disk):
    with Server(disk.data) as server:
        collection = server.collection()
        collection.add(mark(1), "before")
        for spare_bytes in (0, len(mark(2)) + 4096):
            disk.fill(spare_bytes)
            for route, content in (
                ("/images", mark(2)),
                ("/images", noise(0)),
                ("/imports", noise(0)),
            ):
                refusal = collection.request("POST", route, files={"file": content})
                assert "disk is full" in problem(refusal, 507)
        server.kill()
        (disk.data / "uploading" / f"cut-off.{collection.name}").touch()
        disk.fill()  # the reserve too is gone now
        server.start()
        assert collection.found(turned(1)) == ["before"]
        disk.ballast.unlink()
        collection.add(mark(2), "after")
        collection.run("/imports", files=parts({"3.png": mark(3)}))
        assert (collection.found(turned(1)), collection.found(turned(2))) == (["before"], ["after"])
        assert checked(collection.request("GET"))["image_count"] == 3


def test_imports_wait_for_room_say_so_and_hold_up_no_deletion(disk):
    with Server(disk.data, worker=False) as server:
        collection = server.collection()
        collection.add(mark(9), "doomed")
        files = [parts({f"{n}.png": mark(n)}) for n in range(3)]
        imports = [collection.request("POST", "/imports", files=each) for each in files]
        disk.fill()
        server.stop()
        server.settings["worker"] = True
        server.start()
        route = imports[0].headers["location"]
        assert "disk is full" in wait_for(lambda: checked(server.http.get(route))["held_up"])
        assert collection.run("/deletions", json={"ids": ["doomed"]})[0]["deleted"] == 1
        disk.ballast.unlink()
        for job in map(server.finish, imports):
            assert (job["state"], job["result"]["added"], job["held_up"]) == ("done", 1, None)
