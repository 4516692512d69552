"""The columns that say how far each request's verdict can be trusted."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from bench.metrics.table import Array, ColumnName
from bench.scoring.rules.error_rates import doubt, refusal_doubt
from bench.scoring.scored import Draw, Scored


def scorer_columns(rows: Sequence[Scored]) -> dict[ColumnName, Array]:
    doubts = np.fromiter(chain.from_iterable(map(_doubts, rows)), np.float32).reshape(-1, 2)
    sample = _draws(rows, [row.sample for row in rows])
    people = _draws(rows, [row.review for row in rows])
    labelled = [bool(row.score and row.score.decided_by == "people") for row in rows]
    return {
        "doubt": doubts[:, 0],
        "refusal_doubt": doubts[:, 1],
        "unlabelled_weight": np.where(labelled, np.nan, sample[:, 0]),
        "sample_weight": sample[:, 0],
        "sample_stratum": sample[:, 1],
        "sample_reply": sample[:, 2],
        "people_weight": people[:, 0],
        "people_stratum": people[:, 1],
        "people_reply": people[:, 2],
        "regrounded": np.array([_regrounded(row) for row in rows], bool),
    }


def _doubts(row: Scored) -> tuple[float, float]:
    score = row.score
    if score is None or score.correct is None:
        return 0.0, 0.0
    return doubt(score.error_class, score.correct), refusal_doubt(score.error_class, score.refused)


def _draws(rows: Sequence[Scored], draws: list[Draw | None]) -> Array:
    """Weight, stratum and reply for each row, or NaN where it had no chance to be drawn."""
    columns = np.full((len(rows), 3), np.nan)
    if not any(draws):
        return columns
    for position, (row, draw) in enumerate(zip(rows, draws, strict=True)):
        if draw and row.item:
            before = draw.before
            alike = (row.item.must_refuse, before.refused, before.sure, before.correct is None)
            stratum = sum(bit << place for place, bit in enumerate([*alike, bool(before.correct)]))
            columns[position] = draw.weight, stratum, draw.reply
    return columns


def _regrounded(row: Scored) -> bool:
    if not (row.sample and row.score):
        return False
    before, after = row.sample.before, row.score
    return before.refused == after.refused and before.groundedness != after.groundedness
