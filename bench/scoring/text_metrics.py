"""Measures of an answer's wording. A token is a word, a number or one Chinese character."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from bench.golden.item import Item
from bench.scoring.rules.matching import match
from bench.text.normalise import clean, sentence_tokens, tokens
from bench.text.scripts import HAN_CHARACTER
from bench.text.sentences import sentences

_ENGLISH_WORD = re.compile(r"[a-z]+(?:['’][a-z]+)?")
_SYLLABLE = re.compile(r"[aeiouy]+")
_SILENT_END = re.compile(r"(?:[^aeiouyl]e|[aeiouy]le|[^aeiouytd]ed|[^aeiouyscgxzhl]es)$")


def text_measures(
    item: Item, answer: str, refused: bool, extra: Collection[str]
) -> dict[str, float]:
    """A refusal scores 0 against what was expected, or refusing would raise the means."""
    text = "" if refused else clean(answer)
    words = list(chain.from_iterable(words for _, words in sentence_tokens(text)))
    measures: dict[str, float] = {}
    if item.key_points:
        held = sum(match((point,), text).found for point in item.key_points) if text else 0
        measures["key_point_coverage"] = held / len(item.key_points)
    if isinstance(expected := item.expected_answer, tuple) and expected:
        measures["token_f1"] = max(token_f1(_tokens(phrase), words) for phrase in expected)
        if "rouge_l" in extra:
            measures["rouge_l"] = max(rouge_l(_tokens(phrase), words) for phrase in expected)
        for name in ("bleu", "chrf"):
            if name in extra:
                metric = _sacrebleu(name, any(map(HAN_CHARACTER.search, (text, *expected))))
                measures[name] = min(metric.sentence_score(text, expected).score / 100, 1.0)
    if not refused:
        measures["answer_length"] = float(len(words))
        if "readability" in extra and words:
            measures |= _readability(text, len(words))
    return measures


@lru_cache(maxsize=4096)
def _tokens(phrase: str) -> tuple[str, ...]:
    return tuple(tokens(phrase))


def token_f1(reference: Sequence[str], words: Sequence[str]) -> float:
    given = Counter(filter(set(reference).__contains__, words))
    shared = (given & Counter(reference)).total() if given else 0
    return 2 * shared / (len(reference) + len(words)) if shared else 0.0


def rouge_l(reference: Sequence[str], words: Sequence[str]) -> float:
    """F1 of the longest common subsequence. One integer holds a whole row of the usual table."""
    places: dict[str, int] = {}
    for place, word in enumerate(reference):
        places[word] = places.get(word, 0) | 1 << place
    row = full = (1 << len(reference)) - 1
    for word in words:
        hits = row & places.get(word, 0)
        row = ((row + hits) | (row - hits)) & full
    longest = len(reference) - row.bit_count()
    return 2 * longest / (len(reference) + len(words)) if longest else 0.0


@cache
def _sacrebleu(name: str, chinese: bool) -> Any:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    if name == "chrf":
        return CHRF()
    return BLEU(tokenize="zh" if chinese else "13a", effective_order=True)


def _readability(text: str, length: int) -> dict[str, float]:
    count = len(sentences(text))
    measures = {"sentence_length": length / count}
    words = _ENGLISH_WORD.findall(text.lower())
    # Flesch's formula was fitted to English, and means nothing for Chinese.
    if len(words) > len(HAN_CHARACTER.findall(text)):
        syllables = sum(
            max(1, len(_SYLLABLE.findall(word)) - bool(_SILENT_END.search(word))) for word in words
        )
        measures["readability"] = (
            206.835 - 1.015 * len(words) / count - 84.6 * syllables / len(words)
        )
    return measures
