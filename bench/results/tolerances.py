"""Which metrics a comparison gates, and how much worse each may get."""

from bench.errors import BadSetting, suggest
from bench.metrics.registry import CORE, METRICS, define
from bench.scenario.decisions import Tolerance, Tolerances, parse_tolerance

BROKEN = "broken"  # a gate on single questions, not on a metric
DEFAULT_TOLERANCES: Tolerances = {
    "accuracy": "2%",
    "hallucination_rate": "2%",
    "error_rate": "2%",
    "ttft_ms.p95": "10% and 5ms",
    "latency_ms.p95": "10% and 5ms",
    "qps": "10%",
}


def read_tolerances(typed: Tolerances) -> dict[str, Tolerance]:
    """The gated metrics: the defaults, with the user's changes."""
    gates = {}
    for name, text in (DEFAULT_TOLERANCES | typed).items():
        definition = define(name)
        if not definition and name != BROKEN:
            known = [each for each in dict.fromkeys([BROKEN, *CORE, *METRICS]) if _can_gate(each)]
            raise BadSetting(f"tolerances.{name}", f"no such metric. {suggest(name, known)}")
        if not _can_gate(name):
            raise BadSetting(
                f"tolerances.{name}",
                "has no interval or no better direction, so it cannot be gated here. "
                "Put a limit on it in `slo`.",
            )
        share = definition is not None and definition.unit == "share"
        if tolerance := parse_tolerance(name, text, share=share):
            gates[name] = tolerance
    return gates


def _can_gate(name: str) -> bool:
    metric = define(name)
    if not metric:
        return name == BROKEN
    if metric.distribution and name.endswith((".min", ".max")):
        return False
    return metric.interval and metric.sliced and metric.better is not None
