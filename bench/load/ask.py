"""One request to be sent: a question, and its place in a conversation."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bench.golden.item import Item
from bench.store.record import Phase
from bench.targets.target import Question


class Ask(Struct, frozen=True, gc=False):
    """A question, and what its record says of it."""

    phase: Phase
    question: Question
    item: str | None
    query: str | None
    primed: str | None
    turn: int = 1
    turns: int = 1
    canary: bool = False
    later: tuple["Ask", ...] = ()  # the turns that are to follow it

    def next_turn(self, answer: str) -> "Ask":
        """The follow-up, once this turn has had its answer."""
        following = self.later[0]
        question = following.question.following(self.question, answer)
        return replace(
            following, phase=self.phase, question=question, turn=self.turn + 1, later=self.later[1:]
        )

    def cut_to(self, turns: float) -> "Ask":
        """With at most so many turns to be asked, this one included."""
        if len(self.later) < turns:
            return self
        return replace(self, later=self.later[: int(turns) - 1])


def ask_for(
    phase: Phase,
    item: Item | None,
    text: str,
    primed: str | None = None,
    *,
    stream: bool,
    bypass: bool = False,
) -> Ask:
    question = Question(text, item, stream, bypass, exact=phase == "exact")
    if item is None:
        return Ask(phase, question, None, text, primed)
    return Ask(phase, question, item.id, None if text == item.query else text, primed)


def conversation_of(
    phase: Phase, turns: Sequence[Item], *, stream: bool, bypass: bool = False
) -> Ask:
    """The first turn, with the others to follow it."""
    first, *later = (
        replace(ask_for(phase, item, item.query, stream=stream, bypass=bypass), turns=len(turns))
        for item in turns
    )
    return replace(first, later=tuple(later))
