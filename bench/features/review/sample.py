"""Which answers go on a sheet."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from bench.golden.item import Item
from bench.scoring.labels import SheetDraw
from bench.scoring.sampling import draw
from bench.store.reply import Reply
from bench.store.score import Score

K = TypeVar("K", bound=Hashable)


class Answer(NamedTuple):
    key: str
    item: Item
    reply: Reply
    score: Score


def draw_sheet(
    answers: Iterable[Answer], size: int, seed: int, sheet: int, trials: list[int]
) -> dict[str, SheetDraw]:
    """A sample of the distinct answers, stratified by query type and outcome, in random order."""
    requests: Counter[str] = Counter()
    strata: dict[str, list[str]] = defaultdict(list)
    for key, item, _, score in answers:
        requests[key] += 1
        if requests[key] == 1:
            strata[f"{item.query_type} {score.correct} {score.cause}"].append(key)
    totals = {name: sum(requests[key] for key in keys) for name, keys in strata.items()}
    sizes = {name: len(keys) for name, keys in strata.items()}
    chance = random.Random(seed)
    sample = []
    for name, count in allocate(sizes, totals, size).items():
        keys = strata[name]
        lots = np.array([chance.random() for _ in keys])
        positions, _weights = draw(np.array([requests[key] for key in keys]), lots, count)
        drawn = [keys[position] for position in positions]
        sample += [(k, SheetDraw(sheet, name, requests[k], totals[name], trials)) for k in drawn]
    chance.shuffle(sample)  # so that the order does not give the scorer's verdicts away
    return dict(sample)


def allocate(sizes: Mapping[K, int], requests: Mapping[K, int], total: int) -> Counter[K]:
    """Shares a sample among strata: one each as far as it goes, and the rest by their requests."""
    taken: Counter[K] = Counter()
    for _ in range(min(total, sum(sizes.values()))):
        unfilled = (stratum for stratum in sizes if taken[stratum] < sizes[stratum])
        taken[max(unfilled, key=lambda s: (not taken[s], requests[s] / (taken[s] + 0.5)))] += 1
    return taken
