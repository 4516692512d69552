"""Scores answers that were made elsewhere."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.json import Decoder

from bench.errors import BadInput
from bench.files.read import read_rows
from bench.golden import values
from bench.golden.conversations import conversations
from bench.golden.item import Item
from bench.metrics.builder import TableBuilder
from bench.metrics.configuration_data import ScorerTally
from bench.metrics.measure import measure_quality
from bench.metrics.record_index import by_id
from bench.results.configuration import confidence_curve
from bench.results.scorer import scorer_notices
from bench.results.verdict import golden_notices
from bench.runner.replies import Replies
from bench.runner.score_replies import ReplyScorer
from bench.runner.stored_run import say_nothing
from bench.scenario.scoring import Scoring
from bench.scoring.cascade import Scorer
from bench.scoring.factory import make_scorer
from bench.scoring.labels import read_labels
from bench.scoring.people import People
from bench.scoring.pool import ScoringPool
from bench.scoring.scored import Scored
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Cause, Decider, ScorerUsage
from bench.store.score_files import ScoreLine
from bench.store.summary import MetricSet, Notice, RiskCoverage

_BATCH = 100  # answers; progress moves in such steps


class _Answer(Struct):
    id: str | int | None = None
    query: str | None = None
    answer: str | bool | int | float | UnsetType | None = UNSET
    contexts: tuple[str, ...] | str | None = None
    context_ids: tuple[str | int, ...] | None = None
    confidence: float | None = None
    refused: bool | None = None
    error: str | bool | None = None


class ItemResult(Struct):
    id: str
    refused: bool
    correct: bool | None
    groundedness: float | None
    reason: str
    cause: Cause | None
    query: str
    answer: str
    sure: bool = True
    decided_by: Decider = "rules"


@dataclass(frozen=True)
class Scores:
    figures: MetricSet
    items: list[ItemResult]  # one for each answer, in order
    warnings: list[Notice]
    risk_coverage: RiskCoverage | None
    scorer_usage: ScorerUsage | None = None  # of a judge or a function

    def as_json(self) -> dict[str, Any]:
        extra = {
            "warnings": self.warnings,
            "risk_coverage": self.risk_coverage,
            "scorer_usage": self.scorer_usage,
        }
        return {**msgspec.to_builtins(self.figures), **msgspec.to_builtins(extra)}


def score_answers(
    items: list[Item],
    answers: str | Path | Iterable[Mapping[str, Any]],
    settings: Scoring,
    folder: str = ".",
    say: Callable[[str], None] = say_nothing,
) -> Scores:
    scorer = make_scorer(settings, folder)
    if isinstance(answers, str | Path):
        records = _read_answers(_file_rows(answers), items, str(answers))
    else:
        records = _read_answers(enumerate(answers, 1), items, "answers")
    _join_turns(records, items)
    return score_replies(items, records, scorer, settings.max_hallucination_rate, say)


def _join_turns(records: list[Record], items: list[Item]) -> None:
    """The first answer to each turn is one conversation, the second answers another, and so on."""
    scripts = {item.id: turns for turns in conversations(items) if turns[1:] for item in turns}
    answered = Counter(record.item for record in records)
    seen: Counter[str] = Counter()
    for record in records:
        if turns := scripts.get(id := record.item or ""):
            seen[id] += 1
            record.conversation = f"{turns[0].conversation} {seen[id]}"
            record.turn = 1 + [item.id for item in turns].index(id)
            # With a turn missing it never reaches its end, and so counts as cut off.
            whole = all(answered[item.id] >= seen[id] for item in turns)
            record.turns = len(turns) + (not whole)


def score_replies(
    items: list[Item],
    records: list[Record],
    scorer: Scorer,
    max_hallucination_rate: float | None,
    say: Callable[[str], None] = say_nothing,
) -> Scores:
    order = sorted(range(len(records)), key=lambda number: records[number].turn)
    in_turn = [records[number] for number in order]
    batches = [in_turn[start : start + _BATCH] for start in range(0, len(in_turn), _BATCH)]
    rows = _scored(Replies(lambda: batches, len(in_turn), by_id(items)), scorer, say)
    builder = TableBuilder(items, len(rows), first_asked={})
    builder.add(rows)
    table = builder.finish()
    warnings = list(golden_notices(items, scorer.settings.refusal_markers))
    if absent := len(items) - len({record.item for record in records}):
        message = f"{absent:,} of {len(items):,} questions have no answer, and are left out."
        warnings.append(Notice("part_of_set", message))
    if failed := sum(record.reply.error is not None for record in records):
        message = (
            f"{failed:,} of {len(records):,} answers are empty or errors. They count as "
            "refusals, but never as right."
        )
        warnings.append(Notice("failed_answers", message))
    figures, tally = measure_quality(table), ScorerTally()
    tally.add(rows)
    warnings += scorer_notices(tally, figures)
    curve = confidence_curve(table, max_hallucination_rate)
    usage = scorer.tier.usage if scorer.tier else None
    as_given = dict(zip(order, rows, strict=True))
    rows = [as_given[number] for number in range(len(rows))]
    return Scores(figures, _item_results(rows), warnings, curve, usage)


def _scored(replies: Replies, scorer: Scorer, say: Callable[[str], None]) -> list[Scored]:
    people = People(read_labels(scorer.settings.labels))
    with closing(ScoringPool()) as pool, closing(ReplyScorer(scorer, (), pool, say)) as by:
        if scorer.tier and scorer.settings.sample:
            by.score_sample([replies], scorer.settings.sample, seed=1)
        else:
            by.score_all([replies])
        lines = chain.from_iterable(map(Decoder(ScoreLine).decode_lines, by.lines(replies)))
        return list(chain.from_iterable(replies.rows(lines, people)))


def _item_results(rows: Sequence[Scored]) -> list[ItemResult]:
    return [
        ItemResult(
            id=item.id,
            refused=score.refused,
            correct=score.correct,
            groundedness=score.groundedness,
            reason=score.reason,
            cause=score.cause,
            query=row.record.query or item.query,
            answer=row.record.reply.answer,
            sure=score.sure,
            decided_by=score.decided_by,
        )
        for row in rows
        if (item := row.item) and (score := row.score)
    ]


def _file_rows(path: str | Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    found = read_rows(path, lambda name: _field_name(name) in _Answer.__struct_fields__)
    for row in found.rows:
        yield row.line, _from_cells(row) if found.cells else row


def _field_name(column: str) -> str:
    name = "_".join(column.lower().split())
    return {"question": "query", "问题": "query", "回答": "answer"}.get(name, name)


def _named(row: Mapping[str, Any]) -> dict[str, Any]:
    """Under our own names. A field that already has one outranks another spelling."""
    return {_field_name(name): value for name, value in row.items()} | dict(row)


def _from_cells(row: Mapping[str, str]) -> dict[str, Any]:
    """In a table, an empty cell is nothing, and a list is JSON or has "|" between its ids."""
    fields: dict[str, Any] = {name: cell or None for name, cell in _named(row).items()}
    if ids := fields.get("context_ids"):
        fields["context_ids"] = values.from_cell("source", ids)
    fields["contexts"] = values.literal(fields.get("contexts"))
    for name in ("refused", "error"):
        if (said := values.yes_or_no(fields.get(name))) is not None:
            fields[name] = said
    return fields


def _read_answers(
    rows: Iterable[tuple[int, Mapping[str, Any]]], items: list[Item], file: str
) -> list[Record]:
    ids = {item.id for item in items}
    asking: dict[str, list[str]] = {}
    for item in items:
        asking.setdefault(" ".join(item.query.split()), []).append(item.id)
    records = []
    for line, row in rows:
        try:
            answer = msgspec.convert(_named(row), _Answer, strict=False)
            records.append(
                Record(phase="load", item=_find(answer, ids, asking), reply=_reply(answer))
            )
        except (ValueError, msgspec.ValidationError) as problem:
            raise BadInput(str(problem), file, line) from None
    if not records:
        raise BadInput('has no answers. Each line is like {"id": "w1", "answer": "..."}.', file)
    return records


def _find(answer: _Answer, ids: set[str], asking: dict[str, list[str]]) -> str:
    found = asking.get(" ".join((answer.query or "").split()), [])
    if answer.id is not None and (id := str(answer.id).strip()) in ids:
        if found and id not in found:  # as when two files number their rows differently
            raise ValueError(
                f"the id is '{id}', but the query is that of item '{found[0]}'. "
                "Correct the ids, or leave them out."
            )
        return id
    if answer.query is None:
        raise ValueError(
            "give the `id` or the `query` that this answers."
            if answer.id is None
            else f"the golden set has no item with the id '{answer.id}'."
        )
    if len(found) != 1:
        problem = (
            "several items have this query: give an `id`" if found else "no item has this query"
        )
        raise ValueError(f"{problem}: '{answer.query[:80]}'.")
    return found[0]


def _reply(answer: _Answer) -> Reply:
    if answer.error:
        return Reply(error="service_error", detail=str(answer.error))
    if answer.answer is UNSET:
        raise ValueError("`answer` is missing.")
    if answer.answer is None or not (text := str(answer.answer)).strip():
        if answer.refused:
            return Reply(refused=True)
        return Reply(error="no_answer", detail="the answer is empty")
    ids = answer.context_ids
    return Reply(
        answer=text,
        refused=answer.refused,
        contexts=(answer.contexts,) if isinstance(answer.contexts, str) else answer.contexts,
        context_ids=None if ids is None else tuple(str(each).strip() for each in ids),
        confidence=answer.confidence if math.isfinite(answer.confidence or 0) else None,
    )
