"""Times in an HdrHistogram: fixed memory, mergeable, and exact to 0.1%."""

import math

import numpy as np
from hdrh.histogram import HdrHistogram
from numpy.typing import NDArray

from bench.metrics.registry import STATISTICS
from bench.store.percentile import rank

_NS_PER_MS = 1e6
_LONGEST_NS = 2**50  # 13 days; the histogram would drop a longer value silently
_BUCKET_BITS = 11  # what three significant digits keep


class Distribution:
    def __init__(self, ms: NDArray[np.float64] | None = None) -> None:
        self.histogram = HdrHistogram(1, _LONGEST_NS, 3)
        self.count, self.total, self.low, self.high = 0, 0.0, math.inf, -math.inf
        if ms is not None:
            self.add(ms)

    def add(self, ms: NDArray[np.float64]) -> None:
        """NaN stands for a time that was not measured, and is left out."""
        if not len(ms := ms[~np.isnan(ms)]):
            return
        self.count += len(ms)
        self.total += float(ms.sum())
        self.low, self.high = min(self.low, float(ms.min())), max(self.high, float(ms.max()))
        # `record_value` for a whole array: a call for each would be half the time of a report.
        ns = np.clip(ms * _NS_PER_MS, 0, _LONGEST_NS).astype(np.int64)
        dropped = np.maximum(np.frexp(ns)[1] - _BUCKET_BITS, 0)
        slots = (dropped << (_BUCKET_BITS - 1)) + (ns >> dropped)
        filled, added = np.unique(slots, return_counts=True)
        counts = np.ctypeslib.as_array(self.histogram.counts)
        counts[filled] += added.astype(counts.dtype)
        self.histogram.total_count += len(ns)
        for extreme in (ns.min(), ns.max()):
            self.histogram.record_value(int(extreme), 0)

    def merge(self, other: "Distribution") -> None:
        self.histogram.add(other.histogram)
        self.count += other.count
        self.total += other.total
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)

    def percentiles(self, percents: list[float]) -> list[float]:
        """The value at rank ceil(p x n). The library's own call rounds the rank instead."""
        cumulative = np.cumsum(np.ctypeslib.as_array(self.histogram.counts))
        return [self._at(rank(percent, self.count), cumulative) for percent in percents]

    def _at(self, rank: int, cumulative: NDArray[np.int64]) -> float:
        if rank in (1, self.count):
            return self.low if rank == 1 else self.high
        floor = self.histogram.get_value_from_index(int(np.searchsorted(cumulative, rank)))
        middle: float = (floor + self.histogram.get_highest_equivalent_value(floor)) / 2
        return min(max(middle / _NS_PER_MS, self.low), self.high)

    def statistics(self) -> dict[str, float | None]:
        if not self.count:
            return dict.fromkeys(STATISTICS)
        values = [self.total / self.count, *self.percentiles([0, 50, 90, 95, 99, 100])]
        return dict(zip(STATISTICS, values, strict=True))
