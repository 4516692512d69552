from statistics import mean

import pytest

from benchmarks import agreement as bench
from benchmarks.agreement_data import chinese, labelled, long_answers, model_written, part_of
from benchmarks.agreement_systems import system_figures


def test_the_statistics_equal_values_worked_by_hand():
    labels = [True] * 25 + [False] * 25
    verdicts = [True] * 20 + [False] * 5 + [True] * 10 + [False] * 15
    assert bench.agreement(labels, verdicts) == pytest.approx((0.7, 0.7, 0.4))
    assert bench.auroc([True, True, False, False], [0.9, 0.5, 0.5, 0.1]) == 0.875


def test_a_question_falls_in_one_part_however_it_is_written():
    for n in range(50):
        assert part_of(f"Who won in {n}?") == part_of(f"who won in {n}")
    assert {part_of(str(n)) for n in range(50)} == {"tuning", "held-out"}


def _kappa(rows, label, judge):
    return bench.agreement([row[label] for row in rows], [judge(row) for row in rows]).kappa


# These guard the tuning half alone, so that no change is ever fitted to the held-out half.
@pytest.mark.parametrize(("name", "floor"), [("refusal", 0.9), ("refusal-model-labelled", 0.92)])
def test_refusals(shared, name, floor):
    rows = labelled(name, "tuning", shared / "data")
    assert _kappa(rows, "refused", bench.rules_say_refused) >= floor


def test_refusals_that_explain_themselves():
    assert _kappa(model_written("refusals", "tuning"), "refused", bench.rules_say_refused) >= 0.85


@pytest.mark.slow
def test_short_answers(shared):
    rows = labelled("correctness", "tuning", shared / "data")
    assert _kappa(rows, "correct", bench.rules_say_correct) >= 0.8


def test_chinese_answers(shared):
    assert _kappa(chinese("tuning", shared / "data"), "correct", bench.rules_say_correct) >= 0.8


def test_long_answers_with_one_thing_changed_are_wrong():
    changed = [row for row in model_written("long", "tuning") if row["changed"]]
    assert changed
    assert [row["answer"] for row in changed if bench.rules_say_correct(row)] == []


@pytest.mark.slow
def test_intervals_for_long_answers_hold_peoples_figure(shared):
    systems = system_figures(long_answers("tuning", shared / "data"))
    assert sum(system.holds for system in systems) >= len(systems) - 1
    assert mean(abs(system.rules - system.people) for system in systems) < 0.08
