"""One metric in two runs: the difference, its interval, and whether it is a regression."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bench.features.compare.differences import Fraction, independent_difference, paired_difference
from bench.features.compare.result import Change, MetricChange
from bench.metrics.estimate import estimate
from bench.metrics.intervals import TAIL, normal_quantile
from bench.metrics.measure import ratios, slice_of
from bench.metrics.metric import Inputs, Times
from bench.metrics.registry import define, is_quality, split_name
from bench.metrics.table import Array, RequestTable
from bench.scenario.decisions import Tolerance
from bench.scenario.schema import Scenario
from bench.store.summary import ConfigurationSummary, Correction, Interval
from bench.text.language import _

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
    conversations: Array | None = None  # of each, as a number, where they were asked in turns

    def by_conversation(self, fraction: Fraction | None) -> Fraction | None:
        """The turns of a conversation go right or wrong together, so they are one unit."""
        if fraction is None or self.conversations is None:
            return fraction
        top, bottom = (np.bincount(self.conversations, part) for part in fraction)
        return top, bottom


def fractions(table: RequestTable, questions: Array, prefix: str = "") -> dict[str, Fraction]:
    """Each quality metric, summed by question."""
    rows = slice_of(table, prefix)
    return {
        prefix + name: (rows.by_question(r.top)[questions], rows.by_question(r.bottom)[questions])
        for name, r in ratios(rows)
        if is_quality(name) and r.bottom.any()
    }


def quality_change(
    name: str,
    base: Fraction | None,
    new: Fraction | None,
    tolerance: Tolerance | None,
    tail: float,
    corrections: tuple[Correction | None, Correction | None] = (None, None),
) -> MetricChange:
    """`corrections` come from each side's own sample of a judge's or a function's verdicts."""
    first, second = (each or Correction("scorer", 0) for each in corrections)
    if any(each and each.uncorrected is None for each in corrections):
        first = second = Correction("scorer", 0)  # correcting one side alone would pose as a change
    before, after = (
        float(side[0].sum() / side[1].sum()) + each.shift if side and side[1].any() else None
        for side, each in ((base, first), (new, second))
    )
    interval = paired_difference(base, new, tail) if base and new else None
    if interval and before is not None and after is not None and (first.margin or second.margin):
        margin = (
            math.hypot(first.margin, second.margin) * normal_quantile(tail) / normal_quantile(TAIL)
        )
        change, paired = after - before, after - before - second.shift + first.shift
        interval = (
            change - math.hypot(paired - interval[0], margin),
            change + math.hypot(interval[1] - paired, margin),
        )
    return _judge(name, before, after, interval, tolerance, tail, _("too few questions"))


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
    result = _judge(name, before, after, interval, tolerance, tail, _("too few requests"))
    if before is None or after is None or interval is None:
        return result
    # The generator's lag may have moved either side, so judge the extremes too.
    base_low, base_high = base.summary.without_lag.get(name, (before, before))
    new_low, new_high = new.summary.without_lag.get(name, (after, after))
    for was, now in ((base_low, new_high), (base_high, new_low)):
        shift = (now - was) - (after - before)
        shifted = interval[0] + shift, interval[1] + shift
        extreme = _judge(name, was, now, shifted, tolerance, tail, "")
        result.lag_could_decide |= extreme.regression != result.regression
        if extreme.change != result.change:
            result.change = "unclear"
    if result.lag_could_decide:
        result.regression, result.note = False, _("the generator's lag could decide it")
    return result


def _bounds(
    name: str, side: MeasuredConfiguration, value: float, tail: float, *, gated: bool
) -> Interval | None:
    prefix, whole = split_name(name)
    metric = define(name)
    assert metric
    stem = whole.rpartition(".")[0] if metric.distribution else whole
    inputs = Inputs(slice_of(side.table, prefix), side.scenario, name=stem)
    sample = metric.compute(inputs)
    interval = estimate(sample, inputs, {whole}, tail)[whole].interval
    if interval or not gated or not isinstance(sample, Times):
        return interval
    ms = sample.ms[~np.isnan(sample.ms)]
    if len(ms) < _FEWEST_TO_GATE:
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
        if base == new:
            result.note = _("not measured in either run")
        elif base is None:
            result.note = _("not measured in the base")
        else:
            result.note = _("not measured in the new run")
        return result
    result.difference = new - base
    if interval is None:
        result.note = why_no_interval
        return result
    result.interval = _possible(name, base, interval)
    result.change = _direction(name, interval)
    if result.change == "worse" and result.tolerance is not None:
        result.regression = round(abs(new - base) - result.tolerance, 9) > 0
    return result


def _possible(name: str, base: float, interval: Interval) -> Interval:
    """Nothing falls by more than itself, and no share rises past 1. A plain number may."""
    metric, (low, high) = define(name), interval
    if metric and metric.unit != "number":
        low = max(low, 0 - base)
    if metric and metric.unit == "share":
        high = min(high, 1 - base)
    return low, high


def _direction(name: str, interval: Interval) -> Change:
    definition = define(name)
    if interval[0] <= 0 <= interval[1] or not definition or not definition.better:
        return "unclear"
    return "better" if (interval[0] > 0) == (definition.better == "higher") else "worse"
