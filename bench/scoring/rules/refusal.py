"""Did the service decline to answer?

A reply is a refusal when some clause declines and no other clause answers.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from bench.scoring.rules import refusal_wording as wording
from bench.text.normalise import fold
from bench.text.scripts import HAN_CHARACTER
from bench.text.sentences import split_sentences
from bench.text.thinking import without_thinking

MARKER = "FAIL_RESPONSE"

# A refusal is stated early or not at all, and this bounds the work on a very long reply.
_OPENING_CHARS = 4000
_CLAUSE = re.compile(
    r".+?(?:[,;:](?!\d)\s*|[，；：—]\s*| - | (?=(?:but|however|although|though) )|\Z)", re.S
)
_NAME_OR_NUMBER = re.compile(r"(?<=[^\s.] )[\"“]?[A-Z][\w-]+|\d[\d.,]*|(?<=[《“「])[^》”」]{1,30}")


class Refusal(Struct, frozen=True):
    refused: bool
    sure: bool
    reason: str


class _Clause(Struct):
    text: str
    folded: str
    opens_sentence: bool
    declines: re.Match[str] | None


def marked_refusal(answer: str, markers: Sequence[str]) -> Refusal | None:
    """Looks before Markdown is removed, since a marker may look like some."""
    text = without_thinking(answer)
    if MARKER in text or MARKER.replace("_", "\\_") in text:
        return Refusal(True, True, f'holds the marker "{MARKER}"')
    folded = " ".join(fold(text).split()) if markers else ""
    for marker in markers:
        if marker.strip() and _marker_pattern(marker).search(folded):
            return Refusal(True, True, f'holds the marker "{marker}"')
    return None


@lru_cache(maxsize=256)
def _marker_pattern(marker: str) -> re.Pattern[str]:
    text = " ".join(fold(marker).split())
    start = "(?<![a-z0-9])" if text[:1].isascii() and text[:1].isalnum() else ""
    end = "(?![a-z0-9])" if text[-1:].isascii() and text[-1:].isalnum() else ""
    return re.compile(start + re.escape(text) + end)


def worded_refusal(text: str, query: str = "", folded: str = "") -> tuple[Refusal, str]:
    """The verdict on a cleaned reply, and the reply without the clauses that decline."""
    if not any(map(str.isalnum, text)):
        return Refusal(True, True, "is empty"), text
    opening = (folded or fold(text))[:_OPENING_CHARS]
    clauses = list(_clauses(text[:_OPENING_CHARS])) if wording.may_decline(opening) else []
    declines = [clause.declines for clause in clauses if clause.declines]
    if not declines:
        apologises = any(map(opening[:80].__contains__, wording.APOLOGIES))
        return Refusal(False, not apologises, "does not decline"), text
    rest = "".join(_claimed(clauses)) + text[_OPENING_CHARS:]
    quote = declines[0][0].strip()
    concludes = wording.CONCLUSION.search(opening)
    if not concludes and (answering := _answering_clause(clauses, fold(query))):
        reason = f'says "{quote}" but answers: "{answering.text.strip()[:60]}"'
        return Refusal(False, False, reason), rest
    return Refusal(True, len(text) < 200, f'declines with "{quote}"'), rest


def _clauses(text: str) -> Iterator[_Clause]:
    for sentence in split_sentences(text):
        for index, clause in enumerate(_CLAUSE.findall(sentence)):
            folded = fold(clause)
            yield _Clause(clause, folded, index == 0, wording.declines(folded))


def _claimed(clauses: list[_Clause]) -> Iterator[str]:
    """The clauses that neither decline nor describe what the sources cover instead."""
    describes = False
    for clause in clauses:
        if clause.opens_sentence or wording.TURN.match(clause.folded):
            describes = False
        describes = describes or bool(wording.ABOUT_SOURCES.search(clause.folded))
        yield ". " if clause.declines or describes else clause.text


def _answering_clause(clauses: list[_Clause], question: str) -> _Clause | None:
    """The first clause that tells the user something about what was asked."""
    declined = on_principle = turned = aside = False
    for clause in clauses:
        if clause.opens_sentence:
            turned = aside = False
        if wording.TURN.match(clause.folded):
            turned, aside = True, False
        if clause.declines:
            only_disclaims = wording.DISCLAIMER.search(clause.folded)
            declined = declined or not only_disclaims
            on_principle = on_principle or bool(wording.ON_PRINCIPLE.search(clause.folded))
            turned, aside = False, not only_disclaims
        elif wording.NO_ANSWER.search(clause.folded):
            aside = True
        elif wording.PREAMBLE.match(clause.folded) or aside:
            continue
        elif _answers(clause, question, declined, on_principle, turned):
            return clause
    return None


def _answers(
    clause: _Clause, question: str, declined: bool, on_principle: bool, turned: bool
) -> bool:
    has_news = any(
        fold(word).strip('".,') not in question and word not in ("AI", "OpenAI")
        for word in _NAME_OR_NUMBER.findall(clause.text)
    )
    is_statement = len(clause.folded.split()) >= 4 or len(HAN_CHARACTER.findall(clause.folded)) >= 6
    if not declined:
        is_heading = clause.text.rstrip().endswith((":", "："))
        return (
            has_news or is_statement or bool(wording.YES_NO.match(clause.folded))
        ) and not is_heading
    if on_principle:
        return turned and (has_news or is_statement)
    return has_news or bool(wording.GUESS.search(clause.folded)) or (turned and is_statement)
