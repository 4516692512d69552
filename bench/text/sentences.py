"""Cuts English and Chinese text into sentences."""

import re
from operator import add

from bench.text.scripts import HAN

# It opens with one class of characters, which the regex engine can skip ahead to.
_END = re.compile(
    rf"([.!?。！？；\n](?:(?<=\n)|(?<=[。！？；])[”’」』）]?|(?<=[{HAN}].)(?=[{HAN}])"
    r"|(?<!\b[A-Z]\.)(?<!\b[a-z]\.[a-z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs|Jr|Mt)\.)(?<!\bMrs\.)"
    r"[\"”’')]?(?=[ \t]))\s*)"
)


def split_sentences(text: str) -> list[str]:
    """Each sentence with the blanks after it, so that they join to the text again."""
    pieces = [*_END.split(text), ""]
    return list(filter(None, map(add, pieces[::2], pieces[1::2])))


def sentences(text: str) -> list[str]:
    return list(filter(None, map(str.strip, split_sentences(text))))
