"""How much of an answer its retrieved passages support."""

import re
from collections.abc import Sequence

from msgspec import Struct

from bench.scoring.normalise import clean, tokens
from bench.scoring.passage import FUNCTION_WORDS, is_number, passage, sentences, stem

_LIST_MARK = re.compile(r"^[ \t]*(?:[-•*+]|\(?\d{1,2}[.)](?=\s)|\d{1,2}、)", re.M)


class Grounding(Struct, frozen=True):
    share: float | None  # None when the answer states nothing that can be checked
    unsupported: tuple[str, ...] = ()
    sure: bool = True  # False where a judge would be worth asking


def statements(answer: str) -> list[str]:
    """The sentences of an answer that claim something."""
    return [
        text
        for text in sentences(_LIST_MARK.sub("", clean(answer)))
        if set(tokens(text)) - FUNCTION_WORDS
    ]


def ground(answer: str, contexts: Sequence[str], query: str = "") -> Grounding:
    claims = statements(answer)
    if not any(map(str.strip, contexts)):
        return Grounding(0.0, tuple(claims))
    known = frozenset().union(*(passage(text).terms for text in contexts))
    unsupported = []
    for claim in claims:
        words = {stem(word) for word in tokens(claim) if word not in FUNCTION_WORDS}
        if any(map(is_number, words - known)) or len(words - known) > len(words) / 2:
            unsupported.append(claim)
    return Grounding(1 - len(unsupported) / len(claims) if claims else None, tuple(unsupported))
