"""Progress while the load runs.

`show` is called on the load's event loop, so it only hands a snapshot to a thread, which is the
one to wait if the terminal stalls. The two lines are drawn by hand because a frame of rich's
holds the interpreter for over a millisecond, which would show in the stamps.
"""

import os
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from time import monotonic
from typing import Self, TextIO

from bench.store.trial import Progress
from bench.text.escape import escape_controls, one_line

PLAIN_EVERY_S = 10.0
BUSY_CPU, BUSY_LAG_MS = 0.85, 10.0

_ERASE = "\r\x1b[J"
_NO_WRAP, _WRAP, _UP = "\x1b[?7l", "\x1b[?7h", "\r\x1b[A"
_RED, _YELLOW, _CYAN, _DIM = "31", "33", "36", "2"
_PHASES = {"load": "", "warmup": "warm-up", "prime": "priming", "exact": "exact search"}


class LiveView:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._redraws = stream.isatty() and _moves_cursor()
        self._coloured = self._redraws and not os.environ.get("NO_COLOR")
        self._stroke = "━─" if "utf" in (stream.encoding or "").lower() else "#-"
        self._queue: SimpleQueue[str | Progress | None] = SimpleQueue()
        self._writer = Thread(target=self._write_queued, name="live-view", daemon=True)
        self._drawing = False
        self._counter = self._name = ""
        self._seconds_after: float | None = None
        self._last_line = monotonic()

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put("")  # erases the last frame
        self._queue.put(None)
        self._writer.join()

    def say(self, message: str) -> None:
        """Prints a line that stays."""
        self._queue.put(escape_controls(message) + "\n")

    def begin(self, name: str, number: int, total: int | None, seconds_after: float | None) -> None:
        """A trial starts. `seconds_after` is the time planned after it, where that is known."""
        self._counter = f"[{number}/{total}]" if total else f"[{number}]"
        self._name, self._seconds_after = one_line(name, 200), seconds_after
        self._last_line = monotonic()
        if not self._redraws:
            self.say(f"{self._counter} {self._name}")

    def show(self, progress: Progress) -> None:
        due = self._redraws or monotonic() - self._last_line >= PLAIN_EVERY_S
        if due and not self._drawing:
            self._drawing, self._last_line = True, monotonic()
            self._queue.put(progress)

    def _write_queued(self) -> None:
        while (queued := self._queue.get()) is not None:
            with suppress(OSError, UnicodeError):  # a closed terminal must not end the run
                if isinstance(queued, str):
                    self._write(queued)
                elif self._redraws:
                    self._draw(queued)
                else:
                    readings = (text for text, _ in _readings(queued))
                    self._write(f"  {', '.join([self._standing(queued), *readings])}\n")
            if isinstance(queued, Progress):
                self._drawing = False

    def _draw(self, progress: Progress) -> None:
        columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        length = min(24, columns // 5)
        filled = round(length * (_share_done(progress) or 0))
        bar = self._paint(self._stroke[0] * filled, _CYAN)
        bar += self._paint(self._stroke[1] * (length - filled), _DIM)
        top = f"{self._counter} {bar} {self._standing(progress)}  {self._paint(self._name, _DIM)}"

        readings = _readings(progress)
        while len(readings) > 1 and sum(len(text) + 2 for text, _ in readings) > columns + 1:
            calm = [reading for reading in readings if not reading[1]]
            readings.remove((calm or readings)[-1])
        bottom = "  ".join(self._paint(*reading) for reading in readings)
        # The terminal clips long lines, and the cursor rests where the next frame starts.
        self._write(f"{_NO_WRAP}{top}\n{bottom}{_WRAP}{_UP}")

    def _standing(self, progress: Progress) -> str:
        phase = _PHASES.get(progress.phase, progress.phase.replace("_", " "))
        share = _share_done(progress)
        text = (
            f"{phase} {progress.done:,} done" if share is None else f"{phase} {int(share * 100)}%"
        )
        if share:
            left = progress.elapsed * (1 - share) / share
            text += f", {_clock(left)} left" if left else ", finishing"
            if self._seconds_after and progress.phase == "load":
                text += f" ({_clock(left + self._seconds_after)} in all)"
        return text.lstrip()

    def _paint(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}\x1b[0m" if self._coloured and colour else text

    def _write(self, text: str) -> None:
        self._stream.write(_ERASE + text if self._redraws else text)
        self._stream.flush()


def _moves_cursor() -> bool:
    if sys.platform == "win32":  # the old console prints escape codes instead of obeying them
        return "WT_SESSION" in os.environ or "TERM_PROGRAM" in os.environ
    return os.environ.get("TERM") != "dumb"


def _share_done(progress: Progress) -> float | None:
    """By requests or by time, whichever will end the phase first."""
    bounds = (progress.done, progress.planned), (progress.elapsed, progress.duration)
    return max((min(1.0, done / whole) for done, whole in bounds if whole), default=None)


def _readings(progress: Progress) -> list[tuple[str, str]]:
    """Each with its colour, the most useful first."""
    p95, cpu, lag = progress.p95_ms, progress.cpu, progress.lag_ms
    readings = [
        (f"{progress.rate:,.1f}/s", ""),
        ("P95 -" if p95 is None else f"P95 {p95:,.{1 if p95 < 10 else 0}f} ms", ""),
        (f"errors {progress.errors:,}", _RED if progress.errors else ""),
    ]
    if progress.scoring_failed:
        readings.append(("accuracy NOT WATCHED: its process ended", _YELLOW))
    elif progress.accuracy is not None:
        readings.append((f"accuracy {progress.accuracy:.0%}", ""))
    readings.append((f"in flight {progress.in_flight:,}", ""))
    health = [] if cpu is None else [f"CPU {cpu:.0%}"]
    health += [] if lag is None else [f"lag {lag:,.1f} ms"]
    if health:
        busy = (cpu or 0) >= BUSY_CPU or (lag or 0) >= BUSY_LAG_MS
        text = f"generator {'STRAINED' if busy else 'ok'} ({', '.join(health)})"
        readings.append((text, _YELLOW if busy else ""))
    return readings


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
