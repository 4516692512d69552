"""Times taken by a saturated generator measure its own queue, so no output shows them."""

import re

from msgspec.structs import replace

from bench.analysis.summary import ConfigurationSummary, Details, Metrics, Results, Summary

REASON = "the load generator was saturated, so the times are its own"
_TIMED = re.compile(r"(^|\.)((latency|ttft|ttfo|itl|tpot)_ms\.[^.]+|good_qps)$")


def saturated(configuration: ConfigurationSummary) -> bool:
    return any(notice.code == "generator_saturated" for notice in configuration.warnings)


def showable_summary(summary: Summary) -> Summary:
    configurations = [_untimed(c) if saturated(c) else c for c in summary.configurations]
    return replace(summary, configurations=configurations)


def showable(results: Results) -> Results:
    pairs = zip(results.summary.configurations, results.details, strict=True)
    details = [_untimed_details(d) if saturated(c) else d for c, d in pairs]
    return Results(showable_summary(results.summary), details)


def _blank(metrics: Metrics) -> Metrics:
    return {name: None if _TIMED.search(name) else value for name, value in metrics.items()}


def _untimed(c: ConfigurationSummary) -> ConfigurationSummary:
    return replace(
        c,
        metrics=_blank(c.metrics),
        intervals={name: ends for name, ends in c.intervals.items() if not _TIMED.search(name)},
        not_measured=c.not_measured | {name: REASON for name in c.metrics if _TIMED.search(name)},
        stages=[replace(stage, metrics=_blank(stage.metrics)) for stage in c.stages],
        slos=[
            replace(slo, value=None, held=False, too_close=False, note=REASON)
            if _TIMED.search(slo.metric)
            else slo
            for slo in c.slos
        ],
    )


def _untimed_details(details: Details) -> Details:
    blank = dict.fromkeys(["latency_p50_ms", "latency_p95_ms", "latency_p99_ms", "ttft_p95_ms"])
    timeline = [replace(second, **blank) for second in details.timeline]
    return Details(timeline=timeline, failures=details.failures)
