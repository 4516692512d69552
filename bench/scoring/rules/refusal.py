"""Did the service decline to answer?

A reply is a refusal when some clause declines and no other clause answers. Courtesy, advice on
where to ask, what the sources hold instead and how a figure would be worked out are not answers.
"""

import re
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache

from msgspec import Struct

from bench.scoring.rules import clause_wording as wording
from bench.scoring.rules.phrases import ParsedQuestion, read_question
from bench.scoring.rules.refusal_wording import LOOSE_CHARS, declines, declines_loosely, may_decline
from bench.scoring.rules.terms import Term, read_terms
from bench.text.language import _
from bench.text.normalise import fold
from bench.text.scripts import HAN_CHARACTER
from bench.text.sentences import split_sentences
from bench.text.thinking import without_thinking

MARKER = "FAIL_RESPONSE"

# A refusal is stated early or not at all, and this bounds the work on a very long reply.
_OPENING_CHARS = 4000
_HESITATION_CHARS = 200
_SUBJECT_CHARS = 30
_CLAUSE = re.compile(
    r".+?(?:[,;:](?!\d)\s*|[，；：—]\s*| - | (?=(?:but|however|although|though) )|\Z)", re.S
)
# Not a year, the name of a form or period, a list's number, or the constant of a formula.
_FIGURE = re.compile(
    r"(?<![\w.,-])(?!(?:19|20)\d\d\b|(?:100|36[05]|\d)(?![\d%]|[.,]\d)|\d+-[a-z])\d"
    r"|(?<=[为是约达得])\d"
)
_NAME_OR_NUMBER = re.compile(r"(?<=[^\s.] )[\"“]?[A-Z][\w-]+|\d[\d.,]*|(?<=[《“「])[^》”」]{1,30}")


class Refusal(Struct, frozen=True):
    refused: bool
    sure: bool
    reason: str


class _Clause(Struct):
    text: str
    folded: str
    sentence: str  # folded
    opens_sentence: bool
    declines: re.Match[str] | None


def marked_refusal(answer: str, markers: Sequence[str]) -> Refusal | None:
    """Looks before Markdown is removed, since a marker may look like some."""
    text = without_thinking(answer)
    if MARKER in text or MARKER.replace("_", "\\_") in text:
        return Refusal(True, True, _('holds the marker "{marker}"', marker=MARKER))
    folded = " ".join(fold(text).split()) if markers else ""
    for marker in markers:
        if marker.strip() and _marker_pattern(marker).search(folded):
            return Refusal(True, True, _('holds the marker "{marker}"', marker=marker))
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
        return Refusal(True, True, _("is empty")), text
    opening = (folded or fold(text))[:_OPENING_CHARS]
    clauses = list(_clauses(text[:_OPENING_CHARS])) if may_decline(opening) else []
    found = [clause.declines for clause in clauses if clause.declines]
    if not found:
        hesitates = wording.HESITATION.search(opening[:_HESITATION_CHARS])
        return Refusal(False, not hesitates, _("does not decline")), text
    rest = "".join(_claimed(clauses)) + text[_OPENING_CHARS:]
    quote = found[0][0].strip()
    question = read_question(query)
    explains = bool(wording.METHOD.search(opening)) and not wording.ASKS_METHOD.search(
        question.text
    )
    if answering := _answering_clause(clauses, question, explains):
        answer = answering.text.strip()[:60]
        reason = _('says "{quote}" but answers: "{answer}"', quote=quote, answer=answer)
        return Refusal(False, False, reason), rest
    return Refusal(True, len(text) < 200, _('declines with "{quote}"', quote=quote)), rest


def _clauses(text: str) -> Iterator[_Clause]:
    read = 0
    for sentence in split_sentences(text):
        whole = fold(sentence)
        clauses = [
            _Clause(clause, fold(clause), whole, index == 0, declines(fold(clause)))
            for index, clause in enumerate(_CLAUSE.findall(sentence))
        ]
        is_open = read < LOOSE_CHARS and not any(clause.declines for clause in clauses)
        if is_open and (found := declines_loosely(whole[:LOOSE_CHARS])):
            opening = found[0].partition(",")[0]
            next((each for each in clauses if opening in each.folded), clauses[0]).declines = found
        read += len(sentence)
        yield from clauses


def _claimed(clauses: list[_Clause]) -> Iterator[str]:
    """The clauses that neither decline nor describe what the sources cover instead."""
    describes = False
    for clause in clauses:
        if clause.opens_sentence or wording.TURN.match(clause.folded):
            describes = False
        describes = describes or bool(wording.ABOUT_SOURCES.search(clause.folded))
        yield ". " if clause.declines or describes else clause.text


def _answering_clause(
    clauses: list[_Clause], question: ParsedQuestion, explains: bool
) -> _Clause | None:
    """The first clause that answers, and that no conclusion takes back.

    `explains` says that the reply talks of a method, to a question that wants its result.
    """
    declining = " ".join(clause.folded for clause in clauses if clause.declines)
    withheld = question.asked.intersection(read_terms(declining))
    answer = None
    declined = on_principle = turned = aside = in_list = False
    for before, clause in zip([None, *clauses], clauses, strict=False):
        if before and clause.opens_sentence:
            # The items of a list are asides if its heading is one.
            is_item = before.sentence.rstrip().endswith(":") or (in_list and "\n" in before.text)
            in_list = is_item and not (in_list and "\n\n" in before.text)
            turned, aside = False, aside and in_list
        if wording.TURN.match(clause.folded):
            turned, aside = True, False
        if clause.declines:
            only_disclaims = wording.DISCLAIMER.search(clause.folded)
            declined = declined or not only_disclaims
            on_principle = on_principle or bool(wording.ON_PRINCIPLE.search(clause.folded))
            turned, aside = False, not only_disclaims
            if wording.CONCLUSION.search(clause.sentence):
                answer = None
        elif wording.NO_ANSWER.search(clause.folded):
            aside = True
        elif answer or aside or _is_preamble(clause, explains):
            continue
        elif declined:
            if _answers_after_declining(clause, question, on_principle, turned):
                answer = clause
        elif _answers_first(clause, question, withheld):
            answer = clause
    return answer


def _is_preamble(clause: _Clause, explains: bool) -> bool:
    """Courtesy, or a part of a method that gives no result."""
    if wording.PREAMBLE.match(clause.folded):
        return True
    return explains and not (_FIGURE.search(clause.folded) or wording.YES_NO.match(clause.folded))


def _answers_first(clause: _Clause, question: ParsedQuestion, withheld: Set[Term]) -> bool:
    """Whether a clause answers before any declines. `withheld` is what those decline."""
    if wording.YES_NO.match(clause.folded):
        return True
    if clause.text.rstrip().endswith((":", "：")):
        return False
    # "The passage gives the bridge's length, but not when it was repainted."
    if wording.SOURCE.search(clause.sentence[:_SUBJECT_CHARS]):
        told = question.asked.intersection(read_terms(clause.folded))
        if len(withheld - told) >= max(len(told), 1):
            return False
    return _has_news(clause, question) or _is_statement(clause)


def _answers_after_declining(
    clause: _Clause, question: ParsedQuestion, on_principle: bool, turned: bool
) -> bool:
    if turned and (_has_news(clause, question) or _is_statement(clause)):
        return True
    if on_principle:
        return False
    if wording.GUESS.search(clause.folded):
        return True
    # A name or number answers if it is all the sentence, or in one on the question's subject.
    is_on_topic = not question.asked or not question.asked.isdisjoint(read_terms(clause.sentence))
    is_alone = not _is_statement(clause) and len(clause.sentence) < 2 * len(clause.folded)
    return _has_news(clause, question) and (is_on_topic or is_alone)


def _has_news(clause: _Clause, question: ParsedQuestion) -> bool:
    """Whether it has a name or number that the question lacks."""
    return any(
        fold(word).strip('".,') not in question.text and word not in ("AI", "OpenAI")
        for word in _NAME_OR_NUMBER.findall(clause.text)
    )


def _is_statement(clause: _Clause) -> bool:
    return len(clause.folded.split()) >= 4 or len(HAN_CHARACTER.findall(clause.folded)) >= 5
