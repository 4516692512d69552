"""Finds the golden item that a text from elsewhere, such as a query log, asks."""

import unicodedata
from collections.abc import Iterable, Sequence

from bench.golden.item import Item


def wording(text: str) -> str:
    """Text without the differences in case, spacing and closing marks that change no meaning."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return "".join(plain.split()).rstrip("?.!。,;:、~")


def match_items(texts: Iterable[str], items: Sequence[Item]) -> dict[str, Item | None]:
    """Each distinct text, with the item or near miss that asks it, if there is one.

    The same spelling wins over the same wording, and an item's own query over a paraphrase. A
    follow-up is never matched, since alone it has no right answer.
    """
    if not (distinct := dict.fromkeys(texts)):
        return {}
    openings = [item for item in items if (item.turn or 1) == 1]
    everything = [*openings, *(miss for item in openings for miss in item.near_misses)]
    asked = [(item.query, item) for item in everything]
    asked += [(text, item) for item in everything for text in item.paraphrases]
    by_spelling = {text.strip(): item for text, item in reversed(asked)}
    by_wording = {wording(text): item for text, item in reversed(asked)}
    return {
        text: by_spelling.get(text.strip()) or by_wording.get(wording(text)) for text in distinct
    }
