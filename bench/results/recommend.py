"""Which setting to ship: the best by the objective among those that hold, or a safer equal."""

import math
import re
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from bench.metrics.intervals import Values, block_means, means_differ
from bench.metrics.registry import define, is_quality
from bench.metrics.table import RequestTable
from bench.results.advice import advise, merit
from bench.scenario.schema import Scenario
from bench.store.directory import StoredConfiguration
from bench.store.summary import ConfigurationSummary, Frontier, Recommendation
from bench.text.language import _

CACHE_OBJECTIVE = "latency_ms.mean"  # P95 is a miss's latency until nearly every request hits

_CACHE_RISKS = ("false_hit_rate", "stale_rate", "foreign_answer_rate")
_TUNING_METRICS = ("ann_recall@", *_CACHE_RISKS)
_GENERAL_METRICS = ("accuracy", "ann_recall@10", "recall@10", "mrr")
# These describe the traffic, not the service: a warm cache is no setting that one can ship.
_TRAFFIC = ("mode", "hit_ratio")
_CACHE_KEY = re.compile(r"cache|semantic|(?<![a-z])ttl", re.IGNORECASE)
_NEGLIGIBLE = 0.02  # a relative difference that is a tie however exactly it was measured
_DRIFT = 0.1  # from one trial to the next. Pairing their blocks of time cannot tell it from a gain

Group = list[ConfigurationSummary]
Latencies = Mapping[str, Values | None]  # each configuration's means over blocks of time


def latency_blocks(table: RequestTable) -> Values | None:
    """Without the generator's own lateness, which is no fault of a setting."""
    replies = table.replies
    latency = replies["latency_ms"] - np.nan_to_num(replies["send_lag_ms"])
    return block_means(replies["start"], latency)


def recommend(
    setups: Sequence[StoredConfiguration],
    summaries: Sequence[ConfigurationSummary],
    latencies: Latencies,
) -> list[Recommendation]:
    """Marks each summary's `frontier`, and recommends among those with the same load."""
    groups: dict[bytes, tuple[Scenario, Group]] = {}
    for setup, summary in zip(setups, summaries, strict=True):
        scenario = setup.configuration.scenario
        traffic = [getattr(scenario.cache, key) for key in _TRAFFIC]
        test = [setup.golden, scenario.seed, scenario.scoring.scorer, scenario.optimise]
        key = msgspec.json.encode([scenario.load, scenario.stream, traffic, test])
        groups.setdefault(key, (scenario, []))[1].append(summary)
    return [
        _recommend(group, scenario, latencies)
        for scenario, group in groups.values()
        if len(group) > 1
    ]


def _varied_keys(group: Group) -> list[str]:
    keys = dict.fromkeys(key for each in group for key in each.settings)
    return [key for key in keys if len({repr(each.settings.get(key)) for each in group}) > 1]


def _is_cache_sweep(group: Group, scenario: Scenario) -> bool:
    cache, rules = scenario.cache, scenario.cache.rules
    if cache.probe or cache.update or rules.primes or rules.starts_empty:
        return True
    hit_rates = [each.metrics.get("cache_hit_rate") or 0 for each in group]
    named = any(map(_CACHE_KEY.search, _varied_keys(group)))
    return named or max(hit_rates) - min(hit_rates) > _NEGLIGIBLE


def _default_objective(scenario: Scenario, *, cache_sweep: bool) -> str:
    if cache_sweep:
        return CACHE_OBJECTIVE
    load = scenario.load
    # Where the load sets the pace, every setting has the same QPS.
    paced = any((load.rate, load.max_rate, load.think_time, load.stages, load.replay))
    return "latency_ms.p95" if paced else "qps"


def _recommend(group: Group, scenario: Scenario, latencies: Latencies) -> Recommendation:
    cache_sweep = _is_cache_sweep(group, scenario)
    objective = scenario.optimise or _default_objective(scenario, cache_sweep=cache_sweep)
    measured = {name for each in group for name, value in each.metrics.items() if value is not None}
    gated = [s.metric for each in group for s in each.slos if is_quality(s.metric)]
    risks = [m for m in gated if m.startswith(_TUNING_METRICS)]
    quality = next((m for m in (*risks, *_GENERAL_METRICS, *gated) if m in measured), "accuracy")
    risks += [*(_CACHE_RISKS if cache_sweep else ()), quality, "accuracy"]
    result = Recommendation(
        among=[each.name for each in group],
        speed_metric=objective,
        quality_metric=quality,
        name=None,
        frontiers=_frontiers(group, objective, quality, measured),
        reason=_("No configuration holds every SLO."),
    )
    passed = [each for each in group if each.verdict == "pass"]
    if not (gated or scenario.optimise):
        result.reason = _("With no SLO on quality, the loosest setting would always win. Add one.")
        return result
    if holding := [each for each in passed if each.metrics.get(objective) is not None]:
        risks = [m for m in dict.fromkeys(risks) if m in measured]
        _choose(result, group, holding, risks, latencies)
    elif passed:
        why = passed[0].not_measured.get(objective) or _("no reply gave it")
        result.reason = _("{metric} was not measured: {why}.", metric=objective, why=why)
    if void := sum(each.verdict == "invalid" for each in group):
        result.reason += " " + _(
            "This leaves out {count:,} of {total:,} with no valid measurement.",
            count=void,
            total=len(group),
        )
    return result


def _choose(
    result: Recommendation, group: Group, holding: Group, risks: list[str], latencies: Latencies
) -> None:
    objective = result.speed_metric

    def worth(each: ConfigurationSummary) -> float:
        return merit(each, objective) or 0

    def safety(each: ConfigurationSummary) -> list[float]:
        """Where the answers were equally good, the less that a cache serves the safer."""
        merits = [merit(each, risk) for risk in risks]
        hit_rate = each.metrics.get("cache_hit_rate") or 0
        return [*(-math.inf if value is None else value for value in merits), -hit_rate]

    best = max(holding, key=worth)
    tied = [each for each in holding if each is best or _is_tie(each, best, objective, latencies)]
    chosen = max(tied, key=lambda each: (safety(each), worth(each)))
    valid = [each for each in group if each.verdict != "invalid"]
    safest = max(valid, key=lambda each: (safety(each), -worth(each)))
    if safest in tied:
        safest = chosen
    result.name, result.safest = chosen.name, safest.name
    result.advice = advise(chosen, safest, _varied_keys(group), objective, risks)
    result.tied_with = [each.name for each in tied if each is not chosen]
    result.reason = _("It has the best {metric} of those that hold every SLO.", metric=objective)
    if result.tied_with:
        result.reason = _(
            "It is the safest of those that hold every SLO and tie for the best {metric}; a "
            "longer run may separate them.",
            metric=objective,
        )
    if close := [slo.slo for slo in chosen.slos if slo.too_close and not slo.implied]:
        result.reason += " " + _("Too close to call: {slos}.", slos=", ".join(close))


def _is_tie(
    a: ConfigurationSummary, b: ConfigurationSummary, metric: str, latencies: Latencies
) -> bool:
    """Whether their difference is negligible, or within its own 95% interval."""
    (low, lower), (high, higher) = sorted(
        ((each.metrics[metric] or 0, each) for each in (a, b)), key=lambda pair: pair[0]
    )
    if high - low <= _NEGLIGIBLE * abs(high):
        return True
    first, second = latencies[a.name], latencies[b.name]
    paired = first is not None and second is not None and means_differ(first, second)
    if metric == CACHE_OBJECTIVE and paired and high - low > _DRIFT * high:
        return False
    under, over = lower.sampling_interval(metric), higher.sampling_interval(metric)
    if under and over:
        return high - low <= math.hypot(under[1] - low, high - over[0])
    # Too few requests for an interval decide nothing. A cost never has one.
    definition = define(metric)
    return bool(definition and definition.interval) and not metric.endswith((".min", ".max"))


def _frontiers(group: Group, objective: str, quality: str, measured: set[str]) -> list[Frontier]:
    pairs = [(objective, quality) if objective != quality else (CACHE_OBJECTIVE, quality)]
    if recalls := [name for name in measured if name.startswith("ann_recall@")]:
        pairs.append(("qps", max(recalls, key=lambda name: int(name.partition("@")[2]))))
    frontiers = [Frontier(*pair, _pareto_front(group, *pair)) for pair in dict.fromkeys(pairs)]
    for each in group:
        each.frontier = each.name in frontiers[0].names
    return frontiers


def _pareto_front(group: Group, speed: str, quality: str) -> list[str]:
    """The names of those that no other beats on both."""
    points = [
        (each, (fast, right))
        for each in group
        if each.verdict != "invalid"
        and (fast := merit(each, speed)) is not None
        and (right := merit(each, quality)) is not None
    ]
    return [
        each.name
        for each, own in points
        if not any(p != own and p[0] >= own[0] and p[1] >= own[1] for _, p in points)
    ]
