"""Sends one share of the load. It is the same code in this process, another, or on Dask."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct

from bench.golden.item import Item
from bench.load.closed_loop import ClosedLoop
from bench.load.limits import DEFAULT_IN_FLIGHT
from bench.load.loop import sleep_until, ungrouped
from bench.load.open_loop import OpenLoop, timetable
from bench.load.questions import Deck
from bench.load.replay import QueryLog
from bench.load.sender import Sender
from bench.load.step import Share, Step
from bench.scenario.schema import Configuration
from bench.targets.target import Target


class Job(Struct, frozen=True, kw_only=True):
    """All that a worker needs, so that it reads no file."""

    configuration: Configuration
    items: Sequence[Item]
    log: QueryLog | None
    share: Share
    max_in_flight: int
    origin: float  # on the worker's own clock


class Worker:
    notice = 0.0

    def __init__(self, job: Job, target: Target, sender: Sender) -> None:
        self._job, self._target, self._sender = job, target, sender
        self._deck = Deck(job.configuration.scenario, job.items, job.log)
        for question in self._deck.questions:
            target.prepare(question)

    async def run(self, step: Step) -> None:
        """Returns when every reply is in. Cancelling it abandons those in flight."""
        job, sender, share = self._job, self._sender, self._job.share
        scenario = job.configuration.scenario
        loop: OpenLoop | ClosedLoop
        if step.shape.open:
            rows = timetable(scenario, self._deck, job.log, step)
            asked_for = job.max_in_flight == (scenario.load.max_in_flight or DEFAULT_IN_FLIGHT)
            limit = "load.max_in_flight" if asked_for else "the limit on open files (ulimit -n)"
            loop = OpenLoop(self._target, sender, rows, step, share, job.max_in_flight, limit)
        else:
            loop = ClosedLoop(self._target, sender, self._deck, scenario.load, step, share)
        requests = None if step.requests_left is None else share.of(step.requests_left)
        cost = None if step.cost_left is None else step.cost_left * share.fraction
        watch = asyncio.create_task(self._watch(step))
        try:
            with sender.sending(requests, cost), ungrouped():
                await loop.run()
        finally:
            watch.cancel()

    async def _watch(self, step: Step) -> None:
        await sleep_until(self._sender.origin + step.start + step.shape.bounds[0])
        if step.shape.legs and self._sender.closed_at is None:
            self._sender.gauge.start()
