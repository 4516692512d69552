"""The one reader of a stored run: its records with their scores. No target is needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

from bench.golden.write import digest
from bench.load.cache_probe import probe_key
from bench.metrics.configuration_data import ConfigurationData, gather, is_probe
from bench.metrics.record_index import RecordIndex
from bench.metrics.server_figures import place_readings
from bench.results.verdict import decide, golden_notices
from bench.runner.replies import contexts_are_hidden, counted_trials, trial_replies
from bench.runner.run_scores import RunScores
from bench.scenario.schema import Configuration
from bench.scoring.labels import Label, label_files, labels_of, read_labels, read_reviews
from bench.scoring.people import People, sheet_weights, summarise
from bench.scoring.scored import Scored
from bench.store.directory import RunDirectory, StoredConfiguration
from bench.store.readings import read_readings
from bench.store.summary import CapacityResult, ConfigurationSummary, Notice, Summary, Verdict
from bench.store.trial import Trial
from bench.targets.checks import ignores_conversation
from bench.targets.service import service_of
from bench.text.language import _


def say_nothing(message: str) -> None:
    pass


class Conclusion(NamedTuple):
    verdict: Verdict
    reason: str
    exit_code: int
    capacity: Sequence[CapacityResult] = ()


class StoredRun:
    """Scores are read from the directory, and made only where they are absent or out of date.

    `live` has the secrets that the stored scenario lacks, and `say` is told of progress.
    """

    def __init__(
        self,
        directory: RunDirectory,
        live: Sequence[Configuration] = (),
        *,
        say: Callable[[str], None] = say_nothing,
        rescore: bool = False,
    ) -> None:
        self.directory, self.setups = directory, directory.manifest.setups
        self.scores = RunScores(directory, live, say, rescore)
        self._reviews = read_reviews(directory.path)
        labels: dict[str, Label] = {}
        for file in label_files(directory):
            labels |= read_labels(file)
        numbers = [trial.number for trial in self.trials()]
        self.people = People(
            labels | labels_of(self._reviews), sheet_weights(self._reviews, numbers)
        )
        self._index = RecordIndex()

    def trials(self, configuration: int | None = None) -> list[Trial]:
        return counted_trials(self.directory, configuration)

    def rows(self, trial: Trial) -> Iterator[list[Scored]]:
        """Batches of a trial's records with their scores, and people's verdicts on top."""
        self.scores.update([trial])
        return trial_replies(self.directory, trial).rows(self.scores.files.read(trial), self.people)

    def read(
        self,
        configuration: int,
        trials: Sequence[Trial] | None = None,
        setup: StoredConfiguration | None = None,
        each_batch: Callable[[list[Scored]], None] | None = None,
    ) -> ConfigurationData:
        """`trials` and `setup` replace the configuration's own, for one trial of a search."""
        for trial in self.directory.trials():
            if trial.number not in self._index.sent:
                replies = trial_replies(self.directory, trial)
                self._index.add(trial.number, replies.records(), replies.items)
        setup = setup or self.setups[configuration]
        trials = self.trials(configuration) if trials is None else trials
        self.scores.update(trials)
        data = gather(
            setup,
            self.directory.items(setup),
            trials,
            rows_of=self.rows,
            index=self._index,
            neighbours=self.directory.neighbours(configuration),
            each_batch=each_batch,
            shared_probe=self._shared_probe(configuration),
            shared_exact=self._shared_exact(setup),
        )
        if not (monitor := setup.configuration.scenario.monitor):
            return data
        readings = {trial.number: read_readings(self.directory.path, trial) for trial in trials}
        return replace(data, server=place_readings(monitor, data.table.windows, readings))

    def _shared_exact(self, setup: StoredConfiguration) -> Iterator[Scored]:
        for trial in () if setup.exact_from is None else self.trials(setup.exact_from):
            if count := self._index.sent[trial.number]["exact"]:
                rows = (row for batch in self.rows(trial) for row in batch)
                yield from islice((row for row in rows if row.record.phase == "exact"), count)

    def _shared_probe(self, configuration: int) -> Iterator[Scored]:
        """The probe of the first configuration that differs in nothing that could change it."""
        probes = self.setups[configuration].configuration.scenario.cache.probe
        if not probes or self.directory.manifest.job != "run":
            return
        keys = [probe_key(setup.configuration) for setup in self.setups]
        for trial in self.trials(keys.index(keys[configuration])):
            if self._index.sent[trial.number]["probe_prime"]:
                yield from (row for batch in self.rows(trial) for row in batch if is_probe(row))

    def conclude(
        self, summaries: list[ConfigurationSummary], given: Conclusion | None = None
    ) -> Summary:
        directory, scenario = self.directory, self.setups[0].configuration.scenario
        conclusion = given or Conclusion(*decide(summaries, self.trials(), scenario.require))
        sets = {setup.golden: directory.items(setup) for setup in self.setups}
        targets = (setup.configuration.scenario.target for setup in self.setups)
        started = datetime.fromtimestamp(directory.manifest.started, UTC)
        scorer = _joined(map(self.scores.scorer_name, range(len(self.setups))))
        applied = self.people.applied
        return Summary(
            goldbench_version=directory.manifest.goldbench_version,
            tags=directory.manifest.tags,
            scenario=scenario.name,
            verdict=conclusion.verdict,
            complete=all(summary.complete for summary in summaries),
            reason=conclusion.reason,
            exit_code=conclusion.exit_code,
            capacity=list(conclusion.capacity),
            started=started.isoformat(timespec="seconds"),
            target=_joined(" ".join(filter(None, (t.kind, t.url, t.callable))) for t in targets),
            golden_items=sum(map(len, sets.values())),
            golden_digest=_joined(map(digest, sets.values())),
            scorer=scorer + (", with people's verdicts" if applied else ""),
            require=scenario.require,
            configurations=summaries,
            warnings=list(dict.fromkeys(self._notices(summaries))),
            review=summarise((applied | self._reviews).values(), applied.values()),
            scorer_usage=self.scores.usage(),
        )

    def _notices(self, summaries: list[ConfigurationSummary]) -> Iterator[Notice]:
        yield from self.directory.damage_notices()
        if any(contexts_are_hidden(self.directory, trial) for trial in self.trials()):
            message = _("No reply showed a passage, so groundedness and recall are not measured.")
            yield Notice("no_contexts", message)
        for setup, summary in zip(self.setups, summaries, strict=True):
            if summary.turns and ignores_conversation(setup.configuration.scenario):
                message = _(
                    "Follow-ups were sent with no history and no session, so the service could "
                    "not know what they refer to."
                )
                yield Notice("no_history", message)
            markers = setup.configuration.scenario.scoring.refusal_markers
            yield from golden_notices(
                self.directory.items(setup), markers, answers=not setup.retrieval_only
            )
            target = setup.configuration.scenario.target
            if caveat := service_of(target.kind).simulated(target):
                yield Notice("simulated", caveat)


def _joined(texts: Iterator[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
