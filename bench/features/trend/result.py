"""What `trend` found. `--json` prints a `Trend`; runs go by their index in it."""

from typing import Literal

from msgspec import Struct

from bench.store.summary import Verdict


class TrendRun(Struct, kw_only=True):
    path: str
    started: str  # ISO 8601
    tags: dict[str, str]
    verdict: Verdict


class LastingChange(Struct, kw_only=True):
    metric: str
    configuration: str
    at: int  # the first run at the new level
    change: Literal["better", "worse"]
    before: float
    after: float


Changed = Literal["golden_set", "scorer", "scenario", "load"]


class Mark(Struct, frozen=True):
    """A run that was measured otherwise than the one before."""

    at: int
    changed: Changed


class FlakyQuestion(Struct, kw_only=True):
    id: str
    query: str
    configuration: str
    runs: int  # that had a reply to it
    wrong_runs: int  # in which some reply was wrong


class Trend(Struct, kw_only=True):
    runs: list[TrendRun]
    changes: list[LastingChange]
    marks: list[Mark]
    flaky: list[FlakyQuestion]
    warnings: list[str]
