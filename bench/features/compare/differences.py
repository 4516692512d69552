"""Intervals for new minus base."""

import math

import numpy as np

from bench.metrics.intervals import Values, effective_questions, student_quantile, unit_range
from bench.store.summary import Interval

Fraction = tuple[Values, Values]  # numerators and denominators, one entry for each question


def paired_difference(base: Fraction, new: Fraction, tail: float) -> Interval | None:
    """Between two means over the same questions, in the same order.

    A question that went the same way in both runs cancels out. One imagined flip in each
    direction is added (Bonett and Price, 2012), so that few flips, or none, leave some doubt.
    """
    if not base[1].any() or not new[1].any():
        return None
    questions = min(effective_questions(base[1]), effective_questions(new[1]))
    if questions < 2:
        return None
    offset, scale = unit_range(
        *(tops[counts > 0] / counts[counts > 0] for tops, counts in (base, new))
    )
    if not scale:
        return None
    base_share, base_pull = _influence((base[0] - offset * base[1]) / scale, base[1])
    new_share, new_pull = _influence((new[0] - offset * new[1]) / scale, new[1])
    variance = float(np.square(new_pull - base_pull).sum())
    difference, shrink = new_share - base_share, questions / (questions + 2)
    variance = variance * shrink**2 + 2 * (1 + difference**2 * shrink) / (questions + 2) ** 2
    reach = student_quantile(tail, round(questions) - 1) * math.sqrt(variance)
    low, high = difference * shrink - reach, difference * shrink + reach
    return scale * max(-1.0, min(low, difference)), scale * min(1.0, max(high, difference))


def _influence(numerators: Values, denominators: Values) -> tuple[float, Values]:
    """The share, and how far each question moves it."""
    total = float(denominators.sum())
    share = float(numerators.sum()) / total
    return share, (numerators - share * denominators) / total


def independent_difference(
    base: float, base_interval: Interval, new: float, new_interval: Interval
) -> Interval:
    """From each side's own interval, keeping its skew (Newcombe's square-and-add method)."""
    down = math.hypot(max(0, new - new_interval[0]), max(0, base_interval[1] - base))
    up = math.hypot(max(0, new_interval[1] - new), max(0, base - base_interval[0]))
    return new - base - down, new - base + up
