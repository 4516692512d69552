import io
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from aiohttp import web
from pytest import approx

import bench
from bench.errors import BadInput
from bench.features.capacity.command import search_plan
from bench.report.live import LiveView
from bench.runner.execute import run_plan
from bench.runner.plan import make_plan

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def says(answer):
    async def reply(request):
        return web.json_response({"answer": answer})

    return reply


def fails(status, text="boom"):
    async def reply(request):
        return web.json_response({"error": {"message": text}}, status=status)

    return reply


def test_the_confusion_matrix_and_its_metrics(project, goldbench):
    project.replies = {
        "Code 1?": says("It is 100."),
        "Code 3?": fails(500),
        "Code 4?": says("It is 1400."),
        "Code 5?": says("I don’t know."),
    }
    project.scenario()
    done = goldbench("run", "--out", "out")
    (configuration,) = project.summary()["configurations"]
    assert configuration["confusion"] == {"tp": 5, "fp": 1, "tn": 2, "fn": 1}
    expected = {
        "coverage": 6 / 9,
        "hallucination_rate": 1 / 6,
        "faithfulness": 4 / 5,
        "accuracy": 5 / 9,
        "false_answer_rate": 1 / 2,
        "error_rate": 1 / 9,
    }
    assert {name: configuration["metrics"][name] for name in expected} == expected
    assert (done.returncode, project.summary()["verdict"]) == (1, "fail")  # the implied SLO
    assert "66.7%" in done.stdout
    assert "Plan: 1 configuration, 9 requests." in done.stderr


def test_every_timed_request_reaches_the_service_and_report_rebuilds_it_all(project, goldbench):
    project.scenario(matrix={"load.concurrency": [1, 3]}, repeats=2)
    ran = goldbench("run", "--out", "out")
    assert (ran.returncode, len(project.asked)) == (0, 36)
    trials = [json.loads(file.read_text()) for file in sorted(project.out.glob("trials/*"))]
    assert [trial["configuration"] for trial in trials] == [0, 1, 0, 1]
    derived = ["summary.json", "report.html", "requests.csv", "junit.xml", "timeline.csv"]
    before = [(project.out / name).read_bytes() for name in derived]
    for file in [*(project.out / name for name in derived), project.folder / "golden.jsonl"]:
        file.unlink()
    rebuilt = goldbench("report", "out")
    assert (rebuilt.returncode, rebuilt.stdout, len(project.asked)) == (0, ran.stdout, 36)
    assert [(project.out / name).read_bytes() for name in derived] == before


def test_a_dry_run_sends_nothing(project, goldbench):
    project.scenario(matrix={"load.duration": ["2s", "3s"]})
    dry = goldbench("run", "--dry-run", "--out", "out")
    assert dry.returncode == 0
    assert "5 s of load in which only time bounds" in dry.stdout
    assert project.asked == []
    assert not project.out.exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"matrix": {"cache.mode": ["as-is", "bypass"]}}, "goldbench.yaml:"),
        ({"budget": {"requests": 8}}, "needs 9 requests"),
    ],
)
def test_bad_input_sends_nothing(project, keys, message):
    with pytest.raises(BadInput, match=message):
        bench.run(project.scenario(**keys), out=project.out)
    assert project.asked == []
    assert not project.out.exists()


def test_a_run_is_never_overwritten(project):
    bench.run(project.scenario(), out=project.out)
    before = project.summary()
    with pytest.raises(BadInput, match="already holds a run"):
        bench.run(project.scenario(), out=project.out)
    assert project.summary() == before


def test_a_run_overwrites_no_other_file(project):
    with pytest.raises(BadInput, match=r"holds golden\.jsonl"):
        bench.run(project.scenario(), out=project.folder)


def test_the_budget_caps_a_timed_run_which_then_cannot_pass(project):
    scenario = project.scenario(load={"concurrency": 4, "duration": 60}, budget={"requests": 30})
    summary = bench.run(scenario, out=project.out).summary
    assert (summary.exit_code, summary.complete, len(project.asked)) == (3, False, 30)


@pytest.mark.parametrize("status", [401, 404])
def test_a_refused_first_request_stops_the_run(project, goldbench, status):
    project.replies = {f"Code {n}?": fails(status, "no such tenant") for n in range(10)}
    project.scenario(load={"duration": 600}, matrix={"seed": [1, 2]})
    done = goldbench("run", "--out", "out")
    assert (done.returncode, len(project.asked)) == (3, 1)
    assert "no such tenant" in project.summary()["reason"]
    assert str(status) in done.stdout


def test_an_unreachable_target_stops_the_run(project, goldbench):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        project.scenario({"url": url}, load={"rate": 5, "duration": 600})
        done = goldbench("run", "--out", "out")
    assert (done.returncode, project.summary()["verdict"]) == (3, "invalid")
    assert "Traceback" not in done.stderr


def test_abort_if_stops_hammering(project, goldbench):
    project.replies = {f"Code {n}?": fails(503) for n in range(10)}
    project.scenario(load={"rate": 40, "duration": 600}, abort_if="error_rate > 50%")
    assert goldbench("run", "--out", "out").returncode == 3
    assert "error_rate > 50%" in project.summary()["reason"]


def test_ctrl_c_reports_what_finished_and_resume_does_the_rest(project, goldbench):
    project.delay = 0.02
    project.scenario(matrix={"load.requests": [5, 90, 7]})
    process = project.start()
    project.wait_for_records("002.jsonl", 1)
    project.delay = 600
    process.send_signal(signal.SIGINT)
    printed, _ = process.communicate()
    summary = project.summary()
    assert (process.returncode, summary["verdict"], summary["complete"]) == (130, "invalid", False)
    assert [each["verdict"] for each in summary["configurations"]] == ["pass", "invalid", "invalid"]
    assert "interrupted" in printed

    changed = goldbench("run", "--resume", "out", "--set", "seed=2")
    assert changed.returncode == 2
    assert "scenario has changed" in changed.stderr
    project.delay, project.asked = 0, []
    assert goldbench("run", "--resume", "out").returncode == 0
    assert [c["metrics"]["requests"] for c in project.summary()["configurations"]] == [5, 90, 7]
    assert len(project.asked) == 97

    project.golden([{"query": "Code 4?", "expected_answer": "400"}])
    assert "golden set has changed" in goldbench("run", "--resume", "out").stderr


def test_report_recovers_a_killed_run(project, goldbench):
    project.delay = 0.02
    project.scenario(load={"duration": 600})
    process = project.start()
    project.wait_for_records("001.jsonl", 10)
    process.kill()
    process.communicate()
    records = project.out / "records/001.jsonl"
    kept = records.read_bytes().count(b"\n")
    with records.open("ab") as file:
        file.write(b'{"phase": "load", "re')
    assert goldbench("report", "out").returncode == 3
    metrics = project.summary()["configurations"][0]["metrics"]
    assert (metrics["requests"], metrics["accuracy"]) == (kept, 1)
    assert metrics["qps"] == approx(1000 / metrics["latency_ms.mean"], rel=0.2)


def test_a_disk_that_takes_no_more_ends_the_run_with_readable_records(project, goldbench):
    resource = pytest.importorskip("resource")
    project.scenario(load={"duration": 600})
    full = subprocess.run(
        [sys.executable, "-B", "-m", "bench", "run", "--out", "out"],
        cwd=project.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)),
    )
    assert full.returncode == 4
    assert "cannot write" in full.stderr
    assert "Traceback" not in full.stderr
    assert goldbench("report", "out").returncode == 3
    assert project.summary()["configurations"][0]["metrics"]["requests"] > 10


@pytest.mark.parametrize("job", [run_plan, search_plan])
async def test_a_fault_of_ours_still_leaves_an_invalid_summary(project, monkeypatch, job):
    def fail(writer, lines):
        raise RuntimeError("our own")

    monkeypatch.setattr("bench.store.writer.RecordWriter.write", fail)
    plan = make_plan(project.scenario(load={"rate": 20, "duration": 1}, capacity={"max_rate": 40}))
    with pytest.raises(RuntimeError, match="our own"), LiveView(io.StringIO()) as view:
        await job(plan, view, out=project.out)
    assert (project.summary()["verdict"], project.summary()["exit_code"]) == ("invalid", 4)


def test_no_secret_reaches_the_run_directory_or_the_terminal(project, goldbench):
    async def echo(request):
        heard = f"{request.url} {list(request.headers.values())} {await request.text()}"
        return web.Response(status=500, text=heard[-390:])

    async def echo_url(request):
        return web.Response(status=500, text=str(request.rel_url))

    project.replies = {"Code 1?": echo, "Code 2?": echo_url, "Code 4?": says("Use hidden-01.")}
    target = {
        "url": project.url + "/ask?api_key=hidden-02&k=${PLAIN}&z=hidden-03",
        "headers": {"Authorization": "Bearer ${KEY}", "X-Tenant": "hidden-04"},
        "body": {"question": "{{query}}", "login": {"password": "hidden-05"}, "who": "${WHO}"},
    }
    project.scenario(target, matrix={"target.headers.X-Api-Key": ["hidden-06", "hidden-07"]})
    env = {"KEY": "hidden-01", "PLAIN": "hidden-08", "WHO": "hidden-09"}
    done = goldbench("run", "--out", "out", env=env)
    assert len(project.asked) == 18
    assert "hidden-0" not in done.stdout + done.stderr
    files = [file for file in project.out.rglob("*") if file.is_file()]
    assert [file.name for file in files if b"hidden-0" in file.read_bytes()] == []
    assert "Bearer ${KEY}" in (project.out / "scenario.json").read_text()
    assert goldbench("report", "out").stdout == done.stdout


def test_ttft_is_never_less_than_the_servers_own_and_a_stall_is_charged(project, clockwork):
    server = clockwork("--ttft-ms", 30, "--tokens", 4, "--stall-at", 0.5, "--stall-for", 1)
    target = {"kind": "openai", "url": server.url, "model": "m", "body": None, "reply": None}
    load = {"rate": 40, "arrivals": "constant", "duration": 2}
    run = bench.run(project.scenario(target, load=load, stream=True), out=project.out)
    truth = [(row["first"] - row["arrival"]) * 1000 for row in server.stop()]
    metrics = run.summary.configurations[0].metrics
    assert metrics["requests"] == len(truth) == 80
    for percent in (50, 99):
        own = np.percentile(truth, percent, method="inverted_cdf")
        assert metrics[f"ttft_ms.p{percent}"] >= own * 0.999
    assert metrics["latency_ms.p99"] > 900


def test_an_overloaded_generator_says_so_instead_of_a_latency(project, goldbench):
    (project.folder / "hog.py").write_text(
        "import time\nasync def ask(query):\n    time.sleep(0.01)\n    return 'x'\n"
    )
    target = dict.fromkeys(("url", "body", "reply")) | {"kind": "python", "callable": "hog:ask"}
    project.scenario(target, load={"rate": 1000, "requests": 120})
    done = goldbench("run", "--out", "out")
    assert done.returncode == 3
    assert "load.workers" in done.stdout
    assert "falling_behind" not in str(project.summary())
    assert project.summary()["configurations"][0]["metrics"]["latency_ms.p99"] is None


def test_each_configuration_may_have_its_own_golden_set(project):
    (project.folder / "other.csv").write_text("question,answer\nCode 7?,700\n")
    run = bench.run(
        project.scenario(matrix={"golden": ["golden.jsonl", "other.csv"]}), out=project.out
    )
    assert [each.samples["accuracy"] for each in run.summary.configurations] == [9, 1]


def test_a_resumed_budget_counts_every_record_of_a_killed_trial(project, goldbench):
    project.scenario(budget={"requests": 12})
    goldbench("run", "--out", "out")
    killed = {"number": 1, "configuration": 0, "spans": [{"start": 0}]}
    (project.out / "trials/001.json").write_text(json.dumps(killed))
    refused = goldbench("run", "--resume", "out")
    assert refused.returncode == 2
    assert "needs 18 requests" in refused.stderr

    copy = project.out / "golden.jsonl"
    copy.write_text("".join(copy.read_text().splitlines(keepends=True)[1:]))
    refused = goldbench("report", "out")
    assert refused.returncode == 2
    assert "Put that item back" in refused.stderr
