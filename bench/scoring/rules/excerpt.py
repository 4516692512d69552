"""The parts of an answer that bear on a phrase. Reading it all would take most of the time."""

import re
from collections.abc import Sequence
from functools import cache

from bench.scoring.rules.facts import MONTHS, Date, Fact, Quantity
from bench.scoring.rules.phrases import Phrase
from bench.scoring.rules.units import UNITS, same_measure

_SHORT = 60
_CLAUSE = re.compile("[^,。]*.?", re.S)
_ANY_NUMBER = re.compile("[0-9]+")
_DATE = re.compile(r"[0-9](?:\d\d+| ?[月世年]|[-/.]\d)")


def around_quote(text: str, phrase: Phrase) -> str:
    """The phrase where it first stands word for word, with room for a denial on each side."""
    at = text.find(phrase.plain)
    if at < 0:
        return ""
    end = at + len(phrase.plain)
    if phrase.is_chinese:
        return text[max(0, at - 15) : end + 8]
    start, end = text.rfind(" ", 0, max(0, at - 50)) + 1, text.find(" ", end + 25)
    return text[start:end] if end > 0 else text[start:]


def excerpt(text: str, phrases: Sequence[Phrase]) -> str:
    """The clauses of a Chinese text with a piece of a phrase, or a value of the phrase's kind."""
    if len(text) < _SHORT or text.isascii() or "。" not in text:
        return text
    anchors: set[str] = set()
    signs = set()
    for phrase in phrases:
        if not phrase.anchors and not phrase.facts:
            return text
        anchors |= phrase.anchors
        for fact in phrase.facts:
            if isinstance(fact, Quantity):
                anchors.add(fact.number)
            elif isinstance(fact, Date):
                anchors.update(name[:3] for name in MONTHS)
            # The 17 of 17号线 has no rival in a clause that shares no word with the phrase.
            if not (phrase.words and isinstance(fact, Quantity) and _is_plain(fact)):
                signs.add(_sign_of(fact))
    places = [at for sign in signs for at in map(re.Match.start, sign.finditer(text))]
    for anchor in anchors:
        at = text.find(anchor)
        while at >= 0:
            places.append(at)
            at = text.find(anchor, at + 1)
    kept, end = [], 0
    for at in sorted(places):
        if at >= end and (rest := _CLAUSE.match(text, at)):
            start = max(text.rfind(",", end, at) + 1, text.rfind("。", end, at) + 1, end)
            kept.append("。" * (start > end) + text[start : rest.end()])
            end = rest.end()
    return "".join(kept)


def _is_plain(fact: Quantity) -> bool:
    """A whole number that `in_digits` writes in one way only."""
    return fact.measure in ("", "count") and fact.low == fact.high and fact.number.isdecimal()


def _sign_of(fact: Fact) -> re.Pattern[str]:
    if isinstance(fact, Date) or (isinstance(fact, Quantity) and fact.is_year):
        return _DATE
    if isinstance(fact, Quantity) and fact.measure not in ("", "decade"):
        return _amount_of(fact.measure)
    return _ANY_NUMBER


@cache
def _amount_of(measure: str) -> re.Pattern[str]:
    """A number before one of the measure's Chinese units, or before no Chinese word at all."""
    starts = {name[0] for name, unit in UNITS.items() if same_measure(measure, unit[0])}
    units = re.escape("".join(sorted(starts)))
    return re.compile(rf"[0-9](?:(?<=[$€£¥₹币]\d)|[多余]?(?:[{units}]|(?![\d\u3400-\u9fff])))")
