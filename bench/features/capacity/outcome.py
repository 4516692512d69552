"""What a capacity search's trials show: whether each held, and the rate that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.features.capacity.queue import queue_growth
from bench.features.capacity.replicas import plan_replicas
from bench.features.capacity.search import Attempt, Bracket, SearchStep, next_step, start_rate
from bench.metrics.registry import define, is_quality, split_name
from bench.metrics.table import RequestTable
from bench.results.health import SATURATED
from bench.results.slo import NO_LEAKS, leaked
from bench.scenario.condition import parse_condition
from bench.scenario.schema import Scenario
from bench.store.summary import (
    CapacityResult,
    CapacityTrial,
    ConfigurationSummary,
    SloResult,
    Verdict,
)
from bench.store.trial import Trial
from bench.text.language import N_, _

QUEUE = N_("the queue keeps growing")
GENERATOR = N_("the generator gave out")
_SHOWN = ("requests", "offered_qps", "qps", "latency_ms.p95", "error_rate", "accuracy")


@dataclass(frozen=True)
class TrialOutcome:
    """One trial, judged."""

    trial: Trial
    summary: ConfigurationSummary
    attempt: Attempt | None  # None when it was cut short before it showed anything
    limited_by: list[str]


def assess_trial(
    trial: Trial,
    table: RequestTable,
    summary: ConfigurationSummary,
    earlier: Sequence[TrialOutcome] = (),
) -> TrialOutcome:
    if leaked(summary.slos):  # no lower rate would make up for it, so the search ends
        return TrialOutcome(trial, summary, None, [NO_LEAKS.text])
    if trial.rate is None or trial.ending not in ("done", "hopeless", "aborted", "fell_behind"):
        return TrialOutcome(trial, summary, None, [])
    start = table["start"]
    growth = queue_growth(start, start + table["latency_ms"] / 1000)
    broken = [slo for slo in summary.slos if slo.missed]
    # Once a lower rate has met a floor such as `good_qps >= 50`, missing it is a collapse.
    floors_met = any(
        f.attempt and f.attempt.rate < trial.rate and not f.limited_by for f in earlier
    )
    overloaded = growth or any(floors_met or not _wants_more_load(slo) for slo in broken)
    if (
        any(notice.code == SATURATED for notice in summary.warnings)
        or trial.ending == "fell_behind"
        or (not overloaded and any(slo.lag_decides for slo in summary.slos))
        # What was sent can show that the service itself filled our slots.
        or (table.unsent and not growth and all(map(_wants_more_load, broken)))
    ):
        attempt = Attempt(rate=trial.rate, confirming=trial.confirming, result="generator_gave_out")
        return TrialOutcome(trial, summary, attempt, [GENERATOR])

    if trial.ending != "done":  # part of a pass says little about quality
        broken = [slo for slo in broken if not is_quality(slo.metric)] or broken
    limited_by = [slo.slo for slo in broken]
    if growth:
        limited_by.append(QUEUE)
    if trial.ending != "done" and not limited_by:
        limited_by = [trial.message or _("it was stopped early")]
    attempt = Attempt(
        rate=trial.rate,
        confirming=trial.confirming,
        result="broke" if overloaded or trial.ending != "done" else "kept_up",
        served=trial.rate / (1 + growth) if growth else None,
    )
    return TrialOutcome(trial, summary, attempt, limited_by)


def _wants_more_load(slo: SloResult) -> bool:
    """Whether this is a floor such as `qps >= 50`, which fails at low rates and not high ones."""
    definition = define(slo.metric)
    grows = slo.metric == "requests" or bool(definition and definition.unit == "per_s")
    return grows and slo.value is not None and parse_condition(slo.slo).sign in (">", ">=")


def search_step(scenario: Scenario, outcomes: Sequence[TrialOutcome]) -> SearchStep | Bracket:
    assert scenario.capacity
    attempts = [outcome.attempt for outcome in outcomes if outcome.attempt]
    return next_step(start_rate(scenario), scenario.capacity, attempts)


def conclude(
    name: str, scenario: Scenario, outcomes: Sequence[TrialOutcome]
) -> tuple[CapacityResult, TrialOutcome | None]:
    """The result, and the trial whose figures stand for it."""
    assert scenario.capacity
    result = CapacityResult(
        name=name,
        qps=None,
        limited_by=[],
        outcome="unfinished",
        reason="",
        trials=[_listed(outcome) for outcome in outcomes],
    )
    shown = outcomes[-1] if outcomes else None
    if shown and leaked(shown.summary.slos):
        result.outcome, result.broken_at = "none_holds", shown.trial.rate
        result.limited_by = result.broken = shown.limited_by
        message = N_("No rate holds: at {high:g} requests/s, one user got another's data.")
        result.reason = _(message, high=shown.trial.rate)
    elif isinstance(end := search_step(scenario, outcomes), SearchStep):
        result.reason = _unfinished(outcomes)
    elif not any(f.summary.metrics.get("qps") for f in outcomes):
        errors = [error for f in outcomes for error in f.summary.errors]
        result.reason = _("No request succeeded at any rate.")
        if errors:
            message = N_("No request succeeded at any rate ({kind}: {example}).")
            result.reason = _(message, kind=errors[0].kind, example=errors[0].example)
    else:
        low, high = (
            next((f for f in reversed(outcomes) if attempt and f.attempt is attempt), None)
            for attempt in (end.low, end.high)
        )
        _settle(result, low, high)
        shown = low or high
    if shown:
        result.cache_hit_rate = shown.summary.metrics.get("cache_hit_rate")
        result.repeat_rate = shown.summary.metrics.get("repeat_rate")
    result.plan, result.plan_note = plan_replicas(result, scenario.capacity, scenario.cache.mode)
    return result, shown


def _settle(result: CapacityResult, low: TrialOutcome | None, high: TrialOutcome | None) -> None:
    if low and not low.limited_by:
        result.qps = low.trial.rate
    if high and high.limited_by == [GENERATOR]:
        result.outcome = "generator_gave_out"
        message = N_("The generator gave out at {high:g} requests/s, so the capacity is unknown.")
        if result.qps:
            message = N_(
                "The generator gave out at {high:g} requests/s, so the capacity is at least "
                "{low:g} requests/s."
            )
        remedy = _("Raise `load.workers` or `load.max_in_flight`, or use a quieter machine.")
        result.reason = f"{_(message, high=high.trial.rate, low=result.qps)} {remedy}"
        return
    if low and low.limited_by:
        result.outcome, result.limited_by, broken = "none_holds", low.limited_by, low
        message = N_("No rate holds: at {high:g} requests/s, which is `capacity.max_rate`, {why}.")
        if high:
            message = N_(
                "No rate holds: at {high:g} requests/s, the most that the other SLOs allow, {why}."
            )
    elif high is None:
        result.outcome = "ceiling_holds"
        result.reason = _(
            "The ceiling that you set holds: every SLO held at {rate:g} requests/s. "
            "Raise `capacity.max_rate` to find the service's own limit.",
            rate=result.qps,
        )
        return
    elif low is None:
        result.outcome, result.limited_by, broken = "none_holds", _first_to_break(high), high
        message = N_(
            "No rate holds: at {high:g} requests/s, the lowest allowed by `capacity.min_rate`, "
            "{why}."
        )
    else:
        result.outcome, result.limited_by, broken = "found", _first_to_break(high), high
        message = N_("Every SLO held at {low:g} requests/s; at {high:g}, {why}.")
    result.broken_at, result.broken = broken.trial.rate, broken.limited_by
    result.reason = _(message, low=result.qps, high=broken.trial.rate, why=_why(broken))


def _first_to_break(outcome: TrialOutcome) -> list[str]:
    """Where only the queue grew, that is the limit on time with the least room left."""
    if slos := [text for text in outcome.limited_by if text != QUEUE]:
        return slos
    room = {
        slo.slo: slo.limit - slo.value
        for slo in outcome.summary.slos
        if split_name(slo.metric)[1].startswith(("latency_ms", "ttft_ms", "ttfo_ms"))
        and slo.value is not None
        and slo.value <= slo.limit
    }
    return [min(room, key=room.__getitem__)] if room else [QUEUE]


def _why(outcome: TrialOutcome) -> str:
    """Only what this trial did break."""
    slos = {slo.slo: slo for slo in outcome.summary.slos}
    causes = []
    for text in outcome.limited_by:
        if text not in slos:
            causes.append(text.rstrip("."))
        elif note := slos[text].note:
            causes.append(_("'{slo}' broke ({note})", slo=text, note=note))
        else:
            causes.append(_("'{slo}' broke", slo=text))
    return " and ".join(causes)


def _unfinished(outcomes: Sequence[TrialOutcome]) -> str:
    if not outcomes:
        return _("The search never started.")
    parts, last = [_("The search did not finish.")], outcomes[-1]
    if held := [each.attempt.rate for each in outcomes if each.attempt and not each.limited_by]:
        message = N_("The highest rate to hold so far, unconfirmed, is {rate:g}/s.")
        parts.append(_(message, rate=max(held)))
    if not last.attempt:
        ending = _("Its last trial was {ending}.", ending=last.trial.ending or "killed")
        parts.append(last.trial.message or ending)
    return " ".join(parts)


def _listed(outcome: TrialOutcome) -> CapacityTrial:
    summary = outcome.summary
    names = [*_SHOWN, *(slo.metric for slo in summary.slos), "cache_hit_rate", "repeat_rate"]
    return CapacityTrial(
        rate=outcome.trial.rate or 0,
        held=outcome.attempt is not None and not outcome.limited_by,
        confirming=outcome.trial.confirming,
        limited_by=outcome.limited_by if outcome.attempt else [_("it was cut short")],
        metrics={name: summary.metrics.get(name) for name in names},
    )


def verdict_on(results: Sequence[CapacityResult], require: str) -> tuple[Verdict, str]:
    def about(result: CapacityResult) -> str:
        return f"{result.name}: {result.reason}" if len(results) > 1 else result.reason

    if leaking := [result for result in results if NO_LEAKS.text in result.limited_by]:
        return "fail", about(leaking[0])
    if void := [r for r in results if r.outcome in ("unfinished", "generator_gave_out")]:
        return "invalid", about(void[0])
    failed = [result for result in results if result.outcome == "none_holds"]
    if failed and (require == "all" or len(failed) == len(results)):
        return "fail", about(failed[0])
    found = len(results) - len(failed)
    if len(results) > 1:
        return "pass", _(
            "Found a rate that holds in {count:,} of {total:,} configurations.",
            count=found,
            total=len(results),
        )
    return "pass", _("Found a rate that holds every SLO.")
