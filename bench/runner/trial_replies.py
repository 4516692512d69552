"""What there is to score in one trial: each record's item and reply, and the keys for them."""

from array import array
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from bench.golden.item import Item
from bench.metrics.configuration_data import ONLY_FILL_CACHES
from bench.metrics.record_index import by_id
from bench.scoring.cascade import Pair
from bench.scoring.distinct import Keys
from bench.scoring.stage import item_digest, reply_key
from bench.store.directory import RunDirectory
from bench.store.record import Record
from bench.store.reply import OUR_FAULTS
from bench.store.trial import Trial
from bench.targets.service import service_of


class TrialReplies:
    def __init__(self, directory: RunDirectory, trial: Trial) -> None:
        self.trial, self._directory = trial, directory
        setup = directory.manifest.setups[trial.configuration]
        self._service = service_of(setup.configuration.scenario.target.kind)
        self.items = by_id(directory.items(setup))
        self.updated_items: dict[str, Item] = {}  # as they are once the data has changed
        self._update_began = 0.0
        if (update := setup.configuration.scenario.cache.update) and trial.updated_at is not None:
            self._update_began = trial.spans[0].start + update.at
            self.updated_items = {
                id: replace(item, expected_answer=item.updated_answer)
                for id, item in self.items.items()
                if item.updated_answer is not UNSET
            }

    def records(self) -> Iterator[list[Record]]:
        for batch in self._directory.records(self.trial, Record):
            if self._contexts_are_hidden:
                for reply in (record.reply for record in batch):
                    reply.contexts = reply.context_ids = reply.context_scores = None
            yield batch

    @cached_property
    def _contexts_are_hidden(self) -> bool:
        """With citations off, some services send an empty list, as if nothing had been found."""
        records = chain.from_iterable(self._directory.records(self.trial, Record))
        return self._service.may_hide_contexts and not any(
            record.reply.contexts or record.reply.context_ids for record in records
        )

    @cached_property
    def keys(self) -> Keys:
        """Two for each record: against its item, and against the updated item. 0 is neither."""
        before = {id: item_digest(item) for id, item in self.items.items()}
        after = {id: item_digest(item) for id, item in self.updated_items.items()}
        keys = array("q")
        for record in chain.from_iterable(self.records()):
            id, reply = record.item or "", record.reply
            if id not in before or record.phase in ONLY_FILL_CACHES or reply.error in OUR_FAULTS:
                keys.extend((0, 0))
            elif id in after and record.phase == "load" and reply.end > self._update_began:
                keys.extend((reply_key(before[id], reply), reply_key(after[id], reply)))
            else:
                keys.extend((reply_key(before[id], reply), 0))
        return np.frombuffer(keys, np.int64).reshape(-1, 2)

    def pairs(self, wanted: Keys) -> Iterator[tuple[int, Pair]]:
        """The item and the first reply for each of the wanted keys that this trial has."""
        distinct, first = np.unique(self.keys, return_index=True)
        places = np.sort(first[np.isin(distinct, wanted)])
        records, position = chain.from_iterable(self.records()), -1
        for place in places:
            row, is_updated = divmod(int(place), 2)
            while position < row:
                record, position = next(records), position + 1
            item = (self.updated_items if is_updated else self.items)[record.item or ""]
            yield int(self.keys[row, is_updated]), (item, record.reply)
