"""What a job hands to a trial: where its results go, and when it must stop."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from bench.records.trial import Progress, Trial
from bench.scenario.condition import Condition


@dataclass(frozen=True, kw_only=True)
class Control:
    origin: float  # the reading of `now()` at which the run's time is zero
    write: Callable[[bytes], None]  # whole JSONL records; may raise GoldbenchError
    save: Callable[[Trial], None]  # call it whenever the trial changes
    show: Callable[[Progress], None]
    interrupt: asyncio.Event
    requests_left: int | None = None  # of the budget
    cost_left: float | None = None
    must_hold: tuple[Condition, ...] = ()  # the trial ends as hopeless once one of them cannot
