"""Requests sent on a schedule that is fixed beforehand, however the service is doing."""

import asyncio
from collections.abc import Iterator

from bench.load.eventloop import task_group
from bench.load.limits import DEFAULT_IN_FLIGHT
from bench.load.plan import TrialPlan
from bench.load.profile import LoadProfile, LoadStep, Shard
from bench.load.recorder import Stop
from bench.load.sampler import Ask, QuestionSampler
from bench.load.schedule import arrivals
from bench.load.sender import Sender
from bench.load.timer import Timer, precise_timer
from bench.store.reply import Reply, now
from bench.text.language import _

MAX_BEHIND = 5.0  # seconds; past this the generator cannot send the load at all
BURST = 16  # overdue requests sent before replies get a turn


def _timetable(
    plan: TrialPlan, profile: LoadProfile, sampler: QuestionSampler
) -> Iterator[tuple[float, Ask, int]]:
    """For each request: the seconds into the step at which it is due, the question and its span."""
    poisson, seed = plan.scenario.load.arrivals == "poisson", plan.scenario.seed
    if profile.warmup:
        offsets = arrivals(profile.warmup, poisson, f"{seed} arrivals warmup")
        for offset, ask in zip(offsets, sampler.warmup(), strict=False):
            yield offset, ask, 0
    counted = sampler.counted()
    for span, (segment, start) in enumerate(zip(profile.segments, profile.bounds, strict=False)):
        offsets = arrivals(segment, poisson, f"{seed} arrivals {span}")
        # The offsets lead the zip, so that a segment's end does not swallow a question.
        for offset, ask in zip(plan.log.offsets if plan.log else offsets, counted, strict=False):
            yield start + offset, ask, span


class OpenLoop:
    def __init__(
        self,
        plan: TrialPlan,
        step: LoadStep,
        shard: Shard,
        sampler: QuestionSampler,
        sender: Sender,
    ) -> None:
        self._sender = sender
        self._timetable = shard.pick(_timetable(plan, step.profile, sampler))
        self._start = sender.recorder.origin + step.start
        self._end = self._start + step.profile.bounds[-1]
        self._max_in_flight = shard.of(plan.max_in_flight)
        as_asked = plan.max_in_flight == (plan.scenario.load.max_in_flight or DEFAULT_IN_FLIGHT)
        limit = "load.max_in_flight" if as_asked else "the limit on open files (ulimit -n)"
        self._why_full = f"{plan.max_in_flight:,} were in flight, the most that {limit} allows"

    async def run(self) -> None:
        with precise_timer() as timer:
            async with task_group() as group:
                group.create_task(self._sender.wait_or_stop(self._pace, group, timer))

    async def _pace(self, group: asyncio.TaskGroup, sleep_until: Timer) -> None:
        sender, recorder, overdue = self._sender, self._sender.recorder, 0
        for offset, ask, span in self._timetable:
            due = self._start + offset
            late = now() - due
            if late < 0:
                overdue = 0
                await sleep_until(due)
            elif late > MAX_BEHIND:
                message = _(
                    "the load generator fell {seconds:g} s behind its schedule. "
                    "Raise load.workers, add machines with load.scheduler, or lower the rate.",
                    seconds=MAX_BEHIND,
                )
                sender.close(Stop("fell_behind", message))
                return
            else:
                overdue += 1
                if overdue % BURST == 0:
                    await asyncio.sleep(0)

            if recorder.in_flight >= self._max_in_flight:
                moment = now()
                unsent = Reply(sent=moment, end=moment, error="not_sent", detail=self._why_full)
                recorder.record(ask, unsent, span, due)
            elif sender.admit():
                group.create_task(sender.send(ask, span, due))
            else:
                return
        await sleep_until(self._end)
        sender.close()
