"""Where an answer gives an expected number, date or time, in any of the ways that count."""

from msgspec.structs import replace

from bench.scoring.rules.facts import Date, Fact, Quantity, agrees, is_rival
from bench.scoring.rules.parsed_answer import ParsedAnswer
from bench.scoring.rules.phrases import (
    STOP_WORDS,
    ParsedQuestion,
    Phrase,
)

_VERSION_WORDS = ("version", "release", "版")
_SHARE_WORDS = ("percent", "%", "share", "rate", "proportion", "百分", "比", "率")


def places_of(
    fact: Fact, phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion
) -> list[int]:
    places = [
        at
        for at, said in answer.facts
        if (agrees(fact, said) and _fits(fact, at, phrase, answer, question))
        or _is_rescaled(fact, said, question)
    ]
    if not places and isinstance(fact, Quantity) and fact.low != fact.high:
        return answer.both_ends(fact)
    if not places and isinstance(fact, Date):
        return _less_precise(fact, answer, question)
    # A Roman numeral is read as a word.
    return places or (answer.places(fact.text) if isinstance(fact, Quantity) else [])


def _is_rescaled(fact: Fact, said: Fact, question: ParsedQuestion) -> bool:
    """Whether they are one value in two scales: 0.35 and 35%, or 740 "in millions" and in full."""
    if not isinstance(fact, Quantity) or not isinstance(said, Quantity):
        return False
    small, large = sorted((fact, said), key=lambda each: abs(each.low))
    if (small.measure, large.measure) == ("", "percent"):
        return "." in small.number and (small.low * 100, small.high * 100) == (
            large.low,
            large.high,
        )
    scaled = replace(small, low=small.low * question.scale, high=small.high * question.scale)
    return question.scale > 1 and agrees(large, scaled)


def _less_precise(date: Date, answer: ParsedAnswer, question: ParsedQuestion) -> list[int]:
    """Where a date is given in part, by an answer that gives no other date."""
    parts = [replace(date, year=None)] if date.day else []
    if question.asks_for_year and date.year:
        parts.append(replace(date, day=None))
    places = []
    for at, said in answer.facts:
        if isinstance(said, Date):
            if not any(replace(said, text=date.text) == part for part in parts):
                return []
            places.append(at)
        elif isinstance(said, Quantity) and said.is_year and said not in question.asked:
            if said.number != str(date.year):
                return []
            if question.asks_for_year:
                places.append(at)
    return places


def _fits(
    fact: Fact, at: int, phrase: Phrase, answer: ParsedAnswer, question: ParsedQuestion
) -> bool:
    """Whether an equal number is also the same kind of thing."""
    said = answer.terms[at]
    if not isinstance(fact, Quantity) or not isinstance(said, Quantity):
        return True
    if said.ordinal and not fact.ordinal and not phrase.words:
        return False
    if fact.measure and not said.measure:
        # A bare "30" may answer "How many days?", but "30 staff" does not.
        follower = answer.terms[at + 1 : at + 2]
        is_bare = (
            not follower
            or (follower[0] in STOP_WORDS and follower[0] != "a")
            or follower[0] in question.asked
        )
        return fact.measure in ("count", "decade") or is_bare
    if said.measure == "percent" and not fact.measure:
        return any(word in question.text for word in _SHARE_WORDS)
    if not fact.measure and "." in fact.number and fact.low % 1 and fact.number != said.number:
        named = phrase.terms[0] != fact or fact.number.count(".") > 1
        return not named and not any(
            word in question.text + answer.folded[:400] for word in _VERSION_WORDS
        )
    return True


def is_contested(fact: Fact, answer: ParsedAnswer) -> bool:
    """Whether the answer has a rival value too, or gives the fact only in part."""
    facts = [said for _at, said in answer.facts]
    return any(is_rival(fact, said) for said in facts) or not any(
        agrees(fact, said) for said in facts
    )
