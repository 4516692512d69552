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
from bench.load.cache_probe import Action
from bench.load.closed_loop import RateCap
from bench.load.eventloop import sleep_until, ungrouped
from bench.load.phases import UncountedPhase
from bench.load.plan import TrialPlan, plan_trial
from bench.load.profile import LoadProfile, LoopRun, Shard
from bench.load.progress import ProgressMeter
from bench.load.recorder import Recorder, Stop
from bench.load.state import TrialSink, TrialState
from bench.load.workers.worker import Job, Worker
from bench.scenario.load import Update
from bench.scenario.schema import Configuration
from bench.store.reply import now
from bench.store.trial import Trial
from bench.targets.connect import connect
from bench.targets.http.calls import send_call
from bench.targets.target import Capabilities, Target

SHOW_EVERY = 0.3


class Workers(Protocol):
    """One worker in this process, or a pool of them elsewhere."""

    lead_time: float  # seconds that it needs between hearing of a step and starting it

    async def run(self, step: LoopRun) -> None: ...


async def run_trial(
    configuration: Configuration,
    items: Sequence[Item],
    capabilities: Capabilities,
    trial: Trial,
    sink: TrialSink,
    target: Target | None = None,
) -> None:
    """Fills in `trial`. A given `target` is asked in place of the configuration's own."""
    plan = plan_trial(configuration, items, capabilities)
    state = TrialState(plan, trial, sink)
    if sink.interrupt.is_set():
        state.end(Stop("interrupted"))
    else:
        await _supervise(_TrialRunner(configuration, items, plan, state, sink), target)
    stop = state.stop or Stop("done")
    trial.ending, trial.message = stop.ending, stop.message or trial.message
    if state.fault:
        with suppress(GoldbenchError, OSError):  # the disk may be full
            state.save()
        raise state.fault
    state.save()


async def _supervise(runner: "_TrialRunner", target: Target | None) -> None:
    state, sink = runner.state, runner.sink
    work = asyncio.create_task(runner.run(target))
    interrupt = asyncio.create_task(sink.interrupt.wait())
    abandon = asyncio.create_task(state.abandon.wait())
    waits: set[asyncio.Task[object]] = {work, interrupt, abandon}
    try:
        while not any(task.done() for task in waits):
            await asyncio.wait(waits, timeout=SHOW_EVERY, return_when=asyncio.FIRST_COMPLETED)
            sink.show(state.live.progress())
        if interrupt.done() and not work.done():
            state.end(Stop("interrupted"))
    finally:
        for task in waits:
            task.cancel()
        await asyncio.wait(waits)
    fault = None if work.cancelled() else work.exception()
    if isinstance(fault, TargetUnavailable):
        state.end(Stop("unreachable", str(fault)))
    elif isinstance(fault, Exception):
        state.fail(fault)


class _TrialRunner:
    def __init__(
        self,
        configuration: Configuration,
        items: Sequence[Item],
        plan: TrialPlan,
        state: TrialState,
        sink: TrialSink,
    ) -> None:
        self.state, self.sink, self._plan = state, sink, plan
        self._configuration, self._items = configuration, items
        self._recorder = Recorder(0, sink.origin, configuration.scenario.prices, state.take)
        state.on_stop.append(self._recorder.close)

    async def run(self, target: Target | None) -> None:
        async with AsyncExitStack() as stack:
            if target is None:
                target = await stack.enter_async_context(connect(self._configuration))
            runner = await self._hire(stack, target)
            await self._run_phases(self._plan.before, target)
            if self._configuration.scenario.cache.mode == "cold":
                await self._run_cold(runner, target)
            else:
                await self._run_step(runner, self._plan.profile)
            await self._run_phases(self._plan.after, target)

    async def _hire(self, stack: AsyncExitStack, target: Target) -> Workers:
        plan = self._plan
        job = Job(
            configuration=self._configuration,
            items=self._items,
            log=plan.log,
            shard=Shard(0, 1, 1 if plan.profile.open else int(plan.profile.peak)),
            max_in_flight=plan.max_in_flight,
            origin=self.sink.origin,
        )
        if plan.workers == 1 and not self._configuration.scenario.load.scheduler:
            return Worker(job, target, self._recorder)
        from bench.load.workers.pool import start_workers

        return await start_workers(stack, job, plan, self.state)

    async def _run_cold(self, runner: Workers, target: Target) -> None:
        state, profile = self.state, self._plan.profile
        if profile.warmup:
            await self._run_step(runner, replace(profile, segments=(), count=None))
        profile = replace(profile, warmup=None)
        left, seconds = profile.count or inf, profile.bounds[-1]
        for round_ in count():
            if state.stop or left <= 0 or seconds <= 0:
                return
            await target.reset()
            if profile.open:
                await self._run_step(runner, profile)
                return
            size, began = int(min(left, len(self._items))), now() + runner.lead_time
            segments = (replace(profile.segments[0], seconds=seconds),)
            await self._run_step(runner, replace(profile, segments=segments, count=size), round_)
            left, seconds = left - size, seconds - (now() - began)

    async def _run_step(self, runner: Workers, profile: LoadProfile, round_: int = 0) -> None:
        state, update = self.state, self._configuration.scenario.cache.update
        if state.stop:
            return
        step = LoopRun(
            profile=profile,
            start=state.clock() + runner.lead_time,
            round=round_,
            requests_left=state.requests_left,
            cost_left=state.cost_left,
        )
        state.open_step(step)
        try:
            with ungrouped():
                async with asyncio.TaskGroup() as group:
                    change = update and group.create_task(self._change_data(update, step))
                    await runner.run(step)
                    if change:
                        change.cancel()
        finally:
            state.close_step()
        if update and state.trial.updated_at is None:
            state.trial.message = (
                "the load ended before cache.update had changed the data. "
                "Lower cache.update.at, or give the load a longer duration."
            )

    async def _change_data(self, update: Update, step: LoopRun) -> None:
        await sleep_until(self.sink.origin + step.start + step.profile.bounds[0] + update.at)
        if not self.state.stop:
            await send_call(self._configuration, update.call)
            self.state.trial.updated_at = self.state.clock()
            self.state.save()

    async def _run_phases(self, phases: list[UncountedPhase], target: Target) -> None:
        state, recorder = self.state, self._recorder
        for phase in phases:
            if state.stop or (state.trial.repeat and not phase.every_repeat):
                continue
            for action in phase.actions:
                if action != "reset":
                    target.prepare(action[1].question)
            state.live = ProgressMeter(phase.name, phase.requests, None)
            actions, cap = iter(phase.actions), RateCap(phase.max_rate) if phase.max_rate else None
            with recorder.sending(state.requests_left, state.cost_left), ungrouped():
                async with asyncio.TaskGroup() as group:
                    for _ in range(phase.users):
                        group.create_task(self._follow(actions, cap, target))

    async def _follow(self, actions: Iterator[Action], cap: RateCap | None, target: Target) -> None:
        recorder = self._recorder
        for action in actions:
            if recorder.closed_at is not None:
                return
            if action == "reset":
                await target.reset()
                continue
            await (recorder.wait_or_stop(cap.wait) if cap else asyncio.sleep(0))
            if ticket := recorder.admit():
                phase, ask = action
                recorder.finish(ticket, ask, await target.ask(ask.question), phase)
