import asyncio
import json

import pytest
from aiohttp import web


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text("utf-8"))


# Too few requests for a busy machine to void a trial.
TINY = {"rate": 20, "duration": "0.1s", "arrivals": "constant"}


@pytest.fixture
def five_questions(scenario, tmp_path):
    golden = tmp_path / "golden.jsonl"
    golden.write_text("\n".join(golden.read_text().splitlines()[:5]))


@pytest.mark.usefixtures("five_questions")
def test_capacity_names_the_quality_slo_and_report_rebuilds_it(scenario, goldbench, tmp_path):
    def above_50_a_second(_):
        # The trial's own file gives the rate exactly, however busy this machine is.
        latest = max((tmp_path / "out/trials").glob("*.json"))
        return json.loads(latest.read_text())["rate"] > 50

    asked = scenario(
        above_50_a_second,
        load=TINY,
        cache="none",
        slo=["accuracy >= 90%"],
        capacity={"max_rate": 100, "precision": "20%"},
    )
    done = goldbench("capacity", "--out", "out", "--peak-qps", "100", "--replica-price", "7")
    assert done.returncode == 0, done.stderr
    summary = summary_of(tmp_path / "out")
    (found,) = summary["capacity"]
    assert 50 / 1.2 <= found["qps"] <= 50
    assert (found["outcome"], found["limited_by"]) == ("found", ["accuracy >= 90%"])
    assert (found["plan"]["replicas"], found["plan"]["cost"], found["repeat_rate"]) == (4, 28, 1)
    assert len(asked) == sum(trial["metrics"]["requests"] for trial in found["trials"])
    assert goldbench("report", "out").returncode == 0
    assert summary_of(tmp_path / "out") == summary


@pytest.mark.usefixtures("five_questions")
def test_capacity_waits_for_the_work_that_timed_out(scenario, serve, goldbench, tmp_path):
    async def hangs_in_the_second_trial(request):
        if max((tmp_path / "out/trials").glob("*.json")).stem == "002":
            await asyncio.sleep(600)
        return web.json_response({"choices": [{"message": {"content": "ok"}}]})

    target = {"kind": "openai", "url": serve(hangs_in_the_second_trial), "model": "m", "timeout": 2}
    scenario(target=target, load=TINY, capacity={"max_rate": 40, "precision": "100%"})
    assert "to finish what timed out" in goldbench("capacity", "--out", "out").stderr
    hung, after = (
        [json.loads(line)["reply"] for line in file.read_bytes().splitlines()]
        for file in sorted((tmp_path / "out/records").iterdir())[1:3]
    )
    # The service has shown 20 replies a second at most.
    assert min(r["sent"] for r in after) - max(r["end"] for r in hung) >= len(hung) / 20


@pytest.mark.usefixtures("five_questions")
@pytest.mark.parametrize(
    ("settings", "outcome", "code"),
    [
        ({}, "ceiling_holds", 0),
        ({"slo": ["accuracy <= 50%"]}, "none_holds", 1),
        ({"slo": ["qps >= 5000"]}, "none_holds", 1),
        ({"budget": {"requests": 15}}, "unfinished", 3),
    ],
)
def test_capacity_tells_its_endings_apart(scenario, goldbench, tmp_path, settings, outcome, code):
    asked = scenario(load=TINY, capacity={"max_rate": 40, "min_rate": 20}, **settings)
    done = goldbench("capacity", "--out", "out", "--peak-qps", "100")
    (found,) = summary_of(tmp_path / "out")["capacity"]
    assert (found["outcome"], done.returncode) == (outcome, code)
    assert found["qps"] == (40 if code == 0 else None)
    assert (found["plan"], "as-is" in found["plan_note"]) == (None, True)
    assert len(asked) <= settings.get("budget", {}).get("requests", 40)


@pytest.mark.parametrize(
    ("settings", "code", "message"),
    [
        ({}, 2, "max_rate: 100"),
        ({"capacity": {"max_rate": 9}, "load": {"concurrency": 4}}, 2, "load.concurrency"),
        ({"capacity": {"max_rate": 9}, "slo": ["first.ttft_ms.p95 <= 9"]}, 2, "miss."),
        ({"capacity": {"max_rate": 9}}, 0, "at most 8,100 requests"),
    ],
)
def test_capacity_checks_before_any_load(scenario, goldbench, settings, code, message):
    asked = scenario(**settings)
    done = goldbench("capacity", *["--dry-run"] * (code == 0))
    assert (done.returncode, asked) == (code, [])
    assert message in done.stdout + done.stderr


@pytest.mark.usefixtures("five_questions")
def test_one_ctrl_c_stops_the_scoring_of_a_trial(scenario, goldbench, tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import os, signal, time\n"
        "def score(item, reply):\n"
        "    os.kill(os.getpid(), signal.SIGINT)\n"
        "    for _ in range(6000):\n"
        "        time.sleep(0.1)\n"
    )
    scenario(load=TINY, capacity={"max_rate": 40}, scoring={"scorer": "stuck:score"})
    stopped = goldbench("capacity", "--out", "out")
    assert (stopped.returncode, "the scoring was interrupted" in stopped.stderr) == (130, True)
