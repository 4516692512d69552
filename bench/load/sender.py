"""What happens around every request in one process: the budget, the record, the report."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import thread_time
from typing import Any

import msgspec
from msgspec import Struct, field

from bench.load.health import TICK, Gauge, collect_if_needed, collector_paused
from bench.load.questions import Ask
from bench.records.record import Phase, Record
from bench.records.reply import OUR_FAULTS, Reply, now
from bench.records.trial import Ending, Health
from bench.scenario.schema import Prices

BEAT = 0.1
BATCH_BYTES = 1 << 17  # a larger write would hold up the stamps
REFUSED_STATUSES = (401, 403, 404)


class Tally(Struct):
    """The requests that ended since the last beat. Times are seconds."""

    latencies: list[float] = []  # of replies without error
    ttfts: list[float] = []
    errors: int = 0
    unsent: int = 0


class Stop(Struct, frozen=True):
    ending: Ending
    message: str | None = None


class Beat(Struct, kw_only=True):
    """What a worker has done since its last beat."""

    worker: int
    records: bytes = b""
    sent: int = 0
    cost: float = 0.0
    counted: Tally = field(default_factory=Tally)
    uncounted: Tally = field(default_factory=Tally)
    in_flight: int = 0
    lag: float = 0.0  # the worst of send lag and loop lag
    cpu: float = 0.0  # seconds
    stop: Stop | None = None
    closed_at: float | None = None  # when it stopped sending; in the last beat of a step
    health: Health | None = None


class Sender:
    def __init__(
        self, worker: int, origin: float, prices: Prices | None, report: Callable[[Beat], None]
    ) -> None:
        self.worker, self.origin = worker, origin
        self.gauge = Gauge()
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
        self._beat = Beat(worker=worker)
        self._beat_due = self._cpu = 0.0

    def close(self, stop: Stop | None = None) -> None:
        """Sends no more. Requests in flight go on; tasks that were waiting to send are ended."""
        if self.closed_at is None:
            self.closed_at = now()
            self.gauge.stop_sending()
            for task in self._resting:
                task.cancel()
        if stop:
            self._beat.stop = stop
            self.flush()

    async def rest(self, wait: Callable[..., Awaitable[object]], *arguments: object) -> None:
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
        self._beat.sent += 1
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
        beat, origin = self._beat, self.origin
        tally = beat.counted if phase == "load" else beat.uncounted
        start = reply.sent
        if due is not None:
            if start - due > beat.lag:
                beat.lag = start - due
            start, due = due, due - origin
        if reply.error is None:
            self._answered = True
            tally.latencies.append(reply.end - start)
            if reply.first_text is not None:
                tally.ttfts.append(reply.first_text - start)
        elif reply.error in OUR_FAULTS:
            tally.unsent += 1
        else:
            tally.errors += 1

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
        self._beat.cost += cost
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
        beat, self._beat = self._beat, Beat(worker=self.worker)
        beat.records, beat.in_flight = bytes(self._lines), self.in_flight
        self._lines.clear()
        cpu = thread_time()
        beat.cpu, self._cpu = cpu - self._cpu, cpu
        if last:
            beat.closed_at = (self.closed_at or now()) - self.origin
            beat.health = self.gauge.health(self.worker)
        self._beat_due = now() + BEAT
        self._report(beat)

    @contextmanager
    def sending(self, requests_left: int | None, cost_left: float | None) -> Iterator[None]:
        """Keeps the beat, samples the event loop's lag and stands in for the collector."""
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
            self._beat.lag = max(self._beat.lag, lag)
            if self.gauge.watching:
                self.gauge.note_lag(lag)
            if moment >= self._beat_due:
                self.flush()
            most_in_flight = max(most_in_flight, self.in_flight)
            collect_if_needed(most_in_flight)

        self._cpu, self._beat_due = thread_time(), now() + BEAT
        self.overdue = now() + 2 * TICK
        timer = call_later(TICK, tick, now() + TICK)
        try:
            with collector_paused():
                yield
        finally:
            timer.cancel()
            self.close()
            self.gauge.watching, self.in_flight = False, 0
            self.flush(last=True)
