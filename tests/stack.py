"""The services of docker-compose.yml, run as plain processes with their own commands and variables.

They take fixed ports, and some listen on every interface. So this runs only under
tests/neighbours/with_milvus.sh, whose network has nothing but loopback.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import uuid
from contextlib import ExitStack

from tests.serving import ROOT, wait_for

SECRETS = ("POSTGRES_PASSWORD", "S3_SECRET", "MILVUS_PASSWORD")
IS_ISOLATED = "SHAPESEEK_TEST_ISOLATED" in os.environ
NOT_AS_ROOT = ["unshare", "--map-user=1000", "--map-group=1000"]  # which PostgreSQL refuses
SHAPESEEK = [sys.executable, "-m", "app"]
ENTRYPOINTS = {"api": SHAPESEEK, "worker": SHAPESEEK, "s3": ["weed"], "postgres": NOT_AS_ROOT}


def read_compose_file(**variables):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        assert IS_ISOLATED, "run this under tests/neighbours/with_milvus.sh"
        self.folder = folder
        read = read_compose_file(**{name: secrets.token_hex(16) for name in SECRETS})
        assert read.returncode == 0, read.stderr
        here = re.sub(r"(?<=[/@])(postgres|s3)(?=:\d)", "127.0.0.1", read.stdout)
        self.services = json.loads(here)["services"]
        variables = self.services["api"]["environment"]
        self.credentials = {k: v for k, v in variables.items() if k.startswith(("AWS_", "PG"))}

    def start_stores(self):
        self.start("s3")
        self._create_cluster()
        self.postgres = self.start("postgres")
        self.wait_until_healthy("postgres")
        self._sql("CREATE DATABASE shapeseek")
        self.wait_until_healthy("s3")
        assert self.start("bucket").wait() == 0

    def start(self, name):
        service, home = self.services[name], self.folder / name
        home.mkdir(exist_ok=True)
        words = [*(service.get("entrypoint") or ENTRYPOINTS[name]), *service["command"]]
        command = [word.replace("=/data", f"={home}") for word in words]
        places = {"SHAPESEEK_DATA": home, "PGDATA": home, "PYTHONPATH": ROOT}
        variables = os.environ | service.get("environment", {}) | places
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(command, cwd=home, env=variables, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def wait_until_healthy(self, name):
        _, *check = self.services[name]["healthcheck"]["test"]
        check = [word.replace("/data/", f"{self.folder / name}/") for word in check]
        wait_for(lambda: subprocess.run(check, capture_output=True).returncode == 0)

    def new_deployment(self):
        """Settings for an empty database, and an empty corner of the bucket."""
        name = f"test_{uuid.uuid4().hex}"
        self._sql(f"CREATE DATABASE {name}")
        return {
            "database_url": f"postgresql://shapeseek@127.0.0.1/{name}",
            "files_url": f"s3://shapeseek/{name}",
        }

    def _create_cluster(self):
        """What the image does at its first start."""
        password = self.services["postgres"]["environment"]["POSTGRES_PASSWORD"]
        (self.folder / "password").write_text(password)
        options = ["--username=shapeseek", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        options += ["--encoding=UTF8", "--locale=C"]
        command = [*NOT_AS_ROOT, "initdb", "postgres", *options]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        with (self.folder / "postgres" / "postgresql.conf").open("a") as settings:
            print("unix_socket_directories = ''\nlisten_addresses = '127.0.0.1'", file=settings)

    def _sql(self, statement):
        command = ["psql", "-q", "postgresql://shapeseek@127.0.0.1/postgres", "-c", statement]
        subprocess.run(command, env=os.environ | self.credentials, check=True)
