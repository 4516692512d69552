"""The charts of a single configuration: its timeline, stages of load and risk-coverage."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.report import geometry
from bench.report.format import percent, quantity, threshold
from bench.report.geometry import Chart, Point, Series, panel, stacked
from bench.report.messages import risk_sentence
from bench.report.names import metric_title, sentences
from bench.store.details import Second
from bench.store.summary import ConfigurationSummary, RiskCoverage, RiskPoint
from bench.text.escape import one_line
from bench.text.language import _

MOST_POINTS = 240
MOST_SERIES = 12  # of the server's own; timeline.csv has them all


def timeline(seconds: Sequence[Second]) -> list[Chart]:
    if len(seconds) < 3:  # the last is partial, and one point makes no line
        return []
    # Percentiles cannot be averaged, so a point that stands for many seconds shows the worst.
    size = math.ceil(len(seconds) / MOST_POINTS)
    stretches = [seconds[i : i + size] for i in range(0, len(seconds), size)]

    def line(
        name: str, style: str, field: str, worst: Callable[..., float | None], series: str = ""
    ) -> Series:
        """Of a field of `Second`, or else of one of the server's series."""
        points = []
        for stretch in stretches:
            found = (getattr(s, field) if field else s.server.get(series) for s in stretch)
            values = [value for value in found if value is not None]
            second = stretch[0].second
            heading = _("second {second:,}", second=second)
            points.append(Point(second, worst(values, default=None), x_text=heading))
        return Series(name, style, points if any(p.y is not None for p in points) else [])

    last = seconds[-1].second
    scale = geometry.linear(_("seconds of counted load"), 0, max(last, 5))
    x_axis = geometry.Axis(scale.title, 0, last or 1, [t for t in scale.ticks if t[0] <= last])
    latencies = [
        line(_("median"), "c0", "latency_p50_ms", max),
        line("P95", "c1", "latency_p95_ms", max),
        line("P99", "c3", "latency_p99_ms", max),
    ]
    if any(second.ttft_p95_ms != second.latency_p95_ms for second in seconds):
        latencies.append(line(_("first token, P95"), "c1 dashed", "ttft_p95_ms", max))
    rates = [
        line(_("started"), "muted dashed", "requests", max),
        line(_("replies"), "c5", "replies", min),
    ]
    # The run ends partway through its last second, which would look like a collapse.
    rates = [replace(series, points=series.points[:-1]) for series in rates]
    if any(second.errors for second in seconds):
        rates.append(line(_("errors"), "bad", "errors", max))
    panels = [
        panel(x_axis, "latency_ms.p95", _("Latency, ms"), latencies),
        panel(x_axis, "qps", _("requests a second"), rates),
        panel(
            x_axis,
            "accuracy",
            metric_title("accuracy"),
            [line(metric_title("accuracy"), "c2", "accuracy", min)],
        ),
    ]
    if any(second.cache_hit_rate for second in seconds):
        title = metric_title("cache_hit_rate")
        hits = line(title, "c4", "cache_hit_rate", min)
        panels.append(panel(x_axis, "cache_hit_rate", title, [hits]))
    for name in list(seconds[0].server)[:MOST_SERIES]:
        title = _("Server: {name}", name=name)
        panels.append(panel(x_axis, f"server.{name}.max", title, [line("", "c4", "", max, name)]))
    caption = _("A request's time and accuracy count in the second in which it started.")
    if size > 1:
        caption = sentences(caption, _("Each point is the worst of {count:,} seconds.", count=size))
    return stacked(_("Timeline"), caption, panels)


def load_stages(c: ConfigurationSummary) -> list[Chart]:
    if not 1 < len(c.stages) <= MOST_POINTS:
        return []
    named = list(enumerate(c.stages))
    ticks = [(float(i), one_line(s.name, 10)) for i, s in named[:: math.ceil(len(named) / 5)]]
    x_axis = geometry.Axis(_("stage of load"), -0.4, len(named) - 0.6, ticks)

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
    return stacked(
        _("Latency and quality by stage of load"), _("Stages are in their order."), panels
    )


def risk_coverage(curve: RiskCoverage | None) -> list[Chart]:
    points = [point for point in curve.points if point.coverage] if curve else []
    if not curve or not points:
        return []
    points.sort(key=lambda point: point.coverage)
    shown = [*points[: -1 : math.ceil(len(points) / MOST_POINTS)], points[-1]]

    def point(at: RiskPoint, y: float | None, mark: geometry.Mark | None) -> Point:
        heading = _("coverage {share}", share=percent(at.coverage))
        if at.threshold is not None:
            heading += " · " + _("threshold {value}", value=threshold(at.threshold))
        return Point(at.coverage, y, mark=mark, x_text=heading)

    mark: geometry.Mark | None = "dot" if len(shown) <= 12 else None
    risks = [Series("", "c0", [point(at, at.risk, mark) for at in shown])]
    invented = [Series("", "c1", [point(at, at.hallucination_rate, mark) for at in shown])]
    if (best := curve.best) and best.threshold is not None:
        ring = [point(best, best.hallucination_rate, "ring")]
        invented.append(Series(_("best threshold"), "c1", ring, joined=False))
    # The limit is on the hallucination rate alone, which so has a panel of its own.
    limit = curve.max_hallucination_rate
    limits = [] if limit is None else [(limit, _("limit: {limit}", limit=percent(limit)))]
    x_title = _("coverage: the share of questions that are answered")
    x_axis = geometry.axis("coverage", x_title, [0, points[-1].coverage])
    panels = [
        panel(x_axis, "hallucination_rate", _("Risk: answers that are wrong"), risks),
        panel(x_axis, "hallucination_rate", metric_title("hallucination_rate"), invented, limits),
    ]
    caption = _(
        "What would happen if the service refused whenever it is less sure than a threshold."
    )
    return stacked(_("Risk against coverage"), sentences(caption, risk_sentence(curve)), panels)
