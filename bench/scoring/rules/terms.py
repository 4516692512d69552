"""A text as the terms that carry its meaning: stems, Chinese characters, facts and pauses."""

import re
from functools import lru_cache
from itertools import chain

from bench.scoring.rules.facts import Fact, find_facts
from bench.text.numerals import HAN, in_digits

Term = str | Fact
PAUSE, STOP, NOT = ",", ".", "not"

_FILLERS = (
    "a an the of in on at to for by from with as into is are was were be been being am it its "
    "this that these those there their his her they he she we you your our i do does did has "
    "have had will would can could shall should may might must which who whom whose what when "
    "where how why also about around approximately roughly nearly usually typically generally "
    "through during via some such s etc mr mrs ms dr sir very just both "
    "的 了 是 在 于 为 着 之 所 等 都 也 就 还 又 把 被 由 以 其 该 这 那 它 他 她 们 个 约 将 会 "
    "来 吗 呢"
)
FILLERS = frozenset(_FILLERS.split())
JOINS = frozenset(("and", "or", "、", "和", "及", "与", "或", "并"))
_SAME = {
    "saint": "st", "mount": "mt", "usa": "us", "&": "and", "teeth": "tooth", "feet": "foot",
    "men": "man", "women": "woman", "children": "child", "mice": "mouse", "junior": "jr",
    "prior": "before", "ii": "2", "iii": "3", "iv": "4",
    ";": STOP, "!": STOP, "?": STOP, "。": STOP, "\n": STOP, ":": PAUSE, "(": PAUSE, ")": PAUSE,
}  # fmt: skip
_COUNTRIES = (
    "china/chinese japan/japanese france/french spain/spanish germany/german britain/british "
    "england/english scotland/scottish ireland/irish wales/welsh denmark/danish sweden/swedish "
    "norway/norwegian finland/finnish poland/polish greece/greek italy/italian turkey/turkish "
    "portugal/portuguese switzerland/swiss netherlands/dutch mexico/mexican canada/canadian "
    "india/indian korea/korean vietnam/vietnamese thailand/thai europe/european asia/asian"
)
_SAME |= {word: pair.split("/")[0] for pair in _COUNTRIES.split() for word in pair.split("/")}
_SAME |= dict.fromkeys(("no", "never", "cannot", "non", "neither", "nor", "none"), NOT)
_SAME |= dict.fromkeys(("不", "没", "未", "非", "无", "勿"), NOT)
_SAME |= dict.fromkeys(("but", "however", "although", "though", "whereas", "但"), PAUSE)

# Several ways to say one thing, and words that hold a negation but deny nothing.
_REWORDED = {
    "n't only": "", "n't just": "", "n't until": " after",
    "can't": "can not", "won't": "will not", "n't": " not",
    "o'clock": "oclock", "'s ": " ", "'": "",
    "rather than": ", not", "instead of": ", not", "not only": "", "not just": "",
    "no longer ": "not ", "not until": "after", "midnight": "12 am",
}  # fmt: skip
_CHINESE_REWORDED = {
    "不过": ",", "不仅": "", "不但": "", "不只": "", "而非": ",不", "而不": ",不", "而是": ",",
    "没有": "不", "无法": "不能", "禁止": "不能", "不得": "不能", "可以": "能", "以及": "和",
    "大概": "约", "大约": "约", "左右": "", "星期天": "周日", "之后": "后", "以后": "后",
    "之前": "前", "以前": "前", "英文": "英语", "中文": "汉语",
}  # fmt: skip
_CHINESE = re.compile(
    f"{'|'.join(_CHINESE_REWORDED)}|星期(?=[一二三四五六日])|礼拜(?=[一二三四五六日])"
)
_NOON = re.compile(r"\b(?:12(?::00)? )?noon\b")
_INITIALS = re.compile(
    r"\.(?:(?<=\b[a-z]\.)(?:(?: ?[a-z]\.){1,5}|[a-z]\b)?|(?<=\b(?:st|mr|dr|jr|mt)\.))"
)
# The second character of a word whose 不, 非, 无 or 未 denies nothing.
_DENIES_NOTHING = (
    "(?<=[南东西北中])非|(?<=非)[常洲]|(?<=无)[锡线人论限数]|(?<=未)来|(?<=不)[锈同断久少错丹列如]"
)
# A run of Chinese characters that each stand for themselves, or else one word.
_RUN_OR_WORD = re.compile(
    rf"([^\0-\u33ff\ua000-\U0010ffff不没未非无勿但]+)(?<![南东西北中](?=非))"
    rf"|([,;!?。、\n:()&]|[{HAN}](?:{_DENIES_NOTHING})?|[^\W_{HAN}]+(?:\+\+|#)?|\.(?![a-z]))"
)
_LONGEST_KEPT, _MOST_KEPT = 30, 1 << 16
_ENDING = re.compile(
    r"(?:(?<=....)(?:ing|ed)|(?<=.....)(?:ical|ic|al|ian|an|ia|a|ly|ern|ion|ive|ure|ism|ist|i))$"
)
_BRITISH = {"our": "or", "tre": "ter", "ise": "ize", "ised": "ized", "isation": "ization"}


def read_terms(folded: str) -> list[Term]:
    return with_facts(in_digits(reword(folded)))[0] if folded else []


def with_facts(text: str) -> tuple[list[Term], list[tuple[int, Fact]]]:
    """The terms of a reworded text in digits, and each fact among them with its index."""
    terms: list[Term] = []
    facts = []
    done = 0
    for start, end, fact in find_facts(text):
        terms += read_words(text[done:start])
        facts.append((len(terms), fact))
        terms.append(fact)
        done = end
    return terms + read_words(text[done:]), facts


def reword(folded: str) -> str:
    if "noon" in folded:
        folded = _NOON.sub("12 pm", folded)
    if "n" in folded or "'" in folded:
        for wording in filter(folded.__contains__, _REWORDED):
            folded = folded.replace(wording, _REWORDED[wording])
    if folded.isascii():
        return folded
    return _CHINESE.sub(lambda found: _CHINESE_REWORDED.get(found[0], "周"), folded)


def read_words(text: str) -> list[Term]:
    """The terms of a reworded text, with its numbers left as words."""
    if not text:
        return []
    if "." in text:
        text = _INITIALS.sub(lambda dots: dots[0].replace(".", "").replace(" ", "") + " ", text)
    if text.isascii():
        return list(chain.from_iterable(map(_WORDS.__getitem__, text.split(" "))))
    return _split(text)


def _split(text: str) -> list[Term]:
    terms: list[Term] = []
    for run, word in _RUN_OR_WORD.findall(text):
        terms += run or (stem(word),)
    return terms


class _Words(dict[str, tuple[Term, ...]]):
    """The terms of what stands between two spaces. Most words come again and again."""

    def __missing__(self, word: str) -> tuple[Term, ...]:
        terms = (stem(word),) if word.isalnum() else tuple(_split(word))
        if len(word) <= _LONGEST_KEPT and len(self) < _MOST_KEPT:
            self[word] = terms
        return terms


_WORDS = _Words()


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Enough to join a word's forms; "employer" and "employee" stay apart."""
    if word in _SAME:
        return _SAME[word]
    if len(word) < 4 or word in FILLERS or not word.isalpha():
        return word
    if word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    for british, american in _BRITISH.items():
        if len(word) > len(british) + 2 and word.endswith(british):
            word = word.removesuffix(british) + american
    if len(word) < 40:
        word = _ENDING.sub("", word)
    if len(word) > 4 and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    return word[:-1] + "i" if word[-1] == "y" and len(word) > 3 else word


def is_han(term: Term) -> bool:
    return isinstance(term, str) and "\u3400" <= term[0] <= "\u9fff"
