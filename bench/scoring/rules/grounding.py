"""How much of an answer its retrieved passages support, judged by the words that they share."""

import re
from collections.abc import Sequence
from functools import cached_property
from operator import add

from msgspec import Struct

from bench.scoring.rules.passage import (
    FUNCTION_WORDS,
    NEGATIONS,
    Passage,
    equivalent_terms,
    is_number,
    negated,
    passage,
    quantities,
)
from bench.scoring.rules.statements import Statement, statements
from bench.scoring.rules.units import UNITS
from bench.text.normalise import clean, tokens
from bench.text.scripts import HAN, UNSPACED, is_unspaced
from bench.text.stem import stem

# A statement loses nothing until this share of its words is new, and everything from that share.
REWORDED, INVENTED = 0.15, 0.7
SLACK = 2  # words; one new word says little about a short statement
CHARACTER = 0.5  # a Chinese word has about two
NEW_NAME = 0.25  # the most that a statement keeps when it brings in a name
OWN_VOICE = 2  # words; no passage vouches for what the speaker adds about itself
_SELF = frozenset({"i", "my"})
_CHARACTER_RUN = re.compile(f"[{UNSPACED}]+")
_FUNCTION_CHARACTERS = {ord(word): " " for word in FUNCTION_WORDS if is_unspaced(word)}
_NAME = re.compile(rf"[A-Z](?:(?<=[\w,] .)\w+|(?<=[{HAN}].)[A-Za-z]+|(?<=^.)\w+(?= [A-Z][a-z]))")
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
    evidence = _Support(list(map(passage, contexts)), passage("" if agrees else query))
    weighed = list(map(evidence.weigh, claims))
    return Grounding(
        sum(support * size for support, size in weighed) / sum(size for _, size in weighed),
        tuple(c.text for c, (support, _) in zip(claims, weighed, strict=True) if support < 0.5),
        sure=all(support == 1 for support, _ in weighed),
    )


class _Support:
    def __init__(self, passages: list[Passage], query: Passage) -> None:
        self._known = set[str]().union(*(found.terms for found in passages))
        self._passages, self._asked = passages, set(query.terms)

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
        words, terms = claim.words, claim.terms
        characters, forms = _chinese_forms(claim)
        plain = terms - characters
        size = len(plain) + CHARACTER * len(characters)
        missing = plain - self._known
        if characters:
            missing |= characters.difference("".join(forms & self._known))
        numbers = set(filter(is_number, plain))
        in_figures = {number for number in numbers if len(number) > 1 or number in claim.text}
        for place, unit in quantities(words, numbers) if numbers else ():
            number = words[place]
            if not self._holds(equivalent_terms(number, unit)):
                # "Two kinds" and "一种" are the writer's own counting, and weigh as any word does.
                if unit or number in in_figures:
                    return 0.0, size
            elif unit and missing:  # the passages may give the amount in another unit
                named = words[place + 1 : place + 3]
                missing -= {number, *(stem(w) for w in named if w in UNITS or f"个{w}" in UNITS)}
        asked = plain & self._asked
        asked |= characters.intersection("".join(forms & self._asked))
        # Repeating the question claims nothing, unless the statement does nothing else.
        added = terms - asked or terms
        new = added & missing
        if len(new) == len(added):
            return 0.0, size
        if not new:
            return float(not self._other_polarity(words, terms, forms)), size
        invented = _size(new, characters) + (0 if _SELF.isdisjoint(words) else OWN_VOICE)
        share = invented / (size - _size(missing, characters) + invented + SLACK)
        support = min(max((INVENTED - share) / (INVENTED - REWORDED), 0.0), 1.0)
        if support > NEW_NAME and not new <= characters and _has_name(claim.text, new):
            support = NEW_NAME
        return support, size

    def _holds(self, wanted: frozenset[str]) -> bool:
        return not (wanted.isdisjoint(self._known) and wanted.isdisjoint(self._asked))

    def _other_polarity(self, words: list[str], terms: set[str], forms: set[str]) -> bool:
        """The statement has the passages' own words, but adds or drops a "not"."""
        if NEGATIONS.isdisjoint(words):
            return bool(self._only_negated & terms or self._only_negated & forms)
        # An opening "No," answers the question, and denies nothing that follows it.
        denied = self._known.intersection(negated(words[1:]))
        return bool(denied) and self._near_negation.isdisjoint(denied)


def _chinese_forms(claim: Statement) -> tuple[set[str], set[str]]:
    """A statement's Chinese characters of substance, and the forms in which they may be found.

    A character is found only beside one of its neighbours, if it has any of substance.
    """
    if claim.text.isascii():
        return set(), set()
    text = "".join(claim.words)
    runs = _CHARACTER_RUN.findall(text.translate(_FUNCTION_CHARACTERS))
    characters = set("".join(runs))
    return characters, {*map(add, text, text[1:]), *characters.intersection(runs)}


def _size(terms: set[str], characters: set[str]) -> float:
    return len(terms) - (1 - CHARACTER) * len(terms & characters)


def _has_name(text: str, among: set[str]) -> bool:
    names = _NAME.findall(_LABEL.sub("", text))
    return bool(names) and not among.isdisjoint(map(stem, tokens(" ".join(names))))
