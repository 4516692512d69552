"""Scores answers that were made elsewhere."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from bench.errors import BadInput
from bench.files.decoding import read_text
from bench.files.rows import FileRow, json_tree, jsonl_text_rows, unfenced
from bench.golden.item import Item
from bench.metrics.builder import TableBuilder
from bench.metrics.measure import measure_quality
from bench.metrics.record_index import by_id
from bench.results.configuration import confidence_curve
from bench.results.verdict import golden_notices
from bench.scenario.scoring import Scoring
from bench.scoring.cascade import Scorer
from bench.scoring.factory import make_scorer
from bench.scoring.stage import Scored, score_records
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Cause
from bench.store.summary import MetricSet, Notice, RiskCoverage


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


@dataclass(frozen=True)
class Scores:
    figures: MetricSet
    items: list[ItemResult]  # one for each answer, in order
    warnings: list[Notice]
    risk_coverage: RiskCoverage | None

    def as_json(self) -> dict[str, Any]:
        extra = {"warnings": self.warnings, "risk_coverage": self.risk_coverage}
        return {**msgspec.to_builtins(self.figures), **msgspec.to_builtins(extra)}


def score_answers(
    items: list[Item],
    answers: str | Path | Iterable[Mapping[str, Any]],
    settings: Scoring,
    folder: str = ".",
) -> Scores:
    scorer = make_scorer(settings, folder)
    if isinstance(answers, str | Path):
        records = _read_answers(_file_rows(answers), items, str(answers))
    else:
        records = _read_answers(enumerate(answers, 1), items, "answers")
    return score_replies(items, records, scorer, settings.max_hallucination_rate)


def score_replies(
    items: list[Item], records: list[Record], scorer: Scorer, max_hallucination_rate: float | None
) -> Scores:
    rows = score_records(records, by_id(items), scorer)
    builder = TableBuilder(items, len(rows), first_asked={})
    builder.add(rows)
    table = builder.finish()
    warnings = list(golden_notices(items))
    if absent := len(items) - len({record.item for record in records}):
        message = f"{absent:,} of {len(items):,} questions have no answer, and are left out."
        warnings.append(Notice("part_of_set", message))
    if failed := sum(record.reply.error is not None for record in records):
        message = (
            f"{failed:,} of {len(records):,} answers are empty or errors. They count as "
            "refusals, but never as right."
        )
        warnings.append(Notice("failed_answers", message))
    if unscored := (figures := measure_quality(table)).unscored.get("accuracy"):
        message = f"The scorer reached no verdict on {unscored:,} of {len(records):,} answers."
        warnings.append(Notice("unscored", message))
    curve = confidence_curve(table, max_hallucination_rate)
    return Scores(figures, _item_results(rows), warnings, curve)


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
        )
        for row in rows
        if (item := row.item) and (score := row.score)
    ]


def _file_rows(path: str | Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """JSONL, or one JSON array."""
    text = unfenced(read_text(path))
    if not text.lstrip().startswith("["):
        yield from jsonl_text_rows(text, path)
        return
    for number, row in enumerate(json_tree(text, path), 1):
        if not isinstance(row, FileRow):
            raise BadInput(f'entry {number} is not like {{"id": "w1", "answer": "..."}}.', path)
        yield row.line, row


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
            answer = msgspec.convert(
                {k.strip().lower(): v for k, v in row.items()}, _Answer, strict=False
            )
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
        context_ids=None if ids is None else tuple(map(str, ids)),
        confidence=answer.confidence,
    )
