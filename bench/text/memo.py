"""A cache bounded by the text behind it: a count of entries says little when texts may be long."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    """`memo[key]` is `compute(key)`. It starts afresh when the sizes would pass `limit`."""

    def __init__(self, compute: Callable[[K], V], size: Callable[[K], int], limit: int) -> None:
        self._compute, self._size, self._limit = compute, size, limit
        self._used = 0

    def __missing__(self, key: K) -> V:
        size = self._size(key)
        if self._used + size > self._limit:
            self.clear()
            self._used = 0
        self._used += size
        self[key] = value = self._compute(key)
        return value
