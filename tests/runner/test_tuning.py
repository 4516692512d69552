import pytest

import bench
from bench.runner.duration import trial_seconds
from bench.runner.plan import make_plan


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({"load": {"rate": 5, "duration": 60, "warmup": 10}}, 70),
        ({"load": {"concurrency": 3, "passes": 10, "think_time": 1}}, 30 * 3),
        ({"load": {"concurrency": 9, "passes": 10, "max_rate": 0.5}}, 180),
        ({"load": {"concurrency": 3, "duration": 10}, "cache": "warm"}, 3 * 2 + 10),
    ],
)
def test_the_time_is_estimated_from_that_of_a_reply(project, keys, seconds):
    (planned,) = make_plan(project.scenario(**keys)).configurations
    assert trial_seconds(planned.trial, reply_seconds=2) == seconds


def test_one_probe_serves_every_load_but_not_another_setting_of_the_service(project):
    near = [{"query": "Code 0?", "expected_answer": "0"}]
    project.golden([{"query": "Code 4?", "expected_answer": "400", "near_misses": near}])
    matrix = {"target.vars.threshold": [1, 2], "load.concurrency": [1, 2]}
    target = {"cache": {"reset": {"url": "/reset"}}, "headers": {"T": "{{target.vars.threshold}}"}}
    plan = make_plan(project.scenario(target, cache={"probe": True}, matrix=matrix))
    assert [each.trial.requests for each in plan.configurations] == [4, 1, 4, 1]


def test_a_configuration_with_no_probe_of_its_own_shows_the_shared_one(summarise, record):
    probe = []
    for n in range(20):
        probe.append(record(n, 10 + n, phase="probe_prime"))
        near = {"answer": f"{1000 + n}", "cache_hit": True} if n < 5 else {"cache_hit": False}
        probe.append(record(n + 20, 10.5 + n, phase="probe_near_miss", primed=f"q{n}", **near))
    cache = {"cache": {"probe": True}}
    summary = summarise(
        {"records": [record(0), *probe], "settings": {"load.rate": 1}, "scenario": cache},
        {"records": [record(0, 40)], "settings": {"load.rate": 2}, "scenario": cache},
    )
    assert [each.metrics["false_hit_rate"] for each in summary.configurations] == [0.25, 0.25]


def test_settings_that_ran_once_each_warn_of_drift(summarise, record):
    records = [record(n, n) for n in range(40)]
    scenario = {"slo": ["accuracy >= 50%"]}
    summary = summarise(
        *({"records": records, "settings": {"ef": ef}, "scenario": scenario} for ef in (1, 2))
    )
    comparison = bench.compare(f"{summarise.path}:1", f"{summarise.path}:2")
    assert "drift" in [warning.code for warning in summary.warnings]
    assert "drift" in [warning.code for warning in comparison.warnings]
