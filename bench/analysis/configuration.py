"""One configuration's evidence becomes its summary."""

from bench.analysis import notices
from bench.analysis.cache import add_probe_figures, add_staleness
from bench.analysis.evidence import Evidence
from bench.analysis.figures import Measurer, measure
from bench.analysis.health import SATURATED, add_health, health_notices, withhold_times
from bench.analysis.risk import risk_coverage
from bench.analysis.slo import conditions, hallucination_limit, judge
from bench.analysis.summary import (
    ConfigurationSummary,
    Details,
    Figures,
    RiskCoverage,
    StageFigures,
)
from bench.analysis.table import Column, Table
from bench.analysis.timeline import percentile_curve, timeline
from bench.scenario.schema import Scenario
from bench.scoring.scorers import measure_names

_CONFIDENCE_SIGNALS: dict[Column, str] = {
    "confidence": "confidence",
    "top_score": "top retrieval score",
    "mean_logprob": "mean log-probability",
}
TIMED: tuple[Column, ...] = ("latency_ms", "ttft_ms")


def summarise(evidence: Evidence) -> ConfigurationSummary:
    configuration, table = evidence.setup.configuration, evidence.table
    scenario = configuration.scenario
    limits = conditions(scenario)
    figures = measure(table, scenario, {limit.metric for limit in limits})
    figures.metrics["intended_hit_rate"] = notices.intended_hit_rate(scenario)
    add_health(figures, evidence.trials)
    _add_unmeasured(figures, evidence)
    if scenario.cache.update:
        add_staleness(figures, table)
    false_hits = add_probe_figures(figures, evidence.asides) if scenario.cache.probe else []
    degradation = evidence.reference.compare(table, figures, streamed=scenario.stream)
    unhindered = not (scenario.load.max_rate or scenario.load.think_time)
    warnings = [
        *notices.ending_notices(evidence),
        *health_notices(figures, closed_loop=unhindered and bool((table["user"] >= 0).any())),
        *notices.load_notices(evidence, figures),
        *notices.cache_notices(evidence, figures),
        *notices.quality_notices(evidence, figures),
    ]
    stages = {s.stage: _stage(table.stage(s.stage), scenario) for s in table.stretches if s.stage}
    if any(warning.code == SATURATED for warning in warnings):
        warnings = [w for w in warnings if w.code != "falling_behind"]  # the queue was our own
        for each in (figures, *stages.values()):
            withhold_times(each)
    slos = [judge(limit, figures) for limit in limits]
    invalid = any(warning.invalidates for warning in warnings)
    return ConfigurationSummary(
        **{field: getattr(figures, field) for field in Figures.__struct_fields__},
        name=configuration.name,
        settings=configuration.settings,
        verdict="invalid" if invalid else "pass" if all(slo.held for slo in slos) else "fail",
        complete=sum(trial.ending == "done" for trial in evidence.trials) == scenario.repeats,
        streamed=scenario.stream,
        concurrency=scenario.load.concurrency,
        rate=scenario.load.rate,
        slos=slos,
        warnings=warnings,
        errors=evidence.examples.errors(),
        causes=evidence.examples.causes(),
        stages=[StageFigures(name, each.metrics) for name, each in stages.items()],
        risk_coverage=confidence_curve(table, hallucination_limit(scenario)),
        degradation=degradation,
        false_hits=false_hits,
    )


def _stage(table: Table, scenario: Scenario) -> Figures:
    measurer = Measurer(Figures())
    measurer.speed(table, scenario)
    measurer.quality(table)
    return measurer.figures


def _add_unmeasured(figures: Figures, evidence: Evidence) -> None:
    scenario, put = evidence.setup.configuration.scenario, Measurer(figures).put
    for name in measure_names(scenario.scoring):
        if name not in figures.metrics:
            put(name, None, "it needs something that no item, or no reply, gave")
    for k in scenario.scoring.k if scenario.ann else ():
        name, deepest = f"ann_recall@{k}", evidence.deepest_retrieval
        if name not in figures.metrics or k > deepest:
            # Asked for 5 neighbours, a perfect index would seem to find half of 10.
            for sliced in [each for each in figures.metrics if each.endswith(name)]:
                figures.metrics[sliced] = None
                figures.intervals.pop(sliced, None)
            put(name, None, f"fewer than {k} neighbours were returned, or are known")
    if scenario.reference and "degraded_rate" not in figures.metrics:
        put("degraded_rate", None, "no question that was right unloaded was asked under load")


def confidence_curve(table: Table, max_hallucination_rate: float | None) -> RiskCoverage | None:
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


def details(evidence: Evidence, summary: ConfigurationSummary) -> Details:
    table, timed = evidence.table, has_times(summary)
    return Details(
        timeline=timeline(table, with_times=timed),
        percentiles={name: percentile_curve(table[name][table["ok"]]) for name in TIMED if timed},
        failures=evidence.examples.failures(),
        slowest=evidence.examples.slowest if timed else [],
    )
