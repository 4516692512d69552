"""The WebSocket kind, against real servers that follow a script."""

import asyncio
import json
import ssl

import pytest
import trustme
from aiohttp import web

from bench.errors import BadSetting
from bench.features.onboarding.init.command import InitOptions, start_project
from bench.features.onboarding.probe.command import probe_scenario
from bench.golden.item import Item
from bench.targets.checks import check_target
from bench.targets.target import Question
from bench.targets.transcript import transcribe

EVENTS = {"text": "data.token", "done": "data.type == 'end'"}
STREAM = [{"type": "token", "token": "两"}, 0.03, {"type": "token", "token": "年"}, {"type": "end"}]


class Server:
    """Answers each message with a script: frames to send, seconds to wait, or a close code."""

    def __init__(self, script, greeting):
        self.script, self.greeting = script, greeting
        self.handshakes, self.messages = [], []

    async def handle(self, request):
        self.handshakes.append(request)
        if request.path == "/refused":
            return web.json_response({"detail": "slow down"}, status=429)
        if request.path == "/moved":
            return web.Response(status=307, headers={"Location": "/"})
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await self.play(socket, self.greeting)
        async for message in socket:
            self.messages.append(json.loads(message.data))
            await self.play(socket, self.script)
        return socket

    async def play(self, socket, script):
        for step in script:
            if isinstance(step, float):
                await asyncio.sleep(step)
            elif isinstance(step, int):
                await socket.close(code=step, message=b"bye")
            else:
                await socket.send_str(step if isinstance(step, str) else json.dumps(step))


@pytest.fixture
async def start():
    runners = []

    async def start_server(script, greeting=(), tls=None):
        server = Server(script, greeting)
        runners.append(runner := web.ServerRunner(web.Server(server.handle), shutdown_timeout=0.1))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        server.url = f"ws{'s' if tls else ''}://127.0.0.1:{runner.addresses[0][1]}"
        return server

    yield start_server
    for runner in runners:
        await runner.cleanup()


@pytest.fixture
def talk(configure):
    """Returns the replies of a conversation of two turns."""

    async def ask_twice(url, item=None, **target):
        target = {"body": {"q": "{{query}}"}, "events": EVENTS, "timeout": 10} | target
        stream = bool(target["events"])
        configuration = configure({"stream": stream}, kind="websocket", url=url, **target)
        check_target(configuration, [])
        asked = [Question(text, item, stream) for text in ("保修多久？", "And then?")]
        first = await transcribe(configuration, *asked)
        return [each.reply for each in (first, first.followup) if each]

    return ask_twice


async def test_one_connection_carries_a_conversation_and_each_frame_is_timed(start, talk):
    server = await start(STREAM)
    replies = await talk(f"{server.url}/chat?v=2", headers={"X-Team": "search"})
    assert [(reply.answer, reply.error) for reply in replies] == [("两年", None)] * 2
    assert replies[1].end - replies[1].sent >= 0.025
    assert len(replies[1].gaps_us) == 1
    assert server.messages == [{"q": "保修多久？"}, {"q": "And then?"}]
    [handshake] = server.handshakes
    assert (handshake.path_qs, handshake.headers["X-Team"]) == ("/chat?v=2", "search")


async def test_a_whole_reply_is_the_first_frame_that_holds_an_answer(start, talk):
    server = await start([{"typing": True}, "ping", {"answer": "Two"}])
    replies = await talk(server.url, events=None, reply={"answer": "answer"})
    assert [reply.answer for reply in replies] == ["Two", "Two"]


async def test_a_reply_that_ends_by_closing_is_followed_up_on_a_new_connection(start, talk):
    server = await start(["Two", " years", 1000])
    replies = await talk(server.url, events={"text": "raw", "done": "eof"})
    assert [(reply.answer, reply.error) for reply in replies] == [("Two years", None)] * 2
    assert len(server.handshakes) == 2


async def test_an_id_is_kept_from_the_servers_greeting(start, talk):
    server = await start(STREAM, greeting=[{"type": "hello"}, {"sid": 7}])
    session = {"open": {"keep": {"sid": "sid"}}}
    await talk(server.url, session=session, body={"q": "{{query}}", "sid": "{{sid}}"})
    assert [message["sid"] for message in server.messages] == [7, 7]


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ([1011], "disconnected", "code 1011: bye"),
        ([STREAM[0], 1000], "truncated", "mid-reply"),
        ([{"error": "no model"}], "service_error", "no model"),
        (["{not json"], "malformed", "not JSON"),
        ([{"type": "end"}], "no_answer", "no answer text"),
        (["x" * 3000], "too_large", "MiB"),
        (["x" * 500] * 5, "too_large", "MiB"),
    ],
)
async def test_a_failure_has_its_cause(start, talk, monkeypatch, script, error, words):
    for module in ("dialer", "connection"):
        monkeypatch.setattr(f"bench.targets.websocket.{module}.MAX_REPLY", 2000)
    [reply] = await talk((await start(script)).url)
    assert reply.error == error
    assert words in reply.detail


async def test_a_missed_end_mark_times_out_and_is_shown(start, talk):
    [reply] = await talk((await start([STREAM[0], {"type": "over"}])).url, timeout=0.45)
    assert reply.error == "timeout"
    assert '"over"' in reply.detail


@pytest.mark.parametrize(
    ("path", "error", "status"), [("refused", "rate_limited", 429), ("moved", "http_status", 307)]
)
async def test_a_refused_handshake_keeps_its_status(start, talk, path, error, status):
    server = await start(STREAM)
    [reply] = await talk(f"{server.url}/{path}")
    assert (reply.error, reply.status, len(server.handshakes)) == (error, status, 1)


async def test_a_reply_may_end_in_a_tool_call_that_its_item_expects(start, talk):
    server = await start([{"tool": "track"}, {"type": "end"}])
    item = Item(id="1", query="q", expected_tools=("track",))
    reply, _ = await talk(server.url, item, events=EVENTS | {"tool_calls": "data.tool"})
    assert (reply.error, reply.tool_calls[0].name) == (None, "track")


async def test_a_private_authority_must_be_named(start, talk, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = await start(STREAM, tls=context)
    [refused] = await talk(server.url)
    assert refused.error == "connect"
    assert "target.tls.ca" in refused.detail
    assert (await talk(server.url, tls={"ca": str(tmp_path / "ca.pem")}))[1].answer == "两年"


async def test_the_handshake_goes_to_the_proxy(start, talk, raw):
    server = await start(STREAM)
    proxy = await raw([b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n"])
    url = server.url.replace("ws:", "wss:")
    [reply] = await talk(url, proxy=proxy.url.replace("//", "//ann:pw@"))
    assert proxy.requests[0].startswith(b"CONNECT 127.0.0.1:")
    assert b"Proxy-Authorization: Basic YW5uOnB3" in proxy.requests[0]
    assert "through its proxy: the proxy answered 407" in reply.detail


def test_a_websocket_url_needs_its_kind(configure):
    with pytest.raises(BadSetting, match="must be websocket"):
        check_target(configure(kind="http", url="ws://127.0.0.1:1/{{query}}"), [])


@pytest.mark.slow
@pytest.mark.parametrize("script", [STREAM, [{"type": "typing"}, {"answer": "两年"}]])
async def test_init_finds_the_selectors(start, tmp_path, monkeypatch, script):
    monkeypatch.setattr("bench.targets.transcript.QUIET", 1)
    server, path = await start(script), tmp_path / "goldbench.yaml"
    await start_project(path, InitOptions(url=f"{server.url}/chat"), print)
    result = await probe_scenario(path)
    assert result.ready
    assert result.exchanges[0].reply.answer == "两年"
