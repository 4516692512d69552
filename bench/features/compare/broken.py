"""The `broken` gate: questions that were right in every reply before, and are in none now."""

import math
from collections import Counter
from collections.abc import Sequence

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
    p_value = sign_test(*_by_conversation(new.table, broken, mended))
    if tolerance is None:
        return BrokenGate(broken, mended, p_value, None, regression=False)
    allowed = tolerance.around(sum(bool(was.all()) for _id, was, _now in scored))
    return BrokenGate(broken, mended, p_value, allowed, regression=len(broken) > allowed)


def _by_conversation(table: RequestTable, broken: list[str], mended: list[str]) -> tuple[int, int]:
    """How many got worse, and how many better. One wrong turn may break all that follow it."""
    if table.conversations is None:
        return len(broken), len(mended)
    unit = {item.id: number for item, number in zip(table.items, table.conversations, strict=True)}
    worse, better = (Counter(unit[id] for id in ids) for ids in (broken, mended))
    return len(worse - better), len(better - worse)


def decide_by_sign_test(gates: Sequence[BrokenGate]) -> None:
    """One test for all the pairs of a matrix, in which each question counts once.

    A question goes the way that it went in more configurations. So five that break everywhere
    fail, as do five that break in one configuration, and the chance of a false alarm is the same.
    """
    balance = Counter(id for gate in gates for id in gate.questions)
    balance.subtract(id for gate in gates for id in gate.mended)
    worse, better = +balance, -balance
    p_value = sign_test(len(worse), len(better))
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
