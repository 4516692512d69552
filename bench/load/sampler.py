"""What is asked, in which order. Every draw takes constant time, since it is on the clock."""

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, chain, count, islice
from random import Random
from statistics import fmean
from uuid import uuid4

from msgspec.structs import replace

from bench.golden import canary
from bench.golden.conversations import conversations
from bench.golden.item import Item
from bench.golden.lookup import match_items
from bench.load.ask import Ask, ask_for
from bench.load.profile import Workload
from bench.targets.target import Question, Session

MIX_BLOCK = 20  # `mixed` meets its ratio again after every so many requests


Variants = tuple[Ask, ...]  # one wording; when some requests bypass, without and with it
Conversation = list[list[Variants]]  # the wordings of each turn


class QuestionSampler:
    """Every question that the warm-up and the counted load can ask.

    It gives the first turn of each conversation, which carries the later ones.
    """

    def __init__(self, workload: Workload) -> None:
        scenario, items, log = workload.scenario, workload.items, workload.log
        self._scenario, self._log, self._passes = scenario, log, workload.passes
        self.questions: list[Question] = []  # the first turns, which can be made ready
        load = scenario.load
        self._golden = [
            [
                [self._variants(item, text, len(turns)) for text in self._wordings(item)]
                for item in turns
            ]
            for turns in conversations(items if load.warmup or not log else ())
        ]
        self._warmup = [
            [[self._variants(item, text)]]
            for text, item in match_items(load.warmup_queries, items).items()
        ]
        # In a conversation, another question would change what the later turns mean.
        self._near_misses = {
            item.id: [self._variants(miss, miss.query) for miss in item.near_misses]
            for item, *later in conversations(items if load.near_misses else ())
            if not later
        }
        logged = match_items(log.queries, items) if log else {}
        self._logged = {text: self._variants(item, text) for text, item in logged.items()}
        self._canary_turns = canary.canary_turns(items if scenario.isolation else ())
        if load.popularity:
            self._random("popularity").shuffle(self._golden)
            ranks = range(1, max(len(self._golden), len(self._warmup)) + 1)
            self._weights = list(accumulate(rank**-load.popularity.zipf for rank in ranks))
        self.mean_turns = self._mean_turns() if self._passes.has_followups and self._golden else 1.0
        self.warmup_mean_turns = 1.0 if self._warmup else self.mean_turns

    def _mean_turns(self) -> float:
        popularity, share = self._scenario.load.popularity, self._passes.canary_share
        zipf = popularity.zipf if popularity else 0.0
        weights = [rank**-zipf for rank in range(1, len(self._golden) + 1)]
        golden = fmean(map(len, self._golden), weights)
        return (1 - share) * golden + share * canary.TURNS

    def _wordings(self, item: Item) -> tuple[str, ...]:
        return (item.query, *item.paraphrases) if self._scenario.load.paraphrases else (item.query,)

    def _variants(self, item: Item | None, text: str, turns: int = 1) -> Variants:
        variants = tuple(replace(ask, turns=turns) for ask in self._asks(item, text))
        if not item or (item.turn or 1) == 1:
            self.questions += (ask.question for ask in variants)
        return variants

    def _asks(self, item: Item | None, text: str) -> Iterator[Ask]:
        rules, stream = self._scenario.cache.rules, self._scenario.stream
        bypasses = (False, True) if rules.bypasses_some else (rules.bypasses_all,)
        return (ask_for("load", item, text, stream=stream, bypass=b) for b in bypasses)

    def warmup(self) -> Iterator[Ask]:
        """Has a seed of its own, so the counted questions do not depend on its length."""
        asks = self._asked(self._warmup or self._golden, "warmup")
        return (replace(ask, phase="warmup") for ask in asks)

    def counted(self, cold_pass: int = 0) -> Iterator[Ask]:
        if self._log:
            return self._mixed(map(self._logged.__getitem__, self._log.queries), "log")
        return self._asked(self._golden, f"load {cold_pass}", cold_pass)

    def _random(self, purpose: str) -> Random:
        return Random(f"{self._scenario.seed} {purpose}")

    def _asked(self, choices: list[Conversation], name: str, first_pass: int = 0) -> Iterator[Ask]:
        drawn = self._drawn(choices, name)
        if self._scenario.isolation and choices is self._golden:
            drawn = self._with_canaries(drawn, first_pass, self._random(f"canaries {name}"))
        asks = self._mixed(self._worded(chain.from_iterable(drawn), name), name)
        return _joined(asks) if self._passes.has_followups else asks

    def _drawn(self, choices: list[Conversation], name: str) -> Iterator[Conversation]:
        random = self._random(f"order {name}")
        if not self._scenario.load.popularity:
            return _shuffled_passes(choices.copy(), random)
        weights, last = self._weights, len(choices) - 1
        return (choices[bisect(weights, random.random() * weights[last], hi=last)] for _ in count())

    def _with_canaries(
        self, drawn: Iterator[Conversation], first_pass: int, random: Random
    ) -> Iterator[Conversation]:
        """At random places, so that some overlap: a race between two users needs that."""
        passes = self._passes
        for number in count(first_pass):
            canaries = passes.canaries(number + 1) - passes.canaries(number)
            for chosen in _select(canaries, passes.golden_conversations + canaries, random):
                yield self._canary() if chosen else next(drawn)

    def _canary(self) -> Conversation:
        session = Session(str(uuid4()))  # not seeded: an earlier run's code must be a stranger's
        code = canary.code_of(session.id)

        def marked(ask: Ask) -> Ask:
            question = replace(ask.question, session=session)
            return replace(ask, question=question, turns=canary.TURNS, canary=True)

        texts = [text.format(code) for text in self._canary_turns]
        return [[tuple(map(marked, self._asks(None, text)))] for text in texts]

    def _worded(self, turns: Iterator[list[Variants]], name: str) -> Iterator[Variants]:
        # The warm-up asks no near miss, which would put it in the cache.
        near_misses = self._near_misses if name != "warmup" else {}
        if not (self._scenario.load.paraphrases or near_misses):
            return (wordings[0] for wordings in turns)
        wording = self._random(f"wording {name}")
        return (
            self._choose(wordings, near_misses.get(wordings[0][0].item or ""), wording)
            for wordings in turns
        )

    def _choose(
        self, wordings: list[Variants], near_misses: list[Variants] | None, random: Random
    ) -> Variants:
        """An item's own query, a paraphrase or a near miss, each at its share."""
        if len(wordings) == 1 and not near_misses:
            return wordings[0]
        load, draw = self._scenario.load, random.random()
        if len(wordings) > 1 and draw < load.paraphrases:
            return wordings[random.randrange(1, len(wordings))]
        if near_misses and draw >= 1 - load.near_misses:
            return random.choice(near_misses)
        return wordings[0]

    def _mixed(self, drawn: Iterator[Variants], name: str) -> Iterator[Ask]:
        cache = self._scenario.cache
        if not cache.rules.bypasses_some:
            return (variants[0] for variants in drawn)
        bypasses = _bypasses(cache.hit_ratio or 0.0, self._random(f"mix {name}"))
        return (bypassed if next(bypasses) else plain for plain, bypassed in drawn)


def _joined(turns: Iterator[Ask]) -> Iterator[Ask]:
    for ask in turns:
        yield replace(ask, later=tuple(islice(turns, ask.turns - 1))) if ask.turns > 1 else ask


def _shuffled_passes(questions: list[Conversation], random: Random) -> Iterator[Conversation]:
    """Fisher-Yates, a swap at a time: shuffling a large set at once would stall the sending."""
    uniform = random.random
    while True:
        for last in range(len(questions) - 1, -1, -1):
            pick = int(uniform() * (last + 1))
            questions[pick], questions[last] = questions[last], questions[pick]
            yield questions[last]


def _bypasses(hit_ratio: float, random: Random) -> Iterator[bool]:
    """Each block has its exact number of hits, at random places."""
    for done in count(0, MIX_BLOCK):
        hits = round((done + MIX_BLOCK) * hit_ratio) - round(done * hit_ratio)
        for hit in _select(hits, MIX_BLOCK, random):
            yield not hit


def _select(wanted: int, total: int, random: Random) -> Iterator[bool]:
    """Selection sampling: `total` flags, of which exactly `wanted` are set."""
    for left in range(total, 0, -1):
        chosen = random.random() * left < wanted
        wanted -= chosen
        yield chosen
