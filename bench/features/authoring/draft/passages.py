"""A corpus cut into passages that fit a prompt, and a way to find related ones."""

import heapq
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, zip_longest

from bench.golden.corpus import Document
from bench.text.normalise import tokens
from bench.text.scripts import HAN_CHARACTER
from bench.text.sentences import split_sentences
from bench.text.stem import stems_and_pairs

MAX_PASSAGE_CHARS = 1500


def terms(text: str) -> set[str]:
    return set(stems_and_pairs(tokens(text)))


def is_chinese(text: str) -> bool:
    return len(HAN_CHARACTER.findall(text)) > len(re.findall("[A-Za-z]+", text))


def cut(document: Document) -> list[Document]:
    """Runs of whole sentences. Each keeps its document's id, which is what a source names."""
    texts = [""]
    for sentence in split_sentences(document.text):
        for start in range(0, len(sentence), MAX_PASSAGE_CHARS):
            piece = sentence[start : start + MAX_PASSAGE_CHARS]
            if len(texts[-1]) + len(piece) > MAX_PASSAGE_CHARS:
                texts.append("")
            texts[-1] += piece
    return [Document(document.id, document.title, text.strip()) for text in texts if text.strip()]


class Passages:
    def __init__(self, corpus: Sequence[Document]) -> None:
        self._by_document = [passages for document in corpus if (passages := cut(document))]
        self.all = [passage for passages in self._by_document for passage in passages]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, passage in enumerate(self.all):
            for term in terms(f"{passage.title} {passage.text}"):
                self._holders[term].append(number)

    def spread(self, seed: int) -> Iterator[Document]:
        """Endless, and every document has its turn before any has a second."""
        rng = random.Random(seed)
        decks = [rng.sample(passages, len(passages)) for passages in self._by_document]
        rng.shuffle(decks)
        return cycle(passage for turn in zip_longest(*decks) for passage in turn if passage)

    def nearest(self, text: str, count: int) -> list[Document]:
        """The passages that share the most rare terms with the text."""
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(terms(text)):
            if holders := self._holders.get(term):
                rarity = math.log(1 + len(self.all) / len(holders)) ** 2
                for number in holders:
                    scores[number] += rarity
        return [self.all[n] for n in heapq.nlargest(count, scores, key=scores.__getitem__)]

    def partner(self, passage: Document) -> Document | None:
        """A related passage, from another document where there is one."""
        others = [one for one in self.nearest(passage.text, 20) if one.text != passage.text]
        return min(others, key=lambda one: one.id == passage.id, default=None)
