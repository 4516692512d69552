import json
import socket
from pathlib import Path

import pytest
from aiohttp import web
from ruamel.yaml import YAML

from bench.errors import BadInput

CAPTURES = Path(__file__).parents[2] / "captures"
BODY = {"question": "{{query}}", "stream": "{{stream}}"}


def pasted(result):
    sections = [YAML(typ="safe").load(each.paste) for each in result.exchanges if each.paste]
    return {key: value for section in sections for key, value in section.items()}


def sse(*events):
    lines = (each if isinstance(each, str) else f"data: {json.dumps(each)}" for each in events)
    return "".join(f"{line}\n\n" for line in lines), "text/event-stream"


def test_the_command_shows_both_exchanges_of_the_demo(goldbench, project):
    project({"kind": "demo"})
    done = goldbench("probe", "--query", "How much does a day pass cost?")
    assert done.returncode == 0, done.stderr
    streamed, plain = done.stdout.split("== Not streamed ==")
    for part, hit in ((streamed, "no"), (plain, "yes")):
        assert "answer     A Fernwick Cycles day pass costs $9." in part
        assert "[membership#1]" in part
        assert f"cache hit  {hit}" in part
    assert " ms  [DONE]" in streamed


@pytest.mark.parametrize(
    "written",
    [
        {},
        {"reply": {"answer": "answer", "contexts": "docs[].text"}},
        {"events": {"text": "data.delta"}},
        {"events": {"text": "data.delta", "done": "raw == '[DONE]'"}},
    ],
)
async def test_the_suggested_lines_make_it_work(probe, project, service, written):
    target = {"kind": "http", "url": service.url, "body": BODY} | written
    target["cache"] = {"reset": {"url": "/wipe"}}
    result, text = await probe(project(target, cache="cold", stream=True))
    assert not result.ready
    assert "sources[].title" in text
    result, _ = await probe(project(target | pasted(result), stream=True))
    assert result.ready
    assert not pasted(result)
    for exchange in result.exchanges:
        assert exchange.reply.answer == "It lasts 2 years."
        assert exchange.reply.context_ids == ("w#1", "r#1")
        assert exchange.score.correct
    assert [request.path for request, _ in service.seen] == ["/"] * 4


@pytest.mark.parametrize(
    ("reply", "done"),
    [
        (sse("data: It", "data:  is ", "data: 2", "data: [DONE]"), "raw == '[DONE]'"),
        (sse({"text": "It"}, {"text": "It is"}, {"text": "It is 2"}), "eof"),
        (sse({"token": "It is", "done": False}, {"token": " 2", "done": True}), "data.done"),
        (sse({"答案": "It is", "isEnd": False}, {"答案": " 2", "isEnd": True}), "data.isEnd"),
        (sse('data: "It is"', 'data: " 2"', "event: end"), "event == 'end'"),
        (
            sse(
                *[{"type": "thinking", "text": "Hmm."}] * 5,
                {"type": "text", "text": "It is"},
                {"type": "text", "text": " 2"},
                {"type": "message_stop"},
            ),
            "data.type == 'message_stop'",
        ),
        (
            sse(
                'event: status\ndata: {"text": "Searching"}',
                {"text": "It is"},
                {"text": " 2"},
                {"status": "completed"},
            ),
            "data.status == 'completed'",
        ),
        (('{"delta": "It is"}\n{"delta": " 2"}\n', "text/plain"), "eof"),
        (('{"message": "success", "data": {"out": "It is 2"}}', "application/json"), None),
        (('{"message": "Query processed successfully", "x": "It is 2"}', "text/json"), None),
        (('{"code": 0, "message": "Here you are", "data": {"x": "It is 2"}}', "text/json"), None),
        (('{"status": "ok", "message": "It is 2"}', "application/json"), None),
        (('[{"generated_text": "It is 2"}]', "application/json"), None),
        (('{"result": {"my-out": "It is 2"}, "status": "all good here"}', "text/plain"), None),
        (
            (
                '{"messages": [{"role": "user", "content": "Hello there, you"},'
                '{"role": "assistant", "content": "It is 2"}]}',
                "application/json",
            ),
            None,
        ),
    ],
)
async def test_other_dialects(probe, project, service, reply, done):
    service.answer = lambda *_: web.Response(text=reply[0], content_type=reply[1])
    target = {"kind": "http", "url": service.url, "body": {"q": "{{query}}"}}
    sections = pasted((await probe(project(target)))[0])
    assert sections.get("events", {}).get("done") == done
    result, _ = await probe(project(target | sections, stream=bool(done)))
    assert result.exchanges[0].reply.answer == "It is 2"


@pytest.mark.parametrize(
    ("capture", "kind"),
    [
        ("llama.cpp/json", "openai"),
        ("llama.cpp/stream-usage", "openai"),
        ("llama.cpp/anthropic-json", "anthropic"),
        ("llama.cpp/anthropic-stream", "anthropic"),
        ("llama.cpp/responses-json", "responses"),
        ("llama.cpp/responses-stream", "responses"),
        ("ollama/json", "ollama"),
        ("ollama/stream", "ollama"),
        ("lightrag/json", "lightrag"),
        ("lightrag/stream", "lightrag"),
        ("langserve/invoke", "langserve"),
        ("langserve/stream", "langserve"),
    ],
)
async def test_guesses_read_real_servers_as_their_kinds_do(probe, project, serve, capture, kind):
    async def replay(request):
        await request.read()
        request.transport.write((CAPTURES / f"{capture}.response").read_bytes())
        request.transport.close()
        return web.Response()

    url, stream = serve(replay), "stream" in capture
    known = {"kind": kind, "url": url, "strip": ""} | ({} if kind == "lightrag" else {"model": "m"})
    expected = (await probe(project(known)))[0].exchanges[0].reply
    target = {"kind": "http", "url": url, "body": {"q": "{{query}}"}}
    target |= pasted((await probe(project(target)))[0])
    found = (await probe(project(target, stream=stream)))[0].exchanges[0].reply
    assert not found.error
    assert (found.answer, found.contexts) == (expected.answer, expected.contexts)


async def test_a_failure_in_an_envelope_is_not_taken_for_the_answer(probe, project, service):
    service.answer = lambda *_: web.json_response({"code": 4001, "message": "No such app here"})
    result, text = await probe(project({"kind": "http", "url": service.url, "body": BODY}))
    assert not pasted(result)
    assert "No such app here" in text


async def test_a_stream_that_repeats_itself_is_noticed(probe, project, service):
    text, label = sse({"text": "It"}, {"text": "It is"}, {"text": "It is 2"})
    service.answer = lambda *_: web.Response(text=text, content_type=label)
    events = {"text": "data.text", "done": "eof"}
    target = {"kind": "http", "url": service.url, "body": {"q": "{{query}}"}, "events": events}
    result, _ = await probe(project(target, stream=True))
    assert pasted(result) == {"events": events | {"cumulative": True}}
    assert not result.ready


async def test_a_cut_stream_is_not_explained_away(probe, project, service):
    text, label = sse({"delta": "It"}, {"delta": " is"})
    service.answer = lambda *_: web.Response(text=text, content_type=label)
    events = {"text": "data.delta", "done": "raw == '[DONE]'"}
    target = {"kind": "http", "url": service.url, "body": {"q": "{{query}}"}, "events": events}
    result, _ = await probe(project(target, stream=True))
    assert (result.exchanges[0].reply.error, pasted(result)) == ("truncated", {})


@pytest.mark.parametrize("echo", ["answer", "error", "long error", "header"])
@pytest.mark.parametrize("written", [False, True])
async def test_an_echoed_secret_is_masked(probe, project, service, monkeypatch, echo, written):
    monkeypatch.setenv("WHO", 'QZX"J/VKWQZXJVKW')

    def answer(request, body):
        words = f"{request.headers['X-Who']} {request.headers['Authorization']} {request.raw_path}"
        return {
            "answer": f"You are {words} \x1b[2J",
            "error": web.json_response({"error": words}, status=401),
            "long error": web.json_response({"error": "." * 380 + words}, status=500),
            "header": web.Response(text="Hello", headers={"X-Echo": words, "Set-Cookie": "QZX=1"}),
        }[echo]

    service.answer = answer
    url = service.url.replace("//", "//admin:QZXJVKW99@") + "/?key=QZX-in-url"
    target = {"kind": "http", "url": url, "headers": {"X-Who": "${WHO}"}}
    target["body"] = BODY | {"pin": "QZX"}
    if written:
        target["reply"] = {"answer": "data.reply"}
        target["events"] = {"text": "data.type == 'token' && data.content", "done": "eof"}
    _, text = await probe(project(target))
    assert len(service.seen) == 2
    for piece in ("QZX", "VKW", "YWRtaW46", "\x1b"):
        assert piece not in text


async def test_an_unreachable_service_is_asked_once(probe, project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result, _ = await probe(project({"kind": "openai", "url": url}))
    assert not result.ready
    assert [each.reply.error for each in result.exchanges] == ["connect"]


async def test_a_callable(probe, project, tmp_path):
    (tmp_path / "probed.py").write_text("def ask(question):\n    return 'It is 2 years.'\n")
    result, text = await probe(project({"kind": "python", "callable": "probed:ask"}))
    assert result.ready
    assert "an answer, right" in text


async def test_a_bad_setting_names_its_line(probe, project, service):
    target = {"kind": "http", "url": service.url, "body": BODY, "reply": {"answer": "a[["}}
    with pytest.raises(BadInput, match=r"goldbench.yaml:\d+: target.reply.answer"):
        await probe(project(target))
    assert not service.seen


async def test_short_passages_are_found_by_their_name(probe, project, service):
    found = {"answer": "2 年", "contexts": ["保修期为 2 年。"], "sources": ["保修条款"]}
    service.answer = lambda *_: web.json_response(found)
    result, _ = await probe(project({"kind": "http", "url": service.url, "body": BODY}))
    assert pasted(result)["reply"]["contexts"] == "contexts[]"
