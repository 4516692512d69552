"""Who is blamed for a trial that went badly."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from bench.features.capacity.outcome import (
    GENERATOR,
    QUEUE,
    assess_trial,
    conclude,
    search_step,
    verdict_on,
)
from bench.features.capacity.search import SearchStep
from bench.features.capacity.trials import at_step
from bench.results.health import SATURATED
from bench.scenario.decisions import Capacity
from bench.scenario.load import Load
from bench.scenario.schema import Configuration
from bench.store.summary import Notice, SloResult
from bench.store.trial import Trial

STEADY, GROWING = 100.0, np.linspace(100, 900, 40)


@pytest.fixture
def scenario(simulated_run):
    plain = simulated_run(np.ones(5)).scenario
    load = Load(rate=20, duration=5)
    return msgspec.structs.replace(plain, load=load, capacity=Capacity(max_rate=100))


@pytest.fixture
def outcome(simulated_run):
    def judge(
        step, ms=STEADY, *, saturated=False, unsent=0, failed=False, good=None, earlier=(), **ending
    ):
        run = simulated_run(np.ones(40), ms, failed=failed)
        table = replace(run.table, windows=[replace(run.table.windows[0], unsent=unsent)])
        run.summary.warnings = [Notice(SATURATED, "", True)] * saturated
        run.summary.slos = [
            SloResult(slo="slow", metric="latency_ms.p95", limit=1000, value=860, held=True),
            SloResult(slo="errors", metric="error_rate", limit=0.01, value=0, held=not failed),
        ]
        if good is not None:
            floor = SloResult(
                slo="good_qps >= 30", metric="good_qps", limit=30, value=good, held=good >= 30
            )
            run.summary.slos.append(floor)
        trial = Trial(number=1, configuration=0, rate=step.rate, confirming=step.confirming)
        trial = msgspec.structs.replace(trial, **{"ending": "done"} | ending)
        return assess_trial(trial, table, run.summary, earlier)

    return judge


def search(scenario, outcome_at):
    outcomes = []
    while isinstance(step := search_step(scenario, outcomes), SearchStep):
        outcomes.append(outcome_at(step))
    return conclude("a", scenario, outcomes)[0]


@pytest.mark.parametrize(
    ("how", "blamed"),
    [
        ({"ms": GROWING}, QUEUE),
        ({"ms": GROWING, "unsent": 9}, QUEUE),
        ({"ms": GROWING, "saturated": True}, GENERATOR),
        ({"unsent": 9}, GENERATOR),
        ({"unsent": 9, "good": 5}, GENERATOR),
        ({"unsent": 9, "failed": True}, "errors"),
        ({"ending": "fell_behind", "message": "The generator fell behind."}, GENERATOR),
        ({"ending": "aborted", "message": "abort_if 'x'"}, "abort_if 'x'"),
    ],
)
def test_the_service_is_not_blamed_for_the_generator(outcome, how, blamed):
    assert outcome(SearchStep(20), **how).limited_by == [blamed]


def test_an_unmet_floor_does_not_turn_lag_into_overload(simulated_run):
    run = simulated_run(np.ones(40), STEADY)
    run.summary.slos = [
        SloResult(slo="qps >= 50", metric="qps", limit=50, value=20, held=False),
        SloResult(
            slo="slow", metric="latency_ms.p95", limit=1, value=9, held=False, lag_decides=True
        ),
    ]
    trial = Trial(number=1, configuration=0, rate=20, ending="done")
    assert assess_trial(trial, run.table, run.summary).limited_by == [GENERATOR]


def test_a_generator_that_gave_out_leaves_only_a_lower_bound(scenario, outcome):
    result = search(scenario, lambda step: outcome(step, saturated=step.rate > 40))
    assert (result.outcome, result.qps, result.limited_by) == ("generator_gave_out", 40, [])
    assert "at least 40" in result.reason
    assert verdict_on([result], "all")[0] == "invalid"


def test_a_growing_queue_names_the_limit_that_it_will_break(scenario, outcome):
    result = search(scenario, lambda step: outcome(step, GROWING if step.rate > 40 else STEADY))
    assert (result.outcome, result.limited_by) == ("found", ["slow"])
    assert QUEUE in result.reason


def test_a_floor_that_was_met_and_then_lost_is_the_limit(scenario, outcome):
    outcomes = []
    while isinstance(step := search_step(scenario, outcomes), SearchStep):
        outcomes.append(outcome(step, good=step.rate if step.rate <= 50 else 3, earlier=outcomes))
    result = conclude("a", scenario, outcomes)[0]
    assert (result.outcome, result.limited_by) == ("found", ["good_qps >= 30"])
    assert 47 <= result.qps <= 50


def test_a_service_that_never_answers_was_not_measured(scenario, outcome):
    result = search(scenario, lambda step: outcome(step, failed=True))
    assert verdict_on([result], "all") == ("invalid", "No request succeeded at any rate.")


def test_a_quality_slo_gets_a_whole_pass(scenario):
    def requests(step, *slo):
        configuration = Configuration("a", {}, msgspec.structs.replace(scenario, slo=slo), ".")
        return at_step(configuration, step, 120).scenario.load.requests

    assert (requests(SearchStep(4)), requests(SearchStep(4, confirming=True))) == (20, 60)
    assert (
        requests(SearchStep(4), "accuracy >= 50%"),
        requests(SearchStep(40), "accuracy >= 50%"),
    ) == (
        120,
        200,
    )
