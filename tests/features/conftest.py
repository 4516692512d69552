import json
from pathlib import Path

import pytest
from aiohttp import web

from bench.features.onboarding.init.command import InitOptions, start_project
from bench.features.onboarding.probe.command import probe_scenario
from bench.features.onboarding.probe.render import render_probe

PASSAGES = [
    {"id": "w#1", "title": "Warranty terms", "text": "The warranty lasts 2 years from purchase."},
    {"id": "r#1", "title": "Returns", "text": "Goods may be returned within 30 days."},
]


class Service:
    """Speaks a dialect of its own, and keeps what it was sent."""

    def __init__(self):
        self.seen = []
        self.answer = lambda request, body: "It lasts 2 years."

    async def handle(self, request):
        body = await request.json() if request.content_type == "application/json" else {}
        self.seen.append((request, body or dict(await request.post())))
        answer = self.answer(request, body)
        if isinstance(answer, web.Response):
            return answer
        if not body.get("stream"):
            result = {"id": "a1", "reply": answer, "confidence": 0.9}
            return web.json_response({"code": 0, "msg": "ok", "data": result, "sources": PASSAGES})
        events = [
            {"type": "status", "content": "Looking it up"},
            {"type": "sources", "items": PASSAGES},
            *({"type": "token", "content": answer[at : at + 4]} for at in range(0, len(answer), 4)),
            {"type": "done"},
        ]
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=text, content_type="text/event-stream")


@pytest.fixture
def service(serve):
    service = Service()
    service.url = serve(service.handle)
    return service


@pytest.fixture
def project(tmp_path):
    """Writes a scenario with this target, beside a golden set of two."""

    def write(target, **more):
        rows = [
            {"id": "w", "query": "How long is the warranty?", "expected_answer": "2 years"},
            {"id": "c", "query": "When does the canteen open?", "expected_answer": None},
        ]
        (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
        path = tmp_path / "goldbench.yaml"
        path.write_text(json.dumps({"golden": "set.jsonl", "target": target, **more}, indent=1))
        return path

    return write


@pytest.fixture
def probe():
    async def run(path, *overrides, query=None):
        result = await probe_scenario(path, overrides, query)
        return result, render_probe(result)

    return run


@pytest.fixture
def init(tmp_path):
    """Returns the scenario's path, and all that was said."""

    async def run(**options):
        said, path = [], Path(tmp_path, "new", "goldbench.yaml")
        said += await start_project(path, InitOptions(**options), said.append)
        return path, "\n".join(said)

    return run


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
