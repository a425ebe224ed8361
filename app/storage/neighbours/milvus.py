"""Neighbours in a Milvus server, which every replica shares and no replica has to hold."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import grpc
import numpy as np
from pymilvus import DataType, MilvusClient, MilvusException

from app.errors import Unavailable
from app.matching.records import Neighbours
from app.storage.neighbours.interface import (
    DamagedSnapshot,
    Page,
    SnapshotFile,
    check_vectors,
    no_neighbours,
)
from app.storage.neighbours.snapshot import read_snapshot, write_snapshot

ROW_BITS = 14  # a vector's id is its page's key, then its row
LISTS_PER_SEGMENT = 1024
PROBES = 16
MAX_K = 16_384  # the server's limit
MAX_QUERIES_PER_CALL = 4096
MAX_HITS_PER_CALL = 250_000
PAGES_PER_BATCH = 128
BYTES_PER_INSERT = 16 * 2**20  # a call may carry 64 MB
KEYS_PER_CALL = 4096
CALL_TIMEOUT_S = 15  # a request is waiting, and others behind it
SLOW_CALL_TIMEOUT_S = 60
SLOW_CALLS = ("upsert", "flush", "load_collection")
AWAY_FOR_S = 3  # after a silence, calls fail at once for this long
FAILED = "Milvus, which holds the index, failed. The log says why."

log = logging.getLogger(__name__)


class _Server:
    """Connects at its first call, and waits for no answer without a limit."""

    def __init__(self, url: str, token: str | None) -> None:
        self._url = url
        self._token = token or ""
        self._client: MilvusClient | None = None
        self._connecting = threading.Lock()
        self._away_until = 0.0

    def call(self, method: str, *arguments: object, **options: object) -> Any:
        """Raises `Unavailable`."""
        timeout = SLOW_CALL_TIMEOUT_S if method in SLOW_CALLS else CALL_TIMEOUT_S
        with self._connecting:
            if time.monotonic() < self._away_until:
                raise Unavailable(FAILED)
            if self._client is None:
                credentials = {"uri": self._url, "token": self._token}
                self._client = self._within(CALL_TIMEOUT_S, MilvusClient, **credentials)
        return self._within(timeout, getattr(self._client, method), *arguments, **options)

    def _within(self, timeout: float, call: Any, *arguments: object, **options: object) -> Any:
        started = time.monotonic()
        try:
            return call(*arguments, **options, timeout=timeout)
        except (MilvusException, grpc.RpcError) as error:
            log.error("Milvus failed: %s", error)  # it may name hosts, so users don't get it
            if time.monotonic() - started > timeout / 2:  # or all who queued would wait in turn
                self._away_until = time.monotonic() + AWAY_FOR_S
            raise Unavailable(FAILED) from error


class MilvusIndex:
    def __init__(self, server: _Server, name: str, dimension: int, exact: bool) -> None:
        self._server = server
        self._name = name
        self._dimension = dimension
        self._exact = exact

    nbytes = 0

    def add(self, pages: Iterable[Page]) -> None:
        stream = iter(pages)
        while batch := dict(islice(stream, PAGES_PER_BATCH)):
            for vectors in batch.values():
                check_vectors(vectors, self._dimension)
            rows = self._rows(self._incomplete(batch))
            while part := list(islice(rows, BYTES_PER_INSERT // (4 * self._dimension + 16))):
                # Replicas that catch up at one moment all write the same rows.
                self._server.call("upsert", self._name, part)

    def remove(self, keys: Iterable[int]) -> None:
        stream = map(int, keys)
        while part := list(islice(stream, KEYS_PER_CALL)):
            self._server.call("delete", self._name, filter=f"page in {part}")

    def search(self, queries: np.ndarray, k: int, allowed: np.ndarray | None = None) -> Neighbours:
        check_vectors(queries, self._dimension)
        found = no_neighbours(len(queries), k)
        if allowed is not None and not len(allowed):
            return found
        step = min(MAX_QUERIES_PER_CALL, max(1, MAX_HITS_PER_CALL // k))
        probes = min(LISTS_PER_SEGMENT, PROBES + k // 8)
        for first in range(0, len(queries), step):
            answers = self._server.call(
                "search",
                self._name,
                queries[first : first + step].astype(np.float32),
                filter="" if allowed is None else f"page in {allowed.tolist()}",
                limit=min(k, MAX_K),
                search_params={"params": {} if self._exact else {"nprobe": probes}},
            )
            for query, hits in enumerate(answers, first):
                ids = np.array(hits.ids, np.int64)
                found.distances[query, : len(ids)] = hits.distances
                found.pages[query, : len(ids)] = ids >> ROW_BITS
                found.rows[query, : len(ids)] = ids & (2**ROW_BITS - 1)
        return found

    def save(self, file: SnapshotFile) -> None:
        """The vectors stay on the server. The snapshot only vouches for that very collection."""
        self._server.call("flush", self._name)  # seals them, so they get indexed
        write_snapshot(file, {"milvus_collection": np.array(self.collection_id())})

    def collection_id(self) -> int:
        return self._server.call("describe_collection", self._name)["collection_id"]

    def _incomplete(self, batch: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """Rows are written in order, so a page whose last row is there is whole."""
        last_ids = [
            int(key) << ROW_BITS | len(rows) - 1 for key, rows in batch.items() if len(rows)
        ]
        if not last_ids:
            return {}
        held = self._server.call("get", self._name, last_ids, ["page"])
        whole = {row["page"] for row in held}
        return {int(key): vectors for key, vectors in batch.items() if key not in whole}

    @staticmethod
    def _rows(pages: dict[int, np.ndarray]) -> Iterator[dict[str, object]]:
        for key, vectors in pages.items():
            for row, vector in enumerate(vectors.astype(np.float32)):
                yield {"id": key << ROW_BITS | row, "page": key, "vector": vector}


class MilvusStore:
    def __init__(self, url: str, token: str | None) -> None:
        self._server = _Server(url, token)

    def open(
        self, name: str, dimension: int, exact: bool = False, snapshot: SnapshotFile | None = None
    ) -> MilvusIndex:
        self._ensure_collection(name, dimension, exact)
        index = MilvusIndex(self._server, name, dimension, exact)
        if snapshot is not None:
            arrays, _ = read_snapshot(snapshot)
            if arrays.get("milvus_collection") != index.collection_id():
                raise DamagedSnapshot(f"Milvus no longer has the collection {name} that it saw")
        return index

    def drop(self, name: str) -> None:
        self._server.call("drop_collection", name)

    def _ensure_collection(self, name: str, dimension: int, exact: bool) -> None:
        """Every step may be repeated, by a replica racing this one or after a crash."""
        schema = MilvusClient.create_schema()
        schema.add_field("id", DataType.INT64, is_primary=True)
        schema.add_field("page", DataType.INT64)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
        # Strong: a search sees every write that was acknowledged before it.
        self._server.call("create_collection", name, schema=schema, consistency_level="Strong")
        layout = MilvusClient.prepare_index_params()
        if exact:
            layout.add_index("vector", "FLAT", metric_type="L2")
        else:
            lists = {"nlist": LISTS_PER_SEGMENT}
            layout.add_index("vector", "IVF_SQ8", metric_type="L2", params=lists)
        self._server.call("create_index", name, layout, sync=False)
        self._server.call("load_collection", name)
