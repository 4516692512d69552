"""Yes, no and not: whether an answer affirms or denies."""

import re
from collections.abc import Sequence, Set

from bench.scoring.rules.terms import FILLERS, NOT, PAUSE, STOP, Term, read_terms
from bench.text.sentences import sentences
from bench.text.stem import stem

_MODALS = "可以|能够|能|会|支持|需要|允许|有|行|对|是|正确|包含|包括|要|用|可"
_YES = (
    rf"(?:yes|yeah|yep|true|correct|sure|certainly|of course|absolutely|(?:当然)?(?:{_MODALS})的?"
    r"|当然|没错)"
)
_NO = rf"(?:no|nope|false|incorrect|not at all|否|不|错误?|没有|无|无需|不(?:{_MODALS})的?)"
_OPENING = re.compile(
    r"\W{0,9}(?:(?:based on|according to|根据)[^,.。]{1,60}, ?)?"
    rf"(?:(?:the (?:short )?answer is|answer|答案?是?|抱歉|sorry|unfortunately)\W{{0,3}})?"
    rf"(?:(?P<yes>{_YES})|{_NO})(?: ?[,.;:!。\n(\"]| -|\W{{0,9}}\Z)"
)
# Courtesy before an answer. Its "sure" is no yes.
_GREETING = re.compile(
    r"(?:\W{0,9}(?:(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok"
    r"|no problem(?: at all)?|no worries|hello|hi"
    r"|hey|good (?:morning|afternoon|evening)|greetings|welcome)(?: there)?"
    r"|(?:that['’]s |that is |what )?(?:an? )?(?:great|good|excellent|interesting) question"
    r"|thanks?(?: you)?(?: for [^.,!\n]{1,40})?|let me (?:help|check|explain|look)[^.,!:\n]{0,30}"
    r"|(?:yes, )?i can (?:check|help|look)[^.,!:\n]{0,30}"
    r"|(?:i can|(?:i['’]d be |i['’]m |i am )?(?:happy|glad) to) (?:help|assist)[^.,!:\n]{0,30}"
    r"|[你您]好|好的|当然|没问题|好问题|(?:感谢|谢谢)[^，,。！!]{0,10}|很高兴[^，,。！!]{0,10}"
    r"|我(?:来|可以)(?:帮|为)[你您][^，,。！!]{0,6})(?:[.,!:，。！：]|\Z)\s*){1,5}",
    re.I,
)
_CONTRAST = re.compile(
    r"\b(?:but|unless|except|although|if)\b|但|除非|不过|,(?= ?(?:不用|无需|no need|so ))"
)
_UNKNOWN = re.compile(
    r"\b(?:unknown|unclear|depends|whether|maybe|not (?:known|sure|clear|certain))\b"
    r"|是否|能否|取决于|不一定|不确定|不清楚|未知|(.)不\1"
)

# A negation reaches across these, and across the question's own words.
_LIGHT = (
    "actually really exactly located based called named known considered take last cost include "
    "use need require allowed permitted able get offer support accept cover currently any yet "
    "valid longer said 能 位 叫 属 需 要 用 有 到 可 支 持 允 许 包 括 含 提 供 再 予"
)
_TRANSPARENT = FILLERS | {stem(word) for word in _LIGHT.split()}
_WRONG = frozenset(map(stem, ("wrong", "incorrect", "false", "outdated", "错")))
_RIGHT = frozenset(map(stem, ("right", "correct", "true", "对", "正")))
_DENIALS = "prohibited forbidden banned unable ineligible disallowed impossible unavailable"
DENIALS = frozenset([NOT, *map(stem, _DENIALS.split())])
_OPPOSITES = (
    "rose/fell grew/shrank won/lost faster/slower longer/shorter larger/smaller best/worst "
    "gain/loss "
    "before/after over/under above/below min/max minimum/maximum increase/decrease rise/fall "
    "higher/lower more/less inside/outside with/without include/exclude enable/disable "
    "north/south east/west left/right first/last early/late open/closed public/private "
    "buy/sell import/export win/lose upper/lower always/sometimes full/partial paid/unpaid "
    "前/后 上/下 内/外 南/北 东/西 左/右 高/低 增/减 升/降 早/晚 买/卖 男/女 胜/负 开/关"
)
OPPOSITE = {
    stem(one): stem(other)
    for pair in _OPPOSITES.split()
    for one, other in (pair.split("/"), pair.split("/")[::-1])
}


def opening_stance(folded: str) -> tuple[bool, str] | None:
    """The yes or no that a text opens with, and what follows it."""
    found = _OPENING.match(folded)
    return (bool(found["yes"]), folded[found.end() :]) if found else None


def answer_stance(folded: str) -> bool | None:
    """The yes or no that a reply opens with. A greeting is a yes only if no denial follows it."""
    rest = without_greeting(folded)
    opening = opening_stance(rest)
    if not opening and rest != folded and DENIALS.isdisjoint(read_terms(main_clause(rest))):
        opening = opening_stance(folded)
    return opening[0] if opening else None


def without_greeting(text: str) -> str:
    greeting = _GREETING.match(text)
    return text[greeting.end() :] if greeting else text


def main_clause(folded: str) -> str:
    """The first statement without its exceptions, or nothing if it takes no side."""
    for sentence in sentences(folded[:2000]):
        if not sentence.endswith("?"):
            parts = _CONTRAST.split(sentence.rstrip(".!。").partition(";")[0])
            clauses = [part for part in parts if len(part.strip()) > 2]
            clause = next((part for part in clauses if "sorry" not in part), "")
            return "" if _UNKNOWN.search(clause) else clause
    return ""


def is_denied(terms: Sequence[Term], first: int, last: int, asked: Set[Term]) -> bool:
    """Whether the text denies the terms from `first` to `last`."""
    for term in reversed(terms[max(0, first - 7) : first]):
        if term == NOT:
            return True
        if term in (PAUSE, STOP) or (term not in _TRANSPARENT and term not in asked):
            break
    after = terms[last + 1 : last + 4]
    if after and after[0] in ("is", "was", "是"):
        after = after[1:]
    elif after[:1] != [NOT]:
        return False
    return bool(after) and (
        after[0] in _WRONG or (after[0] == NOT and len(after) > 1 and after[1] in _RIGHT)
    )


def is_ruled_out(terms: Sequence[Term], last: int, asked: Set[Term]) -> bool:
    """Whether what ends at `last` is denied what the question asks: "floods are not covered"."""
    after = [term for term in terms[last + 1 : last + 5] if term not in FILLERS]
    return len(after) > 1 and after[0] == NOT and after[1] in asked
