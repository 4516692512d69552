"""What the server's own figures lack, and what they explain."""

from collections.abc import Iterator, Sequence
from statistics import median_high, median_low
from typing import NamedTuple

from bench.metrics.configuration_data import ConfigurationData
from bench.results.sweeps import LOAD_KEYS, sweeps
from bench.scenario.monitor import DEFAULT_SERIES, Monitor
from bench.store.details import Details, Second
from bench.store.directory import StoredConfiguration
from bench.store.summary import ConfigurationSummary, Notice
from bench.text.language import _

_PARTS = 10  # of a timeline, whose medians are compared
_LEAST_GROWTH = 3  # requests in the queue
_LEAST_RISE = 1.5  # times the P95


class _State(NamedTuple):
    queue: float
    p95_ms: float

    def is_worse_than(self, before: "_State") -> bool:
        grew = self.queue >= max(before.queue + _LEAST_GROWTH, 2 * before.queue)
        return grew and self.p95_ms >= _LEAST_RISE * before.p95_ms


def monitor_notices(data: ConfigurationData) -> Iterator[Notice]:
    server = data.server
    if not (data.setup.configuration.scenario.monitor and len(data.table)):
        return
    if server.errors:
        message = _(
            "{n:,} of {total:,} scrapes of the server's figures failed, so they have gaps: {why}",
            n=len(server.errors),
            total=server.scrapes,
            why=server.errors[0],
        )
        yield Notice("scrape_failed", message)
        if len(server.errors) == server.scrapes:
            return
    if not server.series:
        yield Notice("no_series", _("The server gave none of the default series of `monitor`."))
    elif lacking := [name for name in server.series if not server.counted(name)]:
        message = _(
            "The server gave no reading of these during the load: {names}.",
            names=", ".join(lacking),
        )
        yield Notice("no_series", message)


def growing_queue(
    setups: Sequence[StoredConfiguration],
    summaries: Sequence[ConfigurationSummary],
    details: Sequence[Details],
) -> Iterator[Notice]:
    """The largest growth of the server's queue that came with a rise in latency."""
    names = [_queue_series(setup.configuration.scenario.monitor) for setup in setups]
    found = []
    for name, summary, own in zip(names, summaries, details, strict=True):
        if name and summary.verdict != "invalid" and (states := _by_part(own.timeline, name)):
            place = summary.name if len(summaries) > 1 else _("during the load")
            found.append((states[0], max(states), place))
    for sweep in sweeps(summaries):
        name = names[sweep.members[0]]
        if name and sweep.key in LOAD_KEYS:
            members = (summaries[n] for n in sweep.members)
            light, *_others, heavy = sorted(members, key=lambda s: s.rate or s.concurrency or 1)
            if (before := _overall(light, name)) and (after := _overall(heavy, name)):
                place = _("from {light} to {heavy}", light=light.name, heavy=heavy.name)
                found.append((before, after, place))
    if worse := [(a.queue - b.queue, b, a, place) for b, a, place in found if a.is_worse_than(b)]:
        _growth, before, after, place = max(worse)
        message = _(
            "The server's queue grew from {low:,.0f} to {high:,.0f} as P95 rose from "
            "{fast:,.0f} to {slow:,.0f} ms ({place}).",
            low=before.queue,
            high=after.queue,
            fast=before.p95_ms,
            slow=after.p95_ms,
            place=place,
        )
        yield Notice("growing_queue", message)


def _queue_series(monitor: Monitor | None) -> str | None:
    """The one named `queue`, or one that reads a known queue under another name."""
    for name, selectors in monitor.selectors.items() if monitor else ():
        if name == "queue" or selectors[0].startswith(DEFAULT_SERIES["queue"]):
            return name
    return None


def _by_part(timeline: Sequence[Second], name: str) -> list[_State]:
    states = [
        _State(queue, second.latency_p95_ms)
        for second in timeline
        if (queue := second.server.get(name)) is not None and second.latency_p95_ms is not None
    ]
    size = max(len(states) // _PARTS, 1)
    parts = [states[start : start + size] for start in range(0, len(states) - size + 1, size)]
    return [
        _State(median_low(s.queue for s in part), median_high(s.p95_ms for s in part))
        for part in parts
    ]


def _overall(summary: ConfigurationSummary, name: str) -> _State | None:
    queue, p95 = summary.metrics.get(f"server.{name}.mean"), summary.metrics["latency_ms.p95"]
    return None if queue is None or p95 is None else _State(queue, p95)
