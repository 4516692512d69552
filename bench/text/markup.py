"""Removes what surrounds an answer's words: citations, links, suggested questions and TeX."""

import re
from collections.abc import Sequence

_NOTE = r"\d{1,3}(?: ?[,，–-] ?\d{1,3}){0,9}"
_SOURCE = (
    r"(?:doc(?:ument)?|source|ref(?:erence)?|passage|chunk|citation|cite|file|page|data|id|kg|dc"
    r"|来源|出处|引用|文档|资料)s?(?:[ _]?(?:id|name))?"
)
_FILE = r"\.(?:pdf|docx?|xlsx?|pptx?|md|txt|html?|csv|json|rst)\b"
_CITATION = re.compile(
    r"(?P<code>`[^`\n]{1,300}`)"
    rf"|\[\[?\^?(?:{_SOURCE}[ :：_#]{{0,2}})?{_NOTE}\^?\]\]?|\[{_SOURCE}[:：][^\[\]\n]{{1,200}}\]"
    rf"|【(?:{_SOURCE} ?)?{_NOTE}(?:[:†][^【】\n]{{0,200}})?】"
    rf"|[(（\[](?:see )?(?:{_SOURCE}|pp?\.) ?{_NOTE}[)）\]]|[(（\[【]第 ?{_NOTE} ?页[)）\]】]"
    rf"|[(（【]{_SOURCE}[:：][^()（）【】\n]{{1,200}}[)）】]"
    rf"|[\[【(（][^\[\]【】()（）\n]{{1,120}}{_FILE}[^\[\]【】()（）\n]{{0,60}}[\]】)）]"
    rf"|[\[(][^\[\]()\n]{{1,80}}, (?:pages?|pp?\.) ?{_NOTE}[\])]|\[\^[\w-]{{1,40}}\]"
    r"|<(?:cite|citation|source|ref)\b(?:[^<>]{0,200}/>|[^<>]{0,200}>[^<>]{0,80}</\w{3,8}>)"
    rf"|<sup>\[?{_NOTE}\]?</sup>|##\d{{1,3}}\$\$|<<[^<>\n]{{1,300}}[?？]>>",
    re.I,
)
_OPENS_CITATION = re.compile(r"[`\[【(（<#]")  # much faster to look for
_CLOSING_SOURCE = re.compile(
    rf"(?<=[.!。]) ?{_SOURCE}[:：][^\n]{{0,120}}{_FILE}[^\n]{{0,30}}$", re.I
)
_LINK = re.compile(r"\[([^\[\]\n]{0,300})\]\((?:mailto:)?([^()\s]{0,2000})\)")
_URL = re.compile(r"https?://[^\s<>()\[\]\u3000-\uffff]{1,2000}")
_ADDRESS = re.compile(rf"://|@|www\.|\w\.[a-z]{{2,}}/|\.(?:com|org|net|io|cn)$|{_FILE}", re.I)
_NAMES_A_SOURCE = re.compile(rf"\^?\d+\^?$|.*{_FILE}", re.I)

# A dollar sign closes a formula only after no blank and before no digit, so "$5 or $6" is money.
_FORMULA = re.compile(
    r"(?<![\\\w])\$\$?(?=\S)((?:\\\$|[^$\n]){1,200})(?<=[^\s\\(/-])\$\$?(?!\d)", re.A
)
_TEX = (
    (re.compile(r"\\[()\[\]!]|\\(?:left|right)\b"), ""),
    (re.compile(r"\{([,.])\}|\\([%$])"), r"\1\2"),
    (re.compile(r"(?<=\d)\\,(?=\d{3})"), ","),
    (re.compile(r" ?\\(?:text\w{0,2}|math\w{2})\{ ?([^{}]{0,200})\}"), r" \1"),
    (re.compile(r"\\d?frac\{([^{}]{1,40})\}\{([^{}]{1,40})\}"), r"\1/\2"),
    (re.compile(r"\\(?:times|cdot)\b"), "×"),
    (re.compile(r"\^\{?\\circ\}?"), "°"),
    (re.compile(r"\\boxed\{([^{}]{0,200})\}"), r"\1"),
    (re.compile(r"\\[,; ]|\\approx\b"), " "),
)


def may_be_cited(phrase: str) -> bool:
    """Whether an expected phrase could hold, or be part of, what looks like a citation."""
    return bool(_OPENS_CITATION.search(phrase) or _ADDRESS.search(phrase))


def without_citations(text: str, expected: Sequence[str] = ()) -> str:
    """Drops citations and links' targets, but for those that an `expected` phrase is about."""
    addresses = [phrase.strip().rstrip("/.") for phrase in expected if _ADDRESS.search(phrase)]

    def is_expected(mark: str) -> bool:
        return any(mark in phrase for phrase in expected) or any(a in mark for a in addresses)

    def link(found: re.Match[str]) -> str:
        if is_expected(found[0]):
            return f"{found[1]} {found[2]}"
        return f"[{found[1]}]" if _NAMES_A_SOURCE.match(found[1]) else found[1]

    def citation(found: re.Match[str]) -> str:
        return found[0] if found.lastgroup == "code" or is_expected(found[0]) else ""

    if "](" in text:
        text = _LINK.sub(link, text)
    if "://" in text and not addresses:
        # The host may be the answer, but the year in a path is not.
        text = _URL.sub(lambda url: "/".join(url[0].split("/")[:3]), text)
    kept, done = [], 0
    for opening in _OPENS_CITATION.finditer(text):
        if opening.start() >= done and (found := _CITATION.match(text, opening.start())):
            kept += [text[done : found.start()], citation(found)]
            done = found.end()
    uncited = "".join(kept) + text[done:]
    body, newline, last_line = uncited.rpartition("\n")
    if ":" in last_line or "：" in last_line:
        uncited = body + newline + _CLOSING_SOURCE.sub(citation, last_line)
    # "[1, 2]" with nothing else is an answer.
    return uncited if any(map(str.isalnum, uncited)) else text


def without_tex(text: str) -> str:
    r"""Formulas as plain text: `$9{,}500$` is 9,500, and `\frac{1}{2}` is 1/2."""
    if text.count("$") > 1:
        text = _FORMULA.sub(r"\1", text)
    if "\\" in text or "{" in text:
        for pattern, plain in _TEX:
            text = pattern.sub(plain, text)
    return text
