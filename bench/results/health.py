"""Whether the figures are the service's, or the generator's own queue."""

from collections.abc import Iterator

from bench.metrics.registry import define, split_name
from bench.store.summary import MetricSet, Notice

SATURATED = "generator_saturated"

_FEWEST_REQUESTS = 100
_INVALID_LAG_MS, _INVALID_SHARE = 25.0, 0.10
_WARNING_LAG_MS, _WARNING_SHARE = 5.0, 0.05
_TAILS_SUFFER_CPU, _LIMITS_QPS_CPU = 0.7, 0.9
_REMEDY = (
    "Raise `load.workers`, add machines with `load.scheduler`, lower the load, "
    "or stop other programs on this machine."
)


def health_notices(figures: MetricSet, *, closed_loop: bool) -> Iterator[Notice]:
    metrics = figures.metrics
    lag, which = max(
        (metrics["send_lag_ms.p99"] or 0, "send"), (metrics["loop_lag_ms.p99"] or 0, "event-loop")
    )
    tails = [(metrics[f"{n}_ms.p99"], label) for n, label in (("latency",) * 2, ("ttft", "TTFT"))]
    tail, label = min(((ms, label) for ms, label in tails if ms is not None), default=(0.0, ""))
    cpu = metrics["generator_cpu"] or 0
    lagging = f"The generator ran late: {which} lag P99 was {lag:,.0f} ms"
    enough = (metrics["requests"] or 0) >= _FEWEST_REQUESTS
    if tail and enough and lag > max(_INVALID_LAG_MS, _INVALID_SHARE * tail):
        message = f"{lagging}, at {cpu:.0%} of a core, so the times would be its own. {_REMEDY}"
        yield Notice(SATURATED, message, invalidates=True)
    elif tail and lag > max(_WARNING_LAG_MS, _WARNING_SHARE * tail):
        yield Notice("generator_lag", f"{lagging}, which {label} P99 may include. {_REMEDY}")
    if enough and closed_loop and cpu >= _LIMITS_QPS_CPU:
        yield Notice(
            "generator_cpu_bound",
            f"A worker used {cpu:.0%} of a core, so this QPS is the generator's limit, "
            f"not the service's. {_REMEDY}",
        )
    elif enough and cpu >= _TAILS_SUFFER_CPU:
        yield Notice(
            "generator_busy",
            f"A worker used {cpu:.0%} of a core; above {_TAILS_SUFFER_CPU:.0%}, its own delays "
            f"reach the tail percentiles. {_REMEDY}",
        )


def withhold_times(figures: MetricSet) -> None:
    """A saturated generator says so instead of giving a latency."""
    for name in figures.metrics:
        whole, definition = split_name(name)[1], define(name)
        own = whole.startswith(("send_lag_ms", "loop_lag_ms", "stage_ms"))
        if whole == "good_qps" or (definition and definition.unit == "ms" and not own):
            figures.metrics[name] = None
            figures.intervals.pop(name, None)
            if whole == name:
                figures.not_measured[name] = "the generator was saturated"
