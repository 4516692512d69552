import heapq
import math

import numpy as np
import pytest
from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader
from pytest import approx

from bench.metrics import histogram
from bench.metrics.builder import TableBuilder
from bench.metrics.estimate import percentiles
from bench.scoring.scored import Scored
from bench.store.directory import RunDirectory
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.trial import Health, Span
from tests.metrics.test_intervals import queue


def codes(summary):
    return {warning.code for warning in summary.warnings}


@pytest.mark.parametrize("seed", range(20))
def test_merged_percentiles_agree_with_numpy(seed):
    chance = np.random.default_rng(seed)
    us = np.ceil(chance.lognormal(chance.uniform(0, 14), 1.5, chance.integers(2, 3000)))
    merged, other = histogram.Histogram(), histogram.Histogram()
    merged.add(us[::2])
    other.add(us[1::2])
    merged.merge(other)
    percents = [0, 50, 90, 95, 99, 100]
    exact = np.percentile(us, percents, method="inverted_cdf") / 1000
    assert [merged.percentile(percent) for percent in percents] == approx(exact, rel=1e-3)


def test_recording_an_array_fills_the_histogram_as_single_calls_would():
    values = np.append(np.random.default_rng(1).lognormal(14, 6, 5000), [0, 1, 2047, 2048, 1e18])
    ours, theirs = HdrHistogram(1, 2**50, 3), HdrHistogram(1, 2**50, 3)
    histogram.record(ours, values)
    for value in np.clip(values, 0, 2**50).astype(np.int64).tolist():
        assert theirs.record_value(value)
    assert ours.encode() == theirs.encode()


def test_a_percentile_is_the_value_at_the_ceiling_rank():
    assert percentiles(np.arange(1.0, 13) + 1e-6, [95, 70]) == [12 + 1e-6, 9 + 1e-6]


def closed_loop(record, users, service, slots=math.inf, think=0):
    free = [0.0] * min(slots, users)
    ready, records = [(user * 1e-4, user) for user in range(users)], []
    while (next_up := heapq.heappop(ready))[0] < 10:
        sent, user = next_up
        end = max(sent, heapq.heappop(free)) + service
        heapq.heappush(free, end)
        heapq.heappush(ready, (end + think, user))
        records.append(record(len(records) % 40, sent, end - sent, user=user))
    return records


@pytest.mark.parametrize(
    ("load", "qps"),
    [
        ({"users": 10, "service": 4}, 2.5),
        ({"users": 32, "service": 0.5, "slots": 4}, 8),
        ({"users": 4, "service": 0.1, "think": 1.9}, 2),
        ({"users": 5, "service": 20}, 0.25),
    ],
)
def test_neither_fill_nor_drain_bends_a_closed_loops_qps(one, record, load, qps):
    summary = one(closed_loop(record, **load), load={"think_time": load.get("think", 0)})
    assert summary.metrics["qps"] == approx(qps, rel=0.02)


@pytest.mark.parametrize("reply", [{"error": "timeout"}, {}], ids=["times out", "comes late"])
@pytest.mark.parametrize("hangs_at", [0, 5, 9])
def test_one_hung_request_does_not_bend_a_closed_loops_qps(one, record, hangs_at, reply):
    steady = closed_loop(record, users=4, service=0.125)
    records = [each for each in steady if each.user or each.reply.sent < hangs_at]
    summary = one([*records, record(0, hangs_at, 60, **reply)])
    assert summary.metrics["qps"] == approx(len(records) / 10, rel=0.02)


def test_slow_replies_that_are_no_exception_count_in_full(one, record):
    """Ten of 200 requests take 4 s, so 50 users keep up 250 a second, however short the run."""
    records = [record(0, n // 50 / 1000, 4 if n >= 190 else 0.001, user=n % 50) for n in range(200)]
    summary = one(records, trial={"spans": [Span(start=0, end=0.003)]})
    assert summary.metrics["qps"] == approx(250, rel=0.3)


@pytest.mark.parametrize(("took", "warned"), [(0.02, True), (0.5, False)])
def test_failures_that_come_quickly_are_said_to_swell_the_shares(one, record, took, warned):
    outage = [record(0, n * took, took, error="connect") for n in range(20)]
    summary = one(outage + [record(n, 20 * took + n / 2, 0.5) for n in range(19)])
    assert ("instant_failures" in codes(summary)) == warned


def test_a_short_run_on_a_busy_queue_says_how_long_to_run(one, record):
    ms = queue(np.random.default_rng(1), 1200, busy=0.8) * 25
    records = [
        record(n % 40, n / 40, took / 1000, due=n / 40) for n, took in enumerate(ms.tolist())
    ]
    limit = np.percentile(ms, 99) * 1.2
    spans = [Span(start=0, end=30)]
    summary = one(records, trial={"spans": spans}, slo=[f"latency_ms.p99 <= {limit:.0f}"])
    assert "latency_ms.p99" not in summary.intervals
    assert "unsettled_tail" in codes(summary)
    assert summary.slos[0].too_close


def test_no_interval_passes_the_timeout_or_the_rate_that_was_sent(one, record):
    records = [record(0, n / 10, 0.99 if n % 25 == 0 else 0.1, due=n / 10) for n in range(80)]
    settings = {"load": {"rate": 10}, "target": {"kind": "http", "timeout": 1}}
    bounds = one(records, trial={"spans": [Span(start=0, end=8)]}, **settings).intervals
    assert (bounds["latency_ms.p95"][1], bounds["qps"][1]) == (1000, 10)


def test_an_open_loop_gives_its_rate_or_an_overloaded_services_own(one, record):
    slow = one([record(n % 40, n / 10, 4, due=n / 10) for n in range(100)])
    assert (slow.metrics["qps"], slow.metrics["offered_qps"]) == (10, 10)
    queued = one([record(n % 40, n / 10, (n + 1) / 4 - n / 10, due=n / 10) for n in range(100)])
    assert (queued.metrics["qps"], queued.metrics["offered_qps"]) == approx((4, 10))
    assert "falling_behind" in codes(queued) - codes(slow)


def test_an_open_loop_is_timed_from_when_a_request_was_due(one, record):
    metrics = one([record(0, sent=1.5, took=0.1, due=1.0)]).metrics
    assert (metrics["latency_ms.max"], metrics["send_lag_ms.max"]) == approx((600, 500))


def test_tokens_and_gaps_are_named_apart(one, record):
    stream = {"first_text": 0.5, "gaps_us": (40_000,) * 10, "output_tokens": 41, "input_tokens": 9}
    prices = {"input_per_million": 1000, "output_per_million": 2000}
    metrics = one([record(0, took=1.0, **stream)], prices=prices).metrics
    assert (metrics["itl_ms.p50"], metrics["tpot_ms.p50"]) == approx((40, 10))
    assert metrics["first.itl_ms.p50"] == approx(40)
    assert (metrics["tokens_per_s"], metrics["cost_per_1k_requests"]) == approx((41, 91))


def test_what_was_not_measured_is_null_with_a_reason(one, record):
    records = [record(0, output_tokens=5), record(1, 1, first_text=None, first_answer=None)]
    summary = one(records, slo=["tokens_per_s > 0"])
    assert summary.samples["ttft_ms.p50"] == 1 and summary.metrics["ttft_ms.min"] == approx(100)
    assert summary.not_measured["tokens_per_s"] == "1 of 2 replies gave no usage"
    assert summary.verdict == "fail"


def test_failures_are_left_out_of_latency_and_qps(one, record):
    records = [record(0, 0, 1), record(1, 1, 0.001, error="http_status", status=500)]
    summary = one(records)
    assert (summary.metrics["latency_ms.min"], summary.metrics["error_rate"]) == (1000, 0.5)
    assert summary.metrics["qps"] == approx(1, rel=0.01)
    assert [(error.kind, error.count) for error in summary.errors] == [("http_500", 1)]


def test_first_means_first_in_the_whole_run_and_in_any_phase(summarise, record):
    warm = [record(0, 0, phase="warmup"), record(1, 1.1, 0.005), record(1, 1, 0.3), record(0, 2)]
    as_is = {"cache": {"mode": "as-is"}}
    first, second = summarise(
        {"records": warm, "scenario": as_is}, {"records": [record(1, 5)], "scenario": as_is}
    ).configurations
    assert (first.metrics["first.requests"], first.metrics["repeat.requests"]) == (1, 2)
    assert first.metrics["first.latency_ms.p50"] == approx(300)
    assert any("earlier configuration" in warning.message for warning in second.warnings)


def test_each_stage_has_its_own_figures(one, record):
    records = [record(n % 40, n / 2, due=n / 2) for n in range(10)]
    records += [record(n % 40, 5 + n / 8, 0.3, due=5 + n / 8) for n in range(40)]
    for late in records[10:]:
        late.span = 1
    spans = [Span(start=0, end=5, stage="calm"), Span(start=5, end=10, stage="spike")]
    summary = one(records, trial={"spans": spans})
    figures = [(s.metrics["qps"], s.metrics["latency_ms.p50"]) for s in summary.stages]
    assert figures == [approx((2, 100), rel=1e-3), approx((8, 300), rel=1e-3)]
    assert summary.metrics["qps"] == approx(5)


def test_an_slo_on_one_stage_leaves_the_spike_out(one, record):
    records = [record(n, n / 2, due=n / 2, gaps_us=(10_000,)) for n in range(10)]
    records += [record(0, 6, 3, due=6, gaps_us=(90_000,)), record(0, 7, due=7, error="timeout")]
    records[-1].span = records[-2].span = 1
    spans = [Span(start=0, end=5, stage="soak"), Span(start=5, end=10, stage="spike")]
    load = {"stages": [{"name": span.stage, "duration": 5, "rate": 2} for span in spans]}
    slo = ["during.soak.latency_ms.max <= 200", "during.soak.error_rate <= 1%"]
    summary = one(records, trial={"spans": spans}, load=load, slo=slo)
    assert summary.verdict == "pass"
    assert summary.metrics["during.soak.itl_ms.max"] == 10


def test_a_closed_loop_at_a_full_core_is_the_generators_limit(one, record):
    health = [Health(worker=0, cpu=0.97, loop_lag_p99_ms=1)]
    summary = one([record(n % 40, n / 10) for n in range(100)], trial={"health": health})
    assert "generator_cpu_bound" in codes(summary)


@pytest.mark.parametrize("kind", ["not_sent", "generator"])
def test_what_could_not_be_sent_is_never_the_services_error(one, record, kind):
    summary = one([record(0, due=0), record(1, 1, 0, due=1, error=kind)])
    assert [summary.metrics[name] for name in ("requests", "errors", "unsent")] == [1, 0, 1]
    assert (summary.metrics["offered_qps"], summary.verdict) == (0.2, "invalid")


def test_the_histogram_log_opens_in_hdrhistogram(summarise, record):
    summarise({"records": [record(n % 40, n / 10, 0.25, due=n / 10) for n in range(30)]})
    total = HdrHistogram(1, 2**50, 3)
    reader = HistogramLogReader(summarise.path / "histograms/001-latency.hlog", total)
    counts = []
    while interval := reader.get_next_interval_histogram():
        counts.append(interval.get_total_count())
        assert interval.get_max_value() == approx(250e6, rel=1e-3)
    reader.close()
    assert counts == [10, 10, 10]


def test_quick_failures_do_not_hide_a_queue(one, record):
    records = [record(n % 40, n / 10, (n + 1) / 4 - n / 10, due=n / 10) for n in range(100)]
    records += [record(0, n / 10, 0.001, due=n / 10, error="rate_limited") for n in range(100)]
    assert one(records).metrics["qps"] == approx(4)


def test_a_stall_that_was_made_up_for_does_not_lower_qps(one, record):
    records = [record(0, n / 10, 10 - n / 10 if n >= 80 else 0.01, due=n / 10) for n in range(100)]
    assert one(records).metrics["qps"] == approx(10)


def test_a_spike_that_drains_in_the_next_stage_is_timed_once(one, record):
    dues = [n / 20 for n in range(100)] + [5 + n / 2 for n in range(20)]
    records, free = [], 0
    for due in dues:
        free = max(free, due) + 0.1
        records.append(record(0, due, free - due, due=due))
        records[-1].span = int(due >= 5)
    spans = [Span(start=0, end=5, stage="spike"), Span(start=5, end=15, stage="calm")]
    summary = one(records, trial={"spans": spans})
    assert [stage.metrics["qps"] for stage in summary.stages] == approx([10, 2])
    assert summary.metrics["qps"] == approx(120 / 15)
    assert any("grew in stage 'spike'" in warning.message for warning in summary.warnings)


def test_qps_never_exceeds_the_rate_cap(one, record):
    records = [record(n, n / 5, 0.01, user=n % 10) for n in range(12)]
    assert one(records, load={"max_rate": 5}).metrics["qps"] == approx(5)


def test_a_slice_keeps_only_the_nulls_that_a_reader_looks_for(one, record):
    metrics = one([record(0)], slo=["repeat.ttfo_ms.p50 < 5"]).metrics
    assert metrics["repeat.requests"] == 0
    for name in ("repeat.ttft_ms.p95", "repeat.accuracy", "repeat.ttfo_ms.p50", "tpot_ms.p50"):
        assert metrics[name] is None
    assert not {"repeat.ttfo_ms.p95", "first.tpot_ms.p50"} & metrics.keys()


@pytest.mark.parametrize("last", [2.0, 0.1, 1e6])
def test_a_narrow_column_widens_rather_than_round(last):
    builder = TableBuilder([], 2, first_asked={})
    for value in (0.5, last):
        reply = Reply(stage_ms={"search": value})
        builder.add([Scored(Record(phase="load", reply=reply), None)])
    assert builder.finish().named("stage_ms.search").tolist() == [0.5, last]


def test_a_load_shorter_than_one_think_time_gives_the_rate_that_was_sent(one, record):
    records = [record(n % 40, n / 10, user=n) for n in range(100)]
    assert one(records, load={"think_time": 30}).metrics["qps"] == approx(10)


def test_one_burst_with_a_tiny_think_time_takes_as_long_as_its_replies(one, record):
    records = [record(n % 40, n / 10_000, took=1, user=n) for n in range(100)]
    summary = one(records, trial={"spans": [Span(start=0, end=0.01)]}, load={"think_time": 0.01})
    assert summary.metrics["qps"] == approx(100)


def test_a_killed_trial_is_charged_for_every_record(one, summarise, record):
    records = [record(n, n / 10, output_tokens=1000) for n in range(5)]
    one(records, trial={"ending": None}, prices={"output_per_million": 2})
    [trial] = RunDirectory(summarise.path).trials_so_far()
    assert (trial.sent, trial.cost) == (5, approx(0.01))


def test_a_stream_that_came_in_one_piece_has_no_pace(one, record):
    streamed = record(0, 0, gaps_us=(20_000,) * 4, output_tokens=5)
    whole = [record(n, n, gaps_us=(0,) * 4, output_tokens=5, buffered=True) for n in (1, 2, 3)]
    for name in ("tpot_ms.p50", "itl_ms.p50"):
        assert one(whole).metrics[name] is None
        assert one([streamed, *whole]).metrics[name] == 20
