"""Whether a trial's queue kept growing, which its percentiles alone do not show."""

import math

import numpy as np

from bench.metrics.intervals import Values

_FEWEST = 16
_LEAST_SLOPE = 0.01  # seconds of waiting gained in a second: 1% more arrives than is served
_LEAST_RISE_S = 0.025  # less may be a hiccup of either machine
_LEAST_RISE_SHARE = 0.25  # of the first replies' time


def queue_growth(due: Values, end: Values) -> float | None:
    """Seconds that replies got slower in each second, or None if they did not keep doing so.

    Medians of the trial's quarters are compared, so that slow outliers and a stall that
    clears are left to the SLOs.
    """
    if len(due) < _FEWEST:
        return None
    order = np.argsort(due, kind="stable")
    waits = np.array_split((end - due)[order], 4)
    wait = [float(np.median(quarter)) for quarter in waits]
    when = [float(np.median(quarter)) for quarter in np.array_split(due[order], 4)]
    least = max(_LEAST_RISE_S, _LEAST_RISE_SHARE * wait[0])
    if wait[3] - wait[0] < least or wait[2] - wait[0] < least / 2:
        return None
    # A service that fills up and then levels off has risen too, but not in the second half.
    rising = all(wait[3] - wait[i] > _LEAST_SLOPE * (when[3] - when[i]) > 0 for i in (0, 1))
    if not rising or wait[3] <= wait[2] or not _slower(waits[3], waits[0]):
        return None
    return (wait[3] - wait[0]) / (when[3] - when[0])


def _slower(late: Values, early: Values) -> bool:
    """The Mann-Whitney U test at 1%, for services whose replies vary widely anyway."""
    pairs = len(late) * len(early)
    wins = int(np.searchsorted(np.sort(early), late).sum())
    return wins - pairs / 2 > 2.3 * math.sqrt(pairs * (len(late) + len(early) + 1) / 12)
