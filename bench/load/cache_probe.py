"""The cache probe: put one question in the cache, then ask another that looks like it."""

from random import Random

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.load.lookalikes import find_lookalikes
from bench.load.profile import Workload
from bench.load.sampler import Ask, ask_for
from bench.store.record import Phase

ENOUGH_PAIRS = 20  # for a false hit rate; with fewer near misses, more are looked for
TOPPED_UP_PAIRS = 50
MAX_NEAR_MISSES = 200
MAX_PARAPHRASES = 50


class ResetCache:
    """The action of emptying the service's cache."""


RESET = ResetCache()
Action = Ask | ResetCache


class ProbePair(Struct, frozen=True):
    phase: Phase
    primed: Item
    item: Item
    text: str


def probe_actions(workload: Workload) -> list[Action]:
    items = workload.items
    near = [
        ProbePair("probe_near_miss", item, miss, miss.query)
        for item in items
        for miss in item.near_misses
        if miss.query != item.query
    ]
    reworded = [
        ProbePair("probe_paraphrase", item, item, text)
        for item in items
        for text in item.paraphrases
        if text != item.query
    ]
    if not workload.capabilities.reset:
        near, reworded = _never_asked(workload, near, reworded)
    elif len(near) < ENOUGH_PAIRS:
        given = {frozenset((pair.primed.query, pair.text)) for pair in near}
        near += [
            ProbePair("probe_near_miss", one, other, other.query)
            for one, other in find_lookalikes(items, TOPPED_UP_PAIRS)
            if frozenset((one.query, other.query)) not in given
        ][: TOPPED_UP_PAIRS - len(near)]

    random = Random(f"{workload.scenario.seed} probe")
    pairs: list[ProbePair] = []
    for group, most in ((near, MAX_NEAR_MISSES), (reworded, MAX_PARAPHRASES)):
        pairs += group if len(group) <= most else random.sample(group, most)
    return _actions(workload, pairs)


def _actions(workload: Workload, pairs: list[ProbePair]) -> list[Action]:
    bypass, stream = workload.capabilities.bypass, workload.scenario.stream
    # A reset for each pair leaves the primed question as the only thing that can be hit.
    reset: list[Action] = [RESET] if workload.capabilities.reset and pairs else []
    actions: list[Action] = []
    for pair in pairs:
        actions += reset
        actions.append(ask_for("probe_prime", pair.primed, pair.primed.query, stream=stream))
        actions.append(ask_for(pair.phase, pair.item, pair.text, pair.primed.id, stream=stream))
    # These come last because a service may store what it was told not to read.
    if bypass or reset:
        for pair in {(pair.item.id, pair.text): pair for pair in pairs}.values():
            actions += [] if bypass else reset
            actions.append(
                ask_for("probe_alone", pair.item, pair.text, stream=stream, bypass=bypass)
            )
    return actions + reset


def _never_asked(
    workload: Workload, near: list[ProbePair], reworded: list[ProbePair]
) -> tuple[list[ProbePair], list[ProbePair]]:
    """Without a reset, only a text that the run has never sent is sure not to be cached."""
    load, items, log = workload.scenario.load, workload.items, workload.log
    if workload.configuration.settings and not workload.capabilities.restarts:
        raise BadSetting(
            "cache.probe",
            "one configuration's probe would stay in the cache for the next. "
            "Add target.cache.reset, or probe without a matrix.",
        )
    asked = {item.query for item in items} | {*load.warmup_queries, *(log.queries if log else ())}
    if load.paraphrases:
        asked |= {text for item in items for text in item.paraphrases}
    fresh = {pair.text: pair for pair in reversed(near + reworded) if pair.text not in asked}
    near = [pair for pair in near if fresh.get(pair.text) is pair]
    if not near:
        raise BadSetting(
            "cache.probe",
            "the load would leave every probed question in the cache. Add target.cache.reset, "
            "or give items near_misses that are not golden questions themselves.",
        )
    return near, [pair for pair in reworded if fresh.get(pair.text) is pair]
