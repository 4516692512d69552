"""Requests sent on a schedule that is fixed beforehand, however the service is doing."""

import asyncio
from collections.abc import Iterator

from bench.load.profile import LoopRun, Shard
from bench.load.query_log import QueryLog
from bench.load.recorder import Recorder, Stop
from bench.load.sampler import Ask, QuestionSampler
from bench.load.schedule import arrivals
from bench.load.timer import Timer, precise_timer
from bench.scenario.schema import Scenario
from bench.store.record import Phase
from bench.store.reply import Reply, now
from bench.targets.target import Target

MAX_BEHIND = 5.0  # seconds; past this the generator cannot send the load at all
BURST = 16  # overdue requests sent before replies get a turn

Arrival = tuple[float, Ask, Phase, int]  # seconds into the step, what, and its span


def timetable(
    scenario: Scenario, sampler: QuestionSampler, log: QueryLog | None, step: LoopRun
) -> Iterator[Arrival]:
    poisson, profile = scenario.load.arrivals == "poisson", step.profile
    warmup, counted = sampler.warmup(), sampler.counted()
    if profile.warmup:
        offsets = arrivals(profile.warmup, poisson, f"{scenario.seed} arrivals warmup")
        for offset, ask in zip(offsets, warmup, strict=False):
            yield offset, ask, "warmup", 0
    for span, (segment, start) in enumerate(zip(profile.segments, profile.bounds, strict=False)):
        offsets = arrivals(segment, poisson, f"{scenario.seed} arrivals {span}")
        # The offsets lead the zip, so that a segment's end does not swallow a question.
        for offset, ask in zip(log.offsets if log else offsets, counted, strict=False):
            yield start + offset, ask, "load", span


class OpenLoop:
    def __init__(
        self,
        target: Target,
        recorder: Recorder,
        rows: Iterator[Arrival],
        step: LoopRun,
        shard: Shard,
        max_in_flight: int,
        limit_name: str,
    ) -> None:
        self._target, self._recorder = target, recorder
        self._rows = shard.pick(rows)
        self._start = recorder.origin + step.start
        self._end = self._start + step.profile.bounds[-1]
        self._max_in_flight = shard.of(max_in_flight)
        self._full = f"{max_in_flight:,} were in flight, the most that {limit_name} allows"

    async def run(self) -> None:
        with precise_timer() as timer:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._recorder.wait_or_stop(self._pace, group, timer))

    async def _pace(self, group: asyncio.TaskGroup, sleep_until: Timer) -> None:
        recorder, start, burst = self._recorder, self._start, 0
        for offset, ask, phase, span in self._rows:
            due = start + offset
            late = now() - due
            if late < 0:
                burst = 0
                await sleep_until(due)
            elif late > MAX_BEHIND:
                message = (
                    f"the load generator fell {MAX_BEHIND:g} s behind its schedule. "
                    "Raise load.workers, add machines with load.scheduler, or lower the rate."
                )
                recorder.close(Stop("fell_behind", message))
                return
            elif (burst := burst + 1) % BURST == 0:
                await asyncio.sleep(0)

            if recorder.in_flight >= self._max_in_flight:
                moment = now()
                unsent = Reply(sent=moment, end=moment, error="not_sent", detail=self._full)
                recorder.finish(0, ask, unsent, phase, span, due)
            elif ticket := recorder.admit():
                group.create_task(self._ask(ticket, ask, phase, span, due))
            else:
                return
        await sleep_until(self._end)
        recorder.close()

    async def _ask(self, ticket: int, ask: Ask, phase: Phase, span: int, due: float) -> None:
        self._recorder.finish(ticket, ask, await self._target.ask(ask.question), phase, span, due)
