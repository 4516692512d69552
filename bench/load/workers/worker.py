"""Sends one shard of the load. It is the same code in this process, another, or on Dask."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct

from bench.golden.item import Item
from bench.load.closed_loop import ClosedLoop
from bench.load.eventloop import sleep_until, ungrouped
from bench.load.limits import DEFAULT_IN_FLIGHT
from bench.load.open_loop import OpenLoop, timetable
from bench.load.profile import LoopRun, Shard
from bench.load.query_log import QueryLog
from bench.load.recorder import Recorder
from bench.load.sampler import QuestionSampler
from bench.scenario.schema import Configuration
from bench.targets.target import Target


class Job(Struct, frozen=True, kw_only=True):
    """All that a worker needs, so that it reads no file."""

    configuration: Configuration
    items: Sequence[Item]
    log: QueryLog | None
    shard: Shard
    max_in_flight: int
    origin: float  # on the worker's own clock


class Worker:
    lead_time = 0.0

    def __init__(self, job: Job, target: Target, recorder: Recorder) -> None:
        self._job, self._target, self._recorder = job, target, recorder
        self._sampler = QuestionSampler(job.configuration.scenario, job.items, job.log)
        for question in self._sampler.questions:
            target.prepare(question)

    async def run(self, step: LoopRun) -> None:
        """Returns when every reply is in. Cancelling it abandons those in flight."""
        job, recorder, shard = self._job, self._recorder, self._job.shard
        scenario = job.configuration.scenario
        loop: OpenLoop | ClosedLoop
        if step.profile.open:
            rows = timetable(scenario, self._sampler, job.log, step)
            asked_for = job.max_in_flight == (scenario.load.max_in_flight or DEFAULT_IN_FLIGHT)
            limit = "load.max_in_flight" if asked_for else "the limit on open files (ulimit -n)"
            loop = OpenLoop(self._target, recorder, rows, step, shard, job.max_in_flight, limit)
        else:
            loop = ClosedLoop(self._target, recorder, self._sampler, scenario.load, step, shard)
        requests = None if step.requests_left is None else shard.of(step.requests_left)
        cost = None if step.cost_left is None else step.cost_left * shard.fraction
        watch = asyncio.create_task(self._watch(step))
        try:
            with recorder.sending(requests, cost), ungrouped():
                await loop.run()
        finally:
            watch.cancel()

    async def _watch(self, step: LoopRun) -> None:
        await sleep_until(self._recorder.origin + step.start + step.profile.bounds[0])
        if step.profile.segments and self._recorder.closed_at is None:
            self._recorder.monitor.start()
