import subprocess
import sys

import pytest
from pytest import approx

from bench.metrics.measure import measure
from bench.metrics.metric import Inputs, Metric, Share
from bench.metrics.registry import METRICS, define, split_name
from bench.results.tolerances import read_tolerances


@pytest.mark.parametrize(
    ("name", "row", "prefix"),
    [
        ("first.ttft_ms.p95", "ttft_ms", "first."),
        ("type.v1.2.recall@3", "recall@k", "type.v1.2."),
        ("type.custom.accuracy", "accuracy", "type.custom."),
        ("hit.stage_ms.db.query.mean", "stage_ms.NAME", "hit."),
        ("custom.toxicity", "custom.NAME", ""),
        ("loop_lag_ms.p99", "loop_lag_ms.p99", ""),
    ],
)
def test_a_name_leads_to_its_row(name, row, prefix):
    assert define(name) is METRICS[row]
    assert split_name(name)[0] == prefix


@pytest.mark.parametrize("name", ["latency_ms", "qps.p95", "recall@0", "recall@k", "custom"])
def test_an_incomplete_name_is_no_metric(name):
    assert define(name) is None


def test_one_row_gives_a_value_slices_an_interval_and_a_gate(monkeypatch, simulated_run):
    def compute(inputs):
        return Share(inputs.table["start"], inputs.table["latency_ms"] > 150, "none")

    row = Metric("slow_rate", "Slow", "Over 150 ms.", compute, better="lower")
    monkeypatch.setitem(METRICS, row.name, row)
    run = simulated_run([True] * 4, [100, 100, 100, 200])
    figures = measure(Inputs(run.table, run.scenario), {"slow_rate"})
    assert figures.metrics["first.slow_rate"] == 0.25
    assert "slow_rate" in figures.intervals
    assert "slow_rate" in read_tolerances({"slow_rate": "5%"})


def test_a_custom_measure_may_be_any_number(simulated_run):
    run = simulated_run([True] * 40)
    run.table.named_columns["custom.words"] = 100.0 + run.table["question"]
    figures = measure(Inputs(run.table, run.scenario))
    assert figures.metrics["custom.words"] == 119.5
    assert figures.intervals["custom.words"] == approx((116, 123), abs=1)


@pytest.mark.slow
def test_checking_slos_does_not_wait_for_numpy():
    code = "import sys, bench.runner.slo_check; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
