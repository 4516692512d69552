"""Holds a configuration's figures to its SLOs."""

from collections.abc import Iterable

from bench.metrics.intervals import sample_to_settle
from bench.metrics.registry import define, split_name
from bench.scenario.condition import Condition, parse_condition
from bench.scenario.schema import Scenario
from bench.store.summary import Interval, MetricSet, SloResult
from bench.text.language import N_, _

_UNSEEN_TAIL = 3  # how many times higher the true P99 of a queue may be than a short run's
IMPLIED = parse_condition("error_rate <= 1%")
NO_LEAKS = parse_condition("leaks == 0")


def conditions(scenario: Scenario) -> list[Condition]:
    """A limit on the error rate is implied, unless the whole load or a stage of it has one."""
    stated = [parse_condition(text) for text in scenario.slo]
    if scenario.isolation and all(condition.metric != NO_LEAKS.metric for condition in stated):
        stated.append(NO_LEAKS)
    for prefix, name in (split_name(condition.metric) for condition in stated):
        if name == IMPLIED.metric and (not prefix or prefix.startswith("during.")):
            return stated
    return [*stated, IMPLIED]


def leaked(slos: Iterable[SloResult]) -> bool:
    """A leak fails the whole run, whatever else holds at another setting or rate."""
    return any(slo.metric == NO_LEAKS.metric and not slo.held for slo in slos)


def hallucination_limit(scenario: Scenario) -> float | None:
    """What a confidence threshold must keep to: as stated for it, or else as the SLO says."""
    if (stated := scenario.scoring.max_hallucination_rate) is not None:
        return stated
    return next((c.limit for c in conditions(scenario) if c.metric == "hallucination_rate"), None)


def check_slo(condition: Condition, figures: MetricSet) -> SloResult:
    name, value = condition.metric, figures.metrics.get(condition.metric)
    result = SloResult(
        slo=condition.text,
        metric=name,
        limit=condition.limit,
        value=value,
        held=value is not None and condition.holds(value),
        implied=condition is IMPLIED or condition is NO_LEAKS,
        lag_decides=lag_could_decide(condition, figures),
    )
    if value is None:
        why = figures.not_measured.get(name) or _("no reply has this")
        result.note = _("not measured: {why}", why=why)
    elif result.lag_decides:
        low, high = (with_unit(name, end) for end in figures.without_lag[name])
        note = N_("without the load generator's lag it may be from {low} to {high}")
        result.note = _(note, low=low, high=high)
    elif result.held and not _holds_whatever_the_unscored_were(condition, value, figures):
        scored, unscored = figures.samples[name], figures.unscored[name]
        result.held = False
        note = N_("only {n:,} of {total:,} replies were scored, and the rest could break it")
        result.note = _(note, n=scored, total=scored + unscored)
    elif len(set(map(condition.holds, figures.scorer_error.get(name, ())))) > 1:
        result.too_close = result.held
        result.note = _("the scorer's own error could decide it, however long the run")
    elif name in figures.samples_needed and result.held:
        result.too_close = not condition.holds(value * _UNSEEN_TAIL)
        if result.too_close:
            note = N_("slow replies come in spells, so it takes about {need:,} requests to be sure")
            result.note = _(note, need=figures.samples_needed[name])
    elif result.held and (interval := figures.intervals.get(name)):
        result.too_close = not all(map(condition.holds, interval))
        if result.too_close:
            result.note = _what_would_settle(condition, value, interval, figures)
    return result


def lag_could_decide(condition: Condition, figures: MetricSet) -> bool:
    low, high = figures.without_lag.get(condition.metric, (0, 0))
    return condition.holds(low) != condition.holds(high)


def with_unit(name: str, value: float) -> str:
    unit = metric.unit if (metric := define(name)) else None
    return f"{value:.2%}" if unit == "share" else f"{value:,.2f}{' ms' if unit == 'ms' else ''}"


def _what_would_settle(
    condition: Condition, value: float, interval: Interval, figures: MetricSet
) -> str:
    name = condition.metric
    correction = figures.corrections.get(name)
    if correction and correction.uncorrected is not None:
        return _("it rests on a sample of {n:,} verdicts", n=correction.verdicts)
    have = figures.questions.get(name, figures.samples[name])
    need = sample_to_settle(value, interval, condition.limit, have)
    if not need:
        return _("it sits on the limit, so no sample would settle it")
    if name in figures.questions:
        note = N_("about {need:,} different questions would settle it; this had {have:,}")
    else:
        note = N_("about {need:,} requests would settle it; this had {have:,}")
    return _(note, need=need, have=have)


def _holds_whatever_the_unscored_were(
    condition: Condition, value: float, figures: MetricSet
) -> bool:
    unscored, definition = figures.unscored.get(condition.metric), define(condition.metric)
    if not unscored or not definition or definition.unit != "share":
        return True
    scored = figures.samples[condition.metric]
    extremes = ((value * scored + extra) / (scored + unscored) for extra in (0, unscored))
    return all(map(condition.holds, extremes))
