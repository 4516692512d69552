"""A first pass over the records: when each text was first asked, and how many count."""

import math
from collections import Counter
from collections.abc import Iterable

from bench.errors import BadInput
from bench.golden.item import Item
from bench.store.record import Phase, Record
from bench.store.reply import OUR_FAULTS


class RecordIndex:
    def __init__(self) -> None:
        self.first_asked: dict[str, float] = {}
        self.sent: dict[int, Counter[Phase]] = {}  # by trial number
        self.repeats_within: dict[int, int] = {}  # counted asks that the trial itself repeated

    def add(self, trial: int, batches: Iterable[list[Record]], items: dict[str, Item]) -> None:
        earliest: dict[str, tuple[float, Phase]] = {}
        phases = self.sent[trial] = Counter()
        unique = 0  # counted requests whose text was written for them alone
        for batch in batches:
            sent = [record for record in batch if record.reply.error not in OUR_FAULTS]
            phases.update([record.phase for record in sent])
            for record in sent:
                item = items.get(record.item or "")
                if not (record.query or item):
                    raise BadInput(
                        f"the records ask about '{record.item}', which the run's copy of the "
                        "golden set lacks. Put that item back."
                    )
                if item and item.synthetic and not record.query:
                    unique += record.phase == "load"
                    continue
                text = record.repeat_key(item.query if item else "")
                if text not in earliest or record.reply.sent < earliest[text][0]:
                    earliest[text] = record.reply.sent, record.phase
        firsts = sum(phase == "load" for _, phase in earliest.values())
        self.repeats_within[trial] = phases["load"] - firsts - unique
        for text, (time, _) in earliest.items():
            self.first_asked[text] = min(time, self.first_asked.get(text, math.inf))


def by_id(items: Iterable[Item]) -> dict[str, Item]:
    return {each.id: each for item in items for each in (item, *item.near_misses)}
