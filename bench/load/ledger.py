"""Keeps a trial's books: records, spans, budget and ending, from the beats of every worker."""

import asyncio
from collections.abc import Callable
from math import isfinite

from bench.load.control import Control
from bench.load.guards import AbortIf, MustHold
from bench.load.live import Live
from bench.load.plan import TrialPlan
from bench.load.sender import Beat, Stop
from bench.load.step import Step
from bench.records.reply import now
from bench.records.trial import Span, Trial

SAVE_EVERY = 5.0  # seconds; only `sent` and `cost` wait that long
ABANDONING = ("interrupted", "unreachable", "fault")  # other endings wait for replies in flight


class Ledger:
    def __init__(self, plan: TrialPlan, trial: Trial, control: Control) -> None:
        self.trial, self._control, self._shape = trial, control, plan.shape
        self.live = Live("starting", None, None)
        self.stop: Stop | None = None
        self.fault: Exception | None = None
        self.on_stop: list[Callable[[], None]] = []
        self.abandon = asyncio.Event()
        self._guards: list[AbortIf | MustHold] = [AbortIf(c) for c in plan.abort_if]
        if planned := plan.shape.count:
            self._guards += [
                MustHold(c, planned) for c in control.must_hold if MustHold.can_watch(c)
            ]
        self._step: Step | None = None
        self._bounds: list[float] = []  # of the step's spans, in the run's time
        self._stopped_at = self._closed_at = self._saved_at = self.clock()

    def clock(self) -> float:
        return now() - self._control.origin

    @property
    def requests_left(self) -> int | None:
        left = self._control.requests_left
        return None if left is None else max(0, left - self.trial.sent)

    @property
    def cost_left(self) -> float | None:
        left = self._control.cost_left
        return None if left is None else left - self.trial.cost

    def end(self, stop: Stop) -> None:
        """The first reason stands, unless a later one abandons the requests in flight."""
        abandons = stop.ending in ABANDONING and not self.abandon.is_set()
        first = self.stop is None
        if first or abandons:
            self.stop = stop
        if abandons:
            self.abandon.set()
        if first:
            self._stopped_at = self.clock()
        # Each worker spends its own share of the budget to the end.
        if stop.ending != "budget":
            for close in self.on_stop:
                close()

    def fail(self, fault: Exception) -> None:
        self.fault = self.fault or fault
        self.end(Stop("fault", str(fault)))

    def take(self, beat: Beat) -> None:
        """Called from timers and from senders, so a fault is kept to be raised later."""
        trial = self.trial
        trial.sent += beat.sent
        trial.cost += beat.cost
        if beat.health:
            others = [health for health in trial.health if health.worker != beat.worker]
            trial.health = sorted([*others, beat.health], key=lambda health: health.worker)
        if beat.closed_at is not None:
            self._closed_at = max(self._closed_at, beat.closed_at)
        if beat.stop:
            self.end(beat.stop)
        if self.fault:
            return
        try:
            self.follow_clock()
            if beat.records:
                self._control.write(beat.records)
        except Exception as fault:
            self.fail(fault)
        self.live.add(beat)
        # A guard has nothing left to stop once the last of the load is in.
        for guard in self._guards if self.stop is None and beat.closed_at is None else ():
            if stop := guard.check(beat, self.clock()):
                self.end(stop)

    def open_step(self, step: Step) -> None:
        self._step, self._closed_at = step, step.start
        self._bounds = [step.start + bound for bound in step.shape.bounds]
        if step.shape.warmup:
            warmup = step.shape.warmup
            self.live = Live("warmup", warmup.arrivals if step.shape.open else None, warmup.seconds)
        self.follow_clock()

    def close_step(self) -> None:
        step, self._step = self._step, None
        if step is None:
            return
        # A worker that died or was abandoned has not said when it stopped.
        closed = max(self._closed_at, self._stopped_at if self.abandon.is_set() else 0.0)
        if self.stop and self.stop.ending == "worker_died":
            closed = max(closed, self._stopped_at)
        self._mark_spans(step, closed)
        spans = self.trial.spans
        while len(spans) > step.round and spans[-1].start > closed:
            spans.pop()  # its time came only while the last replies were awaited
        for span, end in zip(self.trial.spans[step.round :], self._bounds[1:], strict=False):
            span.end = max(span.start, min(end, closed))
        self.save()

    def follow_clock(self) -> None:
        """Saves each span before any record of it is written."""
        moment = self.clock()
        changed = False
        if self._step:
            # Once the sending has stopped for good, no later stage begins.
            halted = self.stop is not None and self.stop.ending != "budget"
            changed = self._mark_spans(self._step, self._stopped_at if halted else moment)
        if changed or moment > self._saved_at + SAVE_EVERY:
            self.save()

    def _mark_spans(self, step: Step, moment: float) -> bool:
        spans, legs, changed = self.trial.spans, step.shape.legs, False
        while (index := len(spans) - step.round) < len(legs) and self._bounds[index] <= moment:
            if index:
                spans[-1].end = self._bounds[index]
            elif not spans:
                seconds = self._shape.bounds[-1] - self._shape.bounds[0]
                self.live = Live("load", self._shape.count, seconds if isfinite(seconds) else None)
            leg = legs[index]
            spans.append(
                Span(start=self._bounds[index], stage=leg.name, ramp=leg.first != leg.last)
            )
            changed = True
        return changed

    def save(self) -> None:
        self._saved_at = self.clock()
        self._control.save(self.trial)
