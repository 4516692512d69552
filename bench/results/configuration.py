"""One configuration's data becomes its summary."""

import numpy as np

from bench.metrics.cache import false_hits
from bench.metrics.configuration_data import ConfigurationData
from bench.metrics.lag import find_lag
from bench.metrics.measure import measure, measure_quality, ratios
from bench.metrics.metric import Inputs
from bench.metrics.registry import define, split_name
from bench.metrics.risk import risk_coverage
from bench.metrics.table import ColumnName, RequestTable
from bench.metrics.timeline import percentile_curve, timeline
from bench.results.conversations import by_turn, conversation_notices
from bench.results.health import SATURATED, assess_generator, invalid_trials, withhold_times
from bench.results.recommend import CACHE_OBJECTIVE
from bench.results.sampling import instant_failures, unsettled_tail
from bench.results.scorer import scorer_notices, undecided_slos
from bench.results.server import monitor_notices
from bench.results.slo import check_slo, conditions, hallucination_limit
from bench.results.synthetic import synthetic_notices
from bench.results.warnings import (
    cache_notices,
    ending_notices,
    load_notices,
    quality_notices,
)
from bench.store.details import Details
from bench.store.summary import (
    ConfigurationSummary,
    Degradation,
    Metrics,
    MetricSet,
    RiskCoverage,
    StageFigures,
)
from bench.text.language import N_

_CONFIDENCE_SIGNALS: dict[ColumnName, str] = {
    "confidence": N_("confidence"),
    "top_score": N_("top retrieval score"),
    "mean_logprob": N_("mean log-probability"),
}
TIMED: tuple[ColumnName, ...] = ("latency_ms", "ttft_ms")


def summarise(data: ConfigurationData) -> ConfigurationSummary:
    configuration, table = data.setup.configuration, data.table
    scenario = configuration.scenario
    limits = conditions(scenario)
    gated = {limit.metric for limit in limits}
    figures = measure(Inputs(table, scenario, data), {*gated, scenario.optimise or CACHE_OBJECTIVE})
    lag = find_lag(table, data.trials, scenario.load.think_time)
    warnings = [
        *ending_notices(data),
        *assess_generator(data, figures, lag),
        *load_notices(data, figures, lag),
        *conversation_notices(data, figures),
        *instant_failures(table),
        *unsettled_tail(data, figures),
        *monitor_notices(data),
        *cache_notices(data, figures),
        *scorer_notices(data.scorer, figures, gated),
        *undecided_slos(limits, data.scorer, figures, table.seconds),
        *quality_notices(data, figures),
        *synthetic_notices(data, figures),
    ]
    if saturated := any(warning.code == SATURATED for warning in warnings):
        withhold_times(figures, gated)
        warnings = [w for w in warnings if w.code != "falling_behind"]  # the queue was our own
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
        seconds=table.seconds,
        cache_mode=scenario.cache.mode,
        synthetic=scenario.golden.synthetic,
        currency=scenario.prices.currency if scenario.prices else None,
        slos=slos,
        warnings=warnings,
        errors=data.examples.errors(),
        causes=data.examples.causes(),
        stages=[_stage(name, figures) for name in table.stages],
        turns=by_turn(Inputs(table, scenario), timed=not saturated),
        leaks=data.leaks.examples,
        risk_coverage=confidence_curve(table, hallucination_limit(scenario)),
        degradation=_degradation(data) if data.reference.first else None,
        false_hits=false_hits(data.uncounted),
        invalid_trials=invalid_trials(table, warnings, lag),
    )


def _stage(stage: str, figures: MetricSet) -> StageFigures:
    """The stage's slice, with the nulls that a slice leaves out."""
    names = [name for name in figures.metrics if not split_name(name)[0]]
    sliced = [name for name in names if (metric := define(name)) and metric.sliced]
    return StageFigures(stage, {n: figures.metrics.get(f"during.{stage}.{n}") for n in sliced})


def _degradation(data: ConfigurationData) -> Degradation:
    reference = data.reference
    unloaded = reference.unloaded_table(data.table.items)
    quality = measure_quality(unloaded).metrics
    return Degradation(
        reference={name: value for name, value in quality.items() if not split_name(name)[0]},
        change=_paired_change(data.table, unloaded),
        flips=reference.flips(),
        beyond_noise=reference.beyond_noise(),
        stream_differs=reference.stream_differs()
        if data.setup.configuration.scenario.stream
        else [],
    )


def _paired_change(loaded: RequestTable, unloaded: RequestTable) -> Metrics:
    """Unloaded replies are weighted as the load asked them, so the mix cannot pose as a change."""
    loaded = loaded.where(np.isin(loaded["question"], unloaded["question"]) & ~loaded["changed"])
    weights = loaded.by_question(np.ones(len(loaded)))[unloaded["question"]]
    before, after = dict(ratios(unloaded)), ratios(loaded)
    change: Metrics = {}
    for name, ratio in after:
        if name in before:
            top, bottom = float(before[name].top @ weights), float(before[name].bottom @ weights)
            change[name] = None
            if bottom and ratio.bottom.any():
                change[name] = float(ratio.top.sum() / ratio.bottom.sum()) - top / bottom
    return change


def confidence_curve(
    table: RequestTable, max_hallucination_rate: float | None
) -> RiskCoverage | None:
    table = table.where(table.graded)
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
        timeline=timeline(table, data.server, with_times=timed),
        percentiles={name: percentile_curve(table[name][table["ok"]]) for name in TIMED if timed},
        failures=data.examples.failures(),
        slowest=data.examples.slowest if timed or not table["ok"].any() else [],
    )
