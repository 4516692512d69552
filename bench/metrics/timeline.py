"""The counted load, second by second."""

import io
from collections.abc import Iterator

import numpy as np
from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogWriter

from bench.metrics.estimate import percentiles
from bench.metrics.histogram import record
from bench.metrics.server_figures import ServerFigures
from bench.metrics.table import Array, ColumnName, RequestTable
from bench.store.details import Second

_LONGEST_NS = 2**50  # 13 days


def _seconds(table: RequestTable, count: int) -> Iterator[Array]:
    """The rows that started in each second."""
    order = np.argsort(table["start"], kind="stable")
    edges = np.searchsorted(table["start"][order], np.arange(1, count))
    yield from np.split(order, edges)


def _percentile(ms: Array, percent: float) -> float | None:
    ms = ms[~np.isnan(ms)]
    return percentiles(ms, [percent])[0] if len(ms) else None


def _share(flags: Array) -> float | None:
    return float(flags.mean()) if len(flags) else None


def timeline(table: RequestTable, server: ServerFigures, *, with_times: bool) -> list[Second]:
    if not len(table):
        return []
    ok, right, latency, ttft = table["ok"], table["right"], table["latency_ms"], table["ttft_ms"]
    graded, hit = table.graded, table["hit"]
    signalled = ok & (hit >= 0)
    ended = np.maximum(table["start"] + latency / 1000, 0).astype(np.int64)
    replies = np.bincount(ended, ok)
    seconds = []
    for second, rows in enumerate(_seconds(table, len(replies))):
        timed = rows[ok[rows]] if with_times else rows[:0]
        seconds.append(
            Second(
                second=second,
                requests=len(rows),
                replies=int(replies[second]),
                errors=int((~ok[rows]).sum()),
                latency_p50_ms=_percentile(latency[timed], 50),
                latency_p95_ms=_percentile(latency[timed], 95),
                latency_p99_ms=_percentile(latency[timed], 99),
                ttft_p95_ms=_percentile(ttft[timed], 95),
                accuracy=_share(right[rows][graded[rows]]),
                cache_hit_rate=_share(hit[rows][signalled[rows]]),
                server=server.in_second(second),
            )
        )
    return seconds


def histogram_log(table: RequestTable, column: ColumnName) -> str:
    """An interval for each second, in nanoseconds, in HdrHistogram's log format."""
    out = io.StringIO()
    log = HistogramLogWriter(out)
    log.output_log_format_version()
    log.output_legend()
    replies = table.replies.having(column)
    ns = replies[column] * 1e6
    for second, rows in enumerate(_seconds(replies, int(table["start"].max(initial=0)) + 1)):
        if len(rows):
            histogram = HdrHistogram(1, _LONGEST_NS, 3)
            record(histogram, ns[rows])
            histogram.set_start_time_stamp(second * 1000)
            log.output_interval_histogram(histogram, second, second + 1)
    return out.getvalue()


def percentile_curve(ms: Array) -> list[tuple[float, float]]:
    """Evenly spaced in nines, as far as the sample reaches."""
    ms = ms[~np.isnan(ms)]
    if not len(ms):
        return []
    nines = np.arange(0, np.log10(len(ms)), 0.05)
    percents = sorted({*np.round(100 - 100 * 10**-nines, 5).tolist(), 100.0})
    return list(zip(percents, percentiles(ms, percents), strict=True))
