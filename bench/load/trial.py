"""Runs every phase of one trial, in order."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from itertools import groupby
from math import inf
from typing import Protocol

from msgspec.structs import replace

from bench.errors import GoldbenchError, TargetUnavailable
from bench.load.ask import Ask
from bench.load.cache_probe import Barrier
from bench.load.closed_loop import RateCap
from bench.load.eventloop import run_until, sleep_until, task_group
from bench.load.phases import UncountedPhase
from bench.load.plan import TrialPlan
from bench.load.profile import LoadProfile, LoadStep
from bench.load.progress import ProgressMeter
from bench.load.recorder import Recorder, Stop
from bench.load.sender import Sender, pause_after
from bench.load.state import TrialSink, TrialState
from bench.load.synthetic import Calibration
from bench.load.workers.pool import start_workers
from bench.load.workers.worker import Worker
from bench.scenario.auth import Token
from bench.scenario.load import Update
from bench.store.reply import now
from bench.store.trial import Trial
from bench.targets.connect import connect
from bench.targets.http.calls import send_call
from bench.targets.target import Target
from bench.text.language import _

SHOW_EVERY = 0.3  # seconds
TOKEN_EVERY = 0.05  # seconds between looks at the token


class Workers(Protocol):
    """One worker in this process, or a pool of them elsewhere."""

    lead_time: float  # seconds that it needs between hearing of a step and starting it

    async def run(self, step: LoadStep) -> None: ...

    def use_token(self, token: Token) -> None: ...


async def run_trial(
    plan: TrialPlan, trial: Trial, sink: TrialSink, target: Target | None = None
) -> None:
    """Fills in `trial`. A given `target` is asked in place of the configuration's own."""
    state = TrialState(plan, trial, sink)
    watcher = asyncio.create_task(_show_until_interrupted(state))
    try:
        await run_until(_connect_and_run(plan, state, target), state.abandon)
    except TargetUnavailable as error:
        state.end(Stop("unreachable", str(error)))
    except Exception as fault:
        state.fail(fault)
    finally:
        watcher.cancel()
    sink.show(state.live.progress())
    stop = state.stop or Stop("done")
    trial.ending, trial.message = stop.ending, stop.message or trial.message
    if state.fault:
        with suppress(GoldbenchError, OSError):  # the disk may be full
            state.save()
        raise state.fault
    state.save()


async def _show_until_interrupted(state: TrialState) -> None:
    while not state.sink.interrupt.is_set():
        try:
            async with asyncio.timeout(SHOW_EVERY):
                await state.sink.interrupt.wait()
        except TimeoutError:
            state.sink.show(state.live.progress())
    state.end(Stop("interrupted"))


async def _connect_and_run(plan: TrialPlan, state: TrialState, target: Target | None) -> None:
    async with AsyncExitStack() as stack:
        target = target or await stack.enter_async_context(connect(plan.configuration))
        sender = Sender(target, Recorder(0, state.sink.origin, state.take), plan.scenario.prices)
        state.on_stop.append(sender.close)
        workers: Workers
        if plan.workers == 1 and not plan.scenario.load.scheduler:
            workers = Worker(plan, plan.shard(0, 1), sender)
        else:
            workers = await start_workers(stack, plan, state)
        if token := plan.configuration.token:
            stack.callback(asyncio.create_task(_follow_token(token, workers, state)).cancel)
        await _TrialRunner(plan, state, sender, workers).run()


async def _follow_token(token: Token, workers: Workers, state: TrialState) -> None:
    """Passes on each renewal, and ends the trial before the service would refuse the token."""
    shared = None
    while not token.failure:
        if token.value != shared:
            shared = token.value
            workers.use_token(token)
        await asyncio.sleep(TOKEN_EVERY)
    state.end(Stop("sign_in_failed", token.failure))


class _TrialRunner:
    """The workers send the load. Uncounted phases and resets are sent from this process."""

    def __init__(self, plan: TrialPlan, state: TrialState, sender: Sender, workers: Workers):
        self._plan, self._state, self._sender, self._workers = plan, state, sender, workers
        wanted = plan.scenario.golden.synthetic
        self._calibration = Calibration(wanted, plan.scenario.seed) if wanted else None
        sender.prompts = self._calibration.prompts if self._calibration else None

    async def run(self) -> None:
        for phase in self._plan.before:
            await self._run_phase(phase)
        profile, rules = self._plan.profile, self._plan.scenario.cache.rules
        if profile.warmup and (rules.resets_each_pass or rules.starts_empty):
            await self._run_step(replace(profile, segments=(), count=None, conversations=None))
            profile = replace(profile, warmup=None)
        if rules.starts_empty and not self._state.stop:
            await self._sender.target.reset()
        if rules.resets_each_pass:
            await self._run_cold_passes(profile)
        else:
            await self._run_step(profile)
        for phase in self._plan.after:
            await self._run_phase(phase)

    async def _run_cold_passes(self, profile: LoadProfile) -> None:
        requests_left, seconds_left, number = profile.count or inf, profile.bounds[-1], 0
        while requests_left > 0 and seconds_left > 0 and not self._state.stop:
            await self._sender.target.reset()
            if profile.open:  # the plan has made sure that it is one pass at most
                await self._run_step(profile)
                return
            passes = self._plan.passes
            size = passes.turns(number + 1) - passes.turns(number)
            starts = passes.conversations(number + 1) - passes.conversations(number)
            segment = replace(profile.segments[0], seconds=seconds_left)
            one_pass = replace(profile, segments=(segment,), count=size, conversations=starts)
            if requests_left < size:
                one_pass = replace(one_pass, count=int(requests_left), conversations=None)
            began = now() + self._workers.lead_time
            await self._run_step(one_pass, number)
            requests_left -= size
            seconds_left -= now() - began
            number += 1

    async def _run_step(self, profile: LoadProfile, cold_pass: int = 0) -> None:
        state = self._state
        update = self._plan.scenario.cache.update if profile.segments else None
        if state.stop:
            return
        start = state.clock() + self._workers.lead_time
        step = LoadStep(profile, start, cold_pass, state.budget, self._sender.prompts)
        state.open_step(step)
        try:
            async with task_group() as group:
                change = update and group.create_task(self._change_data(update, step))
                await self._workers.run(step)
                if change:
                    change.cancel()
        finally:
            state.close_step()
        if update and state.trial.updated_at is None:
            state.trial.message = _(
                "the load ended before cache.update had changed the data. "
                "Lower cache.update.at, or give the load a longer duration."
            )

    async def _change_data(self, update: Update, step: LoadStep) -> None:
        state = self._state
        await sleep_until(state.sink.origin + step.start + step.profile.bounds[0] + update.at)
        if not state.stop:
            await send_call(self._plan.configuration, update.call)
            state.trial.updated_at = state.clock()
            state.save()

    async def _run_phase(self, phase: UncountedPhase) -> None:
        state, sender = self._state, self._sender
        if state.stop or (state.trial.repeat and not phase.every_repeat):
            return
        for ask in phase.asks:
            sender.target.prepare(ask.question)
        state.live = ProgressMeter(phase.name, phase.requests)
        cap = RateCap(phase.max_rate) if phase.max_rate else None
        async with sender.sending(state.budget):
            for barrier, actions in groupby(phase.actions, lambda a: isinstance(a, Barrier) and a):
                if sender.closed_at is not None:
                    return
                if barrier is Barrier.RESET:
                    await sender.target.reset()
                asks = iter([action for action in actions if isinstance(action, Ask)])
                async with task_group() as group:
                    for _user in range(phase.users):
                        group.create_task(self._perform(asks, cap))

    async def _perform(self, asks: Iterator[Ask], cap: RateCap | None) -> None:
        """One user's share of a phase. The users take their questions from the same iterator."""
        sender, calibration = self._sender, self._calibration
        followup = None
        while sender.closed_at is None and (ask := followup or next(asks, None)):
            if calibration and calibration.is_needless(ask):
                return
            await (sender.wait_or_stop(cap.wait) if cap else asyncio.sleep(0))
            if sender.admit():
                reply, followup = await sender.send(ask)
                if calibration:
                    calibration.learn(ask, reply)
                    sender.prompts = calibration.prompts
                await sender.wait_or_stop(sleep_until, now() + pause_after(reply))
