"""Turns the workers' updates into the figures of the live view."""

from collections import Counter, deque
from math import inf
from typing import NamedTuple

from bench.load.recorder import WorkerUpdate
from bench.store.percentile import rank
from bench.store.reply import now
from bench.store.trial import Progress

WINDOW = 2.0  # seconds
SAMPLE = 500  # the replies that the P95 is taken from


class _Reading(NamedTuple):
    moment: float
    worker: int
    ended: int
    cpu: float
    lag: float


class ProgressMeter:
    """One phase. While it is the load, a warm-up's stragglers are left out."""

    def __init__(self, phase: str, planned: int | None, duration: float = inf) -> None:
        self.phase, self._planned, self._duration = phase, planned, duration
        self._began = now()
        self._done = self._errors = 0
        self._in_flight: dict[int, int] = {}
        self._latencies: deque[float] = deque(maxlen=SAMPLE)
        self._recent: deque[_Reading] = deque()

    def add(self, update: WorkerUpdate) -> None:
        counts = update.counted if self.phase == "load" else update.uncounted
        ended = len(counts.latencies) + counts.errors
        self._done += ended + counts.unsent
        self._errors += counts.errors + counts.unsent
        self._in_flight[update.worker] = update.in_flight
        self._latencies += counts.latencies
        self._recent.append(_Reading(now(), update.worker, ended, update.cpu, update.lag))

    def progress(self) -> Progress:
        moment, recent = now(), self._recent
        while recent and recent[0].moment < moment - WINDOW:
            recent.popleft()
        elapsed = moment - self._began
        window = max(0.1, min(WINDOW, elapsed))
        cpu_ms: Counter[int] = Counter()
        for reading in recent:
            cpu_ms[reading.worker] += round(reading.cpu * 1000)
        ordered = sorted(self._latencies)
        return Progress(
            phase=self.phase,
            done=self._done,
            planned=self._planned,
            elapsed=elapsed,
            duration=self._duration if self._duration < inf else None,
            in_flight=sum(self._in_flight.values()),
            errors=self._errors,
            rate=sum(reading.ended for reading in recent) / window,
            p95_ms=ordered[rank(95, len(ordered)) - 1] * 1000 if ordered else None,
            lag_ms=max(reading.lag for reading in recent) * 1000 if recent else None,
            cpu=min(1.0, max(cpu_ms.values()) / 1000 / window) if recent else None,
        )
