"""How hard a worker is working, so that its own delays are not taken for the service's."""

import asyncio
import gc
import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import thread_time

from bench.load.recorder import Recorder
from bench.store.percentile import rank
from bench.store.reply import now
from bench.store.trial import SHORTEST_STALL_MS, Health, Stall

TICK = 0.01  # seconds between two samples of the event loop's lag
MOST_STALLS = 200
GARBAGE_ALLOWED = 20_000  # objects, beyond those of the requests in flight
OBJECTS_A_REQUEST = 150


class HealthMonitor:
    """The event loop's CPU while counted load is sent, and its lag until that load has ended."""

    def __init__(self) -> None:
        self._watching = False
        self._since: tuple[float, float] | None = None
        self._cpu = self._seconds = 0.0
        self._lags: Counter[float] = Counter()
        self._stalls: list[tuple[float, float, float]] = []  # a heap of (ms, end, CPU ms)
        self._unlisted_ms = self._cpu_at_tick = 0.0

    def start(self) -> None:
        self._watching, self._since = True, (now(), thread_time())
        self._cpu_at_tick = thread_time()

    def stop_sending(self) -> None:
        """A long, idle wait for the last replies must not thin out the CPU figure."""
        if self._since:
            self._seconds += now() - self._since[0]
            self._cpu += thread_time() - self._since[1]
            self._since = None

    @contextmanager
    def ticking(self, recorder: Recorder) -> Iterator[None]:
        """Each tick samples the lag, sends an update that is due, and collects garbage if needed.

        The collector is otherwise off: its pauses would be most of the TTFT tail at 1,000 streams.
        """
        call_later = asyncio.get_running_loop().call_later
        timer: asyncio.TimerHandle
        due: float
        most_in_flight = 0  # never falls, since connections outlive their requests

        def tick() -> None:
            nonlocal timer, due, most_in_flight
            moment = now()
            lag = max(0.0, moment - due)
            timer, due = call_later(TICK, tick), moment + TICK
            recorder.update.lag = max(recorder.update.lag, lag)
            if self._watching:
                self.note_lag(lag, moment)
            if moment >= recorder.update_due:
                recorder.flush()
            most_in_flight = max(most_in_flight, recorder.in_flight)
            if gc.get_count()[0] > GARBAGE_ALLOWED + OBJECTS_A_REQUEST * most_in_flight:
                gc.collect()  # failed requests leave cycles

        timer, due = call_later(TICK, tick), now() + TICK
        collecting = gc.isenabled()
        gc.disable()
        gc.freeze()
        try:
            yield
        finally:
            timer.cancel()
            self._watching = False
            gc.unfreeze()
            if collecting:
                gc.enable()

    def note_lag(self, seconds: float, moment: float) -> None:
        """Called at each tick, with how late it came, and when."""
        before, self._cpu_at_tick = self._cpu_at_tick, thread_time()
        if seconds * 1000 >= SHORTEST_STALL_MS:
            cpu = min(seconds, self._cpu_at_tick - before)
            heapq.heappush(self._stalls, (seconds * 1000, moment, cpu * 1000))
            if len(self._stalls) > MOST_STALLS:
                self._unlisted_ms = heapq.heappop(self._stalls)[0]
        # A stall also hides the ticks that were due during it.
        for missed in range(int(seconds / TICK) + 1):
            ms = (seconds - missed * TICK) * 1000
            self._lags[round(ms, 1 if ms < 100 else 0)] += 1

    def health(self, worker: int, origin: float = 0.0) -> Health | None:
        if not self._seconds:
            return None
        health = Health(worker=worker, cpu=min(1.0, self._cpu / self._seconds))
        stalls = [
            Stall(round(end - origin, 4), round(ms, 1), round(cpu, 1))
            for ms, end, cpu in self._stalls
        ]
        health.stalls = sorted(stalls, key=lambda stall: stall.end)
        health.unlisted_stall_ms = round(self._unlisted_ms, 1)
        left = rank(99, self._lags.total())
        for ms, times in sorted(self._lags.items()):
            if left > 0:
                health.loop_lag_p99_ms = ms
            left -= times
            health.loop_lag_max_ms = ms
        return health
