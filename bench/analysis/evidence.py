"""All that one configuration's records show, gathered in one pass over them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bench.analysis.builder import TableBuilder
from bench.analysis.examples import Examples
from bench.analysis.neighbours import AnnRecall
from bench.analysis.reference import Reference
from bench.analysis.scorebook import ScoreBook
from bench.analysis.scored import Scored, apply_update, score_records
from bench.analysis.survey import Survey, by_id
from bench.analysis.table import Table
from bench.golden.item import Item
from bench.records.directory import Neighbours, Setup
from bench.records.record import Record
from bench.records.reply import OUR_FAULTS
from bench.records.trial import Trial

_ONLY_FILL_CACHES = {"warmup", "prime"}


@dataclass(frozen=True)
class Evidence:
    setup: Setup
    trials: Sequence[Trial]
    table: Table
    asides: list[Scored]  # the uncounted replies that are read: reference, exact and probes
    examples: Examples
    reference: Reference
    repeats_within: int
    deepest_retrieval: int
    replies_digest: dict[str, int]  # of each item's first reply, to see if a setting changed any


def gather(
    setup: Setup,
    items: list[Item],
    trials: Sequence[Trial],
    *,
    records: Callable[[Trial], Iterable[list[Record]]],
    survey: Survey,
    book: ScoreBook,
    neighbours: Mapping[str, Neighbours],
    each_batch: Callable[[list[Scored]], None] | None = None,
) -> Evidence:
    scenario, known = setup.configuration.scenario, by_id(items)
    unread = _ONLY_FILL_CACHES | {"load"}
    asides = [
        row
        for trial in trials
        if survey.sent[trial.number].keys() - unread
        for batch in records(trial)
        for row in score_records([r for r in batch if r.phase not in unread], known, book)
    ]
    examples, reference = Examples(), Reference(asides)
    recall = AnnRecall(neighbours, asides, scenario.scoring.k)
    builder = TableBuilder(
        items,
        sum(survey.sent[trial.number]["load"] for trial in trials),
        first_asked=survey.first_asked,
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
            rows = score_records(counted, known, book)
            if (update := scenario.cache.update) and trial.updated_at is not None:
                apply_update(rows, book, trial.spans[0].start + update.at, trial.updated_at)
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
    repeats = sum(survey.repeats_within[trial.number] for trial in trials)
    return Evidence(
        setup,
        trials,
        builder.finish(),
        asides,
        examples,
        reference,
        repeats,
        recall.deepest,
        digest,
    )
