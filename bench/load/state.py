"""A running trial's records, spans, budget and ending, kept from every worker's updates."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from bench.load.budget import BudgetLeft
from bench.load.guards import ACCURACY, AbortIf, MustHold
from bench.load.plan import TrialPlan
from bench.load.profile import LoadStep
from bench.load.progress import ProgressMeter
from bench.load.recorder import Stop, WorkerUpdate
from bench.scenario.condition import Condition
from bench.store.reply import now
from bench.store.trial import Progress, Span, Trial

SAVE_EVERY = 5.0  # seconds; only `sent` and `cost` wait that long
ABANDONING = ("interrupted", "unreachable", "fault")  # other endings wait for replies in flight


@dataclass(frozen=True, kw_only=True)
class TrialSink:
    origin: float  # the reading of `now()` at which the run's time is zero
    write: Callable[[bytes], None]  # whole JSONL records; may raise GoldbenchError
    save: Callable[[Trial], None]  # call it whenever the trial changes
    show: Callable[[Progress], None]
    interrupt: asyncio.Event
    budget: BudgetLeft  # as the trial starts
    must_hold: tuple[Condition, ...] = ()  # the trial ends as hopeless once one of them cannot
    watch: Callable[[bytes], Stop | None] = lambda records: None  # the caller's own guard


class TrialState:
    def __init__(self, plan: TrialPlan, trial: Trial, sink: TrialSink) -> None:
        self.trial, self.sink, self._profile = trial, sink, plan.profile
        self.live = ProgressMeter("starting", None)
        self.stop: Stop | None = None
        self.fault: Exception | None = None
        self.on_stop: list[Callable[[], None]] = []
        self.abandon = asyncio.Event()
        self._guards: list[AbortIf | MustHold] = [
            AbortIf(c) for c in plan.abort_if if c.metric != ACCURACY
        ]
        if planned := plan.profile.count:
            self._guards += [MustHold(c, planned) for c in sink.must_hold if MustHold.can_watch(c)]
        self._step: LoadStep | None = None
        self._bounds: list[float] = []  # of the step's spans, in the run's time
        self._stopped_at = self._closed_at = self._saved_at = self.clock()

    def clock(self) -> float:
        return now() - self.sink.origin

    @property
    def budget(self) -> BudgetLeft:
        return self.sink.budget.after(self.trial.sent, self.trial.cost)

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

    def take(self, update: WorkerUpdate) -> None:
        """Called from timers and from senders, so a fault is kept to be raised later."""
        trial = self.trial
        trial.sent += update.sent
        trial.cost += update.cost
        if update.unclosed:
            trial.unclosed += len(update.unclosed)
            trial.why_unclosed = trial.why_unclosed or update.unclosed[0]
        if update.health:
            others = [health for health in trial.health if health.worker != update.worker]
            trial.health = sorted([*others, update.health], key=lambda health: health.worker)
        if update.closed_at is not None:
            self._closed_at = max(self._closed_at, update.closed_at)
        if update.stop:
            self.end(update.stop)
        if self.fault:
            return
        try:
            self.follow_clock()
            if update.records:
                self.sink.write(update.records)
        except Exception as fault:
            self.fail(fault)
        self.live.add(update)
        # A guard has nothing left to stop once the last of the load is in.
        if self.stop is None and update.closed_at is None:
            for guard in self._guards:
                if stop := guard.check(update, self.clock()):
                    self.end(stop)
            if stop := self.sink.watch(update.records):
                self.end(stop)

    def open_step(self, step: LoadStep) -> None:
        self._step, self._closed_at = step, step.start
        self._bounds = [step.start + bound for bound in step.profile.bounds]
        if warmup := step.profile.warmup:
            planned = warmup.arrivals if step.profile.open else None
            self.live = ProgressMeter("warmup", planned, warmup.seconds)
        self.follow_clock()

    def close_step(self) -> None:
        step, self._step = self._step, None
        if step is None:
            return
        # A worker that died or was abandoned has not said when it stopped.
        closed = self._closed_at
        if self.abandon.is_set() or (self.stop and self.stop.ending == "worker_died"):
            closed = max(closed, self._stopped_at)
        self._mark_spans(step, closed)
        spans = self.trial.spans
        while len(spans) > step.cold_pass and spans[-1].start > closed:
            spans.pop()  # its time came only while the last replies were awaited
        for span, end in zip(self.trial.spans[step.cold_pass :], self._bounds[1:], strict=False):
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

    def _mark_spans(self, step: LoadStep, moment: float) -> bool:
        """Adds the spans that have begun by this moment, and says whether there were any."""
        spans, known = self.trial.spans, len(self.trial.spans)
        for index in range(known - step.cold_pass, len(step.profile.segments)):
            segment, start = step.profile.segments[index], self._bounds[index]
            if start > moment:
                break
            if index:
                spans[-1].end = start
            elif not spans:
                self.live = ProgressMeter("load", self._profile.count, self._profile.seconds)
            spans.append(Span(start=start, stage=segment.name, ramp=segment.first != segment.last))
        return len(spans) > known

    def save(self) -> None:
        self._saved_at = self.clock()
        self.sink.save(self.trial)
