"""An SLO that could never be measured is bad input, not a failure after the load is paid for."""

import difflib
from collections.abc import Sequence

from bench.errors import BadSetting, suggest
from bench.golden.item import Item
from bench.metrics.metric import STATISTICS, Metric
from bench.metrics.registry import HIT_SIGNAL, METRICS, define, names_of, split_name
from bench.results.tolerances import read_tolerances
from bench.scenario.condition import Condition, parse_condition
from bench.scenario.schema import Scenario
from bench.targets.target import Capabilities


def check_slos(scenario: Scenario, items: Sequence[Item], capabilities: Capabilities) -> None:
    for index, text in enumerate(scenario.slo):
        try:
            condition = parse_condition(text)
            metric = define(condition.metric)
            if not metric:
                raise ValueError(_unknown(condition.metric, scenario))
            _check_limit(condition, metric)
            _check_slice(condition.metric, metric, scenario, items)
            _check_turns(condition.metric, scenario, items)
            _check_needs(condition.metric, metric, scenario, capabilities)
            if metric.name == "tool_accuracy" and all(i.expected_tools is None for i in items):
                raise ValueError("tool_accuracy needs items with `expected_tools`.")
        except ValueError as problem:
            raise BadSetting(f"slo.{index}", str(problem)) from None
    if scenario.optimise:
        try:
            _check_objective(scenario.optimise, scenario, items, capabilities)
        except ValueError as problem:
            raise BadSetting("optimise", str(problem)) from None
    read_tolerances(scenario.tolerances)


def _check_objective(
    name: str, scenario: Scenario, items: Sequence[Item], capabilities: Capabilities
) -> None:
    if not (metric := define(name)):
        raise ValueError(_unknown(name, scenario))
    if not metric.better:
        raise ValueError(f"{name} has no better direction. Put a limit on it in `slo`.")
    _check_slice(name, metric, scenario, items)
    _check_needs(name, metric, scenario, capabilities)


def _unknown(typed: str, scenario: Scenario) -> str:
    prefix, whole = split_name(typed)
    names = []
    for metric in METRICS.values():
        endings = [f".{statistic}" for statistic in STATISTICS] if metric.distribution else [""]
        names += [name + end for name in names_of(metric, scenario, METRICS) for end in endings]
    wanted = f"{whole}.p95" if f"{whole}.p95" in names else whole.lower()
    nearest = difflib.get_close_matches(wanted, names, n=1, cutoff=0)[0]
    return f"unknown metric '{typed}'. Did you mean '{prefix}{nearest}'?"


def _check_limit(condition: Condition, metric: Metric) -> None:
    whole = split_name(condition.metric)[1]
    if metric.unit == "share" and not 0 <= condition.limit <= 1:
        raise ValueError(f"{whole} is a share from 0 to 1. Did you mean {condition.limit:g}%?")
    may_be_share = metric.unit == "share" or metric.name == "custom.NAME"
    if not may_be_share and condition.text.endswith(("%", "％")):
        raise ValueError(f"{whole} is not a share. Remove the %.")


def _check_slice(name: str, metric: Metric, scenario: Scenario, items: Sequence[Item]) -> None:
    prefix, whole = split_name(name)
    if prefix and not metric.sliced:
        raise ValueError(f"{whole} is not measured for a slice. Remove '{prefix}'.")
    kind, _, label = prefix[:-1].partition(".")
    labels = sorted({item.query_type for item in items if item.query_type})
    if kind == "type" and label not in labels:
        hint = suggest(label, labels) if labels else "The golden set has none."
        raise ValueError(f"no item has the query_type '{label}'. {hint}")
    stages = [stage.name or f"stage {n}" for n, stage in enumerate(scenario.load.stages, 1)]
    if kind == "during" and label not in stages:
        hint = suggest(label, stages) if stages else "Add `load.stages`, each with a `name`."
        raise ValueError(f"no stage of the load is named '{label}'. {hint}")


def _check_turns(name: str, scenario: Scenario, items: Sequence[Item]) -> None:
    prefix, whole = split_name(name)
    of_turns = prefix in ("opening.", "followup.") or whole == "abandoned_turns"
    needs_rows = whole == "conversation_accuracy" or (of_turns and not scenario.isolation)
    if needs_rows and all((item.turn or 1) == 1 for item in items):
        raise ValueError(f"{name} needs golden rows that share a `conversation`.")


def _check_needs(name: str, metric: Metric, scenario: Scenario, target: Capabilities) -> None:
    prefix, whole = split_name(name)
    if (metric.needs is HIT_SIGNAL or prefix in ("hit.", "miss.")) and not target.hit_signal:
        raise ValueError(f"{name} is measured only with `{HIT_SIGNAL}`.")
    if metric.name.endswith("@k") and whole not in names_of(metric, scenario):
        raise ValueError(f"{whole} needs {whole.partition('@')[2]} among `scoring.k`.")
    if metric.needs and metric.needs is not HIT_SIGNAL and not metric.needs.is_met(scenario):
        raise ValueError(f"{whole} is measured only with `{metric.needs}`.")
    replica_price = scenario.capacity.price_per_second if scenario.capacity else None
    if metric.name == "cost_per_1k_right" and not scenario.prices and replica_price is None:
        raise ValueError(f"{whole} needs `prices`, or `capacity.replica_price` and `price_period`.")
    if metric.names and whole not in (known := names_of(metric, scenario)):
        hint = suggest(whole, known) if known else "Add `measure` to a step of `target.setup`."
        raise ValueError(f"the scenario measures no {whole}. {hint}")
    if metric.name == "custom.NAME" and ":" not in scenario.scoring.scorer:
        raise ValueError(f"{whole} is measured only with a function as `scoring.scorer`.")
