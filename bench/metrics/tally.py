"""Counts each question's replies by their verdict."""

from bench.metrics.table import Array, RequestTable
from bench.store.tallies import Tally
from bench.text.escape import one_line

_QUERY_CHARACTERS = 120


def tally_questions(table: RequestTable, scorer_version: str) -> Tally:
    def count(flags: Array) -> list[int]:
        return [int(total) for total in table.by_question(table.graded & flags)]

    return Tally(
        ids=[item.id for item in table.items],
        queries=[one_line(item.query, _QUERY_CHARACTERS) for item in table.items],
        scored=count(table.graded),
        right=count(table["right"]),
        hallucinated=count(table["must_refuse"] & ~table["refused"]),
        failed=count(~table["ok"]),
        scorer_version=scorer_version,
    )
