"""Workers on the machines of a Dask cluster.

Each is the usual worker process, started by a Dask worker, which relays its pipes. So Dask's own
threads never delay a stamp. The relay uses `Client.run`, which makes no task for Dask to retry.
"""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from importlib.metadata import version
from typing import Any

from distributed import Client

from bench.errors import TargetUnavailable, describe_error
from bench.load.workers import dask_relay
from bench.load.workers.process import Command, Message, WorkerLost
from bench.store.reply import now

CONNECT_TIMEOUT = 10
CLOCK_READINGS = 8


class DaskLink:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._key = uuid.uuid4().hex
        self.offset: float | None = None
        self.round_trip = 0.0
        self._gone = False

    async def _call(self, function: Callable[..., object], *arguments: object) -> Any:
        try:
            async with asyncio.timeout(dask_relay.LEASE):
                results = await self._client.run(function, *arguments, workers=[self._address])
            return results[self._address]
        except WorkerLost as lost:
            raise WorkerLost(f"on {self._address}, {lost}") from None
        except ImportError:
            raise WorkerLost(
                f"{self._address} lacks goldbench; install this version there"
            ) from None
        except Exception as fault:  # Dask has many ways to say that a peer has gone
            self._gone = True
            cause = str(fault) or f"silent for {dask_relay.LEASE:g} s"
            raise WorkerLost(
                f"Dask worker {self._address}, or its scheduler, does not answer ({cause})"
            ) from None

    async def start(self) -> None:
        # The quickest exchange leaves the least doubt about when the other clock was read.
        readings = []
        for _ in range(CLOCK_READINGS):
            before = now()
            theirs = await self._call(time.perf_counter)
            after = now()
            readings.append((after - before, theirs - (before + after) / 2))
        self.round_trip, self.offset = min(readings)
        await self._call(dask_relay.start, self._key)

    async def send(self, command: Command) -> None:
        await self._call(dask_relay.send, self._key, pickle.dumps(command))

    async def receive(self) -> list[Message]:
        messages: list[Message] = pickle.loads(await self._call(dask_relay.receive, self._key))
        return messages

    async def close(self) -> None:
        if self._gone:
            return
        with suppress(WorkerLost, TimeoutError):  # the lease ends what this cannot
            await asyncio.wait_for(self._call(dask_relay.close, self._key), 4)


async def link_to_cluster(
    stack: AsyncExitStack, scheduler: str, wanted: int | None, most: int
) -> tuple[list[DaskLink], float]:
    """The links, and the lead time that they need to start together."""
    # Dask logs a traceback for a scheduler that has gone, which the trial's ending reports.
    log = logging.getLogger("distributed.client")
    stack.callback(log.setLevel, log.level)
    log.setLevel(logging.CRITICAL)
    connect: Any = Client
    try:
        client = connect(
            scheduler, asynchronous=True, timeout=CONNECT_TIMEOUT, set_as_default=False
        )
        stack.push_async_callback(client.close)
        await client
        await client.wait_for_workers(1, timeout=CONNECT_TIMEOUT)
        addresses = sorted(await client.nthreads())
    except (OSError, ValueError, RuntimeError) as fault:
        raise TargetUnavailable(
            f"no Dask scheduler with a worker answers at {scheduler}: {fault}"
        ) from None
    except Exception as fault:  # Dask's messages change from one version to the next
        raise TargetUnavailable(
            f"the Dask scheduler at {scheduler} cannot work with this machine's Dask "
            f"{version('distributed')} ({describe_error(fault)}). "
            "Install the same version of Dask on every machine."
        ) from None
    count = wanted or min(len(addresses), most)
    links = [DaskLink(client, addresses[n % len(addresses)]) for n in range(count)]
    # A link that is started and never used ends with its lease.
    for lost in await asyncio.gather(*(link.start() for link in links), return_exceptions=True):
        if lost:
            raise TargetUnavailable(f"cannot start a worker: {lost}")
    return links, 0.25 + 2 * max(link.round_trip for link in links)
