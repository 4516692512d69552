import json
import logging
import subprocess
import sys
from collections import Counter

import psutil
import pytest
from aiohttp import web

from bench.load.eventloop import run_async

pytestmark = pytest.mark.slow


def openai(server):
    return {"kind": "openai", "url": server.url, "model": "clockwork"}


def worker_processes(parent):
    return [p for p in parent.children() if "bench.load.workers.process" in " ".join(p.cmdline())]


def test_one_worker_and_three_send_the_same_questions_at_the_same_offsets(run, clockwork):
    server, plans = clockwork("--ttft-ms", 1, "--tokens", 1), []
    for workers in (1, 3):
        load = {"rate": 200, "requests": 40, "warmup": 0.05, "workers": workers}
        outcome = run_async(run(target=openai(server), load=load))
        start = outcome.trial.spans[0].start
        assert all(r.reply.sent >= r.due and not r.reply.error for r in outcome.records)
        plans.append([(r.item, pytest.approx(r.due - start)) for r in outcome.load])
    assert [(item, due.expected) for item, due in plans[0]] == plans[1]
    assert Counter(record.worker for record in outcome.records) == {0: 17, 1: 17, 2: 16}
    assert len(server.stop()) == 100


async def test_workers_share_users_passes_and_the_budget(run, clockwork):
    server = clockwork("--ttft-ms", 20, "--tokens", 1)
    load = {"concurrency": 3, "passes": 9, "workers": 2}
    outcome = await run(target=openai(server), load=load, budget={"requests": 10})
    assert sorted(record.item for record in outcome.load) == [f"q{n}" for n in range(10)]
    assert all(record.user % 2 == record.worker for record in outcome.load)
    assert [health.worker for health in outcome.trial.health] == [0, 1]
    assert outcome.trial.ending == "budget"
    assert len(server.stop()) == 10
    assert not worker_processes(psutil.Process())


async def test_workers_drain_between_cold_passes_and_stop_at_an_interrupt(run, serve):
    seen = []

    async def handler(request):
        seen.append(request.path == "/clear")
        return web.json_response({"choices": [{"message": {"content": "ok"}}]})

    cache = {"reset": {"url": "/clear"}}
    outcome = await run(
        target={"kind": "openai", "url": serve(handler), "model": "m", "cache": cache},
        cache={"mode": "cold"},
        load={"concurrency": 4, "duration": 100, "workers": 2},
        each=lambda outcome: len(outcome.load) >= 30 and outcome.interrupt.set(),
    )
    assert outcome.trial.ending == "interrupted"
    assert seen[:33] == ([True] + [False] * 10) * 3
    assert all(span.end is not None for span in outcome.trial.spans)
    assert not worker_processes(psutil.Process())


async def test_a_dead_worker_is_reported(run, clockwork):
    def kill_one(outcome):
        if len(running := worker_processes(psutil.Process())) == 2 and not killed:
            killed.append(running[0].kill())

    killed, server = [], clockwork("--ttft-ms", 5, "--tokens", 1)
    load = {"rate": 50, "duration": 100, "workers": 2}
    trial = (await run(target=openai(server), load=load, each=kill_one)).trial
    assert trial.ending == "worker_died"
    assert "not sent again" in trial.message


async def test_a_frozen_worker_is_taken_for_lost(run, clockwork, monkeypatch):
    def freeze_one(outcome):
        if not frozen:
            frozen.append(worker_processes(psutil.Process())[0].suspend())

    monkeypatch.setattr("bench.load.workers.process.MAX_SILENCE", 3)
    frozen, server = [], clockwork("--ttft-ms", 5, "--tokens", 1)
    load = {"rate": 20, "duration": 100, "workers": 2}
    trial = (await run(target=openai(server), load=load, each=freeze_one)).trial
    assert trial.ending == "worker_died"
    assert "silent" in trial.message
    assert not worker_processes(psutil.Process())


async def test_a_worker_that_cannot_start_is_named(run, service, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    trial = (await run(service(), load={"concurrency": 2, "workers": 2})).trial
    assert (trial.ending, trial.sent) == ("unreachable", 0)
    assert "load.workers" in trial.message


SCRIPT = """
import asyncio, sys
from bench.golden.item import Item
from bench.load.budget import BudgetLeft
from bench.load.plan import plan_trial
from bench.load.state import TrialSink
from bench.load.eventloop import run_async
from bench.load.trial import run_trial
from bench.store.reply import now
from bench.store.trial import Trial
from bench.scenario.load import Load
from bench.scenario.schema import Configuration, Golden, Scenario
from bench.scenario.target import TargetSettings
from bench.targets.target import Capabilities

print("started", flush=True)
target = TargetSettings("python", callable="noisy:ask")
scenario = Scenario(Golden("unused"), target, load=Load(rate=20, duration=100, workers=2))
sink = TrialSink(
    origin=now(), write=lambda lines: print(lines.decode(), end="", flush=True),
    save=id, show=id, interrupt=asyncio.Event(), budget=BudgetLeft(),
)
plan = plan_trial(
    Configuration("", {}, scenario, sys.argv[1]), [Item(id="a", query="a")],
    Capabilities(streamed=True, unstreamed=True),
)
run_async(run_trial(plan, Trial(number=0, configuration=0), sink))
"""


def test_workers_need_no_main_guard_and_die_with_their_parent(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "noisy.py").write_text("def ask(query):\n print('noise', flush=True)\n return 'ok'")
    command = [sys.executable, tmp_path / "script.py", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline().strip() == b"started"
            assert json.loads(parent.stdout.readline())["reply"]["answer"] == "ok"
            assert len(worker_processes(psutil.Process(parent.pid))) == 2
        finally:
            parent.kill()
        # The workers hold this pipe too, so it ends only when they have.
        assert b"started" not in parent.communicate(timeout=60)[1]


@pytest.fixture
def cluster(tmp_path):
    """A stock scheduler and two stock workers, on loopback."""
    started, contact = [], tmp_path / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--scheduler-file", contact, "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        for worker in started[1:]:
            assert any("Registered to" in line for line in worker.stderr)
        yield json.loads(contact.read_text())["address"], started
    finally:
        for process in started:
            process.kill()
        for process in started:
            process.communicate()


def test_dask_workers_share_the_load_and_a_lost_share_is_not_replayed(
    run, clockwork, cluster, caplog
):
    (address, (scheduler, *workers)), server = cluster, clockwork("--ttft-ms", 5, "--tokens", 1)
    load = {"rate": 100, "scheduler": address}
    outcome = run_async(run(target=openai(server), items=30, load=load))
    assert outcome.trial.ending == "done", outcome.trial.message
    assert Counter(record.worker for record in outcome.load) == {0: 15, 1: 15}
    assert all(health.clock_offset_ms is not None for health in outcome.trial.health)
    assert len(server.stop()) == 30

    def kill_one(outcome):
        if len({record.worker for record in outcome.load}) == 2:
            workers[0].kill()

    server = clockwork("--ttft-ms", 5, "--tokens", 1)
    outcome = run_async(run(target=openai(server), items=10_000, load=load, each=kill_one))
    asked = [row["question"] for row in server.stop()]
    assert outcome.trial.ending == "worker_died"
    assert len(outcome.load) <= len(asked) == len(set(asked)) < 10_000

    server = clockwork("--ttft-ms", 5, "--tokens", 1)
    logging.getLogger("distributed").addHandler(caplog.handler)  # it does not propagate
    try:
        trial = run_async(
            run(target=openai(server), items=10_000, load=load, each=lambda _: scheduler.kill())
        ).trial
    finally:
        logging.getLogger("distributed").removeHandler(caplog.handler)
    assert trial.ending == "worker_died"
    assert "scheduler" in trial.message
    assert "Traceback" not in caplog.text
