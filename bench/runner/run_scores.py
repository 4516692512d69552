"""The scoring stage: keeps a run's stored scores up to date with its records and its scorer."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import reduce
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from bench.errors import BadInput
from bench.golden.write import digest as golden_digest
from bench.runner.replies import counted_trials, trial_replies
from bench.runner.score_replies import ReplyScorer
from bench.scenario.schema import Configuration, Scenario
from bench.scenario.scoring import Scoring
from bench.scenario.secrets import expand
from bench.scoring.cascade import Scorer
from bench.scoring.factory import make_scorer
from bench.scoring.pool import ScoringPool
from bench.store.directory import RunDirectory
from bench.store.lines import COMPRESSED, either_form
from bench.store.score import ScorerUsage
from bench.store.score_files import ScoreFiles, Stamp, digest_lines
from bench.store.trial import Trial

_SEARCH_TRIALS = 10  # about as many as a capacity search takes


class _Sample(NamedTuple):
    """Trials whose replies are sampled together."""

    trials: list[Trial]
    size: int


class RunScores:
    """`live` has the secrets that the stored scenario lacks. `rescore` ignores stored scores."""

    def __init__(
        self,
        directory: RunDirectory,
        live: Sequence[Configuration],
        say: Callable[[str], None],
        rescore: bool,
    ) -> None:
        self._directory, self._live, self._say, self._rescore = directory, live, say, rescore
        self.files = ScoreFiles(directory.path)
        self.stamps: dict[int, Stamp] = {}  # by trial number, of the scores known to be current
        self._scorers: dict[str, Scorer] = {}  # by `_scorer_key`
        self._record_digests: dict[int, str] = {}  # by trial number

    def scorer_name(self, configuration: int) -> str:
        """Scores nothing."""
        try:
            return self._scorer(configuration).name
        except BadInput:
            for trial in self._directory.trials():
                if trial.configuration == configuration and (stamp := self.files.stamp(trial)):
                    return stamp.scorer
            raise

    def usage(self) -> ScorerUsage | None:
        """What the scores that were read took of a judge or a function."""
        used = [stamp.usage for stamp in self.stamps.values() if stamp.usage]
        return reduce(ScorerUsage.plus, used) if used else None

    def update(self, trials: Sequence[Trial]) -> None:
        """Scores those of the trials whose scores are absent or out of date."""
        outdated: dict[str, list[Trial]] = defaultdict(list)
        for trial in trials:
            if trial.number in self.stamps:
                continue
            if stamp := self._current_stamp(trial):
                self.stamps[trial.number] = stamp
            else:
                outdated[self._scorer_key(trial.configuration)].append(trial)
        with closing(ScoringPool()) as pool:
            for alike in outdated.values():
                self._score(alike, pool)

    def _current_stamp(self, trial: Trial) -> Stamp | None:
        stamp = None if self._rescore else self.files.stamp(trial)
        if not stamp or stamp.settings != self._settings_digest(trial.configuration):
            return None
        if stamp.inputs != self._inputs_digest(trial):
            return None
        try:
            return stamp if stamp.version == self._scorer(trial.configuration).version else None
        except BadInput as problem:
            if not self.stamps:
                self._say(f"The stored scores stand, as the scorer is not at hand: {problem}")
            return stamp

    def _score(self, trials: list[Trial], pool: ScoringPool) -> None:
        """The trials share a scorer."""
        scorer = self._scorer(trials[0].configuration)
        paid_for = self._paid_for(scorer, trials[0].configuration) if scorer.tier else ()
        with closing(ReplyScorer(scorer, paid_for, pool, self._say)) as reply_scorer:
            if not self._sample(trials[0]):
                self._score_together(reply_scorer, trials, None)
            for trial in trials:
                if trial.number not in self.stamps and (sample := self._sample(trial)):
                    self._score_together(reply_scorer, sample.trials, sample.size)

    def _score_together(self, by: ReplyScorer, trials: list[Trial], sample: int | None) -> None:
        configuration = trials[0].configuration
        scorer, seed = self._scorer(configuration), self._scenario(configuration).seed
        all_replies = [trial_replies(self._directory, trial) for trial in trials]
        before = replace(scorer.tier.usage) if scorer.tier else None
        if sample is None:
            by.score_all(all_replies)
        else:
            by.score_sample(all_replies, sample, seed)
        used = scorer.tier.usage.plus(before, -1) if scorer.tier and before else None
        for trial, replies in zip(trials, all_replies, strict=True):
            stamp = Stamp(
                scorer=scorer.name,
                version=scorer.version,
                settings=self._settings_digest(configuration),
                inputs=self._inputs_digest(trial),
                sampled=sample is not None,
                usage=used if trial is trials[0] else None,
            )
            # Verdicts that are kept from an earlier scoring were paid for then.
            earlier = self._stamp_by(scorer, trial) if scorer.tier else None
            if earlier and earlier.usage:
                stamp.usage = earlier.usage.plus(stamp.usage or ScorerUsage())
            compress = either_form(self._directory.records_file(trial)).suffix == COMPRESSED
            self.files.write(trial, by.lines(replies), stamp, compress=compress)
            self.stamps[trial.number] = stamp

    def _sample(self, trial: Trial) -> _Sample | None:
        """`scoring.sample` is split evenly over configurations. Pooling would hide damage."""
        setups = self._directory.manifest.setups
        setup = setups[trial.configuration]
        scoring = setup.configuration.scenario.scoring
        if not scoring.sample or scoring.scorer == "rules" or setup.retrieval_only:
            return None
        size, spare = divmod(scoring.sample, len(setups))
        size += trial.configuration < spare
        trials = counted_trials(self._directory, trial.configuration)
        if self._directory.manifest.job == "run":
            return _Sample(trials, size)
        # A search cannot know how many trials are to come, so each takes a part of what is left.
        for _ in (earlier for earlier in trials if earlier.number < trial.number):
            size -= size // _SEARCH_TRIALS
        return _Sample([trial], size // _SEARCH_TRIALS)

    def _stamp_by(self, scorer: Scorer, trial: Trial) -> Stamp | None:
        """The stamp of a trial's stored scores, if this very scorer made them."""
        stamp = self.stamps.get(trial.number)
        if not (stamp or self._rescore):
            stamp = self.files.stamp(trial)
        made_by = stamp and (stamp.version, stamp.settings)
        same = made_by == (scorer.version, self._settings_digest(trial.configuration))
        return stamp if same else None

    def _paid_for(self, scorer: Scorer, configuration: int) -> Iterator[tuple[int, bytes]]:
        """The stored verdicts of a judge or a function. They hold where the item did not change."""
        for trial in self._directory.trials():
            if self._settings_digest(trial.configuration) != self._settings_digest(configuration):
                continue
            if stamp := self._stamp_by(scorer, trial):
                for line in self.files.read(trial):
                    seen = line.weight or not stamp.sampled
                    if seen and line.score and not (line.score.unscored or line.score.failure):
                        yield line.key, msgspec.json.encode(line.score)

    def _scenario(self, configuration: int) -> Scenario:
        return self._directory.manifest.setups[configuration].configuration.scenario

    def _scorer(self, configuration: int) -> Scorer:
        setup = self._directory.manifest.setups[configuration]
        key = self._scorer_key(configuration)
        if key not in self._scorers:
            if self._live:
                settings = self._live[configuration].scenario.scoring
            else:
                stored = msgspec.to_builtins(setup.configuration.scenario.scoring)
                settings = msgspec.convert(_with_environment(stored), Scoring)
            self._scorers[key] = make_scorer(
                settings, setup.configuration.folder, retrieval_only=setup.retrieval_only
            )
        return self._scorers[key]

    def _scorer_key(self, configuration: int) -> str:
        """Equal for configurations that can share a scorer."""
        return _digest(self._settings_digest(configuration), self._scenario(configuration).scoring)

    def _settings_digest(self, configuration: int) -> str:
        """Of the settings that can change one reply's score."""
        scoring = self._scenario(configuration).scoring
        scoring = replace(scoring, max_hallucination_rate=None, labels=None, sample=None)
        return _digest(scoring, self._directory.manifest.setups[configuration].retrieval_only)

    def _inputs_digest(self, trial: Trial) -> str:
        items = self._directory.items(self._directory.manifest.setups[trial.configuration])
        trials, size = self._sample(trial) or ([trial], None)
        for each in trials:
            if each.number not in self._record_digests:
                self._record_digests[each.number] = digest_lines(self._directory.records_file(each))
        records = [self._record_digests[each.number] for each in trials]
        return _digest(records, golden_digest(items), trial.updated_at, size)


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]


def _with_environment(value: Any) -> Any:
    """Fills in `${NAME}`. A judge's key may be at hand again; without it, its cache answers."""
    if isinstance(value, dict):
        return {key: _with_environment(child) for key, child in value.items()}
    if isinstance(value, str):
        return expand(value, lambda found: os.environ.get(found["name"], found[0]))
    return value
