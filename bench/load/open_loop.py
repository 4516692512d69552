"""Requests sent on a schedule that is fixed beforehand, however the service is doing."""

import asyncio
from collections.abc import Iterator

from bench.load.alarm import Alarm, precise_alarm
from bench.load.questions import Ask, Deck
from bench.load.replay import QueryLog
from bench.load.schedule import arrivals
from bench.load.sender import Sender, Stop
from bench.load.step import Share, Step
from bench.records.record import Phase
from bench.records.reply import Reply, now
from bench.scenario.schema import Scenario
from bench.targets.target import Target

MAX_BEHIND = 5.0  # seconds; past this the generator cannot send the load at all
BURST = 16  # overdue requests sent before replies get a turn

Arrival = tuple[float, Ask, Phase, int]  # seconds into the step, what, and its span


def timetable(
    scenario: Scenario, deck: Deck, log: QueryLog | None, step: Step
) -> Iterator[Arrival]:
    poisson, shape = scenario.load.arrivals == "poisson", step.shape
    warmup, counted = deck.warmup(), deck.counted()
    if shape.warmup:
        offsets = arrivals(shape.warmup, poisson, f"{scenario.seed} arrivals warmup")
        for offset, ask in zip(offsets, warmup, strict=False):
            yield offset, ask, "warmup", 0
    for span, (leg, start) in enumerate(zip(shape.legs, shape.bounds, strict=False)):
        offsets = arrivals(leg, poisson, f"{scenario.seed} arrivals {span}")
        # The offsets lead the zip, so that a leg's end does not swallow a question.
        for offset, ask in zip(log.offsets if log else offsets, counted, strict=False):
            yield start + offset, ask, "load", span


class OpenLoop:
    def __init__(
        self,
        target: Target,
        sender: Sender,
        rows: Iterator[Arrival],
        step: Step,
        share: Share,
        max_in_flight: int,
        limit_name: str,
    ) -> None:
        self._target, self._sender = target, sender
        self._rows = share.pick(rows)
        self._start = sender.origin + step.start
        self._end = self._start + step.shape.bounds[-1]
        self._max_in_flight = share.of(max_in_flight)
        self._full = f"{max_in_flight:,} were in flight, the most that {limit_name} allows"

    async def run(self) -> None:
        with precise_alarm() as alarm:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._sender.rest(self._pace, group, alarm))

    async def _pace(self, group: asyncio.TaskGroup, sleep_until: Alarm) -> None:
        sender, start, burst = self._sender, self._start, 0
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
                sender.close(Stop("fell_behind", message))
                return
            elif (burst := burst + 1) % BURST == 0:
                await asyncio.sleep(0)

            if sender.in_flight >= self._max_in_flight:
                moment = now()
                unsent = Reply(sent=moment, end=moment, error="not_sent", detail=self._full)
                sender.finish(0, ask, unsent, phase, span, due)
            elif ticket := sender.admit():
                group.create_task(self._ask(ticket, ask, phase, span, due))
            else:
                return
        await sleep_until(self._end)
        sender.close()

    async def _ask(self, ticket: int, ask: Ask, phase: Phase, span: int, due: float) -> None:
        self._sender.finish(ticket, ask, await self._target.ask(ask.question), phase, span, due)
