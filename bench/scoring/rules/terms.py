"""A text as the terms that carry its meaning: stems, Chinese characters, facts and pauses."""

import re
from itertools import chain

from bench.scoring.rules.facts import Fact, find_facts
from bench.text.memo import Memo
from bench.text.normalise import tokens_and_marks
from bench.text.numerals import in_digits
from bench.text.scripts import is_unspaced
from bench.text.stem import stem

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
# The tokens that are not stemmed, and the term that each stands for.
_FIXED = {word: word for word in FILLERS} | {"&": "and"}
_FIXED |= dict.fromkeys(";!?。\n", STOP)
_FIXED |= dict.fromkeys((*":()但", "but", "however", "although", "though", "whereas"), PAUSE)
_FIXED |= dict.fromkeys(("no", "never", "cannot", "non", "neither", "nor", "none"), NOT)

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
    "免受": "不受",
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
# Not the 不, 非, 无 or 未 of a word in which it denies nothing.
_CHINESE_NOT = re.compile(
    "[没勿]|非(?<![南东西北中除]非)(?![常洲])|无(?![锡线人论限数]|理由|条件)|未(?!来)|不(?![锈同断久少错丹列如])"
)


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
    return _split(_CHINESE_NOT.sub(f" {NOT} ", text))


def _split(text: str) -> list[Term]:
    return list(filter(None, map(_TERMS.__getitem__, tokens_and_marks(text))))


def _term(token: str) -> Term:
    return "" if token in "%$€£¥" else _FIXED.get(token) or stem(token)


_TERMS = Memo(_term, len, 200_000)
# The terms of what stands between two spaces. Most words come again and again.
_WORDS = Memo(_split, len, 500_000)


def is_character(term: Term) -> bool:
    """Whether a term is one character of a script such as Chinese."""
    return isinstance(term, str) and is_unspaced(term)
