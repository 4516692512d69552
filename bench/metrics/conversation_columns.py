"""What the counted turns show of their conversations as wholes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.golden.canary import code_of, codes_in
from bench.golden.conversations import conversations
from bench.golden.item import Item
from bench.metrics.table import Array, RequestTable
from bench.scoring.stage import Scored
from bench.store.record import Record

NO_VERDICT = -1  # on a conversation: no turn was wrong, but one is unscored


def turn_figures(record: Record) -> dict[str, float] | None:
    """The named columns that one record can fill alone."""
    figures: dict[str, float] = {}
    if record.session_open_ms is not None:
        figures["session_open_ms"] = record.session_open_ms
    if record.conversation:
        figures["abandoned_turns"] = record.turns - record.turn if record.reply.error else 0
        if record.canary and (record.reply.error or record.turn == record.turns):
            own = code_of(record.conversation) in codes_in(record.reply.answer)
            figures["memory_rate"] = own and not record.reply.error
    return figures or None


@dataclass
class _Started:
    row: int  # of its first turn, which carries the verdict on all of it
    wrong: bool = False
    unscored: bool = False


class ConversationVerdicts:
    """One that the warm-up began, or the load's end cut off, gets no verdict."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._started: dict[str, _Started] = {}
        self._rows: list[int] = []
        self._verdicts: list[float] = []
        self._any = False

    def add(self, rows: Sequence[Scored], first_row: int) -> None:
        for number, row in enumerate(rows, first_row):
            record = row.record
            if record.conversation is None or record.canary:
                continue
            self._any = True
            if record.turn == 1:
                self._started[record.conversation] = _Started(number)
            if not (started := self._started.get(record.conversation)):
                continue
            if row.score:
                started.wrong |= row.score.correct is False
                started.unscored |= "correct" in row.score.unscored
            if record.reply.error or record.turn == record.turns:
                del self._started[record.conversation]
                wrong = started.wrong or record.reply.error is not None
                self._rows.append(started.row)
                self._verdicts.append(0 if wrong else NO_VERDICT if started.unscored else 1)

    def add_to(self, table: RequestTable) -> Array | None:
        """Adds their column, and returns each item's conversation as a number, if any was asked."""
        if not self._any:
            return None
        scripts = conversations(self._items)
        numbers = {item.id: number for number, turns in enumerate(scripts) for item in turns}
        units = np.array([numbers[item.id] for item in self._items])
        expecting = [any(i.answerable or i.must_refuse for i in turns) for turns in scripts]

        column = np.where(table["unscored"], NO_VERDICT, table["right"]).astype(np.float16)
        column[~(np.isnan(table["turn"]) & (table["answerable"] | table["must_refuse"]))] = np.nan
        column[self._rows] = self._verdicts
        column[~np.array(expecting)[units[table["question"]]]] = np.nan
        table.named_columns["conversation_accuracy"] = column
        return units
