"""What changed between two runs. `Comparison` is what `compare --json` prints."""

from typing import Any, Literal

from msgspec import Struct

from bench.store.summary import Interval, Notice, Verdict

Change = Literal["better", "worse", "unclear"]


class MetricChange(Struct, kw_only=True):
    base: float | None
    new: float | None
    difference: float | None  # new minus base, in the metric's own unit
    interval: Interval | None  # of the difference
    change: Change
    confidence: float = 0.95  # higher for gated metrics, which share one 5% of false alarms
    tolerance: float | None = None  # in the metric's own unit; None when it is not gated
    regression: bool = False  # worse, and by more than the tolerance
    lag_could_decide: bool = False  # whether it is a regression depends on the generator's lag
    note: str | None = None  # why there is no interval


class SettingChange(Struct):
    key: str
    base: Any
    new: Any


class FlippedQuestion(Struct, kw_only=True):
    """Mostly right in one run and mostly not in the other."""

    id: str
    query: str
    change: Literal["better", "worse"]
    base_right: float  # share of its replies
    new_right: float
    base_answer: str
    new_answer: str


class BrokenGate(Struct):
    questions: list[str]  # ids of those that were right in every reply before, and in none now
    mended: list[str]  # the other way round
    p_value: float  # of the one-sided sign test; where that decides, it is over all the pairs
    tolerance: float | None  # how many may break; None when the sign test decides
    regression: bool


class ConfigurationPair(Struct, kw_only=True):
    name: str
    base_name: str
    new_name: str
    verdict: Verdict
    metrics: dict[str, MetricChange]
    questions: int  # asked on both sides
    broken: BrokenGate | None = None  # None when it is off, or no answer was scored on both sides
    too_small: list[str] = []  # gates that this sample cannot hold to their tolerance
    settings: list[SettingChange] = []  # those that differ
    flipped: list[FlippedQuestion] = []  # all of them, the worse first
    warnings: list[Notice] = []


class Comparison(Struct, kw_only=True):
    verdict: Verdict
    reason: str  # the verdict's cause, in a sentence
    exit_code: int
    base: str  # the run directories
    new: str
    pairs: list[ConfigurationPair]
    warnings: list[Notice] = []
