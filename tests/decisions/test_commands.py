"""`compare` and `capacity` as users run them, against services on real sockets."""

import asyncio
import json
import shutil

import pytest
from aiohttp import web


@pytest.fixture
def scenario(tmp_path, serve):
    """Writes a scenario for a service with 40 questions, and returns what it gets asked."""
    items = [
        {"id": f"q{n}", "query": f"问题 {n}", "expected_answer": f"word{n}x"} for n in range(40)
    ]
    (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, items)))

    def write(is_wrong=lambda body: False, **settings):
        async def answer(request):
            body = await request.json()
            body["n"] = int(body["q"].split()[1])
            asked.append(body)
            return web.json_response({"a": "banana" if is_wrong(body) else f"word{body['n']}x"})

        target = {
            "kind": "http",
            "url": serve(answer),
            "body": {"q": "{{query}}"},
            "params": {"wrong": 0},
            "reply": {"answer": "a"},
        }
        # Times on a shared machine are not the subject here.
        untimed = dict.fromkeys(["latency_ms.p95", "ttft_ms.p95", "qps"], "off")
        whole = {"golden": "golden.jsonl", "target": target, "tolerances": untimed} | settings
        (tmp_path / "goldbench.yaml").write_text(json.dumps(whole))
        return asked

    asked = []
    return write


def test_a_regression_is_found_named_and_never_hidden(scenario, goldbench, tmp_path):
    asked = scenario(lambda body: body["n"] < body["wrong"])
    assert goldbench("run", "--out", "base").returncode == 0
    worse = goldbench(
        "run", "--out", "new", "--baseline", "base", "--set", "target.params.wrong=12"
    )
    assert worse.returncode == 1, worse.stderr
    assert "问题" in worse.stdout
    assert (tmp_path / "new/compare.html").exists()

    found = json.loads(goldbench("compare", "base", "new", "--json").stdout)
    (pair,) = found["pairs"]
    accuracy = pair["metrics"]["accuracy"]
    assert (found["verdict"], accuracy["change"]) == ("fail", "worse")
    assert (accuracy["base"], accuracy["new"]) == (1, 0.7)
    assert accuracy["interval"][0] < -0.3 < accuracy["interval"][1] < 0
    assert pair["settings"] == [{"key": "target.params.wrong", "base": 0, "new": 12}]
    assert {(flip["id"], flip["new_answer"]) for flip in pair["flipped"]} == {
        (f"q{n}", "banana") for n in range(12)
    }
    assert goldbench("compare", "base", "new", "--tolerance", "accuracy=40%").returncode == 0

    shutil.copytree(tmp_path / "base", tmp_path / "edited")
    for golden in (tmp_path / "edited/golden.jsonl", tmp_path / "golden.jsonl"):
        golden.write_text(golden.read_text("utf-8").replace("word39x", "other"), "utf-8")
    refused = goldbench("compare", "base", "edited")
    assert (refused.returncode, "39 are the same" in refused.stderr) == (2, True)
    found = json.loads(goldbench("compare", "base", "edited", "--allow-different", "--json").stdout)
    assert (found["warnings"][0]["code"], found["pairs"][0]["questions"]) == (
        "different_golden_sets",
        39,
    )
    asked.clear()
    assert (goldbench("run", "--baseline", "base").returncode, asked) == (2, [])


def test_configurations_pair_by_settings_or_by_choice(scenario, goldbench):
    scenario(lambda body: body["n"] < body["wrong"], matrix={"target.params.wrong": [0, 12]})
    goldbench("run", "--out", "a")
    assert goldbench("compare", "a:1", "a:2").returncode == 1
    found = json.loads(goldbench("compare", "a", "a:2", "--json").stdout)
    assert (found["verdict"], len(found["pairs"])) == ("pass", 1)
    assert [warning["code"] for warning in found["warnings"]] == ["unpaired_configuration"]
    assert "It has 1 (" in goldbench("compare", "a", "a:3").stderr


def test_an_invalid_baseline_is_refused_before_any_load(scenario, goldbench):
    asked = scenario(lambda body: body["absent"])  # the service answers 500
    assert goldbench("run", "--out", "base").returncode == 3
    asked.clear()
    refused = goldbench("run", "--baseline", "base")
    assert (refused.returncode, asked) == (2, []) and "No request succeeded" in refused.stderr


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
