import json

import pytest

from bench.runner.plan import make_plan
from bench.runner.scoring_plan import describe_scoring
from tests.fixtures.stored_run import ITEMS

JUDGE = {"url": "http://127.0.0.1:1/v1", "model": "m", "groundedness": False}


@pytest.mark.parametrize(
    ("scoring", "load", "said"),
    [
        ({"sample": 300}, {"requests": 100_000}, "at most 300 calls"),
        ({"sample": 300}, {"duration": "1m"}, "at most 300 calls"),
        ({}, {"requests": 70}, "at most 70 calls"),
        ({"judge": JUDGE | {"groundedness": True}}, {"requests": 70}, "at most 140 calls"),
        ({}, {"requests": 100_000}, "at most 10,000 calls to the judge m, which is its max_req"),
    ],
)
def test_the_plan_counts_the_judges_calls(tmp_path, scoring, load, said):
    (tmp_path / "golden.json").write_text(json.dumps(ITEMS))
    scenario = {
        "golden": "golden.json",
        "target": {"kind": "demo"},
        "load": load,
        "scoring": {"scorer": "judge", "judge": JUDGE} | scoring,
    }
    (tmp_path / "s.yaml").write_text(json.dumps(scenario))
    plan = make_plan(tmp_path / "s.yaml")
    [line] = describe_scoring(plan, plan.order())
    assert said in line
