"""A metric's sample becomes its value and its interval."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

import numpy as np

from bench.metrics import intervals
from bench.metrics.histogram import Histogram
from bench.metrics.metric import (
    STATISTICS,
    GroupedProportion,
    Inputs,
    Missing,
    Proportion,
    Rate,
    Ratio,
    Share,
    Times,
)
from bench.metrics.speed import NO_LOAD
from bench.metrics.table import Array
from bench.store.percentile import rank
from bench.store.summary import Value
from bench.text.language import _

if TYPE_CHECKING:
    from bench.metrics.metric import Sample


def estimate(
    sample: Sample, inputs: Inputs, wanted: Container[str], tail: float = intervals.TAIL
) -> dict[str, Value]:
    """The values by name: one, or one for each statistic of a distribution.

    An interval over time costs a sort, so only the `wanted` names get one.
    """
    name = inputs.name
    match sample:
        case None:
            return {}
        case Times():
            return _times(sample, inputs, wanted, tail)
        case Histogram():
            return {f"{name}.{key}": _gap(sample, percent) for key, percent in STATISTICS.items()}
        case Share():
            value = _share(sample, tail if name in wanted else None)
        case Rate():
            value = _rate(sample, inputs, tail if name in wanted else None)
        case Ratio():
            value = _ratio(sample, inputs)
        case Proportion(events, tries, unscored):
            value = Value(events / tries, intervals.wilson(events, tries), tries, unscored)
        case GroupedProportion(events_by_group, tries_by_group):
            tops, bottoms = np.array(events_by_group), np.array(tries_by_group)
            interval = intervals.share_interval(tops, bottoms)
            value = Value(float(tops.sum() / bottoms.sum()), interval, int(bottoms.sum()))
        case Missing(why, unscored):
            value = Value(None, unscored=unscored, why_missing=why)
        case number:
            value = Value(number)
    return {name: value}


def percentiles(values: Array, percents: list[float]) -> list[float]:
    """The values at rank ceil(p x n). There must be some, and no NaN."""
    ranked = np.sort(values)
    return [float(ranked[rank(percent, len(ranked)) - 1]) for percent in percents]


def _times(sample: Times, inputs: Inputs, wanted: Container[str], tail: float) -> dict[str, Value]:
    measured = ~np.isnan(sample.ms)
    start, ms = sample.start[measured], sample.ms[measured]
    ranked, values = np.sort(ms), {}
    for statistic, percent in STATISTICS.items():
        name = f"{inputs.name}.{statistic}"
        if not len(ms):
            values[name] = Value(None, why_missing=sample.why_empty)
            continue
        number = ms.mean() if percent is None else ranked[rank(percent, len(ms)) - 1]
        value = values[name] = Value(float(number), samples=len(ms))
        if name not in wanted:
            continue
        if statistic == "p99":
            value.samples_needed = intervals.requests_for_p99(start, ms)
        if percent is None:
            value.interval = intervals.mean_interval(start, ms, tail)
        elif percent and not value.samples_needed:
            value.interval = intervals.percentile_interval(start, ms, percent / 100, tail)
        if value.interval and inputs.scenario:
            # A slower request would have timed out.
            longest = max(inputs.scenario.target.timeout * 1000, float(ranked[-1]))
            value.interval = value.interval[0], min(value.interval[1], longest)
    return values


def _gap(gaps: Histogram, percent: float | None) -> Value:
    if not gaps.count:
        return Value(None, why_missing=_("no reply came in several pieces"))
    return Value(gaps.mean() if percent is None else gaps.percentile(percent), samples=gaps.count)


def _share(sample: Share, tail: float | None) -> Value:
    if not len(sample.flags):
        return Value(None, why_missing=sample.why_empty)
    interval = intervals.block_share_interval(sample.start, sample.flags, tail) if tail else None
    return Value(float(sample.flags.mean()), interval, len(sample.flags))


def _rate(sample: Rate, inputs: Inputs, tail: float | None) -> Value:
    table = inputs.table
    if not table.seconds:
        return Value(None, why_missing=NO_LOAD)
    rate = int(sample.flags.sum()) / table.seconds
    interval = intervals.rate_interval(table.pace, sample.flags, rate, tail) if tail else None
    load = inputs.scenario.load if inputs.scenario else None
    if interval and load and (most := load.max_rate or load.rate):
        interval = interval[0], min(interval[1], max(most, rate))
    return Value(rate, interval, len(table), sample.unscored)


def _ratio(sample: Ratio, inputs: Inputs) -> Value:
    """Every quality metric's value and interval."""
    total = int(sample.bottom.sum())
    if not total:
        return Value(None, unscored=sample.unscored, why_missing=sample.why_empty)
    mean = float(sample.top.sum()) / total
    if sample.top.dtype == float:
        mean = round(mean, 12)  # or a mean of equal shares, such as 0.9, may fall just under it
    tops, bottoms = map(inputs.table.by_conversation, (sample.top, sample.bottom))
    interval = intervals.ratio_interval(tops, bottoms)
    return Value(mean, interval, total, sample.unscored, int(np.count_nonzero(bottoms)))
