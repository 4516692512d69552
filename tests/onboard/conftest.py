import json
from pathlib import Path

import pytest
from aiohttp import web

from bench.jobs.init.job import Wishes, start_project
from bench.jobs.probe.job import probe_scenario
from bench.report.exchange import render_probe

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

    async def run(**wishes):
        said, path = [], Path(tmp_path, "new", "goldbench.yaml")
        said += await start_project(path, Wishes(**wishes), said.append)
        return path, "\n".join(said)

    return run
