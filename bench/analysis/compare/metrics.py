"""One metric in two runs: the difference, its interval, and whether it is a regression."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.analysis import intervals
from bench.analysis.catalogue import SCALARS, define, split_name
from bench.analysis.compare.differences import Fraction, independent_difference, paired_difference
from bench.analysis.comparison import Change, MetricChange
from bench.analysis.figures import good
from bench.analysis.quality import ratios
from bench.analysis.slices import slice_of
from bench.analysis.summary import ConfigurationSummary, Interval
from bench.analysis.table import Array, Column, Table
from bench.errors import BadSetting, suggest
from bench.scenario.decisions import Tolerance, Tolerances, parse_tolerance
from bench.scenario.schema import Scenario

DEFAULT_TOLERANCES: Tolerances = {
    "accuracy": "2%",
    "hallucination_rate": "2%",
    "error_rate": "2%",
    "ttft_ms.p95": "10% and 5ms",
    "latency_ms.p95": "10% and 5ms",
    "qps": "10%",
}
SPEED = (
    *("error_rate", "qps", "good_qps", "cache_hit_rate"),
    *(f"{name}.{p}" for name in ("ttft_ms", "latency_ms") for p in ("p50", "p95", "p99")),
)
_TIMES: dict[str, Column] = {
    "latency_ms": "latency_ms",
    "ttft_ms": "ttft_ms",
    "ttfo_ms": "ttfo_ms",
    "tpot_ms": "tpot_ms",
}
_FEWEST_TO_GATE = 10


@dataclass(frozen=True)
class Side:
    """One configuration of one run."""

    summary: ConfigurationSummary
    scenario: Scenario
    table: Table
    answers: Mapping[tuple[str, bool], str]  # an example, by item id and whether it was right


@dataclass(frozen=True)
class Shared:
    """Where the questions that both sides asked are among each side's items."""

    base: Array
    new: Array


def read_tolerances(typed: Tolerances) -> dict[str, Tolerance]:
    """The gated metrics: the defaults, with the user's changes."""
    gates = {}
    for name, text in (DEFAULT_TOLERANCES | typed).items():
        if not (definition := define(name)):
            known = [each for each in dict.fromkeys([*SPEED, *SCALARS]) if _can_gate(each)]
            raise BadSetting(f"tolerances.{name}", f"no such metric. {suggest(name, known)}")
        if not _can_gate(name):
            raise BadSetting(
                f"tolerances.{name}",
                "has no interval, so it cannot be gated here. Put a limit on it in `slo`.",
            )
        if tolerance := parse_tolerance(name, text, share=definition.unit == "share"):
            gates[name] = tolerance
    return gates


def _can_gate(name: str) -> bool:
    whole, definition = split_name(name)[1], define(name)
    stem, _, statistic = whole.rpartition(".")
    timed = stem in _TIMES and statistic not in ("min", "max")
    share = definition is not None and definition.quality and definition.unit == "share"
    return timed or share or whole in SPEED


def fractions(table: Table, questions: Array, prefix: str = "") -> dict[str, Fraction]:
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
    name: str, base: Side, new: Side, tolerance: Tolerance | None, tail: float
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


def _bounds(name: str, side: Side, value: float, tail: float, *, gated: bool) -> Interval | None:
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
    measured = ok & ~np.isnan(table[_TIMES[stem]])
    start, ms = start[measured], table[_TIMES[stem]][measured]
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
