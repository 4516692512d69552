"""The `broken` gate: questions that were right in every reply before, and are in none now."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from bench.features.compare.changes import MeasuredConfiguration, SharedQuestions
from bench.features.compare.result import BrokenGate
from bench.metrics.table import Array, RequestTable
from bench.scenario.decisions import Tolerance

SIGN_TEST_LEVEL = 0.032  # just over 1/32, the chance that five changes all go one way


def broken_gate(
    base: MeasuredConfiguration,
    new: MeasuredConfiguration,
    shared: SharedQuestions,
    tolerance: Tolerance | None,
) -> BrokenGate | None:
    """None if no question was scored twice. Without a tolerance, `decide_by_sign_test` follows."""
    before, after = _verdicts(base.table, shared.base), _verdicts(new.table, shared.new)
    scored = [
        (new.table.items[position].id, was, now)
        for position, was, now in zip(shared.new, before, after, strict=True)
        if len(was) and len(now)
    ]
    if not scored:
        return None
    broken = [id for id, was, now in scored if was.all() and not now.any()]
    # A question asked ten times before and once now breaks by chance far more often than it
    # mends. Counting the mended ones on equally many replies keeps the test fair.
    mended = [id for id, was, now in scored if now[: len(was)].all() and not was[: len(now)].any()]
    p_value = _balance(broken, mended, [new.table])[1]
    if tolerance is None:
        return BrokenGate(broken, mended, p_value, None, regression=False)
    allowed = tolerance.around(sum(bool(was.all()) for _id, was, _now in scored))
    return BrokenGate(broken, mended, p_value, allowed, regression=len(broken) > allowed)


def _balance(
    broken: Iterable[str], mended: Iterable[str], tables: Sequence[RequestTable]
) -> tuple[set[str], float]:
    """The broken questions that count as worse, and the sign test's p-value.

    A conversation counts once, since one wrong turn may break all that follow it.
    """
    in_turns = (item for table in tables if table.conversations is not None for item in table.items)
    unit = {item.id: f"\n{item.conversation}" for item in in_turns if item.conversation}
    broken = list(broken)
    balance = Counter(unit.get(id, id) for id in broken)
    balance.subtract(unit.get(id, id) for id in mended)
    worse = {id for id in broken if balance[unit.get(id, id)] > 0}
    return worse, sign_test(len(+balance), len(-balance))


def decide_by_sign_test(gates: Sequence[BrokenGate], tables: Sequence[RequestTable] = ()) -> None:
    """One test for all the pairs of a matrix, in which each question counts once.

    A question goes the way that it went in more configurations. So five that break everywhere
    fail, as do five that break in one configuration, and the chance of a false alarm is the same.
    """
    broken = (id for gate in gates for id in gate.questions)
    worse, p_value = _balance(broken, (id for gate in gates for id in gate.mended), tables)
    for gate in gates:
        gate.p_value = p_value
        gate.regression = p_value <= SIGN_TEST_LEVEL and any(id in worse for id in gate.questions)


def sign_test(worse: int, better: int) -> float:
    """The chance that a fair coin sends at least `worse` of these changes the worse way."""
    total = worse + better
    log_chances = (
        math.lgamma(total + 1)
        - math.lgamma(n + 1)
        - math.lgamma(total - n + 1)
        - total * math.log(2)
        for n in range(worse, total + 1)
    )
    return min(1.0, round(sum(map(math.exp, log_chances)), 12))


def _verdicts(table: RequestTable, questions: Array) -> list[Array]:
    """For each of these questions, whether each of its scored requests was right."""
    graded = table.where(table.graded)
    order = np.argsort(graded["question"], kind="stable")
    asked, right = graded["question"][order], graded["right"][order]
    firsts, ends = np.searchsorted(asked, questions), np.searchsorted(asked, questions, "right")
    return [right[first:end] for first, end in zip(firsts, ends, strict=True)]
