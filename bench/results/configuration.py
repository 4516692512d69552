"""One configuration's data becomes its summary."""

from bench.metrics.cache import add_probe_figures, add_staleness
from bench.metrics.configuration_data import ConfigurationData
from bench.metrics.measure import Measurer, measure
from bench.metrics.risk import risk_coverage
from bench.metrics.table import ColumnName, RequestTable
from bench.metrics.timeline import percentile_curve, timeline
from bench.results.health import SATURATED, add_health, health_notices, withhold_times
from bench.results.slo import check_slo, conditions, hallucination_limit
from bench.results.warnings import (
    cache_notices,
    ending_notices,
    intended_hit_rate,
    load_notices,
    quality_notices,
)
from bench.scenario.schema import Scenario
from bench.scoring.factory import measure_names
from bench.store.summary import (
    ConfigurationSummary,
    Details,
    MetricSet,
    RiskCoverage,
    StageFigures,
)

_CONFIDENCE_SIGNALS: dict[ColumnName, str] = {
    "confidence": "confidence",
    "top_score": "top retrieval score",
    "mean_logprob": "mean log-probability",
}
TIMED: tuple[ColumnName, ...] = ("latency_ms", "ttft_ms")


def summarise(data: ConfigurationData) -> ConfigurationSummary:
    configuration, table = data.setup.configuration, data.table
    scenario = configuration.scenario
    limits = conditions(scenario)
    figures = measure(table, scenario, {limit.metric for limit in limits})
    figures.metrics["intended_hit_rate"] = intended_hit_rate(scenario)
    add_health(figures, data.trials)
    _add_unmeasured(figures, data)
    if scenario.cache.update:
        add_staleness(figures, table)
    false_hits = add_probe_figures(figures, data.uncounted) if scenario.cache.probe else []
    degradation = data.reference.compare(table, figures, streamed=scenario.stream)
    unhindered = not (scenario.load.max_rate or scenario.load.think_time)
    warnings = [
        *ending_notices(data),
        *health_notices(figures, closed_loop=unhindered and bool((table["user"] >= 0).any())),
        *load_notices(data, figures),
        *cache_notices(data, figures),
        *quality_notices(data, figures),
    ]
    stages = {s.stage: _stage(table.stage(s.stage), scenario) for s in table.windows if s.stage}
    if any(warning.code == SATURATED for warning in warnings):
        warnings = [w for w in warnings if w.code != "falling_behind"]  # the queue was our own
        for each in (figures, *stages.values()):
            withhold_times(each)
    slos = [check_slo(limit, figures) for limit in limits]
    invalid = any(warning.invalidates for warning in warnings)
    return ConfigurationSummary(
        **{field: getattr(figures, field) for field in MetricSet.__struct_fields__},
        name=configuration.name,
        settings=configuration.settings,
        verdict="invalid" if invalid else "pass" if all(slo.held for slo in slos) else "fail",
        complete=sum(trial.ending == "done" for trial in data.trials) == scenario.repeats,
        streamed=scenario.stream,
        concurrency=scenario.load.concurrency,
        rate=scenario.load.rate,
        slos=slos,
        warnings=warnings,
        errors=data.examples.errors(),
        causes=data.examples.causes(),
        stages=[StageFigures(name, each.metrics) for name, each in stages.items()],
        risk_coverage=confidence_curve(table, hallucination_limit(scenario)),
        degradation=degradation,
        false_hits=false_hits,
    )


def _stage(table: RequestTable, scenario: Scenario) -> MetricSet:
    measurer = Measurer(MetricSet())
    measurer.speed(table, scenario)
    measurer.quality(table)
    return measurer.figures


def _add_unmeasured(figures: MetricSet, data: ConfigurationData) -> None:
    scenario, put = data.setup.configuration.scenario, Measurer(figures).put
    for name in measure_names(scenario.scoring):
        if name not in figures.metrics:
            put(name, None, "it needs something that no item, or no reply, gave")
    for k in scenario.scoring.k if scenario.ann else ():
        name, deepest = f"ann_recall@{k}", data.deepest_retrieval
        if name not in figures.metrics or k > deepest:
            # Asked for 5 neighbours, a perfect index would seem to find half of 10.
            for sliced in [each for each in figures.metrics if each.endswith(name)]:
                figures.metrics[sliced] = None
                figures.intervals.pop(sliced, None)
            put(name, None, f"fewer than {k} neighbours were returned, or are known")
    if scenario.reference and "degraded_rate" not in figures.metrics:
        put("degraded_rate", None, "no question that was right unloaded was asked under load")


def confidence_curve(
    table: RequestTable, max_hallucination_rate: float | None
) -> RiskCoverage | None:
    table = table.where((table["answerable"] | table["must_refuse"]) & ~table["unscored"])
    answered = ~table["refused"]
    curves = (
        risk_coverage(
            signal,
            table[column],
            answered,
            answered & ~table["right"],
            answered & table["must_refuse"],
            has_refusable=bool(table["must_refuse"].any()),
            max_hallucination_rate=max_hallucination_rate,
        )
        for column, signal in _CONFIDENCE_SIGNALS.items()
    )
    return next(filter(None, curves), None)


def has_times(summary: ConfigurationSummary) -> bool:
    return summary.metrics["latency_ms.p50"] is not None


def details(data: ConfigurationData, summary: ConfigurationSummary) -> Details:
    table, timed = data.table, has_times(summary)
    return Details(
        timeline=timeline(table, with_times=timed),
        percentiles={name: percentile_curve(table[name][table["ok"]]) for name in TIMED if timed},
        failures=data.examples.failures(),
        slowest=data.examples.slowest if timed else [],
    )
