"""Real servers' bytes give the right reply, wherever a read or the connection cuts them."""

import asyncio
from pathlib import Path

import pytest

from bench.store.reply import now
from bench.targets.http.calls import send_call
from bench.targets.http.connection import HttpConnection
from bench.targets.parse.reader import ReplyReader
from bench.targets.parse.spec import ReplySpec
from bench.targets.service import service_of
from bench.targets.target import Question

pytestmark = pytest.mark.slow

CAPTURES = Path(__file__).parents[1] / "captures"
KETTLE = "The kettle warranty lasts two years."
DESCALE = "Descale the kettle every month with citric acid."
FILES = {"contexts": (KETTLE, DESCALE), "context_ids": ("warranty.txt", "care.txt")}
TYPICALLY = "The kettle warranty typically lasts for 2 years, but it can vary depending on"
FAILED = {"error": "service_error", "detail": "No relevant context found for the query."}
NO_CONTEXT = {"refused": True, "contexts": (), "context_ids": ()}


def usage(prompt, output, **more):
    return {"input_tokens": prompt, "output_tokens": output, **more}


def status(code, words):
    return {"error": "http_status", "status": code, "detail": words}


CASES = {
    "chroma/query": (
        "chroma",
        {
            "answer": "",
            "context_ids": ("a", "c"),
            "contexts": ("保修 2 年", "Open at nine"),
            "context_scores": (-0.010000001, -0.80999994),
        },
    ),
    "chroma/error-dimension": ("chroma", status(400, "dimension of 2, got 3")),
    "langserve/invoke": (
        "langserve",
        {"answer": "Two years.", "contexts": (KETTLE,), "context_ids": ("w1",)},
    ),
    "langserve/stream": ("langserve", {"answer": "Two years.", "contexts": (KETTLE,)}),
    "langserve/stream-messages": ("langserve", {"answer": "Two years.", "contexts": None}),
    "langserve/error-422": ("langserve", status(422, "should be a valid string")),
    "langserve/error-500": ("langserve", status(500, "Internal Server Error")),
    "langserve/error-midstream": (
        "langserve",
        {"answer": "Two", "error": "service_error", "detail": "Internal Server Error"},
    ),
    "lightrag/json": ("lightrag", {"answer": KETTLE, "cache_hit": None, "refused": None, **FILES}),
    "lightrag/json-cache-hit": ("lightrag", {"answer": KETTLE, "cache_hit": None}),
    "lightrag/stream": ("lightrag", {"answer": KETTLE, "cache_hit": False, **FILES}),
    "lightrag/stream-cache-hit": ("lightrag", {"answer": KETTLE, "cache_hit": True, **FILES}),
    "lightrag/stream-progress": ("lightrag", {"answer": KETTLE}),
    "lightrag/stream-think": (
        "lightrag",
        {"answer": KETTLE, "contexts": None, "context_ids": ("warranty.txt",)},
    ),
    "lightrag/no-context": ("lightrag", NO_CONTEXT),
    "lightrag/stream-no-context": ("lightrag", NO_CONTEXT | {"cache_hit": False}),
    "lightrag/llm-failure-as-200": ("lightrag", FAILED),
    "lightrag/stream-llm-failure-as-200": ("lightrag", FAILED),
    "lightrag/error-midstream": (
        "lightrag",
        {"answer": "The kettle", "error": "service_error", "detail": "mock failure"},
    ),
    "lightrag/error-403": ("lightrag", status(403, "Invalid API Key")),
    "lightrag/error-422": ("lightrag", status(422, "query is too short")),
    "lightrag/query-data": ("http", {"answer": "", **FILES}),
    "llama.cpp/json": (
        "openai",
        usage(36, 8, answer=KETTLE, stage_ms={"prompt": 1121.208, "generate": 3957.264}),
    ),
    "llama.cpp/stream": ("openai", usage(None, None, answer=KETTLE, cache_hit=None)),
    "llama.cpp/stream-usage": ("vllm", usage(36, 8, answer=KETTLE, cut_short=False)),
    "llama.cpp/anthropic-json": (
        "anthropic",
        usage(37, 5, answer="The kettle warranty is a", cut_short=True),
    ),
    "llama.cpp/anthropic-stream": (
        "anthropic",
        usage(37, 5, answer="The kettle warranty is a", cut_short=True),
    ),
    "llama.cpp/responses-json": (
        "responses",
        usage(33, 5, answer="Hello! I'm here", contexts=None),
    ),
    "llama.cpp/responses-stream": (
        "responses",
        usage(33, 5, answer="Hello! I'm here", contexts=None),
    ),
    "llama.cpp/error-400-context": ("openai", status(400, "exceeds the available context")),
    "llama.cpp/error-401": ("openai", status(401, "Invalid API Key")),
    "llama.cpp/error-bad-json": ("openai", status(500, "parse error")),
    "ollama/json": ("ollama", usage(36, 16, answer=TYPICALLY, cut_short=True)),
    "ollama/stream": (
        "ollama",
        usage(
            36,
            16,
            answer=TYPICALLY,
            cut_short=True,
            stage_ms=pytest.approx({"load": 2697.551, "prompt": 262.0917, "generate": 1744.409}),
        ),
    ),
    "ollama/openai-stream": ("openai", usage(36, 16, answer=TYPICALLY, cut_short=True)),
    "ollama/empty-messages": ("ollama", {"error": "no_answer"}),
    "ollama/error-404-model": ("ollama", status(404, "model 'absent' not found")),
    "ollama/error-midstream": (
        "ollama",
        {"answer": "Once upon a", "error": "service_error", "detail": "unexpected EOF"},
    ),
}
CHUNKS = {"contexts": "data.chunks[].content", "context_ids": "data.chunks[].file_path"}


def settings(name):
    kind = CASES[name][0]
    own = {"http": {"reply": CHUNKS}, "chroma": {"collection": "c", "body": {"q": "{{query}}"}}}
    return {"kind": kind, **own.get(kind, {})}


def check(reply, name):
    expected = {"error": None} | CASES[name][1]
    assert expected.pop("detail", "") in (reply.detail or "")
    assert {field: getattr(reply, field) for field in expected} == expected


class Sink(asyncio.Transport):
    def write(self, data):
        pass

    def is_closing(self):
        return False

    def abort(self):
        pass


def replay(spec, stream, *reads):
    """Hands reads straight to a connection, as no socket can be made to cut where it is told."""
    connection = HttpConnection(60, set())
    connection.connection_made(Sink())
    reader = ReplyReader(spec, stream, 0.0)
    outcome = connection.send(b"", reader, now(), linger=60)
    for data in filter(None, reads):
        connection.data_received(data)
    connection.connection_lost(None)
    return reader.finish(*outcome.result())


def test_every_capture_has_a_case():
    names = {f"{path.parent.name}/{path.stem}" for path in CAPTURES.glob("*/*.response")}
    assert names == {*CASES, "lightrag/clear-cache"}


@pytest.mark.parametrize("name", CASES)
async def test_through_a_socket(name, raw, ask):
    server = await raw([(CAPTURES / f"{name}.response").read_bytes(), None])
    check(await ask(Question("q", stream="stream" in name), url=server.url, **settings(name)), name)


@pytest.mark.parametrize("name", CASES)
async def test_cut_at_every_byte(name, configure):
    data, stream = (CAPTURES / f"{name}.response").read_bytes(), "stream" in name
    spec = ReplySpec(configure(**settings(name)).scenario.target)
    check(replay(spec, stream, *(data[at : at + 1] for at in range(len(data)))), name)
    for at in range(1, len(data)):
        check(replay(spec, stream, data[:at], data[at:]), name)


@pytest.mark.parametrize("name", CASES)
async def test_a_connection_that_closes_early_is_never_a_success(name, configure):
    data = (CAPTURES / f"{name}.response").read_bytes()
    spec = ReplySpec(configure(**settings(name)).scenario.target)
    for at in [*range(0, len(data), 7), *range(len(data) - 12, len(data))]:
        assert replay(spec, "stream" in name, data[:at]).error, at


async def test_the_suggested_lightrag_reset_is_what_the_real_server_took(raw, configure):
    server = await raw([(CAPTURES / "lightrag/clear-cache.response").read_bytes()])
    configuration = configure(kind="lightrag", url=f"{server.url}/query")
    await send_call(configuration, service_of("lightrag").suggested.reset)
    captured = (CAPTURES / "lightrag/clear-cache.request").read_bytes().split(b"\r\n")
    sent = server.requests[0].split(b"\r\n")
    assert (sent[0], sent[-1]) == (captured[0], captured[-1])
