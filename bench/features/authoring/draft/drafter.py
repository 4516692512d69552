"""Golden items drafted by a model, checked against the corpus, and marked as drafts."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from bench.features.authoring.draft import prompts
from bench.features.authoring.draft.accept import DRAFTED_PARAPHRASES
from bench.features.authoring.draft.model import DraftModel
from bench.features.authoring.draft.passages import Passages, cut, terms
from bench.features.authoring.lint import Sources, contains, same_answer, too_long
from bench.golden.corpus import Document
from bench.golden.item import Item
from bench.golden.lookup import wording
from bench.text.sentences import split_sentences

ROUNDS = 3  # each asks again for as many as are still missing
NEAREST = 4  # passages that a question to refuse is checked against
MAX_QUESTION_CHARS = 500

_LEANS_ON_PASSAGE = re.compile(
    r"\b(the|this|these|both|first|second) (given |provided )?(passage|excerpt)s?\b|"
    r"\b(according to|in) th(e|is) text\b|"
    r"上文|本文|这段|该段|上述(段落|材料|文)|根据(段落|材料|文)",
    re.IGNORECASE,
)


class Drafter:
    def __init__(self, writer: DraftModel, corpus: Sequence[Document]) -> None:
        self.writer = writer
        self.passages, self.sources = Passages(corpus), Sources(corpus)
        self.dropped: Counter[str] = Counter()  # candidates, by what was wrong with them
        self._asked: set[str] = set()

    def new_items(self, count: int, seed: int) -> list[Item]:
        """A third to refuse; of the rest, a third that need two passages."""
        refusals = math.ceil(count / 3) if count > 1 else 0
        hops = (count - refusals) // 3
        wanted = Counter(single_hop=count - refusals - hops, multi_hop=hops, unanswerable=refusals)
        spread = self.passages.spread(seed)
        turns: Counter[tuple[str, Document]] = Counter()
        items: list[Item] = []
        for _ in range(ROUNDS):
            tasks = []
            for kind in list(wanted.elements()):
                shown = [next(spread)]
                if kind == "multi_hop" and (partner := self.passages.partner(shown[0])):
                    shown.append(partner)
                elif kind == "multi_hop":
                    wanted.update(multi_hop=-1, single_hop=1)
                    kind = "single_hop"
                tasks.append(
                    (kind, shown, prompts.new_question(kind, shown, turns[kind, shown[0]]))
                )
                turns[kind, shown[0]] += 1
            replies = self.writer.ask([prompt for *_, prompt in tasks])
            found = [
                item
                for (kind, shown, _), reply in zip(tasks, replies, strict=True)
                if (item := self._candidate(reply, kind, shown))
            ]
            kept = self._confirmed(found)
            wanted.subtract(item.query_type for item in kept if item.query_type)
            items += kept
            if self.writer.stopped:
                break
        return items

    def with_paraphrases(self, items: Sequence[Item], count: int) -> list[Item]:
        """Brings each item up to `count` other wordings."""
        self._remember(items)
        short = [item for item in items if len(item.paraphrases) < count]
        replies = self.writer.ask([prompts.paraphrases(item, count) for item in short])
        changed = {}
        for item, reply in zip(short, replies, strict=True):
            added: list[str] = []
            for text in self._listed(reply, "paraphrases"):
                if len(item.paraphrases) + len(added) == count:
                    break
                if fault := _changed_numbers(item.query, text) or self._question_fault(text):
                    self.dropped[fault] += 1
                else:
                    added.append(text.strip())
                    self._asked.add(wording(text))
            if added:
                changed[item.id] = self._reworded(item, added)
        return [changed.get(item.id, item) for item in items]

    def with_near_misses(self, items: Sequence[Item], count: int) -> list[Item]:
        """Brings each item that has an answer up to `count` look-alikes with another."""
        self._remember(items)
        short = [(i, self._about(i)) for i in items if i.answerable and len(i.near_misses) < count]
        replies = self.writer.ask([prompts.near_misses(*task, count) for task in short])
        found: dict[str, list[Item]] = {}
        for (item, shown), reply in zip(short, replies, strict=True):
            misses = found[item.id] = []
            for entry in self._listed(reply, "near_misses")[: count - len(item.near_misses)]:
                entry = entry if isinstance(entry, dict) else {}
                kind = "unanswerable" if entry.get("answer", "") is None else "single_hop"
                if miss := self._candidate(entry, kind, shown):
                    if same_answer(item, miss):
                        self.dropped["the near miss has its item's answer"] += 1
                    else:
                        misses.append(miss)
        kept = {miss.query for miss in self._confirmed([m for ms in found.values() for m in ms])}
        added = {name: tuple(m for m in ms if m.query in kept) for name, ms in found.items()}
        return [replace(i, near_misses=i.near_misses + added.get(i.id, ())) for i in items]

    def _remember(self, items: Sequence[Item]) -> None:
        for one in (one for item in items for one in (item, *item.near_misses)):
            self._asked.update(map(wording, (one.query, *one.paraphrases)))

    def _reworded(self, item: Item, added: list[str]) -> Item:
        extra = item.extra
        if item.drafted_by is None or DRAFTED_PARAPHRASES in extra:
            extra = extra | {DRAFTED_PARAPHRASES: [*extra.get(DRAFTED_PARAPHRASES, ()), *added]}
        wordings = (*item.paraphrases, *added)
        model = item.drafted_by or self.writer.model
        return replace(item, paraphrases=wordings, drafted_by=model, extra=extra)

    def _about(self, item: Item) -> list[Document]:
        """The passages of the item's sources that hold its answer, then others like them."""
        own = [p for s in item.source for whole in self.sources.documents(s) for p in cut(whole)]
        holding = [one for one in own if contains(one.text, item.expected_answer or ())]
        return list(dict.fromkeys([*holding[:2], *self.passages.nearest(item.query, 3)]))[:3]

    def _listed(self, reply: dict[str, Any] | None, name: str) -> list[Any]:
        if reply is not None and isinstance(entries := reply.get(name), list):
            return entries
        self.dropped["no reply" if reply is None else "not the JSON that was asked for"] += 1
        return []

    def _question_fault(self, question: Any) -> str | None:
        if not isinstance(question, str) or not re.search(r"\w", question):
            return "not the JSON that was asked for"
        if len(question) > MAX_QUESTION_CHARS:
            return "the question is too long"
        if _LEANS_ON_PASSAGE.search(question):
            return "the question makes sense only beside its passage"
        return "the question is a repeat" if wording(question) in self._asked else None

    def _candidate(
        self, reply: dict[str, Any] | None, kind: str, shown: Sequence[Document]
    ) -> Item | None:
        fields = reply or {}
        question, answer = fields.get("question", ""), fields.get("answer")
        answer = str(answer).strip() if isinstance(answer, str | int | float) else ""
        fault = "no reply" if reply is None else self._question_fault(question)
        if not fault and kind != "unanswerable":
            fault = _answer_fault(question, answer, shown)
        if fault:
            self.dropped[fault] += 1
            return None
        self._asked.add(wording(question))
        item = Item(id="", query=question.strip(), query_type=kind, drafted_by=self.writer.model)
        if kind == "unanswerable":
            return replace(item, expected_answer=None)
        if kind == "single_hop":
            shown = [next(one for one in shown if contains(one.text, [answer]))]
        return replace(
            item,
            expected_answer=(answer,),
            source=tuple(dict.fromkeys(one.id for one in shown)),
            extra={"evidence": [_evidence(one, question, answer) for one in shown]},
        )

    def _confirmed(self, items: list[Item]) -> list[Item]:
        """Drops questions to refuse that some other part of the corpus answers after all."""
        doubted = [item.query for item in items if item.must_refuse]
        asked = [
            prompts.is_answered(text, self.passages.nearest(text, NEAREST)) for text in doubted
        ]
        wrong = set()
        for question, reply in zip(doubted, self.writer.ask(asked), strict=True):
            if (answered := (reply or {}).get("answered")) is not False:
                wrong.add(question)
                why = "the corpus answers it" if answered is True else "that could not be checked"
                self.dropped[f"meant to be refused, but {why}"] += 1
        return [item for item in items if item.query not in wrong]


def _changed_numbers(question: str, paraphrase: Any) -> str | None:
    same = set(re.findall(r"\d+", question)) == set(re.findall(r"\d+", str(paraphrase)))
    return None if same else "the paraphrase changes a number"


def _answer_fault(question: str, answer: str, shown: Sequence[Document]) -> str | None:
    if not re.search(r"\w", answer):
        return "not the JSON that was asked for"
    if too_long(answer):
        return "the answer is too long to match"
    if not any(contains(one.text, [answer]) for one in shown):
        return "the answer is not in its evidence"
    return "the question gives its answer away" if contains(question, [answer]) else None


def _evidence(passage: Document, question: str, answer: str) -> str:
    """The sentence that a reviewer should read: it holds the answer, if this passage does."""
    parts = split_sentences(passage.text)
    if contains(passage.text, [answer]):
        parts = [part for part in parts if contains(part, [answer])] or [passage.text]
    asked = terms(question)
    return max(parts, key=lambda part: len(terms(part) & asked)).strip()
