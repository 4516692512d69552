"""A record with its verdict, judged by what was true when it was asked."""

from collections.abc import Sequence

from msgspec import UNSET, Struct
from msgspec.structs import replace

from bench.golden.item import Item
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Score, Scorer

_REMEMBERED = 50_000  # a service that never repeats itself must not fill the memory


class ScoreStore:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._known: dict[int, Score] = {}

    def score(self, pairs: Sequence[tuple[Item, Reply]]) -> list[Score]:
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        known = self._known
        keys = [
            hash(
                (
                    (item.id, item.expected_answer),
                    (r.answer, r.refused, r.cut_short, r.contexts, r.context_ids),
                    (r.error, r.detail),
                )
            )
            for item, r in pairs
        ]
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}:
            known.update(zip(new, self.scorer.score(list(new.values())), strict=True))
        return [known[key] for key in keys]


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
    records: Sequence[Record], items: dict[str, Item], store: ScoreStore
) -> list[Scored]:
    rows = [Scored(record, items.get(record.item or "")) for record in records]
    scores = iter(store.score([(row.item, row.record.reply) for row in rows if row.item]))
    for row in rows:
        if row.item:
            row.score = next(scores)
    return rows


def apply_update(rows: list[Scored], store: ScoreStore, began: float, finished: float) -> None:
    """After the data changed, only the new answer is right. While it was changing, either is."""
    affected = [
        (row, replace(item, expected_answer=item.updated_answer))
        for row in rows
        if (item := row.item) and item.updated_answer is not UNSET and row.record.reply.end > began
    ]
    scores = store.score([(item, row.record.reply) for row, item in affected])
    for (row, item), score in zip(affected, scores, strict=True):
        row.changed = row.record.reply.sent >= finished
        if row.changed or not row.right:
            row.stale = row.changed and row.right and score.correct is False
            row.item = item
            reason = f"Stale: it was right before the data changed. {score.reason}"
            row.score = replace(score, reason=reason) if row.stale else score
