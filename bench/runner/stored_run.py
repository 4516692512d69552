"""The one reader of a stored run: its records with their scores. No target is needed."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from bench.golden.write import digest
from bench.metrics.configuration_data import ConfigurationData, gather
from bench.metrics.record_index import RecordIndex
from bench.results.verdict import decide, golden_notices
from bench.runner.run_scores import RunScores
from bench.runner.trial_replies import TrialReplies
from bench.scenario.schema import Configuration
from bench.scoring.people import Labels, read_reviews, summarise
from bench.scoring.stage import Scored
from bench.store.directory import RunDirectory, StoredConfiguration
from bench.store.summary import CapacityResult, ConfigurationSummary, Notice, Summary, Verdict
from bench.store.trial import Trial
from bench.targets.service import service_of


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
        self.labels = Labels(self._reviews)
        self._index = RecordIndex()

    def trials(self, configuration: int | None = None) -> list[Trial]:
        """Those that count, of one configuration or of all.

        A resumed run starts an unfinished repeat afresh, so only the latest try counts.
        Every trial of a capacity search does.
        """
        trials = [t for t in self.directory.trials() if configuration in (None, t.configuration)]
        if self.directory.manifest.job == "capacity":
            return trials
        return list({(trial.configuration, trial.repeat): trial for trial in trials}.values())

    def rows(self, trial: Trial) -> Iterator[list[Scored]]:
        """Batches of a trial's records with their scores, and people's verdicts on top."""
        self.scores.update([trial])
        replies, lines = TrialReplies(self.directory, trial), self.scores.files.read(trial)
        overrule = self.labels.overrule
        for records in replies.records():
            rows = []
            for record, line in zip(records, lines, strict=False):
                row = Scored(record, replies.items.get(record.item or ""))
                if row.item and line.score:
                    row.score = overrule(row.item, record.reply, line.score)
                if row.item and line.updated and trial.updated_at is not None:
                    item = replies.updated_items[row.item.id]
                    score = overrule(item, record.reply, line.updated)
                    row.apply_update(item, score, trial.updated_at)
                rows.append(row)
            yield rows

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
                replies = TrialReplies(self.directory, trial)
                self._index.add(trial.number, replies.records(), replies.items)
        setup = setup or self.setups[configuration]
        trials = self.trials(configuration) if trials is None else trials
        self.scores.update(trials)
        return gather(
            setup,
            self.directory.items(setup),
            trials,
            rows_of=self.rows,
            index=self._index,
            neighbours=self.directory.neighbours(configuration),
            each_batch=each_batch,
        )

    def conclude(
        self, summaries: list[ConfigurationSummary], given: Conclusion | None = None
    ) -> Summary:
        directory, scenario = self.directory, self.setups[0].configuration.scenario
        conclusion = given or Conclusion(*decide(summaries, self.trials(), scenario.require))
        sets = {setup.golden: directory.items(setup) for setup in self.setups}
        targets = (setup.configuration.scenario.target for setup in self.setups)
        started = datetime.fromtimestamp(directory.manifest.started, UTC)
        scorer = _joined(map(self.scores.scorer_name, range(len(self.setups))))
        return Summary(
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
            scorer=scorer + (", with people's verdicts" if self.labels.entries else ""),
            require=scenario.require,
            configurations=summaries,
            warnings=list(dict.fromkeys(self._notices())),
            review=summarise(list(self._reviews.values())),
        )

    def _notices(self) -> Iterator[Notice]:
        for setup in self.setups:
            yield from golden_notices(self.directory.items(setup), answers=not setup.retrieval_only)
            target = setup.configuration.scenario.target
            if caveat := service_of(target.kind).simulated(target):
                yield Notice("simulated", caveat)


def _joined(texts: Iterator[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
