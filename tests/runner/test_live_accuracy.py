import math
import os
import time

import msgspec
import psutil
import pytest
from aiohttp import web

import bench
from bench.errors import BadInput
from bench.runner.live_accuracy import LiveAccuracy, SampleJob, is_surely_below
from bench.runner.plan import make_plan
from bench.runner.sample_scorer import SampleScorer
from bench.runner.session import create_directory
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.trial import Progress
from bench.targets import processes

LIMIT = "accuracy < 50%"


def line(item="q5", phase="load", **reply):
    return msgspec.json.encode(Record(phase=phase, item=item, reply=Reply(**reply))) + b"\n"


def glance():
    return Progress(
        phase="load", done=0, planned=None, elapsed=1, duration=None, in_flight=0, errors=0,
        rate=0, p95_ms=None, lag_ms=None, cpu=None,
    )  # fmt: skip


def golden_copy(project):
    return create_directory(make_plan(project.scenario()), project.out).path / "golden.jsonl"


def samplers():
    children = psutil.Process().children()
    running = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in running if "sample_scorer" in " ".join(child.cmdline())]


@pytest.mark.slow
def test_a_run_of_wrong_answers_is_stopped_and_leaves_no_process(project):
    async def wrong(request):
        return web.json_response({"answer": "It is 12."})

    project.replies = {f"Code {n}?": wrong for n in range(10)}
    project.golden(
        {"conversation": n // 2, "query": f"Code {n}?", "expected_answer": "700"} for n in range(10)
    )
    load = {"concurrency": 2, "max_rate": 40, "duration": 120, "workers": 2}
    run = bench.run(project.scenario(load=load, compress=True, abort_if=[LIMIT]), out=project.out)
    assert run.summary.exit_code == 3
    assert f"abort_if '{LIMIT}'" in run.summary.reason
    assert not samplers()


@pytest.mark.slow
def test_a_short_run_starts_no_process(project, monkeypatch):
    started = []
    monkeypatch.setattr(processes, "start_server", lambda *args, **options: started.append(args))
    bench.run(project.scenario(load={"rate": 50, "requests": 25}), out=project.out)
    assert not started


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="reads a process's niceness")
def test_a_long_run_shows_accuracy_from_a_low_priority_process_until_that_dies(project):
    golden = golden_copy(project)
    plan = make_plan(project.scenario(load={"duration": 60}))
    live = LiveAccuracy(plan.configurations[0].trial, golden)

    def wait_for(shown):
        deadline = time.monotonic() + 120
        while not shown(progress := live.add_to(glance())) and time.monotonic() < deadline:
            assert live.watch(b"") is None
            time.sleep(0.05)
        return progress

    try:
        live.watch(line(answer="500") * 10 + line(answer="12") * 30)
        assert wait_for(lambda progress: progress.accuracy).accuracy == 0.25
        (process,) = samplers()
        assert process.nice() == min(19, os.nice(0) + 10)
        process.kill()
        assert wait_for(lambda progress: progress.scoring_failed).scoring_failed
    finally:
        live.close()


@pytest.mark.parametrize(
    ("record", "outcomes"),
    [
        (line(answer="It is 500."), [(True, 0)]),
        (line(answer="It is 12."), [(False, 1)]),
        (line(error="timeout"), [(False, 1)]),
        (line("q1", answer="Это находится на третьем этаже главного здания."), [(False, 0)]),
        (line(error="not_sent"), []),
        (line(phase="warmup", answer="It is 12."), []),
        (line(None, answer="It is 12."), []),
    ],
)
def test_the_sample_counts_what_accuracy_counts(project, record, outcomes):
    assert (
        SampleScorer(SampleJob(golden_copy(project), (), False, False)).score([record]) == outcomes
    )


@pytest.mark.parametrize(("overruled", "wrong"), [(False, 0.95), (True, 0)])
def test_an_unsure_verdict_counts_by_how_often_it_is_right(project, overruled, wrong):
    scorer = SampleScorer(SampleJob(golden_copy(project), (), False, False, overruled))
    assert scorer.score([line(answer="Bananas are yellow.")]) == [(False, wrong)]


def test_a_callable_that_only_retrieves_is_never_wrong(project):
    scorer = SampleScorer(SampleJob(golden_copy(project), (), False, may_only_retrieve=True))
    assert scorer.score([line(context_ids=("a",))]) == []


@pytest.mark.parametrize("limit", [0.1, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("size", [20, 200])
def test_a_service_at_the_limit_is_almost_never_stopped(limit, size):
    chance = sum(
        math.comb(size, wrong) * (1 - limit) ** wrong * limit ** (size - wrong)
        for wrong in range(size + 1)
        if is_surely_below(limit, wrong, size)
    )
    assert chance < 1e-4


def test_only_a_large_enough_sample_stops_a_run():
    assert not is_surely_below(0.5, wrong=19, size=19)
    assert is_surely_below(0.5, wrong=20, size=20)
    assert is_surely_below(0.5, wrong=1100, size=2000)


@pytest.mark.parametrize("limit", ["accuracy > 50%", "accuracy < 50", "accuracy <= 0"])
def test_a_limit_that_makes_no_sense_is_refused(project, limit):
    with pytest.raises(BadInput, match="50%"):
        make_plan(project.scenario(abort_if=[limit]))


def test_a_limit_is_refused_where_nothing_can_be_right_or_wrong(project):
    project.golden([{"query": "Code 1?"}])
    with pytest.raises(BadInput, match="accuracy cannot be measured"):
        make_plan(project.scenario(abort_if=[LIMIT]))
