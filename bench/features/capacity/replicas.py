"""From one measured rate to a number of replicas, and what they cost."""

import math
from collections.abc import Sequence

from bench.scenario.cache import CACHE_MODES, CacheMode
from bench.scenario.decisions import Capacity
from bench.scenario.schema import Configuration, Scenario
from bench.store.summary import CapacityResult, Metrics, ReplicaPlan
from bench.text.language import _


def plan_replicas(
    result: CapacityResult, settings: Capacity, cache_mode: CacheMode
) -> tuple[ReplicaPlan | None, str | None]:
    """The plan and what it assumes, or None and why. Both are None when no peak was given."""
    if settings.peak_qps is None:
        return None, None
    rules = CACHE_MODES[cache_mode]
    if not rules.controlled:
        return None, _(
            "No plan: with cache mode as-is the questions repeat, so this may be the capacity of "
            "a cache. Set cache.mode to bypass or mixed, or to none if the service has no cache."
        )
    if result.qps is None or result.outcome not in ("found", "ceiling_holds"):
        return None, _("No plan: the search did not establish what the service can take.")
    each = result.qps / settings.replicas_tested
    needed = settings.peak_qps * (1 + settings.headroom) / each
    replicas = max(1, math.ceil(round(needed, 9))) + settings.spares
    note = _(
        "The plan assumes linear scaling from the {tested:,} tested, at {rate:.4g} requests/s "
        "each: a shared database, cache or model quota may give out sooner.",
        tested=settings.replicas_tested,
        rate=each,
    )
    if result.outcome == "ceiling_holds":
        note += " " + _("The service may take more than `capacity.max_rate`, so fewer may do.")
    if rules.primes and not rules.bypasses_some:
        note += " " + _("It also assumes that every real question is already in the cache.")
    if rules.starts_empty:
        note += " " + _("It also assumes that real questions repeat as often as in these trials.")
    price = settings.replica_price
    return ReplicaPlan(
        peak_qps=settings.peak_qps,
        headroom=settings.headroom,
        spares=settings.spares,
        replicas=replicas,
        qps_per_replica=each,
        cost=None if price is None else replicas * price,
        price_period=settings.price_period,
    ), note


def add_costs(plan: ReplicaPlan, scenario: Scenario, metrics: Metrics) -> None:
    """`metrics` are those at the rate that held."""
    prices, accuracy = scenario.prices, metrics.get("accuracy")
    plan.currency = prices.currency if prices else None
    per_second = scenario.capacity.price_per_second if scenario.capacity else None
    tokens = metrics.get("cost_per_1k_requests") if prices and prices.cost(1, 1) else 0.0
    if per_second is not None and tokens is not None and accuracy:
        replicas = 1000 * plan.replicas * per_second / plan.peak_qps
        plan.cost_per_1k_right = (replicas + tokens) / accuracy


def add_cache_savings(
    configurations: Sequence[Configuration], results: Sequence[CapacityResult]
) -> None:
    """Sets each plan against that of a configuration that differs only in having no cache."""

    def other_settings(configuration: Configuration) -> str:
        cache_keys = ("cache", "cache.mode", "cache.hit_ratio")
        return repr({k: v for k, v in configuration.settings.items() if k not in cache_keys})

    plans = [(c, result.plan) for c, result in zip(configurations, results, strict=True)]
    uncached = {other_settings(c): plan for c, plan in plans if _is_uncached(c.scenario)}
    for configuration, plan in plans:
        without = uncached.get(other_settings(configuration))
        if plan and without and not _is_uncached(configuration.scenario):
            plan.replicas_without_cache = without.replicas
            if plan.cost is not None and without.cost is not None:
                plan.cache_saving = without.cost - plan.cost


def _is_uncached(scenario: Scenario) -> bool:
    cache, rules = scenario.cache, scenario.cache.rules
    never_hits = rules.bypasses_all or (rules.bypasses_some and not cache.hit_ratio)
    return never_hits or not rules.has_cache
