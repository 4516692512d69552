"""Which setting to ship: the frontier of speed and quality, and the fastest that holds."""

from collections.abc import Sequence

import msgspec

from bench.metrics.registry import define, is_quality
from bench.store.directory import StoredConfiguration
from bench.store.summary import ConfigurationSummary, Frontier, Recommendation
from bench.text.language import _

_TUNING_METRICS = ("ann_recall@", "false_hit_rate", "stale_rate")
_GENERAL_METRICS = ("accuracy", "ann_recall@10", "recall@10", "mrr")
# These describe the traffic, not the service: a warm cache is no setting that one can ship.
_TRAFFIC = ("mode", "hit_ratio")


def recommend(
    setups: Sequence[StoredConfiguration], summaries: Sequence[ConfigurationSummary]
) -> list[Recommendation]:
    """Marks each summary's `frontier`, and recommends among those with the same load."""
    groups: dict[bytes, list[ConfigurationSummary]] = {}
    paced = {}
    for setup, summary in zip(setups, summaries, strict=True):
        scenario = setup.configuration.scenario
        traffic = [getattr(scenario.cache, key) for key in _TRAFFIC]
        test = [setup.golden, scenario.seed, scenario.scoring.scorer]
        key = msgspec.json.encode([scenario.load, scenario.stream, traffic, test])
        groups.setdefault(key, []).append(summary)
        load = scenario.load
        paced[key] = any((load.rate, load.max_rate, load.think_time, load.stages, load.replay))
    # Where the load sets the pace, every setting has the same QPS.
    return [
        _recommend(group, "latency_ms.p95" if paced[key] else "qps")
        for key, group in groups.items()
        if len(group) > 1
    ]


def _merit(summary: ConfigurationSummary, metric: str) -> float | None:
    """The metric, turned so that more is better."""
    value, definition = summary.metrics.get(metric), define(metric)
    return -value if value is not None and definition and definition.better == "lower" else value


def _gain(a: ConfigurationSummary, b: ConfigurationSummary, metric: str) -> float:
    return (_merit(a, metric) or 0) - (_merit(b, metric) or 0)


def _recommend(group: list[ConfigurationSummary], speed: str) -> Recommendation:
    gated = [s.metric for each in group for s in each.slos if is_quality(s.metric)]
    candidates = [*(m for m in gated if m.startswith(_TUNING_METRICS)), *_GENERAL_METRICS, *gated]
    quality = next(
        (m for m in candidates if any(each.metrics.get(m) is not None for each in group)),
        "accuracy",
    )
    measured = {name for each in group for name, value in each.metrics.items() if value is not None}
    recalls = [name for name in measured if name.startswith("ann_recall@")]
    pairs = [(speed, quality)]
    if recalls:
        pairs.append(("qps", max(recalls, key=lambda name: int(name.partition("@")[2]))))
    frontiers = [Frontier(*pair, _pareto_front(group, *pair)) for pair in dict.fromkeys(pairs)]
    for each in group:
        each.frontier = each.name in frontiers[0].names
    result = Recommendation(
        among=[each.name for each in group],
        speed_metric=speed,
        quality_metric=quality,
        name=None,
        frontiers=frontiers,
        reason=_("No configuration holds every SLO."),
    )
    holding = [each for each in group if each.verdict == "pass" and each.metrics[speed] is not None]
    if not gated:
        result.reason = _("With no SLO on quality, the loosest setting would always win. Add one.")
    elif holding:
        best = max(holding, key=lambda each: _merit(each, speed) or 0)
        result.name, result.reason = (
            best.name,
            _("It has the best {metric} of those that hold every SLO.", metric=speed),
        )
        tied = [each for each in holding if each is not best and _overlap(each, best, speed)]
        result.tied_with = [each.name for each in tied]
        if tied:
            result.reason += " " + _(
                "The intervals cannot separate it from the next; a longer run may."
            )
        rival = max(tied, key=lambda each: _gain(each, best, quality), default=best)
        if _gain(rival, best, quality) > 0 and not _overlap(rival, best, quality):
            result.reason += " " + _(
                "Consider {name}: its {metric} is clearly better.", name=rival.name, metric=quality
            )
        if close := [slo.slo for slo in best.slos if slo.too_close and not slo.implied]:
            result.reason += " " + _("Too close to call: {slos}.", slos=", ".join(close))
    if gated and (void := sum(each.verdict == "invalid" for each in group)):
        result.reason += " " + _(
            "This leaves out {count:,} of {total:,} with no valid measurement.",
            count=void,
            total=len(group),
        )
    return result


def _pareto_front(group: Sequence[ConfigurationSummary], speed: str, quality: str) -> list[str]:
    """The names of those that no other beats on both."""
    points = [
        (each, (fast, right))
        for each in group
        if each.verdict != "invalid"
        and (fast := _merit(each, speed)) is not None
        and (right := _merit(each, quality)) is not None
    ]
    return [
        each.name
        for each, own in points
        if not any(p != own and p[0] >= own[0] and p[1] >= own[1] for _, p in points)
    ]


def _overlap(a: ConfigurationSummary, b: ConfigurationSummary, metric: str) -> bool:
    first, second = a.sampling_interval(metric), b.sampling_interval(metric)
    return not first or not second or (first[0] <= second[1] and second[0] <= first[1])
