"""A fixed number of users, each asking again when it has its reply."""

import asyncio
from bisect import bisect
from math import inf

from asyncio_throttle.throttler import Throttler
from msgspec.structs import replace

from bench.load.ask import Ask
from bench.load.eventloop import sleep_until, task_group
from bench.load.plan import TrialPlan
from bench.load.profile import LoadStep, Shard
from bench.load.sampler import QuestionSampler
from bench.load.schedule import active_periods, spread
from bench.load.sender import Sender, pause_after
from bench.store.reply import now


class RateCap:
    """Lets users through in the order they came. Only the first in line polls the throttler."""

    def __init__(self, rate: float, opens: float = 0.0) -> None:
        # Polling loses up to a millisecond a period, and a period's worth may pass at once.
        self._unspaced = max(1, int(rate * 0.1))
        period = self._unspaced / rate
        self._throttler = Throttler(self._unspaced, period, max(0.001, period / 200))
        self._line = asyncio.Lock()
        self._gap, self._opens = 1 / rate, opens

    async def wait(self) -> None:
        async with self._line:
            if self._unspaced:
                # The throttler's window repeats the spacing of its first period.
                self._unspaced -= 1
                self._opens = max(self._opens, now() - 0.002)
                await sleep_until(self._opens)
                self._opens += self._gap
            await self._throttler.acquire()  # type: ignore[no-untyped-call]


class ClosedLoop:
    def __init__(
        self,
        plan: TrialPlan,
        step: LoadStep,
        shard: Shard,
        sampler: QuestionSampler,
        sender: Sender,
    ) -> None:
        self._step, self._shard, self._sender = step, shard, sender
        load = plan.scenario.load
        self._think = load.think_time
        self._start = sender.recorder.origin + step.start
        self._bounds = [self._start + bound for bound in step.profile.bounds]
        self._warmup = shard.pick(sampler.warmup()) if step.profile.warmup else iter(())
        self._counted = shard.pick(sampler.counted(step.cold_pass))
        # What ends the load is counted in conversations for `passes`, and in turns for `requests`.
        count = step.profile.conversations or step.profile.count
        self._left = inf if count is None else shard.of(count)
        self._counts_turns = step.profile.conversations is None
        # Other turns stand in for abandoned ones, unless they would repeat a cold pass.
        self._makes_up = self._counts_turns and not plan.scenario.cache.rules.resets_each_pass
        self._unsent = 0  # turns of the conversations that have started
        self._cap = None
        if load.max_rate:
            opens = self._start + shard.worker / load.max_rate
            self._cap = RateCap(load.max_rate * shard.fraction, opens)
        self._replied = False

    async def run(self) -> None:
        if self._left:
            async with task_group() as group:
                group.create_task(self._start_users(group))

    async def _start_users(self, group: asyncio.TaskGroup) -> None:
        segments, sender = self._step.profile.with_warmup, self._sender
        opening = max(1.0, segments[0].first)
        gap = spread(opening, segments[0].seconds) / opening
        for user in self._shard.own_slots:
            # Once a reply is back, waiting any longer would lower the concurrency.
            if user < opening and (self._think or not self._replied):
                await sender.wait_or_stop(sleep_until, self._start + user * gap)
            group.create_task(self._run_user(user, active_periods(segments, user, self._think)))
        await sender.wait_or_stop(sleep_until, self._bounds[-1])
        sender.close()

    async def _run_user(self, user: int, periods: list[tuple[float, float]]) -> None:
        for joins, leaves in periods:
            await self._sender.wait_or_stop(sleep_until, self._start + joins)
            await self._ask_until(self._start + leaves, user)

    async def _ask_until(self, leaves: float, user: int) -> None:
        sender, bounds = self._sender, self._bounds
        leaves = min(leaves, bounds[-1])
        followup: Ask | None = None
        while followup or self._left:
            if self._cap:
                await sender.wait_or_stop(self._cap.wait)
            # A Python target may never yield. And replies that came together are all recorded
            # before the next writes, which keeps the processor's caches warm.
            await asyncio.sleep(0)
            moment = now()
            counted = moment >= bounds[0]
            if followup and counted and followup.phase == "warmup":
                followup = await self._after_warmup(followup)
            if moment >= leaves or not (followup or self._left) or not sender.admit():
                break
            if counted:
                span = self._step.cold_pass + bisect(bounds, moment) - 1
                ask = followup or next(self._counted)
                if ask.turns == 1:
                    self._left -= 1
                else:
                    ask = self._count_turn(ask)
                if not self._left:
                    self._close_if_done()
            else:
                ask, span = followup or next(self._warmup), 0
            reply, followup = await sender.send(ask, span, None, user)
            self._replied, pause = True, self._think
            if reply.error:
                pause = max(pause, pause_after(reply))
                self._abandon(len(ask.later) if counted else 0)
            if pause:
                await sender.wait_or_stop(sleep_until, now() + pause)
        if followup:
            await sender.drop(followup)

    async def _after_warmup(self, followup: Ask) -> Ask | None:
        """A conversation that the warm-up began is no part of the passes or the requests."""
        if self._step.profile.timed:
            return replace(followup, phase="load")
        await self._sender.drop(followup)
        return None

    def _count_turn(self, ask: Ask) -> Ask:
        """A first turn counts the later ones too, so only the last conversation is cut short."""
        if ask.turn > 1:
            self._unsent -= 1
            return ask
        if self._counts_turns:
            ask = ask.cut_to(self._left)
            self._left -= len(ask.later)
        self._left -= 1
        self._unsent += len(ask.later)
        return ask

    def _abandon(self, turns: int) -> None:
        self._left += turns if self._makes_up else 0
        self._unsent -= turns
        self._close_if_done()

    def _close_if_done(self) -> None:
        if not (self._left or self._unsent):
            self._sender.close()
