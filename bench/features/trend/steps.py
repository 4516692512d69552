"""Finds the lasting changes of level in one metric's values, a value for each run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.metrics.intervals import normal_quantile, student_quantile
from bench.metrics.table import Array
from bench.scenario.decisions import Tolerance

LASTING = 3  # runs
_OUTLIER = 4.0  # standard deviations from the runs around it
_TINY = 1e-6


@dataclass(frozen=True)
class Step:
    at: int  # the first value at the new level
    before: float
    after: float


def find_steps(
    values: Array,
    tolerance: Tolerance,
    false_alarms: float,
    *,
    resolution: float = 0.0,
    paired_score: Callable[[slice, slice], float] | None = None,
) -> list[Step]:
    """The steps that are beyond both the tolerance and the noise from run to run.

    `resolution` is what one reply adds to a share; other metrics are compared as ratios.
    `paired_score` gives the z score of the change between two stretches, question by question.
    """
    if len(values) < 2 * LASTING or np.ptp(values) <= tolerance.around(values.min()):
        return []
    as_ratios = not resolution and values.min() > 0
    raw = np.log(values) if as_ratios else values
    # A step changes only one difference between neighbours, so their median ignores it.
    noise = max(float(np.median(np.abs(np.diff(raw)))) / 0.954, resolution / 2, _TINY)
    steady = _without_outliers(raw, noise)
    tail = false_alarms / 2 / (len(values) - 2 * LASTING + 1)  # shared among the possible places

    def usual(stretch: slice) -> Array:
        """What stands in for an outlier repeats a neighbour, so it is no more evidence."""
        return np.extract(raw[stretch] == steady[stretch], raw[stretch])

    def level(stretch: slice) -> float:
        mean = float(usual(stretch).mean())
        return math.exp(mean) if as_ratios else mean

    def strength(before: slice, after: slice) -> float:
        """The weakest of the tests, as a multiple of what it asks for."""
        sides = usual(before), usual(after)
        if min(map(len, sides)) < 2:
            return 0.0
        old, new = (float(side.mean()) for side in sides)
        if not (_lasts(raw[before], old, new) and _lasts(raw[after], new, old)):
            return 0.0
        freedom = sum(map(len, sides)) - 2
        spread = math.sqrt(sum(side.var() * len(side) for side in sides) / freedom)
        size = abs(new - old) / math.sqrt(sum(1 / len(s) for s in sides))
        tests = [
            size / max(spread, _TINY) / student_quantile(tail, freedom),
            size / noise / normal_quantile(tail),
            abs(level(after) - level(before)) / (tolerance.around(level(before)) + _TINY),
        ]
        if paired_score:
            tests.append(paired_score(before, after) / normal_quantile(tail))
        elif resolution:
            tests.append(size / resolution / normal_quantile(tail))
        return float(min(tests))

    edges = _partition((steady - steady.mean()) / noise)
    while len(edges) > 2:
        strengths = [strength(*pair) for pair in _neighbours(edges)]
        if min(strengths) > 1:
            break
        del edges[1 + int(np.argmin(strengths))]
    return [
        Step(_first_at_new_level(raw, steady, before, after), level(before), level(after))
        for before, after in _neighbours(edges)
    ]


def _neighbours(edges: list[int]) -> list[tuple[slice, slice]]:
    return list(pairwise(slice(*ends) for ends in pairwise(edges)))


def _lasts(values: Array, level: float, other: float) -> bool:
    """Whether enough values in a row are nearer their own level than the other one."""
    nearer = np.abs(values - level) < np.abs(values - other)
    return bool(sliding_window_view(nearer, LASTING).all(axis=1).any())


def _without_outliers(values: Array, noise: float) -> Array:
    """A running median replaces a spike of one or two runs, and leaves a longer one as it is."""
    medians = np.median(sliding_window_view(values, 2 * LASTING - 1), axis=1)
    around = np.pad(medians, LASTING - 1, mode="edge")
    return np.where(np.abs(values - around) > _OUTLIER * noise, around, values)


def _partition(values: Array) -> list[int]:
    """The edges of the level stretches that fit best, with a penalty for each. Noise must be 1."""
    count = len(values)
    penalty = 2 * math.log(count)
    sums = np.concatenate([[0], np.cumsum(values)])
    costs, starts = np.full(count + 1, np.inf), [0] * (count + 1)
    costs[0] = 0
    for end in range(LASTING, count + 1):
        start = np.arange(end - LASTING + 1)
        # The squared error about a stretch's mean, less the squares that every partition has.
        options = costs[start] - (sums[end] - sums[start]) ** 2 / (end - start) + penalty
        starts[end] = int(options.argmin())
        costs[end] = options[starts[end]]
    edges = [count]
    while edges[0]:
        edges.insert(0, starts[edges[0]])
    return edges


def _first_at_new_level(raw: Array, steady: Array, before: slice, after: slice) -> int:
    """A spike just before a step makes the running median rise early."""
    old, new = steady[before].mean(), steady[after].mean()
    for place in reversed(range(after.start, after.start + LASTING)):
        if raw[place] != steady[place] and abs(raw[place] - old) < abs(raw[place] - new):
            return min(place + 1, int(after.stop) - LASTING)
    return int(after.start)
