"""The search, the queue test and the plan, on simulated services."""

import heapq

import numpy as np
import pytest

from bench.features.capacity.queue import queue_growth
from bench.features.capacity.replicas import plan_replicas
from bench.features.capacity.search import MOST_TRIALS, Attempt, SearchStep, next_step
from bench.scenario.decisions import Capacity
from bench.store.summary import CapacityResult


def search(result_of, start=20, **settings):
    settings = Capacity(**{"max_rate": 1000} | settings)
    attempts = []
    while isinstance(step := next_step(start, settings, attempts), SearchStep):
        assert 0 < step.rate <= settings.max_rate
        assert len(attempts) < MOST_TRIALS
        result, served = result_of(step)
        attempts.append(
            Attempt(rate=step.rate, confirming=step.confirming, result=result, served=served)
        )
    return step, attempts


def up_to(limit, beyond="broke"):
    return lambda step: ("kept_up" if step.rate <= limit else beyond, None)


def queue(due, slots, service):
    """When each request ends, first come first served."""
    free, ends = [0.0] * slots, []
    for arrival, seconds in zip(due, np.broadcast_to(service, len(due)), strict=True):
        ends.append(max(arrival, heapq.heappop(free)) + seconds)
        heapq.heappush(free, ends[-1])
    return np.array(ends)


def slotted(slots, service, p95):
    def result_of(step):
        due = np.arange(0, 15 if step.confirming else 5, 1 / step.rate)
        end = queue(due, slots, service)
        if growth := queue_growth(due, end):
            return "broke", step.rate / (1 + growth)
        return "kept_up" if np.quantile(end - due, 0.95) <= p95 else "broke", None

    return result_of


@pytest.mark.parametrize("limit", np.geomspace(1, 990, 25).round(2))
@pytest.mark.parametrize("precision", [0.005, 0.05])
def test_finds_any_limit_to_the_precision_and_confirms_it(limit, precision):
    (bracket, attempts) = search(up_to(limit), precision=precision)
    assert limit / (1 + precision) / 1.002 <= bracket.low.rate <= limit < bracket.high.rate
    assert [a.confirming for a in attempts] == [False] * (len(attempts) - 1) + [True]


@pytest.mark.parametrize("service", [0.1, 0.1005, 0.102, 0.105])
@pytest.mark.parametrize("max_rate", [100, 200, 10_000])
def test_a_growing_queue_does_not_hold_whatever_p95_says(service, max_rate):
    bracket, attempts = search(slotted(8, service, p95=1), max_rate=max_rate)
    assert 72 <= bracket.low.rate <= 8 / service * 1.011
    assert len(attempts) <= 10


@pytest.mark.parametrize("long_limit", [97, 80, 30, 2])
def test_a_rate_that_only_short_trials_hold_is_not_the_answer(long_limit):
    bracket, _ = search(lambda step: up_to(long_limit if step.confirming else 100)(step))
    assert bracket.low.confirming
    assert long_limit / 1.052 <= bracket.low.rate <= long_limit


def test_the_ceiling_holds():
    bracket, attempts = search(up_to(500), max_rate=50)
    assert (bracket.low.rate, bracket.high) == (50, None)
    assert [a.rate for a in attempts] == [20, 40, 50, 50]
    assert [a.rate for a in search(up_to(500), max_rate=5)[1]] == [5, 5]


def test_no_rate_holds():
    bracket, attempts = search(up_to(0))
    assert bracket.low is None
    assert [a.rate for a in attempts] == [20, 5, 1]
    assert [a.rate for a in search(up_to(0), min_rate=10)[1]] == [20, 10]


def test_the_generator_gives_out():
    bracket, _ = search(up_to(300, "generator_gave_out"))
    assert bracket.high.result == "generator_gave_out"
    assert 285 <= bracket.low.rate <= 300


def test_one_hiccup_of_the_generator_is_tried_again():
    hiccups = [("generator_gave_out", None)]
    bracket, _ = search(lambda step: hiccups.pop() if hiccups else up_to(100)(step))
    assert bracket.high.result == "broke"
    assert 95 <= bracket.low.rate <= 100


def test_the_search_ends_on_a_service_that_holds_at_random():
    random = np.random.default_rng(1)
    for _ in range(300):
        bracket, attempts = search(lambda step: up_to(100 * random.lognormal(0, 0.1))(step))
        assert all(a.result == "kept_up" for a in attempts if a.rate <= bracket.low.rate)


def test_the_queue_test_gives_the_overload():
    due = np.arange(0, 5, 1 / 88)
    assert queue_growth(due, queue(due, 8, 0.1)) == pytest.approx(0.1, abs=0.01)


def test_a_stall_that_clears_and_a_level_that_is_reached_are_not_growth():
    due = np.arange(0, 10, 0.02)
    assert queue_growth(due, np.where((due > 4) & (due < 6), 6, due) + 0.1) is None
    assert queue_growth(due, np.where(due > 8, 10, due) + 0.1) is None
    assert queue_growth(due, due + 0.1 + 0.2 * np.minimum(due, 3)) is None


@pytest.mark.parametrize(("load", "least", "most"), [(0.6, 0, 0.03), (1.2, 0.97, 1)])
def test_random_arrivals_and_widely_varying_replies(load, least, most):
    random, grew = np.random.default_rng(2), []
    for _ in range(200):
        due = np.sort(random.uniform(0, 60, round(60 * 8 * load)))
        grew.append(queue_growth(due, queue(due, 8, random.gamma(2, 0.5, len(due)))) is not None)
    assert least <= np.mean(grew) <= most


def plan(mode="bypass", outcome="found", **settings):
    result = CapacityResult(name="a", qps=80, limited_by=[], outcome=outcome, reason="")
    return plan_replicas(result, Capacity(max_rate=100, **settings), mode)


def test_the_plan_adds_headroom_and_spares():
    found, note = plan(peak_qps=500, replicas_tested=2, spares=2, replica_price=1.5)
    assert (found.replicas, found.cost) == (19, 28.5)  # 650 / 40 = 16.25
    assert "linear scaling" in note


def test_rounding_does_not_buy_a_replica():
    assert plan(peak_qps=800, headroom=0.1, spares=0)[0].replicas == 11


def test_no_plan_from_a_cache_or_an_unfinished_search():
    assert plan() == (None, None)
    found, note = plan("as-is", peak_qps=500)
    assert found is None
    assert "cache.mode" in note
    assert plan(outcome="generator_gave_out", peak_qps=500)[0] is None
