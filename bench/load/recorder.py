"""What happens around every request in one process: the budget, the record, the report."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import thread_time
from typing import Any

import msgspec
from msgspec import Struct, field

from bench.load.health import TICK, HealthMonitor, collect_if_needed, collector_paused
from bench.load.sampler import Ask
from bench.scenario.schema import Prices
from bench.store.record import Phase, Record
from bench.store.reply import OUR_FAULTS, Reply, now
from bench.store.trial import Ending, Health

UPDATE_EVERY = 0.1
BATCH_BYTES = 1 << 17  # a larger write would hold up the stamps
REFUSED_STATUSES = (401, 403, 404)


class Counts(Struct):
    """The requests that ended since the last update. Times are seconds."""

    latencies: list[float] = []  # of replies without error
    ttfts: list[float] = []
    errors: int = 0
    unsent: int = 0


class Stop(Struct, frozen=True):
    ending: Ending
    message: str | None = None


class WorkerUpdate(Struct, kw_only=True):
    """What a worker has done since its last update."""

    worker: int
    records: bytes = b""
    sent: int = 0
    cost: float = 0.0
    counted: Counts = field(default_factory=Counts)
    uncounted: Counts = field(default_factory=Counts)
    in_flight: int = 0
    lag: float = 0.0  # the worst of send lag and loop lag
    cpu: float = 0.0  # seconds
    stop: Stop | None = None
    closed_at: float | None = None  # when it stopped sending; in the last update of a step
    health: Health | None = None


class Recorder:
    def __init__(
        self,
        worker: int,
        origin: float,
        prices: Prices | None,
        report: Callable[[WorkerUpdate], None],
    ) -> None:
        self.worker, self.origin = worker, origin
        self.monitor = HealthMonitor()
        self.in_flight = 0
        self.closed_at: float | None = None
        self.overdue = inf  # past this, the event loop is being starved
        self._prices, self._report = prices, report
        self._requests_left = self._cost_left = inf
        self._tickets = 0
        self._answered = False
        self._resting: set[asyncio.Task[Any]] = set()
        self._encode = msgspec.json.Encoder().encode_into
        self._lines = bytearray()
        self._update = WorkerUpdate(worker=worker)
        self._update_due = self._cpu = 0.0

    def close(self, stop: Stop | None = None) -> None:
        """Sends no more. Requests in flight go on; tasks that were waiting to send are ended."""
        if self.closed_at is None:
            self.closed_at = now()
            self.monitor.stop_sending()
            for task in self._resting:
                task.cancel()
        if stop:
            self._update.stop = stop
            self.flush()

    async def wait_or_stop(
        self, wait: Callable[..., Awaitable[object]], *arguments: object
    ) -> None:
        """Waits to send, unless the sending closes first, which ends the calling task."""
        task = asyncio.current_task()
        if self.closed_at is not None or task is None:
            return
        self._resting.add(task)
        try:
            await wait(*arguments)
        finally:
            self._resting.discard(task)

    def admit(self) -> int:
        """The number of a request that may now be sent, from 1; or 0."""
        if self.closed_at is not None:
            return 0
        if self._requests_left < 1 or self._cost_left <= 0:
            key = "requests" if self._requests_left < 1 else "cost"
            self.close(Stop("budget", f"budget.{key} is spent. Raise it, or plan less load."))
            return 0
        self._requests_left -= 1
        self._update.sent += 1
        self.in_flight += 1
        self._tickets += 1
        return self._tickets

    def finish(
        self,
        ticket: int,
        ask: Ask,
        reply: Reply,
        phase: Phase,
        span: int = 0,
        due: float | None = None,
        user: int | None = None,
    ) -> None:
        """Records a reply. The ticket is 0 for a request that was never admitted."""
        update, origin = self._update, self.origin
        counts = update.counted if phase == "load" else update.uncounted
        start = reply.sent
        if due is not None:
            if start - due > update.lag:
                update.lag = start - due
            start, due = due, due - origin
        if reply.error is None:
            self._answered = True
            counts.latencies.append(reply.end - start)
            if reply.first_text is not None:
                counts.ttfts.append(reply.first_text - start)
        elif reply.error in OUR_FAULTS:
            counts.unsent += 1
        else:
            counts.errors += 1

        reply.sent -= origin
        reply.end -= origin
        if reply.first_text is not None:
            reply.first_text -= origin
        if reply.first_answer is not None:
            reply.first_answer -= origin
        record = Record(
            phase=phase,
            item=ask.item,
            query=ask.query,
            due=due,
            user=user,
            span=span,
            worker=self.worker,
            bypass=ask.question.bypass,
            primed=ask.primed,
            reply=reply,
        )
        self._encode(record, self._lines, -1)
        self._lines.append(10)

        if ticket:
            self.in_flight -= 1
            if self._prices:
                self._charge(reply, self._prices)
            if ticket == 1 and not self._answered:
                self._check_reached(reply)
        if len(self._lines) > BATCH_BYTES:
            self.flush()

    def _charge(self, reply: Reply, prices: Prices) -> None:
        cost = prices.cost(reply.input_tokens or 0, reply.output_tokens or 0)
        self._update.cost += cost
        self._cost_left -= cost
        unknown = (prices.input_per_million and reply.input_tokens is None) or (
            prices.output_per_million and reply.output_tokens is None
        )
        if unknown and reply.error is None and self._cost_left < inf:
            message = (
                "the service gave no token usage, so budget.cost cannot be kept. Use "
                "budget.requests, or point target.reply's input_tokens and output_tokens at it."
            )
            self.close(Stop("budget", message))

    def _check_reached(self, reply: Reply) -> None:
        if reply.error == "connect":
            self.close(Stop("unreachable", f"the first request failed: {reply.detail}"))
        elif reply.status in REFUSED_STATUSES:
            words = (reply.detail or "").removeprefix(f"HTTP {reply.status}").lstrip(": ")
            advice = "target.url and the model" if reply.status == 404 else "the key and its rights"
            message = f"the first request got HTTP {reply.status}; check {advice}. {words}"
            self.close(Stop("unreachable", message.strip()))

    def flush(self, last: bool = False) -> None:
        update, self._update = self._update, WorkerUpdate(worker=self.worker)
        update.records, update.in_flight = bytes(self._lines), self.in_flight
        self._lines.clear()
        cpu = thread_time()
        update.cpu, self._cpu = cpu - self._cpu, cpu
        if last:
            update.closed_at = (self.closed_at or now()) - self.origin
            update.health = self.monitor.health(self.worker)
        self._update_due = now() + UPDATE_EVERY
        self._report(update)

    @contextmanager
    def sending(self, requests_left: int | None, cost_left: float | None) -> Iterator[None]:
        """Keeps the update, samples the event loop's lag and stands in for the collector."""
        self._requests_left = inf if requests_left is None else requests_left
        self._cost_left = inf if cost_left is None else cost_left
        self.closed_at = None
        call_later = asyncio.get_running_loop().call_later
        timer: asyncio.TimerHandle
        most_in_flight = 0

        def tick(expected: float) -> None:
            nonlocal timer, most_in_flight
            moment = now()
            timer = call_later(TICK, tick, moment + TICK)
            self.overdue = moment + 2 * TICK
            lag = max(0.0, moment - expected)
            self._update.lag = max(self._update.lag, lag)
            if self.monitor.watching:
                self.monitor.note_lag(lag)
            if moment >= self._update_due:
                self.flush()
            most_in_flight = max(most_in_flight, self.in_flight)
            collect_if_needed(most_in_flight)

        self._cpu, self._update_due = thread_time(), now() + UPDATE_EVERY
        self.overdue = now() + 2 * TICK
        timer = call_later(TICK, tick, now() + TICK)
        try:
            with collector_paused():
                yield
        finally:
            timer.cancel()
            self.close()
            self.monitor.watching, self.in_flight = False, 0
            self.flush(last=True)
