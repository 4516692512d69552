"""Turns one process's replies into records, and hands them over in batches."""

from collections.abc import Callable
from time import thread_time

import msgspec
from msgspec import Struct, field

from bench.load.ask import Ask
from bench.store.record import Record
from bench.store.reply import OUR_FAULTS, Reply, now
from bench.store.trial import Ending, Health

UPDATE_EVERY = 0.1  # seconds
BATCH_BYTES = 1 << 17  # handing over more at once would delay the stamps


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
    unclosed: list[str] = []  # why each session that is left on the service could not be closed
    stop: Stop | None = None
    closed_at: float | None = None  # when it stopped sending; in the last update of a step
    health: Health | None = None


class Recorder:
    def __init__(self, worker: int, origin: float, report: Callable[[WorkerUpdate], None]) -> None:
        self.worker, self.origin, self._report = worker, origin, report
        self.update = WorkerUpdate(worker=worker)  # the next one, filled in as things happen
        self.update_due = now() + UPDATE_EVERY
        self.in_flight = 0
        self._encode = msgspec.json.Encoder().encode_into
        self._lines = bytearray()
        self._cpu = thread_time()

    def record(
        self,
        ask: Ask,
        reply: Reply,
        span: int,
        due: float | None,
        user: int | None = None,
        session_open_ms: float | None = None,
    ) -> None:
        """Also moves the reply's stamps from the process's clock to the run's time."""
        update, origin = self.update, self.origin
        counts = update.counted if ask.phase == "load" else update.uncounted
        start = reply.sent
        if due is not None:
            if start - due > update.lag:
                update.lag = start - due
            start, due = due, due - origin
        if reply.error is None:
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
            phase=ask.phase,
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
        if session := ask.question.session:
            record.conversation = session.id if ask.turns > 1 else None
            record.turn, record.turns, record.canary = ask.turn, ask.turns, ask.canary
            record.session_open_ms = session_open_ms
        self._encode(record, self._lines, -1)
        self._lines += b"\n"
        if len(self._lines) > BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        update, self.update = self.update, WorkerUpdate(worker=self.worker)
        update.records, update.in_flight = bytes(self._lines), self.in_flight
        self._lines.clear()
        cpu = thread_time()
        update.cpu, self._cpu = cpu - self._cpu, cpu
        self.update_due = now() + UPDATE_EVERY
        self._report(update)
