"""Several workers that share one schedule, here or on Dask."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Protocol

from msgspec.structs import replace

from bench.errors import TargetUnavailable
from bench.load.plan import TrialPlan
from bench.load.profile import LoadStep
from bench.load.recorder import Stop
from bench.load.state import TrialState
from bench.load.workers.process import GRACE, Command, Job, Message, ProcessLink, WorkerLost
from bench.scenario.auth import Token
from bench.text.language import N_, _


class Link(Protocol):
    offset: float | None  # the worker's clock minus ours, on another machine

    async def send(self, command: Command) -> None: ...

    async def receive(self) -> list[Message]:
        """Raises WorkerLost when the worker has gone."""

    async def close(self) -> None: ...


class WorkerPool:
    def __init__(self, links: Sequence[Link], state: TrialState, lead_time: float) -> None:
        self.lead_time = lead_time
        self._links, self._state = links, state
        self._commands: list[asyncio.Queue[Command]] = [asyncio.Queue() for _ in links]
        self._idle = [asyncio.Event() for _ in links]
        self._closed = False
        self._listeners = [asyncio.create_task(self._listen(n)) for n in range(len(links))]
        self._deliverers = [asyncio.create_task(self._deliver(n)) for n in range(len(links))]
        state.on_stop.append(lambda: self._tell_all("close"))

    async def start(self, plan: TrialPlan) -> None:
        plan = replace(plan, before=[], after=[])  # workers send only the load
        for number, link in enumerate(self._links):
            origin = self._state.sink.origin + (link.offset or 0.0)
            self._commands[number].put_nowait(
                Job(plan, plan.shard(number, len(self._links)), origin)
            )
        await self._until_idle()

    async def run(self, step: LoadStep) -> None:
        for idle in self._idle:
            idle.clear()
        self._tell_all(step)
        try:
            await self._until_idle()
        except asyncio.CancelledError:
            await self.close()  # their last records belong to this step
            raise

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        for deliverer in self._deliverers:
            deliverer.cancel()
        await asyncio.gather(*(link.close() for link in self._links))
        await asyncio.wait(self._listeners, timeout=GRACE)
        for listener in self._listeners:
            listener.cancel()

    def use_token(self, token: Token) -> None:
        self._tell_all(token)

    def _tell_all(self, command: Command) -> None:
        for commands in self._commands:
            commands.put_nowait(command)

    async def _until_idle(self) -> None:
        for idle in self._idle:
            await idle.wait()

    async def _deliver(self, number: int) -> None:
        try:
            while True:
                await self._links[number].send(await self._commands[number].get())
        except WorkerLost as lost:
            self._lose(number, lost)

    async def _listen(self, number: int) -> None:
        link = self._links[number]
        try:
            while True:
                for message in await link.receive():
                    if message != "ready":
                        if message.health and link.offset is not None:
                            message.health.clock_offset_ms = link.offset * 1000
                        self._state.take(message)
                    if message == "ready" or message.closed_at is not None:
                        self._idle[number].set()
        except WorkerLost as lost:
            self._lose(number, lost)
        except Exception as fault:
            self._state.fail(fault)

    def _lose(self, number: int, lost: WorkerLost) -> None:
        if not self._closed:
            text = N_("worker {n:d} was lost: {why}. Its share of the load was not sent again.")
            self._state.end(Stop("worker_died", _(text, n=number, why=lost)))
        self._idle[number].set()


async def start_workers(stack: AsyncExitStack, plan: TrialPlan, state: TrialState) -> WorkerPool:
    """Returns once every worker has opened the target and prepared its questions."""
    links: Sequence[Link]
    if address := plan.scenario.load.scheduler:
        from bench.load.workers.dask import link_to_cluster

        links, lead_time = await link_to_cluster(stack, address, plan.workers, plan.most_workers)
    else:
        links, lead_time = [], 0.05
        for _each in range(plan.workers or 1):
            try:
                link = await ProcessLink.start()
            except OSError as fault:
                raise TargetUnavailable(
                    f"cannot start worker {len(links)}: {fault.strerror}. Lower load.workers, or "
                    "raise this machine's limits (ulimit)."
                ) from None
            links.append(link)
            stack.push_async_callback(link.close)
    pool = WorkerPool(links, state, lead_time)
    stack.push_async_callback(pool.close)
    await pool.start(plan)
    return pool
