"""A metric over the runs: its values, their intervals, and where it changed."""

from collections.abc import Mapping

from bench.features.trend.result import Trend
from bench.features.trend.tracks import Measurement, Track
from bench.report.format import quantity, span
from bench.report.geometry import Axis, Chart, Point, Series, panel, stacked
from bench.report.names import metric_label, metric_title
from bench.text.language import _

_MOST_DOTS = 60  # with more runs, the intervals' ends are drawn as lines
_TICKS = 5


def track_charts(trend: Trend, track: Track, titles: Mapping[int, str]) -> list[Chart]:
    """`titles` name the runs, by index."""
    x = _run_axis(trend)
    marked = {mark.at for mark in trend.marks}
    dotted = len(track.measurements) <= _MOST_DOTS
    charts = []
    for metric in track.tolerances:
        changes = {
            change.at: change
            for change in trend.changes
            if (change.configuration, change.metric) == (track.name, metric)
        }
        points = [_point(each, metric, titles[each.at], dotted) for each in track.measurements]
        series = [] if dotted else _interval_lines(track, metric)
        series.append(Series("", "c0", points))
        crosses = [
            Point(p.x, p.y, mark="cross", tip=_("The method changed here."))
            for p in points
            if p.x in marked
        ]
        rings = [
            Point(p.x, p.y, mark="ring", tip=_("A lasting change began here."), label=f"#{p.x + 1}")
            for p in points
            if p.x in changes
        ]
        series += [Series("", "muted", crosses, False), Series("", "c1", rings, False)]
        drawn = panel(x, metric, metric_title(metric), series)
        charts += stacked(metric_label(metric), "", [drawn])
    return charts


def _run_axis(trend: Trend) -> Axis:
    last = len(trend.runs) - 1
    places = sorted({round(last * tick / (_TICKS - 1)) for tick in range(_TICKS)})
    margin = max(0.5, last * 0.02)
    ticks = [(float(at), f"#{at + 1}") for at in places]
    first_day, last_day = trend.runs[0].started[:10], trend.runs[-1].started[:10]
    title = _("Runs, from {first} to {last}", first=first_day, last=last_day)
    return Axis(title, -margin, last + margin, ticks)


def _point(measurement: Measurement, metric: str, title: str, dotted: bool) -> Point:
    value, interval = measurement.value(metric), measurement.figures.interval(metric)
    tip = quantity(metric, value) + (f" ({span(metric, interval)})" if interval else "")
    if not dotted or value is None:
        return Point(measurement.at, value, tip=tip, x_text=title)
    return Point(measurement.at, value, interval, "dot", tip, x_text=title)


def _interval_lines(track: Track, metric: str) -> list[Series]:
    intervals = {
        each.at: None if each.value(metric) is None else each.figures.interval(metric)
        for each in track.measurements
    }
    return [
        Series(
            "",
            "c0 faint",
            [Point(at, ends[end] if ends else None) for at, ends in intervals.items()],
            in_tips=False,
        )
        for end in (0, 1)
    ]
