"""Adds a small data folder of today's format to those that every later version must open.

usage: python -m tests.operations.make_data_folder

Run it for a release that has a new migration or extractor, and keep the older archives.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from app.shapes import EXTRACTOR_VERSION
from app.storage.folder import SERVER_URL
from app.storage.reserve import RESERVE_FILE
from tests.service.samples import book, mark, parts
from tests.serving import Server, checked

KEPT = Path(__file__).with_name("data_folders")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        with Server(data) as server:
            collection = server.collection("marks")
            for seed in (1, 2):
                collection.add(mark(seed), f"m{seed}", name=f"é/{seed}.png", year=1800 + seed)
            collection.add(book(3, 4), "book")
            collection.rebuild()
            collection.add(mark(5), "after-the-snapshot")
        with Server(data, worker=False) as server:
            collection = server.collection("marks")
            collection.request("DELETE", "/images/m2")
            checked(collection.request("POST", "/imports", files=parts({"waiting.png": mark(6)})))
            server.command("keys", "create", "kept", "--role=write", "-c", "marks")
        with closing(sqlite3.connect(data / "records.db")) as records:
            [schema] = records.execute("SELECT version_num FROM alembic_version").fetchone()
        name = KEPT / f"schema-{schema}-extractor-{EXTRACTOR_VERSION}"
        for passing in (SERVER_URL, RESERVE_FILE):
            (data / passing).unlink()
        print(shutil.make_archive(str(name), "xztar", data, owner="root", group="root"))


if __name__ == "__main__":
    main()
