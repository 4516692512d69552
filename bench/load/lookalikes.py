"""Finds golden questions that read alike but have different answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bench.golden.item import Item
from bench.text.normalise import tokens

MIN_SIMILARITY = 0.6
MAX_ITEMS = 5_000  # searched; a few dozen pairs are all that is wanted
KEYS = 4  # an item is compared with those that share one of its rarest words,
NEIGHBOURS = 8  # and with only so many for each word, which keeps the search linear


def similarity(one: frozenset[str], other: frozenset[str]) -> float:
    """Dice's coefficient over words, or Chinese characters."""
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0


def find_lookalikes(items: Sequence[Item], most: int) -> list[tuple[Item, Item]]:
    """The closest pairs first, each item in one at most. The first of a pair has an answer."""
    scored = [item for item in items if item.answerable or item.must_refuse][:MAX_ITEMS]
    words = [frozenset(tokens(item.query)) for item in scored]
    frequency = Counter(word for bag in words for word in bag)
    seen_with: defaultdict[str, list[int]] = defaultdict(list)
    close = []
    for this, bag in enumerate(words):
        shared = sorted((frequency[word], word) for word in bag if frequency[word] > 1)
        keys = [word for _, word in shared[:KEYS]]
        for that in {that for key in keys for that in seen_with[key][-NEIGHBOURS:]}:
            alike = similarity(bag, words[that])
            if alike >= MIN_SIMILARITY:
                close.append((-alike, that, this))
        for key in keys:
            seen_with[key].append(this)

    pairs: list[tuple[Item, Item]] = []
    used: set[int] = set()
    for _, that, this in sorted(close):
        one, other = scored[that], scored[this]
        if that not in used and this not in used and _differ(one, other):
            used |= {that, this}
            pairs.append((one, other) if one.answerable else (other, one))
            if len(pairs) == most:
                break
    return pairs


def _differ(one: Item, other: Item) -> bool:
    """Whether they are two questions, and one's answer is wrong for the other."""
    if tokens(one.query) == tokens(other.query) or (one.must_refuse and other.must_refuse):
        return False
    ours, theirs = (
        [f" {' '.join(tokens(phrase))} " for phrase in item.expected_answer or ()]
        for item in (one, other)
    )
    return not any(a in b or b in a for a in ours for b in theirs)
