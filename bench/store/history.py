"""What had been said in a record's conversation before it. Only the earlier records hold that."""

from collections.abc import Mapping

from bench.golden.conversations import History, Turn
from bench.golden.item import Item
from bench.store.record import Record


class Histories:
    """Takes a trial's records in order, and remembers only the conversations that go on."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self._items = items
        self._so_far: dict[str, History] = {}

    def before(self, record: Record) -> History:
        if record.conversation is None:
            return ()
        history = self._so_far.pop(record.conversation, ())
        if record.turn < record.turns and not record.reply.error:
            query = record.query or self._items[record.item or ""].query
            self._so_far[record.conversation] = (*history, Turn(query, record.reply.answer))
        return history
