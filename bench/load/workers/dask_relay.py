"""Runs inside a Dask worker: starts a worker process, and passes its messages along."""

import asyncio
import pickle
from contextlib import suppress

from bench.load.workers.process import Message, ProcessLink, WorkerLost
from bench.store.reply import now

LEASE = 10.0  # seconds without word from the other side, after which it is taken for dead


class _Relay:
    def __init__(self, key: str, link: ProcessLink) -> None:
        self.link, self.heard = link, now()
        self.messages: list[Message] = []
        self.lost: WorkerLost | None = None
        self.news = asyncio.Event()
        self._tasks = [asyncio.create_task(self._collect()), asyncio.create_task(self._expire(key))]

    async def _collect(self) -> None:
        while not self.lost:
            try:
                messages = await self.link.receive()
                self.messages += messages
            except WorkerLost as lost:
                self.lost = lost
            if self.messages or self.lost:
                self.news.set()

    async def _expire(self, key: str) -> None:
        while (wait := self.heard + LEASE - now()) > 0:
            await asyncio.sleep(wait)
        del _relays[key]
        await self.link.close()


_relays: dict[str, _Relay] = {}


def _find(key: str) -> _Relay:
    if key not in _relays:
        raise WorkerLost("the Dask worker restarted, or was cut off for too long")
    _relays[key].heard = now()
    return _relays[key]


async def start(key: str) -> None:
    _relays[key] = _Relay(key, await ProcessLink.start())


async def send(key: str, command: bytes) -> None:
    await _find(key).link.send(pickle.loads(command))


async def receive(key: str) -> bytes:
    relay = _find(key)
    if not relay.lost:
        with suppress(TimeoutError):
            await asyncio.wait_for(relay.news.wait(), 1)
    relay.news.clear()
    messages, relay.messages = relay.messages, []
    if relay.lost and not messages:
        raise relay.lost
    return pickle.dumps(messages)


async def close(key: str) -> None:
    await _find(key).link.close()
