"""What the counted turns show of their conversations as wholes."""

from array import array
from collections.abc import Sequence

import numpy as np

from bench.golden.canary import code_of, codes_in
from bench.golden.conversations import conversations
from bench.golden.item import Item
from bench.metrics.table import Array, RequestTable
from bench.scoring.scored import Scored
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


class ConversationVerdicts:
    """A conversation's verdict stands in the row of its first turn.

    One that the warm-up began, or the load's end cut off, gets none.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._under_way: dict[str, list[int]] = {}  # the rows of each one's turns so far
        self._rows, self._first_rows = array("q"), array("q")  # for each turn of those that ended
        self._any = False

    def add(self, rows: Sequence[Scored], first_row: int) -> None:
        for number, row in enumerate(rows, first_row):
            record = row.record
            if record.conversation is None or record.canary:
                continue
            self._any = True
            if record.turn == 1:
                self._under_way[record.conversation] = []
            if (turns := self._under_way.get(record.conversation)) is None:
                continue
            turns.append(number)
            if record.reply.error or record.turn == record.turns:
                del self._under_way[record.conversation]
                self._rows.extend(turns)
                self._first_rows.extend([turns[0]] * len(turns))

    def add_to(self, table: RequestTable) -> Array | None:
        """Adds their columns, and returns each item's conversation as a number, if any is asked."""
        if not self._any:
            return None
        scripts = conversations(self._items)
        numbers = {item.id: number for number, turns in enumerate(scripts) for item in turns}
        units = np.array([numbers[item.id] for item in self._items])
        expecting = [any(i.answerable or i.must_refuse for i in turns) for turns in scripts]

        expected = table["answerable"] | table["must_refuse"]
        alone = np.flatnonzero(np.isnan(table["turn"]) & expected)
        rows, first = np.append(alone, self._rows), np.append(alone, self._first_rows)

        def total(values: Array) -> Array:
            return np.bincount(first, values[rows], len(table))

        failed = ~table["ok"] | (table["tools_right"] == 0)
        wrong = failed | (table.graded & ~table["right"])
        any_wrong, any_unscored = total(wrong) > 0, total(expected & table["unscored"]) > 0
        counted = (total(np.ones(len(table))) > 0) & np.array(expecting)[units[table["question"]]]
        verdicts = np.select([~counted, any_wrong, any_unscored], [np.nan, 0, NO_VERDICT], 1)
        table.named_columns["conversation_accuracy"] = verdicts.astype(np.float16)

        # One overturned turn spoils a right conversation. A wrong one needs all its wrong turns
        # overturned, which is no likelier than the least doubtful of them.
        doubt = np.where(failed, 0, _doubt(table))
        least = np.ones(len(table))
        np.minimum.at(least, first, np.where(wrong, doubt, 1)[rows])
        overturned = np.select([verdicts == 1, verdicts == 0], [np.fmin(total(doubt), 1), least])
        table.columns["conversation_doubt"] = overturned.astype(np.float32)
        return units


def _doubt(table: RequestTable) -> Array:
    """The chance that people would call a right turn wrong, or a wrong one right."""
    refusal_decides = table["right"] | table["must_refuse"]
    doubt: Array = np.fmax(table["doubt"], table["refusal_doubt"] * refusal_decides)
    return doubt
