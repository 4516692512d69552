"""Holds a configuration's figures to its SLOs."""

from bench.metrics.intervals import sample_to_settle
from bench.metrics.registry import define
from bench.scenario.condition import Condition, parse_condition
from bench.scenario.schema import Scenario
from bench.store.summary import MetricSet, SloResult
from bench.text.language import _

IMPLIED = parse_condition("error_rate <= 1%")


def conditions(scenario: Scenario) -> list[Condition]:
    stated = [parse_condition(text) for text in scenario.slo]
    return stated if any(c.metric == IMPLIED.metric for c in stated) else [*stated, IMPLIED]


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
        implied=condition is IMPLIED,
    )
    if value is None:
        result.note = f"not measured: {figures.not_measured.get(name, 'no reply has this')}"
    elif result.held and not _holds_whatever_the_unscored_were(condition, value, figures):
        scored, unscored = figures.samples[name], figures.unscored[name]
        result.held = False
        result.note = (
            f"only {scored:,} of {scored + unscored:,} replies were scored, "
            "and the rest could break it"
        )
    elif len(set(map(condition.holds, figures.scorer_error.get(name, ())))) > 1:
        result.too_close = result.held
        result.note = _("the scorer's own error could decide it, however long the run")
    elif result.held and (interval := figures.intervals.get(name)):
        result.too_close = not all(map(condition.holds, interval))
        correction = figures.corrections.get(name)
        if result.too_close and correction and correction.uncorrected is not None:
            result.note = _("it rests on a sample of {n:,} verdicts", n=correction.verdicts)
        elif result.too_close:
            have = figures.questions.get(name, figures.samples[name])
            need = sample_to_settle(value, interval, condition.limit, have)
            unit = "different questions" if name in figures.questions else "requests"
            result.note = (
                f"about {need:,} {unit} would settle it; this had {have:,}"
                if need
                else "it sits on the limit, so no sample would settle it"
            )
    return result


def _holds_whatever_the_unscored_were(
    condition: Condition, value: float, figures: MetricSet
) -> bool:
    unscored, definition = figures.unscored.get(condition.metric), define(condition.metric)
    if not unscored or not definition or definition.unit != "share":
        return True
    scored = figures.samples[condition.metric]
    extremes = ((value * scored + extra) / (scored + unscored) for extra in (0, unscored))
    return all(map(condition.holds, extremes))
