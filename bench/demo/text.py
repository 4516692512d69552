"""Chunks and search terms, in English and Chinese."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from bench.golden.corpus import Document
from bench.text import normalise
from bench.text.scripts import HAN
from bench.text.sentences import split_sentences
from bench.text.stem import stems_and_pairs

_TOKEN = re.compile(rf"[{HAN}]\s*|[^\s{HAN}]+\s*")
_STOP_WORDS = (
    "a an the of to in on at by for from with as and or if is are was were be been it its s t "
    "do does did has have had can could may must should will would i me my we our you your "
    "this that there they their what which who whom whose when where why how many much long"
)
_STOP_TERMS = frozenset(stems_and_pairs(_STOP_WORDS.split()))
_CHINESE_STOP_WORDS = re.compile(
    "为什么|什么时候|什么|怎么样|怎么|怎样|如何|多少|多久|哪里|哪些|哪个|请问|是否|可以"
    "|[哪谁几吗呢的了是有在我]"
)


class Passage(Struct, frozen=True):
    id: str
    title: str
    text: str
    score: float = 0.0


def tokens(text: str) -> list[str]:
    """Words and Chinese characters, with their spaces: what is counted and streamed."""
    return _TOKEN.findall(text)


@lru_cache(maxsize=8192)
def terms(text: str) -> frozenset[str]:
    """Stems, and Chinese characters alone and in pairs."""
    words = normalise.tokens(_CHINESE_STOP_WORDS.sub(" a ", text))  # "a" keeps neighbours apart
    return frozenset(stems_and_pairs(words)) - _STOP_TERMS


def chunk(document: Document, size: int) -> Iterator[Passage]:
    """Whole sentences, as many as fit in `size` tokens and at least one."""
    groups: list[list[str]] = [[]]
    used = 0
    for sentence in split_sentences(document.text):
        length = len(tokens(sentence))
        if used and used + length > size:
            groups.append([])
            used = 0
        groups[-1].append(sentence)
        used += length
    texts = filter(None, ("".join(group).strip() for group in groups))
    for number, text in enumerate(texts, 1):
        yield Passage(f"{document.id}#{number}", document.title, text)


class Vocabulary:
    """How rare each term is in the corpus."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._total = len(passages)
        self._counts = Counter(t for p in passages for t in terms(p.title) | terms(p.text))

    def weight(self, term: str) -> float:
        return math.log(1 + self._total / (self._counts[term] + 0.5))
