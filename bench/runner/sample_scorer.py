"""The process behind `LiveAccuracy`: it draws from the records it is sent, and scores those."""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from bench.golden.read import read_copy
from bench.metrics.record_index import by_id
from bench.runner.live_accuracy import Outcome, SampleJob
from bench.scenario.scoring import Scoring
from bench.scoring.factory import make_scorer
from bench.scoring.rules.error_rates import doubt
from bench.store.record import Record
from bench.store.reply import OUR_FAULTS
from bench.store.score import Score

MOST_AT_ONCE = 50  # replies


class SampleScorer:
    def __init__(self, job: SampleJob) -> None:
        self._items = by_id(read_copy(job.golden))
        self._scorer = make_scorer(Scoring(refusal_markers=job.refusal_markers), ".")
        self._data_changes = job.data_changes
        self._overruled = job.overruled
        self._answers = not job.may_only_retrieve
        self._random = random.Random(0)

    def score(self, lines: list[bytes]) -> list[Outcome]:
        self._random.shuffle(lines)
        return list(islice(self._outcomes(lines), MOST_AT_ONCE))

    def _outcomes(self, lines: list[bytes]) -> Iterator[Outcome]:
        """For the requests that the metric `accuracy` counts."""
        for record in map(msgspec.json.Decoder(Record).decode, lines):
            item, reply = self._items.get(record.item or ""), record.reply
            self._answers |= bool(reply.answer or reply.refused)
            if not (item and self._answers) or record.phase != "load" or reply.error in OUR_FAULTS:
                continue
            reply.contexts = reply.context_ids = None  # groundedness is most of a score's cost
            pairs = [(item, reply)]
            if self._data_changes and item.updated_answer is not UNSET:  # either answer will do
                pairs.append((replace(item, expected_answer=item.updated_answer), reply))
            scores = [score for score in self._scorer.score(pairs) if score.correct is not None]
            if any(score.correct for score in scores):
                yield Outcome(right=True, wrong=0.0)
            elif scores:
                yield Outcome(right=False, wrong=min(map(self._chance_wrong, scores)))

    def _chance_wrong(self, score: Score) -> float:
        if score.sure:
            return 1.0
        return 0.0 if self._overruled else 1 - doubt(score.error_class, correct=False)


def serve() -> None:
    """It ends with its input, and so when the parent dies."""
    source = sys.stdin.buffer
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        scorer = SampleScorer(SampleJob(*pickle.load(source)))
        lines: list[bytes] = []
        for line in source:
            if line != b"\n":
                lines.append(line)
                continue
            sys.stdout.buffer.write(pickle.dumps(scorer.score(lines)))
            sys.stdout.buffer.flush()
            lines = []
