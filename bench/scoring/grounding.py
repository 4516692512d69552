"""How much of an answer its retrieved passages support, judged by the words that they share."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from bench.scoring.normalise import clean, tokens
from bench.scoring.passage import (
    NEGATIONS,
    Passage,
    Unit,
    is_chinese,
    negated,
    passage,
    quantities,
    stem,
    terms,
)
from bench.scoring.statements import Statement, is_framing, statements
from bench.scoring.units import UNITS, same_measure

# A statement loses nothing until this share of its words is new, and everything from that share.
REWORDED, INVENTED = 0.15, 0.7
SLACK = 2  # words; one new word says little about a short statement
CHARACTER = 0.5  # a Chinese word has about two
NEW_NAME = 0.25  # the most that a statement keeps when it brings in a name
_NAME = re.compile(
    r"(?<=[\w,] )[A-Z]\w+|(?<=[\u3400-\u9fff])[A-Z][A-Za-z]+|^[A-Z]\w+(?= [A-Z][a-z])"
)
_YES_OR_NO = re.compile(
    r"^\s*(?:is|are|was|were|do|does|did|has|have|can(?! you)|will|must)\b|是否|是不是|吗", re.I
)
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
    # To agree with "Is it 5 years?" is to claim it, so such a question lends an answer nothing.
    agrees = _YES_OR_NO.search(query) and NEGATIONS.isdisjoint(tokens(clean(answer)[:40]))
    evidence = _Evidence([passage(text) for text in contexts], passage("" if agrees else query))
    weighed = [evidence.weigh(claim) for claim in claims]
    return Grounding(
        sum(support * size for support, size in weighed) / sum(size for _, size in weighed),
        tuple(c.text for c, (support, _) in zip(claims, weighed, strict=True) if support < 0.5),
        sure=all(support == 1 for support, _ in weighed),
    )


class _Part(Struct, gc=False):
    """A word of substance in a statement."""

    size: float
    held: bool  # by the passages
    asked: bool  # by the question


class _Evidence:
    def __init__(self, passages: list[Passage], query: Passage) -> None:
        self._passages, self._asked = passages, set(query.terms)
        self._terms = set[str]().union(*(found.terms for found in passages))
        self._quantities = set(query.quantities).union(*(found.quantities for found in passages))

    @cached_property
    def _units(self) -> dict[str, list[Unit | None]]:
        units: dict[str, list[Unit | None]] = {}
        for number, unit in self._quantities:
            units.setdefault(number, []).append(unit)
        return units

    @cached_property
    def _amounts(self) -> set[tuple[str, Decimal]]:
        return {_amount(number, unit) for number, unit in self._quantities if unit}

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
        stated = quantities(words)
        invented = {(number, unit) for number, unit in stated if not self._holds(number, unit)}
        # "Two kinds" and "一种" are the writer's own counting, and weigh as any word does.
        wrong_number = any(unit or len(n) > 1 or n in claim.text for n, unit in invented)
        parts = self._parts(words, {number for number, unit in stated - invented if unit})
        size = sum(part.size for part in parts.values())
        # Repeating the question claims nothing, unless the statement does nothing else.
        added = {word: part for word, part in parts.items() if not part.asked} or parts
        new = {word: part.size for word, part in added.items() if not part.held}
        if len(new) == len(added) or wrong_number:
            return 0.0, size
        if not new:
            return float(not self._other_polarity(words)), size
        counted = sum(part.size for part in parts.values() if part.held) + sum(new.values())
        share = sum(new.values()) / (counted + SLACK)
        support = min(max((INVENTED - share) / (INVENTED - REWORDED), 0.0), 1.0)
        names = tokens(" ".join(_NAME.findall(_LABEL.sub("", claim.text))))
        if any(stem(name) in new for name in names):
            support = min(support, NEW_NAME)
        return support, size

    def _parts(self, words: list[str], known_amounts: set[str]) -> dict[str, _Part]:
        converted = {
            word
            for place, number in enumerate(words if known_amounts else ())
            if number in known_amounts
            for word in words[place : place + 3]
            if word == number or word in UNITS or f"个{word}" in UNITS
        }
        known, asked = self._terms, self._asked
        return {
            term: _Part(
                size, word in converted or a in known or b in known, a in asked or b in asked
            )
            for word, term, size, a, b in _forms(words)
        }

    def _holds(self, number: str, unit: Unit | None) -> bool:
        units = self._units.get(number, [])
        if unit is None:
            return bool(units)
        return _amount(number, unit) in self._amounts or any(
            other is None or (same_measure(unit[0], other[0]) and unit[1] == other[1])
            for other in units
        )

    def _other_polarity(self, words: list[str]) -> bool:
        """The statement has the passages' own words, but adds or drops a "not"."""
        if NEGATIONS.isdisjoint(words):
            return not self._only_negated.isdisjoint(terms(words))
        # An opening "No," answers the question, and denies nothing that follows it.
        denied = self._terms.intersection(negated(words[1:]))
        return bool(denied) and self._near_negation.isdisjoint(denied)


def _amount(number: str, unit: Unit) -> tuple[str, Decimal]:
    """24 months and 2 years are one amount. A version such as 1.2.3 equals only itself."""
    if number.count(".") > 1 or len(number) > 30:
        return f"{number} {unit[0]}", unit[1]
    return unit[0], Decimal(number) * unit[1]


def _forms(words: list[str]) -> Iterator[tuple[str, str, float, str, str]]:
    """Each word of substance, its stem, its size, and two forms in which it may be found.

    A Chinese character is found only beside one of its neighbours, if it has any of substance.
    """
    framing = [True, *map(is_framing, words), True]
    chinese = ["", *(word if is_chinese(word) else "" for word in words), ""]
    for place, word in enumerate(words, 1):
        if framing[place]:
            continue
        before, after = chinese[place - 1], chinese[place + 1]
        if not chinese[place]:
            term = stem(word)
            yield word, term, 1.0, term, term
        elif (before and not framing[place - 1]) or (after and not framing[place + 1]):
            yield word, word, CHARACTER, before and before + word, after and word + after
        else:
            yield word, word, CHARACTER, word, word
