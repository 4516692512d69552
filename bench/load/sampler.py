"""What is asked, in which order. Every draw takes constant time, since it is on the clock."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from bench.golden.item import Item
from bench.golden.lookup import match_items
from bench.load.query_log import QueryLog
from bench.scenario.schema import Scenario
from bench.store.record import Phase
from bench.targets.target import Question

MIX_BLOCK = 20  # `mixed` meets its ratio again after every so many requests


class Ask(Struct, frozen=True, gc=False):
    """A question, and what its record says of it."""

    phase: Phase
    question: Question
    item: str | None
    query: str | None
    primed: str | None


def ask_for(
    phase: Phase, item: Item | None, text: str, primed: str | None = None, **options: bool
) -> Ask:
    question = Question(text, item, exact=phase == "exact", **options)
    if item is None:
        return Ask(phase, question, None, text, primed)
    return Ask(phase, question, item.id, None if text == item.query else text, primed)


Variants = tuple[Ask, ...]  # one wording; when some requests bypass, without and with it


class QuestionSampler:
    """Every question that the warm-up and the counted load can ask."""

    def __init__(self, scenario: Scenario, items: Sequence[Item], log: QueryLog | None) -> None:
        self._scenario, self._log = scenario, log
        self.questions: list[Question] = []
        load = scenario.load
        self._golden = [
            [self._variants(item, text) for text in self._wordings(item)]
            for item in (items if load.warmup or not log else ())
        ]
        self._warmup = [
            [self._variants(item, text)]
            for text, item in match_items(load.warmup_queries, items).items()
        ]
        self._near_misses = {
            item.id: [self._variants(miss, miss.query) for miss in item.near_misses]
            for item in (items if load.near_misses else ())
        }
        logged = match_items(log.queries, items) if log else {}
        self._logged = {text: self._variants(item, text) for text, item in logged.items()}
        if load.popularity:
            self._random("popularity").shuffle(self._golden)
            ranks = range(1, max(len(self._golden), len(self._warmup)) + 1)
            self._weights = list(accumulate(rank**-load.popularity.zipf for rank in ranks))

    def _wordings(self, item: Item) -> tuple[str, ...]:
        return (item.query, *item.paraphrases) if self._scenario.load.paraphrases else (item.query,)

    def _variants(self, item: Item | None, text: str) -> Variants:
        rules, stream = self._scenario.cache.rules, self._scenario.stream
        bypasses = (False, True) if rules.bypasses_some else (rules.bypasses_all,)
        variants = tuple(ask_for("load", item, text, stream=stream, bypass=b) for b in bypasses)
        self.questions += (ask.question for ask in variants)
        return variants

    def warmup(self) -> Iterator[Ask]:
        """Has a seed of its own, so the counted questions do not depend on its length."""
        asks = self._mixed(self._drawn(self._warmup or self._golden, "warmup"), "warmup")
        return (replace(ask, phase="warmup") for ask in asks)

    def counted(self, cold_pass: int = 0) -> Iterator[Ask]:
        if self._log:
            return self._mixed(map(self._logged.__getitem__, self._log.queries), "log")
        return self._mixed(self._drawn(self._golden, f"load {cold_pass}"), f"load {cold_pass}")

    def _random(self, purpose: str) -> Random:
        return Random(f"{self._scenario.seed} {purpose}")

    def _drawn(self, questions: list[list[Variants]], name: str) -> Iterator[Variants]:
        load, random = self._scenario.load, self._random(f"order {name}")
        if load.popularity:
            weights, last = self._weights, len(questions) - 1
            drawn: Iterator[list[Variants]] = (
                questions[bisect(weights, random.random() * weights[last], hi=last)]
                for _ in count()
            )
        else:
            drawn = _shuffled_passes(questions.copy(), random)
        # The warm-up asks no near miss, which would put it in the cache.
        near_misses = self._near_misses if name != "warmup" else {}
        if not (load.paraphrases or near_misses):
            return (wordings[0] for wordings in drawn)
        wording = self._random(f"wording {name}")
        return (
            self._choose(wordings, near_misses.get(wordings[0][0].item or ""), wording)
            for wordings in drawn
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


def _shuffled_passes(questions: list[list[Variants]], random: Random) -> Iterator[list[Variants]]:
    """Fisher-Yates, a swap at a time: shuffling a large set at once would stall the sending."""
    uniform = random.random
    while True:
        for last in range(len(questions) - 1, -1, -1):
            pick = int(uniform() * (last + 1))
            questions[pick], questions[last] = questions[last], questions[pick]
            yield questions[last]


def _bypasses(hit_ratio: float, random: Random) -> Iterator[bool]:
    """Selection sampling: each block has its exact number of hits, at random places."""
    for done in count(0, MIX_BLOCK):
        hits = round((done + MIX_BLOCK) * hit_ratio) - round(done * hit_ratio)
        for left in range(MIX_BLOCK, 0, -1):
            hit = random.random() * left < hits
            hits -= hit
            yield not hit
