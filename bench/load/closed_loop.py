"""A fixed number of users, each asking again when it has its reply."""

import asyncio
from bisect import bisect
from itertools import islice
from math import inf, isfinite

from asyncio_throttle.throttler import Throttler

from bench.load.loop import sleep_until
from bench.load.questions import Deck
from bench.load.schedule import shifts, spread
from bench.load.sender import Sender
from bench.load.step import Share, Step
from bench.records.reply import now
from bench.scenario.load import Load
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
        self, target: Target, sender: Sender, deck: Deck, load: Load, step: Step, share: Share
    ) -> None:
        self._target, self._sender, self._step, self._share = target, sender, step, share
        self._think = load.think_time
        self._start = sender.origin + step.start
        self._bounds = [self._start + bound for bound in step.shape.bounds]
        self._warmup = share.pick(deck.warmup()) if step.shape.warmup else iter(())
        count = step.shape.count
        self._counted = share.pick(islice(deck.counted(step.round), count))
        self._left = inf if count is None or not step.shape.legs else share.of(count)
        self._cap = None
        if load.max_rate:
            opens = self._start + share.worker / load.max_rate
            self._cap = RateCap(load.max_rate * share.fraction, opens)
        self._replied = False

    async def run(self) -> None:
        if self._left:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._seat_users(group))

    async def _seat_users(self, group: asyncio.TaskGroup) -> None:
        legs, sender = self._step.shape.with_warmup, self._sender
        opening = max(1.0, legs[0].first)
        gap = spread(opening, legs[0].seconds) / opening
        for user in self._share.own_seats:
            # Once a reply is back, waiting any longer would lower the concurrency.
            if user < opening and (self._think or not self._replied):
                await sender.rest(sleep_until, self._start + user * gap)
            group.create_task(self._use(user, shifts(legs, user, self._think)))
        await sender.rest(self._until_the_end)
        sender.close()

    async def _until_the_end(self) -> None:
        end = self._bounds[-1]
        await (sleep_until(end) if isfinite(end) else asyncio.Future())

    async def _use(self, user: int, turns: list[tuple[float, float]]) -> None:
        sender = self._sender
        for joins, leaves in turns:
            await sender.rest(sleep_until, self._start + joins)
            await self._ask_until(self._start + leaves, user)

    async def _ask_until(self, leaves: float, user: int) -> None:
        sender, target, bounds = self._sender, self._target, self._bounds
        while True:
            if self._cap:
                await sender.rest(self._cap.wait)
            moment = now()
            if moment > sender.overdue:  # a Python target may never give way by itself
                await asyncio.sleep(0)
                moment = now()
            leg = bisect(bounds, moment) - 1
            if moment >= leaves or leg == len(bounds) - 1 or not (ticket := sender.admit()):
                return
            if leg < 0:
                ask = next(self._warmup)
                sender.finish(ticket, ask, await target.ask(ask.question), "warmup", user=user)
            else:
                ask = next(self._counted)
                self._left -= 1
                if not self._left:
                    sender.close()
                reply = await target.ask(ask.question)
                sender.finish(ticket, ask, reply, "load", self._step.round + leg, None, user)
            self._replied = True
            if self._think:
                await sender.rest(sleep_until, now() + self._think)
