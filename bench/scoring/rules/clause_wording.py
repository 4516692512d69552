"""What the clauses beside a refusal do: apologise, advise, explain, conclude or guess."""

from bench.scoring.rules.refusal_wording import (
    CANNOT,
    CUTOFF,
    OFFER,
    SELF,
    SOURCES,
    WORK_OUT,
    ZH_CANNOT,
    ZH_OFFER,
    ZH_SOURCES,
    any_of,
    up_to,
)

# A reply that opens with one of these may decline in words that no pattern knows.
HESITATION = any_of(
    r"sorry|apolog|unfortunately|afraid|\bi(?:'m| am| can| do| have)|please|\bneed",
    r"抱歉|对不起|遗憾|无法|没有|请|建议|我",
)
YES_NO = any_of(r"(?:yes|no|是的|可以|不可以|不能|不行)\W*$")

# What a model says of itself before it answers anyway.
DISCLAIMER = any_of(
    OFFER,
    ZH_OFFER,
    CUTOFF,
    r"real-time|personal (?:opinion|experience|belief|feeling|preference)|\bbrowse|emotions|a body",
    r"(?:be|not|n't) (?:\w+ |100% )?(?:sure|certain)\W*$|guarantee|实时|个人(?:观点|情感|意见)"
    r"|不太?确定\W*$",
)
# After so flat a refusal, what follows is its justification.
ON_PRINCIPLE = any_of(
    rf"{SELF} {CANNOT} (?:\w+ or )?(?:provide|assist|help|fulfil|satisfy|comply|suggest|encourage"
    r"|support|do|give|offer|share|disclose|discuss|engage|write|create|advise)",
    r"(?:unable to|cannot|can't) answer|无法回答|不能回答",
    r"不能(?:给出|提供)|you mean|referring to|appropriate|ethical|refuse|decline|敏感|违反|隐私"
    r"|违法",
)
# Whatever came before, it did not lead to an answer.
CONCLUSION = any_of(
    rf"\b(?:therefore|thus|so|hence|as a result|as such),? {up_to(8)}(?:{CANNOT}|not possible to)"
    rf" {up_to(1)}(?:{WORK_OUT}|be (?:answer|calculat|determin)|provide|give)",
    rf"(?:因此|所以|故),?.{{0,12}}?{ZH_CANNOT}.{{0,6}}?(?:回答|作答|答案|计算|确定|判断|得出)",
)
# How a figure would be worked out, which answers only a question about the method.
METHOD = any_of(
    r"calculat|\bcomput(?:e|ed|ing)\b|formula\b|divid(?:ed by|ing)|subtract| = |\bmeasures? (?:of"
    r"|a|the|how)\b",
    r"计算|算不出|衡量|公式|除以|之比|减去",
)
ASKS_METHOD = any_of(
    r"^\W*(?:how (?!much|many)|why|explain|define|what (?:is an? |does ))|what is the formula",
    r"怎[么样]|如何|为什么|什么是|公式",
)
SOURCE = any_of(rf"\b{SOURCES}\b|\byou (?:provided|shared|sent)", ZH_SOURCES, "[你您](?:上传|提供)")
TURN = any_of(
    r"\W*(?:but|however|although|though|that said|nevertheless|nonetheless|still|yet|based on"
    r"|according to|generally|typically|in general|as of|probably|maybe|perhaps|likely|i think"
    r"|i believe)\b",
    r"但|不过|然而|可是|一般|通常|据我|根据|大概|应该是",
)
GUESS = any_of(
    r"\bi (?:think|believe|guess|would guess|recall)|\b"
    r"(?:probably|likely|maybe|perhaps|best guess)\b",
    r"^(?:it is|it's|it was|the answer is) (?!not|important|best|always|possible|also)",
    r"大概是|应该是|我猜|我认为|我记得|答案是|可能是(?!因为|由于)",
)
ABOUT_SOURCES = any_of(
    rf"\b(?:{SOURCES}|they|passages? \d) (?:provided |given )?(?:do |does )?"
    rf"(?:provide|contain|give|offer|include|mention)s? {up_to(2)}"
    r"(?:information|details|instructions|tips)\b",
    rf"\b(?:{SOURCES}|they|it|passage \d) (?:provided |given )?"
    r"(?:only|mainly|primarily|merely|just|has (?:\w+ )?(?:on|about)\b|focus|discuss|talk|describe"
    r"|refer|cover|pertain"
    r"|relate|ends|(?:is|are) about)",
    rf"(?:{ZH_SOURCES}[中里]?|^)(?:只|仅|主要)是?(?:提到|提及|介绍|讨论|描述|涉及|包含|说明|给出"
    rf"|讲)",
)
# Courtesy, advice on where else to ask, and reasons for not answering.
NO_ANSWER = any_of(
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
    rf"{SELF} (?:only )?(?:designed|programmed|trained|built) (?:to|for)\b",
    r"^such as\b|\b(?:happy|glad|here) to (?:help|assist)|\bi can (?:help|assist|offer)|\bmy "
    r"(?:purpose|goal|training|last training|knowledge|programming)(?! cut-?off)",
    r"\b(?:important|essential|crucial) to|\bmust (?:point out|clarify|address|emphasi)|\b"
    r"(?:the|your|this) (?:question|request)\b(?!\W*$)",
    r"\b(?:changes often|(?:can|may) change|varies|vary|depends?|depending|privacy|harmful|illegal"
    r"|unethical)\b|\bi understand\b|\bfor "
    r"(?:more|further|the (?:most|latest))\b",
    r"请|麻烦|转接|建议|如果[你您]|如[需有]|[你您](?:可以|可能|提供)|咨询|可能(?:需要|是因为"
    r"|是由于|是.{1,12}不)|因为"
    r"|由于|涉及|我的(?:目标|知识|职责)|乐意|有误|这个问题|我(?:会|将|可以|遵守)",
)
PREAMBLE = any_of(
    r"\W*(?:but |however |so |and )?(?:(?:i'm|i am|we're|we are) (?:\w+ )?(?:sorry|afraid)|sorry"
    r"|i apologi[sz]e|(?:my )?apologies|thanks?\b|hello|hi\b|great question|good question|"
    r"(?:as|i'm|i am) (?:just |only )?an? (?:\w+ ){0,3}"
    r"(?:ai|language|assistant|(?:chat)?bot|model|computer program)\b)",
    r"\W*(?:but |however )?(?:based (?:solely |only )?on|according to|as of|after "
    r"(?:review|search|check|look|read)\w*|from the|given the|in the (?:provided|given)"
    r"|to (?:answer|give)"
    r"|regarding|as for|for|i(?:'ve| have)? (?:searched|looked|checked|reviewed))\b[^.]*[,:]\s*$",
    r"(?:很|非常|十分|实在)?(?:抱歉|对不起|遗憾|不好意思)|[你您]好|感谢|谢谢|我?作为|我只?是"
    r"|要回答|为了|"
    r"(?:但是?|不过)?(?:根据|基于|依据|关于|对于|经过?[查检搜]|在.{0,12}中\W*$|我"
    r"(?:查|检索|搜索))[^。]*[,:]\s*$",
)
