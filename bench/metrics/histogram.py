"""Times that are too many to keep, in an HdrHistogram: fixed memory, and exact to 0.1%."""

import math

import numpy as np
from hdrh.histogram import HdrHistogram
from numpy.typing import NDArray

from bench.store.percentile import rank

_LONGEST_US = 2**32  # 71 minutes
_BUCKET_BITS = 11  # what three significant digits keep


def record(histogram: HdrHistogram, values: NDArray[np.float64]) -> None:
    """Records each bucket once, with its count. A call for each value would be far slower."""
    # The library would drop a value past its range silently.
    fraction, exponent = np.frexp(np.clip(values, 0, histogram.highest_trackable_value))
    buckets = np.ldexp(np.floor(fraction * 2**_BUCKET_BITS), exponent - _BUCKET_BITS)
    distinct, counts = np.unique(buckets.astype(np.int64), return_counts=True)
    for value, count in zip(distinct.tolist(), counts.tolist(), strict=True):
        histogram.record_value(value, count)


class Histogram:
    """Takes microseconds and gives milliseconds. The mean and the extremes are exact."""

    def __init__(self) -> None:
        self._histogram = HdrHistogram(1, _LONGEST_US, 3, word_size=4)
        self.count = 0
        self._total, self._low, self._high = 0.0, math.inf, -math.inf

    def add(self, us: NDArray[np.float64]) -> None:
        record(self._histogram, us)
        self._widen(len(us), float(us.sum()), float(us.min()), float(us.max()))

    def merge(self, other: "Histogram") -> None:
        self._histogram.add(other._histogram)
        self._widen(other.count, other._total, other._low, other._high)

    def _widen(self, count: int, total: float, low: float, high: float) -> None:
        self.count += count
        self._total += total
        self._low, self._high = min(self._low, low), max(self._high, high)

    def mean(self) -> float:
        return self._total / self.count / 1000

    def percentile(self, percent: float) -> float:
        position = rank(percent, self.count)
        if position == 1:
            return self._low / 1000
        if position >= self.count:
            return self._high / 1000
        # The library rounds the rank, so it is asked for the percentile that has ours exactly.
        top = self._histogram.get_value_at_percentile(100 * position / self.count)
        middle: float = (self._histogram.get_lowest_equivalent_value(top) + top) / 2
        return min(max(middle, self._low), self._high) / 1000
