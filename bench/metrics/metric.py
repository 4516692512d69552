"""What a metric is: its row in the registry, what it is computed from, and what that gives.

Every command loads the registry before its first request, so this module and those that the
rows point to do not import numpy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from bench.scenario.schema import Scenario

if TYPE_CHECKING:
    from bench.metrics.configuration_data import ConfigurationData
    from bench.metrics.histogram import Histogram
    from bench.metrics.table import Array, RequestTable

# Each statistic of a distribution, and the percentile that it is.
STATISTICS = {"mean": None, "min": 0, "p50": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}


@dataclass(frozen=True)
class Inputs:
    """What a metric is computed from. A scored file has only the table."""

    table: RequestTable  # all the counted requests, or one slice of them
    scenario: Scenario | None = None
    data: ConfigurationData | None = None  # the trials, and the replies that are not counted
    name: str = ""  # the metric's, with its NAME or k filled in


@dataclass(frozen=True)
class Times:
    """A distribution: each request's start, and its milliseconds or NaN."""

    start: Array
    ms: Array
    why_empty: str


@dataclass(frozen=True)
class Share:
    """The share of requests that are flagged. Its interval allows for bursts."""

    start: Array
    flags: Array
    why_empty: str


@dataclass(frozen=True)
class Rate:
    """The flagged requests, a second."""

    flags: Array
    unscored: int = 0


@dataclass(frozen=True)
class Ratio:
    """sum(top) / sum(bottom) over requests. Its interval counts each question once."""

    top: Array
    bottom: Array
    why_empty: str
    unscored: int = 0  # replies that may belong in it, but got no verdict


@dataclass(frozen=True)
class Proportion:
    """So many events in so many independent tries."""

    events: int
    tries: int
    unscored: int = 0


@dataclass(frozen=True)
class GroupedProportion:
    """Events and tries for each independent group of tries, such as a conversation."""

    events: list[int]
    tries: list[int]


@dataclass(frozen=True)
class Missing:
    why: str
    unscored: int = 0


if TYPE_CHECKING:
    # A plain number has no interval. None leaves the metric out of a run that it is not for.
    _Shares = Share | Ratio | Proportion | GroupedProportion
    Sample = Times | Histogram | Rate | _Shares | Missing | float | None


@dataclass(frozen=True)
class Need:
    """A scenario setting without which a metric is never measured."""

    key: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}: {self.value}" if self.value else self.key

    def is_met(self, scenario: Scenario) -> bool:
        setting = attrgetter(self.key)(scenario)
        return self.value in setting if self.value and isinstance(setting, tuple) else bool(setting)


@dataclass(frozen=True)
class Metric:
    name: str  # may hold a NAME that the service, scorer or scenario chooses, or end in @k
    label: str
    text: str
    compute: Callable[[Inputs], Sample]
    unit: Literal["ms", "s", "share", "per_s", "count", "cost", "number"] = "share"
    better: Literal["lower", "higher"] | None = None
    needs: Need | None = None
    names: Callable[[Scenario], list[str]] | None = None  # each NAME, if the scenario gives them
    distribution: bool = False  # it is one metric for each of STATISTICS
    sliced: bool = True  # if not, `compute` is called once, and may read `Inputs.data`
    interval: bool = True  # whether `compute` gives a sample that has one, as a gate requires
    # It rests on the scorer's verdicts, on all those of a conversation, or on a figure that a
    # judge or a function may give. Its value and interval then allow for the scorer's error.
    scored: Literal["verdict", "conversation", "figure"] | None = None
    core: bool = False  # always has its interval, and is in every slice and every comparison
    # Its columns in a report's main table: the ending of the name ("" or ".p95") -> the heading.
    headline: Mapping[str, str] = field(default_factory=dict)
