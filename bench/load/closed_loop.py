"""A fixed number of users, each asking again when it has its reply."""

import asyncio
from bisect import bisect
from itertools import islice
from math import inf, isfinite

from asyncio_throttle.throttler import Throttler

from bench.load.eventloop import sleep_until
from bench.load.profile import LoopRun, Shard
from bench.load.recorder import Recorder
from bench.load.sampler import QuestionSampler
from bench.load.schedule import active_periods, spread
from bench.scenario.load import Load
from bench.store.reply import now
from bench.targets.target import Target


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
        target: Target,
        recorder: Recorder,
        sampler: QuestionSampler,
        load: Load,
        step: LoopRun,
        shard: Shard,
    ) -> None:
        self._target, self._recorder, self._step, self._shard = target, recorder, step, shard
        self._think = load.think_time
        self._start = recorder.origin + step.start
        self._bounds = [self._start + bound for bound in step.profile.bounds]
        self._warmup = shard.pick(sampler.warmup()) if step.profile.warmup else iter(())
        count = step.profile.count
        self._counted = shard.pick(islice(sampler.counted(step.round), count))
        self._left = inf if count is None or not step.profile.segments else shard.of(count)
        self._cap = None
        if load.max_rate:
            opens = self._start + shard.worker / load.max_rate
            self._cap = RateCap(load.max_rate * shard.fraction, opens)
        self._replied = False

    async def run(self) -> None:
        if self._left:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._slot_users(group))

    async def _slot_users(self, group: asyncio.TaskGroup) -> None:
        segments, recorder = self._step.profile.with_warmup, self._recorder
        opening = max(1.0, segments[0].first)
        gap = spread(opening, segments[0].seconds) / opening
        for user in self._shard.own_slots:
            # Once a reply is back, waiting any longer would lower the concurrency.
            if user < opening and (self._think or not self._replied):
                await recorder.wait_or_stop(sleep_until, self._start + user * gap)
            group.create_task(self._use(user, active_periods(segments, user, self._think)))
        await recorder.wait_or_stop(self._until_the_end)
        recorder.close()

    async def _until_the_end(self) -> None:
        end = self._bounds[-1]
        await (sleep_until(end) if isfinite(end) else asyncio.Future())

    async def _use(self, user: int, turns: list[tuple[float, float]]) -> None:
        recorder = self._recorder
        for joins, leaves in turns:
            await recorder.wait_or_stop(sleep_until, self._start + joins)
            await self._ask_until(self._start + leaves, user)

    async def _ask_until(self, leaves: float, user: int) -> None:
        recorder, target, bounds = self._recorder, self._target, self._bounds
        while True:
            if self._cap:
                await recorder.wait_or_stop(self._cap.wait)
            moment = now()
            if moment > recorder.overdue:  # a Python target may never give way by itself
                await asyncio.sleep(0)
                moment = now()
            segment = bisect(bounds, moment) - 1
            if moment >= leaves or segment == len(bounds) - 1 or not (ticket := recorder.admit()):
                return
            if segment < 0:
                ask = next(self._warmup)
                recorder.finish(ticket, ask, await target.ask(ask.question), "warmup", user=user)
            else:
                ask = next(self._counted)
                self._left -= 1
                if not self._left:
                    recorder.close()
                reply = await target.ask(ask.question)
                recorder.finish(ticket, ask, reply, "load", self._step.round + segment, None, user)
            self._replied = True
            if self._think:
                await recorder.wait_or_stop(sleep_until, now() + self._think)
