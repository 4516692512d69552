"""Made-up runs in which the generator stalled."""

import pytest
from pytest import approx

from bench.features.compare.command import compare
from bench.report.tables import is_judged
from bench.store.trial import Health, Stall


def lag_codes(summary):
    return [w.code for w in summary.warnings if w.code.startswith("generator")]


def health(*stalls, cpu=0.05, p99=1.0):
    """Each stall is its end in seconds, its length and the CPU time used in it."""
    listed = [Stall(*stall) for stall in stalls]
    return [Health(worker=0, cpu=cpu, loop_lag_p99_ms=p99, stalls=listed, unlisted_stall_ms=1)]


@pytest.fixture
def stalled_run(record):
    """200 requests in 10 s of an open loop. What falls in a stall happens at its end."""

    def make(*stalls, took=0.1, **reply):
        def after(moment):
            ends = (end for end, ms, _ in stalls if end - ms / 1000 <= moment < end)
            return next(ends, moment)

        records = []
        for n in range(200):
            sent = after(n / 20)
            records.append(record(n % 40, sent, after(sent + took) - sent, due=n / 20, **reply))
        return {"records": records, "trial": {"health": health(*stalls)}}

    return make


def test_a_stall_within_the_slo_passes_with_upper_bounds(one, stalled_run):
    summary = one(**stalled_run((5, 900, 0)), slo=["latency_ms.p99 <= 1500", "accuracy >= 90%"])
    assert summary.verdict == "pass"
    assert summary.is_upper_bound("latency_ms.p99")
    assert summary.without_lag["latency_ms.p99"][0] == approx(100)


def test_a_stall_that_could_decide_is_invalid_and_quality_stands(one, stalled_run):
    summary = one(**stalled_run((5, 900, 0)), slo=["latency_ms.p95 <= 300"])
    assert (summary.verdict, summary.invalid_trials) == ("invalid", [1])
    assert (summary.metrics["latency_ms.p95"], summary.metrics["accuracy"]) == (None, 1)


def test_a_service_that_is_too_slow_without_the_lag_fails(one, stalled_run):
    assert (
        one(**stalled_run((5, 900, 0), took=0.5), slo=["latency_ms.p95 <= 300"]).verdict == "fail"
    )


def test_stalls_in_a_row_count_as_one(one, record):
    """A new connection takes several turns of the event loop, and each may be a stall."""
    stalls = [(5 + 0.41 * n, 400, 0) for n in range(1, 6)]
    took = [7.1 - n / 20 if 100 <= n < 140 else 0.1 for n in range(200)]
    records = [record(n % 40, n / 20, took[n], due=n / 20) for n in range(200)]
    summary = one(records, trial={"health": health(*stalls)}, slo=["latency_ms.p99 <= 300"])
    assert summary.verdict == "invalid"


def test_many_short_stalls_excuse_no_slow_service(one, record):
    stalls = [(0.05 + 0.029 * n, 20, 0) for n in range(100)]
    records = [record(n % 40, n / 20, 2.0, due=n / 20) for n in range(200)]
    summary = one(records, trial={"health": health(*stalls)}, slo=["latency_ms.p95 <= 300"])
    assert summary.verdict == "fail"


def test_lag_never_makes_the_service_faster_than_it_was_seen_to_be(one, stalled_run):
    summary = one(**stalled_run((5, 2000, 0)), slo=["latency_ms.p50 <= 5000"])
    assert summary.without_lag.get("latency_ms.p50", (100,))[0] == approx(100)


def test_timeouts_in_a_stall_never_fail_the_answers(one, record):
    records = [
        record(n % 40, n / 20, 1.5, due=n / 20, error="timeout")
        if 100 <= n < 120
        else record(n % 40, n / 20, due=n / 20)
        for n in range(200)
    ]
    summary = one(records, trial={"health": health((7, 1900, 0))}, slo=["accuracy >= 95%"])
    assert (summary.verdict, summary.invalid_trials) == ("invalid", [1])
    assert summary.without_lag["accuracy"] == (0.9, 1)
    assert "it measured 90.00%" in summary.warnings[0].message
    assert "count as wrong 20 requests" in summary.warnings[0].message


def test_wrong_answers_fail_whatever_the_lag_did(one, stalled_run):
    run = stalled_run((5, 900, 0), answer="7")
    summary = one(**run, slo=["latency_ms.p95 <= 300", "accuracy >= 90%"])
    assert summary.verdict == "fail"
    assert [is_judged(summary, slo) for slo in summary.slos] == [False, True, True]


def test_lag_that_moves_no_figure_brings_no_warning(one, stalled_run):
    stalls = [(n / 2 + 0.005, 6, 0) for n in range(1, 20)]
    assert lag_codes(one(**stalled_run(*stalls, took=0.045))) == []


@pytest.mark.parametrize(("cpu_ms", "cause"), [(0, "machine was busy"), (90, "generator was busy")])
def test_one_stall_that_inflates_the_tail_is_named_with_its_cause(one, stalled_run, cpu_ms, cause):
    summary = one(**stalled_run((5.04, 95, cpu_ms), (7.04, 95, cpu_ms)))
    [warning] = [w for w in summary.warnings if w.code == "generator_lag"]
    assert cause in warning.message


def test_a_generator_that_cannot_keep_the_rate_is_invalid_with_no_slo(one, record):
    summary = one([record(n % 40, n / 16, due=n / 20) for n in range(200)])
    assert lag_codes(summary) == ["generator_saturated"]
    assert "falling_behind" not in [warning.code for warning in summary.warnings]


@pytest.mark.parametrize(
    ("slo", "verdict"),
    [
        ("latency_ms.p50 <= 150", "pass"),
        ("latency_ms.p50 <= 105", "invalid"),  # the full load may have queued that long
        ("qps >= 9.5", "invalid"),
        ("qps >= 20", "fail"),
    ],
)
def test_a_closed_loop_allows_for_the_load_that_was_lost(one, record, slo, verdict):
    records = [record(n % 40, n / 10) for n in range(89)] + [record(0, 8.9, 1.1)]
    assert one(records, trial={"health": health((10, 1000, 0))}, slo=[slo]).verdict == verdict


def test_a_release_that_listed_no_stalls_is_judged_by_its_p99(one, record):
    old = [Health(worker=0, cpu=0.5, loop_lag_p99_ms=30)]
    summary = one([record(n % 40, n / 10) for n in range(100)], trial={"health": old})
    assert lag_codes(summary) == ["generator_saturated"]


@pytest.mark.parametrize(
    ("slo", "verdict"),
    [("tpot_ms.p99 <= 21", "invalid"), ("tpot_ms.p99 <= 60", "pass"), ("itl_ms.p50 <= 21", "pass")],
)
def test_lag_may_also_have_flattered_the_pace_of_tokens(one, stalled_run, slo, verdict):
    run = stalled_run((5, 200, 0), took=0.3, gaps_us=(20_000,) * 10, output_tokens=11)
    assert one(**run, slo=[slo]).verdict == verdict


def test_a_comparison_never_calls_the_generators_lag_a_regression(summarise, stalled_run):
    summarise(stalled_run(), stalled_run(*[(n + 0.5, 300, 0) for n in range(10)]))
    found = compare(f"{summarise.path}:1", f"{summarise.path}:2")
    assert found.verdict == "invalid"
    assert "lag could decide" in found.reason
