"""An answer cut into the statements that it makes, without its talk about itself."""

import re

from msgspec import Struct

from bench.scoring.rules.passage import FUNCTION_WORDS
from bench.scoring.rules.polarity import without_greeting
from bench.text.memo import Memo
from bench.text.normalise import clean, sentence_tokens, tokens
from bench.text.stem import stem

_LIST_MARK = re.compile(r"\n[ \t]*(?:[-•*+](?=\s)|\(?\d{1,2}[.)](?=\s)|\d{1,2}、)")
_SOURCES = "passage document doc context source text excerpt article snippet chunk"
_SOURCE = f"(?:{_SOURCES.replace(' ', '|')})s?"
_SOURCES_ZH = "资料 文档 文献 上下文 材料 段落 原文 知识库 信息 内容 来源"
_SOURCE_ZH = f"(?:{_SOURCES_ZH.replace(' ', '|')})"


class _Wording:
    """English wording is looked for only where one of its `cues` is among the tokens."""

    def __init__(self, cues: str, english: str, chinese: str) -> None:
        self.cues = {form for cue in cues.split() for form in (cue, f"{cue}s")}
        self._english = re.compile(rf"\b(?:{english})", re.I)
        self._chinese = re.compile(chinese)

    def is_in(self, text: str, words: set[str]) -> bool:
        if not self.cues.isdisjoint(words) and self._english.search(text):
            return True
        return not text.isascii() and bool(self._chinese.search(text))

    def remove(self, text: str, words: set[str]) -> str:
        if not self.cues.isdisjoint(words):
            text = self._english.sub(" ", text)
        return text if text.isascii() else self._chinese.sub(" ", text)


_POINTER = _Wording(
    f"{_SOURCES} step th second firstly secondly thirdly",  # "first" is the tokens 1 and th
    rf"(?:{_SOURCE}|steps?) #?\d{{1,2}}\b(?:(?:,| and|, and| &) \d{{1,2}}\b){{0,9}}"
    rf"|(?:first|second|third)(?: {_SOURCE}\b|(?:ly)?,)",
    "|".join(
        f"{opening}[^，。,]{{0,12}}{_SOURCE_ZH}(?:显示|可知)?"
        for opening in ("根据", "依据", "基于", "按照", "参考")
    )
    + "".join(rf"|{source} ?\d{{1,2}}(?!\d)" for source in _SOURCES_ZH.split())
    + "|答案是|回答|综上所述|总之|因此|所以|此外|另外|首先|其次|最后|例如|包括|以下|如下|具体|主要"
    "|一般|通常|需要|提到|指出|相关|进行|其中|分别|大约|左右|一共|总共|已经|目前|同时|如果|因为"
    "|谢谢|抱歉",
)
# Courtesy, and remarks on what the passages lack, claim nothing about the world.
_REST = r"[^,;:，：\d]{0,120}"
_COURTESY = _Wording(
    "hope let feel happy thank great good nice question hesitate",
    "(?:i hope|hope th|let me know|feel free to|happy to help|good luck|thanks?(?: you)? for"
    r"|have a (?:great|good|nice)|if you have (?:any )?(?:\w+ )?questions|do(?:n.t| not) hesitate)"
    + _REST,
    rf"(?:希望[^，。]{{0,12}}帮|如有[^，。]{{0,6}}[问疑]|感谢|祝[你您]|欢迎随时){_REST}",
)
_LACKING = _Wording(
    f"{_SOURCES} unable i cannot information mention",
    rf"{_SOURCE}\b[^.,;]{{0,40}}(?:\bnot|n['’]t) (?:\w+ )?"
    r"(?:provide|mention|specify|contain|give|state|include|say|offer|discuss|address)"
    rf"|(?:no|not|none of)\b[^.,;]{{0,50}}\b(?:the|these|given|provided) {_SOURCE}\b"
    r"|(?:unable to|i cannot|i can['’]t|it cannot) (?:be |\w+ly )?"
    r"(?:answer|determine|provide|find|say)"
    r"|i (?:do not|don['’]t) (?:have|know)|no (?:\w+ )?(?:information|mention)\b",
    rf"{_SOURCE_ZH}[^，。]{{0,6}}(?:没有|未)(?:明确)?(?:提|说|给|包含)",
)
_DENIALS = {"no", "not", "none", "t", "unable", "cannot"}
_CUES = _POINTER.cues | _COURTESY.cues | _LACKING.cues | _DENIALS
_CONTRAST = re.compile(r"[()]|; |,? (?=(?:but|however|although|so)\b)|，(?=但|不过)", re.I)
# The words with which any answer is framed and joined, whatever its subject.
_FRAMING = frozenset(
    map(
        stem,
        """passage document context source text based according given provide mention state say
        said suggest indicate describe discuss explain appear seem information answer question
        follow step summary conclusion overall additionally furthermore moreover finally
        next lastly addition example instance include involve specific generally
        typically usually often likely potentially possible various variety several differ different
        main important note please sure sorry okay well like use used uses using make making need
        help way known called refer mean approximately around whereas despite due hand depend
        certain able get ensure consider enough necessary themselves yourself unfortunately
        especially actually currently really""".split(),  # noqa: SIM905
    )
)


def _substance(word: str) -> str:
    return "" if word in FUNCTION_WORDS or stem(word) in _FRAMING else stem(word)


_term = Memo(_substance, len, 200_000).__getitem__


class Statement(Struct, frozen=True):
    text: str
    words: list[str]  # its tokens, without pointers such as "passage 2"
    terms: set[str]  # the stems of its words of substance, and its Chinese characters of substance


def statements(answer: str) -> list[Statement]:
    found = []
    text = _LIST_MARK.sub("\n", "\n" + clean(answer))[1:]
    for sentence, words in sentence_tokens(text):
        if sentence.endswith(("?", "？")):
            continue
        cues = _CUES.intersection(words)
        is_heading = sentence.endswith((":", "："))
        if is_heading and not any(map(str.isdigit, _POINTER.remove(sentence, cues))):
            continue
        claimed = _claimed(without_greeting(sentence), cues)
        said = words if claimed == sentence else tokens(claimed)
        if terms := set(map(_term, said)) - {""}:
            found.append(Statement(sentence, said, terms))
    return found


def _claimed(text: str, cues: set[str]) -> str:
    if not cues and text.isascii():
        return text
    text = _COURTESY.remove(text, cues)
    may_lack = not (text.isascii() and cues.isdisjoint(_DENIALS))
    if may_lack and _LACKING.is_in(text, cues):
        text = " ".join(part for part in _CONTRAST.split(text) if not _LACKING.is_in(part, cues))
    return _POINTER.remove(text, cues)
