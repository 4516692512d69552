"""All that one configuration's records show, gathered in one pass over them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bench.golden.item import Item
from bench.metrics.ann import AnnRecall
from bench.metrics.builder import TableBuilder
from bench.metrics.examples import Examples
from bench.metrics.record_index import RecordIndex, by_id
from bench.metrics.reference import Reference
from bench.metrics.table import RequestTable
from bench.scoring.stage import Scored, ScoreStore, apply_update, score_records
from bench.store.directory import Neighbours, StoredConfiguration
from bench.store.record import Record
from bench.store.reply import OUR_FAULTS
from bench.store.trial import Trial

_ONLY_FILL_CACHES = {"warmup", "prime"}


@dataclass(frozen=True)
class ConfigurationData:
    setup: StoredConfiguration
    trials: Sequence[Trial]
    table: RequestTable
    uncounted: list[Scored]  # the uncounted replies that are read: reference, exact and probes
    examples: Examples
    reference: Reference
    repeats_within: int
    deepest_retrieval: int
    replies_digest: dict[str, int]  # of each item's first reply, to see if a setting changed any


def gather(
    setup: StoredConfiguration,
    items: list[Item],
    trials: Sequence[Trial],
    *,
    records: Callable[[Trial], Iterable[list[Record]]],
    index: RecordIndex,
    store: ScoreStore,
    neighbours: Mapping[str, Neighbours],
    each_batch: Callable[[list[Scored]], None] | None = None,
) -> ConfigurationData:
    scenario, known = setup.configuration.scenario, by_id(items)
    unread = _ONLY_FILL_CACHES | {"load"}
    uncounted = [
        row
        for trial in trials
        if index.sent[trial.number].keys() - unread
        for batch in records(trial)
        for row in score_records([r for r in batch if r.phase not in unread], known, store)
    ]
    examples, reference = Examples(), Reference(uncounted)
    recall = AnnRecall(neighbours, uncounted, scenario.scoring.k)
    builder = TableBuilder(
        items,
        sum(index.sent[trial.number]["load"] for trial in trials),
        first_asked=index.first_asked,
        right_unloaded=reference.right,
        answers=not setup.retrieval_only,
    )
    digest: dict[str, int] = {}
    for trial in trials:
        unsent: Counter[int] = Counter()
        for batch in records(trial):
            counted = [record for record in batch if record.phase == "load"]
            examples.add_errors(counted)
            held_back = [record for record in counted if record.reply.error in OUR_FAULTS]
            unsent.update(record.span for record in held_back)
            if held_back:
                counted = [record for record in counted if record.reply.error not in OUR_FAULTS]
            rows = score_records(counted, known, store)
            if (update := scenario.cache.update) and trial.updated_at is not None:
                apply_update(rows, store, trial.spans[0].start + update.at, trial.updated_at)
            if scenario.ann:
                builder.add_named("measure", [recall.measure(row) for row in rows])
            builder.add(rows, trial.updated_at)
            examples.add(rows)
            reference.add(rows)
            for record in counted if len(digest) < len(items) else ():
                if record.item and not (record.query or record.reply.error):
                    digest.setdefault(
                        record.item, hash((record.reply.answer, record.reply.context_ids))
                    )
            if each_batch:
                each_batch(rows + [Scored(r, known.get(r.item or "")) for r in held_back])
        builder.end_trial(trial, unsent, scenario.load)
    repeats = sum(index.repeats_within[trial.number] for trial in trials)
    return ConfigurationData(
        setup,
        trials,
        builder.finish(),
        uncounted,
        examples,
        reference,
        repeats,
        recall.deepest,
        digest,
    )
