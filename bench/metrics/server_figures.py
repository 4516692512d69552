"""The server's own figures, moved onto the axis of counted time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from bench.metrics.table import Window
from bench.scenario.monitor import Monitor
from bench.store.readings import Reading

_REACH = 0.75  # seconds from a second's middle within which a reading can stand for it
_LEAST_OVERLAP = 0.8  # of a rate's interval with the load, or idle time would thin it


class Point(NamedTuple):
    time: float  # counted seconds
    value: float | None
    counted: bool  # if not, it is from the wait for the last replies, and only for the timeline


@dataclass
class ServerFigures:
    series: dict[str, list[Point]] = field(default_factory=dict)  # in order of time
    scrapes: int = 0
    errors: list[str] = field(default_factory=list)

    def counted(self, name: str) -> list[float]:
        points = self.series.get(name, ())
        return [point.value for point in points if point.counted and point.value is not None]

    def in_second(self, second: int) -> dict[str, float | None]:
        """Each series' reading that is nearest to the middle of this second."""
        middle, values = second + 0.5, {}
        for name, points in self.series.items():
            place = bisect_left(points, middle, key=attrgetter("time"))
            near = [
                p for p in points[max(place - 1, 0) : place + 1] if abs(p.time - middle) < _REACH
            ]
            values[name] = min(near, key=lambda p: abs(p.time - middle)).value if near else None
        return values


def place_readings(
    monitor: Monitor, windows: Sequence[Window], readings: Mapping[int, list[Reading]]
) -> ServerFigures:
    """`readings` are by trial. A default series that this server lacks is left out."""
    everything = [reading for each in readings.values() for reading in each]
    levels = {name for reading in everything for name in reading.levels}
    seen = levels | {name for reading in everything for name in reading.changes}
    names = [n for n in monitor.selectors if n in seen or monitor.series]
    figures = ServerFigures({name: [] for name in names}, len(everything))
    figures.errors = [reading.error for reading in everything if reading.error]
    by_trial = defaultdict(list)
    for window in windows:
        by_trial[window.trial].append(window)
    for trial, own in by_trial.items():
        drains = own[-1] is windows[-1]
        for reading in readings[trial]:
            for name, points in figures.series.items():
                # A level is that of a moment; a rate or a mean is that of an interval.
                since = reading.at if name in levels else reading.since
                value = (reading.levels if name in levels else reading.changes).get(name)
                if point := _place(own, since, reading.at, value, drains):
                    points.append(point)
    for points in figures.series.values():
        points.sort(key=attrgetter("time"))
    return figures


def _place(
    windows: Sequence[Window], since: float, at: float, value: float | None, drains: bool
) -> Point | None:
    """None for a reading from before a trial's counted load, or from between two trials'."""
    middle, first, last = (since + at) / 2, windows[0], windows[-1]
    if middle < first.start:
        return None
    window = windows[max(bisect_left(windows, middle, key=attrgetter("start")) - 1, 0)]
    end = last.start + last.length
    if middle > end:
        return Point(last.counted_start + middle - last.start, value, False) if drains else None
    overlap = min(at, end) - max(since, first.start)
    time = window.counted_start + min(middle - window.start, window.length)
    return Point(time, value, overlap >= _LEAST_OVERLAP * (at - since))
