"""Ctrl-C, SIGTERM and SIGHUP, which all mean the same: stop in good order."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # every command imports this module, and `--help` must stay quick
    from asyncio import AbstractEventLoop, Event

# `timeout`, `make` and a closing shell pass on a signal that the process group also gets.
_SAME_SIGNAL_S = 0.5


def termination_signals() -> list[signal.Signals]:
    """SIGTERM, and SIGHUP unless it is ignored, as under `nohup`."""
    hangup = getattr(signal, "SIGHUP", None)  # Windows has none
    if hangup is None or signal.getsignal(hangup) == signal.SIG_IGN:
        return [signal.SIGTERM]
    return [signal.SIGTERM, hangup]


@contextmanager
def catching_signals(interrupt: "Event", loop: "AbstractEventLoop") -> Iterator[None]:
    """A signal sets the event. One that comes while it is still set acts as it usually would."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    last = -inf
    pending = False  # the event loop has not yet heard of it, and may be stuck in a user's function

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def deliver() -> None:
        nonlocal pending
        pending = False
        interrupt.set()

    def stop(number: int, frame: object) -> None:
        nonlocal last, pending
        if monotonic() - last < _SAME_SIGNAL_S:
            return
        last = monotonic()
        if pending or interrupt.is_set():
            restore()
            signal.raise_signal(number)
        pending = True
        loop.call_soon_threadsafe(deliver)

    numbers = [signal.SIGINT, *termination_signals()]
    earlier = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        restore()
