"""How much of an answer its retrieved passages support, judged by the words that they share."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, filterfalse
from operator import add

from msgspec import Struct

from bench.scoring.rules.passage import (
    FUNCTION_WORDS,
    NEGATIONS,
    Passage,
    Unit,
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
MOST_QUOTED, QUOTE = 3, 100  # unsupported statements that a score keeps, and characters of each
_SELF = frozenset({"i", "my"})
_CHARACTER_RUN = re.compile(f"[{UNSPACED}]+")
_FUNCTION_CHARACTER = re.compile(f"[{''.join(filter(is_unspaced, FUNCTION_WORDS))}]")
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
    stated = statements(answer)
    if not any(map(str.strip, contexts)):
        return Grounding(0.0, _quotes(stated))
    if not stated:
        return Grounding(None)
    # To agree with "Is it 5 years?" is to claim it, so such a question lends an answer nothing.
    agrees = _YES_OR_NO.search(query) and NEGATIONS.isdisjoint(tokens(clean(answer)[:40]))
    claims = list(map(_Claim, stated))
    evidence = _Support(claims, list(map(passage, contexts)), _asked("" if agrees else query))
    weighed = list(map(evidence.weigh, claims))
    return Grounding(
        sum(support * size for support, size in weighed) / sum(size for _, size in weighed),
        _quotes(each for each, (support, _) in zip(stated, weighed, strict=True) if support < 0.5),
        sure=all(support == 1 for support, _ in weighed),
    )


def _quotes(unsupported: Iterable[Statement]) -> tuple[str, ...]:
    """Enough to find the first few in the answer. Whole, they would double a run's size."""
    texts = [statement.text for statement in unsupported][:MOST_QUOTED]
    return tuple(text if len(text) <= QUOTE else text[: QUOTE - 1] + "…" for text in texts)


@lru_cache(maxsize=8192)
def _asked(query: str) -> frozenset[str]:
    return frozenset(passage(query).terms)


class _Claim:
    """A statement, and all that is to be looked up for it in the passages."""

    def __init__(self, statement: Statement) -> None:
        self.text, self.words, self.terms = statement.text, statement.words, statement.terms
        self.characters, self.forms = _chinese_forms(statement)
        self.plain = self.terms - self.characters if self.characters else self.terms
        numbers = set(filter(is_number, filterfalse(str.isalpha, self.plain)))
        self.quantities: list[tuple[int, Unit | None, frozenset[str]]] = [
            (place, unit, equivalent_terms(self.words[place], unit))
            for place, unit in (quantities(self.words, numbers) if numbers else ())
        ]
        # An opening "No," answers the question, and denies nothing that follows it.
        self.denied = None if NEGATIONS.isdisjoint(self.words) else negated(self.words[1:])


class _Support:
    def __init__(
        self, claims: list[_Claim], passages: list[Passage], asked: frozenset[str]
    ) -> None:
        wanted: set[str] = set()
        for claim in claims:
            amounts = (terms for _, _, terms in claim.quantities)
            wanted.update(claim.plain, claim.forms, claim.denied or (), *amounts)
        # One pass over the passages serves every claim.
        self._known = wanted.intersection(chain.from_iterable(each.terms for each in passages))
        self._only_negated = set[str]().union(*(each.only_negated for each in passages))
        self._passages, self._asked = passages, asked

    def weigh(self, claim: _Claim) -> tuple[float, float]:
        """A statement's support, from 0 to 1, and its size in words of substance."""
        words, terms, plain = claim.words, claim.terms, claim.plain
        characters, forms = claim.characters, claim.forms
        size = len(plain) + CHARACTER * len(characters)
        missing = plain - self._known
        if characters:
            missing |= characters.difference("".join(forms & self._known))
        for place, unit, equivalents in claim.quantities:
            number = words[place]
            if equivalents.isdisjoint(self._known) and equivalents.isdisjoint(self._asked):
                # "Two kinds" and "一种" are the writer's own counting, and weigh as any word does.
                if unit or len(number) > 1 or number in claim.text:
                    return 0.0, size
            elif unit and missing:  # the passages may give the amount in another unit
                named = words[place + 1 : place + 3]
                missing -= {number, *(stem(w) for w in named if w in UNITS or f"个{w}" in UNITS)}
        if not missing:
            return float(not self._other_polarity(claim)), size
        asked = plain & self._asked
        asked |= characters.intersection("".join(forms & self._asked))
        # Repeating the question claims nothing, unless the statement does nothing else.
        added = terms - asked or terms
        new = added & missing
        if len(new) == len(added):
            return 0.0, size
        if not new:
            return float(not self._other_polarity(claim)), size
        invented = _size(new, characters) + (0 if _SELF.isdisjoint(words) else OWN_VOICE)
        share = invented / (size - _size(missing, characters) + invented + SLACK)
        support = min(max((INVENTED - share) / (INVENTED - REWORDED), 0.0), 1.0)
        if support > NEW_NAME and not new <= characters and _has_name(claim.text, new):
            support = NEW_NAME
        return support, size

    def _other_polarity(self, claim: _Claim) -> bool:
        """The statement has the passages' own words, but adds or drops a "not"."""
        if claim.denied is None:
            return any(
                all(term in each.only_negated or term not in each.terms for each in self._passages)
                for term in (self._only_negated & claim.terms) | (self._only_negated & claim.forms)
            )
        denied = self._known.intersection(claim.denied)
        return bool(denied) and all(
            denied.isdisjoint(each.near_negation) for each in self._passages
        )


def _chinese_forms(claim: Statement) -> tuple[set[str], set[str]]:
    """A statement's Chinese characters of substance, and the forms in which they may be found.

    A character is found only beside one of its neighbours, if it has any of substance.
    """
    if claim.text.isascii():
        return set(), set()
    text = "".join(claim.words)
    runs = _CHARACTER_RUN.findall(_FUNCTION_CHARACTER.sub(" ", text))
    characters = set("".join(runs))
    return characters, {*map(add, text, text[1:]), *characters.intersection(runs)}


def _size(terms: set[str], characters: set[str]) -> float:
    return len(terms) - (1 - CHARACTER) * len(terms & characters)


def _has_name(text: str, among: set[str]) -> bool:
    names = _NAME.findall(_LABEL.sub("", text))
    return bool(names) and not among.isdisjoint(map(stem, tokens(" ".join(names))))
