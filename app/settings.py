"""What an operator can set. Each field is also a SHAPESEEK_* variable."""

import os
import re
import sys
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

ENV_PREFIX = "SHAPESEEK_"
DEFAULT_PORT = 8000
WORKER_COMMAND = (sys.executable, "-P", "-m", "workers")  # without -P, a user's app.py is imported


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    data: Path = Path("shapeseek-data")
    host: str = "127.0.0.1"
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535)  # 0 takes any free port
    require_keys: bool = False  # on loopback too, as behind a proxy
    log_level: Literal["info", "warning", "error"] = "info"
    processes: int = Field(default=1, ge=1)  # that serve the port, each with its own indexes
    worker: bool = True  # whether `serve` starts a worker of its own

    # Without these, records and files are in the data folder, and faiss is in each process.
    database_url: str | None = Field(default=None, pattern=r"^postgres(ql)?(\+psycopg)?://")
    files_url: str | None = Field(default=None, pattern=r"^(s3://|file:///).")
    milvus_url: str | None = None
    milvus_token: str | None = None

    memory_mb: int = Field(default=2048, ge=1)  # for the indexes and decoded shapes of one process
    decode_mb: int | None = Field(default=None, ge=1)  # by default, a share of the machine's
    cores: int | None = Field(default=None, ge=1)  # `app.parallel` reads it, and has the default
    reader_share_mb: int = Field(default=4096, ge=1)  # of the disk, for each key that only reads
    max_waiting: int = Field(default=64, ge=0)  # requests that may wait for a core before 503
    worker_timeout_s: float = Field(default=20, ge=1)  # of silence, before its jobs move on

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets SHAPESEEK_PORT=tcp://... in every pod beside a Service of this name."""
        return DEFAULT_PORT if str(port).startswith("tcp://") else port

    @model_validator(mode="after")
    def _check_sharing(self) -> Self:
        if self.database_url and not self.files_url:  # each would keep originals to itself
            raise ValueError("With `database_url`, set `files_url` to a place that all can reach")
        return self

    @property
    def needs_keys(self) -> bool:
        return self.require_keys or not re.fullmatch(r"localhost|127(\.\d+){3}|::1", self.host)

    def child_environment(self) -> dict[str, str]:
        """Gives a child process these same settings, and this same copy of the code."""
        values = self.model_dump(exclude_none=True)
        ours = {ENV_PREFIX + name.upper(): str(value) for name, value in values.items()}
        paths = [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH")]
        return {**os.environ, **ours, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
