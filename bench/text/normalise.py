"""Text as the scorers compare it: what the reader is told, in one spelling."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain

from bench.text.markup import may_be_cited, without_citations, without_tex
from bench.text.memo import Memo
from bench.text.numerals import in_digits, plain
from bench.text.scripts import HAN_CHARACTER, INDIC, UNSPACED
from bench.text.sentences import sentences
from bench.text.thinking import without_thinking

# These open with a line break, not with ^, so that the regex engine can skip ahead to one.
_REFERENCES = re.compile(
    r"\n[#*_ ]{0,9}(?:references?|sources?|citations?|参考(?:文献|资料|来源)?|引用(?:来源)?"
    r"|(?:资料|信息)?来源|參考(?:文獻|資料))[*_ ]{0,4}(?:[:：]|\r?$)",
    re.I | re.M,
)
_LINE_MARK = re.compile(r"\n[ \t]{0,12}(?:#{1,6} |> ?|[-*+•] |```\w{0,20}$)", re.M)
_LIST_NUMBER = re.compile(r"\n[ \t]{0,12}\d{1,2}(?:[.)] |、)")
_STRUCK = re.compile(r"~~[^~\n]{1,200}~~")
_EMPHASIS = re.compile(
    r"[*`_](?:(?P<operator>(?<=[A-Za-z\d)]\*)\*?(?=[a-z\d(]))|(?<!_)|(?<![^\W_]_)|(?![^\W_]))"
)  # an operator is a product or a power, as in x**2
_POWER = re.compile("10(⁻?[⁰¹²³⁴-⁹]{1,2})")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|code|p|br|li|ul|ol|span|div|answer) ?/?>")

_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")
_UNFOLDED = re.compile("[^\0-\x7f]")
_VARIANTS = dict(zip("‘’ʼ“”‐‑‒–−⁄〜øłđı", "'''\"\"-----/~oldi", strict=True))
_VARIANTS |= {"æ": "ae", "œ": "oe", "—": " - ", "½": " 1/2"}
_TOKEN = (
    rf"[{UNSPACED}%$€£¥]|v(?=\d+\.\d)|\d+(?:\.\d+){{2,}}|(?:(?<![a-z\d%.-])-)?\d+(?:\.\d+)?"
    rf"|[{INDIC}]+|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]*(?:\+\+|#)?"
)
_TOKENS = re.compile(_TOKEN)
_TOKENS_AND_MARKS = re.compile(rf"{_TOKEN}|[,;!?。、\n:()&]|\.(?![a-z])")


def clean(answer: str, expected: Sequence[str] = ()) -> str:
    """The answer without its thinking, Markdown, TeX, citations and list of references.

    What looks like a citation stays if it is `expected`, as the [1] of `sys.argv[1]` may be.
    """
    return _CLEANED[answer, _citable(tuple(expected))]


@lru_cache(maxsize=4096)
def _citable(expected: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(may_be_cited, expected))


def _clean(answer: str, expected: Sequence[str]) -> str:
    text = "\n" + without_thinking(answer).strip()
    # From the second line on, since an answer may itself be "Source: the handbook".
    if references := _REFERENCES.search(text, 1):
        text = text[: references.start()]
    if len(_LIST_NUMBER.findall(text)) > 1:
        text = _LIST_NUMBER.sub("\n", text)
    text = _LINE_MARK.sub("\n", text).strip()
    text = without_tex(without_citations(text, expected))
    if "10" in text and not text.isascii():
        text = _POWER.sub(lambda power: f"10^{power[1]}", text)  # or it folds to 106
    if "<" in text:
        text = _TAG.sub(" ", text)
    if "*" in text or "`" in text or "_" in text:
        text = _EMPHASIS.sub(lambda mark: mark[0] if mark.lastgroup else "", text)
    return html.unescape(_STRUCK.sub("", text) if "~~" in text else text).strip()


# The verdicts of a batch come first, and its other measures then want the same texts.
_CLEANED = Memo[tuple[str, tuple[str, ...]], str](
    lambda key: _clean(*key), size=lambda key: 100 + len(key[0]), limit=2_000_000
)


def fold(text: str) -> str:
    """One case and width, no accents, plain quotes and dashes, simplified Chinese."""
    if text.isascii():
        return text.lower()
    text = text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")  # A to Z
    changing = _beyond_common_chinese() if "。" in text else _UNFOLDED
    for mark in "，（）：；“”":
        text = text.replace(mark, _FOLDED[mark])
    return changing.sub(lambda char: _FOLDED[char[0]], text)


def tokens(text: str) -> list[str]:
    """Folded words, Chinese characters, and numbers by value ("1200", "2.5", "-3")."""
    return _split(in_digits(fold(text)))


@lru_cache(maxsize=1)  # groundedness and the text measures want the same text in turn
def sentence_tokens(text: str) -> list[tuple[str, list[str]]]:
    """Each sentence with its tokens. Numbers are read in one pass over the whole text."""
    found = sentences(text)
    lines = in_digits(fold("\n".join(found))).split("\n")
    return list(zip(found, map(_split, lines), strict=False))


def _split(text: str) -> list[str]:
    if text.isascii():
        return list(chain.from_iterable(map(_WORD_TOKENS.__getitem__, text.split())))
    return _find_tokens(text)


def _find_tokens(text: str) -> list[str]:
    found: list[str] = _TOKENS.findall(text)
    if "." not in text:
        return found
    return [plain(token) if token.count(".") == 1 else token for token in found]


# The tokens of what stands between two spaces. Most words come again and again.
_WORD_TOKENS = Memo(_find_tokens, len, 500_000)


def tokens_and_marks(folded: str) -> list[str]:
    """The tokens of a folded text, with the punctuation between them and its numbers as written."""
    return _TOKENS_AND_MARKS.findall(folded)


class _Folded(dict[str, str]):
    """By character, so that a word folds the same way wherever it stands."""

    def __missing__(self, char: str) -> str:
        parts = _VARIANTS.get(char) or unicodedata.normalize("NFKD", char).casefold()
        parts = str(int(char)) if char.isdecimal() else parts
        folded = "".join(_VARIANTS.get(part, part) for part in _UNSEEN.sub("", parts))
        folded = unicodedata.normalize("NFC", folded)  # a Korean syllable is one character
        self[char] = _simplify()(folded) if HAN_CHARACTER.match(folded) else folded
        return self[char]


_FOLDED = _Folded()


@cache
def _beyond_common_chinese() -> re.Pattern[str]:
    """Skips the characters of GB 2312, which is three times faster than looking each one up."""
    codes = (bytes((row, cell)) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    common = (code.decode("gb2312", "ignore") for code in codes)
    unchanged = "".join(char for char in common if char and _FOLDED[char] == char)
    return re.compile(f"[^\0-\x7f。、·《》「」{unchanged}]")


@cache
def _simplify() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
