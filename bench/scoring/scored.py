"""A record with its score."""

import hashlib

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bench.golden.conversations import History
from bench.golden.item import Item
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Score
from bench.text.language import _


class Draw(Struct, gc=False):
    """A request's part in a random sample of distinct replies that got better verdicts."""

    weight: float  # one over its chance to be drawn, or 0 if it was not drawn
    before: Score  # without the better verdict
    reply: int = 0  # equal for the requests that got one drawn reply; of at most 53 bits


class Scored(Struct, gc=False):
    record: Record
    item: Item | None  # None for a question that the golden set lacks
    score: Score | None = None
    changed: bool = False  # asked after the data behind its answer had changed
    stale: bool = False
    sample: Draw | None = None  # for a judge or a function; None if it could not be drawn
    review: Draw | None = None  # for people
    history: History = ()  # of its conversation

    @property
    def right(self) -> bool:
        return bool(self.score and self.score.correct)

    def apply_update(self, updated: "Scored", updated_at: float, repeats_old: bool) -> None:
        """After the data changed, only the new answer is right. While it was changing, either is.

        `updated` is the same record, scored against the new answer. `repeats_old` says that its
        text is one from before the change, which is stale even if it was never right.
        """
        assert updated.score
        self.changed = self.record.reply.sent >= updated_at
        was_right = self.right
        self.stale = self.changed and (was_right or repeats_old) and updated.score.correct is False
        if self.changed or not self.right:
            self.item, self.score, self.review = updated.item, updated.score, updated.review
        if self.stale:
            why = _("Stale: it was given before the data changed.")
            if was_right:
                why = _("Stale: it was right before the data changed.")
            self.score = replace(updated.score, reason=f"{why} {updated.score.reason}")


def item_digest(item: Item) -> bytes:
    return hashlib.sha256(msgspec.json.encode(item, order="sorted")).digest()


def reply_key(item: bytes, reply: Reply, history: History = ()) -> int:
    """A positive number of 63 bits, equal for replies to one item that a scorer cannot tell apart.

    `item` is its digest. A field of `Reply` that a scorer reads must be listed here.
    """
    said = (reply.answer, reply.refused, reply.cut_short, reply.contexts, reply.context_ids)
    calls = [(call.name, call.arguments) for call in reply.tool_calls or ()]
    content = msgspec.msgpack.encode((item, said, calls, reply.error, reply.detail))
    if reply.masked:
        content += b"masked"
    if history:
        content += msgspec.msgpack.encode(history)
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1
