"""How much of an answer its retrieved passages support, judged by the words that they share."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from bench.scoring.normalise import tokens
from bench.scoring.passage import (
    NEGATIONS,
    Passage,
    is_chinese,
    negated,
    passage,
    quantities,
    stem,
    terms,
)
from bench.scoring.statements import Statement, is_framing, statements

# A statement loses nothing until this share of its words is new, and everything from that share.
REWORDED, INVENTED = 0.15, 0.7
SLACK = 2  # words; one new word says little about a short statement
CHARACTER = 0.5  # a Chinese word has about two
NEW_NAME = 0.25  # the most that a statement keeps when it brings in a name
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+|(?<=[\u3400-\u9fff])[A-Z][A-Za-z]+|^[A-Z]\w+(?= [A-Z])")
_LABEL = re.compile(r"^[^:]{1,60}: ")


class Grounding(Struct, frozen=True):
    share: float | None  # None when the answer states nothing that can be checked
    unsupported: tuple[str, ...] = ()
    sure: bool = True  # False where a judge would be worth asking


def ground(answer: str, contexts: Sequence[str], query: str = "") -> Grounding:
    claims = statements(answer)
    if not any(map(str.strip, contexts)):
        return Grounding(0.0, tuple(claim.text for claim in claims))
    if not claims:
        return Grounding(None)
    evidence = _Evidence([passage(text) for text in contexts], passage(query))
    weighed = [evidence.weigh(claim) for claim in claims]
    return Grounding(
        sum(support * size for support, size in weighed) / sum(size for _, size in weighed),
        tuple(c.text for c, (support, _) in zip(claims, weighed, strict=True) if support < 0.5),
        sure=all(support == 1 for support, _ in weighed),
    )


class _Evidence:
    def __init__(self, passages: list[Passage], query: Passage) -> None:
        self._passages, self._asked = passages, set(query.terms)
        self._terms = set[str]().union(*(found.terms for found in passages))
        self._quantities = set(query.quantities).union(*(found.quantities for found in passages))

    @cached_property
    def _near_negation(self) -> set[str]:
        return set[str]().union(*(found.near_negation for found in self._passages))

    @cached_property
    def _only_negated(self) -> set[str]:
        denied = set[str]().union(*(found.only_negated for found in self._passages))
        for found in self._passages if denied else ():
            denied -= denied.intersection(found.terms).difference(found.only_negated)
        return denied

    def weigh(self, claim: Statement) -> tuple[float, float]:
        """A statement's support, from 0 to 1, and its size in words of substance."""
        words = claim.words
        # Each word of substance: its size, whether the passages hold it, whether the question does.
        parts: dict[str, tuple[float, bool, bool]] = {}
        for place, word in enumerate(words):
            if not is_framing(word):
                forms = _forms(words, place) if is_chinese(word) else [stem(word)]
                parts[stem(word)] = (
                    CHARACTER if is_chinese(word) else 1.0,
                    not self._terms.isdisjoint(forms),
                    not self._asked.isdisjoint(forms),
                )
        size = sum(weight for weight, _, _ in parts.values())
        # Repeating the question claims nothing, unless the statement does nothing else.
        added = {w: part for w, part in parts.items() if not part[2]} or parts
        new = {word: weight for word, (weight, held, _) in added.items() if not held}
        if len(new) == len(added) or self._other_number(claim):
            return 0.0, size
        if not new:
            return float(not self._other_polarity(words)), size
        counted = sum(weight for weight, held, _ in parts.values() if held) + sum(new.values())
        share = sum(new.values()) / (counted + SLACK)
        support = min(max((INVENTED - share) / (INVENTED - REWORDED), 0.0), 1.0)
        names = tokens(" ".join(_NAME.findall(_LABEL.sub("", claim.text))))
        if any(stem(name) in new for name in names):
            support = min(support, NEW_NAME)
        return support, size

    def _other_number(self, claim: Statement) -> bool:
        """It has a number that the passages lack, or have only with another unit."""
        for number, unit in quantities(claim.words):
            # "Two kinds" and "一种" are the writer's own counting, and weigh as any word does.
            if unit is None and len(number) == 1 and number not in claim.text:
                continue
            if self._quantities.isdisjoint({(number, unit), (number, None)}) and (
                unit is not None or number not in self._terms
            ):
                return True
        return False

    def _other_polarity(self, words: list[str]) -> bool:
        """The statement has the passages' own words, but adds or drops a "not"."""
        if NEGATIONS.isdisjoint(words):
            return not self._only_negated.isdisjoint(terms(words))
        # An opening "No," answers the question, and denies nothing that follows it.
        denied = self._terms.intersection(negated(words[1:]))
        return bool(denied) and self._near_negation.isdisjoint(denied)


def _forms(words: list[str], place: int) -> list[str]:
    """A Chinese character counts as found only beside one of its neighbours, if it has any."""
    word = words[place]
    before = [w for w in words[max(place - 1, 0) : place] if is_chinese(w)]
    after = [w for w in words[place + 1 : place + 2] if is_chinese(w)]
    if all(map(is_framing, before + after)):
        return [word]
    return [w + word for w in before] + [word + w for w in after]
