"""Items that share a `conversation` are its turns."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from bench.golden.item import Item


class Turn(Struct, frozen=True):
    query: str
    answer: str  # the service's own


History = tuple[Turn, ...]


class FollowUp(Item, frozen=True, kw_only=True):
    """An item as a scorer gets it, when something had been said before it was asked."""

    history: History


def after(history: History, item: Item) -> Item:
    return FollowUp(**asdict(item), history=history) if history else item


def history_of(item: Item) -> History:
    return item.history if isinstance(item, FollowUp) else ()


class BrokenConversation(Exception):
    def __init__(self, problem: str, index: int) -> None:
        super().__init__(problem)
        self.index = index  # of the item at fault


def conversations(items: Iterable[Item]) -> list[tuple[Item, ...]]:
    """Each conversation's turns in order. An item with no `conversation` is one of a single turn.

    The conversations come in the order of their first rows.
    """
    groups: dict[str | int, list[Item]] = {}
    for index, item in enumerate(items):
        groups.setdefault(item.conversation or index, []).append(item)
    return [tuple(sorted(turns, key=lambda item: item.turn or 0)) for turns in groups.values()]


def unnamed_turns(items: Sequence[Item]) -> list[int]:
    """The indexes of the likely follow-ups, if a sheet names each conversation just once."""
    named = [index for index, item in enumerate(items) if item.conversation]
    if not named or len({items[index].conversation for index in named}) < len(named):
        return []
    return [index for index in range(named[0], len(items)) if not items[index].conversation]


def number_turns(items: Sequence[Item]) -> list[Item]:
    """The same items, with each conversation's turns numbered 1, 2, 3 and so on.

    A file may count from 0 or from 1, or leave the order to its rows.
    """
    first = 0 if any(item.turn == 0 for item in items if item.conversation) else 1
    numbered = list(items)
    groups: dict[str, list[int]] = {}
    for index, item in enumerate(items):
        if item.conversation:
            groups.setdefault(item.conversation, []).append(index)
        elif item.turn is not None and item.turn > first:
            problem = f"turn {item.turn} has no conversation. Name it in each of its rows."
            raise BrokenConversation(problem, index)
        elif item.turn is not None:
            numbered[index] = replace(item, turn=None)
    for name, indexes in groups.items():
        if any(items[index].turn is not None for index in indexes):
            indexes.sort(key=lambda index: items[index].turn or 0)
            for due, index in enumerate(indexes, first):
                if problem := _turn_fault(name, items[index].turn, due):
                    raise BrokenConversation(problem, index)
        for turn, index in enumerate(indexes, 1):
            extra = {"conversation": name, "turn": turn} | items[index].extra
            numbered[index] = replace(items[index], turn=turn, extra=extra)
    return numbered


def _turn_fault(name: str, turn: int | None, due: int) -> str:
    if turn is None:
        return f"this row of conversation {name!r} has no turn. Number all of its rows, or none."
    if turn < due:
        return f"conversation {name!r} has turn {turn} twice. Renumber or remove one."
    if turn > due:
        return (
            f"conversation {name!r} has turn {turn} but no turn {due}. "
            "Add the missing turn, or renumber the rest."
        )
    return ""
