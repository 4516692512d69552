import asyncio
import pickle
import sys

import psutil
import pytest
from aiohttp import web

from bench.errors import BadInput, TargetUnavailable
from bench.golden.item import Item
from bench.scenario.target import Call
from bench.targets.checks import check_target
from bench.targets.connect import connect
from bench.targets.http.calls import send_call
from bench.targets.lifecycle import started_service
from bench.targets.target import Question

OPENAI = {"kind": "openai", "url": "http://127.0.0.1:1"}
ID = "3dbc1bed-dbb7-4d04-b1e1-1edb82238cbb"


def python(code, *arguments, **more):
    return {"command": [sys.executable, "-S", "-c", code, *arguments], **more}


def note(text):
    return python("import sys; print(sys.argv[1], file=open('log', 'a'))", text)


def noted(folder):
    return (folder / "log").read_text().splitlines() if (folder / "log").exists() else []


SERVER = "import os, time; print(os.getpid(), file=open('log', 'a'), flush=True); time.sleep(200)"


async def until_noted(folder, count):
    while len(noted(folder)) < count:
        await asyncio.sleep(0.01)


async def test_the_demo_is_started_asked_reset_and_stopped(configure):
    before = set(psutil.Process().children())
    async with started_service(configure(kind="demo")) as provided:
        (demo,) = set(psutil.Process().children()) - before
        async with connect(pickle.loads(pickle.dumps(provided))) as target:
            text = "What is the fee for a lost bike?"
            first, again = (
                await target.ask(Question(text, stream=True)),
                await target.ask(Question(text)),
            )
            bypassed = await target.ask(Question(text, bypass=True))
            await target.reset()
            cold = await target.ask(Question(text))
    assert [each.cache_hit for each in (first, again, bypassed, cold)] == [
        False,
        True,
        False,
        False,
    ]
    assert first.answer == again.answer
    assert first.context_ids == again.context_ids != ()
    assert set(first.cache_layers) == {"embedding", "retrieval", "answer"}
    assert set(first.stage_ms) == {"embed", "retrieve", "queue", "generate"}
    assert not demo.is_running()


async def test_a_demo_that_refuses_its_settings_is_bad_input(configure):
    with pytest.raises(BadInput):
        async with started_service(configure(kind="demo", params={"top_k": "many"})):
            pass


async def test_commands_see_settings_and_no_shell(configure, tmp_path):
    configuration = configure(
        {"load": {"concurrency": 8}},
        vars={"text": "a; echo $HOME"},
        setup=[note("{{target.vars.text}}"), note("users={{load.concurrency}}")],
        teardown=[note("down")],
        **OPENAI,
    )
    check_target(configuration, [])
    async with started_service(configuration):
        assert noted(tmp_path) == ["a; echo $HOME", "users=8"]
    assert noted(tmp_path)[2:] == ["down"]


async def test_teardown_runs_whole_after_a_failed_setup(configure, tmp_path):
    failing = python("raise SystemExit('no disk')")
    configuration = configure(
        setup=[failing, note("up")], teardown=[failing, note("down")], **OPENAI
    )
    with pytest.raises(TargetUnavailable, match=r"target\.setup\.0: .* code 1\. no disk"):
        async with started_service(configuration):
            pass
    assert noted(tmp_path) == ["down"]


async def test_cancelling_ends_a_command_and_cannot_cut_the_teardown(configure, tmp_path):
    async def trial():
        teardown = [note("going"), note("down")]
        async with started_service(configure(setup=[python(SERVER)], teardown=teardown, **OPENAI)):
            pass

    task = asyncio.create_task(trial())
    for count in (1, 2):
        await until_noted(tmp_path, count)
        task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    pid, *rest = noted(tmp_path)
    assert rest == ["going", "down"]
    assert not psutil.pid_exists(int(pid))


async def test_a_command_that_overruns(configure):
    with pytest.raises(TargetUnavailable, match="did not finish"):
        async with started_service(configure(setup=[python(SERVER, timeout=0.1)], **OPENAI)):
            pass


async def test_starting_a_background_server_again_restarts_it(configure, tmp_path):
    server = python(SERVER, background=True)
    started = [python(f"assert len(open('log').readlines()) == {n}", poll=True) for n in (1, 2)]
    async with started_service(
        configure(setup=[server, started[0], server], ready=started[1], **OPENAI)
    ):
        pids = [int(pid) for pid in noted(tmp_path)]
        assert [psutil.pid_exists(pid) for pid in pids] == [False, True]
    assert not psutil.pid_exists(pids[1])


async def test_readiness_gives_up_with_the_cause(configure, serve):
    async def loading(request):
        return web.json_response({"error": "loading"}, status=503)

    target = {"kind": "openai", "url": serve(loading)}
    with pytest.raises(TargetUnavailable, match=r"not ready after 0\.2 s"):
        async with started_service(configure(ready={"url": "/health", "timeout": 0.2}, **target)):
            pass
    crash = python("raise SystemExit('port in use')", background=True)
    with pytest.raises(TargetUnavailable, match="port in use"):
        async with started_service(configure(setup=[crash], ready="/health", **target)):
            pass


async def test_a_chroma_sweep_changes_waits_and_queries_by_name(configure, serve):
    seen = []

    async def chroma(request):
        path = request.path.rpartition("/collections")[2]
        seen.append((request.method, path, await request.text()))
        polls = sum(path == "/ready" for _, path, _ in seen)
        return web.json_response({"id": ID, "ids": [["a"]], "status": "ok" if polls > 1 else "no"})

    change = {"url": "/collections/{{collection_id}}", "method": "PUT"}
    configuration = configure(
        kind="chroma",
        url=serve(chroma),
        collection="docs",
        vars={"ef": 200},
        params={"include": None},
        setup=[change | {"body": {"ef": "{{target.vars.ef}}"}}],
        ready={"url": "/ready", "until": "status == 'ok'"},
    )
    item = Item(id="1", query="q", vector=(1.0, 0.5))
    check_target(configuration, [item])
    async with started_service(configuration) as provided, connect(provided) as target:
        assert (await target.ask(Question("q", item))).context_ids == ("a",)
    assert seen == [
        ("GET", "/docs", ""),
        ("PUT", f"/{ID}", '{"ef":200}'),
        *[("GET", "/ready", "")] * 2,
        ("GET", "/docs", ""),
        ("POST", f"/{ID}/query", '{"query_embeddings":[[1.0,0.5]],"n_results":10}'),
    ]


async def test_calls_take_credentials_only_to_the_targets_own_host(configure, serve):
    keys = []

    async def handle(request):
        keys.append(request.headers.get("X-Key"))
        status = 404 if request.path == "/gone" else 200
        return web.json_response({"success": request.path != "/busy"}, status=status)

    configuration = configure(kind="openai", url=f"{serve(handle)}/v1", headers={"X-Key": "k"})
    await send_call(configuration, Call("/update"))
    await send_call(configuration, Call(f"{serve(handle)}/update"))
    assert keys == ["k", None]
    for path in ("/gone", "/busy"):
        with pytest.raises(TargetUnavailable, match=f"{path} failed"):
            await send_call(configuration, Call(f"{path}?token=sesame"))
