"""The cache probe: put one question in the cache, then ask another that looks like it."""

from enum import Enum, auto
from random import Random

import msgspec
from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.item import Item
from bench.load.ask import Ask, ask_for
from bench.load.lookalikes import find_lookalikes, similarity
from bench.load.profile import Workload
from bench.scenario.schema import Configuration
from bench.store.record import Phase
from bench.text.normalise import tokens

ENOUGH_PAIRS = 20  # for a false hit rate; with fewer near misses, more are looked for
TOPPED_UP_PAIRS = 50
MAX_NEAR_MISSES = 200
MAX_PARAPHRASES = 50
UNRELATED = 0.3  # questions that are less similar may be in the cache together
# These settings describe the traffic, or how it is judged, and not the service.
_CANNOT_CHANGE_PROBE = ("load.", "cache.mode", "cache.hit_ratio", "slo", "good.", "prices.")


class Barrier(Enum):
    """A point that waits for every earlier reply."""

    WAIT = auto()
    RESET = auto()  # and then empties the service's cache


Action = Ask | Barrier


class ProbePair(Struct, frozen=True):
    phase: Phase
    primed: Item
    item: Item
    text: str


def probe_key(configuration: Configuration) -> bytes:
    """Equal for the configurations of a run that one probe serves."""
    target = msgspec.json.encode(configuration.scenario.target).decode()  # a hook may name a key
    return msgspec.json.encode(
        {
            key: value
            for key, value in configuration.settings.items()
            if not key.startswith(_CANNOT_CHANGE_PROBE) or key in target
        }
    )


def probe_actions(workload: Workload, users: int) -> list[Action]:
    items = [item for item in workload.items if (item.turn or 1) == 1]  # a follow-up needs its past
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
    return _actions(workload, pairs, users)


def _actions(workload: Workload, pairs: list[ProbePair], users: int) -> list[Action]:
    bypass, stream = workload.capabilities.bypass, workload.scenario.stream
    resets = workload.capabilities.reset
    between = Barrier.RESET if resets else Barrier.WAIT
    actions: list[Action] = []
    for together in _rounds(pairs, users, isolated=resets):
        primes = [ask_for("probe_prime", p.primed, p.primed.query, stream=stream) for p in together]
        asks = [ask_for(p.phase, p.item, p.text, p.primed.id, stream=stream) for p in together]
        actions += [between, *primes, Barrier.WAIT, *asks]
    # These come last because a service may store what it was told not to read.
    distinct = list({(pair.item.id, pair.text): pair for pair in pairs}.values())
    alone = [distinct] if bypass else _rounds(distinct, users, isolated=True) if resets else []
    for together in alone:
        actions.append(Barrier.WAIT if bypass else Barrier.RESET)
        actions += [
            ask_for("probe_alone", p.item, p.text, stream=stream, bypass=bypass) for p in together
        ]
    return [*actions, between] if pairs else []


def _rounds(pairs: list[ProbePair], size: int, *, isolated: bool) -> list[list[ProbePair]]:
    """The pairs that are probed at the same time.

    If `isolated`, those of a round are unrelated, so only a pair's own entry can be hit.
    """
    words = {text: frozenset(tokens(text)) for p in pairs for text in (p.primed.query, p.text)}

    def related(one: ProbePair, other: ProbePair) -> bool:
        return any(
            similarity(words[ours], words[theirs]) >= UNRELATED
            for ours in (one.primed.query, one.text)
            for theirs in (other.primed.query, other.text)
        )

    rounds: list[list[ProbePair]] = []
    for pair in pairs:
        for others in rounds:
            if len(others) < size and not (isolated and any(related(pair, o) for o in others)):
                others.append(pair)
                break
        else:
            rounds.append([pair])
    return rounds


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
    if load.near_misses:
        asked |= {miss.query for item in items for miss in item.near_misses}
    fresh = {pair.text: pair for pair in reversed(near + reworded) if pair.text not in asked}
    near = [pair for pair in near if fresh.get(pair.text) is pair]
    if not near:
        raise BadSetting(
            "cache.probe",
            "the load would leave every probed question in the cache. Add target.cache.reset, "
            "or give items near_misses that the load does not ask.",
        )
    return near, [pair for pair in reworded if fresh.get(pair.text) is pair]
