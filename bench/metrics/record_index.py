"""A quick first look at the records: when each text was first asked, and how many count."""

import math
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from bench.errors import BadInput
from bench.golden.item import Item
from bench.store.record import Phase
from bench.store.reply import OUR_FAULTS, ErrorKind


class _Sending(Struct, gc=False):
    sent: float = 0.0
    error: ErrorKind | None = None


class RecordHeader(Struct, gc=False):
    """The part of a record that the index reads."""

    phase: Phase
    reply: _Sending
    item: str | None = None
    query: str | None = None


class RecordIndex:
    def __init__(self) -> None:
        self.first_asked: dict[str, float] = {}
        self.sent: dict[int, Counter[Phase]] = {}  # by trial number
        self.repeats_within: dict[int, int] = {}  # counted asks that the trial itself repeated

    def add(
        self, trial: int, batches: Iterable[list[RecordHeader]], items: dict[str, Item]
    ) -> None:
        earliest: dict[str, tuple[float, Phase]] = {}
        phases = self.sent[trial] = Counter()
        for batch in batches:
            sent = [header for header in batch if header.reply.error not in OUR_FAULTS]
            phases.update([header.phase for header in sent])
            for header in sent:
                if not (header.query or header.item in items):
                    raise BadInput(
                        f"the records ask about '{header.item}', which the run's copy of the "
                        "golden set lacks. Put that item back."
                    )
                text = header.query or items[header.item or ""].query
                if text not in earliest or header.reply.sent < earliest[text][0]:
                    earliest[text] = header.reply.sent, header.phase
        firsts = sum(phase == "load" for _, phase in earliest.values())
        self.repeats_within[trial] = phases["load"] - firsts
        for text, (time, _) in earliest.items():
            self.first_asked[text] = min(time, self.first_asked.get(text, math.inf))


def by_id(items: Iterable[Item]) -> dict[str, Item]:
    return {each.id: each for item in items for each in (item, *item.near_misses)}
