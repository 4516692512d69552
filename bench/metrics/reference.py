"""Does load make it wrong? Each reply is paired with the same question's unloaded reply."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from bench.golden.item import Item
from bench.metrics.builder import TableBuilder, is_comparable
from bench.metrics.intervals import student_quantile
from bench.metrics.table import RequestTable
from bench.scoring.scored import Scored
from bench.store.reply import Reply
from bench.store.summary import Flip, FlipKind


def _text(reply: Reply) -> str:
    return " ".join(reply.answer.split())


def _retrieved(reply: Reply) -> int:
    return len(reply.context_ids or reply.contexts or ())


class Reference:
    def __init__(self, uncounted: Sequence[Scored]) -> None:
        self.first, self.again = (
            {row.item.id: row for row in uncounted if row.record.phase == phase and row.item}
            for phase in ("reference", "reference_again")
        )
        self.right = {id for id, row in self.first.items() if row.right}
        self._asked_for = {
            _text(row.record.reply): row.item.query
            for row in self.first.values()
            if row.item and row.score and not row.score.refused
        }
        self._flips: dict[tuple[str, FlipKind], Flip] = {}
        self._asked: Counter[str] = Counter()
        self._same_text: dict[str, bool] = {}

    def add(self, rows: Sequence[Scored]) -> None:
        for row in rows if self.first else ():
            if not (row.item and (base := self.first.get(row.item.id)) and is_comparable(row)):
                continue
            id, reply, unloaded = row.item.id, row.record.reply, base.record.reply
            self._asked[id] += 1
            if not (reply.error or unloaded.error or self._same_text.get(id)):
                self._same_text[id] = _text(reply) == _text(unloaded)
            if base.right and row.score and row.score.correct is False:
                how = self._how(reply, unloaded, row.score.refused)
                if (id, how) not in self._flips:
                    expected = row.item.expected_answer
                    self._flips[id, how] = Flip(
                        id=id,
                        query=row.item.query,
                        how=how,
                        expected=expected if isinstance(expected, tuple | None) else (),
                        refused=row.score.refused and not reply.error,
                        count=0,
                        asked=0,
                        unloaded=unloaded.answer,
                        loaded=reply.answer or reply.detail or "",
                        answer_to=self._asked_for[_text(reply)] if how == "other_answer" else None,
                        history=row.history,
                    )
                self._flips[id, how].count += 1

    def _how(self, reply: Reply, unloaded: Reply, refused: bool) -> FlipKind:
        text, whole = _text(reply), _text(unloaded)
        if reply.error:
            return "cut_short" if reply.error == "truncated" else "failed"
        if _retrieved(reply) < _retrieved(unloaded):
            return "contexts_lost"
        if refused:
            return "refused"
        if reply.cut_short or (text != whole and whole.startswith(text)):
            return "cut_short"
        return "other_answer" if text != whole and text in self._asked_for else "wrong"

    def unloaded_table(self, items: list[Item]) -> RequestTable:
        builder = TableBuilder(items, len(self.first), first_asked={})
        builder.add(list(self.first.values()))
        return builder.finish()

    def flips(self) -> list[Flip]:
        for flip in self._flips.values():
            flip.asked = self._asked[flip.id]
        return sorted(self._flips.values(), key=lambda flip: (-flip.count, flip.id))

    def wrong_when_asked_again(self) -> dict[str, bool]:
        """By id, for the questions that were right in the first unloaded pass."""
        return {
            id: not row.right
            for id, row in self.again.items()
            if id in self.right and row.score and row.score.correct is not None
        }

    def by_conversation(self, by_id: Mapping[str, float]) -> list[list[float]]:
        groups = defaultdict(list)
        for id, value in by_id.items():
            groups[self.first[id].record.conversation or id].append(value)
        return list(groups.values())

    def beyond_noise(self) -> bool | None:
        """A paired test over questions: is each wrong more often under load than unloaded?"""
        slipped = self.wrong_when_asked_again()
        flipped: Counter[str] = Counter()
        for flip in self._flips.values():
            flipped[flip.id] += flip.count
        by_id = {
            id: flipped[id] / n - slipped[id] for id, n in self._asked.items() if id in slipped
        }
        excess = np.array([np.mean(turns) for turns in self.by_conversation(by_id)])
        if len(excess) < 2:
            return None
        error = float(excess.std(ddof=1)) / math.sqrt(len(excess))
        return float(excess.mean()) > student_quantile(0.025, len(excess) - 1) * error

    def stream_differs(self) -> list[str]:
        """Only where both unloaded passes agree can a difference be put down to the stream."""
        return sorted(
            id
            for id, same in self._same_text.items()
            if not same
            and id in self.again
            and _text(self.again[id].record.reply) == _text(self.first[id].record.reply)
        )
