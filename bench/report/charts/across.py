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
from bench.report.names import (
    labels,
    metric_label,
    metric_title,
    sentences,
    setting_headings,
    setting_label,
)
from bench.report.tables import Numbered, shown_names
from bench.store.details import Details
from bench.store.summary import ConfigurationSummary, Frontier, Summary
from bench.text.escape import one_line
from bench.text.language import N_, _

MOST_LINES = 16  # as many as there are styles
MOST_CHARTS = 3  # of one kind
_WHISKERS = N_("The pale bar through a point is its 95% interval.")
_LOADS = {"load.concurrency": N_("users at once"), "load.rate": N_("requests a second")}


def slo_limits(rows: Numbered, metric: str) -> list[tuple[float, str]]:
    limits = {slo.limit for c in rows.values() for slo in c.slos if slo.metric == metric}
    return [
        (limit, _("objective: {limit}", limit=quantity(metric, limit))) for limit in sorted(limits)
    ]


def sweeps(rows: Numbered) -> list[Chart]:
    """Speed and quality against load, and against each other numeric setting of the matrix."""
    headings = setting_headings(list(rows.values()))
    charts = []
    for key in sorted(headings, key=lambda key: key not in _LOADS):
        lines: dict[str, list[tuple[float, int]]] = {}
        for n, c in rows.items():
            if isinstance(x := c.settings.get(key), int | float) and not isinstance(x, bool):
                others = (
                    setting_label(k, headings[k], v) for k, v in c.settings.items() if k != key
                )
                lines.setdefault(_(", ").join(others), []).append((x, n))
        swept = [(name, sorted(line)) for name, line in lines.items() if len(line) > 1]
        if swept:
            charts += _sweep(rows, key, headings[key], swept)
    return charts[:MOST_CHARTS]


def _sweep(
    rows: Numbered, key: str, heading: str, lines: list[tuple[str, list[tuple[float, int]]]]
) -> list[Chart]:
    title = _(_LOADS[key]) if key in _LOADS else heading
    x_axis = geometry.steps(title, [x for _name, line in lines for x, _n in line])
    broken = [slo.metric for c in rows.values() for slo in c.slos if slo.missed]
    speed = next((m for m in broken if unit_of(m) == "ms"), "latency_ms.p95")
    quality = [m for m in broken if is_quality(m)][:1]
    metrics = [speed, *_ann_recall(rows), "accuracy", *quality, "false_hit_rate", "stale_rate"]
    if key in _LOADS:
        metrics += ["degraded_rate", "qps"]
    elif len({c.metrics.get("cache_hit_rate") for c in rows.values()}) > 1:
        metrics.append("cache_hit_rate")
    panels = [
        panel(
            x_axis,
            metric,
            metric_title(metric),
            [
                Series(
                    name,
                    style(i),
                    [_point(x, f"#{n} {name}", rows[n], metric, title) for x, n in line],
                )
                for i, (name, line) in enumerate(lines[:MOST_LINES])
            ],
            slo_limits(rows, metric),
        )
        for metric in dict.fromkeys(metrics)
    ]
    caption = sentences(_(_WHISKERS), _cut(len(lines)))
    against = _("load") if key in _LOADS else heading
    return stacked(_("Latency and quality against {setting}", setting=against), caption, panels)


def _ann_recall(rows: Numbered) -> list[str]:
    return shown_names(METRICS["ann_recall@k"], rows)


def _cut(count: int) -> str:
    if count <= MOST_LINES:
        return ""
    return _("{shown:,} of {total:,} are drawn.", shown=MOST_LINES, total=count)


def _point(x: float, name: str, c: ConfigurationSummary, metric: str, x_title: str) -> Point:
    value, interval = c.metrics.get(metric), c.intervals.get(metric)
    tip = f"{name.strip()}: {quantity(metric, value)}"
    if interval:
        tip += f" ({span(metric, interval)})"
    if c.verdict == "invalid":
        tip += f"; {_('no valid measurement')}"
    mark: Mark = "cross" if c.verdict == "invalid" else "dot"
    return Point(x, value, interval, mark, tip, x_text=f"{x_title}: {x:,g}")


def percentiles(summary: Summary, details: Mapping[int, Details]) -> list[Chart]:
    described = labels(summary.configurations)
    drawn = [n for n, d in details.items() if d.percentiles.get("latency_ms")]
    shown = sorted(drawn[:MOST_LINES])
    if not shown:
        return []

    def nines(percentile: float) -> float:
        return -math.log10(1 - percentile / 100)

    tail = max(
        (nines(p) for n in shown for p, _ms in details[n].percentiles["latency_ms"] if p < 100),
        default=1,
    )
    ticks = [
        (nines(p), f"P{p:g}") for p in (50, 90, 99, 99.9, 99.99, 99.999) if nines(p) <= tail + 0.01
    ]
    # The maximum has no place on this scale, so it stands a step past the last percentile.
    end = tail + max(0.3, tail / 5)
    x_axis = Axis(_("percentile"), 0, end, [*ticks, (end, _("most"))])
    titles = {"latency_ms": _("Latency, ms")}
    if any(summary.configurations[n - 1].streamed for n in shown):
        titles["ttft_ms"] = _("Time to first token, ms")

    def line(n: int, metric: str) -> list[Point]:
        curve = details[n].percentiles.get(metric, [])
        return [
            Point(nines(p), ms, x_text=f"P{p:.6g}") if p < 100 else Point(end, ms, x_text=_("most"))
            for p, ms in curve
            if p >= 10
        ]

    panels = [
        panel(
            x_axis,
            f"{metric}.p50",
            title,
            [
                Series(f"#{n} · {described[n]}", style(i), line(n, metric))
                for i, n in enumerate(shown)
            ],
        )
        for metric, title in titles.items()
    ]
    caption = _("At P95, 95% of replies were faster. The axis stretches the slow tail.")
    return stacked(_("Latency by percentile"), sentences(caption, _cut(len(drawn))), panels)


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
            tip = f"#{n} · {described[n]}: {quantity(speed, x)}, {quantity(quality, y)}"
            interval = c.intervals.get(quality)
            points.append(Point(x, y, interval, "ring" if c.name == chosen else mark, tip, f"#{n}"))
    return points


def _trade_off(rows: Numbered, speed: str, quality: str, series: list[Series]) -> list[Chart]:
    points = [point for each in series for point in each.points]
    if len(points) < 2:
        return []
    caption = [_(_WHISKERS)]
    if any(point.mark == "dot" for point in points):
        caption.append(
            _("No other with the same load beats a filled dot on both speed and quality.")
        )
    if any(point.mark == "ring" for point in points):
        caption.append(_("The ring marks the recommended setting."))
    x_axis = geometry.axis(speed, metric_title(speed), [point.x for point in points])
    drawn = panel(x_axis, quality, metric_title(quality), series, slo_limits(rows, quality))
    return stacked(
        _("Speed against quality: {metric}", metric=metric_label(quality)),
        sentences(*caption),
        [drawn],
    )


def _shared_settings(group: list[ConfigurationSummary], summary: Summary) -> str:
    headings = setting_headings(summary.configurations)
    return _(", ").join(
        setting_label(key, headings[key], value)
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
    totals = {n: sum(ms for _i, ms in parts) for n, parts in times.items() if parts}
    if not totals:
        return []
    longest, unit = max(totals.values()), "latency_ms.mean"
    title = _("Where the service spends its time")
    caption = _("Means, over the replies that reported each stage. A cache hit may report none.")

    def bar(label: str, parts: list[tuple[int, float]]) -> Bar:
        return Bar(
            label,
            quantity(unit, sum(ms for _i, ms in parts)),
            [(style(i), round(100 * ms / longest, 2)) for i, ms in parts],
            "\n".join(f"{one_line(names[i], 60)}: {quantity(unit, ms)}" for i, ms in parts),
        )

    if len(rows) == 1:
        [parts] = times.values()
        return [Chart(title, caption, bars=[bar(names[i], [(i, ms)]) for i, ms in parts])]
    bars = [bar(f"#{n} · {described[n]}", times[n]) for n in list(totals)[:MOST_LINES]]
    legend = {name: style(i) for i, name in enumerate(names)}
    return [Chart(title, sentences(caption, _cut(len(totals))), bars=bars, legend=legend)]
