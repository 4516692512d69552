"""The charts of a single configuration: its timeline, stages of load and risk-coverage."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.report import geometry
from bench.report.format import percent, quantity, threshold
from bench.report.geometry import Chart, Point, Series, panel, stacked
from bench.report.messages import risk_sentence
from bench.report.names import metric_title
from bench.store.summary import (
    ConfigurationSummary,
    RiskCoverage,
    RiskPoint,
    Second,
)
from bench.text.escape import one_line

MOST_POINTS = 240


def timeline(seconds: Sequence[Second]) -> list[Chart]:
    if len(seconds) < 3:  # the last is partial, and one point makes no line
        return []
    # Percentiles cannot be averaged, so a point that stands for many seconds shows the worst.
    size = math.ceil(len(seconds) / MOST_POINTS)
    stretches = [seconds[i : i + size] for i in range(0, len(seconds), size)]

    def line(name: str, style: str, field: str, worst: Callable[..., float | None]) -> Series:
        points = []
        for stretch in stretches:
            values = [value for s in stretch if (value := getattr(s, field)) is not None]
            points.append(Point(stretch[0].second, worst(values, default=None)))
        return Series(name, style, points if any(p.y is not None for p in points) else [])

    last = seconds[-1].second
    scale = geometry.linear("seconds of counted load", 0, max(last, 5))
    x_axis = geometry.Axis(scale.title, 0, last or 1, [t for t in scale.ticks if t[0] <= last])
    latencies = [
        line("P50", "c0", "latency_p50_ms", max),
        line("P95", "c1", "latency_p95_ms", max),
        line("P99", "c3", "latency_p99_ms", max),
        line("TTFT P95", "c1 dashed", "ttft_p95_ms", max),
    ]
    rates = [
        line("started", "muted dashed", "requests", max),
        line("replies", "c5", "replies", min),
    ]
    # The run ends partway through its last second, which would look like a collapse.
    rates = [replace(series, points=series.points[:-1]) for series in rates]
    rates += [line("errors", "bad", "errors", max)] * any(s.errors for s in seconds)
    panels = [
        panel(x_axis, "latency_ms.p95", "latency, ms", latencies),
        panel(x_axis, "qps", "requests a second", rates),
        panel(x_axis, "accuracy", "accuracy", [line("accuracy", "c2", "accuracy", min)]),
    ]
    caption = "A request's time and accuracy count in the second in which it started."
    caption += f" Each point is the worst of {size} seconds." * (size > 1)
    return stacked("Timeline", caption, panels)


def load_stages(c: ConfigurationSummary) -> list[Chart]:
    if not 1 < len(c.stages) <= MOST_POINTS:
        return []
    named = list(enumerate(c.stages))
    ticks = [(float(i), one_line(s.name, 10)) for i, s in named[:: math.ceil(len(named) / 5)]]
    x_axis = geometry.Axis("stage of load", -0.4, len(named) - 0.6, ticks)

    def line(metric: str) -> Series:
        values = [(i, stage.name, stage.metrics.get(metric)) for i, stage in named]
        points = [
            Point(i, y, None, "dot", f"{name}: {quantity(metric, y)}") for i, name, y in values
        ]
        return Series("", "c0", points)

    panels = [
        panel(x_axis, metric, metric_title(metric), [line(metric)])
        for metric in ("latency_ms.p95", "accuracy", "qps")
    ]
    return stacked("Latency and quality by stage of load", "Stages are in their order.", panels)


def risk_coverage(curve: RiskCoverage | None) -> list[Chart]:
    points = [point for point in curve.points if point.coverage] if curve else []
    if not curve or not points:
        return []
    points.sort(key=lambda point: point.coverage)
    shown = [*points[: -1 : math.ceil(len(points) / MOST_POINTS)], points[-1]]

    def marked(point: RiskPoint, y: float | None, mark: geometry.Mark) -> Point:
        tip = f"coverage {percent(point.coverage)}, {quantity('accuracy', y)}"
        at = "" if point.threshold is None else f"threshold {threshold(point.threshold)}: "
        return Point(point.coverage, y, mark=mark, tip=at + tip)

    def line(value: Callable[[RiskPoint], float | None]) -> list[Point]:
        few = len(shown) <= 12
        return [marked(p, value(p), "dot") if few else Point(p.coverage, value(p)) for p in shown]

    series = [
        Series("wrong, or should have been refused", "c0", line(lambda p: p.risk)),
        Series("hallucination rate", "c1", line(lambda p: p.hallucination_rate)),
    ]
    if (best := curve.best) and best.threshold is not None:
        series.append(Series("", "c1", [marked(best, best.hallucination_rate, "ring")], False))
    limit = curve.max_hallucination_rate
    limits = [] if limit is None else [(limit, f"hallucination limit {percent(limit)}")]
    x_axis = geometry.axis("coverage", "coverage", [0, points[-1].coverage])
    drawn = panel(x_axis, "hallucination_rate", "share of answers", series, limits)
    return stacked("Risk against coverage", risk_sentence(curve), [drawn])
