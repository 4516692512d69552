"""Which rate to try next: a pure function of the trials so far, so that records can replay it."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bench.scenario.decisions import Capacity
from bench.scenario.schema import Scenario

MOST_TRIALS = 30
_DEFAULT_START = 10.0
_UP, _DOWN = 2, 4  # down is quicker, because slow trials take long to get through the questions


class Attempt(Struct, frozen=True, kw_only=True):
    """What the search needs to know of one trial."""

    rate: float
    confirming: bool = False
    result: Literal["kept_up", "broke", "generator_gave_out"]
    served: float | None = None  # replies a second, when the queue kept growing


class SearchStep(Struct, frozen=True):
    rate: float
    confirming: bool = False


class Bracket(Struct, frozen=True):
    """Where the search ended."""

    low: Attempt | None  # the confirmed rate
    high: Attempt | None  # the lowest one above it that did not keep up


def start_rate(scenario: Scenario) -> float:
    return scenario.load.rate or _DEFAULT_START


def lowest_rate(start: float, settings: Capacity) -> float:
    start = min(start, settings.max_rate)
    return min(start, settings.min_rate or min(1.0, start / _DOWN))


def next_step(
    start: float, settings: Capacity, attempts: Sequence[Attempt]
) -> SearchStep | Bracket:
    floor = lowest_rate(start, settings)
    if not attempts:
        return SearchStep(min(start, settings.max_rate))
    last = attempts[-1]
    if last.result == "generator_gave_out" and not _gave_out_twice(last, attempts):
        return SearchStep(last.rate, last.confirming)  # once may be a hiccup of this machine

    decided = [
        a for a in attempts if a.result != "generator_gave_out" or _gave_out_twice(a, attempts)
    ]
    # Once a long trial has run, short ones no longer count as evidence that a rate holds.
    confirming = last.confirming
    high = min((a for a in decided if a.result != "kept_up"), key=_rate, default=None)
    kept_up = [a for a in decided if a.result == "kept_up" and a.confirming == confirming]
    low = max((a for a in kept_up if not high or a.rate < high.rate), key=_rate, default=None)

    if low is None:
        assert high is not None
        if high.rate <= floor:
            return Bracket(None, high)
        return SearchStep(_below(high, floor, settings.precision, attempts), confirming)
    if high is None and low.rate < settings.max_rate:
        return SearchStep(min(low.rate * _UP, settings.max_rate), confirming)
    if high and high.rate > low.rate * (1 + settings.precision) * 1.001:
        return SearchStep(_between(low, high, settings.precision), confirming)
    return Bracket(low, high) if confirming else SearchStep(low.rate, confirming=True)


def _rate(attempt: Attempt) -> float:
    return attempt.rate


def _gave_out_twice(attempt: Attempt, attempts: Sequence[Attempt]) -> bool:
    return sum(a == attempt for a in attempts) > 1


def _below(high: Attempt, floor: float, precision: float, attempts: Sequence[Attempt]) -> float:
    if high.confirming:  # the answer is likely to be near; each miss doubles the step
        misses = len({a.rate for a in attempts if a.confirming})
        return max(floor, _round(high.rate / min(_DOWN, (1 + precision) ** 2 ** (misses - 1))))
    rate = _round(min(high.rate / _DOWN, high.served or math.inf))
    return rate if rate > floor * 1.5 else floor


def _between(low: Attempt, high: Attempt, precision: float) -> float:
    """An overloaded service shows its own rate, so look on each side of that before halving."""
    if (served := high.served) and served < high.rate:
        if low.rate * (1 + precision) <= served:
            return _round(served / (1 + precision / 2))
        if low.rate <= served * (1 + precision):
            return _round(low.rate * (1 + precision))
    return _round(math.sqrt(low.rate * high.rate))


def _round(rate: float) -> float:
    return float(f"{rate:.4g}")
