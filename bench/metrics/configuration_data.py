"""All that one configuration's records show, gathered in one pass over them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bench.golden.item import Item
from bench.golden.synthetic import ITEMS, MOST_MISSES
from bench.metrics.ann import AnnRecall
from bench.metrics.builder import TableBuilder
from bench.metrics.examples import Examples
from bench.metrics.foreign import ForeignAnswers
from bench.metrics.leaks import Leaks
from bench.metrics.record_index import RecordIndex
from bench.metrics.reference import Reference
from bench.metrics.server_figures import ServerFigures
from bench.metrics.table import RequestTable
from bench.scoring.scored import Scored
from bench.store.directory import Neighbours, StoredConfiguration
from bench.store.reply import OUR_FAULTS
from bench.store.trial import Trial

ONLY_FILL_CACHES = {"warmup", "prime"}


@dataclass
class ScorerTally:
    """How a judge or a function fared, in replies."""

    verdicts: int = 0
    failures: int = 0
    why: str = ""  # the first reason for no verdict, or else for no groundedness

    def add(self, rows: Iterable[Scored]) -> None:
        for score in (row.score for row in rows if row.score):
            self.verdicts += score.checked
            if score.failure:
                self.why = self.why if self.failures else score.failure
                self.failures += 1
            elif score.unscored and not self.why:
                self.why = score.reason.rpartition("; ")[2]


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
    scorer: ScorerTally
    leaks: Leaks
    server: ServerFigures = field(default_factory=ServerFigures)


def gather(
    setup: StoredConfiguration,
    items: list[Item],
    trials: Sequence[Trial],
    *,
    rows_of: Callable[[Trial], Iterable[list[Scored]]],
    index: RecordIndex,
    neighbours: Mapping[str, Neighbours],
    each_batch: Callable[[list[Scored]], None] | None = None,
    shared_probe: Iterable[Scored] = (),
    shared_exact: Iterable[Scored] = (),
) -> ConfigurationData:
    """The `shared_` rows are another configuration's, and are read only if this one has none."""
    scenario = setup.configuration.scenario
    unread = ONLY_FILL_CACHES | {"load"}
    uncounted = [
        row
        for trial in trials
        if index.sent[trial.number].keys() - unread
        for batch in rows_of(trial)
        for row in batch
        if row.record.phase not in unread
    ]
    if not any(map(is_probe, uncounted)):
        uncounted += shared_probe
    if not any(row.record.phase == "exact" for row in uncounted):
        uncounted += shared_exact
    # A model that cannot find a synthetic prompt's code unloaded is not blamed for it under load.
    codes_found = sum(row.right for row in uncounted if row.record.phase == "fact_check")
    too_weak = bool(scenario.golden.synthetic) and codes_found < ITEMS - MOST_MISSES
    examples, reference, foreign = Examples(), Reference(uncounted), ForeignAnswers()
    recall = AnnRecall(neighbours, uncounted, scenario.scoring.k)
    builder = TableBuilder(
        items,
        sum(index.sent[trial.number]["load"] for trial in trials),
        first_asked=index.first_asked,
        right_unloaded=reference.right,
        answers=not (setup.retrieval_only or too_weak),
        staged=bool(scenario.load.stages),
    )
    digest: dict[str, int] = {}
    scorer, leaks = ScorerTally(), Leaks()
    scorer.add(uncounted)
    for trial in trials:
        unsent: Counter[int] = Counter()
        for batch in rows_of(trial):
            counted = [row for row in batch if row.record.phase == "load"]
            leaks.add(batch if scenario.isolation else ())
            for row in counted if too_weak else ():
                row.score = None
            examples.add_errors([row.record for row in counted])
            unsent.update(r.record.span for r in counted if r.record.reply.error in OUR_FAULTS)
            rows = [row for row in counted if row.record.reply.error not in OUR_FAULTS]
            if scenario.ann:
                builder.add_named("measure", [recall.measure(row) for row in rows])
            builder.add(rows, trial.updated_at)
            examples.add(rows)
            foreign.add(rows)
            foreign.add_uncounted(row for row in batch if row.record.phase != "load")
            scorer.add(rows)
            reference.add(rows)
            if len(digest) < len(items):
                _note_first_replies(digest, rows)
            if each_batch:
                each_batch(counted)
        builder.end_trial(trial, unsent, scenario.load)
    if leaks.count:
        leaks.find_owners(batch for trial in trials for batch in rows_of(trial))
    repeats = sum(index.repeats_within[trial.number] for trial in trials)
    table = builder.finish()
    table.named_columns["foreign_answer_rate"] = foreign.flags()
    return ConfigurationData(
        setup,
        trials,
        table,
        uncounted,
        examples,
        reference,
        repeats,
        recall.deepest,
        digest,
        scorer,
        leaks,
    )


def is_probe(row: Scored) -> bool:
    return row.record.phase.startswith("probe_")


def _note_first_replies(digest: dict[str, int], rows: list[Scored]) -> None:
    for row in rows:
        record, reply = row.record, row.record.reply
        if record.item and not (record.query or reply.error):
            digest.setdefault(record.item, hash((reply.answer, reply.context_ids)))
