"""How hard a worker is working, so that its own delays are not taken for the service's."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import thread_time

from bench.store.percentile import rank
from bench.store.reply import now
from bench.store.trial import Health

TICK = 0.01
GARBAGE_ALLOWED = 20_000  # objects, beyond those of the requests in flight
OBJECTS_A_REQUEST = 150


class HealthMonitor:
    """The event loop's CPU while counted load is sent, and its lag until that load has ended."""

    def __init__(self) -> None:
        self.watching = False
        self._since: tuple[float, float] | None = None
        self._cpu = self._seconds = 0.0
        self._lags: Counter[float] = Counter()

    def start(self) -> None:
        self.watching, self._since = True, (now(), thread_time())

    def stop_sending(self) -> None:
        """A long, idle wait for the last replies must not thin out the CPU figure."""
        if self._since:
            self._seconds += now() - self._since[0]
            self._cpu += thread_time() - self._since[1]
            self._since = None

    def note_lag(self, seconds: float) -> None:
        # A stall also hides the ticks that were due during it.
        for missed in range(int(seconds / TICK) + 1):
            ms = (seconds - missed * TICK) * 1000
            self._lags[round(ms, 1 if ms < 100 else 0)] += 1

    def health(self, worker: int) -> Health | None:
        if not self._seconds:
            return None
        health = Health(worker=worker, cpu=min(1.0, self._cpu / self._seconds))
        left = rank(99, self._lags.total())
        for ms, times in sorted(self._lags.items()):
            if left > 0:
                health.loop_lag_p99_ms = ms
            left -= times
            health.loop_lag_max_ms = ms
        return health


@contextmanager
def collector_paused() -> Iterator[None]:
    """The collector's pauses would be most of the TTFT tail at a thousand streams."""
    was_enabled = gc.isenabled()
    gc.disable()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        if was_enabled:
            gc.enable()


def collect_if_needed(most_in_flight: int) -> None:
    """Failed requests leave cycles. The count is of objects made and not yet freed.

    Connections outlive their requests, so the allowance must not shrink as a load drains.
    """
    if gc.get_count()[0] > GARBAGE_ALLOWED + OBJECTS_A_REQUEST * most_in_flight:
        gc.collect()
