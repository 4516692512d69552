import pytest

from bench.golden.read import parse_items
from bench.results.scorer import long_answers_warning
from tests.fixtures.stored_run import ITEMS

SENTENCE = "The {n} batteries are replaced free of charge whenever their capacity drops noticeably."
LONG_ITEMS = [item | {"expected_answer": SENTENCE.format(n=n + 2)} for n, item in enumerate(ITEMS)]
FAILS_ON_UNCLEAR = "return 1 / 0 if reply.answer == 'unclear' else {}"


def codes(summary):
    return [notice.code for notice in summary.configurations[0].warnings]


@pytest.fixture
def run(summarise, record):
    def summary(answers, items=ITEMS, **scenario):
        records = [record(n, n / 10, **{"answer": a} if a else {}) for n, a in enumerate(answers)]
        return summarise({"records": records, "scenario": scenario}, items=items)

    return summary


def test_unsure_verdicts_widen_the_interval_and_the_verdict_says_so(run):
    answers = ["We swap the batteries for nothing once they weaken."] * 40
    summary = run(answers, LONG_ITEMS, slo=["accuracy >= 80%"])
    low, high = summary.configurations[0].intervals["accuracy"]
    assert high - low > 0.15
    assert "unsure_scorer" in codes(summary)
    assert "scoring.sample" in summary.reason


def test_configurations_are_told_apart_without_the_error_that_they_share(run):
    [summary] = run(["They weaken."] * 40, LONG_ITEMS).configurations
    assert summary.sampling_interval("accuracy")[1] < 0.1 < summary.intervals["accuracy"][1]


def test_init_warns_of_long_expected_answers_alone():
    assert "scoring.sample" in long_answers_warning(parse_items(LONG_ITEMS))
    assert long_answers_warning(parse_items(ITEMS)) is None


def test_key_phrases_bring_no_warning(run):
    assert "unsure_scorer" not in codes(run([None] * 30 + ["7"] * 10))


def test_a_scorer_that_never_answers_gives_no_figures_and_no_pass(run, grader):
    summary = run([None] * 40, scoring=grader.write("return 1 / 0"))
    assert (summary.verdict, summary.exit_code) == ("invalid", 3)
    assert "ZeroDivisionError" in summary.reason
    assert summary.configurations[0].metrics["accuracy"] is None


@pytest.mark.parametrize(
    ("slo", "exit_code"),
    [
        ("accuracy >= 40%", 0),
        ("accuracy >= 60%", 3),
        ("accuracy >= 70%", 3),
        ("accuracy >= 80%", 1),
        ("good_qps >= 6", 3),
        ("good_qps >= 8", 1),
    ],
)
def test_unscored_replies_void_only_an_slo_that_they_could_decide(run, grader, slo, exit_code):
    answers = [None] * 20 + ["7"] * 10 + ["unclear"] * 10
    assert run(answers, scoring=grader.write(FAILS_ON_UNCLEAR), slo=[slo]).exit_code == exit_code


def test_the_interval_lets_unscored_replies_go_either_way(run, grader):
    summary = run([None] * 20 + ["unclear"] * 20, scoring=grader.write(FAILS_ON_UNCLEAR))
    assert summary.configurations[0].intervals["accuracy"][0] < 0.5
