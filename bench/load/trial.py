"""Runs every phase of one trial, in order."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import count
from math import inf
from typing import Protocol

from msgspec.structs import replace

from bench.errors import GoldbenchError, TargetUnavailable
from bench.golden.item import Item
from bench.load.closed_loop import RateCap
from bench.load.control import Control
from bench.load.errands import Errand
from bench.load.ledger import Ledger
from bench.load.live import Live
from bench.load.loop import sleep_until, ungrouped
from bench.load.plan import TrialPlan, plan_trial
from bench.load.probe import Cue
from bench.load.sender import Sender, Stop
from bench.load.shape import Shape
from bench.load.step import Share, Step
from bench.load.worker import Job, Worker
from bench.records.reply import now
from bench.records.trial import Trial
from bench.scenario.load import Update
from bench.scenario.schema import Configuration
from bench.targets.calls import send_call
from bench.targets.connect import connect
from bench.targets.target import Abilities, Target

SHOW_EVERY = 0.3


class Runner(Protocol):
    """One worker in this process, or a crew of them elsewhere."""

    notice: float  # seconds that it needs between hearing of a step and starting it

    async def run(self, step: Step) -> None: ...


async def run_trial(
    configuration: Configuration,
    items: Sequence[Item],
    abilities: Abilities,
    trial: Trial,
    control: Control,
    target: Target | None = None,
) -> None:
    """Fills in `trial`. A given `target` is asked in place of the configuration's own."""
    plan = plan_trial(configuration, items, abilities)
    ledger = Ledger(plan, trial, control)
    if control.interrupt.is_set():
        ledger.end(Stop("interrupted"))
    else:
        await _supervise(_Conductor(configuration, items, plan, ledger, control), target)
    stop = ledger.stop or Stop("done")
    trial.ending, trial.message = stop.ending, stop.message or trial.message
    if ledger.fault:
        with suppress(GoldbenchError, OSError):  # the disk may be full
            ledger.save()
        raise ledger.fault
    ledger.save()


async def _supervise(conductor: "_Conductor", target: Target | None) -> None:
    ledger, control = conductor.ledger, conductor.control
    work = asyncio.create_task(conductor.run(target))
    interrupt = asyncio.create_task(control.interrupt.wait())
    abandon = asyncio.create_task(ledger.abandon.wait())
    waits: set[asyncio.Task[object]] = {work, interrupt, abandon}
    try:
        while not any(task.done() for task in waits):
            await asyncio.wait(waits, timeout=SHOW_EVERY, return_when=asyncio.FIRST_COMPLETED)
            control.show(ledger.live.progress())
        if interrupt.done() and not work.done():
            ledger.end(Stop("interrupted"))
    finally:
        for task in waits:
            task.cancel()
        await asyncio.wait(waits)
    fault = None if work.cancelled() else work.exception()
    if isinstance(fault, TargetUnavailable):
        ledger.end(Stop("unreachable", str(fault)))
    elif isinstance(fault, Exception):
        ledger.fail(fault)


class _Conductor:
    def __init__(
        self,
        configuration: Configuration,
        items: Sequence[Item],
        plan: TrialPlan,
        ledger: Ledger,
        control: Control,
    ) -> None:
        self.ledger, self.control, self._plan = ledger, control, plan
        self._configuration, self._items = configuration, items
        self._sender = Sender(0, control.origin, configuration.scenario.prices, ledger.take)
        ledger.on_stop.append(self._sender.close)

    async def run(self, target: Target | None) -> None:
        async with AsyncExitStack() as stack:
            if target is None:
                target = await stack.enter_async_context(connect(self._configuration))
            runner = await self._hire(stack, target)
            await self._run_errands(self._plan.before, target)
            if self._configuration.scenario.cache.mode == "cold":
                await self._run_cold(runner, target)
            else:
                await self._run_step(runner, self._plan.shape)
            await self._run_errands(self._plan.after, target)

    async def _hire(self, stack: AsyncExitStack, target: Target) -> Runner:
        plan = self._plan
        job = Job(
            configuration=self._configuration,
            items=self._items,
            log=plan.log,
            share=Share(0, 1, 1 if plan.shape.open else int(plan.shape.peak)),
            max_in_flight=plan.max_in_flight,
            origin=self.control.origin,
        )
        if plan.workers == 1 and not self._configuration.scenario.load.scheduler:
            return Worker(job, target, self._sender)
        from bench.load.crew import hire_crew

        return await hire_crew(stack, job, plan, self.ledger)

    async def _run_cold(self, runner: Runner, target: Target) -> None:
        ledger, shape = self.ledger, self._plan.shape
        if shape.warmup:
            await self._run_step(runner, replace(shape, legs=(), count=None))
        shape = replace(shape, warmup=None)
        left, seconds = shape.count or inf, shape.bounds[-1]
        for round_ in count():
            if ledger.stop or left <= 0 or seconds <= 0:
                return
            await target.reset()
            if shape.open:
                await self._run_step(runner, shape)
                return
            size, began = int(min(left, len(self._items))), now() + runner.notice
            legs = (replace(shape.legs[0], seconds=seconds),)
            await self._run_step(runner, replace(shape, legs=legs, count=size), round_)
            left, seconds = left - size, seconds - (now() - began)

    async def _run_step(self, runner: Runner, shape: Shape, round_: int = 0) -> None:
        ledger, update = self.ledger, self._configuration.scenario.cache.update
        if ledger.stop:
            return
        step = Step(
            shape=shape,
            start=ledger.clock() + runner.notice,
            round=round_,
            requests_left=ledger.requests_left,
            cost_left=ledger.cost_left,
        )
        ledger.open_step(step)
        try:
            with ungrouped():
                async with asyncio.TaskGroup() as group:
                    change = update and group.create_task(self._change_data(update, step))
                    await runner.run(step)
                    if change:
                        change.cancel()
        finally:
            ledger.close_step()
        if update and ledger.trial.updated_at is None:
            ledger.trial.message = (
                "the load ended before cache.update had changed the data. "
                "Lower cache.update.at, or give the load a longer duration."
            )

    async def _change_data(self, update: Update, step: Step) -> None:
        await sleep_until(self.control.origin + step.start + step.shape.bounds[0] + update.at)
        if not self.ledger.stop:
            await send_call(self._configuration, update.call)
            self.ledger.trial.updated_at = self.ledger.clock()
            self.ledger.save()

    async def _run_errands(self, errands: list[Errand], target: Target) -> None:
        ledger, sender = self.ledger, self._sender
        for errand in errands:
            if ledger.stop or (ledger.trial.repeat and not errand.every_repeat):
                continue
            for cue in errand.cues:
                if cue != "reset":
                    target.prepare(cue[1].question)
            ledger.live = Live(errand.name, errand.requests, None)
            cues, cap = iter(errand.cues), RateCap(errand.max_rate) if errand.max_rate else None
            with sender.sending(ledger.requests_left, ledger.cost_left), ungrouped():
                async with asyncio.TaskGroup() as group:
                    for _ in range(errand.users):
                        group.create_task(self._follow(cues, cap, target))

    async def _follow(self, cues: Iterator[Cue], cap: RateCap | None, target: Target) -> None:
        sender = self._sender
        for cue in cues:
            if sender.closed_at is not None:
                return
            if cue == "reset":
                await target.reset()
                continue
            await (sender.rest(cap.wait) if cap else asyncio.sleep(0))
            if ticket := sender.admit():
                phase, ask = cue
                sender.finish(ticket, ask, await target.ask(ask.question), phase)
