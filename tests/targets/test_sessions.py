"""Services that keep each conversation themselves."""

import json
import re
import sys

import pytest
from aiohttp import web

from bench.errors import BadSetting
from bench.features.onboarding.init.command import InitOptions, start_project
from bench.golden.item import Item
from bench.scenario.read import read_scenario
from bench.targets.checks import check_target
from bench.targets.target import Question
from bench.targets.transcript import transcribe

OWN = {"kind": "http", "body": {"q": "{{query}}"}, "reply": {"answer": "answer"}}
FUNCTIONS = """
closed = []
def remembers(query, history, session=None): return f"{len(history)} {type(session).__name__}"
def own_client(query, session="an HTTP session"): return session
def start(): return []
async def stop(session): closed.append(session)
def appends(query, session): session.append(query); return {"answer": "ok", "trace_id": "t1"}
class Busy(Exception): status_code = 429
def busy(query=None): raise Busy("later")
def broken(query): return {"error": "no index", "status": 503}
"""


@pytest.fixture
def talk(configure):
    async def ask_twice(stream=False, **target):
        configuration = configure(**target)
        check_target(configuration, [])
        return await transcribe(configuration, *(Question(text, None, stream) for text in "AB"))

    return ask_twice


@pytest.fixture
def service(serve):
    """Gives every request the same document, or stream of events, and keeps what it was sent."""

    def start(reply, status=200):
        async def handle(request):
            text = await request.text()
            seen.append((request.method, request.path_qs, json.loads(text) if text else None))
            if isinstance(reply, list) and request.method == "POST":
                events = "".join(f"data:{json.dumps(event)}\n\n" for event in reply)
                return web.Response(text=events, content_type="text/event-stream")
            return web.json_response(reply, status=status)

        seen = []
        return serve(handle).rstrip("/"), seen

    return start


@pytest.fixture
def python(tmp_path):
    (tmp_path / "chat_functions.py").write_text(FUNCTIONS)
    yield lambda name: {"kind": "python", "callable": f"chat_functions:{name}"}
    sys.modules.pop("chat_functions", None)


async def test_dify_continues_the_conversation_that_it_began(service, talk):
    events = [{"event": "message", "answer": "Hi", "conversation_id": "c1"}]
    url, seen = service([*events, {"event": "message_end"}])
    await talk(stream=True, kind="dify", url=url)
    assert [body.get("conversation_id", "none") for *_, body in seen] == ["none", "c1"]


@pytest.mark.parametrize("stream", [False, True])
async def test_ragflow_continues_its_session_and_deletes_it(service, talk, stream):
    reply = {"code": 0, "data": {"answer": "Hi", "session_id": "s1"}}
    url, seen = service([reply, {"code": 0, "data": True}] if stream else reply)
    await talk(stream, kind="ragflow", url=f"{url}/rag/api/v1", params={"chat_id": "bot"})
    first, second, last = seen
    assert "session_id" not in first[2]
    assert second[2]["session_id"] == "s1"
    assert last == ("DELETE", "/rag/api/v1/chats/bot/sessions", {"ids": ["s1"]})


async def test_a_ragflow_session_that_the_user_named_is_not_deleted(service, talk):
    url, seen = service({"code": 0, "data": {"answer": "Hi", "session_id": "mine"}})
    await talk(kind="ragflow", url=url, params={"chat_id": "bot", "session_id": "mine"})
    assert [method for method, *_ in seen] == ["POST", "POST"]


async def test_a_kinds_own_keep_is_needed_only_by_a_follow_up(service, talk):
    first = await talk(kind="dify", url=service({"answer": "Hi"})[0])
    assert (first.reply.error, first.followup.reply.error) == (None, "not_kept")


async def test_a_value_not_yet_kept_is_null_in_json_and_empty_in_a_url(service, talk):
    url, seen = service({"answer": "Hi", "id": "a/b"})
    body = {"q": "{{query}}", "c": "{{c}}"}
    await talk(**OWN | {"body": body}, url=url + "/?c={{c}}", session={"keep": {"c": "id"}})
    assert [(path, body["c"]) for _, path, body in seen] == [("/?c=", None), ("/?c=a/b", "a/b")]


async def test_a_failed_open_is_the_first_turns_failure(service, talk):
    url, seen = service({"detail": "full"}, status=503)
    reply = (await talk(**OWN, url=url, session={"open": {"url": "/new"}})).reply
    assert (reply.error, reply.status, len(seen)) == ("http_status", 503, 1)
    assert re.fullmatch(r"target.session.open: POST .*/new failed: HTTP 503 full", reply.detail)


@pytest.mark.parametrize(
    ("session", "words"),
    [
        ({"keep": {"query": "id"}}, "name already"),
        ({"keep": {"cid": "a["}}, "not valid JMESPath"),
        ({"keep": {"cid": "id"}}, "kept only from a reply"),
        ({"open": {"keep": {"cid": "id"}}}, "open.url: is needed"),
        ({"open": {"url": "/{{cid}}", "keep": {"cid": "id"}}}, "kept only after it"),
        ({"open": {"url": "/", "keep": {"cid": "id"}}, "close": {"url": "/{{cd}}"}}, "mean 'cid'"),
    ],
)
def test_a_wrong_session_is_refused_before_anything_is_sent(configure, session, words):
    configuration = configure(**OWN, url="http://127.0.0.1:1/{{cid}}", session=session)
    with pytest.raises(BadSetting, match=words):
        check_target(configuration, [Item(id="1", query="q")])


async def test_a_function_gets_the_history_and_session_that_it_names(python, talk):
    first = await talk(**python("remembers"))
    assert (first.reply.answer, first.followup.reply.answer) == ("0 str", "2 str")
    assert (await talk(**python("own_client"))).reply.answer == "an HTTP session"


async def test_what_the_open_function_returns_is_the_session(python, talk):
    steps = {"open": "chat_functions:start", "close": "chat_functions:stop"}
    session = {step: {"callable": name} for step, name in steps.items()}
    first = await talk(**python("appends"), session=session)
    assert sys.modules["chat_functions"].closed == [["A", "B"]]
    assert first.reply.trace_id == "t1"


@pytest.mark.parametrize(
    ("name", "error", "status"), [("busy", "rate_limited", 429), ("broken", "http_status", 503)]
)
async def test_a_functions_error_may_have_an_http_status(python, ask, name, error, status):
    reply = await ask(**python(name))
    assert (reply.error, reply.status) == (error, status)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "field", "offered"),
    [
        ("/api/threads/8812/messages", "lang", {"conversation_id": "id"}),
        ("/chat/v1/ask", "sessionId", {"conversation_id": "meta.sessionId"}),
    ],
)
async def test_init_offers_a_block_that_can_be_uncommented(service, tmp_path, path, field, offered):
    url, _ = service({"answer": "It is open.", "meta": {"sessionId": "77"}})
    curl = f"""curl {url}{path} -d '{{"question": "Is it open?", "{field}": ""}}'"""
    said = await start_project(file := tmp_path / "s.yaml", InitOptions(curl=curl), print)
    assert "`session` block" in " ".join(said)
    text = file.read_text()
    block = re.search(r"  # session:\n(  #  .*\n)+", text)[0]
    file.write_text(text.replace(block, block.replace("  # ", "  ")))
    session = read_scenario(file).configurations[0].scenario.target.session
    assert (session.keep or session.open.keep) == offered
