"""Chart geometry, for templates/chart.html.

Places are percentages of the plot, so a chart stretches to a phone or a page while its text
keeps its size, and the style sheet colours it for dark mode and print.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Literal

from bench.report.format import quantity, unit_of
from bench.text.escape import one_line
from bench.text.language import _

Mark = Literal["dot", "hollow", "ring", "cross"]


@dataclass(frozen=True)
class Point:
    x: float
    y: float | None  # None breaks the line
    interval: tuple[float, float] | None = None
    mark: Mark | None = None
    tip: str = ""  # by default, its series' name and its value
    label: str = ""
    x_text: str = ""  # heads the tips of all the points at this x


@dataclass(frozen=True)
class Series:
    name: str  # empty to stay out of the legend
    style: str  # a class of the style sheet
    points: Sequence[Point]
    joined: bool = True
    in_tips: bool = True


@dataclass(frozen=True)
class Layer:
    """A series as it is drawn. What later series would cover is drawn larger, so that it shows."""

    series: Series
    width: float
    marks: list[tuple[Point, float]]  # each with its radius


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    log: bool = False

    def at(self, value: float) -> float:
        if self.log:
            share = math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        else:
            share = (value - self.low) / (self.high - self.low)
        return round(100 * min(1.0, max(0.0, share)), 2)


@dataclass(frozen=True)
class Panel:
    x: Axis
    y: Axis
    series: Sequence[Series]
    metric: str = ""
    limits: Sequence[tuple[float, str]] = ()  # level lines, with their labels
    upright: tuple[float, str] | None = None

    def path(self, series: Series) -> str:
        """Each stretch starts with a step of no length, so that a lone point still shows."""
        steps, drawing = [], False
        for point in series.points:
            if point.y is not None:
                place = f"{self.x.at(point.x):g} {100 - self.y.at(point.y):.4g}"
                steps.append(f"L{place}" if drawing else f"M{place}h0")
            drawing = point.y is not None
        return "".join(steps)

    def layers(self) -> list[Layer]:
        # Points cover each other within 1% across and 3% up, which is about a mark's size.
        drawn_later: dict[int, list[float]] = {}
        layers: list[Layer] = []
        for series in reversed(self.series):
            places = [
                (point, round(self.x.at(point.x)), self.y.at(point.y))
                for point in series.points
                if point.y is not None
            ]
            covers = [
                sum(abs(y - other) < 3 for other in drawn_later.get(x, ()))
                for _point, x, y in places
            ]
            marks = [
                (point, 4 + _growth(count))
                for (point, _x, _y), count in zip(places, covers, strict=True)
                if point.mark
            ]
            layers.insert(0, Layer(series, 2 + 2 * _growth(median_high(covers or [0])), marks))
            for x, y in {x: y for _point, x, y in places}.items():
                drawn_later.setdefault(x, []).append(y)
        return layers

    def stops(self) -> list[tuple[float, str]]:
        """Each place across the plot at which there are values, and those values in words."""
        lines: dict[float, list[str]] = {}
        for series in self.series:
            for point in series.points:
                if point.y is not None and series.in_tips:
                    name = series.name or self.y.title
                    tip = point.tip or f"{name}: {quantity(self.metric, point.y)}"
                    found = lines.setdefault(round(self.x.at(point.x), 1), [point.x_text])
                    found.append(one_line(tip, 200))
        return [(x, "\n".join(filter(None, texts))) for x, texts in sorted(lines.items())]

    def labels(self) -> list[tuple[float, float, str]]:
        """Points too close to be labelled apart share a label."""
        groups: list[tuple[float, float, list[str]]] = []
        for point in (point for series in self.series for point in series.points):
            if point.label and point.y is not None:
                x, y = self.x.at(point.x), self.y.at(point.y)
                near = (g for g in groups if abs(g[0] - x) < 7 and abs(g[1] - y) < 6)
                if group := next(near, None):
                    group[2].append(point.label.removeprefix("#"))
                else:
                    groups.append((x, y, [point.label]))
        return [(x, y, ",".join(texts[:4]) + ("…" if texts[4:] else "")) for x, y, texts in groups]


@dataclass(frozen=True)
class Bar:
    label: str
    total: str
    parts: list[tuple[str, float]]  # style, and percent of the longest bar
    tip: str


@dataclass(frozen=True)
class Chart:
    """Panels are stacked on one shared x axis."""

    title: str
    caption: str
    panels: Sequence[Panel] = ()
    bars: Sequence[Bar] = ()
    legend: dict[str, str] = field(default_factory=dict)  # name -> style


def stacked(title: str, caption: str, panels: Sequence[Panel | None]) -> list[Chart]:
    """A chart of those panels that have data, or no chart."""
    drawn = [panel for panel in panels if panel]
    legend = {s.name: s.style for p in drawn for s in p.series if s.name and s.points}
    return [Chart(title, caption, drawn, legend=legend if len(legend) > 1 else {})] if drawn else []


def _growth(covered_by: int) -> float:
    """Pixels, in steps that get smaller so that many series still fit."""
    return round(2 * math.pow(covered_by, 0.75), 1)


def style(index: int) -> str:
    """Eight colours, then the same again in dashes."""
    colour = f"c{index % 8}"
    return f"{colour} dashed" if index // 8 % 2 else colour


def panel(
    x: Axis,
    metric: str,
    title: str,
    series: Sequence[Series],
    limits: Sequence[tuple[float, str]] = (),
    upright: tuple[float, str] | None = None,
) -> Panel | None:
    points = [point for s in series for point in s.points]
    values = [point.y for point in points if point.y is not None]
    if not values:
        return None
    values += [end for point in points for end in point.interval or ()]
    # A limit far above the data would only flatten it.
    near = [limit for limit in limits if unit_of(metric) == "share" or limit[0] <= 4 * max(values)]
    y = axis(metric, title, values + [value for value, _label in near])
    return Panel(x, y, series, metric, near, upright)


def axis(metric: str, title: str, values: Sequence[float]) -> Axis:
    """Shares span their data, other figures start at zero, and a wide spread is logarithmic."""
    low, high = min(values), max(values)
    if unit_of(metric) == "share":
        return linear(title, max(0.0, min(low, high - 0.1)), max(high, 0.1), _percent)
    if low > 0 and high / low > 50:
        return _logarithmic(_("{title} (log scale)", title=title), low, high)
    return linear(title, min(0.0, low), max(high, 4.0) if unit_of(metric) == "count" else high)


def short(value: float) -> str:
    for size, suffix in (1e6, "M"), (1e3, "k"):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:,.6g}"


def _percent(share: float) -> str:
    return f"{share * 100:.4g}%"


def linear(title: str, low: float, high: float, write: Callable[[float], str] = short) -> Axis:
    rough = (high - low) / 4 or 0.25
    size = 10 ** math.floor(math.log10(rough))
    step = next(size * factor for factor in (1, 2, 5, 10) if size * factor >= rough * 0.8)
    first = math.floor(low / step + 1e-9)
    last = max(first + 1, math.ceil(high / step - 1e-9))
    ticks = [round(i * step, 12) for i in range(first, last + 1)]
    return Axis(title, ticks[0], ticks[-1], [(tick, write(tick)) for tick in ticks])


def _logarithmic(title: str, low: float, high: float) -> Axis:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    stops = [factor * 10.0**power for power in powers for factor in (1, 3)]
    low = max((stop for stop in stops if stop <= low), default=low)
    high = min((stop for stop in stops if stop >= high), default=high)
    ticks = [stop for stop in stops if low <= stop <= high]
    if len(ticks) > 6:
        ticks = [stop for stop in stops[::2] if low <= stop <= high]
    return Axis(title, low, high, [(tick, short(tick)) for tick in ticks], log=True)


def steps(title: str, values: Sequence[float]) -> Axis:
    """For the values of a swept setting, which are its ticks as far as there is room."""
    low, high = min(values), max(values)
    if log := low > 0 and high / low >= 8:
        margin = (high / low) ** 0.05
        scale = Axis(title, low / margin, high * margin, [], log)
    else:
        margin = (high - low) * 0.05 or 1
        scale = Axis(title, low - margin, high + margin, [])
    for value in sorted(set(values)):
        if not scale.ticks or scale.at(value) - scale.at(scale.ticks[-1][0]) >= 9:
            scale.ticks.append((value, short(value)))
    return scale
