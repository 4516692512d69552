"""Allows for the scorer's own error in a quality metric.

Without better verdicts, the value stands, and its interval takes in how often people have
overturned verdicts of each class. With a random sample of better verdicts, from people, a judge
or a function, the value is corrected: each request outside the sample counts as the sampled
requests that the scorer judged alike did. For verdicts that are classes, this post-stratified
estimate is what prediction-powered inference with a tuned weight (PPI++) comes to.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from bench.metrics.intervals import effective_questions, wilson
from bench.metrics.metric import Inputs, Metric, Rate, Ratio
from bench.metrics.table import Array, ColumnName, RequestTable
from bench.store.summary import Correction, Interval, Value

FEWEST_VERDICTS = 30


class _Sample(NamedTuple):
    """The columns of one random sample of better verdicts."""

    by: str
    weight: ColumnName
    stratum: ColumnName
    reply: ColumnName


_PEOPLE = _Sample("people", "people_weight", "people_stratum", "people_reply")
_SCORER = _Sample("scorer", "sample_weight", "sample_stratum", "sample_reply")
# A labelled reply needs no estimate of its verdict. It stands for no other, as it may be chosen.
_SCORER_VERDICTS = _SCORER._replace(weight="unlabelled_weight")


class _Stratum(NamedTuple):
    """Requests that the scorer judged alike, as row numbers."""

    drawn: Array
    rest: Array
    weights: Array  # of the drawn: how many of the rest each stands for
    replies: Array  # of the drawn: equal where they are one distinct reply


@dataclass
class _Alternative:
    """The metric with every verdict overturned, and the chance of that for each request."""

    ratio: Ratio
    chance: Array


def allow_for_scorer(metric: Metric, inputs: Inputs, value: Value) -> Value:
    """`value` takes every verdict as true."""
    table = inputs.table
    if value.number is None or not len(table):
        return value
    sample, correction = _best_sample(metric, table)
    alternatives = list(_alternatives(metric, inputs, sampled=sample is not None))
    if not (sample or alternatives):
        return _allow_for_unscored(metric, structs.replace(value, correction=correction))
    ratio = _as_ratio(metric, inputs)
    scale = len(table) / table.seconds if metric.unit == "per_s" else 1.0
    strata = list(_strata(table, sample)) if sample else []
    top, bottom = (_imputed(column, strata) for column in (ratio.top, ratio.bottom))
    if not (total := float(bottom.sum())):
        return value
    mean = float(top.sum()) / total
    number = round(mean * scale, 12) if strata else value.number

    low, high = value.interval or (value.number, value.number)
    by_questions = value.number - low, high - value.number
    if strata and metric.unit == "share":
        # Imputed requests hide how much questions differ, so assume the most that they can.
        size = effective_questions(table.by_conversation(bottom))
        low, high = wilson(mean * size, size)
        by_questions = mean - low, high - mean
    by_sample = _sampling_error(ratio, mean, alternatives, strata) * scale / total
    by_scorer = _scorer_error(ratio, mean, alternatives, strata) * scale / total
    down, up = map(math.hypot, by_questions, by_sample, by_scorer)

    result = structs.replace(value, number=number, correction=correction)
    if value.interval:
        result.interval = _within_bounds(metric, number - down, number + up)
    if by_scorer.any():
        result.scorer_error = _within_bounds(metric, number - by_scorer[0], number + by_scorer[1])
    if by_scorer.any() and value.interval:
        down, up = map(math.hypot, by_questions, by_sample)
        result.sampling_interval = _within_bounds(metric, number - down, number + up)
    if sample and correction:
        correction.uncorrected = value.number
        correction.shift, correction.margin = number - value.number, float(by_sample.max())
        result.unscored = _unscored_in_all(table, sample, value.unscored)
        if result.unscored > value.unscored and metric.unit == "share":
            result.samples = math.ceil(total)
    return _allow_for_unscored(metric, result)


def _best_sample(metric: Metric, table: RequestTable) -> tuple[_Sample | None, Correction | None]:
    """The sample to correct from, if one is large enough, and what to say of it."""
    if metric.scored == "verdict":
        samples = [_PEOPLE, _SCORER_VERDICTS]
    elif metric.scored == "conversation":
        samples = []  # a sample is of single turns
    elif metric.name == "groundedness" and not table.columns["regrounded"].any():
        samples = []  # the sample left it to the rules
    else:
        samples = [_SCORER]
    # The rules give no custom measure to fall back on, and an unweighted mean would be biased.
    fewest = 1 if metric.name.startswith("custom.") else FEWEST_VERDICTS
    too_small = None
    for sample in samples:
        weight = table[sample.weight]
        if (weight == 0).any():
            verdicts = len(np.unique(table[sample.reply][(weight > 0) & ~_lacks_verdict(table)]))
            if verdicts >= fewest:
                return sample, Correction(by=sample.by, verdicts=verdicts)
            too_small = Correction(by=sample.by, verdicts=verdicts)
    return None, too_small


def _lacks_verdict(table: RequestTable) -> Array:
    lacking: Array = table["unscored"] & (table["answerable"] | table["must_refuse"])
    return lacking


def _as_ratio(metric: Metric, inputs: Inputs) -> Ratio:
    sample = metric.compute(inputs)
    if isinstance(sample, Rate):
        return Ratio(sample.flags, np.ones(len(sample.flags), bool), "")
    assert isinstance(sample, Ratio)
    return sample


def _alternatives(metric: Metric, inputs: Inputs, *, sampled: bool) -> Iterator[_Alternative]:
    """A verdict can be wrong on whether the reply is right, and on whether it is a refusal."""
    table = inputs.table
    if metric.scored == "conversation" and table["conversation_doubt"].any():
        ratio = _as_ratio(metric, inputs)
        opposite = replace(ratio, top=ratio.bottom & ~ratio.top)
        yield _Alternative(opposite, table["conversation_doubt"])
    if metric.scored != "verdict":
        return
    right, refused, must_refuse = (table.columns[n] for n in ("right", "refused", "must_refuse"))
    overturned: dict[ColumnName, tuple[Array, Array]] = {
        "doubt": (~right, must_refuse & ~refused),
        "refusal_doubt": (must_refuse & ~refused, ~refused),
    }
    for doubt, (new_right, new_refused) in overturned.items():
        if sampled or table[doubt].any():
            columns = table.columns.copy()
            columns["right"], columns["refused"] = new_right, new_refused
            changed = replace(inputs, table=replace(table, columns=columns))
            yield _Alternative(_as_ratio(metric, changed), table[doubt])


def _strata(table: RequestTable, sample: _Sample) -> Iterator[_Stratum]:
    """Those with requests both in the sample and outside it. Any other keeps its verdicts."""
    weight, stratum, reply = table[sample.weight], table[sample.stratum], table[sample.reply]
    stands_for_others = weight > 1  # one without a verdict stands for others without one
    for code in np.unique(stratum[stands_for_others]):
        drawn = np.flatnonzero((stratum == code) & stands_for_others)
        rest = np.flatnonzero((stratum == code) & (weight == 0))
        if len(rest):
            yield _Stratum(drawn, rest, weight[drawn] - 1, reply[drawn])


def _imputed(column: Array, strata: list[_Stratum]) -> Array:
    """Outside the sample, a request gets the mean of those in the sample that are like it."""
    column = column.astype(float)
    for stratum in strata:
        column[stratum.rest] = np.average(column[stratum.drawn], weights=stratum.weights)
    return column


def _influence(ratio: Ratio, mean: float) -> Array:
    """How far each request moves the metric, times the denominator."""
    influence: Array = ratio.top - mean * ratio.bottom
    return influence


def _sampling_error(
    ratio: Ratio, mean: float, alternatives: list[_Alternative], strata: list[_Stratum]
) -> Array:
    """How far the imputed requests may be out, down and up, from Wilson's interval by stratum."""
    squares = np.zeros(2)
    if not strata:
        return squares
    observed = _influence(ratio, mean)
    overturned = [_influence(each.ratio, mean) for each in alternatives]
    for drawn, rest, weights, replies in strata:
        # A stratum in which the sample found no error could still hold some.
        possible = np.concatenate([observed[drawn], *(each[drawn] for each in overturned)])
        if not (spread := float(np.ptp(possible))):
            continue
        share = (np.average(observed[drawn], weights=weights) - possible.min()) / spread
        size = effective_questions(np.bincount(np.unique(replies, return_inverse=True)[1], weights))
        low, high = wilson(share * size, size)
        reach = spread * np.array([share - low, high - share])
        squares += reach**2 * len(rest) * (len(rest) + len(drawn))
    return np.sqrt(squares)


def _scorer_error(
    ratio: Ratio, mean: float, alternatives: list[_Alternative], strata: list[_Stratum]
) -> Array:
    """How far the metric moves, down and up, if all the doubtful verdicts fall one way."""
    observed = _influence(ratio, mean)
    down = up = np.zeros(len(observed))
    for each in alternatives:
        move = (_influence(each.ratio, mean) - observed) * _imputed(each.chance, strata)
        down, up = np.maximum(down, -move), np.maximum(up, move)
    return np.array([down.sum(), up.sum()])


def _unscored_in_all(table: RequestTable, sample: _Sample, unscored: int) -> int:
    """A sampled reply that got no verdict leaves all that it stood for without one."""
    weights = table[sample.weight][_lacks_verdict(table)]
    return round(unscored * float(np.fmax(weights, 1).mean())) if len(weights) else unscored


def _allow_for_unscored(metric: Metric, value: Value) -> Value:
    """Replies without a verdict are no random part, so the interval lets them go either way."""
    if value.unscored and value.interval and value.samples and metric.unit == "share":
        scored = value.samples / (value.samples + value.unscored)
        value.interval = value.interval[0] * scored, 1 - (1 - value.interval[1]) * scored
    return value


def _within_bounds(metric: Metric, low: float, high: float) -> Interval:
    if metric.unit == "number":
        return float(low), float(high)
    return float(max(low, 0)), float(min(high, 1) if metric.unit == "share" else high)
