"""The cache probe: put one question in the cache, then ask another that looks like it."""

from collections.abc import Sequence
from random import Random
from typing import Literal

from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.load.lookalikes import find_lookalikes
from bench.load.query_log import QueryLog
from bench.load.sampler import Ask, ask_for
from bench.scenario.schema import Configuration
from bench.store.record import Phase
from bench.targets.target import Capabilities

ENOUGH_PAIRS = 20  # for a false hit rate; with fewer near misses, more are looked for
TOPPED_UP_PAIRS = 50
MAX_NEAR_MISSES = 200
MAX_PARAPHRASES = 50

Action = tuple[Phase, Ask] | Literal["reset"]


class ProbePair(Struct, frozen=True):
    phase: Phase
    primed: Item
    item: Item
    text: str


def probe_actions(
    configuration: Configuration,
    items: Sequence[Item],
    capabilities: Capabilities,
    log: QueryLog | None,
) -> list[Action]:
    scenario = configuration.scenario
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
    if not capabilities.reset:
        near, reworded = _never_asked(configuration, items, capabilities, log, near, reworded)
    elif len(near) < ENOUGH_PAIRS:
        given = {frozenset((pair.primed.query, pair.text)) for pair in near}
        near += [
            ProbePair("probe_near_miss", one, other, other.query)
            for one, other in find_lookalikes(items, TOPPED_UP_PAIRS)
            if frozenset((one.query, other.query)) not in given
        ][: TOPPED_UP_PAIRS - len(near)]

    random = Random(f"{scenario.seed} probe")
    pairs = [
        pair
        for group, most in ((near, MAX_NEAR_MISSES), (reworded, MAX_PARAPHRASES))
        for pair in (group if len(group) <= most else random.sample(group, most))
    ]
    return _script(pairs, capabilities, scenario.stream)


def _script(pairs: list[ProbePair], capabilities: Capabilities, stream: bool) -> list[Action]:
    # A reset for each pair leaves the primed question as the only thing that can be hit.
    fence: list[Action] = ["reset"] if capabilities.reset and pairs else []
    actions: list[Action] = []
    for pair in pairs:
        actions += fence
        actions.append(("probe_prime", ask_for(pair.primed, pair.primed.query, stream=stream)))
        actions.append(
            (pair.phase, ask_for(pair.item, pair.text, primed=pair.primed.id, stream=stream))
        )
    # These come last because a service may store what it was told not to read.
    if capabilities.bypass or capabilities.reset:
        for pair in {(pair.item.id, pair.text): pair for pair in pairs}.values():
            actions += [] if capabilities.bypass else fence
            alone = ask_for(pair.item, pair.text, stream=stream, bypass=capabilities.bypass)
            actions.append(("probe_alone", alone))
    return actions + fence


def _never_asked(
    configuration: Configuration,
    items: Sequence[Item],
    capabilities: Capabilities,
    log: QueryLog | None,
    near: list[ProbePair],
    reworded: list[ProbePair],
) -> tuple[list[ProbePair], list[ProbePair]]:
    """Without a reset, only a text that the run has never sent is sure not to be cached."""
    load = configuration.scenario.load
    if configuration.settings and not capabilities.restarts:
        raise BadSetting(
            "cache.probe",
            "one configuration's probe would stay in the cache for the next. "
            "Add target.cache.reset, or probe without a matrix.",
        )
    asked = {item.query for item in items} | {*load.warmup_queries, *(log.queries if log else ())}
    if load.paraphrases:
        asked |= {text for item in items for text in item.paraphrases}
    fresh = {pair.text: pair for pair in reversed(near + reworded) if pair.text not in asked}
    near, reworded = ([p for p in group if fresh.get(p.text) is p] for group in (near, reworded))
    if not near:
        raise BadSetting(
            "cache.probe",
            "the load would leave every probed question in the cache. Add target.cache.reset, "
            "or give items near_misses that are not golden questions themselves.",
        )
    return near, reworded
