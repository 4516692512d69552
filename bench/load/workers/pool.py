"""Several workers that shard one schedule, here or on Dask."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Protocol

from msgspec.structs import replace

from bench.errors import TargetUnavailable
from bench.load.plan import TrialPlan
from bench.load.profile import LoopRun, Shard
from bench.load.recorder import Stop
from bench.load.state import TrialState
from bench.load.workers.process import GRACE, Command, Message, ProcessLink, WorkerLost
from bench.load.workers.worker import Job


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
        self._dismissed = False
        self._listeners = [asyncio.create_task(self._listen(n)) for n in range(len(links))]
        self._couriers = [asyncio.create_task(self._deliver(n)) for n in range(len(links))]
        state.on_stop.append(lambda: self._tell_all("close"))

    async def start(self, job: Job, is_open: bool) -> None:
        workers = len(self._links)
        for number, link in enumerate(self._links):
            shard = Shard(number, workers, workers if is_open else job.shard.slots)
            origin = job.origin + (link.offset or 0.0)
            self._commands[number].put_nowait(replace(job, shard=shard, origin=origin))
        await self._until_idle()

    async def run(self, step: LoopRun) -> None:
        for idle in self._idle:
            idle.clear()
        self._tell_all(step)
        try:
            await self._until_idle()
        except asyncio.CancelledError:
            await self.close()  # their last records belong to this step
            raise

    async def close(self) -> None:
        if self._dismissed:
            return
        self._dismissed = True
        for courier in self._couriers:
            courier.cancel()
        await asyncio.gather(*(link.close() for link in self._links))
        await asyncio.wait(self._listeners, timeout=GRACE)
        for listener in self._listeners:
            listener.cancel()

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
                for report in await link.receive():
                    if report != "ready":
                        if report.health and link.offset is not None:
                            report.health.clock_offset_ms = link.offset * 1000
                        self._state.take(report)
                    if report == "ready" or report.closed_at is not None:
                        self._idle[number].set()
        except WorkerLost as lost:
            self._lose(number, lost)
        except Exception as fault:
            self._state.fail(fault)

    def _lose(self, number: int, lost: WorkerLost) -> None:
        if not self._dismissed:
            message = f"worker {number} was lost: {lost}. Its share of the load was not sent again."
            self._state.end(Stop("worker_died", message))
        self._idle[number].set()


async def start_workers(
    stack: AsyncExitStack, job: Job, plan: TrialPlan, state: TrialState
) -> WorkerPool:
    """Returns once every worker has opened the target and prepared its questions."""
    links: Sequence[Link]
    if address := job.configuration.scenario.load.scheduler:
        from bench.load.workers.dask import link_to_cluster

        links, lead_time = await link_to_cluster(stack, address, plan.workers, plan.most_workers)
    else:
        links, lead_time = [], 0.05
        for _ in range(plan.workers or 1):
            try:
                links.append(link := await ProcessLink.start())
            except OSError as fault:
                raise TargetUnavailable(
                    f"cannot start worker {len(links)}: {fault.strerror}. Lower load.workers, or "
                    "raise this machine's limits (ulimit)."
                ) from None
            stack.push_async_callback(link.close)
    pool = WorkerPool(links, state, lead_time)
    stack.push_async_callback(pool.close)
    await pool.start(job, plan.profile.open)
    return pool
