"""A thread-safe cache that forgets what was used longest ago."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence


class Cache[K, V]:
    def __init__(self, capacity: int, size_of: Callable[[V], int]) -> None:
        self._capacity = capacity
        self._size_of = size_of
        self._values: OrderedDict[K, V] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return self._size

    def fetch(self, keys: Sequence[K], load: Callable[[list[K]], Mapping[K, V]]) -> dict[K, V]:
        """`load` is called once, for all the keys that are missing, and may leave some out."""
        with self._lock:
            found = {key: self._values[key] for key in keys if key in self._values}
            for key in found:
                self._values.move_to_end(key)
        if len(found) == len(keys):
            return found
        loaded = load([key for key in keys if key not in found])
        with self._lock:
            for key, value in loaded.items():
                if self._values.setdefault(key, value) is value:
                    self._size += self._size_of(value)
            while self._size > self._capacity and self._values:
                self._size -= self._size_of(self._values.popitem(last=False)[1])
        found.update(loaded)
        return found

    def forget(self, keys: Iterable[K] | None = None) -> None:
        """These keys, or all."""
        with self._lock:
            for key in list(self._values) if keys is None else keys:
                if key in self._values:
                    self._size -= self._size_of(self._values.pop(key))
