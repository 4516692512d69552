"""An SLO that could never be measured is bad input, not a failure after the load is paid for."""

import difflib
from collections.abc import Sequence

from bench.errors import BadSetting, suggest
from bench.golden.item import Item
from bench.metrics.registry import DISTRIBUTIONS, SCALARS, STATISTICS, define, split_name
from bench.scenario.condition import Condition, parse_condition
from bench.scenario.schema import Scenario
from bench.scoring.factory import measure_names
from bench.targets.target import Capabilities

_NEVER_SLICED = {
    *("unsent", "generator_cpu", "loop_lag_ms.p99", "intended_hit_rate"),
    *("false_hit_rate", "paraphrase_hit_rate", "time_to_fresh_s", "noise_rate"),
}


def check_slos(scenario: Scenario, items: Sequence[Item], capabilities: Capabilities) -> None:
    for index, text in enumerate(scenario.slo):
        try:
            condition = parse_condition(text)
            _check(condition, scenario, items)
            _check_needs(condition, scenario, capabilities)
        except ValueError as problem:
            raise BadSetting(f"slo.{index}", str(problem)) from None
    if scenario.tolerances:
        from bench.results.tolerances import read_tolerances  # it loads numpy

        read_tolerances(scenario.tolerances)


def _unknown(metric: str, scenario: Scenario) -> str:
    prefix, whole = split_name(metric)
    names = [
        *(f"{name}.{statistic}" for name in DISTRIBUTIONS for statistic in STATISTICS),
        *(name.replace("@k", f"@{k}") for name in SCALARS for k in scenario.scoring.k),
        *measure_names(scenario.scoring),
    ]
    wanted = f"{whole}.p95" if whole in DISTRIBUTIONS else whole.lower()
    nearest = difflib.get_close_matches(wanted, names, n=1, cutoff=0)[0]
    return f"unknown metric '{metric}'. Did you mean '{prefix}{nearest}'?"


def _check(condition: Condition, scenario: Scenario, items: Sequence[Item]) -> None:
    prefix, whole = split_name(condition.metric)
    if not (definition := define(condition.metric)):
        raise ValueError(_unknown(condition.metric, scenario))
    if definition.unit == "share" and not 0 <= condition.limit <= 1:
        raise ValueError(f"{whole} is a share from 0 to 1. Did you mean {condition.limit:g}%?")
    if definition.unit != "share" and condition.text.endswith(("%", "％")):
        raise ValueError(f"{whole} is not a share. Remove the %.")
    if prefix and whole in _NEVER_SLICED:
        raise ValueError(f"{whole} is not measured for a slice. Remove '{prefix}'.")
    labels = sorted({item.query_type for item in items if item.query_type})
    if prefix.startswith("type.") and (label := prefix[len("type.") : -1]) not in labels:
        hint = suggest(label, labels) if labels else "The golden set has none."
        raise ValueError(f"no item has the query_type '{label}'. {hint}")


def _check_needs(condition: Condition, scenario: Scenario, capabilities: Capabilities) -> None:
    prefix, whole = split_name(condition.metric)
    if (whole == "cache_hit_rate" or prefix in ("hit.", "miss.")) and not capabilities.hit_signal:
        raise ValueError(f"{condition.metric} is measured only with `target.cache.hit`.")
    name, _, k = whole.partition("@")
    if k and int(k) not in scenario.scoring.k:
        raise ValueError(f"{whole} needs {k} among `scoring.k`.")
    needs = {
        "degraded_rate": ("reference: true", scenario.reference),
        "noise_rate": ("reference: true", scenario.reference),
        "false_hit_rate": ("cache.probe: true", scenario.cache.probe),
        "paraphrase_hit_rate": ("cache.probe: true", scenario.cache.probe),
        "stale_rate": ("cache.update", scenario.cache.update),
        "time_to_fresh_s": ("cache.update", scenario.cache.update),
        "ann_recall": ("ann", scenario.ann),
        "cost_per_1k_requests": ("prices", scenario.prices),
    }
    setting, present = needs.get(name, ("", True))
    if not present:
        raise ValueError(f"{whole} is measured only with `{setting}`.")
