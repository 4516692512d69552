"""What there is to score: each record's item and reply, and the keys for them."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from math import inf

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from bench.golden.conversations import History, after
from bench.golden.item import Item
from bench.metrics.configuration_data import ONLY_FILL_CACHES
from bench.metrics.record_index import by_id
from bench.scoring.distinct import Keys
from bench.scoring.people import People
from bench.scoring.pool import Batch
from bench.scoring.scored import Draw, Scored, item_digest, reply_key
from bench.store.directory import RunDirectory
from bench.store.history import Histories
from bench.store.record import Record
from bench.store.reply import OUR_FAULTS
from bench.store.score_files import ScoreLine
from bench.store.trial import Trial
from bench.targets.service import service_of


@dataclass(eq=False)
class Replies:
    """The records of one trial, or of one file of answers."""

    records: Callable[[], Iterable[list[Record]]]  # reads them afresh, in batches
    count: int  # for progress; a killed trial may have a few more
    items: dict[str, Item]
    updated_items: dict[str, Item] = field(default_factory=dict)  # once the data has changed
    update_began: float = 0.0
    updated_at: float = 0.0
    read: int = field(default=0, init=False)  # records that `distinct` has gone through
    _keys: Keys | None = field(default=None, init=False)

    @property
    def keys(self) -> Keys:
        """Two for each record: against its item, and against the updated item. 0 is neither."""
        return self._all_keys()[:, :2]

    @property
    def answer_keys(self) -> Keys:
        """For a sample: the key of each counted reply without error, or else 0."""
        return self._all_keys()[:, 2]

    def _all_keys(self) -> Keys:
        if self._keys is None:
            deque(self.distinct(), maxlen=0)
        assert self._keys is not None
        return self._keys

    def distinct(self) -> Iterator[Batch]:
        """For each batch of records, the item and the first reply for each of its keys."""
        before = {id: item_digest(item) for id, item in self.items.items()}
        updated = {id: item_digest(item) for id, item in self.updated_items.items()}
        keys, histories = array("q"), Histories(self.items)
        for records in self.records():
            batch: Batch = {}
            for record in records:
                id, reply, history = record.item or "", record.reply, histories.before(record)
                unsent = reply.error in OUR_FAULTS
                if unsent or id not in before or record.phase in ONLY_FILL_CACHES:
                    keys.extend((0, 0, 0))
                    continue
                key, counted = reply_key(before[id], reply, history), record.phase == "load"
                if key not in batch:
                    batch[key] = after(history, self.items[id]), reply
                if counted and id in updated and reply.end > self.update_began:
                    new_key = reply_key(updated[id], reply, history)
                    batch.setdefault(new_key, (after(history, self.updated_items[id]), reply))
                    keys.extend((key, new_key, 0))
                else:
                    answered = counted and not (reply.error or reply.ends_in_call)
                    keys.extend((key, 0, key if answered else 0))
            yield batch
            self.read = len(keys) // 3
        self._keys = np.frombuffer(keys, np.int64).reshape(-1, 3)

    def rows(self, lines: Iterator[ScoreLine], people: People) -> Iterator[list[Scored]]:
        """Batches of the records with their scores, and people's verdicts on top."""
        histories = Histories(self.items)
        for records in self.records():
            yield [self._row(r, histories.before(r), next(lines), people) for r in records]

    def _row(self, record: Record, history: History, line: ScoreLine, people: People) -> Scored:
        row = Scored(record, self.items.get(record.item or ""), line.score, history=history)
        if line.score and line.weight is not None:
            row.sample = Draw(line.weight, line.by_rules or line.score, line.key >> 10)
        people.overrule(row)
        if row.item and line.updated:
            updated = Scored(record, self.updated_items[row.item.id], line.updated)
            people.overrule(updated)
            old_until = self._old_answers.get(_answer_key(record), -inf)
            repeats_old = record.reply.sent < old_until
            row.apply_update(updated, self.updated_at, repeats_old)
        return row

    @cached_property
    def _old_answers(self) -> dict[int, float]:
        """The answers to changed questions from before the change, and until when each is old.

        Once a cache miss has given the same text again, it is the new data's answer too.
        """
        old: set[int] = set()
        renewed: dict[int, float] = {}
        for record in chain.from_iterable(self.records()):
            reply = record.reply
            if record.item in self.updated_items and not reply.error:
                key = _answer_key(record)
                if reply.sent < self.update_began:
                    old.add(key)
                elif reply.sent >= self.updated_at and reply.cache_hit is False:
                    renewed[key] = min(reply.sent, renewed.get(key, inf))
        return {key: renewed.get(key, inf) for key in old}


def _answer_key(record: Record) -> int:
    return hash((record.item, record.reply.answer.strip()))


def contexts_are_hidden(directory: RunDirectory, trial: Trial) -> bool:
    """With citations off, some services always send an empty list, as if nothing were found."""
    target = directory.manifest.setups[trial.configuration].configuration.scenario.target
    if not service_of(target.kind).may_hide_contexts:
        return False
    answered = False
    for record in chain.from_iterable(directory.records(trial)):
        if record.reply.contexts or record.reply.context_ids:
            return False
        answered = answered or record.reply.error is None
    return answered


def trial_replies(directory: RunDirectory, trial: Trial) -> Replies:
    setup = directory.manifest.setups[trial.configuration]
    scenario = setup.configuration.scenario
    hidden = contexts_are_hidden(directory, trial)

    def records() -> Iterator[list[Record]]:
        for batch in directory.records(trial):
            if hidden:
                for reply in (record.reply for record in batch):
                    reply.contexts = reply.context_ids = reply.context_scores = None
            yield batch

    replies = Replies(records, trial.sent, by_id(directory.items(setup)))
    if (update := scenario.cache.update) and trial.updated_at is not None:
        replies.update_began = trial.spans[0].start + update.at
        replies.updated_at = trial.updated_at
        replies.updated_items = {
            id: replace(item, expected_answer=item.updated_answer)
            for id, item in replies.items.items()
            if item.updated_answer is not UNSET
        }
    return replies


def counted_trials(directory: RunDirectory, configuration: int | None = None) -> list[Trial]:
    """Those that count, of one configuration or of all.

    A resumed run starts an unfinished repeat afresh, so only the latest try counts.
    Every trial of a capacity search does.
    """
    trials = [trial for trial in directory.trials() if configuration in (None, trial.configuration)]
    if directory.manifest.job == "capacity":
        return trials
    return list({(trial.configuration, trial.repeat): trial for trial in trials}.values())
