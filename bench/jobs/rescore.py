"""From a run directory's records to its results and its files. No target is needed."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec

from bench.analysis.choice import choose
from bench.analysis.configuration import TIMED, details, has_times, summarise
from bench.analysis.evidence import Evidence, gather
from bench.analysis.findings import growing_stage, ignored_settings, threshold_curve
from bench.analysis.scorebook import ScoreBook
from bench.analysis.scored import Scored
from bench.analysis.slo import hallucination_limit
from bench.analysis.summary import ConfigurationSummary, Notice, Results, Summary
from bench.analysis.survey import Glimpse, Survey, by_id
from bench.analysis.timeline import histogram_log
from bench.analysis.verdict import decide, golden_notices
from bench.golden.write import digest
from bench.jobs.capacity.results import add_capacity, replay_search
from bench.jobs.review.job import review_figures, with_reviews
from bench.records.directory import RunDirectory, Setup, writing
from bench.records.record import Record
from bench.records.trial import Trial
from bench.report.files import render_files
from bench.report.sheets import RequestSheet
from bench.scenario.schema import Configuration
from bench.scenario.scoring import Scoring
from bench.scenario.secrets import expand
from bench.scoring.scorers import make_scorer


class Rescoring:
    """Reads and scores a run. `live` has the secrets that its stored scenario lacks."""

    def __init__(self, directory: RunDirectory, live: Sequence[Configuration] = ()) -> None:
        self.directory, self.setups, self._live = directory, directory.manifest.setups, live
        self._survey = Survey()
        self._books: dict[bytes, ScoreBook] = {}

    def trials(self, configuration: int) -> list[Trial]:
        """The latest try at each repeat: a resumed run starts an unfinished one afresh."""
        own = (trial for trial in self.directory.trials() if trial.configuration == configuration)
        return list({trial.repeat: trial for trial in own}.values())

    def book(self, configuration: int) -> ScoreBook:
        setup = self.setups[configuration]
        stored = setup.configuration
        key = msgspec.json.encode([stored.scenario.scoring, setup.golden, setup.retrieval_only])
        if key not in self._books:
            settings = (
                self._live[configuration].scenario.scoring
                if self._live
                else msgspec.convert(
                    _expanded(msgspec.to_builtins(stored.scenario.scoring)), Scoring
                )
            )
            scorer = make_scorer(settings, stored.folder, retrieval_only=setup.retrieval_only)
            self._books[key] = ScoreBook(with_reviews(scorer, self.directory.path))
        return self._books[key]

    def evidence(
        self,
        configuration: int,
        trials: Sequence[Trial] | None = None,
        setup: Setup | None = None,
        each_batch: Callable[[list[Scored]], None] | None = None,
    ) -> Evidence:
        """`trials` and `setup` replace the configuration's own, for one trial of a search."""
        directory = self.directory
        for trial in directory.trials():
            if trial.number not in self._survey.sent:
                items = by_id(directory.items(self.setups[trial.configuration]))
                self._survey.add(trial.number, directory.records(trial, Glimpse), items)
        setup = setup or self.setups[configuration]
        return gather(
            setup,
            directory.items(setup),
            self.trials(configuration) if trials is None else trials,
            records=lambda trial: directory.records(trial, Record),
            survey=self._survey,
            book=self.book(configuration),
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
            scorer=_joined(self.book(number).scorer.name for number in range(len(self.setups))),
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


def rescore(directory: RunDirectory, live: Sequence[Configuration] = ()) -> Summary:
    """Rebuilds every file of the run that follows from its records."""
    rescoring = Rescoring(directory, live)
    summaries, all_details, digests, searches = [], [], [], []
    with _request_sheet(directory) as sheet:
        for number, setup in enumerate(rescoring.setups):
            each_batch = partial(sheet.write, setup.configuration.name)
            trials = None
            if directory.manifest.job == "capacity":
                searches.append(search := replay_search(rescoring, number))
                trials, setup = search.trials, search.setup
            evidence = rescoring.evidence(number, trials, setup, each_batch)
            summaries.append(summary := summarise(evidence))
            all_details.append(details(evidence, summary))
            digests.append(evidence.replies_digest)
            for column in TIMED if has_times(summary) else ():
                name = f"histograms/{number + 1:03}-{column.removesuffix('_ms')}.hlog"
                directory.write(name, histogram_log(evidence.table, column))
            del evidence  # only one configuration's table is in memory at a time
    result = rescoring.conclude(summaries)
    result.recommendations = choose(rescoring.setups, summaries)
    result.findings = [*growing_stage(summaries)]
    result.warnings += ignored_settings(summaries, digests)
    limit = hallucination_limit(rescoring.setups[0].configuration.scenario)
    result.risk_coverage = threshold_curve(summaries, limit)
    if searches:
        add_capacity(result, searches, directory.trials())
    directory.write("summary.json", msgspec.json.format(msgspec.json.encode(result)) + b"\n")
    for name, text in render_files(Results(result, all_details)).items():
        directory.write(name, text)
    return result


@contextlib.contextmanager
def _request_sheet(directory: RunDirectory) -> Iterator[RequestSheet]:
    path = directory.path / "requests.csv"
    with writing(path), path.open("w", encoding="utf-8", newline="") as file:
        yield RequestSheet(file)
