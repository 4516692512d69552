"""Computes the registry's metrics over a table, in all and for each slice."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from bench.metrics.estimate import estimate
from bench.metrics.metric import Inputs, Metric, Ratio
from bench.metrics.quality import cells
from bench.metrics.registry import CORE, HIT_SIGNAL, METRICS, QUALITY, names_of
from bench.metrics.scorer_error import allow_for_scorer
from bench.metrics.table import RequestTable
from bench.store.summary import Confusion, MetricSet, Value


def measure(inputs: Inputs, gated: Collection[str] = ()) -> MetricSet:
    """`gated` names the metrics that SLOs rest on."""
    figures = MetricSet(confusion=_confusion(inputs.table))
    for _metric, name, value in values(METRICS.values(), inputs, {*CORE, *gated}):
        figures.put(name, value, gated=name in gated)
    sliced = [metric for metric in METRICS.values() if metric.sliced]
    for prefix, rows in slices(inputs.table):
        wanted = {name.removeprefix(prefix) for name in gated if name.startswith(prefix)}
        for metric, name, value in values(sliced, replace(inputs, table=rows), wanted):
            # An empty slice, or a metric that the whole lacks too, would fill a file with nulls.
            needless = value.number is None and (not len(rows) or figures.metrics[name] is None)
            if name in wanted or metric.core or not needless:
                figures.put(prefix + name, value, gated=name in wanted, sliced=True)
    return figures


def measure_quality(table: RequestTable) -> MetricSet:
    """For replies that were not timed. A measure that no reply has is left out."""
    figures = MetricSet(confusion=_confusion(table))
    for prefix, rows in (("", table), *_turn_slices(table), *_type_slices(table)):
        for metric, name, value in values(QUALITY.values(), Inputs(rows)):
            if metric.core or value.number is not None or name in table.named_columns:
                figures.put(prefix + name, value, sliced=bool(prefix))
    return figures


def values(
    metrics: Iterable[Metric], inputs: Inputs, wanted: Collection[str] = ()
) -> Iterator[tuple[Metric, str, Value]]:
    """Those that apply to this run, each with its name. `wanted` is as in `estimate`."""
    for metric, named in _each_name(metrics, inputs):
        for name, value in estimate(metric.compute(named), named, wanted).items():
            yield metric, name, allow_for_scorer(metric, named, value) if metric.scored else value


def ratios(table: RequestTable) -> Iterator[tuple[str, Ratio]]:
    """The quality metrics that can be paired by question. One at a time, as each is two columns."""
    for metric, named in _each_name(QUALITY.values(), Inputs(table)):
        sample = metric.compute(named)
        if isinstance(sample, Ratio) and (metric.core or sample.bottom.any()):
            yield named.name, sample


def _each_name(metrics: Iterable[Metric], inputs: Inputs) -> Iterator[tuple[Metric, Inputs]]:
    """The metrics that apply to this run, with the inputs for each of their names."""
    for metric in metrics:
        if _applies(metric, inputs):
            for name in names_of(metric, inputs.scenario, inputs.table.named_columns):
                yield metric, replace(inputs, name=name)


def _applies(metric: Metric, inputs: Inputs) -> bool:
    if not metric.sliced and not inputs.data:
        return False
    # A run always says why it has no cost or hit rate.
    if not metric.needs or metric.needs is HIT_SIGNAL or metric.unit == "cost":
        return True
    return inputs.scenario is None or metric.needs.is_met(inputs.scenario)


def _confusion(table: RequestTable) -> Confusion:
    return Confusion(*(int(cell.sum()) for cell in cells(table)))


def slices(table: RequestTable) -> Iterator[tuple[str, RequestTable]]:
    """The parts of a table that metrics are also given for, each with its prefix."""
    yield "first.", table.where(~table["repeat"])
    yield "repeat.", table.where(table["repeat"])
    if (table["hit"] >= 0).any():
        yield "hit.", table.where(table["hit"] == 1)
        yield "miss.", table.where(table["hit"] == 0)
    yield from _turn_slices(table)
    yield from _type_slices(table)
    for stage in table.stages:
        yield f"during.{stage}.", table.stage(stage)


def slice_of(table: RequestTable, prefix: str) -> RequestTable:
    """Empty where the run has no such slice."""
    if not prefix:
        return table
    found = (rows for name, rows in slices(table) if name == prefix)
    return next(found, table.where(np.zeros(len(table), bool)))


def _turn_slices(table: RequestTable) -> Iterator[tuple[str, RequestTable]]:
    if table.has_turns:
        followup = table["turn"] > 1
        yield "opening.", table.where(~followup)
        yield "followup.", table.where(followup)


def _type_slices(table: RequestTable) -> Iterator[tuple[str, RequestTable]]:
    questions: dict[str, list[int]] = {}
    for position, item in enumerate(table.items):
        if item.query_type is not None:
            questions.setdefault(item.query_type, []).append(position)
    for label, positions in questions.items():
        yield f"type.{label}.", table.where(np.isin(table["question"], positions))
