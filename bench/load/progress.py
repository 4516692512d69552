"""Turns the workers' updates into a glance for the live view."""

from collections import Counter, deque

from bench.load.recorder import WorkerUpdate
from bench.store.percentile import rank
from bench.store.reply import now
from bench.store.trial import Progress

LATELY = 2.0  # seconds
SAMPLE = 500  # the replies that the P95 is taken from


class ProgressMeter:
    """One phase. While it is the load, a warm-up's stragglers are left out."""

    def __init__(self, phase: str, planned: int | None, duration: float | None) -> None:
        self.phase, self._planned, self._duration = phase, planned, duration
        self._began = now()
        self._done = self._errors = 0
        self._in_flight: dict[int, int] = {}
        self._latencies: deque[float] = deque(maxlen=SAMPLE)
        self._recent: deque[tuple[float, int, int, float, float]] = deque()

    def add(self, update: WorkerUpdate) -> None:
        counts = update.counted if self.phase == "load" else update.uncounted
        ended = len(counts.latencies) + counts.errors
        self._done += ended + counts.unsent
        self._errors += counts.errors + counts.unsent
        self._in_flight[update.worker] = update.in_flight
        self._latencies += counts.latencies
        self._recent.append((now(), update.worker, ended, update.cpu, update.lag))

    def progress(self) -> Progress:
        moment, recent = now(), self._recent
        while recent and recent[0][0] < moment - LATELY:
            recent.popleft()
        elapsed = moment - self._began
        window = max(0.1, min(LATELY, elapsed))
        cpu_ms: Counter[int] = Counter()
        for _, worker, _, cpu, _ in recent:
            cpu_ms[worker] += round(cpu * 1000)
        ordered = sorted(self._latencies)
        return Progress(
            phase=self.phase,
            done=self._done,
            planned=self._planned,
            elapsed=elapsed,
            duration=self._duration,
            in_flight=sum(self._in_flight.values()),
            errors=self._errors,
            rate=sum(row[2] for row in recent) / window,
            p95_ms=ordered[rank(95, len(ordered)) - 1] * 1000 if ordered else None,
            lag_ms=max(row[4] for row in recent) * 1000 if recent else None,
            cpu=min(1.0, max(cpu_ms.values()) / 1000 / window) if recent else None,
        )
