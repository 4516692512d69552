import numpy as np
import pytest
from pytest import approx

from bench.features.rebuild import rebuild
from bench.scoring.sampling import draw
from bench.store.directory import RunDirectory
from benchmarks.correction import judged

# The rules know only the first wording, and the function knows both.
KNOWS_BOTH = "return 'right' in reply.answer or reply.answer.startswith(item.expected_answer[0])"


def codes(summary):
    return [notice.code for notice in summary.warnings]


@pytest.fixture
def replies(record):
    """Distinct replies: 30% that the rules accept, 50% more that are right, and 20% wrong."""

    def make(count, tag=""):
        wordings = ["{code} ({tag}{n})"] * 3 + ["right ({tag}{n})"] * 5 + ["no ({tag}{n})"] * 2
        texts = (
            wordings[n // 40 % 10].format(code=1000 + n % 40, n=f"x{n}", tag=tag)
            for n in range(count)
        )
        return [record(n % 40, n / count, answer=text) for n, text in enumerate(texts)]

    return make


@pytest.mark.slow
def test_a_sample_costs_its_size_and_corrects_the_rate(one, replies, grader):
    summary = one(replies(800), scoring=grader.write(KNOWS_BOTH) | {"sample": 200})
    assert len(grader.calls) == 200
    assert summary.metrics["accuracy"] == approx(0.8, abs=0.06)
    assert summary.corrections["accuracy"].uncorrected < 0.5
    assert "corrected" in codes(summary)


@pytest.mark.slow
def test_a_sample_is_split_over_configurations_and_never_pooled(summarise, replies, record, grader):
    scenario = {"scoring": grader.write(KNOWS_BOTH) | {"sample": 100}}
    damaged = [record(n % 40, n / 400, answer=f"no (y{n})") for n in range(400)]
    summary = summarise(*({"records": r, "scenario": scenario} for r in (replies(400), damaged)))
    assert sum("(y" in answer for answer in grader.calls) == 50
    assert summary.scorer_usage.calls == 100
    assert summary.configurations[1].metrics["accuracy"] == 0


def test_under_thirty_verdicts_correct_nothing(one, replies, grader):
    summary = one(replies(400), scoring=grader.write(KNOWS_BOTH) | {"sample": 29})
    assert summary.metrics["accuracy"] < 0.4
    assert "uncorrected" in codes(summary)


@pytest.mark.slow
def test_a_small_slice_stays_uncorrected_and_says_so(one, replies, grader):
    summary = one(replies(800), scoring=grader.write(KNOWS_BOTH) | {"sample": 60})
    [notice] = [each for each in summary.warnings if each.code == "uncorrected_slice"]
    assert "first." in notice.message


def test_a_sample_that_covers_every_distinct_reply_is_exact(one, record, grader):
    records = [record(n % 10, n / 10, answer="right" if n % 10 else "no") for n in range(100)]
    summary = one(records, scoring=grader.write(KNOWS_BOTH) | {"sample": 20})
    assert summary.metrics["accuracy"] == 0.9
    assert summary.corrections == {}


def test_a_larger_sample_pays_only_for_the_new_replies(summarise, replies, grader):
    scoring = grader.write(KNOWS_BOTH) | {"sample": 40}
    summarise({"records": replies(400), "scenario": {"scoring": scoring}})
    summary = rebuild(RunDirectory(summarise.path), ["scoring.sample=60"])
    assert (len(grader.calls), summary.scorer_usage.calls) == (60, 60)


@pytest.mark.parametrize("sample", [10, 40])
def test_a_measure_is_weighted_by_requests(one, record, grader, sample):
    scoring = grader.write("return {'measures': {'rude': reply.answer == 'Go away.'}}")
    records = [record(0, n / 300, answer="Go away.") for n in range(300)]
    records += [record(n % 40, 1 + n / 100, answer=f"Hello {n}") for n in range(100)]
    assert one(records, scoring=scoring | {"sample": sample}).metrics["custom.rude"] == 0.75


def test_a_scorers_failures_in_a_sample_are_not_the_services(summarise, replies, grader):
    """It fails on all that the rules reject, so the accuracy could be anything up to 100%."""
    scoring = grader.write("return reply.answer[0].isdigit() or None") | {"sample": 150}
    scenario = {"scoring": scoring, "slo": ["accuracy >= 90%"]}
    summary = summarise({"records": replies(400), "scenario": scenario})
    assert summary.exit_code == 3
    assert summary.configurations[0].intervals["accuracy"][1] == approx(1)


def test_weights_add_up_to_the_requests():
    chance = np.random.default_rng(1)
    requests = chance.zipf(1.5, 500)
    positions, weights = draw(requests, chance.random(500), 50)
    assert requests[positions] @ weights == approx(requests.sum())
    assert weights.min() == 1


@pytest.mark.slow
@pytest.mark.parametrize("skew", [0, 30])
def test_the_corrected_interval_holds_the_truth(skew):
    results = [judged(0.7, 0.4, 0.2, 60, skew, seed, count=300) for seed in range(100)]
    assert sum(value.interval[0] <= truth <= value.interval[1] for value, truth in results) >= 92
    assert np.mean([value.number - truth for value, truth in results]) == approx(0, abs=0.015)
