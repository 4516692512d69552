"""Wakes an open loop on time. An event loop's own timers are up to a millisecond late."""

import asyncio
import ctypes
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from bench.load.eventloop import sleep_until
from bench.store.reply import now

SHORTEST = 0.0002  # requests that are due closer together than this share a wake-up

Timer = Callable[[float], Awaitable[None]]


@contextmanager
def precise_timer() -> Iterator[Timer]:
    """A `sleep_until` for one task: on a kernel timer under Linux, the plain one elsewhere."""
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        descriptor = libc.timerfd_create(time.CLOCK_MONOTONIC, os.O_NONBLOCK | os.O_CLOEXEC)
        if descriptor >= 0:
            timer = _KernelTimer(descriptor, libc.timerfd_settime)
            try:
                yield timer.sleep_until
            finally:
                timer.close()
            return
    yield sleep_until


class _KernelTimer:
    def __init__(self, timer: int, set_time: Callable[..., int]) -> None:
        self._timer, self._set_time = timer, set_time
        self._setting = (ctypes.c_long * 4)()  # an itimerspec: no interval, then the wait
        self._loop = asyncio.get_running_loop()
        self._expired: asyncio.Future[None] = self._loop.create_future()
        self._loop.add_reader(timer, self._on_expiry)

    async def sleep_until(self, moment: float) -> None:
        while (wait := moment - now()) > 0:
            self._setting[2], self._setting[3] = divmod(int(max(wait, SHORTEST) * 1e9), 10**9)
            self._set_time(self._timer, 0, self._setting, None)
            self._expired = self._loop.create_future()
            await self._expired

    def _on_expiry(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._timer, 8)
        if not self._expired.done():
            self._expired.set_result(None)

    def close(self) -> None:
        self._loop.remove_reader(self._timer)
        os.close(self._timer)
