"""The one reader of a stored run: its records, scored. No target is needed."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from bench.golden.write import digest
from bench.metrics.configuration_data import ConfigurationData, gather
from bench.metrics.record_index import RecordHeader, RecordIndex, by_id
from bench.results.verdict import decide, golden_notices
from bench.scenario.schema import Configuration
from bench.scenario.scoring import Scoring
from bench.scenario.secrets import expand
from bench.scoring.factory import make_scorer
from bench.scoring.people import review_figures, with_reviews
from bench.scoring.stage import Scored, ScoreStore
from bench.store.directory import RunDirectory, StoredConfiguration
from bench.store.record import Record
from bench.store.summary import ConfigurationSummary, Notice, Summary
from bench.store.trial import Trial


class StoredRun:
    """Reads and scores a run. `live` has the secrets that its stored scenario lacks."""

    def __init__(self, directory: RunDirectory, live: Sequence[Configuration] = ()) -> None:
        self.directory, self.setups, self._live = directory, directory.manifest.setups, live
        self._index = RecordIndex()
        self._scores: dict[bytes, ScoreStore] = {}

    def trials(self, configuration: int) -> list[Trial]:
        """The latest try at each repeat: a resumed run starts an unfinished one afresh."""
        own = (trial for trial in self.directory.trials() if trial.configuration == configuration)
        return list({trial.repeat: trial for trial in own}.values())

    def scores(self, configuration: int) -> ScoreStore:
        setup = self.setups[configuration]
        stored = setup.configuration
        key = msgspec.json.encode([stored.scenario.scoring, setup.golden, setup.retrieval_only])
        if key not in self._scores:
            settings = (
                self._live[configuration].scenario.scoring
                if self._live
                else msgspec.convert(
                    _expanded(msgspec.to_builtins(stored.scenario.scoring)), Scoring
                )
            )
            scorer = make_scorer(settings, stored.folder, retrieval_only=setup.retrieval_only)
            self._scores[key] = ScoreStore(with_reviews(scorer, self.directory.path))
        return self._scores[key]

    def read(
        self,
        configuration: int,
        trials: Sequence[Trial] | None = None,
        setup: StoredConfiguration | None = None,
        each_batch: Callable[[list[Scored]], None] | None = None,
    ) -> ConfigurationData:
        """`trials` and `setup` replace the configuration's own, for one trial of a search."""
        directory = self.directory
        for trial in directory.trials():
            if trial.number not in self._index.sent:
                items = by_id(directory.items(self.setups[trial.configuration]))
                self._index.add(trial.number, directory.records(trial, RecordHeader), items)
        setup = setup or self.setups[configuration]
        return gather(
            setup,
            directory.items(setup),
            self.trials(configuration) if trials is None else trials,
            records=lambda trial: directory.records(trial, Record),
            index=self._index,
            store=self.scores(configuration),
            neighbours=directory.neighbours(configuration),
            each_batch=each_batch,
        )

    def conclude(self, summaries: list[ConfigurationSummary]) -> Summary:
        directory, scenario = self.directory, self.setups[0].configuration.scenario
        counted = [trial for number in range(len(self.setups)) for trial in self.trials(number)]
        verdict, reason, exit_code = decide(summaries, counted, scenario.require)
        sets = {setup.golden: directory.items(setup) for setup in self.setups}
        targets = (setup.configuration.scenario.target for setup in self.setups)
        started = datetime.fromtimestamp(directory.manifest.started, UTC)
        return Summary(
            scenario=scenario.name,
            verdict=verdict,
            complete=all(summary.complete for summary in summaries),
            reason=reason,
            exit_code=exit_code,
            started=started.isoformat(timespec="seconds"),
            target=_joined(" ".join(filter(None, (t.kind, t.url, t.callable))) for t in targets),
            golden_items=sum(map(len, sets.values())),
            golden_digest=_joined(map(digest, sets.values())),
            scorer=_joined(self.scores(number).scorer.name for number in range(len(self.setups))),
            require=scenario.require,
            configurations=summaries,
            warnings=list(dict.fromkeys(self._notices())),
            review=review_figures(directory.path),
        )

    def _notices(self) -> Iterator[Notice]:
        for setup in self.setups:
            yield from golden_notices(self.directory.items(setup), answers=not setup.retrieval_only)
            target = setup.configuration.scenario.target
            if target.kind == "demo" and not target.params.get("generator"):
                yield Notice(
                    "simulated",
                    "The demo service's pace of generation is simulated. Its retrieval, caches, "
                    "queue and mistakes are real.",
                )


def _joined(texts: Iterator[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def _expanded(value: Any) -> Any:
    """A judge's key may be at hand again; without it, the judge's cache still answers."""
    if isinstance(value, dict):
        return {key: _expanded(child) for key, child in value.items()}
    if isinstance(value, str):
        return expand(value, lambda found: os.environ.get(found["name"], found[0]))
    return value
