"""Warnings that the requests of a run are no fair sample of what the service does."""

from collections.abc import Iterator

import numpy as np

from bench.metrics.configuration_data import ConfigurationData
from bench.metrics.table import RequestTable
from bench.store.summary import MetricSet, Notice
from bench.text.language import N_, _

_FEWEST_FAILURES = 10


def instant_failures(table: RequestTable) -> Iterator[Notice]:
    """When failures are over twice as large a share of the requests as of the users' time."""
    failed = ~table["ok"]
    if not table.closed_loop or failed.sum() < max(_FEWEST_FAILURES, len(table) / 100):
        return
    order = np.lexsort((table["start"], table["user"], table["window"]))
    start, turn = table["start"][order], table["latency_ms"][order] / 1000
    same_user = (np.diff(table["user"][order]) == 0) & (np.diff(table["window"][order]) == 0)
    turn[:-1][same_user] = np.diff(start)[same_user]  # until the user's next request
    of_time = float(turn[failed[order]].sum() / (turn.sum() or 1))
    if failed.mean() > 2 * of_time and not failed.all():
        message = N_(
            "{of_requests:.1%} of requests failed, but in only {of_time:.1%} of the users' time: "
            "a user whose request fails quickly soon sends another. So failures count for more in "
            "the error rate, accuracy and coverage than they would in real traffic."
        )
        yield Notice("instant_failures", _(message, of_requests=failed.mean(), of_time=of_time))


def unsettled_tail(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    needed = figures.samples_needed
    if data.table.stages:  # the load changes on purpose, so only a stage's own P99 can settle
        needed = {name: count for name, count in needed.items() if name.startswith("during.")}
    if needed:
        name = max(needed, key=lambda name: needed[name] / figures.samples[name])
        message = N_(
            "Slow replies come in spells, as behind a queue, so {name} has no interval and may be "
            "well above what this run saw. Run about {times:,.1f} times as long, or {seconds:,.0f} "
            "s in all."
        )
        times = needed[name] / figures.samples[name]
        text = _(message, name=name, times=times, seconds=times * data.table.seconds)
        yield Notice("unsettled_tail", text)
