"""An answer cut into the statements that it makes, without its talk about itself."""

import re
from functools import lru_cache

from msgspec import Struct

from bench.scoring.normalise import clean, tokens
from bench.scoring.passage import FUNCTION_WORDS, sentences, stem

_LIST_MARK = re.compile(r"^[ \t]*(?:[-•*+](?=\s)|\(?\d{1,2}[.)](?=\s)|\d{1,2}、)", re.M)
_SOURCE = r"(?:passage|document|doc|context|source|text|excerpt|article|snippet|chunk)s?"
_SOURCE_ZH = "(?:资料|文档|文献|上下文|材料|段落|原文|知识库|信息|内容|来源)"
_POINTER = re.compile(
    rf"\b(?:{_SOURCE}|steps?) #?\d{{1,2}}\b(?:(?:,| and|, and| &) \d{{1,2}}\b){{0,9}}"
    rf"|(?:根据|依据|基于|按照|参考)[^，。,]{{0,12}}{_SOURCE_ZH}(?:显示|可知)?"
    rf"|{_SOURCE_ZH} ?\d{{1,2}}(?!\d)"
    rf"|\b(?:first|second|third)(?: {_SOURCE}\b|(?:ly)?,)"
    r"|答案是|回答|综上所述|总之|因此|所以|此外|另外|首先|其次|最后|例如|包括|以下|如下|具体|主要|一般|通常"
    r"|需要|提到|指出|相关|进行|其中|分别|大约|左右|一共|总共|已经|目前|同时|如果|因为|谢谢|抱歉",
    re.I,
)
# Courtesy, and remarks on what the passages lack, claim nothing about the world.
_COURTESY = re.compile(
    r"(?:\b(?:i hope|hope th|let me know|feel free to|happy to help|good luck|thanks?(?: you)? for)"
    r"|希望[^，。]{0,12}帮|如有[^，。]{0,6}[问疑]|感谢)[^,;:，：\d]{0,120}",
    re.I,
)
_LACKING = re.compile(
    rf"\b{_SOURCE}\b[^.,;]{{0,40}}(?:\bnot|n['’]t) (?:\w+ )?"
    r"(?:provide|mention|specify|contain|give|state|include|say|offer|discuss|address)"
    rf"|\b(?:no|not|none of)\b[^.,;]{{0,50}}\b(?:the|these|given|provided) {_SOURCE}\b"
    r"|\b(?:unable to|i cannot|i can['’]t|it cannot) (?:be |\w+ly )?"
    r"(?:answer|determine|provide|find|say)"
    r"|\bi (?:do not|don['’]t) (?:have|know)|\bno (?:\w+ )?(?:information|mention)\b"
    rf"|{_SOURCE_ZH}[^，。]{{0,6}}(?:没有|未)(?:明确)?(?:提|说|给|包含)",
    re.I,
)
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


@lru_cache(maxsize=32768)
def is_framing(word: str) -> bool:
    return word in FUNCTION_WORDS or stem(word) in _FRAMING


class Statement(Struct, frozen=True):
    text: str
    words: list[str]  # its tokens, without pointers such as "passage 2"


def statements(answer: str) -> list[Statement]:
    found = []
    for sentence in sentences(_LIST_MARK.sub("", clean(answer))):
        if sentence.endswith(("?", "？")):
            continue
        claimed = _COURTESY.sub(" ", sentence)
        if _LACKING.search(claimed):
            claimed = " ".join(c for c in _CONTRAST.split(claimed) if not _LACKING.search(c))
        words = tokens(_POINTER.sub(" ", claimed))
        heading = sentence.endswith((":", "：")) and not any(
            map(str.isdigit, _POINTER.sub("", sentence))
        )
        if not heading and not all(map(is_framing, words)):
            found.append(Statement(sentence, words))
    return found
