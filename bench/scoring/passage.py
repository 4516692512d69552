"""Sentences and terms. A load test meets each retrieved passage often, so each is read once."""

import re
import sys
from array import array
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from bench.scoring.normalise import tokens
from bench.scoring.units import UNITS

_SENTENCE_END = re.compile(
    r"\n|(?<=[。！？；])(?![”’」』）])|(?<=[。！？][”’」』）])|(?<=[\u3400-\u9fff][.!?])(?=[\u3400-\u9fff])"
    r"|(?:(?<=[.!?])|(?<=[.!?][\"”’)]))"
    r"(?<!\b[A-Z]\.)(?<!\b[a-z]\.[a-z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs|Jr|Mt)\.)(?<!\bMrs\.)[ \t]"
)
_INFLECTION = re.compile(r"(?<=...)(?:ings?|i?ed|i?es|(?<!s)s|i?ly)$")
_DERIVATION = re.compile(r"(?<=...)(?:ation|ate?|ment|ion|ness|ive|ing|er|e|y)$")
FUNCTION_WORDS = frozenset(
    """a an the and or but if then else so as of at by for from in into on onto to with within
    without about over under up down out off than that this these those there here it its itself
    he him his she her hers they them their theirs we us our you your yours i me my who whom whose
    which what when where why how is am are was were be been being do does did done doing have has
    had having can could may might must shall should will would not no nor cannot t s d ll re ve m
    don doesn didn isn aren wasn weren also too very just only even still yet such some any each
    every all both either neither other others another more most much many few same own while
    because since although though however therefore thus hence whether until after before during
    between through per via etc yes th""".split()  # noqa: SIM905
) | frozenset(
    "的地得了着过是在和与及或也都就而且但并其之这那此该个为于以把被对从向由所等吗呢吧啊有我你您他她它们将会可能不没很"
)
NEGATIONS = frozenset({"not", "no", "never", "cannot", "t", "non", "不", "没", "未"})
_NEGATIVE = NEGATIONS | {"without", "none", "neither", "nor", "except", "无", "非", "禁"}
NEAR = 6  # tokens on either side of a negation that it may bear on

Unit = tuple[str, Decimal]  # what is measured, and the unit's size


class Passage(Struct, frozen=True):
    """Thousands are kept, so it holds tuples and an array where sets would be handier."""

    spaced: str  # its tokens, each between spaces, to look for a phrase in
    terms: tuple[str, ...]
    quantities: tuple[tuple[str, Unit | None], ...]
    only_negated: tuple[str, ...]  # terms that never appear without a negation
    near_negation: tuple[str, ...]
    shingles: Sequence[int]  # a hash of each run of three tokens


def sentences(text: str) -> list[str]:
    return [part for piece in _SENTENCE_END.split(text) if (part := piece.strip())]


def is_chinese(token: str) -> bool:
    return "\u3400" <= token[0] <= "\u9fff"


def is_number(token: str) -> bool:
    return token[-1].isdecimal() and not token[0].isalpha()


@lru_cache(maxsize=32768)
def stem(token: str) -> str:
    """Crude, but the same on both sides: "charges", "charged" and "charging" meet."""
    if len(token) < 4 or not token.isalpha():
        return token
    root = _DERIVATION.sub("", _INFLECTION.sub("", token))
    return (root[:-1] if root[-1] == root[-2] else root)[:7]


def terms(words: Sequence[str]) -> list[str]:
    """Stems, and each pair of neighbouring Chinese characters."""
    pairs = [a + b for a, b in pairwise(words) if a >= "\u3400" and b >= "\u3400"]
    return [*map(stem, words), *pairs]


def quantities(words: Sequence[str]) -> set[tuple[str, Unit | None]]:
    """Each number, with its unit if it has one."""
    found = set()
    for place, word in enumerate(words):
        if is_number(word):
            after = words[place + 1 : place + 5]
            glue = "" if after and is_chinese(after[0]) else " "
            names = [glue.join(after[:length]) for length in range(len(after), 0, -1)]
            if place and words[place - 1] in "$€£¥":
                names = [words[place - 1]]
            unit = next((UNITS[name] for name in names if name in UNITS), None)
            found.add((word, unit if unit and unit[0] != "count" else None))
    return found


def negated(words: Sequence[str]) -> list[str]:
    """The first word of substance after each negation."""
    found = []
    for place, word in enumerate(words):
        if word in NEGATIONS and "only" not in (after := words[place + 1 : place + 4]):
            after = [w for w in after if w not in FUNCTION_WORDS]
            if after:
                found.append("".join(after[:2]) if is_chinese(after[0]) else stem(after[0]))
    return found


@lru_cache(maxsize=4096)
def passage(text: str) -> Passage:
    words = tokens(text)
    counts = Counter(map(sys.intern, terms(words)))
    denied = Counter(negated(words))
    near = {
        term
        for place, word in enumerate(words)
        if word in _NEGATIVE
        for term in terms(words[max(place - NEAR, 0) : place + NEAR + 1])
    }
    triples = zip(words, words[1:], words[2:], strict=False) if len(words) > 2 else [tuple(words)]
    return Passage(
        spaced=f" {' '.join(words)} ",
        terms=tuple(counts),
        quantities=tuple(quantities(words)),
        only_negated=tuple(term for term, count in denied.items() if count == counts[term]),
        near_negation=tuple(map(sys.intern, near)),
        shingles=array("q", set(map(hash, triples))),
    )
