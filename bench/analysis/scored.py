"""A record with its verdict, judged by what was true when it was asked."""

from collections.abc import Sequence

from msgspec import UNSET, Struct
from msgspec.structs import replace

from bench.analysis.scorebook import ScoreBook
from bench.golden.item import Item
from bench.records.record import Record
from bench.scoring.score import Score


class Scored(Struct, gc=False):
    record: Record
    item: Item | None  # None for a question that the golden set lacks
    score: Score | None = None
    changed: bool = False  # asked after the data behind its answer had changed
    stale: bool = False

    @property
    def right(self) -> bool:
        return bool(self.score and self.score.correct)


def score_records(
    records: Sequence[Record], items: dict[str, Item], book: ScoreBook
) -> list[Scored]:
    rows = [Scored(record, items.get(record.item or "")) for record in records]
    scores = iter(book.score([(row.item, row.record.reply) for row in rows if row.item]))
    for row in rows:
        if row.item:
            row.score = next(scores)
    return rows


def apply_update(rows: list[Scored], book: ScoreBook, began: float, finished: float) -> None:
    """After the data changed, only the new answer is right. While it was changing, either is."""
    affected = [
        (row, replace(item, expected_answer=item.updated_answer))
        for row in rows
        if (item := row.item) and item.updated_answer is not UNSET and row.record.reply.end > began
    ]
    scores = book.score([(item, row.record.reply) for row, item in affected])
    for (row, item), score in zip(affected, scores, strict=True):
        row.changed = row.record.reply.sent >= finished
        if row.changed or not row.right:
            row.stale = row.changed and row.right and score.correct is False
            row.item = item
            reason = f"Stale: it was right before the data changed. {score.reason}"
            row.score = replace(score, reason=reason) if row.stale else score
