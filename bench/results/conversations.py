"""A configuration's figures by turn, and what a reader must know about its conversations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.metrics.configuration_data import ConfigurationData
from bench.metrics.measure import values
from bench.metrics.metric import Inputs
from bench.metrics.registry import METRICS
from bench.store.summary import MetricSet, Notice, TurnFigures
from bench.text.language import _, ngettext

LAST_TURN = 10  # later ones are counted with it
_BY_TURN = ("requests", "ttft_ms", "latency_ms", "error_rate", "accuracy", "coverage")
_RATE_SLACK = 0.9


def by_turn(inputs: Inputs, *, timed: bool) -> list[TurnFigures]:
    if not (table := inputs.table).has_turns:
        return []
    turn = np.minimum(np.nan_to_num(table["turn"], nan=1), LAST_TURN)
    metrics = [METRICS[name] for name in _BY_TURN if timed or METRICS[name].unit != "ms"]
    found = []
    for number in np.unique(turn).astype(int).tolist():
        rows = table.where(turn == number)
        figures = TurnFigures(turn=number, and_later=bool((rows["turn"] > number).any()))
        for _metric, name, value in values(metrics, replace(inputs, table=rows)):
            figures.put(name, value, sliced=True)
        found.append(figures)
    return found


def conversation_notices(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    scenario, metrics = data.setup.configuration.scenario, figures.metrics
    if data.leaks.count:
        message = ngettext(
            "{count:,} reply held a code that only another conversation had been told.",
            "{count:,} replies held a code that only another conversation had been told.",
            data.leaks.count,
        )
        yield Notice("leak", message)
    elif scenario.isolation and not metrics["memory_rate"]:
        message = _(
            "No canary got its own code back, so the isolation check proved nothing. The service "
            "may not repeat such codes, or may not have been sent the earlier turns."
        )
        if metrics["memory_rate"] is None:
            message = _("No canary was asked to its end, so the isolation check proved nothing.")
        yield Notice("isolation_unproved", message)
    rate, offered = scenario.load.rate, metrics["offered_qps"]
    if data.table.has_turns and rate and offered and offered < _RATE_SLACK * rate:
        message = _(
            "Only {offered:.3g} of the {rate:g} requests a second were due on average, since a "
            "follow-up waits for the turn before it, and is not asked after a failure.",
            offered=offered,
            rate=rate,
        )
        yield Notice("fewer_turns", message)
    if left := [trial for trial in data.trials if trial.unclosed]:
        message = ngettext(
            "{count:,} session could not be closed, and is left on the service: {example}",
            "{count:,} sessions could not be closed, and are left on the service: {example}",
            sum(trial.unclosed for trial in left),
            example=left[0].why_unclosed,
        )
        yield Notice("sessions_left", message)
