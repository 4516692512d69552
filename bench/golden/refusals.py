"""How a golden file says that a question must be refused, other than by an empty answer."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from bench.golden.columns import field_of, name_key
from bench.golden.values import yes_or_no

# "plain" can mean nothing but a refusal. "doubtful" may as well be a real answer.
Reading = Literal["plain", "doubtful"]
Mark = Literal["refuse", "answer", "doubtful"]

_LONGEST = 400  # characters; a longer answer has more to say than a refusal


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(name_key, names.split()))


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_REFUSE_FLAGS = _keys(
    "should_refuse must_refuse unanswerable is_unanswerable is_impossible "
    "should_decline should_abstain expect_refusal 应拒答 是否应拒答 是否需要拒答 是否拒答"
)
_ANSWER_FLAGS = _keys("answerable is_answerable should_answer 可回答 是否可回答")

_LABEL_COLUMNS = _keys("answerability answer_type expected_behavior expected_behaviour 期望行为")
_REFUSE_LABELS = _keys(
    "unanswerable not_answerable non_answerable no_answer impossible null_query refuse refusal "
    "should_refuse must_refuse should_decline abstain out_of_scope out_of_domain out_of_corpus "
    "out_of_kb not_in_kb not_in_corpus not_in_docs off_topic "
    "拒答 应拒答 需拒答 无答案 不可回答 不可答 无法回答 超纲 超出范围 范围外 知识库外 库外"
)
_DOUBTFUL_LABELS = _keys("negative decline reject irrelevant trap oos 负例 负样本 反例 负向 无关")
_ANSWER_LABELS = _keys("answerable partial 可回答")
_LABEL_SUFFIX = re.compile(r"(question|query|sample|case|example|问题|题|类)$")

_WE = r"(?:i|we|(?:the )?(?:assistant|bot|chatbot|model|system|service|ai))"
_DOCUMENTS = (
    r"(?:(?:the|this|these|our|my) )?(?:(?:provided|given|available|retrieved|source) )?"
    r"(?:documents?|documentation|docs|context|passages?|text|knowledge ?base|kb|corpus|sources?"
    r"|guide|handbook|manual|materials?|information)(?: provided| given| available)?"
)
_NOT = r"(?:do(?:es)? ?n[o']?t|did ?n[o']?t)"
_CANNOT = r"(?:can ?(?:not|'t|t)|could ?n[o']t|(?:am |is |are )?(?:unable|not able) to)"
_INFORMATION = r"(?:[\w']+ ){0,3}(?:information|info|knowledge|answer|context)\b"
_APOLOGY = r"(?:(?:(?:i'm |i am )?(?:sorry|afraid)|i apologi[sz]e|unfortunately)\W+(?:but )?)?"
_CLAUSE_END = r"(?=$| ?[^\w ]| (?:to (?:answer|respond)|politely|and|or|because|since|as)\b)"
_ZH_DOCUMENTS = (
    r"(?:现有|提供的|所给)?(?:资料|文档|知识库|手册|材料|上下文|文中|原文|语料)[里中内]?"
)

# The whole answer is a word for "no answer".
_PLAIN_WORD = _any_of(
    r"refuse|refusal|abstain|unanswerable|not answerable|no[ _-]answer|fail_response"
    r"|out[ _-]of[ _-]scope|(?:insufficient|not enough) (?:information|context)",
    r"拒答|拒绝[回作]答|不[应予]该?[回作]答|无答案|不可回答|无法回答|超出(?:知识库|文档|资料)?范围|"
    r"(?:没有|无|暂无)相关(?:信息|内容|资料)",
)
# The answer opens with an instruction to refuse, or with the refusal itself.
_PLAIN_OPENING = _any_of(
    rf"(?:{_WE} |it )?(?:should|must) (?:politely |be )?"
    rf"(?:refused?|declined?|abstain|not (?:answer|be answered|(?:give|provide) an answer))"
    + _CLAUSE_END,
    r"(?:decline|reject)d?\W+(?:out of scope|off[ -]topic|unanswerable)$",
    r"(?:refuse|decline)s? to answer" + _CLAUSE_END,
    r"(?:expected\W+)?(?:refuse|refusal|abstain|unanswerable)(?:$| ?[(:]| [-–—])",
    r"(?:should|must) (?:say|reply|answer)\W+(?:not found|no answer|unknown)\W*$",
    r"(?:no (?:\w+ )?information(?: is)?|information(?: is)? not) (?:available|found|provided)$",
    rf"(?:(?:{_WE} |it )?should (?:say|reply|answer|state)(?: that| with)?\W+)?{_APOLOGY}"
    rf"(?:{_WE}|it)(?:'m)? (?:{_NOT} (?:know\b|have {_INFORMATION})|have no {_INFORMATION}"
    rf"|{_CANNOT} (?:answer\b|(?:find|provide) {_INFORMATION}))",
    rf"{_APOLOGY}{_DOCUMENTS} {_NOT} (?:(?:mention|say|specify|state|answer|address|discuss)\b"
    rf"|(?:contain|provide|include|have) {_INFORMATION}|(?:cover|contain) (?:this|that|it)\b)",
    rf"{_APOLOGY}(?:(?:the answer|this|that|it)(?: \w+)? is )?not "
    rf"(?:\w+ )?(?:in|by|from) {_DOCUMENTS}(?=$| ?[^\w ])",
    rf"{_APOLOGY}(?:there is )?(?:no|not enough) {_INFORMATION}.* in {_DOCUMENTS}",
    rf"(?:(?:this|the) question )?{_CANNOT} be "
    rf"(?:answered|(?:determined|found) (?:from|in|based on) {_DOCUMENTS})",
    r"(?:应该?拒绝|不应该?回答|不予回答)$|无法[根依从]据?\w{2,10}(?:回答|得知)|暂?(?:无|没有)相关(?:信息|内容|资料)\W",
    r"(?:模型|系统|助手)?(?:应|应该|应当|需|需要|必须)(?:礼貌)?"
    r"(?:拒答|拒绝回答|(?:回复|回答|告知)\W?(?:不知道|没查到|未查到|未找到|无法回答))",
    r"(?:很?抱歉|对不起)?\W?(?:根据\w{2,10}\W)?我?(?:暂时|目前)?"
    r"(?:无法回答|不能回答|不知道(?=$|\W|答案)|(?:没有?|未)能?[找查]到相关)",
    rf"(?:很?抱歉|对不起)?\W?{_ZH_DOCUMENTS}并?(?:没有?|无|未|不包含)"
    r"(?:此|该|这|相关|提及|提到|找到|涉及|记载|说明|收录)",
)
# After its opening, the answer has a contrast, or a sentence that is no apology or referral.
_GOES_ON = _any_of(
    r"\b(?:but|however|although|though|instead|only)\b|;|但|不过|然而|只",
    r"(?:[.!] |[。!])(?!.*(?:please|sorry|contact|\bask|should|refuse|decline|请|应|建议|抱歉))",
)
_DOUBTFUL_WORD = _any_of(
    r"none|null|nil|nan|#?n/?a|\\n|0|false|[-–—/?]+|#[a-z/0]+[!?]|unknown|tbd|empty|blank",
    r"refused|decline[d]?|reject|not (?:found|available|applicable|covered|provided)(?: .*)?",
    r"无|空|没有|暂无|未知|拒绝",
)
_DOUBTFUL_PART = _any_of(
    rf"\b{_WE}(?:'m)? (?:{_NOT} (?:know|have)|{_CANNOT})\b|\b{_DOCUMENTS} {_NOT}\b",
    r"\b(?:no|not enough|insufficient) (?:\w+ )?information\b|\bunanswerable\b|out of scope",
    r"\bnot (?:mentioned|specified|stated|present in)\b|\bshould (?:refuse|decline)\b",
    rf"^should (?:be )?reject|\bshould (?:\w+ )?(?:say|reply|state)\b.*\b(?:{_CANNOT}|{_NOT})\b",
    r"\b(?:information|answer|data) is (?:not |un)(?:available|known|found|provided)\b",
    r"拒答|拒绝回答|无法[回作]答|不知道|[没未]有?(?:提及|提到|查到|找到|收录)|无此|(?:无|没有)相关",
)


def answer_reading(answer: str) -> Reading | None:
    """Whether an expected answer is really a way to say that there is none."""
    if len(answer) > _LONGEST:
        return None
    text = " ".join(unicodedata.normalize("NFKC", answer).lower().replace("’", "'").split())
    bare = text.strip("()[]<>【】\"'“”*_ .。!")
    if _PLAIN_WORD.fullmatch(bare):
        return "plain"
    if opening := _PLAIN_OPENING.match(bare):
        return "doubtful" if _GOES_ON.search(bare, opening.end()) else "plain"
    if any(map(_DOUBTFUL_WORD.fullmatch, {text, bare})):
        return "doubtful"
    return "doubtful" if _DOUBTFUL_PART.search(bare) else None


def answers_reading(answers: Iterable[str]) -> Reading | None:
    """The same for an item's acceptable answers. One real answer makes it a question to answer."""
    readings = set()
    for answer in answers:
        if (reading := answer_reading(answer)) is None:
            return None
        readings.add(reading)
    if not readings:
        return None
    return "doubtful" if "doubtful" in readings else "plain"


@lru_cache(maxsize=1024)
def may_mark_refusals(name: str) -> bool:
    """Whether a column is a yes-or-no one such as `answerable`, or a label such as `type`."""
    if len(name) > 100:
        return False
    known = name_key(name) in _REFUSE_FLAGS | _ANSWER_FLAGS | _LABEL_COLUMNS
    return known or field_of(name) == "query_type"


def column_mark(name: str, value: Any) -> Mark | None:
    """What a cell of such a column says about its row."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return _mark(name_key(name), str(value).strip().casefold()[:100])


@lru_cache(maxsize=1024)
def _mark(column: str, said: str) -> Mark | None:
    if column in _REFUSE_FLAGS or column in _ANSWER_FLAGS:
        if (yes := yes_or_no(said)) is None:
            return None
        return "refuse" if yes == (column in _REFUSE_FLAGS) else "answer"
    label = name_key(said)
    labels = {label, _LABEL_SUFFIX.sub("", label)}
    if labels & _REFUSE_LABELS:
        return "refuse"
    if labels & _DOUBTFUL_LABELS:
        return "doubtful"
    return "answer" if column in _LABEL_COLUMNS and label in _ANSWER_LABELS else None
