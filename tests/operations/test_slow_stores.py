"""S3 that is slow or drops connections, and Milvus that is away, as stand-ins on loopback."""

import os
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from obstore.exceptions import GenericError

from app.errors import Unavailable
from app.settings import Settings
from app.storage import files
from app.storage.files import Files
from app.storage.neighbours import open_store
from tests.service.samples import mark, parts, turned
from tests.serving import Server, problem, wait_for

PIECES = 16
CONTENT = np.random.default_rng(0).bytes(4 << 20)


class SlowBucket(BaseHTTPRequestHandler):
    """A download takes `seconds`. After `pieces` of its sixteen it stalls, and then drops."""

    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        self.server.objects[self.path] = self.rfile.read(int(self.headers["content-length"]))
        self._answer(200, 0)

    def do_POST(self):
        """A deletion."""
        [key] = re.findall(
            b"<Key>(.*?)</Key>", self.rfile.read(int(self.headers["content-length"]))
        )
        self.server.deleted.append(key.decode())
        result = b"<DeleteResult><Deleted><Key>%s</Key></Deleted></DeleteResult>" % key
        self._answer(200, len(result))
        self.wfile.write(result)

    def do_GET(self):
        content, bucket = self.server.objects[self.path], self.server
        start = int(re.findall(r"\d+", self.headers.get("range", "0"))[0])
        span = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        self._answer(206 if "range" in self.headers else 200, len(content) - start, span)
        step = -(-len(content) // PIECES)
        for number, first in enumerate(range(start, len(content), step)):
            if number == bucket.pieces:
                self.close_connection = True
                return time.sleep(bucket.stall_s)
            time.sleep(bucket.seconds / PIECES)
            self.wfile.write(content[first : first + step])

    def _answer(self, status, length, headers=()):
        self.send_response(status)
        for header in ({"Content-Length": length, "ETag": '"1"'} | dict(headers)).items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowBucket) as server:
        vars(server).update(objects={"/b/file": CONTENT}, seconds=0, pieces=None, stall_s=0)
        server.deleted = []
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name in ("AWS_ALLOW_HTTP", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "true")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def impatient(bucket, monkeypatch):
    """As if obstore's own retries had run out, as they have late in a download."""
    monkeypatch.setattr(files, "RETRIES", {"max_retries": 0})
    monkeypatch.setenv("AWS_READ_TIMEOUT", "1s")
    return Files(Settings(files_url="s3://b"))


@pytest.mark.parametrize("stall_s", [0, 600])
def test_a_download_goes_on_from_where_it_broke_or_stalled(bucket, impatient, stall_s):
    bucket.pieces, bucket.stall_s = 9, stall_s
    assert b"".join(impatient.stream("file")) == CONTENT


def test_a_download_that_gets_nowhere_fails(bucket, impatient):
    bucket.pieces = 0
    with pytest.raises(GenericError, match="body"):
        b"".join(impatient.stream("file"))


@pytest.mark.slow
def test_a_file_that_takes_over_half_a_minute_is_served_and_imported_whole(bucket, tmp_path):
    (tmp_path / "uploading").mkdir()
    (tmp_path / "uploading" / "late.c").touch()
    with Server(tmp_path, files_url="s3://b") as server:
        collection = server.collection()
        collection.add(mark(1), "one")
        bucket.seconds = 33
        started = collection.request("POST", "/imports", files=parts({"2.png": mark(2)}))
        assert collection.request("GET", "/images/one/file").content == mark(1)
        assert server.finish(started)["result"]["added"] == 1
        # While we wait: a cut-off upload is deleted twice, since it may be stored after the first.
        wait_for(lambda: bucket.deleted.count("originals/late") == 2)


class Link:
    """A port that takes connections and says nothing, unless it is set to pass them on."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_up = threading.Event()

    def pass_on(self, port):
        def carry(source, target):
            with suppress(OSError), source:
                while (data := source.recv(1 << 16)) and self.is_up.wait():
                    target.sendall(data)

        def accept():
            with suppress(OSError):
                while True:
                    ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                    for pair in (ends, ends[::-1]):
                        threading.Thread(target=carry, args=pair, daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()

    def close(self):
        self._listener.close()


@pytest.fixture
def link():
    pytest.importorskip("pymilvus")
    yield (link := Link())
    link.close()


def test_callers_of_a_silent_milvus_share_one_wait(link, monkeypatch, caplog):
    monkeypatch.setattr("app.storage.neighbours.milvus.CALL_TIMEOUT_S", 1)
    store = open_store(link.url)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(store.open, "name", 64) for _ in range(4)]
    assert all(isinstance(call.exception(), Unavailable) for call in calls)
    assert caplog.text.count("Milvus failed") == 1


@pytest.mark.slow
@pytest.mark.skipif("SHAPESEEK_TEST_MILVUS_URL" not in os.environ, reason="needs Milvus")
def test_searches_get_503_while_milvus_is_away_from_the_start_or_later(link, tmp_path):
    link.pass_on(int(os.environ["SHAPESEEK_TEST_MILVUS_URL"].rpartition(":")[2]))
    with Server(tmp_path, milvus_url=link.url) as server:
        collection = server.collection()
        server.http.timeout = 45

        def search(seed):
            return collection.request("POST", "/search", files={"file": turned(seed)})

        for seed in (1, 2):
            link.is_up.clear()
            collection.add(mark(seed), f"m{seed}")
            with ThreadPoolExecutor(4) as pool:
                assert all("Milvus" in problem(a, 503) for a in pool.map(search, [seed] * 4))
            link.is_up.set()
            wait_for(lambda seed=seed: search(seed).is_success)
            assert collection.found(turned(seed)) == [f"m{seed}"]
