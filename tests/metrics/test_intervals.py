"""Seeded simulations of how often each interval holds the truth."""

import math

import numpy as np
import pytest

from bench.metrics.intervals import (
    block_share_interval,
    mean_interval,
    normal_quantile,
    percentile_interval,
    rate_interval,
    requests_for_p99,
    sample_to_settle,
    share_interval,
    student_quantile,
    wilson,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def random():
    return np.random.default_rng(7)


def coverage(draw, truth, runs=1000):
    share = np.mean([low <= truth <= high for low, high in (draw() for _ in range(runs))])
    print(f"covered {share:.1%}")
    return share


def exact_coverages(questions, shares, asks=1):
    right = np.arange(questions)
    bounds = [
        share_interval(asks * (right < k), np.full(questions, asks)) for k in range(questions + 1)
    ]
    found = [
        sum(
            math.comb(questions, k) * p**k * (1 - p) ** (questions - k)
            for k, (low, high) in enumerate(bounds)
            if low <= p <= high
        )
        for p in shares
    ]
    print(f"covered {min(found):.1%} to {max(found):.1%}")
    return found


def drifting(random, count, memory):
    """Standard normal values, each correlated with the one before."""
    weights = memory ** np.arange(200) * math.sqrt(1 - memory**2)
    return np.convolve(random.standard_normal(count + 199), weights, "valid")


def queue(random, count, busy):
    """Times in an M/M/1 queue that starts empty, in units of the mean gap between arrivals."""
    service = random.exponential(busy, count)
    walk = np.cumsum([0, *(service[:-1] - random.exponential(1, count - 1))])
    return walk - np.minimum.accumulate(walk) + service


@pytest.mark.parametrize("questions", [100, 120, 300, 1000])
@pytest.mark.parametrize("asks", [1, 1000])
def test_shares_cover_93_to_97_percent(questions, asks):
    found = exact_coverages(questions, np.arange(10, 91) / 100, asks)
    assert min(found) >= 0.93
    assert max(found) <= 0.97


@pytest.mark.parametrize("questions", [3, 10, 30, 100, 300])
def test_rare_shares_and_small_sets_cover_90_percent(questions):
    shares = [*np.geomspace(0.0002, 0.5, 150), 0.9, 0.99, 0.999]
    assert min(exact_coverages(questions, shares)) >= 0.9


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_service_that_varies_between_asks(random, share):
    def draw():
        asks = random.integers(2, 4, 150)
        return share_interval(random.binomial(asks, random.beta(share, 1 - share, 150)), asks)

    assert 0.93 <= coverage(draw, share, 3000) <= 0.97


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_fractional_scores(random, share):
    def draw():
        return share_interval(random.beta(3 * share, 3 - 3 * share, 150), np.ones(150))

    assert 0.93 <= coverage(draw, share, 2000) <= 0.97


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_popular_questions_count_once(random, share):
    popularity = 1 / np.arange(1, 201)

    def draw():
        asks = random.multinomial(2000, popularity / popularity.sum())
        return share_interval(asks * (random.random(200) < share), asks)

    assert coverage(draw, share) >= 0.9


def test_asking_again_does_not_narrow_the_interval():
    right = (np.arange(100) < 80).astype(float)
    once = share_interval(right, np.ones(100))
    assert once == pytest.approx((0.7112, 0.8666), abs=1e-4)  # Wilson's, for 80 of 100
    assert share_interval(right * 1000, np.full(100, 1000)) == pytest.approx(once)


def test_a_rate_of_zero_has_an_upper_bound():
    assert share_interval(np.zeros(100), np.full(100, 50)) == pytest.approx((0, 0.037), abs=1e-3)
    assert block_share_interval(np.arange(100), np.zeros(100, bool)) == wilson(0, 100)
    low, high = rate_interval(np.arange(100) / 10, np.zeros(100, bool), 0.0)
    assert (low, round(high, 1)) == (0, 0.4)


def test_equal_scores_still_leave_doubt():
    low, high = share_interval(np.full(20, 0.5), np.ones(20))
    assert low < 0.45 < 0.55 < high


def test_questions_outside_the_denominator_are_ignored():
    assert share_interval(np.zeros(3), np.zeros(3)) is None
    assert share_interval(np.array([1, 0, 0]), np.array([1, 1, 0])) == wilson(1, 2)


@pytest.mark.parametrize(("p", "fewest"), [(0.5, 6), (0.95, 72), (0.99, 368)])
def test_too_few_requests_give_a_percentile_no_interval(p, fewest):
    values = np.arange(fewest, dtype=float)
    assert percentile_interval(values[1:], values[1:], p) is None
    low, high = percentile_interval(values, values, p)
    assert low <= values[math.ceil(p * fewest) - 1] <= high


@pytest.mark.parametrize(("count", "memory"), [(400, 0), (400, 0.7), (2000, 0.9)])
@pytest.mark.parametrize("p", [0.5, 0.95, 0.99])
def test_percentiles_of_times_that_drift(random, count, memory, p):
    def draw():
        return percentile_interval(np.arange(count), np.exp(drifting(random, count, memory)), p)

    assert coverage(draw, math.exp(normal_quantile(1 - p)), 300) >= 0.9


@pytest.mark.parametrize(
    ("busy", "count", "given"), [(0.5, 2400, 1), (0.8, 1200, 0), (0.8, 15_000, 1), (0.9, 4800, 0)]
)
def test_a_queues_p99_is_covered_or_has_no_interval(random, busy, count, given):
    truth, times = -math.log(0.01) * busy / (1 - busy), np.arange(count)
    runs = [queue(random, count, busy) for _ in range(200)]
    bounds = [
        percentile_interval(times, ms, 0.99) for ms in runs if not requests_for_p99(times, ms)
    ]
    missed = sum(not low <= truth <= high for low, high in bounds)
    print(f"{len(bounds)} of {len(runs)} given, {missed} missed")
    assert len(bounds) / len(runs) == pytest.approx(given, abs=0.05)
    assert missed <= 0.1 * len(bounds)


@pytest.mark.parametrize("p", [0.5, 0.95])
def test_a_busy_queues_lower_percentiles_are_covered(random, p):
    def draw():
        return percentile_interval(np.arange(1200), queue(random, 1200, 0.8), p)

    assert coverage(draw, -math.log(1 - p) * 4, 300) >= 0.9


@pytest.mark.parametrize(("count", "memory"), [(30, 0), (400, 0.7), (2000, 0.9)])
def test_means_of_skewed_times(random, count, memory):
    def draw():
        return mean_interval(np.arange(count), np.exp(0.7 * drifting(random, count, memory)))

    assert coverage(draw, math.exp(0.7**2 / 2), 600) >= 0.9


@pytest.mark.parametrize("memory", [0, 0.9])
def test_errors_that_come_in_bursts(random, memory):
    def draw():
        failed = drifting(random, 2000, memory) > normal_quantile(0.05)
        return block_share_interval(np.arange(2000), failed)

    assert coverage(draw, 0.05, 600) >= 0.9


@pytest.mark.parametrize(("seconds", "good"), [(3, 1), (30, 1), (30, 0.2)])
def test_rates_of_random_arrivals(random, seconds, good):
    def draw():
        times = random.uniform(0, seconds, random.poisson(10 * seconds))
        counted = random.random(len(times)) < good
        return rate_interval(times, counted, counted.sum() / seconds)

    assert coverage(draw, 10 * good) >= 0.9


def test_users_in_lockstep_give_a_steady_rate(random):
    times = np.repeat([0.0, 4.0, 8.0], 10) + random.uniform(0, 0.01, 30)
    low, high = rate_interval(times, np.ones(30, bool), 2.5)
    assert 2.35 < low < 2.5 < high < 2.65
    assert rate_interval(times[:10] * 0, np.ones(10, bool), 2.5) is None


def test_the_order_of_records_does_not_matter(random):
    times, values = np.arange(500.0), np.exp(drifting(random, 500, 0.9))
    mixed = random.permutation(500)
    assert percentile_interval(times[mixed], values[mixed], 0.9) == percentile_interval(
        times, values, 0.9
    )


@pytest.mark.parametrize(
    ("tail", "freedom", "table"),
    [(0.025, 1, 12.706), (0.025, 11, 2.201), (0.005, 2, 9.925), (0.005, 120, 2.617)],
)
def test_student_quantiles_match_the_printed_table(tail, freedom, table):
    assert student_quantile(tail, freedom) == pytest.approx(table, abs=1e-3)


@pytest.mark.parametrize(("share", "limit"), [(0, 0.01), (1, 0.99), (0.92, 0.9), (0.03, 0.05)])
def test_the_sample_named_would_settle_it(share, limit):
    needed = sample_to_settle(share, wilson(share * 100, 100), limit, 100)
    low, high = wilson(share * needed, needed)
    assert not low <= limit <= high
    low, high = wilson(share * needed / 2, needed / 2)
    assert low <= limit <= high


def test_nothing_settles_a_value_on_its_limit():
    assert sample_to_settle(0.9, (0.8, 0.95), 0.9, 100) is None
    assert sample_to_settle(0.9, (0.8, 0.95), 0.5, 100) is None
