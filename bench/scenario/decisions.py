"""The `capacity` and `tolerances` sections."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from bench.errors import BadSetting
from bench.scenario.types import Count, NonNegative, Positive, Section, Share

Period = Literal["hour", "day", "week", "month", "year"]
_HOURS_IN: dict[Period, int] = {"hour": 1, "day": 24, "week": 168, "month": 730, "year": 8760}


class Capacity(Section):
    max_rate: Positive  #: The highest rate to try, in requests a second.
    #: The lowest rate to try. Default: 1, or a quarter of `load.rate` if that is less.
    min_rate: Positive | None = None
    #: The search stops when the rates that hold and fail are this close.
    precision: Annotated[float, Meta(ge=0.005, le=1, extra={"typed_as": "share"})] = 0.05
    replicas_tested: Count = 1  #: How many replicas serve the search.
    peak_qps: Positive | None = None  #: The peak to plan replicas for.
    headroom: Share = 0.3  #: Capacity to keep on top of the peak.
    spares: Annotated[int, Meta(ge=0)] = 1  #: Replicas beyond those needed.
    replica_price: NonNegative | None = None  #: The price of one replica.
    price_period: Period | None = None  #: What that price pays for. A month is 730 hours.

    @property
    def price_per_second(self) -> float | None:
        """Of one replica."""
        if self.replica_price is None or self.price_period is None:
            return None
        return self.replica_price / (_HOURS_IN[self.price_period] * 3600)


# Metric -> how much worse it may get, as typed: `2%`, `10% and 5ms`, 0.02 or `off`.
Tolerances = dict[str, str | float]


class Tolerance(Struct, frozen=True):
    """A difference is tolerated unless it is beyond both."""

    absolute: float = 0.0
    relative: float = 0.0

    def around(self, base: float) -> float:
        return max(self.absolute, self.relative * abs(base))


_PART = re.compile(r"(\d{1,12}(?:\.\d*)?|\.\d+)\s*(%|ms|s|points?)?")


def parse_tolerance(metric: str, typed: str | float, *, share: bool) -> Tolerance | None:
    """None for `off`. For a share, `2%` is two points; for the rest it is 2% of the base."""
    text = unicodedata.normalize("NFKC", typed) if isinstance(typed, str) else f"{typed:.12f}"
    if (text := text.strip().lower()) == "off":
        return None
    scales: Mapping[str | None, str] = (
        {None: "", "%": "e-2", "point": "e-2", "points": "e-2"}
        if share
        else {None: "", "%": "e-2"} | ({"ms": "", "s": "e3"} if "_ms" in metric else {})
    )
    example = "'2%'" if share else "'10%' or '10% and 5ms'" if "_ms" in metric else "'10%'"
    problem = BadSetting(f"tolerances.{metric}", f"cannot use '{typed}'. Write {example} or 'off'.")
    amounts: dict[str, float] = {}
    for part in re.split(r"and|,", text):
        found = _PART.fullmatch(part.strip())
        if not found or found[2] not in scales:
            raise problem
        kind = "relative" if found[2] == "%" and not share else "absolute"
        amount = float(found[1] + scales[found[2]])
        if kind in amounts or (share and amount >= 1):
            raise problem
        amounts[kind] = amount
    return Tolerance(**amounts)
