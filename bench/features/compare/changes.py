"""One metric in two runs: the difference, its interval, and whether it is a regression."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.features.compare.differences import Fraction, independent_difference, paired_difference
from bench.features.compare.result import Change, MetricChange
from bench.metrics import intervals
from bench.metrics.measure import good
from bench.metrics.quality import ratios
from bench.metrics.registry import define, split_name
from bench.metrics.slices import slice_of
from bench.metrics.table import Array, RequestTable
from bench.results.tolerances import TIMES
from bench.scenario.decisions import Tolerance
from bench.scenario.schema import Scenario
from bench.store.summary import ConfigurationSummary, Interval

_FEWEST_TO_GATE = 10


@dataclass(frozen=True)
class MeasuredConfiguration:
    """One configuration of one run."""

    summary: ConfigurationSummary
    scenario: Scenario
    table: RequestTable
    answers: Mapping[tuple[str, bool], str]  # an example, by item id and whether it was right


@dataclass(frozen=True)
class SharedQuestions:
    """Where the questions that both sides asked are among each side's items."""

    base: Array
    new: Array


def fractions(table: RequestTable, questions: Array, prefix: str = "") -> dict[str, Fraction]:
    """Each quality share, summed by question."""
    rows = slice_of(table, prefix)
    return {
        prefix + name: (rows.by_question(r.top)[questions], rows.by_question(r.bottom)[questions])
        for name, r in ratios(rows)
        if (definition := define(name)) and definition.unit == "share" and r.bottom.any()
    }


def quality_change(
    name: str, base: Fraction | None, new: Fraction | None, tolerance: Tolerance | None, tail: float
) -> MetricChange:
    before, after = (
        float(side[0].sum() / side[1].sum()) if side and side[1].any() else None
        for side in (base, new)
    )
    interval = paired_difference(base, new, tail) if base and new else None
    return _judge(name, before, after, interval, tolerance, tail, "too few questions")


def speed_change(
    name: str,
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
    tolerance: Tolerance | None,
    tail: float,
) -> MetricChange:
    before, after = base.summary.metrics.get(name), new.summary.metrics.get(name)
    interval = None
    if before is not None and after is not None:
        gated = tolerance is not None
        first = _bounds(name, base, before, tail, gated=gated)
        second = _bounds(name, new, after, tail, gated=gated)
        if first and second:
            interval = independent_difference(before, first, after, second)
    return _judge(name, before, after, interval, tolerance, tail, "too few requests")


def _bounds(
    name: str, side: MeasuredConfiguration, value: float, tail: float, *, gated: bool
) -> Interval | None:
    prefix, whole = split_name(name)
    table = slice_of(side.table, prefix)
    start, ok = table["start"], table["ok"]
    if whole == "error_rate":
        return intervals.block_share_interval(start, ~ok, tail)
    if whole == "cache_hit_rate":
        known = ok & (table["hit"] >= 0)
        return intervals.block_share_interval(start[known], table["hit"][known] == 1, tail)
    if whole in ("qps", "good_qps"):
        counted = ok if whole == "qps" else good(table, side.scenario)
        return intervals.rate_interval(table.pace, counted, value, tail)

    stem, _, statistic = whole.rpartition(".")
    measured = ok & ~np.isnan(table[TIMES[stem]])
    start, ms = start[measured], table[TIMES[stem]][measured]
    if statistic == "mean":
        return intervals.mean_interval(start, ms, tail)
    p = int(statistic[1:]) / 100
    if intervals.can_bound(p, len(ms)):
        return intervals.percentile_bounds(start, ms, p, tail)
    if not gated or len(ms) < _FEWEST_TO_GATE:
        return None
    # A short run must still notice that everything got slower, so allow its whole upper half.
    reach = float(ms.max() - np.median(ms))
    return value - reach, value + reach


def _judge(
    name: str,
    base: float | None,
    new: float | None,
    interval: Interval | None,
    tolerance: Tolerance | None,
    tail: float,
    why_no_interval: str,
) -> MetricChange:
    result = MetricChange(
        base=base,
        new=new,
        difference=None,
        interval=interval,
        change="unclear",
        confidence=1 - 2 * tail,
        tolerance=None if tolerance is None else tolerance.around(base or 0),
    )
    if base is None or new is None:
        missing = "either run" if base == new else "the base" if base is None else "the new run"
        result.note = f"not measured in {missing}"
        return result
    result.difference = new - base
    if interval is None:
        result.note = why_no_interval
        return result
    result.change = _direction(name, interval)
    if result.change == "worse" and result.tolerance is not None:
        result.regression = round(abs(new - base) - result.tolerance, 9) > 0
    return result


def _direction(name: str, interval: Interval) -> Change:
    definition = define(name)
    if interval[0] <= 0 <= interval[1] or not definition or not definition.better:
        return "unclear"
    return "better" if (interval[0] > 0) == (definition.better == "higher") else "worse"
