"""Each quality metric, as what every request adds to its numerator and denominator."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.metrics.table import Array, RequestTable
from bench.store.summary import Confusion


@dataclass(frozen=True)
class Ratio:
    top: Array
    bottom: Array
    why_empty: str = "no reply has this"
    unscored: int = 0  # replies that may belong in it, but got no verdict


def confusion(table: RequestTable) -> Confusion:
    tp, fp, tn, fn = (int(cell.sum()) for cell in _cells(table))
    return Confusion(tp=tp, fp=fp, tn=tn, fn=fn)


def _cells(table: RequestTable) -> tuple[Array, Array, Array, Array]:
    judged, refused = ~table["unscored"], table["refused"]
    answerable, must_refuse = table["answerable"] & judged, table["must_refuse"] & judged
    return (
        answerable & ~refused,
        must_refuse & ~refused,
        must_refuse & refused,
        answerable & refused,
    )


def ratios(table: RequestTable) -> Iterator[tuple[str, Ratio]]:
    """One at a time, since each holds two columns."""
    tp, fp, tn, fn = _cells(table)
    ok, right = table["ok"], table["right"]
    answered, everything = tp | fp, tp | fp | tn | fn
    lost_answers = int((table["answerable"] & table["unscored"]).sum())
    lost_refusals = int((table["must_refuse"] & table["unscored"]).sum())
    lost = lost_answers + lost_refusals
    ungraded = (
        "the scorer reached no verdict" if lost else "no reply had an expected answer to meet"
    )
    silent = "nothing was answered" if everything.any() else ungraded

    yield "coverage", Ratio(answered, everything, ungraded, lost)
    if (fp | tn).any():
        yield "hallucination_rate", Ratio(fp, answered, silent, lost_refusals)
        yield "false_answer_rate", Ratio(fp, (fp | tn) & ok, "they all failed", lost_refusals)
    else:
        why = ungraded if lost_refusals else "no question that must be refused was asked"
        for name in ("hallucination_rate", "false_answer_rate"):
            yield name, Ratio(fp, fp, why, lost_refusals)
    why = "no question that has an answer was answered" if everything.any() else ungraded
    yield "faithfulness", Ratio(tp & right, tp, why, lost_answers)
    yield "accuracy", Ratio(everything & right, everything, ungraded, lost)

    unjudged = int(table["groundedness_unscored"].sum())
    why = "the scorer reached no verdict" if unjudged else "no answer came with contexts to check"
    yield "groundedness", _mean(table["groundedness"], why, unjudged)
    failed = _failed_retrievals(table)
    for name in table.families["measure"]:
        yield name, _mean(table.named("measure", name), unscored=failed.get(name.split("@")[0], 0))
    if table.columns["changed"].any():
        stale = ~np.isnan(table["stale_s"])
        yield "stale_rate", Ratio(stale, table["changed"] & ok & ~table["unscored"])
    if table.columns["right_unloaded"].any():
        was_right = table["right_unloaded"] & ~table["unscored"]
        lost = int((table["right_unloaded"] & table["unscored"]).sum())
        yield "degraded_rate", Ratio(was_right & ~right, was_right, unscored=lost)


def _failed_retrievals(table: RequestTable) -> dict[str, int]:
    """By measure. Left uncounted, they would let recall rise as the hard questions time out."""
    questions = table["question"][~table["ok"] & (table["question"] >= 0)].tolist()
    sourced = sum(bool(table.items[question].source) for question in questions)
    by_source = dict.fromkeys(("recall", "precision", "hit", "ndcg", "mrr"), sourced)
    return by_source | {"ann_recall": len(questions)}


def _mean(values: Array, why_empty: str = "no reply has this", unscored: int = 0) -> Ratio:
    present = ~np.isnan(values)
    return Ratio(np.where(present, values, 0.0), present, why_empty, unscored)
