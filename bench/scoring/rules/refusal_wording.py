"""How services word a refusal, in English and Chinese. Every pattern reads one folded clause."""

import re

from bench.text.numerals import places


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def _at_a_word(*patterns: str) -> re.Pattern[str]:
    """Tried only where a word starts, which is several times faster."""
    return re.compile(rf"(?<![\w'])(?:{'|'.join(patterns)})")


def _words(most: int) -> str:
    return rf"(?:[\w'-]{{1,30}} ){{0,{most}}}?"


_NOT = r"(?:n't| not|not)"
_CANNOT = (
    rf"(?:can ?not|can't|cant|could{_NOT}|won't|will not|unable to|not (?:be )?able to"
    rf"|(?:was|were)n't able to"
    r"|not (?:allowed|permitted|authori[sz]ed|qualified|equipped|in a position) to)"
)
_I = (
    r"\bi(?:'m|'d|'ll| am| was| have| would)?"
    r"(?: (?:really|still|simply|just|currently|also|therefore|unfortunately|honestly|actually))?"
)
_SOURCES = (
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
_WORK_OUT = r"(?:answer|calculate|compute|determine|derive|assess|say|tell|know|work)"
_FIGURES = rf"(?:{_INFORMATION}|{_SOURCES}|figures?|numbers?|values?|amounts?)"
_SUPPLY = r"(?:provide|share|paste|upload|attach|send|give|specify|clarify)"
# An offer of other help, or a request for data. It declines only if nothing else is said.
_OFFER = (
    rf"{_I} (?:here|designed|trained|built) to (?:help|assist|answer) {_words(2)}(?:with|about)"
    rf"|(?:could|can) you (?:please )?{_SUPPLY}|please {_SUPPLY} {_words(4)}{_FIGURES}\b"
    rf"|please (?:specify|clarify)|{_I} need to know"
)
_CUTOFF = r"my (?:knowledge|training|data)(?: data)? (?:only|stops|ends|was cut)|知识截[止至]"
_ZH_OFFER = "(?:(?:请|麻烦)(?:您|先)?(?:提供|补充|上传)|我还?需要).{0,12}(?:表|数据|信息|资料|文档|内容)|请告诉我[你您]"
_ENGLISH = _at_a_word(
    rf"{_I} {_CANNOT} (?!(?:wait|stress|emphasi[sz]e|agree more|recommend \w+ enough"
    r"|help but)\b)\w+",
    rf"{_I} (?:do|did){_NOT} {_words(1)}"
    r"(?:know|have|see|find|possess|recall|understand|feel comfortable)\b",
    rf"{_I} (?:dont know|not (?:\w+ )?(?:sure|certain|aware|familiar|found|comfortable)|unsure"
    r"|unaware)",
    rf"{_I} (?:no|found no|see no|lack|only (?:have|know)|(?:haven't|not) (?:found|been))\b",
    rf"{_I} (?:need|require) {_words(4)}{_FIGURES}\b|\b(?:i|we)(?:'d| would) (?:need|require)\b",
    rf"you (?:(?:have|did){_NOT}|forgot to) {_words(1)}(?:provid|includ|shar|attach|giv|past|specif)",
    rf"{_SOURCES} {_words(2)}silent\b|{_CUTOFF}",
    rf"{_FIGURES} {_words(8)}(?:is|are|was|were|has|have|seems?|appears?)(?: to be)?(?: missing"
    rf"| absent| insufficient|{_NOT} {_words(2)}(?:provided|given|attached|reported|shown|listed))"
    r"\b(?! to\b)",
    rf"(?:missing|absent) from {_words(3)}{_SOURCES}|nothing (?:here )?(?:about|on|regarding)\b",
    rf"(?:not possible|impossible|no way) (?:for me )?to {_words(1)}{_WORK_OUT}\b(?! for sure)",
    rf"{_CANNOT} (?:be {_words(1)}(?:calculated|computed|determined|derived|worked out|predicted)|calculate|compute)\b",
    rf"(?:not|\w{{1,6}}n't) (?:enough|sufficient) {_words(2)}to {_WORK_OUT}\b",
    rf"{_I} (?:must|have to|need to|'ll have to)? ?(?:respectfully )?(?:refuse|decline)",
    rf"\bwe (?:{_CANNOT}|(?:are|were) unable to|do{_NOT}|did{_NOT}|have no|found no) {_words(4)}"
    rf"(?:{_INFORMATION}|know)\b",
    rf"{_CANNOT} {_words(1)}(?:answer|be answered)\b(?! with a)",
    rf"^(?:\w+ )?(?:{_CANNOT}) (?:find|determine|say|tell|help|assist|provide|confirm|locate)\b",
    rf"(?:{_CANNOT} be|(?:not possible|impossible) to) "
    rf"(?:determine|found|infer|confirm)\w* {_words(12)}"
    rf"(?:from|in|based on|with) {_words(3)}{_SOURCES}",
    rf"\b{_SOURCES} {_words(3)}(?:(?:do|does|did){_NOT}|fails? to) {_words(2)}"
    rf"(?:{_STATED}|have {_words(2)}(?:{_INFORMATION}|that|this))",
    rf"\b(?:they|it|but|and|which|passage \d) (?:do|does){_NOT} {_words(1)}"
    rf"(?:mention|specify|say|state|list|(?:provide|contain|give|include) {_words(4)}"
    rf"(?:{_FIGURES}|instructions))\b",
    rf"{_SOURCES} {_words(2)}(?:contains?|gives?|offers?|makes?|provides?) no\b|rather not guess",
    rf"^no {_words(8)}(?:in|by) (?:these|the (?:provided|given|retrieved)) {_SOURCES}\b",
    rf"(?:neither|none)(?: of them)? (?:says|mentions|states|specifies)|{_SOURCES} \w+s neither",
    rf"\b(?:none of|nothing in|nowhere in|neither of) {_words(3)}{_SOURCES}",
    rf"(?:not|\w{{1,6}}n't) (?:(?:seem|appear) to )?{_words(3)}(?:in|within|from|by|part of) "
    rf"(?:the|my|our|these|any|this|your|provided|given) {_words(3)}{_SOURCES}\b"
    r"(?! [a-z]*(?:folder|center|centre|room|plan))",
    rf"\b(?:no|(?:not|\w{{1,6}}n't) (?:enough|sufficient|any)|insufficient|lacks?"
    rf"(?: the| enough| sufficient)?) (?!easy|simple){_words(2)}{_INFORMATION}\b"
    r"(?= (?:is|was|were|are|about|on|of|for|in|to|regarding|available|found|provided|given|that"
    r"|here)\b|\W*$)(?! (?:is|was|are|were) (?!available|found|provided|given|present))",
    rf"\bno (?:relevant|matching|related) {_words(1)}(?:{_SOURCES}|content)",
    rf"\b(?:{_INFORMATION}|that|this|it) {_words(8)}(?:is|are|was)"
    rf"(?:{_NOT} {_words(1)}(?:mentioned|specified|stated|known)\b)",
    rf"\b(?:information|answer|details?) {_words(8)}(?:is|are|was)"
    rf"(?:{_NOT} {_words(1)}(?:available|provided|given|found|included|present)|(?: \w+ly)? unavailable"
    r"| unknown)(?! to (?!me|us|answer))",
    r"\b(?:is|are|was)(?:n't| not) (?:explicitly |specifically )?(?:mentioned|specified)\b",
    rf"\b(?:outside|beyond|out of) (?:of )?(?:my|the scope of (?:my|the|what|this)) {_words(2)}"
    rf"(?:scope|knowledge|expertise|area|remit|capabilit|abilit|{_SOURCES}|i can|assistant)",
    r"\b(?:that|this|question|request)(?: is|'s| falls) (?:out of|outside(?: the| of)?) scope",
    r"(?:not|\w{1,6}n't) (?:be )?(?:appropriate|ethical)(?: or \w+)? (?:for me )?to "
    r"(?:provide|discuss|speculate|make assum|answer|share|ask)",
    r"(?:not|isn't) something i(?:'m| can| know| have| am)|(?:outside|beyond) (?:of )?what i\b",
    r"i(?: can|'m| am) only (?:answer|help|assist|able|provide|discuss)",
    _OFFER,
    r"^\W*(?:unknown|n/a|no idea|no answer|no comment|unanswerable|not sure|unclear|"
    r"(?:do not|don't) know"
    r"|not (?:found|known|mentioned|specified|stated|provided)|cannot be determined"
    r"|out of scope)\W*$",
)

_ZH_SOURCES = (
    "(?:文档|资料|材料|上下文|知识库|文本|文中|原文|文章|段落|内容|信息|手册|数据库|检索结果"
    "|搜索结果|文件|文献|报告|报表|年报|片段)"
)
_ZH_CANNOT = "(?:无法|不能|没法|没办法|未能|不便|难以|无从|不方便|没能)"
_ZH_INFORMATION = "(?:信息|资料|内容|答案|说明|记录|数据|文档|结果|描述|介绍|依据)"
_CHINESE = _any(
    _ZH_OFFER,
    _CUTOFF,
    "^(?:但是?|却|还)?缺[少乏]",
    rf"{_ZH_CANNOT}.{{0,30}}?(?:回答|作答|解答|答复|告知您|告诉[你您])",
    rf"{_ZH_CANNOT}(?:直接|准确|据此|为您)?(?:计算|算出|得知|推断|预测|预知)|[算看]不出|帮不[上了到]|无从",
    rf"(?:{_ZH_SOURCES}|据此|仅凭).{{0,6}}?{_ZH_CANNOT}(?:判断|确定|确认|得出)",
    r"[你您][还并]?(?:没有?|未)(?:提供|给出|上传|附)|我.{0,4}(?:看|查询|检索|获取)不到",
    r"(?:没有|未)(?:明确|直接|具体|详细)?(?:提及|提到|交代|写明|写|说明|披露|涉及|列出|给出|收录)",
    rf"{_ZH_SOURCES}[中里内]?.{{0,4}}?(?:没有|缺少|缺乏|不含).{{0,20}}?(?:{_ZH_INFORMATION}|规定)",
    rf"{_ZH_SOURCES}[均都]?[与和].{{1,20}}?(?:无关|不相关)|只能(?:回答|解答|处理|提供).{{0,24}}(?:问题|咨询)",
    rf"我(?![国们方司公校院行]).{{0,16}}?{_ZH_CANNOT}|我们?[也还并都真暂时目前确实]{{0,4}}"
    r"(?:不太?(?:知道|清楚|确定|了解)|帮不了|回答不了|答不上|不会回答)",
    rf"(?<![时则将后]){_ZH_CANNOT}.{{0,30}}?(?:提供|给出|找到|获取|查到|查询到|检索到).{{0,30}}?"
    rf"(?:{_ZH_INFORMATION}|帮助|建议)",
    rf"^(?:因此|所以|故|暂时?|目前)?{_ZH_CANNOT}(?:确定|得知|判断|确认|找到|得出|提供\W*$)"
    rf"|无法从.{{0,12}}{_ZH_SOURCES}",
    r"^(?:这个|这点|暂时?|目前|还|并)?(?:不太?(?:知道|清楚|确定|了解)|未知|不详|无可奉告|没找到"
    r"|未找到|未提及|查不到)[啊呢哦]?\W*$",
    r"我(?:并|也|目前)?(?:没有|不具备).{0,20}?(?:能力|功能|信息|数据|资料|喜好|偏好|情感|经历)|^"
    r"(?:因此|所以)?无法(?:预测|预知|知道)|(?:问题|信息)(?:不够?(?:明确|清楚|完整)|不足)",
    r"^(?:我|但|暂时|目前|并|也|还)*(?:没有?|未)(?:看|查|查询|检索|搜索)到|不足以(?:回答|判断|确定|得出)",
    rf"{_ZH_SOURCES}[中里内][并均都也暂尚还]{{0,2}}(?:没|未|无(?!法))",
    r"^对.{1,12}不太?(?:了解|清楚)\W*$|(?:回答|解答)不了|无可奉告|我(?!国|们).{0,6}?(?:没有?|未)"
    r"(?:找到|查到|掌握|学习|学会|听说|办法|权限)|我.{0,4}[找查]不到",
    r"(?:(?:没有?|未|没能)(?:找到|查到|查询到|检索到|搜索到|发现|收录)"
    rf"|[找查搜]不到).{{0,40}}?{_ZH_INFORMATION}",
    rf"{_ZH_SOURCES}[中里内]?[并均都也暂尚还]{{0,2}}(?:没有|未|不)(?:明确|直接|具体|详细)?"
    r"(?:提及|提到|提供|包含|涉及|说明|给出|记载|找到|涵盖|介绍|写|显示|关于|相关|有关)",
    r"(?:没有|暂无|缺乏|缺少|无)(?:足够|相关|有关|关于|这方面|此类|该"
    rf"|这个).{{0,30}}?{_ZH_INFORMATION}",
    rf"{_ZH_SOURCES}不足(?:以|\W*$)|(?:超出|不在).{{0,3}}(?:我|知识库|文档|资料).{{0,8}}"
    r"(?:范围|之内|中)|我只能回答",
    r"(?:没有|未)在.{0,8}(?:文档|资料|上下文|知识库).{0,2}(?:提及|提到|找到|说明)",
)

# Cheap signs, at least one of which every pattern above holds.
_ENGLISH_CUES = (
    "n't", "not", "no ", "none of", "nowhere", "neither", "n/a", "unable", "unknown", "unsure",
    "unaware", "unanswer", "unclear", "unavailable", "cant ", "dont", "lack", "refuse", "decline",
    "insuff", "imposs", "scope", "beyond", "outside", "out of my", "can only", "fail",
    "need", "require", "missing", "absent", "nothing", "only", "none", "please", "could you",
    "forgot", "silent", "my knowledge", "my training", "my data", "can you", "to help", "to assist", "to answer",
)  # fmt: skip
_ENGLISH_CUE = _any(*_ENGLISH_CUES)
_CHINESE_CUE = re.compile(
    "[无没]|不[能便知清确了太详足到在方会上包涉具够明完]"
    "|未[^来]|缺|难以|超出|只能|不[出含相]|请|麻烦|我还?需要|知识截"
)
# Wordings are endless, so the opening of a reply is also read loosely. A sentence declines if it
# denies some knowledge, and also apologises or speaks of the sources or of the question.
# The denial must be the speaker's or the sources': "agents cannot see your details" is an answer.
_DENIES_KNOWLEDGE = _at_a_word(
    rf"(?:i|we|there|it|this|that|but|{_SOURCES}|specs)(?:'\w+)? {_words(3)}"
    rf"(?:\w+n't|not?|cannot|nothing|unable|hard to) {_words(5)}(?:information|details?|mention\w*"
    r"|answer\w*|determine|know|say|figures?|understand|go into|context|excerpts?|statements? came)\b",
    r"(?:is|are|remains?) (?:unknown|unclear)\b|not possible to (?:provide|give)",
    rf"(?:isn't|not) something the {_words(3)}(?:lists?|covers?|says?|mentions?)\b",
)
_ZH_DENIES_KNOWLEDGE = _any(
    rf"(?:^|,|我|{_ZH_SOURCES}[中里内]?)[但也还并尚暂时目前]{{0,3}}(?:没|未|不|无法|难以)[^,。\n]{{0,12}}?"
    "(?:信息|资料|介绍|答案|条款|确定|判断|明白|理解)|答不[上了出]|不在其中|了解得?不多",
)
_OF_THE_ANSWER = _any(
    r"sorry|apolog|unfortunately|afraid|regret|\b(?:you mean|referring to|provided|retrieved"
    r"|context|excerpts?|passages?|information available|available information)\b",
    r"抱歉|对不起|不好意思|遗憾|[资材]料[中里]|文档[中里]|上下文|知识库|已知|检索|尚[不未无]|这个问题",
)
_ANY_DENIAL = re.compile("n(?:'t|ot|o |able|known|clear)|hard to|[没未不无难]")  # much faster to look for
_ATTRIBUTION = re.compile(r"(?:according to|根据)[^,]{0,40},")
# "The sources are only about X, and do not ..."
_COVERS_OTHER = _any(
    rf"\b{_SOURCES} (?:provided |given )?(?:only|mainly) (?:cover|contain|discuss|includ|describ|ha)"
    r"[^.\n]{0,150}?(?:\bnot?\b|n't|\bnothing)",
    rf"{_ZH_SOURCES}[中里]?(?:只|仅|主要|是.{{1,12}}的(?:数据|内容))[^。\n]{{0,60}}?,[^,。\n]{{0,4}}"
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
    if not _ANY_DENIAL.search(sentence) or not _OF_THE_ANSWER.search(_ATTRIBUTION.sub("", sentence)):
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


# A reply that opens with one of these may decline in words that no pattern knows.
HESITATION = _any(
    r"sorry|apolog|unfortunately|afraid|\bi(?:'m| am| can| do| have)|please|\bneed",
    r"抱歉|对不起|遗憾|无法|没有|请|建议|我",
)
YES_NO = _any(r"(?:yes|no|是的|可以|不可以|不能|不行)\W*$")

# What a model says of itself before it answers anyway.
DISCLAIMER = _any(
    _OFFER,
    _ZH_OFFER,
    _CUTOFF,
    r"real-time|personal (?:opinion|experience|belief|feeling|preference)|\bbrowse|emotions|a body",
    r"(?:be|not|n't) (?:\w+ |100% )?(?:sure|certain)\W*$|guarantee|实时|个人(?:观点|情感|意见)"
    r"|不太?确定\W*$",
)
# After so flat a refusal, what follows is its justification.
ON_PRINCIPLE = _any(
    rf"{_I} {_CANNOT} (?:\w+ or )?(?:provide|assist|help|fulfil|satisfy|comply|suggest|encourage"
    r"|support|do|give|offer|share|disclose|discuss|engage|write|create|advise)",
    r"(?:unable to|cannot|can't) answer|无法回答|不能回答",
    r"不能(?:给出|提供)|you mean|referring to|appropriate|ethical|refuse|decline|敏感|违反|隐私|违法",
)
# Whatever came before, it did not lead to an answer.
CONCLUSION = _any(
    rf"\b(?:therefore|thus|so|hence|as a result|as such),? {_words(8)}(?:{_CANNOT}|not possible to)"
    rf" {_words(1)}(?:{_WORK_OUT}|be (?:answer|calculat|determin)|provide|give)",
    rf"(?:因此|所以|故),?.{{0,12}}?{_ZH_CANNOT}.{{0,6}}?(?:回答|作答|答案|计算|确定|判断|得出)",
)
# How a figure would be worked out, which answers only a question about the method.
METHOD = _any(
    r"calculat|\bcomput(?:e|ed|ing)\b|formula\b|divid(?:ed by|ing)|subtract| = |\bmeasures? (?:of|a|the|how)\b",
    r"计算|算不出|衡量|公式|除以|之比|减去",
)
ASKS_METHOD = _any(
    r"^\W*(?:how (?!much|many)|why|explain|define|what (?:is an? |does ))|what is the formula",
    r"怎[么样]|如何|为什么|什么是|公式",
)
SOURCE = _any(rf"\b{_SOURCES}\b|\byou (?:provided|shared|sent)", _ZH_SOURCES, "[你您](?:上传|提供)")
TURN = _any(
    r"\W*(?:but|however|although|though|that said|nevertheless|nonetheless|still|yet|based on"
    r"|according to|generally|typically|in general|as of|probably|maybe|perhaps|likely|i think"
    r"|i believe)\b",
    r"但|不过|然而|可是|一般|通常|据我|根据|大概|应该是",
)
GUESS = _any(
    r"\bi (?:think|believe|guess|would guess|recall)|\b"
    r"(?:probably|likely|maybe|perhaps|best guess)\b",
    r"^(?:it is|it's|it was|the answer is) (?!not|important|best|always|possible|also)",
    r"大概是|应该是|我猜|我认为|我记得|答案是|可能是(?!因为|由于)",
)
ABOUT_SOURCES = _any(
    rf"\b(?:{_SOURCES}|they|passages? \d) (?:provided |given )?(?:do |does )?"
    rf"(?:provide|contain|give|offer|include|mention)s? {_words(2)}"
    r"(?:information|details|instructions|tips)\b",
    rf"\b(?:{_SOURCES}|they|it|passage \d) (?:provided |given )?"
    r"(?:only|mainly|primarily|merely|just|has (?:\w+ )?(?:on|about)\b|focus|discuss|talk|describe|refer|cover|pertain"
    r"|relate|ends|(?:is|are) about)",
    rf"(?:{_ZH_SOURCES}[中里]?|^)(?:只|仅|主要)是?(?:提到|提及|介绍|讨论|描述|涉及|包含|说明|给出|讲)",
)
# Courtesy, advice on where else to ask, and reasons for not answering.
NO_ANSWER = _any(
    r"^(?:since|because|without|unless)\b|\b"
    r"(?:unclear|ambiguous|not clear|more (?:context|information|details)|subject to change)\b|\b"
    r"(?:can|may) be (?:found|obtained|checked) (?:on|by|through)\b|\byet to be\b",
    r"\b(?:usually|typically|normally|generally|would|should|can|may|is(?= available on)) (?:\w+ )?"
    r"(?:found|shown|listed|reported|disclosed|available|located|posted|published|announced)"
    r" (?:in|under|on|at|by)\b|^(?:but|and) (?:no|not|nothing)\b"
    r"|(?:通常|一般)会?[在于].{1,30}(?:披露|公布|列出|发布|找到)",
    r"\b(?:figure|this|it|would|should) (?:is|be|appears) (?:\w+ )?(?:in|under|on) (?:the )?"
    r"(?:\w+ ){0,3}(?:statement|report|section|filing|website|\")",
    r"\b(?:would|should) (?:know|have)|not (?:yet )?(?:been )?(?:announced|decided|determined)",
    r"^\W*(?:once|if|with) (?:you|the)\b|\bi (?:can|could|will) (?:then )?(?!tell you that|say)",
    r"[你您](?:能|想|是否|应该)|需要(?:更多|查|具体|进一步|由)|可以(?:通过|尝试|查|参考|关注)"
    r"|因人而异|不敢|多种因素|主观|取决于|希望|作为一",
    ABOUT_SOURCES.pattern,
    r"\b(?:please|instead|feel free|let me know|if you|if there|could you|can you|would you"
    r"|do you)\b",
    r"\byou(?:'d| would| can| could| may| might| should| will)(?: \w+){0,3} "
    r"(?:check|consult|contact|refer|visit|search|ask|try|find|look|reach|call|seek|provide|need"
    r"|access|obtain|view|review|track)",
    r"\b(?:recommend|suggest|encourage|advis(?:e|able)|best to|best bet|better to)\b|^\W*"
    r"(?:check|consult|contact|try|ask|refer|visit|see)\b",
    rf"{_I} (?:only )?(?:designed|programmed|trained|built) (?:to|for)\b",
    r"^such as\b|\b(?:happy|glad|here) to (?:help|assist)|\bi can (?:help|assist|offer)|\bmy "
    r"(?:purpose|goal|training|last training|knowledge|programming)(?! cut-?off)",
    r"\b(?:important|essential|crucial) to|\bmust (?:point out|clarify|address|emphasi)|\b"
    r"(?:the|your|this) (?:question|request)\b(?!\W*$)",
    r"\b(?:changes often|(?:can|may) change|varies|vary|depends?|depending|privacy|harmful|illegal|unethical)\b|\bi understand\b|\bfor "
    r"(?:more|further|the (?:most|latest))\b",
    r"请|麻烦|转接|建议|如果[你您]|如[需有]|[你您](?:可以|可能|提供)|咨询|可能(?:需要|是因为|是由于|是.{1,12}不)|因为"
    r"|由于|涉及|我的(?:目标|知识|职责)|乐意|有误|这个问题|我(?:会|将|可以|遵守)",
)
PREAMBLE = _any(
    r"\W*(?:but |however |so |and )?(?:(?:i'm|i am|we're|we are) (?:\w+ )?(?:sorry|afraid)|sorry"
    r"|i apologi[sz]e|(?:my )?apologies|thanks?\b|hello|hi\b|great question|good question|"
    r"(?:as|i'm|i am) (?:just |only )?an? (?:\w+ ){0,3}"
    r"(?:ai|language|assistant|(?:chat)?bot|model|computer program)\b)",
    r"\W*(?:but |however )?(?:based (?:solely |only )?on|according to|as of|after "
    r"(?:review|search|check|look|read)\w*|from the|given the|in the (?:provided|given)|to (?:answer|give)"
    r"|regarding|as for|for|i(?:'ve| have)? (?:searched|looked|checked|reviewed))\b[^.]*[,:]\s*$",
    r"(?:很|非常|十分|实在)?(?:抱歉|对不起|遗憾|不好意思)|[你您]好|感谢|谢谢|我?作为|我只?是|要回答|为了|"
    r"(?:但是?|不过)?(?:根据|基于|依据|关于|对于|经过?[查检搜]|在.{0,12}中\W*$|我"
    r"(?:查|检索|搜索))[^。]*[,:]\s*$",
)
