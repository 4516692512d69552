import pytest

from benchmarks import agreement as bench
from benchmarks.agreement_data import chinese, labelled, part_of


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


@pytest.mark.parametrize(("name", "floor"), [("refusal", 0.88), ("refusal-model-labelled", 0.75)])
def test_held_out_refusals(shared, name, floor):
    rows = labelled(name, "held-out", shared / "data")
    assert _kappa(rows, "refused", bench.rules_say_refused) >= floor


@pytest.mark.parametrize(("source", "floor"), [("", 0.76), ("nq301", 0.60)])
def test_held_out_correctness_keeps_its_published_level(shared, source, floor):
    rows = labelled("correctness", "held-out", shared / "data")
    rows = [row for row in rows if row["source"].startswith(source)]
    kappa = _kappa(rows, "correct", bench.rules_say_correct)
    assert kappa >= floor
    assert kappa > _kappa(rows, "correct", bench.token_recall)


def test_held_out_chinese_answers(shared):
    assert _kappa(chinese("held-out", shared / "data"), "correct", bench.rules_say_correct) >= 0.80
