import asyncio
import os
import socket
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, suppress

import aiohttp
import pytest
from aiohttp import web

from bench.errors import BadInput
from bench.features.serve.routes import MAX_BODY, serve_scenario

GOLDEN, CURVE = "/api/eval/golden-set", "/api/eval/risk-coverage"
ITEM = {"query": "How long?", "expected_answer": "2 years"}
TOKEN = "a-long-enough-token"


@pytest.fixture
def target(service):
    reply = {"answer": "data.reply", "confidence": "data.confidence"}
    return {"kind": "http", "url": service.url, "body": {"q": "{{query}}"}, "reply": reply}


@asynccontextmanager
async def serving(path, names=()):
    address = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(
        serve_scenario(path, (), host="127.0.0.1", port=0, names=names, ready=address.set_result)
    )
    await asyncio.wait([task, address], return_when=asyncio.FIRST_COMPLETED)
    if task.done():
        task.result()
    async with aiohttp.ClientSession(address.result()) as session:

        async def post(route=GOLDEN, method="POST", **options):
            async with session.request(method, route, **options) as response:
                return response.status, await response.json()

        try:
            yield post
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


@pytest.mark.slow
async def test_the_command_serves_the_demo_until_stopped(project):
    command = [sys.executable, "-m", "bench", "serve", project({"kind": "demo"}), "--port", "0"]
    item = {"query": "How much does a day pass cost?", "expected_answer": "$9"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            async with aiohttp.request("POST", url + GOLDEN, json={"items": [item]}) as response:
                assert (await response.json())["metrics"]["accuracy"] == 1
        finally:
            server.terminate()
    assert url.startswith("http://127.0.0.1:")
    assert server.returncode == 0 or os.name == "nt"


async def test_both_routes_ask_each_question_once(project, target, service):
    target["cache"] = {"reset": {"url": "/wipe"}}
    path = project(target, load={"concurrency": 2, "duration": "1h"}, cache="cold", reference=True)
    async with serving(path) as post:
        status, result = await post()
        assert (status, result["confusion"]) == (200, {"tp": 1, "fp": 1, "tn": 0, "fn": 0})
        assert result["metrics"]["hallucination_rate"] == 0.5
        assert [(row["id"], row["correct"]) for row in result["items"]] == [
            ("w", True),
            ("c", False),
        ]
        _, curve = await post(CURVE, json={"items": [ITEM]})
        assert [(point["threshold"], point["risk"]) for point in curve["points"]] == [(0.9, 0)]
    assert [request.path for request, _ in service.seen] == ["/"] * 3


async def test_a_scenario_with_isolation_is_served_without_canaries(project, target, service):
    async with serving(project(target, isolation={})) as post:
        assert (await post())[0] == 200
    assert len(service.seen) == 2


async def test_no_signal_is_no_curve(project, target):
    del target["reply"]["confidence"]
    async with serving(project(target)) as post:
        assert (await post(CURVE))[0] == 422


async def test_bad_requests_send_nothing(project, target, service):
    typed = {"Content-Type": "application/json"}
    cases = [
        (400, {"json": {"target": {"url": service.url}}}),
        (400, {"json": {"items": "set.jsonl"}}),
        (400, {"json": {"items": ["set.jsonl"]}}),
        (400, {"json": {"items": []}}),
        (400, {"json": {"items": [{"expected_answer": "x"}]}}),
        (400, {"json": {"items": [ITEM] * 1001}}),
        (400, {"json": {"items": [{"query": "x" * 10_001}]}}),
        (400, {"data": "{", "headers": typed}),
        (400, {"data": b'{"items": ["\xff"]}', "headers": typed}),
        (400, {"data": '{"items":' + "[" * 100_000, "headers": typed}),
        (
            400,
            {
                "data": '{"items":[{"query":"a","x":' + "[" * 800 + "]" * 800 + "}]}",
                "headers": typed,
            },
        ),
        (413, {"data": " " * (MAX_BODY + 1), "headers": typed}),
        (415, {"data": "{}"}),
        (415, {"data": "{}", "headers": typed | {"Content-Encoding": "gzip"}}),
        (403, {"headers": {"Host": "elsewhere.test"}}),
        (403, {"headers": {"Host": "localhost.elsewhere.test:80"}}),
        (403, {"headers": {"Origin": "http://elsewhere.test"}}),
        (404, {"route": "/"}),
        (405, {"method": "GET"}),
    ]
    async with serving(project(target)) as post:
        for wanted, options in cases:
            status, result = await post(**options)
            assert (status, list(result)) == (wanted, ["error"]), str(options)[:100]
    assert not service.seen


async def test_a_token_is_checked(project, target, monkeypatch):
    monkeypatch.setenv("GOLDBENCH_TOKEN", TOKEN)
    async with serving(project(target), names=["Evals.test"]) as post:
        for wrong in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer 中"):
            assert (await post(headers={"Authorization": wrong}))[0] == 401
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "evals.test:80"}
        assert (await post(headers=headers))[0] == 200


@pytest.mark.parametrize("token", ["", "short"])
async def test_another_address_needs_a_token(project, target, monkeypatch, token):
    monkeypatch.setenv("GOLDBENCH_TOKEN", token)
    with pytest.raises(BadInput, match="GOLDBENCH_TOKEN"):
        await serve_scenario(
            project(target), (), host="127.0.0.2", port=0, names=(), ready=pytest.fail
        )


@pytest.mark.parametrize(
    "change",
    [{"path": "/{{id}}"}, {"path": "/ask/{{query}}"}, {"headers": {"X-Tenant": "{{id}}"}}],
)
async def test_items_cannot_steer_the_target(project, target, service, change):
    async with serving(project(target | change)) as post:
        status, result = await post(json={"items": [{"id": "admin", "query": ".."}]})
        assert (status, service.seen) == (400, [])
        assert "steer" in result["error"]
        assert (await post())[0] == 200


async def test_an_item_cannot_stand_in_for_a_setting(project, target, service):
    async with serving(
        project(target | {"path": "/{{target.vars.to}}", "vars": {"to": "a"}})
    ) as post:
        await post(json={"items": [ITEM | {"target.vars.to": "b"}]})
    assert service.seen[0][0].path == "/a"


async def test_the_budget_holds_over_all_evaluations(project, target, service):
    async with serving(project(target, budget={"requests": 3})) as post:
        statuses = [(await post(json={"items": [ITEM] * count}))[0] for count in (2, 2, 1, 1)]
    assert (statuses, len(service.seen)) == ([200, 429, 200, 429], 3)


async def test_the_cost_budget_holds_too(project, target, service):
    service.answer = lambda *_: web.json_response({"data": {"reply": "Yes."}, "n": 1_000_000})
    target["reply"] |= {"input_tokens": "n", "output_tokens": "n"}
    path = project(target, budget={"cost": 2}, prices={"output_per_million": 1})
    async with serving(path) as post:
        statuses = [(await post(json={"items": [ITEM]}))[0] for _ in range(4)]
    assert (statuses[0], statuses[2:], len(service.seen)) == (200, [429, 429], 2)


async def test_one_evaluation_at_a_time(project, target, service):
    asked, release = threading.Event(), threading.Event()
    service.answer = lambda *_: (asked.set(), release.wait(60), "Yes.")[-1]
    async with serving(project(target)) as post:
        first = asyncio.create_task(post())
        await asyncio.to_thread(asked.wait, 60)
        second = await post()
        release.set()
        assert (second[0], (await first)[0]) == (409, 200)


async def test_failures_are_errors_and_hold_no_secret(project, target, service):
    target["headers"] = {"X-Who": "hunter2-secret"}
    failure = {"error": "bad key hunter2-secret"}
    async with serving(project(target)) as post:
        service.answer = lambda *_: web.json_response(failure, status=500)
        all_failed = await post()
        service.answer = lambda _, body: (
            "hunter2-secret" if "warranty" in body["q"] else web.json_response(failure, status=500)
        )
        one_failed = await post()
    assert (all_failed[0], list(all_failed[1])) == (502, ["error"])
    assert (one_failed[0], one_failed[1]["metrics"]["error_rate"]) == (200, 0.5)
    assert "hunter2" not in str([all_failed, one_failed])


async def test_an_unreachable_target_is_an_error(project, target):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        target["url"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        async with serving(project(target)) as post:
            assert (await post())[0] == 502


async def test_a_matrix_must_be_pinned(project, target):
    with pytest.raises(BadInput, match=r"load\.concurrency a value with --set"):
        async with serving(project(target, matrix={"load.concurrency": [1, 2]})):
            pass


async def test_what_the_reader_decided_comes_back(project, target):
    async with serving(project(target)) as post:
        _, result = await post(json={"items": [ITEM, {"query": "Who?", "expected_answer": "N/A"}]})
    [note] = (each["message"] for each in result["warnings"] if each["code"] == "items")
    assert "'N/A' are kept as real answers" in note
    assert "item 2" in note
