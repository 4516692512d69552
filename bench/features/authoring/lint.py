"""What would make a golden set's figures wrong, or too loose to decide on."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import UNSET

from bench.features.authoring.lint_report import ExpectedInterval, LintProblem, LintResult
from bench.files.rows import RowPlace
from bench.golden.conversations import conversations
from bench.golden.corpus import Document
from bench.golden.item import Item
from bench.golden.lookup import wording
from bench.golden.read import GoldenSet
from bench.metrics.intervals import wilson
from bench.scoring.rules.matching import match
from bench.text.escape import shorten
from bench.text.normalise import tokens
from bench.text.scripts import HAN

MAX_ANSWER_WORDS = 12  # two Chinese characters count as one word
LOPSIDED_SHARE = 0.8
FEW_OF_A_TYPE = 10

# A source gives the facts for such an answer, and not the word.
_YES_OR_NO = frozenset({"yes", "no", "true", "false", "是", "否", "是的", "不是"})


def check_golden(golden: GoldenSet, corpus: Sequence[Document] | None = None) -> LintResult:
    sources = None if corpus is None else Sources(corpus)
    findings = list(_repeats(golden))
    for item in golden.items:
        place = golden.places[item.id]
        findings += _near_miss_faults(item, place)
        for one in (item, *item.near_misses):
            findings += _answer_faults(one, place)
            findings += _source_faults(one, place, sources) if sources else ()
    for place, answer in golden.doubtful:
        message = (
            f"{_quoted(answer)} is expected as a real answer. If the service should refuse, "
            "leave the answer empty (null in JSON)."
        )
        findings.append(LintProblem("warning", "doubtful-refusal", message, *place))
    findings.sort(key=lambda finding: (finding.sheet or "", finding.line or 0))
    findings += _mix_faults(golden.items)
    findings += _type_faults(golden)
    if sources and not any(item.source for item in golden.items):
        message = "No item has a source, so nothing was checked against the corpus."
        findings.append(LintProblem("warning", "no-sources", message))
    return LintResult(findings, _widths(golden.items))


def too_long(phrase: str) -> bool:
    characters = len(re.findall(f"[{HAN}]", phrase))
    words = sum(bool(re.search(r"\w", word)) for word in re.split(rf"[\s{HAN}]+", phrase))
    return words + characters / 2 > MAX_ANSWER_WORDS


def same_answer(first: Item, second: Item) -> bool:
    """Whether one reply would be right for both."""
    ours, theirs = first.expected_answer, second.expected_answer
    if not (isinstance(ours, tuple) and isinstance(theirs, tuple)):
        return ours is theirs
    if set(map(wording, ours)) & set(map(wording, theirs)):
        return True
    return any(match(ours, phrase).found for phrase in theirs) or any(
        match(theirs, phrase).found for phrase in ours
    )


class Sources:
    """Finds a source's documents, where `guide#2` is a chunk of the document `guide`."""

    def __init__(self, corpus: Sequence[Document]) -> None:
        self._by_id = {document.id: document for document in corpus}
        self._chunks: dict[str, list[Document]] = defaultdict(list)
        for document in corpus:
            if "#" in document.id:
                self._chunks[document.id.rpartition("#")[0]].append(document)

    def documents(self, source: str) -> list[Document]:
        whole = self._by_id.get(source) or self._by_id.get(source.rpartition("#")[0])
        return [whole] if whole else self._chunks.get(source, [])


def _quoted(text: str) -> str:
    return f'"{shorten(text, 60)}"'


def _expects(item: Item) -> str:
    return _quoted(item.expected_answer[0]) if item.expected_answer else "a refusal"


def _repeats(golden: GoldenSet) -> Iterator[LintProblem]:
    listed = {item.id for item in golden.items}
    first: dict[tuple[str, tuple[float, ...]], Item] = {}
    # A follow-up means what the earlier turns make it mean, so it repeats nothing.
    follow_ups = {item.id for turns in conversations(golden.items) for item in turns[1:]}
    for item in (*golden.items, *(miss for one in golden.items for miss in one.near_misses)):
        if item.id in follow_ups:
            continue
        place = golden.places[item.id]
        for text in (item.query, *item.paraphrases):
            # The same words with another vector are another query.
            other = first.setdefault((wording(text), item.vector), item)
            if other is item:
                continue
            again = f"{_quoted(text)} is also asked on line {golden.places[other.id]}"
            scored = UNSET not in (item.expected_answer, other.expected_answer)
            if scored and not same_answer(item, other):
                both = f"It expects {_expects(other)} there and {_expects(item)} here."
                yield LintProblem("error", "conflict", f"{again}. {both} Settle on one.", *place)
            elif item.id in listed and not (item.conversation or other.conversation):
                message = f"{again}, so it counts twice and may hit a cache. Remove one."
                yield LintProblem("warning", "duplicate", message, *place)


def _answer_faults(item: Item, place: RowPlace) -> Iterator[LintProblem]:
    if item.expected_answer and all(map(too_long, item.expected_answer)):
        message = (
            f"{_expects(item)} is over {MAX_ANSWER_WORDS} words, so a right reply in other words "
            "may not match. Keep the key phrase, or score with a judge."
        )
        yield LintProblem("warning", "long-answer", message, *place)
    if item.must_refuse and item.key_points:
        message = f"{_quoted(item.query)} has key points and no answer, so it must be refused."
        yield LintProblem("error", "refusal-with-key-points", f"{message} Give its answer.", *place)


def _near_miss_faults(item: Item, place: RowPlace) -> Iterator[LintProblem]:
    for miss in item.near_misses:
        if miss.expected_answer is UNSET or same_answer(item, miss):
            message = (
                f"The near miss {_quoted(miss.query)} needs an answer that differs from its "
                "item's, or a false cache hit cannot be seen."
            )
            yield LintProblem("warning", "near-miss", message, *place)


def _source_faults(item: Item, place: RowPlace, sources: Sources) -> Iterator[LintProblem]:
    found = {source: sources.documents(source) for source in item.source}
    if absent := [source for source, documents in found.items() if not documents]:
        message = f"The corpus has no {', '.join(map(_quoted, absent))}. Correct the source."
        yield LintProblem("error", "unknown-source", message, *place)
    elif found and (phrases := item.expected_answer) and wording(phrases[0]) not in _YES_OR_NO:
        texts = [f"{one.title}\n{one.text}" for documents in found.values() for one in documents]
        if not any(contains(text, phrases) or match(phrases, text).found for text in texts):
            message = (
                f"{_expects(item)} is not in {', '.join(map(_quoted, found))}. "
                "Check the answer and the source."
            )
            yield LintProblem("warning", "answer-not-in-source", message, *place)


def contains(text: str, phrases: Sequence[str]) -> bool:
    """Word for word. `match` also accepts a rewording, which is no proof of where it came from."""
    said = f" {' '.join(tokens(text))} "
    return any(f" {' '.join(words)} " in said for words in map(tokens, phrases) if words)


def _mix_faults(items: Sequence[Item]) -> Iterator[LintProblem]:
    answerable = sum(item.answerable for item in items)
    refusals = sum(item.must_refuse for item in items)
    if not answerable + refusals:
        message = "No item has an expected answer, so no answer will be scored."
        yield LintProblem("warning", "unscored", message)
    elif not answerable:
        message = "Every scored item is one to refuse, so a service that never answers is perfect."
        yield LintProblem("warning", "no-answers", message)
    elif refusals * 2 < answerable:
        effect = "will look better than it is" if refusals else "cannot be measured"
        message = (
            f"{refusals:,} of {answerable + refusals:,} scored items are to refuse, which is under "
            f"a third, so the hallucination rate {effect}. "
            f"Add {math.ceil(answerable / 2) - refusals:,} that the service cannot answer."
        )
        yield LintProblem("warning", "few-refusals", message)
    if drafts := sum(item.unreviewed for item in items):
        message = f"Model-drafted and unreviewed: {drafts:,}. Run `goldbench golden accept`."
        yield LintProblem("warning", "unreviewed", message)


def _type_faults(golden: GoldenSet) -> Iterator[LintProblem]:
    counts = Counter(item.query_type for item in golden.items if item.query_type)
    places = {item.query_type: golden.places[item.id] for item in reversed(golden.items)}
    spellings: dict[str, str] = {}
    for label, _ in counts.most_common():
        usual = spellings.setdefault(re.sub("[-_]", "", wording(label)), label)
        if usual != label:
            message = f"The types {_quoted(label)} and {_quoted(usual)} would be reported apart."
            yield LintProblem(
                "warning", "type-spelling", f"{message} Spell them alike.", *places[label]
            )
    answerable = Counter(item.query_type for item in golden.items if not item.must_refuse)
    for top, count in answerable.most_common(1):
        if top and count > LOPSIDED_SHARE * answerable.total():
            message = (
                f"The query types are lopsided: {count:,} of the {answerable.total():,} items to "
                f"answer are {_quoted(top)}, so the totals say little about other kinds."
            )
            yield LintProblem("warning", "lopsided", message)
    if few := [f"{_quoted(label)} ({n})" for label, n in counts.items() if n < FEW_OF_A_TYPE]:
        shown = ", ".join(few[:8]) + (", ..." if len(few) > 8 else "")
        message = (
            f"Types with under {FEW_OF_A_TYPE} items, too few for figures of their own: {shown}."
        )
        yield LintProblem("warning", "small-types", message)


def _widths(items: Sequence[Item]) -> list[ExpectedInterval]:
    answerable = sum(item.answerable for item in items)
    refusals = sum(item.must_refuse for item in items)
    cases = [
        ("accuracy", answerable + refusals, 0.8),
        ("faithfulness", answerable, 0.9),
        ("hallucination_rate", answerable if refusals else 0, 0.05),
        ("false_answer_rate", refusals, 0.1),
    ]
    return [ExpectedInterval(name, n, share, wilson(share * n, n)) for name, n, share in cases if n]
