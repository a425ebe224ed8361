"""Containers and other platforms: their limits, what they lack, and their variables."""

import fcntl
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest
from typer.testing import CliRunner

from app.api import supervisor
from app.cli import commands, serve
from app.errors import ShapeseekError
from app.machine import usable_cores, usable_memory_bytes
from app.settings import Settings
from app.storage.database import open_database
from app.storage.files import Files
from tests.service.samples import mark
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


def test_kubernetes_link_to_a_service_of_our_name_is_no_port(tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPESEEK_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000
    monkeypatch.setattr(supervisor, "listen", lambda host, port: sys.exit(f"on {port}"))
    monkeypatch.setattr(serve, "start_logging", lambda level: None)
    monkeypatch.setattr(tempfile, "tempdir", None)  # which holding a folder sets
    assert "on 8000" in CliRunner().invoke(commands, ["serve", f"--data={tmp_path}"]).output


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ShapeseekError, match=r"SQLite 3\.35 or later"):
        open_database(Settings(data=tmp_path))


def test_writes_reach_past_the_drives_cache_where_that_takes_a_call_of_its_own(
    tmp_path, monkeypatch
):
    calls, settings = [], Settings(data=tmp_path)
    files = Files(settings)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    files.put("originals/one", b"1")
    assert calls == [51, 51], "the file and its folder"
    with closing(open_database(settings)) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


def test_without_unix_the_command_line_still_reaches_a_server(server, collection, tmp_path):
    def run(*arguments):
        script = (
            "import signal, sys; sys.modules['fcntl'] = sys.modules['resource'] = None;"
            "del signal.SIGHUP; from app.cli import main; main()"
        )
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    (file := tmp_path / "1.png").write_bytes(mark(1))
    assert "Search images by shape" in run("--help").stdout
    for command in ("add", "search"):
        done = run(command, file, "--url", server.url, "-c", collection.name)
        assert done.returncode == 0, done.stderr
    assert "Linux and macOS" in run("serve", "--data", tmp_path).stderr
