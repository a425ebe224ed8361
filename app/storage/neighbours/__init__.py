"""Nearest neighbours among the int8 vectors of pages, in faiss or in Milvus."""

from app.storage.neighbours.interface import DamagedSnapshot, NeighbourIndex, NeighbourStore
from app.storage.neighbours.local import LocalStore, warm_up
from app.storage.neighbours.memory import return_freed_memory
lazy from app.storage.neighbours.milvus import MilvusStore  # needs the `milvus` extra

__all__ = [
    "DamagedSnapshot",
    "NeighbourIndex",
    "NeighbourStore",
    "open_store",
    "return_freed_memory",
    "warm_up",
]


def open_store(milvus_url: str | None = None, milvus_token: str | None = None) -> NeighbourStore:
    if not milvus_url:
        return LocalStore()
    return MilvusStore(milvus_url, milvus_token)
