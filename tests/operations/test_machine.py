"""The limits of a container, and what it puts into the environment."""

import os
import subprocess
import sys

import pytest

from app.machine import usable_cores, usable_memory_bytes
from tests.serving import ROOT

DOCKER = {"/proc/self/cgroup": "0::/\n", "cpu.max": "200000 100000\n", "memory.max": "5000\n"}
SYSTEMD = {
    "/proc/self/cgroup": "0::/a.slice/b.service\n",
    "a.slice/cpu.max": "150000 100000\n",
    "a.slice/memory.max": "9000\n",
    "a.slice/b.service/cpu.max": "max 100000\n",
    "a.slice/b.service/memory.max": "5000\n",
}
VERSION_1 = {
    "/proc/self/cgroup": "4:memory:/docker/f00\n2:cpu,cpuacct:/docker/f00\n0::/\n",
    "cpu/cpu.cfs_quota_us": "200000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "5000\n",
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)

    def with_files(files):
        for name, content in files.items():
            path = tmp_path / os.path.join("/sys/fs/cgroup", name).lstrip("/")  # noqa: PTH118
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        return tmp_path

    return with_files


@pytest.mark.parametrize("files", [DOCKER, SYSTEMD, VERSION_1], ids=["docker", "systemd", "v1"])
def test_a_quota_counts_and_not_the_cores_in_sight(machine, files):
    root = machine(files)
    assert (usable_cores(root), usable_memory_bytes(root)) == (2, 5000)


@pytest.mark.parametrize("files", [{}, VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1\n"}])
def test_without_a_quota_every_core_counts(machine, files):
    assert usable_cores(machine(files)) == 64


def test_the_number_of_cores_can_be_set():
    command = [sys.executable, "-c", "from app.parallel import CORES; print(CORES)"]
    variables = os.environ | {"SHAPESEEK_CORES": "7"}
    assert subprocess.check_output(command, cwd=ROOT, env=variables) == b"7\n"
