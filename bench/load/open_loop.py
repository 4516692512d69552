"""Requests sent on a schedule that is fixed beforehand, however the service is doing."""

import asyncio
from bisect import bisect
from collections.abc import Iterator
from itertools import chain, count

from msgspec.structs import replace

from bench.load.ask import Ask
from bench.load.eventloop import sleep_until, task_group
from bench.load.limits import DEFAULT_IN_FLIGHT
from bench.load.plan import TrialPlan
from bench.load.profile import LoadProfile, LoadStep, Shard
from bench.load.recorder import Stop
from bench.load.sampler import QuestionSampler
from bench.load.schedule import arrivals
from bench.load.sender import Sender
from bench.load.timer import Timer, precise_timer
from bench.store.reply import Reply, now
from bench.text.language import _

MAX_BEHIND = 5.0  # seconds; past this the generator cannot send the load at all
BURST = 16  # overdue requests sent before replies get a turn


Start = tuple[float, Ask, int]  # seconds into the step, a conversation's first turn, and its span


def _timetable(plan: TrialPlan, profile: LoadProfile, sampler: QuestionSampler) -> Iterator[Start]:
    """Conversations start at the rate of requests, divided by their mean number of turns."""
    poisson, seed = plan.scenario.load.arrivals == "poisson", plan.scenario.seed
    if profile.warmup:
        starts = profile.warmup.divided_by(sampler.warmup_mean_turns)
        offsets = arrivals(starts, poisson, f"{seed} arrivals warmup")
        for offset, ask in zip(offsets, sampler.warmup(), strict=False):
            yield offset, ask, 0
    counted, mean_turns = sampler.counted(), sampler.mean_turns
    if profile.count and profile.conversations:
        mean_turns = profile.count / profile.conversations
    for span, (segment, start) in enumerate(zip(profile.segments, profile.bounds, strict=False)):
        offsets = arrivals(segment.divided_by(mean_turns), poisson, f"{seed} arrivals {span}")
        if plan.log:
            offsets = iter(plan.log.offsets)
        elif profile.count and mean_turns > 1 and not (profile.timed or profile.conversations):
            # `requests` counts turns, and the conversations that are drawn may be short ones.
            counted = _first_turns(counted, profile.count)
            offsets = chain(offsets, count(segment.seconds, mean_turns / segment.last))
        # The offsets lead the zip, so that a segment's end does not swallow a question.
        for offset, ask in zip(offsets, counted, strict=False):
            yield start + offset, ask, span


def _first_turns(conversations: Iterator[Ask], turns: int) -> Iterator[Ask]:
    while turns > 0:
        yield (ask := next(conversations).cut_to(turns))
        turns -= 1 + len(ask.later)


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
        self._bounds = [self._start + bound for bound in step.profile.bounds]
        self._timed, self._think = step.profile.timed, plan.scenario.load.think_time
        self._outlasts_schedule = plan.passes.has_followups and not self._timed
        self._max_in_flight = shard.of(plan.max_in_flight)
        as_asked = plan.max_in_flight == (plan.scenario.load.max_in_flight or DEFAULT_IN_FLIGHT)
        limit = "load.max_in_flight" if as_asked else _("the limit on open files (ulimit -n)")
        self._why_full = _(
            "{count:,} were in flight, the most that {limit} allows",
            count=plan.max_in_flight,
            limit=limit,
        )

    async def run(self) -> None:
        with precise_timer() as timer:
            async with task_group() as group:
                group.create_task(self._sender.wait_or_stop(self._pace, group, timer))

    async def _pace(self, group: asyncio.TaskGroup, timer: Timer) -> None:
        sender, recorder, overdue = self._sender, self._sender.recorder, 0
        for offset, ask, span in self._timetable:
            due = self._start + offset
            late = now() - due
            if late < 0:
                overdue = 0
                await timer(due)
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
                self._record_unsent(ask, span, due)
            elif sender.admit():
                group.create_task((self._converse if ask.later else sender.send)(ask, span, due))
            else:
                return
        await timer(self._bounds[-1])
        if not self._outlasts_schedule:
            sender.close()

    async def _converse(self, ask: Ask, span: int, due: float) -> None:
        """Each follow-up is due at the last reply's end plus the think time."""
        sender, recorder, bounds = self._sender, self._sender.recorder, self._bounds
        reply, followup = await sender.send(ask, span, due)
        while followup:
            due = recorder.origin + reply.end + self._think
            if self._timed and due >= bounds[-1]:
                break
            if followup.phase == "warmup" and due >= bounds[0]:
                if not self._timed:  # it is no part of the passes or the requests
                    break
                followup = replace(followup, phase="load")
            if self._think:
                await sender.wait_or_stop(sleep_until, due)
            span = max(0, bisect(bounds, due, hi=len(bounds) - 1) - 1)
            if recorder.in_flight >= self._max_in_flight:
                self._record_unsent(followup, span, due)
                break
            if not sender.admit():
                break
            reply, followup = await sender.send(followup, span, due)
        if followup:
            await sender.drop(followup)

    def _record_unsent(self, ask: Ask, span: int, due: float) -> None:
        moment = now()
        unsent = Reply(sent=moment, end=moment, error="not_sent", detail=self._why_full)
        self._sender.recorder.record(ask, unsent, span, due)
