"""A record with its score."""

import hashlib
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bench.golden.item import Item
from bench.scoring.cascade import Scorer
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Score


class Scored(Struct, gc=False):
    record: Record
    item: Item | None  # None for a question that the golden set lacks
    score: Score | None = None
    changed: bool = False  # asked after the data behind its answer had changed
    stale: bool = False

    @property
    def right(self) -> bool:
        return bool(self.score and self.score.correct)

    def apply_update(self, item: Item, score: Score, updated_at: float) -> None:
        """After the data changed, only the new answer is right. While it was changing, either is.

        `item` expects the new answer, and `score` is the reply's against that.
        """
        self.changed = self.record.reply.sent >= updated_at
        self.stale = self.changed and self.right and score.correct is False
        if self.stale:
            reason = f"Stale: it was right before the data changed. {score.reason}"
            score = replace(score, reason=reason)
        if self.changed or not self.right:
            self.item, self.score = item, score


def item_digest(item: Item) -> bytes:
    return hashlib.sha256(msgspec.json.encode(item, order="sorted")).digest()


def reply_key(item: bytes, reply: Reply) -> int:
    """A positive number of 63 bits, equal for replies to one item that a scorer cannot tell apart.

    `item` is its digest. A field of `Reply` that a scorer reads must be listed here.
    """
    said = (reply.answer, reply.refused, reply.cut_short, reply.contexts, reply.context_ids)
    calls = [(call.name, call.arguments) for call in reply.tool_calls or ()]
    content = msgspec.msgpack.encode((item, said, calls, reply.error, reply.detail))
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def score_records(
    records: Sequence[Record], items: Mapping[str, Item], scorer: Scorer
) -> list[Scored]:
    """Scores records that are all in memory, each distinct reply once."""
    pairs = [(items[record.item or ""], record.reply) for record in records]
    keys = [reply_key(item_digest(item), reply) for item, reply in pairs]
    distinct = dict(zip(keys, pairs, strict=True))
    scores = dict(zip(distinct, scorer.score(list(distinct.values())), strict=True))
    return [
        Scored(record, distinct[key][0], scores[key])
        for record, key in zip(records, keys, strict=True)
    ]
