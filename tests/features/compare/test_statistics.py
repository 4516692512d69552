"""False alarms and power, on simulated runs that go through the product's own comparison."""

from dataclasses import replace
from itertools import permutations, product

import msgspec
import numpy as np
import pytest

from bench.errors import BadSetting
from bench.features.compare.differences import paired_difference
from bench.features.compare.gates import compare_sides
from bench.results.tolerances import DEFAULT_TOLERANCES, read_tolerances
from bench.scenario.decisions import Tolerance
from bench.scenario.load import Load

pytestmark = pytest.mark.slow

RUNS = 20  # of each service; every two of them are compared


@pytest.fixture
def random():
    return np.random.default_rng(3)


def compare(base, new, tolerances=None):
    return compare_sides([(base, new)], tolerances or {}, base="a", new="b")


def first_right(count, of):
    return np.arange(of) < count


@pytest.mark.parametrize("questions", [12, 30, 300])
def test_one_service_is_seldom_called_a_regression(simulated_run, random, questions):
    tolerances = dict.fromkeys(DEFAULT_TOLERANCES, 0)  # any tolerance only lowers the rate
    chance = random.beta(1.6, 0.4, questions)
    runs = [
        simulated_run(
            random.random(questions) < chance,
            random.lognormal(6, 0.6, questions),
            ttft=random.uniform(0.1, 0.9, questions),
            failed=random.random(questions) < 0.03,
        )
        for _ in range(RUNS)
    ]
    alarms = np.mean([compare(*two, tolerances).verdict == "fail" for two in permutations(runs, 2)])
    print(f"false alarms {alarms:.1%}")
    assert alarms <= 0.05


def test_five_broken_of_thirty_fail_and_are_named(simulated_run, random):
    """The other questions are steady; the times are not."""
    for _ in range(RUNS):
        right = random.permutation(first_right(27, 30))
        five = np.sort(random.choice(np.flatnonzero(right), 5, replace=False))
        base, new = (
            simulated_run(each, random.lognormal(6, 0.6, 30))
            for each in (right, right & ~np.isin(np.arange(30), five))
        )
        found = compare(base, new)
        assert found.exit_code == 1
        assert ", ".join(f"q{n}" for n in five) in found.reason


@pytest.mark.parametrize("verdicts", [["fail"] * 4, ["pass", "fail", "pass", "pass"]])
def test_five_broken_fail_a_matrix_in_the_pairs_that_have_them(simulated_run, verdicts):
    steady, broken = (simulated_run(first_right(n, 30)) for n in (30, 25))
    sides = [(steady, broken if verdict == "fail" else steady) for verdict in verdicts]
    assert [pair.verdict for pair in compare_sides(sides, {}, base="a", new="b").pairs] == verdicts


def test_one_question_that_breaks_in_many_configurations_counts_once(simulated_run):
    both = tuple(simulated_run(first_right(n, 30)) for n in (30, 29))
    assert compare_sides([both] * 6, {}, base="a", new="b").verdict == "pass"


def test_a_noisy_matrix_is_seldom_called_a_regression(simulated_run, random):
    tolerances = dict.fromkeys(DEFAULT_TOLERANCES, 0)
    chance = random.beta(1.6, 0.4, 30)
    runs = [
        [simulated_run(random.random(30) < chance, random.lognormal(6, 0.6, 30)) for _ in range(3)]
        for _ in range(15)
    ]
    verdicts = [
        compare_sides(list(zip(*two, strict=True)), tolerances, base="a", new="b").verdict
        for two in permutations(runs, 2)
    ]
    alarms = verdicts.count("fail") / len(verdicts)
    print(f"false alarms {alarms:.1%}")
    assert alarms <= 0.05


@pytest.mark.parametrize(
    ("broken", "mended", "tolerance", "verdict"),
    [
        (4, 0, None, "pass"),
        (5, 1, None, "pass"),
        (8, 1, None, "fail"),
        (1, 3, 0, "fail"),
        (2, 0, "2", "pass"),
        (4, 0, "10%", "fail"),
        (5, 0, "off", "pass"),
    ],
)
def test_the_broken_gate(simulated_run, broken, mended, tolerance, verdict):
    questions = np.arange(30)
    base, new = simulated_run(questions < 30 - mended), simulated_run(questions >= broken)
    stated = {"accuracy": "off"} | ({} if tolerance is None else {"broken": tolerance})
    assert compare(base, new, stated).verdict == verdict


def test_a_longer_base_does_not_break_a_noisy_services_questions(simulated_run, random):
    def noisy(asks):
        run = simulated_run(np.ones(200), asks=asks)
        run.table.columns["right"][:] = random.random(200 * asks) < 0.9
        return run

    runs = list(product([noisy(10) for _ in range(4)], [noisy(1) for _ in range(10)]))
    assert np.mean([compare(*two).pairs[0].broken.regression for two in runs]) <= 0.05


def test_gates_that_the_sample_cannot_enforce_are_named(simulated_run):
    small, large = (simulated_run(np.ones(questions)) for questions in (30, 1000))
    assert "accuracy" in compare(small, small).pairs[0].too_small
    assert compare(large, large).pairs[0].too_small == []


def test_a_drop_of_ten_points_is_caught(simulated_run, random):
    right = first_right(240, 300)
    base, caught = simulated_run(right), []
    for _ in range(RUNS * 6):
        flip = random.random(300) < np.where(right, 0.15 / 0.8, 0.05 / 0.2)
        pair = compare(base, simulated_run(right ^ flip)).pairs[0]
        caught.append(pair.metrics["accuracy"].regression)
    print(f"caught {np.mean(caught):.1%}")
    assert np.mean(caught) >= 0.85


@pytest.mark.parametrize(("down", "up"), [(0.05, 0.05), (0.15, 0.05), (0.3, 0.2)])
def test_the_paired_interval_covers_the_difference(random, down, up):
    covered = []
    for _ in range(2000):
        draw = random.random(300)
        base, new = draw < 1 - up, (draw >= down)
        low, high = paired_difference((base, np.ones(300)), (new, np.ones(300)), 0.025)
        covered.append(low <= up - down <= high)
    print(f"covered {np.mean(covered):.1%}")
    assert 0.93 <= np.mean(covered) <= 0.97


def test_asking_again_does_not_make_two_flips_significant(simulated_run):
    base, new = (simulated_run(first_right(n, 40), asks=50) for n in (40, 38))
    pair = compare(base, new).pairs[0]
    assert pair.metrics["accuracy"].change == "unclear"
    assert [(flip.id, flip.change) for flip in pair.flipped] == [("q38", "worse"), ("q39", "worse")]


def test_worse_within_the_tolerance_is_shown_and_passes(simulated_run):
    base, new = (simulated_run(first_right(n, 1000)) for n in (1000, 980))
    found = compare(base, new, {"broken": "off"})
    assert (found.pairs[0].metrics["accuracy"].change, found.exit_code) == ("worse", 0)
    assert compare(base, new, {"accuracy": "1%", "broken": "off"}).exit_code == 1
    assert compare(new, base).pairs[0].metrics["accuracy"].change == "better"


@pytest.mark.parametrize(
    ("before", "after", "regression"), [(10, 14, False), (200, 215, False), (200, 230, True)]
)
def test_a_time_must_pass_both_tolerances(simulated_run, random, before, after, regression):
    base, new = (
        simulated_run(np.ones(200), ms + random.uniform(0, 1, 200)) for ms in (before, after)
    )
    change = compare(base, new).pairs[0].metrics["latency_ms.p95"]
    assert (change.change, change.regression) == ("worse", regression)


def test_a_short_run_still_notices_that_everything_got_slower(simulated_run, random):
    fast, slow = (
        [simulated_run(np.ones(20), ms * random.lognormal(0, 0.1, 20)) for _ in range(4)]
        for ms in (100, 300)
    )
    for base, new in product(fast, slow):
        metrics = compare(base, new).pairs[0].metrics
        assert metrics["latency_ms.p95"].regression
        assert metrics["qps"].regression
        assert metrics["latency_ms.p99"].interval is None


def test_no_interval_reaches_an_impossible_change(simulated_run):
    run = simulated_run(np.ones(20), [5000, *[100] * 19])
    metrics = compare(run, run).pairs[0].metrics
    assert metrics["latency_ms.p95"].interval[0] == pytest.approx(-100)
    assert (metrics["error_rate"].interval[0], metrics["accuracy"].interval[1]) == (0, 0)


def test_new_errors_are_a_regression(simulated_run):
    base, new = (simulated_run(np.ones(200), failed=f) for f in (False, np.arange(200) % 10 == 0))
    assert compare(base, new).pairs[0].metrics["error_rate"].regression


def test_quality_is_compared_on_the_questions_that_both_asked(simulated_run):
    base = simulated_run(np.ones(50), questions=100)
    pair = compare(base, simulated_run(first_right(50, 100))).pairs[0]
    assert (pair.questions, pair.metrics["accuracy"].difference) == (50, 0)
    assert [warning.code for warning in pair.warnings] == ["unpaired_questions"]


def test_an_invalid_or_half_scored_run_never_passes(simulated_run):
    base, unfinished, half_scored = (simulated_run(np.ones(50)) for _ in range(3))
    unfinished.summary.complete = False
    half_scored.summary.unscored["accuracy"] = 50
    assert [compare(base, new).exit_code for new in (base, unfinished, half_scored)] == [0, 3, 3]
    assert compare(unfinished, base).verdict == "invalid"


def test_a_gate_that_the_user_set_must_be_measured(simulated_run):
    run = simulated_run(np.ones(50))
    found = compare(run, run, {"groundedness": "5%"})
    assert found.exit_code == 3
    assert "groundedness was not judged" in found.reason


def test_names_the_settings_that_differ(simulated_run):
    base = simulated_run(np.ones(50))

    def pair(**changes):
        new = replace(base, scenario=msgspec.structs.replace(base.scenario, **changes))
        return compare(base, new).pairs[0]

    one = pair(name="other", load=Load(concurrency=4))
    assert [(s.key, s.base, s.new) for s in one.settings] == [("load.concurrency", None, 4)]
    assert not one.warnings
    assert [w.code for w in pair(stream=True, seed=2).warnings] == ["several_settings"]


@pytest.mark.parametrize(
    ("metric", "typed", "expected"),
    [
        ("accuracy", "5 points", Tolerance(0.05)),
        ("accuracy", "５％", Tolerance(0.05)),
        ("type.faq.accuracy", 0.05, Tolerance(0.05)),
        ("latency_ms.p99", "20% and 0.1s", Tolerance(100, 0.2)),
        ("qps", "OFF", None),
    ],
)
def test_tolerances_as_people_type_them(metric, typed, expected):
    assert read_tolerances({metric: typed}).get(metric) == expected


@pytest.mark.parametrize(
    ("metric", "typed", "message"),
    [
        ("accuracy", 5, "Write '2%'"),
        ("accuracy", -0.1, "cannot use"),
        ("accuracy", float("nan"), "cannot use"),
        ("qps", "5ms", "cannot use"),
        ("acuracy", "5%", "Did you mean 'accuracy'"),
        ("foo", "5%", "Choose from: (?!.*generator_cpu).*accuracy"),
        ("latency_ms.max", "5%", "cannot be gated"),
    ],
)
def test_bad_tolerances(metric, typed, message):
    with pytest.raises(BadSetting, match=message):
        read_tolerances({metric: typed})
