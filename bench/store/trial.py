"""One configuration run once: what its records alone cannot tell."""

from typing import Literal

from msgspec import Struct

Ending = Literal[
    "done",
    "interrupted",
    "unreachable",  # no connection, a 401, 403 or 404 at the first request, or a failed hook
    "sign_in_failed",  # a token could not be renewed
    "budget",
    "aborted",  # by `abort_if`
    "fell_behind",  # the generator could not keep an open loop's schedule
    "hopeless",  # a capacity trial that could no longer hold
    "worker_died",
    "fault",  # our own, or a full disk
]


class Span(Struct, kw_only=True, omit_defaults=True):
    """An unbroken stretch of counted load: all of it, one stage, or one cold pass."""

    start: float
    end: float | None = None  # when no more was to be sent; None while that is unknown
    stage: str | None = None
    ramp: bool = False  # the rate or the number of users changes within it


SHORTEST_STALL_MS = 5.0  # lag under this is the generator's ordinary precision
MOST_TURNS = 8  # of the event loop, that a request needs with a new connection; each may stall


class Stall(Struct, frozen=True, array_like=True):
    """A time in which a worker's event loop could neither send nor stamp."""

    end: float
    ms: float
    cpu_ms: float  # how much of it the worker spent computing, and not waiting for the machine

    @property
    def start(self) -> float:
        return self.end - self.ms / 1000


class Health(Struct, kw_only=True, omit_defaults=True):
    """How hard one worker had to work during the counted load."""

    worker: int
    cpu: float  # share of one core
    loop_lag_p99_ms: float | None = None
    loop_lag_max_ms: float | None = None
    stalls: list[Stall] = []  # the longest ones, in order of time
    unlisted_stall_ms: float | None = None  # the longest of the others
    clock_offset_ms: float | None = None  # on another machine; already taken out of the records


class Trial(Struct, kw_only=True, omit_defaults=True):
    number: int  # names its records file
    configuration: int
    repeat: int = 0
    rate: float | None = None  # the rate that a capacity search was trying
    confirming: bool = False  # the longer trial that checks what the search found
    setup_s: float | None = None  # the setup steps' time; a skipped step counts as it last took
    measures: dict[str, float] = {}  # what those steps measured
    spans: list[Span] = []
    updated_at: float | None = None  # when the call that changed the service's data returned
    health: list[Health] = []
    ending: Ending | None = None  # None while it runs, and so after a kill
    message: str | None = None  # why it ended early, and what to do
    sent: int = 0  # in every phase, for the budget
    cost: float = 0.0
    unclosed: int = 0  # sessions that are left on the service
    why_unclosed: str | None = None  # the first of them


class Progress(Struct, kw_only=True):
    """A glance at a running trial, for the live view."""

    phase: str
    done: int
    planned: int | None  # requests in this phase; None when only time bounds it
    elapsed: float
    duration: float | None
    in_flight: int
    errors: int
    rate: float  # replies a second, lately
    p95_ms: float | None
    lag_ms: float | None  # the generator's own lateness, lately
    cpu: float | None  # the busiest worker's share of a core
    accuracy: float | None = None  # of a sample of the latest replies, by the rules
    scoring_failed: bool = False  # the process that scored that sample has gone
