"""The scoring stage: keeps a run's stored scores up to date with its records and its scorer."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from time import monotonic
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from bench.errors import BadInput
from bench.golden.write import digest as golden_digest
from bench.runner.trial_replies import TrialReplies
from bench.scenario.schema import Configuration
from bench.scenario.scoring import Scoring
from bench.scenario.secrets import expand
from bench.scoring.cascade import Scorer
from bench.scoring.distinct import DistinctScores, Keys
from bench.scoring.factory import make_scorer
from bench.scoring.pool import Batch, ScoringPool
from bench.store.directory import RunDirectory
from bench.store.score_files import ScoreFiles, Stamp, digest_lines
from bench.store.trial import Trial

PROGRESS_EVERY_S = 5.0
_BATCH = 64  # replies that are scored together
_LINES = 4096  # of scores that are written together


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
        self._scorers: dict[str, Scorer] = {}  # by the digest of their settings

    def scorer_name(self, configuration: int) -> str:
        """Scores nothing."""
        try:
            return self._scorer(configuration).name
        except BadInput:
            for trial in self._directory.trials():
                if trial.configuration == configuration and (stamp := self.files.stamp(trial)):
                    return stamp.scorer
            raise

    def update(self, trials: Sequence[Trial]) -> None:
        """Scores those of the trials whose scores are absent or out of date."""
        outdated: dict[str, list[Trial]] = defaultdict(list)
        for trial in trials:
            if trial.number in self.stamps:
                continue
            if stamp := self._current_stamp(trial):
                self.stamps[trial.number] = stamp
            else:
                outdated[self._settings_digest(trial.configuration)].append(trial)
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
        """The trials share a scorer, which sees each distinct reply among them once."""
        configuration = trials[0].configuration
        scorer, settings = self._scorer(configuration), self._settings_digest(configuration)
        all_replies = [TrialReplies(self._directory, trial) for trial in trials]
        with closing(DistinctScores()) as scores:
            if scorer.tier:
                scores.add(self._paid_for(scorer, settings))
            keys = np.concatenate([replies.keys for replies in all_replies])
            self._score_missing(scorer, keys, all_replies, scores, pool)
            for replies in all_replies:
                trial = replies.trial
                stamp = Stamp(
                    scorer=scorer.name,
                    version=scorer.version,
                    settings=settings,
                    inputs=self._inputs_digest(trial),
                )
                self.files.write(trial, _lines(replies.keys, scores), stamp, compress=False)
                self.stamps[trial.number] = stamp

    def _paid_for(self, scorer: Scorer, settings: str) -> Iterator[tuple[int, bytes]]:
        """The stored verdicts of this very scorer. They hold for the items that did not change."""
        for trial in self._directory.trials():
            stamp = self.stamps.get(trial.number)
            if not (stamp or self._rescore):
                stamp = self.files.stamp(trial)
            if stamp and (stamp.version, stamp.settings) == (scorer.version, settings):
                for line in self.files.read(trial):
                    if line.score and not line.score.unscored:
                        yield line.key, msgspec.json.encode(line.score)

    def _score_missing(
        self,
        scorer: Scorer,
        keys: Keys,
        all_replies: list[TrialReplies],
        scores: DistinctScores,
        pool: ScoringPool,
    ) -> None:
        missing = scores.missing(keys)
        done, last_said = 0, monotonic()
        for encoded in pool.score(scorer, _batches(all_replies, missing)):
            scores.add(encoded)
            done += len(encoded)
            if monotonic() - last_said >= PROGRESS_EVERY_S:
                share = done / len(missing)
                self._say(f"  scored {done:,} of {len(missing):,} distinct replies ({share:.0%})")
                last_said = monotonic()

    def _scorer(self, configuration: int) -> Scorer:
        if (key := self._settings_digest(configuration)) not in self._scorers:
            setup = self._directory.manifest.setups[configuration]
            if self._live:
                settings = self._live[configuration].scenario.scoring
            else:
                stored = msgspec.to_builtins(setup.configuration.scenario.scoring)
                settings = msgspec.convert(_with_environment(stored), Scoring)
            self._scorers[key] = make_scorer(
                settings, setup.configuration.folder, retrieval_only=setup.retrieval_only
            )
        return self._scorers[key]

    def _settings_digest(self, configuration: int) -> str:
        """Of the settings that can change a score."""
        setup = self._directory.manifest.setups[configuration]
        scoring = replace(setup.configuration.scenario.scoring, max_hallucination_rate=None)
        return _digest(scoring, setup.retrieval_only)

    def _inputs_digest(self, trial: Trial) -> str:
        items = self._directory.items(self._directory.manifest.setups[trial.configuration])
        records = digest_lines(self._directory.records_file(trial))
        return _digest(records, golden_digest(items), trial.updated_at)


def _batches(all_replies: list[TrialReplies], wanted: Keys) -> Iterator[Batch]:
    for replies in all_replies:
        pairs = replies.pairs(wanted)
        while batch := dict(islice(pairs, _BATCH)):
            yield batch
        wanted = wanted[~np.isin(wanted, replies.keys)]


def _lines(keys: Keys, scores: DistinctScores) -> Iterator[bytes]:
    """Each record's `ScoreLine`, put together from JSON that is already encoded."""
    for start in range(0, len(keys), _LINES):
        chunk = keys[start : start + _LINES].tolist()
        found = scores.get(set(chain.from_iterable(chunk)))
        lines = []
        for key, updated in chunk:
            line = b'"key":%d,"score":%b' % (key, found[key]) if key else b""
            if updated:
                line += b',"updated":%b' % found[updated]
            lines.append(b"{%b}\n" % line)
        yield b"".join(lines)


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]


def _with_environment(value: Any) -> Any:
    """Fills in `${NAME}`. A judge's key may be at hand again; without it, its cache answers."""
    if isinstance(value, dict):
        return {key: _with_environment(child) for key, child in value.items()}
    if isinstance(value, str):
        return expand(value, lambda found: os.environ.get(found["name"], found[0]))
    return value
