"""One form for all the forms of an English word."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from bench.text.scripts import is_unspaced

_IRREGULAR = (
    "st/saint mt/mount us/usa tooth/teeth foot/feet man/men woman/women child/children mouse/mice "
    "jr/junior before/prior 2/ii 3/iii 4/iv "
    "china/chinese japan/japanese france/french spain/spanish germany/german britain/british "
    "england/english scotland/scottish ireland/irish wales/welsh denmark/danish sweden/swedish "
    "norway/norwegian finland/finnish poland/polish greece/greek italy/italian turkey/turkish "
    "portugal/portuguese switzerland/swiss netherlands/dutch mexico/mexican canada/canadian "
    "india/indian korea/korean vietnam/vietnamese thailand/thai europe/european asia/asian"
)
_STEMS = {word: pair.split("/")[0] for pair in _IRREGULAR.split() for word in pair.split("/")}
_AMERICAN = {"our": "or", "tre": "ter", "ise": "ize", "ised": "ized", "isation": "ization"}
_ENDING = re.compile(
    r"(?:(?<=....)(?:ing|ed)|(?<=.....)(?:ical|ic|al|ian|an|ia|a|ly|ern|ion|ive|ure|ism|ist|i))$"
)
_LOST_ITS_E = re.compile(r"([^aeiou]?[aeiou][^aeiouwxy])(?:ing|ed)")  # making, used
_LONGEST = 40  # letters; anything longer is no word


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The stem of a folded word.

    It is lighter than Snowball's, which takes "international" for "internal" and "employer" for
    "employ": a scorer that joins two words passes a wrong answer.
    """
    if word in _STEMS:
        return _STEMS[word]
    if not 4 <= len(word) < _LONGEST or not word.isalpha():
        return word
    if word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith("xes"):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if short := _LOST_ITS_E.fullmatch(word):
        return short[1] + "e"
    for british, american in _AMERICAN.items():
        if len(word) > len(british) + 2 and word.endswith(british):
            word = word.removesuffix(british) + american
    word = _ENDING.sub("", word)
    if len(word) > 4 and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    if len(word) > 7:
        word = word.removesuffix("at")  # what is left of "recommendation" and "calculate"
    return word[:-1] + "i" if word[-1] == "y" and len(word) > 3 else word


def stems_and_pairs(tokens: Sequence[str]) -> list[str]:
    """The tokens' stems, and each pair of neighbouring characters in a script such as Chinese."""
    terms = list(map(stem, tokens))
    if not "".join(tokens).isascii():
        unspaced = set(filter(is_unspaced, set(tokens)))
        terms += [a + b for a, b in pairwise(tokens) if a in unspaced and b in unspaced]
    return terms
