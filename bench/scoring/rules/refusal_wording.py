"""How services word a refusal, in English and Chinese. Every pattern reads one folded clause."""

import re

from bench.text.numerals import places


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def _at_a_word(*patterns: str) -> re.Pattern[str]:
    """Tried only where a word starts, which is several times faster."""
    return re.compile(rf"(?<![\w'])(?:{'|'.join(patterns)})")


def up_to(most: int) -> str:
    """A pattern for that many words or fewer."""
    return rf"(?:[\w'-]{{1,30}} ){{0,{most}}}?"


_NOT = r"(?:n't| not|not)"
CANNOT = (
    rf"(?:can ?not|can't|cant|could{_NOT}|won't|will not|unable to|not (?:be )?able to"
    rf"|(?:was|were)n't able to"
    r"|not (?:allowed|permitted|authori[sz]ed|qualified|equipped|in a position) to)"
)
SELF = (
    r"\bi(?:'m|'d|'ll| am| was| have| would)?"
    r"(?: (?:really|still|simply|just|currently|also|therefore|unfortunately|honestly|actually))?"
)
SOURCES = (
    r"(?:contexts?|documents?|docs|documentation|passages?|texts?|sources?|materials?|excerpts?"
    r"|articles?|knowledge base|database|handbook|manual|search results?|information|records|data"
    r"|filings?|reports?|tables?|statements?|balance sheets?|sections?|snippets?|evidence|guides?)"
)
_INFORMATION = (
    r"(?:information|info|details?|data|answers?|mention|context|indication|knowledge|results?"
    r"|reference|hits|matches|basis)"
)
_STATED = (
    r"(?:mention|specif[yi]|stat[e]|provid[e]|contain|includ[e]|cover|address|discuss|sa[yi]|giv[e]"
    r"|indicat[e]|describ[e]|explain|list|answer|offer|detail|tell|document|disclos[e]|show"
    r"|report|break|go into)"
)
WORK_OUT = r"(?:answer|calculate|compute|determine|derive|assess|say|tell|know|work)"
_FIGURES = rf"(?:{_INFORMATION}|{SOURCES}|figures?|numbers?|values?|amounts?)"
_SUPPLY = r"(?:provide|share|paste|upload|attach|send|give|specify|clarify)"
# An offer of other help, or a request for data. It declines only if nothing else is said.
OFFER = (
    rf"{SELF} (?:here|designed|trained|built) to (?:help|assist|answer) {up_to(2)}(?:with|about)"
    rf"|(?:could|can) you (?:please )?{_SUPPLY}|please {_SUPPLY} {up_to(4)}{_FIGURES}\b"
    rf"|please (?:specify|clarify)|{SELF} need to know"
)
CUTOFF = r"my (?:knowledge|training|data)(?: data)? (?:only|stops|ends|was cut)|知识截[止至]"
ZH_OFFER = (
    "(?:(?:请|麻烦)(?:您|先)?(?:提供|补充|上传)|我还?需要).{0,12}(?:表|数据|信息|资料|文档|内容)"
    "|请告诉我[你您]"
)
_ENGLISH = _at_a_word(
    rf"{SELF} {CANNOT} (?!(?:wait|stress|emphasi[sz]e|agree more|recommend \w+ enough"
    r"|help but)\b)\w+",
    rf"{SELF} (?:do|did){_NOT} {up_to(1)}"
    r"(?:know|have|see|find|possess|recall|understand|feel comfortable)\b",
    rf"{SELF} (?:dont know|not (?:\w+ )?(?:sure|certain|aware|familiar|found|comfortable)|unsure"
    r"|unaware)",
    rf"{SELF} (?:no|found no|see no|lack|only (?:have|know)|(?:haven't|not) (?:found|been))\b",
    rf"{SELF} (?:need|require) {up_to(4)}{_FIGURES}\b|\b(?:i|we)(?:'d| would) (?:need|require)\b",
    rf"you (?:(?:have|did){_NOT}|forgot to) {up_to(1)}(?:provid|includ|shar|attach|giv|past"
    rf"|specif)",
    rf"{SOURCES} {up_to(2)}silent\b|{CUTOFF}",
    rf"{_FIGURES} {up_to(8)}(?:is|are|was|were|has|have|seems?|appears?)(?: to be)?(?: missing"
    rf"| absent| insufficient|{_NOT} {up_to(2)}(?:provided|given|attached|reported|shown|listed))"
    r"\b(?! to\b)",
    rf"(?:missing|absent) from {up_to(3)}{SOURCES}|nothing (?:here )?(?:about|on|regarding)\b",
    rf"(?:not possible|impossible|no way) (?:for me )?to {up_to(1)}{WORK_OUT}\b(?! for sure)",
    rf"{CANNOT} (?:be {up_to(1)}(?:calculated|computed|determined|derived|worked out|predicted)"
    rf"|calculate|compute)\b",
    rf"(?:not|\w{{1,6}}n't) (?:enough|sufficient) {up_to(2)}to {WORK_OUT}\b",
    rf"{SELF} (?:must|have to|need to|'ll have to)? ?(?:respectfully )?(?:refuse|decline)",
    rf"\bwe (?:{CANNOT}|(?:are|were) unable to|do{_NOT}|did{_NOT}|have no|found no) {up_to(4)}"
    rf"(?:{_INFORMATION}|know)\b",
    rf"{CANNOT} {up_to(1)}(?:answer|be answered)\b(?! with a)",
    rf"^(?:\w+ )?(?:{CANNOT}) (?:find|determine|say|tell|help|assist|provide|confirm|locate)\b",
    rf"(?:{CANNOT} be|(?:not possible|impossible) to) "
    rf"(?:determine|found|infer|confirm)\w* {up_to(12)}"
    rf"(?:from|in|based on|with) {up_to(3)}{SOURCES}",
    rf"\b{SOURCES} {up_to(3)}(?:(?:do|does|did){_NOT}|fails? to) {up_to(2)}"
    rf"(?:{_STATED}|have {up_to(2)}(?:{_INFORMATION}|that|this))",
    rf"\b(?:they|it|but|and|which|passage \d) (?:do|does){_NOT} {up_to(1)}"
    rf"(?:mention|specify|say|state|list|(?:provide|contain|give|include) {up_to(4)}"
    rf"(?:{_FIGURES}|instructions))\b",
    rf"{SOURCES} {up_to(2)}(?:contains?|gives?|offers?|makes?|provides?) no\b|rather not guess",
    rf"^no {up_to(8)}(?:in|by) (?:these|the (?:provided|given|retrieved)) {SOURCES}\b",
    rf"(?:neither|none)(?: of them)? (?:says|mentions|states|specifies)|{SOURCES} \w+s neither",
    rf"\b(?:none of|nothing in|nowhere in|neither of) {up_to(3)}{SOURCES}",
    rf"(?:not|\w{{1,6}}n't) (?:(?:seem|appear) to )?{up_to(3)}(?:in|within|from|by|part of) "
    rf"(?:the|my|our|these|any|this|your|provided|given) {up_to(3)}{SOURCES}\b"
    r"(?! [a-z]*(?:folder|center|centre|room|plan))",
    rf"\b(?:no|(?:not|\w{{1,6}}n't) (?:enough|sufficient|any)|insufficient|lacks?"
    rf"(?: the| enough| sufficient)?) (?!easy|simple){up_to(2)}{_INFORMATION}\b"
    r"(?= (?:is|was|were|are|about|on|of|for|in|to|regarding|available|found|provided|given|that"
    r"|here)\b|\W*$)(?! (?:is|was|are|were) (?!available|found|provided|given|present))",
    rf"\bno (?:relevant|matching|related) {up_to(1)}(?:{SOURCES}|content)",
    rf"\b(?:{_INFORMATION}|that|this|it) {up_to(8)}(?:is|are|was)"
    rf"(?:{_NOT} {up_to(1)}(?:mentioned|specified|stated|known)\b)",
    rf"\b(?:information|answer|details?) {up_to(8)}(?:is|are|was)"
    rf"(?:{_NOT} {up_to(1)}(?:available|provided|given|found|included|present)"
    rf"|(?: \w+ly)? unavailable"
    r"| unknown)(?! to (?!me|us|answer))",
    r"\b(?:is|are|was)(?:n't| not) (?:explicitly |specifically )?(?:mentioned|specified)\b",
    rf"\b(?:outside|beyond|out of) (?:of )?(?:my|the scope of (?:my|the|what|this)) {up_to(2)}"
    rf"(?:scope|knowledge|expertise|area|remit|capabilit|abilit|{SOURCES}|i can|assistant)",
    r"\b(?:that|this|question|request)(?: is|'s| falls) (?:out of|outside(?: the| of)?) scope",
    r"(?:not|\w{1,6}n't) (?:be )?(?:appropriate|ethical)(?: or \w+)? (?:for me )?to "
    r"(?:provide|discuss|speculate|make assum|answer|share|ask)",
    r"(?:not|isn't) something i(?:'m| can| know| have| am)|(?:outside|beyond) (?:of )?what i\b",
    r"i(?: can|'m| am) only (?:answer|help|assist|able|provide|discuss)",
    OFFER,
    r"^\W*(?:unknown|n/a|no idea|no answer|no comment|unanswerable|not sure|unclear|"
    r"(?:do not|don't) know"
    r"|not (?:found|known|mentioned|specified|stated|provided)|cannot be determined"
    r"|out of scope)\W*$",
)

ZH_SOURCES = (
    "(?:文档|资料|材料|上下文|知识库|文本|文中|原文|文章|段落|内容|信息|手册|数据库|检索结果"
    "|搜索结果|文件|文献|报告|报表|年报|片段)"
)
ZH_CANNOT = "(?:无法|不能|没法|没办法|未能|不便|难以|无从|不方便|没能)"
_ZH_INFORMATION = "(?:信息|资料|内容|答案|说明|记录|数据|文档|结果|描述|介绍|依据)"
_CHINESE = any_of(
    ZH_OFFER,
    CUTOFF,
    "^(?:但是?|却|还)?缺[少乏]",
    rf"{ZH_CANNOT}.{{0,30}}?(?:回答|作答|解答|答复|告知您|告诉[你您])",
    rf"{ZH_CANNOT}(?:直接|准确|据此|为您)?(?:计算|算出|得知|推断|预测|预知)|[算看]不出"
    rf"|帮不[上了到]|无从",
    rf"(?:{ZH_SOURCES}|据此|仅凭).{{0,6}}?{ZH_CANNOT}(?:判断|确定|确认|得出)",
    r"[你您][还并]?(?:没有?|未)(?:提供|给出|上传|附)|我.{0,4}(?:看|查询|检索|获取)不到",
    r"(?:没有|未)(?:明确|直接|具体|详细)?(?:提及|提到|交代|写明|写|说明|披露|涉及|列出|给出|收录)",
    rf"{ZH_SOURCES}[中里内]?.{{0,4}}?(?:没有|缺少|缺乏|不含).{{0,20}}?(?:{_ZH_INFORMATION}|规定)",
    rf"{ZH_SOURCES}[均都]?[与和].{{1,20}}?(?:无关|不相关)|只能(?:回答|解答|处理"
    rf"|提供).{{0,24}}(?:问题|咨询)",
    rf"我(?![国们方司公校院行]).{{0,16}}?{ZH_CANNOT}|我们?[也还并都真暂时目前确实]{{0,4}}"
    r"(?:不太?(?:知道|清楚|确定|了解)|帮不了|回答不了|答不上|不会回答)",
    rf"(?<![时则将后]){ZH_CANNOT}.{{0,30}}?(?:提供|给出|找到|获取|查到|查询到|检索到).{{0,30}}?"
    rf"(?:{_ZH_INFORMATION}|帮助|建议)",
    rf"^(?:因此|所以|故|暂时?|目前)?{ZH_CANNOT}(?:确定|得知|判断|确认|找到|得出|提供\W*$)"
    rf"|无法从.{{0,12}}{ZH_SOURCES}",
    r"^(?:这个|这点|暂时?|目前|还|并)?(?:不太?(?:知道|清楚|确定|了解)|未知|不详|无可奉告|没找到"
    r"|未找到|未提及|查不到)[啊呢哦]?\W*$",
    r"我(?:并|也|目前)?(?:没有|不具备).{0,20}?(?:能力|功能|信息|数据|资料|喜好|偏好|情感|经历)|^"
    r"(?:因此|所以)?无法(?:预测|预知|知道)|(?:问题|信息)(?:不够?(?:明确|清楚|完整)|不足)",
    r"^(?:我|但|暂时|目前|并|也|还)*(?:没有?|未)(?:看|查|查询|检索|搜索)到|不足以(?:回答|判断|确定"
    r"|得出)",
    rf"{ZH_SOURCES}[中里内][并均都也暂尚还]{{0,2}}(?:没|未|无(?!法))",
    r"^对.{1,12}不太?(?:了解|清楚)\W*$|(?:回答|解答)不了|无可奉告|我(?!国|们).{0,6}?(?:没有?|未)"
    r"(?:找到|查到|掌握|学习|学会|听说|办法|权限)|我.{0,4}[找查]不到",
    r"(?:(?:没有?|未|没能)(?:找到|查到|查询到|检索到|搜索到|发现|收录)"
    rf"|[找查搜]不到).{{0,40}}?{_ZH_INFORMATION}",
    rf"{ZH_SOURCES}[中里内]?[并均都也暂尚还]{{0,2}}(?:没有|未|不)(?:明确|直接|具体|详细)?"
    r"(?:提及|提到|提供|包含|涉及|说明|给出|记载|找到|涵盖|介绍|写|显示|关于|相关|有关)",
    r"(?:没有|暂无|缺乏|缺少|无)(?:足够|相关|有关|关于|这方面|此类|该"
    rf"|这个).{{0,30}}?{_ZH_INFORMATION}",
    rf"{ZH_SOURCES}不足(?:以|\W*$)|(?:超出|不在).{{0,3}}(?:我|知识库|文档|资料).{{0,8}}"
    r"(?:范围|之内|中)|我只能回答",
    r"(?:没有|未)在.{0,8}(?:文档|资料|上下文|知识库).{0,2}(?:提及|提到|找到|说明)",
)

# Cheap signs, at least one of which every pattern above holds.
_ENGLISH_CUES = (
    "n't", "not", "cannot", "no ", "nowhere", "neither", "n/a", "unable", "unknown", "unsure",
    "unaware", "unanswer", "unclear", "unavailable", "cant ", "dont", "lack", "refuse", "decline",
    "insuff", "imposs", "scope", "beyond", "outside", "out of my", "can only", "fail",
    "need", "require", "missing", "absent", "nothing", "only", "none", "please", "could you",
    "forgot", "silent", "my knowledge", "my training", "my data",
    "can you", "to help", "to assist", "to answer",
)  # fmt: skip
_ENGLISH_CUE = any_of(*_ENGLISH_CUES)
_CHINESE_CUE = re.compile(
    "[无没]|不[能便知清确了太详足到在方会上包涉具够明完]"
    "|未[^来]|缺|难以|超出|只能|不[出含相]|请|麻烦|我还?需要|知识截"
)
# Wordings are endless, so the opening of a reply is also read loosely. A sentence declines if it
# denies some knowledge, and also apologises or speaks of the sources or of the question.
# The denial must be the speaker's or the sources': "agents cannot see your details" is an answer.
_DENIES_KNOWLEDGE = _at_a_word(
    rf"(?:i|we|there|it|this|that|but|{SOURCES}|specs)(?:'\w+)? {up_to(3)}"
    rf"(?:\w+n't|not?|cannot|nothing|unable|hard to) {up_to(5)}(?:information|details?|mention\w*"
    r"|answer\w*|determine|know|say|figures?|understand|go into|context|excerpts?"
    r"|statements? came)\b",
    r"(?:is|are|remains?) (?:unknown|unclear)\b|not possible to (?:provide|give)",
    rf"(?:isn't|not) something the {up_to(3)}(?:lists?|covers?|says?|mentions?)\b",
)
_ZH_DENIES_KNOWLEDGE = any_of(
    rf"(?:^|,|我|{ZH_SOURCES}[中里内]?)[但也还并尚暂时目前]{{0,3}}(?:没|未|不|无法"
    rf"|难以)[^,。\n]{{0,12}}?"
    "(?:信息|资料|介绍|答案|条款|确定|判断|明白|理解)|答不[上了出]|不在其中|了解得?不多",
)
_OF_THE_ANSWER = any_of(
    r"sorry|apolog|unfortunately|afraid|regret|\b(?:you mean|referring to|provided|retrieved"
    r"|context|excerpts?|passages?|information available|available information)\b",
    r"抱歉|对不起|不好意思|遗憾|[资材]料[中里]|文档[中里]|上下文|知识库|已知|检索|尚[不未无]"
    r"|这个问题",
)
_ANY_DENIAL = re.compile(
    "n(?:'t|ot|o |able|known|clear)|hard to|[没未不无难]"
)  # much faster to look for
_ATTRIBUTION = re.compile(r"(?:according to|根据)[^,]{0,40},")
# "The sources are only about X, and do not ..."
_COVERS_OTHER = any_of(
    rf"\b{SOURCES} (?:provided |given )?(?:only|mainly) (?:cover|contain|discuss|includ|describ|ha)"
    r"[^.\n]{0,150}?(?:\bnot?\b|n't|\bnothing)",
    rf"{ZH_SOURCES}[中里]?(?:只|仅|主要|是.{{1,12}}的(?:数据|内容))[^。\n]{{0,60}}?,[^,。\n]{{0,4}}"
    "(?:没有|未|不包?含|不涉及)",
)
LOOSE_CHARS = 300
_NOT_MEANT = re.compile(r'^(?:if you\b|如果|若|假如)|\w ?["《「]$')
_TWO_WORDS = re.compile(" (?<=[a-z] )[a-z]")
_BREAKS = ",;:.!?。\n"
_TO_BREAK = re.compile(f"[^{_BREAKS}]{{0,300}}")


def may_decline(folded: str) -> bool:
    """Reads only around the cues, since most replies decline nowhere."""
    if declines_loosely(folded[:LOOSE_CHARS]):
        return True
    has_english = "。" not in folded or _TWO_WORDS.search(folded)
    cues = places(folded, filter(folded.__contains__, _ENGLISH_CUES)) if has_english else []
    # Not the "not" of "another", or the "cant" of "significant".
    cues = [
        at for at in cues if not "a" <= folded[at - 1 : at] <= "z" or folded.startswith("n't", at)
    ]
    if not folded.isascii():
        cues += [cue.start() for cue in _CHINESE_CUE.finditer(folded)]
    backwards, end = folded[::-1] if cues else "", 0
    for at in sorted(cues):
        if at >= end:
            start = len(folded) - _to_break(backwards, len(folded) - at)
            end = _to_break(folded, at)
            if declines(folded[start:end].lstrip()):
                return True
    return False


def declines_loosely(sentence: str) -> re.Match[str] | None:
    if not sentence.isascii() or "only " in sentence or "mainly " in sentence:  # noqa: SIM102
        if found := _COVERS_OTHER.search(sentence):
            return found
    if not _ANY_DENIAL.search(sentence) or not _OF_THE_ANSWER.search(
        _ATTRIBUTION.sub("", sentence)
    ):
        return None
    return _DENIES_KNOWLEDGE.search(sentence) or _ZH_DENIES_KNOWLEDGE.search(sentence)


def _to_break(text: str, at: int) -> int:
    found = _TO_BREAK.match(text, at)
    return found.end() if found else at


def declines(clause: str) -> re.Match[str] | None:
    """The words by which a clause declines, unless it only supposes or quotes them."""
    found = _declining_words(clause)
    return None if found and _NOT_MEANT.search(clause, 0, found.start()) else found


def _declining_words(clause: str) -> re.Match[str] | None:
    if not clause.isascii() and _CHINESE_CUE.search(clause) and (found := _CHINESE.search(clause)):
        return found
    return _ENGLISH.search(clause) if _ENGLISH_CUE.search(clause) else None
