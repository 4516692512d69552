"""Which metrics a comparison gates, and how much worse each may get."""

from bench.errors import BadSetting, suggest
from bench.metrics.registry import SCALARS, define, split_name
from bench.metrics.table import ColumnName
from bench.scenario.decisions import Tolerance, Tolerances, parse_tolerance

DEFAULT_TOLERANCES: Tolerances = {
    "accuracy": "2%",
    "hallucination_rate": "2%",
    "error_rate": "2%",
    "ttft_ms.p95": "10% and 5ms",
    "latency_ms.p95": "10% and 5ms",
    "qps": "10%",
}
SPEED = (
    *("error_rate", "qps", "good_qps", "cache_hit_rate"),
    *(f"{name}.{p}" for name in ("ttft_ms", "latency_ms") for p in ("p50", "p95", "p99")),
)
TIMES: dict[str, ColumnName] = {
    "latency_ms": "latency_ms",
    "ttft_ms": "ttft_ms",
    "ttfo_ms": "ttfo_ms",
    "tpot_ms": "tpot_ms",
}


def read_tolerances(typed: Tolerances) -> dict[str, Tolerance]:
    """The gated metrics: the defaults, with the user's changes."""
    gates = {}
    for name, text in (DEFAULT_TOLERANCES | typed).items():
        if not (definition := define(name)):
            known = [each for each in dict.fromkeys([*SPEED, *SCALARS]) if _can_gate(each)]
            raise BadSetting(f"tolerances.{name}", f"no such metric. {suggest(name, known)}")
        if not _can_gate(name):
            raise BadSetting(
                f"tolerances.{name}",
                "has no interval, so it cannot be gated here. Put a limit on it in `slo`.",
            )
        if tolerance := parse_tolerance(name, text, share=definition.unit == "share"):
            gates[name] = tolerance
    return gates


def _can_gate(name: str) -> bool:
    whole, definition = split_name(name)[1], define(name)
    stem, _, statistic = whole.rpartition(".")
    timed = stem in TIMES and statistic not in ("min", "max")
    share = definition is not None and definition.quality and definition.unit == "share"
    return timed or share or whole in SPEED
