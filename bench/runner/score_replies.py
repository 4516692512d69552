"""Scores the distinct replies of some trials, and gives each trial's lines of scores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from time import monotonic

import numpy as np

from bench.runner.replies import Replies
from bench.scoring.cascade import Pair, Scorer
from bench.scoring.distinct import DistinctScores, Keys
from bench.scoring.pool import Batch, ScoringPool
from bench.scoring.sampling import draw, lots_for

PROGRESS_EVERY_S = 5.0
_RULES_BATCH = 64  # large enough to keep a worker busy, and small enough to share out evenly
_LINES = 4096  # of scores that are written together


class ReplyScorer:
    """Each distinct reply is scored once. `paid_for` are the scorer's verdicts from earlier."""

    def __init__(
        self,
        scorer: Scorer,
        paid_for: Iterable[tuple[int, bytes]],
        pool: ScoringPool,
        say: Callable[[str], None],
    ) -> None:
        self._scorer, self._pool, self._say = scorer, pool, say
        self._scores, self._by_rules = DistinctScores(), DistinctScores()
        self._scores.add(paid_for)
        self._weights: dict[Replies, dict[int, float]] = {}  # by a drawn reply's key
        self._eligible: dict[Replies, Keys] = {}  # the key of each record that may be drawn
        self._last_said = monotonic()

    def score_all(self, trials: Sequence[Replies]) -> None:
        if self._scorer.tier:
            self._score_by_tier(trials, np.concatenate([replies.keys for replies in trials]))
        else:
            self._score_by_rules(trials, self._scores)

    def score_sample(self, trials: Sequence[Replies], size: int, seed: int) -> None:
        """The rules score every reply, and the judge or function `size` of them."""
        self._score_by_rules(trials, self._by_rules)
        settings = self._scorer.settings
        only_unsure = settings.scorer == "judge" and settings.judge and settings.judge.ask != "all"
        for replies in trials:
            keys = replies.answer_keys
            if only_unsure:
                keys = np.where(np.isin(keys, self._by_rules.unsure()), keys, 0)
            self._eligible[replies] = keys
        keys = np.concatenate([self._eligible[replies] for replies in trials])
        distinct, requests = np.unique(keys[keys != 0], return_counts=True)
        positions, weights = draw(requests, lots_for(distinct, seed), size)
        self._score_by_tier(trials, distinct[positions])
        drawn = dict(zip(distinct[positions].tolist(), weights.tolist(), strict=True))
        self._weights |= dict.fromkeys(trials, drawn)

    def _score_by_rules(self, trials: Sequence[Replies], scores: DistinctScores) -> None:
        """Scores as it reads, so that no core waits for a first pass over the records."""
        batches = _batches(_new_pairs(trials, scores), _RULES_BATCH)
        for encoded in self._pool.score(replace(self._scorer, tier=None), batches):
            scores.add(encoded)
            read, total = sum(each.read for each in trials), sum(each.count for each in trials)
            self._progress(f"rules: {min(read, total):,} of {total:,} replies")

    def _score_by_tier(self, trials: Sequence[Replies], keys: Keys) -> None:
        """A judge or a function is slow, so its progress counts only what it will be asked."""
        settings, missing, done = self._scorer.settings, self._scores.missing(keys), 0
        judge = settings.judge if settings.scorer == "judge" else None
        pairs = _new_pairs(trials, self._scores, set(missing.tolist())) if len(missing) else ()
        batches = _batches(pairs, 8 * judge.concurrency if judge else 1)
        for encoded in self._pool.score(self._scorer, batches):
            self._scores.add(encoded)
            done += len(encoded)
            self._progress(f"{settings.scorer}: {done:,} of {len(missing):,} distinct replies")

    def _progress(self, text: str) -> None:
        if monotonic() - self._last_said >= PROGRESS_EVERY_S:
            self._last_said = monotonic()
            self._say(f"  {text} scored")

    def lines(self, replies: Replies) -> Iterator[bytes]:
        """Each record's `ScoreLine`, put together from JSON that is already encoded."""
        weights = self._weights.get(replies)
        eligible = self._eligible.get(replies, np.zeros(len(replies.keys), np.int64))
        for start in range(0, len(replies.keys), _LINES):
            chunk = replies.keys[start : start + _LINES].tolist()
            keys = set(chain.from_iterable(chunk))
            scores = (self._scores if weights is None else self._by_rules).get(keys)
            drawn = self._scores.get(keys & weights.keys()) if weights else {}
            lines = []
            for (key, updated), candidate in zip(
                chunk, eligible[start : start + _LINES].tolist(), strict=True
            ):
                if weights and candidate and key in weights:
                    fields = key, drawn[key], weights[key], scores[key]
                    line = b'"key":%d,"score":%b,"weight":%r,"by_rules":%b' % fields
                else:
                    line = b'"key":%d,"score":%b' % (key, scores[key]) if key else b""
                    line += b',"weight":0' if candidate else b""
                if updated:
                    line += b',"updated":%b' % scores[updated]
                lines.append(b"{%b}\n" % line)
            yield b"".join(lines)

    def close(self) -> None:
        self._scores.close()
        self._by_rules.close()


def _new_pairs(
    trials: Sequence[Replies], scores: DistinctScores, only: set[int] | None = None
) -> Iterator[tuple[int, Pair]]:
    for batch in chain.from_iterable(replies.distinct() for replies in trials):
        keys = [key for key in batch if only is None or key in only]
        yield from ((key, batch[key]) for key in scores.reserve(keys))


def _batches(pairs: Iterable[tuple[int, Pair]], size: int) -> Iterator[Batch]:
    remaining = iter(pairs)
    while batch := dict(islice(remaining, size)):
        yield batch
