"""Each question's verdicts over runs that share a golden set and a scorer."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bench.features.trend.result import FlakyQuestion
from bench.metrics.table import Array
from bench.store.tallies import Tally

# The metrics that are paired by question, each with the count that is its numerator.
PAIRED = {"accuracy": "right", "hallucination_rate": "hallucinated"}


class QuestionGrid:
    """Counts of replies, with a row for each run and a column for each question."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self._tallies = tallies
        self.queries: dict[str, str] = {}
        orders = {tuple(tally.ids): tally.queries for tally in tallies}  # most runs share one
        for ids, queries in orders.items():
            self.queries.update(zip(ids, queries, strict=True))
        column = {id: n for n, id in enumerate(self.queries)}
        columns = {ids: np.array([column[id] for id in ids], int) for ids in orders}
        self._columns = [columns[tuple(tally.ids)] for tally in tallies]

    def counts(self, name: str) -> Array:
        grid = np.zeros((len(self._tallies), len(self.queries)))
        for row, tally, columns in zip(grid, self._tallies, self._columns, strict=True):
            row[columns] = getattr(tally, name)
        return grid


class PairedShares:
    """Each question's share of replies of one kind, in each run that asked it."""

    def __init__(self, grid: QuestionGrid, count: str) -> None:
        self._replies = grid.counts("scored")
        self._asked = self._replies > 0
        self._shares = grid.counts(count) / np.maximum(self._replies, 1)

    def mix(self) -> Array:
        """How far each run's figure is moved by which questions it asked, and how often."""
        usual = self._moments(slice(None))[1]
        expected: Array = self._replies @ usual / np.maximum(self._replies.sum(axis=1), 1)
        centred: Array = expected - expected.mean()
        return centred

    def score(self, before: slice, after: slice) -> float:
        """The z score of the change, summed over the questions that both stretches asked.

        Each question is taken to be as noisy as on its noisier side. One imagined flip in each
        stretch is added, so that a question that is seldom wrong leaves some doubt.
        """
        runs_before, was, noise_before = self._moments(before)
        runs_after, now, noise_after = self._moments(after)
        both = (runs_before > 0) & (runs_after > 0)
        noise = np.maximum(noise_before, noise_after)[both]
        variance = float(noise @ (1 / runs_before[both] + 1 / runs_after[both]))
        variance += sum(1 / (side.stop - side.start) ** 2 for side in (before, after))
        return abs(float((now - was)[both].sum())) / math.sqrt(variance)

    def _moments(self, runs: slice) -> tuple[Array, Array, Array]:
        """For each question: the runs that asked it, and its share's mean and variance."""
        asked, shares = self._asked[runs], self._shares[runs]
        count = asked.sum(axis=0)
        mean = shares.sum(axis=0) / np.maximum(count, 1)
        squares = (np.square(shares - mean) * asked).sum(axis=0)
        return count, mean, squares / np.maximum(count - 1, 1)


def flaky_questions(grid: QuestionGrid, configuration: str) -> Iterator[FlakyQuestion]:
    """Those that go wrong and recover again and again. A failed request is not held against one.

    A question that broke once, even if it was mended later, is not flaky.
    """
    replies, right = grid.counts("scored") - grid.counts("failed"), grid.counts("right")
    for (id, query), asked, rights in zip(grid.queries.items(), replies.T, right.T, strict=True):
        wrong = (rights < asked)[asked > 0]
        mixed = np.count_nonzero((rights > 0) & (rights < asked))
        if mixed >= 2 or np.count_nonzero(np.diff(wrong)) >= 3:
            yield FlakyQuestion(
                id=id,
                query=query,
                configuration=configuration,
                runs=len(wrong),
                wrong_runs=int(wrong.sum()),
            )
