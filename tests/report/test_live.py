import io
import os
import re
import threading

import pytest
from msgspec.structs import replace

from bench.report import live
from bench.report.live import LiveView
from bench.store.trial import Progress

PROGRESS = Progress(
    phase="load", done=300, planned=None, elapsed=15, duration=60, in_flight=8, errors=2,
    rate=41.25, p95_ms=212.4, lag_ms=0.4, cpu=0.12,
)  # fmt: skip


@pytest.fixture
def on_terminal(monkeypatch):
    """What a pseudo-terminal of some width receives while one frame is shown."""
    termios = pytest.importorskip("termios")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def show(progress, columns=100):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        with open(theirs, "w", encoding="utf-8") as stream, open(ours, "rb", 0) as screen:
            with LiveView(stream) as view:
                view.begin("users 8\x1b[2J", 2, 12, 120)
                view.show(progress)
            print("end", file=stream, flush=True)
            seen = b""
            while b"end" not in seen:
                seen += screen.read(4096)
        return seen.decode()

    return show


def test_a_frame_has_progress_time_left_and_the_readings(on_terminal):
    seen = on_terminal(PROGRESS)
    assert "25%, 0:45 left (2:45 in all)" in seen
    for reading in ("[2/12]", "41.2/s", "P95 212 ms", "errors 2", "in flight 8", "generator ok"):
        assert reading in seen
    assert "\x1b[2J" not in seen
    assert seen.endswith("\r\x1b[Jend\r\n")


def test_no_color_is_obeyed(on_terminal, monkeypatch):
    colour = re.compile(r"\x1b\[\d+m")
    assert colour.search(on_terminal(PROGRESS))
    monkeypatch.setenv("NO_COLOR", "1")
    assert not colour.search(on_terminal(PROGRESS))


def test_a_narrow_terminal_keeps_the_readings_that_warn(on_terminal):
    seen = on_terminal(replace(PROGRESS, cpu=0.99), columns=54)
    assert "generator STRAINED" in seen
    assert "errors 2" in seen
    assert "in flight" not in seen


def test_a_pipe_gets_plain_occasional_lines(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(live, "monotonic", lambda: clock[0])
    out = io.StringIO()
    with LiveView(out) as view:
        view.say("120 requests planned")
        view.begin("users 8", 1, 2, None)
        for clock[0] in (1, 9, 11, 12):
            view.show(replace(PROGRESS, elapsed=clock[0], cpu=None, lag_ms=None))
    assert out.getvalue().splitlines() == [
        "120 requests planned",
        "[1/2] users 8",
        "  18%, 0:49 left, 41.2/s, P95 212 ms, errors 2, in flight 8",
    ]


def test_a_stalled_stream_never_holds_the_caller_and_loses_no_message(monkeypatch):
    monkeypatch.setattr(live, "PLAIN_EVERY_S", 0)
    freed = threading.Event()

    class Stalled(io.StringIO):
        def write(self, text):
            freed.wait(30)
            return super().write(text)

    out = Stalled()
    with LiveView(out) as view:
        for _ in range(1000):
            view.show(PROGRESS)
        view.say("kept")
        written_while_stalled = out.getvalue()
        freed.set()
    assert written_while_stalled == ""
    assert out.getvalue().splitlines()[1:] == ["kept"]
