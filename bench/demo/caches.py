"""Where the three caches keep their entries, and how similar questions find each other."""

import hashlib
import time
import uuid
from collections import OrderedDict
from typing import Protocol

import numpy as np

from bench.demo.embed import Vectors
from bench.errors import BadInput, MissingExtra

MAX_ENTRIES = 10_000


def cache_key(layer: str, question: str) -> str:
    return f"{layer}:{hashlib.sha256(question.encode()).hexdigest()}"


class Store(Protocol):
    async def get(self, key: str) -> bytes | None: ...
    async def put(self, key: str, value: bytes) -> None: ...
    async def clear(self) -> None: ...


class MemoryStore:
    def __init__(self, ttl: float) -> None:
        self._ttl = ttl
        self._entries: OrderedDict[str, tuple[float, bytes]] = OrderedDict()

    async def get(self, key: str) -> bytes | None:
        expires, value = self._entries.get(key, (0.0, b""))
        return value if time.monotonic() < expires else None

    async def put(self, key: str, value: bytes) -> None:
        self._entries[key] = time.monotonic() + self._ttl, value
        self._entries.move_to_end(key)
        if len(self._entries) > 3 * MAX_ENTRIES:
            self._entries.popitem(last=False)

    async def clear(self) -> None:
        self._entries.clear()


class RedisStore:
    """Keys carry a prefix of this process's own, so one configuration never warms the next."""

    def __init__(self, url: str, ttl: float) -> None:
        try:
            from redis import Redis, RedisError, asyncio
        except ImportError:
            raise MissingExtra("redis_url", "redis") from None
        try:
            with Redis.from_url(url, socket_connect_timeout=3, socket_timeout=3) as client:
                client.ping()
        except (RedisError, ValueError) as error:
            raise BadInput(f"redis_url: cannot use this Redis: {error}") from None
        self._redis = asyncio.Redis(connection_pool=asyncio.BlockingConnectionPool.from_url(url))
        self._prefix = f"goldbench-demo:{uuid.uuid4().hex}:"
        self._ttl_ms = max(1, round(ttl * 1000))

    async def get(self, key: str) -> bytes | None:
        value = await self._redis.get(self._prefix + key)
        return value if isinstance(value, bytes) else None

    async def put(self, key: str, value: bytes) -> None:
        await self._redis.set(self._prefix + key, value, px=self._ttl_ms)

    async def clear(self) -> None:
        if keys := [key async for key in self._redis.scan_iter(f"{self._prefix}*", count=1000)]:
            await self._redis.unlink(*keys)


class SimilarQuestions:
    """The vectors of answered questions. The answers themselves stay, and expire, in the store."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._keys: list[str] = []
        self._units = np.empty((0, 0), np.float32)

    def add(self, key: str, vector: Vectors) -> None:
        if key in self._keys or len(self._keys) == MAX_ENTRIES:
            return
        if not self._keys:
            self._units = np.empty((MAX_ENTRIES, len(vector)), np.float32)
        self._units[len(self._keys)] = vector / np.linalg.norm(vector)
        self._keys.append(key)

    def nearest(self, vector: Vectors, threshold: float) -> list[str]:
        """The keys at or above the threshold, most similar first."""
        if not self._keys:
            return []
        unit = (vector / np.linalg.norm(vector)).astype(np.float32)
        cosines = np.einsum("qd,d->q", self._units[: len(self._keys)], unit)
        rows = np.flatnonzero(cosines >= threshold - 1e-5)  # so that 1 accepts an equal vector
        return [self._keys[row] for row in rows[np.argsort(-cosines[rows])]]
