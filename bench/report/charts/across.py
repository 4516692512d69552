"""The charts that set configurations side by side. Each is drawn only where there is data."""

import math
from collections.abc import Mapping

from bench.metrics.registry import METRICS, is_quality
from bench.report import geometry
from bench.report.format import quantity, span, unit_of
from bench.report.geometry import (
    Axis,
    Bar,
    Chart,
    Mark,
    Point,
    Series,
    panel,
    stacked,
    style,
)
from bench.report.names import labels, metric_title, setting_headings, setting_text
from bench.report.tables import Numbered, shown_names
from bench.store.summary import ConfigurationSummary, Details, Frontier, Summary

MOST_LINES = 16  # as many as there are styles
MOST_CHARTS = 3  # of one kind
_LOADS = {"load.concurrency": "concurrent users", "load.rate": "offered requests a second"}


def slo_limits(rows: Numbered, metric: str) -> list[tuple[float, str]]:
    limits = {slo.limit for c in rows.values() for slo in c.slos if slo.metric == metric}
    return [(limit, f"SLO {quantity(metric, limit)}") for limit in sorted(limits)]


def sweeps(rows: Numbered) -> list[Chart]:
    """Speed and quality against load, and against each other numeric setting of the matrix."""
    headings = setting_headings(list(rows.values()))
    charts = []
    for key in sorted(headings, key=lambda key: key not in _LOADS):
        lines: dict[str, list[tuple[float, int]]] = {}
        for n, c in rows.items():
            if isinstance(x := c.settings.get(key), int | float) and not isinstance(x, bool):
                others = (
                    f"{headings[k]} {setting_text(v)}" for k, v in c.settings.items() if k != key
                )
                lines.setdefault(", ".join(others), []).append((x, n))
        swept = [(name, sorted(line)) for name, line in lines.items() if len(line) > 1]
        if swept:
            charts += _sweep(rows, key, headings[key], swept)
    return charts[:MOST_CHARTS]


def _sweep(
    rows: Numbered, key: str, heading: str, lines: list[tuple[str, list[tuple[float, int]]]]
) -> list[Chart]:
    x_axis = geometry.steps(_LOADS.get(key, heading), [x for _, line in lines for x, _ in line])
    broken = [slo.metric for c in rows.values() for slo in c.slos if not slo.held]
    speed = next((m for m in broken if unit_of(m) == "ms"), "latency_ms.p95")
    quality = [m for m in broken if is_quality(m)][:1]
    metrics = [speed, *_ann_recall(rows), "accuracy", *quality, "false_hit_rate", "stale_rate"]
    metrics += ["degraded_rate", "qps"] if key in _LOADS else ["cache_hit_rate"] * _hits_vary(rows)
    panels = [
        panel(
            x_axis,
            metric,
            metric_title(metric),
            [
                Series(name, style(i), [_point(x, n, rows[n], metric) for x, n in line])
                for i, (name, line) in enumerate(lines[:MOST_LINES])
            ],
            slo_limits(rows, metric),
        )
        for metric in dict.fromkeys(metrics)
    ]
    caption = "Whiskers are 95% intervals." + _cut(len(lines), "lines")
    against = "load" if key in _LOADS else heading
    return stacked(f"Latency and quality against {against}", caption, panels)


def _ann_recall(rows: Numbered) -> list[str]:
    return shown_names(METRICS["ann_recall@k"], rows)


def _hits_vary(rows: Numbered) -> bool:
    return len({c.metrics.get("cache_hit_rate") for c in rows.values()}) > 1


def _cut(count: int, things: str) -> str:
    return f" {MOST_LINES} of {count} {things} are drawn." if count > MOST_LINES else ""


def _point(x: float, n: int, c: ConfigurationSummary, metric: str) -> Point:
    value, interval = c.metrics.get(metric), c.intervals.get(metric)
    tip = f"#{n}: {quantity(metric, value)}" + (f" ({span(metric, interval)})" if interval else "")
    if c.verdict == "invalid":
        return Point(x, value, interval, "cross", f"{tip}; not a valid measurement")
    return Point(x, value, interval, "dot", tip)


def percentiles(summary: Summary, details: Mapping[int, Details]) -> list[Chart]:
    described = labels(summary.configurations)
    drawn = [n for n, d in details.items() if d.percentiles.get("latency_ms")]
    shown = sorted(drawn[:MOST_LINES])
    if not shown:
        return []

    def nines(percentile: float) -> float:
        return -math.log10(1 - percentile / 100)

    tail = max(
        (nines(p) for n in shown for p, _ in details[n].percentiles["latency_ms"] if p < 100),
        default=1,
    )
    ticks = [
        (nines(p), f"P{p:g}") for p in (50, 90, 99, 99.9, 99.99, 99.999) if nines(p) <= tail + 0.01
    ]
    # The maximum has no place on this scale, so it stands a step past the last percentile.
    end = tail + max(0.3, tail / 5)
    x_axis = Axis("percentile", 0, end, [*ticks, (end, "max")])
    streamed = any(summary.configurations[n - 1].streamed for n in shown)

    def line(n: int, metric: str) -> list[Point]:
        curve = details[n].percentiles.get(metric, [])
        return [Point(nines(p) if p < 100 else end, ms) for p, ms in curve if p >= 10]

    panels = [
        panel(
            x_axis,
            f"{metric}.p50",
            title,
            [
                Series(f"#{n} {described[n - 1]}", style(i), line(n, metric))
                for i, n in enumerate(shown)
            ],
        )
        for metric, title in [("latency_ms", "latency, ms"), ("ttft_ms", "TTFT, ms")][
            : 1 + streamed
        ]
    ]
    caption = "The axis stretches the slow tail." + _cut(len(drawn), "configurations")
    return stacked("Latency by percentile", caption, panels)


def trade_offs(summary: Summary, rows: Numbered) -> list[Chart]:
    """A colour for each set of configurations with the same load."""
    numbers = {c.name: n for n, c in rows.items()}
    charts: dict[tuple[str, str], list[Series]] = {}
    for choice in summary.recommendations:
        group = {numbers[name]: rows[numbers[name]] for name in choice.among if name in numbers}
        for front in choice.frontiers:
            series = charts.setdefault((front.speed_metric, front.quality_metric), [])
            points = _trade_off_points(summary, group, front, choice.name)
            name = _shared_settings(list(group.values()), summary) if points else ""
            series.append(Series(name, style(len(series) % 8), points, joined=False))
    if not charts:  # the loads differ, so no configuration can be said to beat another
        front = Frontier("latency_ms.p95", "accuracy", [])
        points = _trade_off_points(summary, rows, front, None)
        charts[front.speed_metric, front.quality_metric] = [Series("", "c0", points, joined=False)]
    drawn = (_trade_off(rows, *metrics, series) for metrics, series in charts.items())
    return [chart for each in drawn for chart in each][:MOST_CHARTS]


def _trade_off_points(
    summary: Summary, group: Numbered, front: Frontier, chosen: str | None
) -> list[Point]:
    speed, quality, described = (
        front.speed_metric,
        front.quality_metric,
        labels(summary.configurations),
    )
    points = []
    for n, c in group.items():
        x, y = c.metrics.get(speed), c.metrics.get(quality)
        if x is not None and y is not None and c.verdict != "invalid":
            mark: Mark = "dot" if c.name in front.names else "hollow"
            tip = f"#{n} {described[n - 1]}: {quantity(speed, x)}, {quantity(quality, y)}"
            interval = c.intervals.get(quality)
            points.append(Point(x, y, interval, "ring" if c.name == chosen else mark, tip, f"#{n}"))
    return points


def _trade_off(rows: Numbered, speed: str, quality: str, series: list[Series]) -> list[Chart]:
    points = [point for each in series for point in each.points]
    if len(points) < 2:
        return []
    caption = "Whiskers are 95% intervals."
    if any(point.mark == "dot" for point in points):
        caption += " No other with the same load beats a filled dot on both speed and quality."
    if any(point.mark == "ring" for point in points):
        caption += " The ring marks the recommended setting."
    x_axis = geometry.axis(speed, metric_title(speed), [point.x for point in points])
    drawn = panel(x_axis, quality, metric_title(quality), series, slo_limits(rows, quality))
    return stacked(f"Speed against {metric_title(quality)}", caption, [drawn])


def _shared_settings(group: list[ConfigurationSummary], summary: Summary) -> str:
    headings = setting_headings(summary.configurations)
    return ", ".join(
        f"{headings[key]} {setting_text(value)}"
        for key, value in group[0].settings.items()
        if all(c.settings.get(key) == value for c in group)
    )


def stage_times(summary: Summary, rows: Numbered) -> list[Chart]:
    described = labels(summary.configurations)
    stages = shown_names(METRICS["stage_ms.NAME"], rows)
    names = [stage.removeprefix("stage_ms.").removesuffix(".mean") for stage in stages]
    times = {
        n: [(i, ms) for i, stage in enumerate(stages) if (ms := c.metrics.get(stage))]
        for n, c in rows.items()
    }
    totals = {n: sum(ms for _, ms in parts) for n, parts in times.items() if parts}
    if not totals:
        return []
    longest, unit = max(totals.values()), "latency_ms.mean"
    bars = [
        Bar(
            f"#{n} {described[n - 1]}",
            quantity(unit, totals[n]),
            [
                (style(i), round(100 * ms / longest, 2), f"{names[i]}: {quantity(unit, ms)}")
                for i, ms in times[n]
            ],
        )
        for n in list(totals)[:MOST_LINES]
    ]
    caption = "Means, over the replies that reported each stage. A cache hit may report none."
    if len(rows) == 1:
        [parts] = times.values()
        each = [
            Bar(names[i], quantity(unit, ms), [part])
            for (i, ms), part in zip(parts, bars[0].parts, strict=True)
        ]
        return [Chart("Time by stage", caption, bars=each)]
    legend = {name: style(i) for i, name in enumerate(names)}
    return [Chart("Time by stage", caption + _cut(len(totals), "bars"), bars=bars, legend=legend)]
