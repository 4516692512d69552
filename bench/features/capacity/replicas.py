"""From one measured rate to a number of replicas."""

import math

from bench.scenario.cache import CACHE_MODES, CacheMode
from bench.scenario.decisions import Capacity
from bench.store.summary import CapacityResult, ReplicaPlan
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
    price = settings.replica_price
    return ReplicaPlan(
        peak_qps=settings.peak_qps,
        headroom=settings.headroom,
        spares=settings.spares,
        replicas=replicas,
        qps_per_replica=each,
        cost=None if price is None else replicas * price,
    ), note
