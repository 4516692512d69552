"""Real sockets: connections, timeouts, limits, TLS and proxies."""

import asyncio
import base64
import gc
import gzip
import json
import os
import re
import socket
import ssl
import statistics
import subprocess

import pytest
import trustme

from bench.features.onboarding.probe.body import look_at
from bench.targets.connect import connect
from bench.targets.http.pool import WATCH
from bench.targets.http.transport import MAX_REPLY
from bench.targets.target import Question
from bench.targets.transcript import transcribe

OWN = {"kind": "http", "body": {"q": "{{query}}"}, "reply": {"answer": "answer"}}
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
LAST = b"0\r\n\r\n"


def response(body=b'{"answer": "Two"}', status="200 OK", headers=""):
    return f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


WORD = chunk(b'data: {"choices": [{"delta": {"content": "a"}}]}\n\n')
DONE = chunk(b"data: [DONE]\n\n")


async def test_stamps_agree_with_the_servers_own_log(clockwork, configure):
    server = clockwork("--ttft-ms", 60, "--itl-ms", 5, "--tokens", 40)
    async with connect(configure(kind="openai", url=server.url)) as target:
        replies = await asyncio.gather(
            *(target.ask(Question(f"{n}", stream=True)) for n in range(8))
        )
    for row in server.stop():
        reply = replies[int(row["question"])]
        assert (reply.answer, reply.output_tokens, len(reply.gaps_us)) == (" tick" * 40, 40, 39)
        assert reply.first_text - reply.sent >= row["first"] - row["arrival"] >= 0.06
        assert reply.end - reply.sent >= row["last"] - row["arrival"]


async def test_reads_that_are_parsed_later_keep_their_own_stamps(raw, ask):
    server = await raw([STREAM, *[0.02, WORD] * 8, DONE + LAST])
    reply = await ask(stream=True, kind="openai", url=server.url)
    assert reply.answer == "a" * 8
    assert statistics.median(reply.gaps_us) > 10_000


async def test_connections_are_reused_and_never_capped(raw, configure):
    server = await raw([response(headers="Set-Cookie: replica=1\r\n")])
    async with connect(configure(url=server.url, **OWN)) as target:
        for _ in range(3):
            await target.ask(Question("q"))
        assert server.connections == 1
        assert b"replica" not in server.requests[-1]
        server.scripts = [[3600]]
        asks = [asyncio.create_task(target.ask(Question("q"))) for _ in range(130)]
        while len(server.requests) < 133:
            await asyncio.sleep(0.01)
        for task in asks:
            task.cancel()
        await asyncio.gather(*asks, return_exceptions=True)
        server.scripts = [[response()]]
        assert (await target.ask(Question("q"))).answer == "Two"


async def test_a_dropped_get_is_its_own_kind_and_is_not_retried(raw, configure):
    server = await raw([None], [response()], [None], [response()])
    async with connect(configure(url=server.url, method="GET", **OWN)) as target:
        errors = [(await target.ask(Question("q"))).error for _ in range(4)]
    assert errors == ["disconnected", None, "stale_connection", None]
    assert len(server.requests) == 4


async def test_a_server_that_hangs_up_after_each_stream_has_no_errors(raw, configure):
    server = await raw([STREAM + WORD + DONE + LAST, None])
    async with connect(configure(kind="openai", url=server.url)) as target:
        errors = [(await target.ask(Question("q", stream=True))).error for _ in range(4)]
    assert errors == [None] * 4
    assert len(server.requests) == 4


async def test_streams_keep_their_connection_once_the_server_is_seen_to(raw, configure):
    server = await raw([STREAM + WORD + DONE + LAST])
    async with connect(configure(kind="openai", url=server.url)) as target:
        for pause in (WATCH + 0.01, 0, 0, 0):
            await target.ask(Question("q", stream=True))
            await asyncio.sleep(pause)
    assert server.connections == 1


async def test_an_idle_connection_that_the_server_closed_is_not_used(raw, configure):
    server = await raw([response(), None])
    async with connect(configure(url=server.url, **OWN)) as target:
        for _ in range(2):
            assert (await target.ask(Question("q"))).error is None
            await asyncio.sleep(0.03)


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ([response(b"{}", "429 Slow", "Retry-After: 2\r\n")], "rate_limited", "Retry-After: 2"),
        ([response(b"", "307 See", "Location: /b?key=1\r\n")], "http_status", "Location: /b"),
        ([response(b"<h1>Bad\x1b[2J</h1>" * 999, "502 Bad")], "http_status", "HTTP 502: <h1>Bad"),
        ([b"HTTP/1.1 204 No Content\r\n\r\n"], "no_answer", "no body"),
        ([b"SSH-2.0-OpenSSH\r\n"], "malformed", "not valid HTTP"),
        ([response()[:-3], None], "truncated", "closed"),
        ([STREAM.replace(b"event-stream", b"plain") + b"zz\r\n"], "malformed", "not valid HTTP"),
        ([response(b"plain", headers="Content-Encoding: gzip\r\n")], "malformed", "decompress"),
        ([response(b"?", headers="Content-Encoding: br\r\n")], "malformed", "br"),
        ([b"HTTP/1.1 103 Early Hints\r\n\r\n", 0.01, response()], None, ""),
        ([b'HTTP/1.0 200 OK\r\n\r\n{"answer": "Two"}', None], None, ""),
        ([b'HTTP/1.1 200 OK\nContent-Length: 17\n\n{"answer": "Two"}'], None, ""),
        ([response() + response(b'{"answer": "Three"}')], None, ""),
        ([b"HTTP/1.1 200 OK\r\nCookie: " + b"x" * 600_000], "malformed", "headers are over"),
        ([b"HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n"], "http_status", "101"),
        ([bytes.fromhex("000006040000000000000300000064"), None], "malformed", "only HTTP/2"),
    ],
    ids=range(16),
)
async def test_kinds_of_failure(raw, ask, script, error, words):
    server = await raw(script)
    reply = await ask(url=server.url, **OWN)
    detail = reply.detail or ""
    assert reply.error == error
    assert words in detail
    assert len(detail) <= 400
    assert detail.isprintable()
    assert "key=1" not in detail
    assert len(server.requests) == 1


async def test_a_closed_port(ask):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unlistening.getsockname()[1]}"
        reply = await ask(url=f"http://me:hunter22@{place}/ask?key=sesame", **OWN)
    assert reply.error == "connect"
    assert place in reply.detail
    assert "hunter22" not in reply.detail
    assert "sesame" not in reply.detail


async def test_an_unknown_host_keeps_the_resolvers_words(ask, monkeypatch):
    async def as_on_macos(*_, **__):
        raise socket.gaierror(8, "nodename nor servname provided, or not known")

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", as_on_macos)
    reply = await ask(url="http://localhost:1/ask", **OWN)
    assert reply.error == "connect"
    assert "nodename nor servname" in reply.detail


async def test_running_out_of_descriptors_is_our_fault(raw, configure):
    resource, server = pytest.importorskip("resource"), await raw([response()])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    async with connect(configure(url=server.url, **OWN)) as target:
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            reply = await target.ask(Question("q"))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert reply.error == "generator"


async def test_credentials_that_a_server_echoes_are_masked(raw, ask):
    echo = b'{"error": "bad sk-abcdef123, body-secret, url/secret"}'
    server = await raw([response(echo, "401 No")])
    secrets = {
        "headers": {"Authorization": "Bearer sk-abcdef123"},
        "params": {"api_key": "body-secret"},
    }
    reply = await ask(url=f"{server.url}/?token=url%2Fsecret", **secrets, **OWN)
    assert (reply.status, reply.detail) == (401, "HTTP 401: bad ***, ***, ***")


@pytest.mark.parametrize(
    "script", [[3600], [STREAM, *[chunk(b": ping\n\n"), 0.02] * 9999]], ids=["silent", "pings"]
)
async def test_the_timeout_covers_the_whole_request(raw, ask, script):
    server = await raw(script)
    reply = await ask(stream=True, kind="openai", url=server.url, timeout=0.2)
    assert reply.error in ("timeout", "connect")
    assert reply.end - reply.sent >= 0.2


async def test_a_body_left_open_after_its_end_mark_ends_at_the_mark(raw, configure):
    server = await raw([STREAM, 0.01, WORD, 0.01, DONE, 3600])
    async with connect(configure(kind="openai", url=server.url, timeout=3600)) as target:
        for _ in range(2):
            asked = (target.ask(Question("q", stream=True)) for _ in range(35))
            assert {(r.answer, r.error) for r in await asyncio.gather(*asked)} == {("a", None)}


async def test_gzip_whole_streamed_and_cut(raw, ask):
    packed, zipped = gzip.compress('{"answer": "两年"}'.encode()), "Content-Encoding: gzip\r\n"
    members = [chunk(gzip.compress(part.split(b"\r\n")[1])) for part in (WORD, WORD, DONE)]
    server = await raw(
        [response(packed, headers=zipped)],
        [response(packed[:-6], headers=zipped)],
        [STREAM[:-2] + zipped.encode() + b"\r\n", members[0], 0.01, *members[1:], LAST],
    )
    assert (await ask(url=server.url, **OWN)).answer == "两年"
    assert (await ask(url=server.url, **OWN)).error == "truncated"
    assert (await ask(stream=True, kind="openai", url=server.url)).answer == "aa"
    assert b"Accept-Encoding: identity" in server.requests[0]


async def test_size_limits(raw, ask):
    megabyte = b"x" * (1 << 20)
    past = (MAX_REPLY >> 20) + 1
    server = await raw(
        [response(gzip.compress(megabyte) * 2000, headers="Content-Encoding: gzip\r\n")],
        [STREAM, WORD, chunk(b"data: "), *[chunk(megabyte)] * past, 3600],
        [STREAM, WORD, chunk(b": " + megabyte * 4 + b"\n\n"), DONE + LAST],
    )
    assert (await ask(url=server.url, **OWN)).error == "too_large"
    endless = await ask(stream=True, kind="openai", url=server.url)
    assert (endless.error, endless.answer) == ("too_large", "a")
    assert (await ask(stream=True, kind="openai", url=server.url)).error is None


async def test_each_request_has_its_own_uuid_and_trace(raw, configure):
    server = await raw([response()])
    cache = {"bypass": {"headers": {"Cache-Control": "no-cache"}, "params": {"salt": "{{uuid}}"}}}
    async with connect(configure(url=server.url, traceparent=True, cache=cache, **OWN)) as target:
        target.prepare(question := Question("q", bypass=True))
        replies = [await target.ask(each) for each in (question, question, Question("q"))]
    assert server.body(0)["salt"] != server.body(1)["salt"]
    assert server.body(2) == {"q": "q"}
    assert [b"no-cache" in request for request in server.requests] == [True, True, False]
    pattern = rb"traceparent: 00-([0-9a-f]{32})-[0-9a-f]{16}-01\r\n"
    sent = [re.search(pattern, request)[1].decode() for request in server.requests]
    assert sent == [reply.trace_id for reply in replies]
    assert len(set(sent)) == 3


async def test_prepared_requests_are_bounded(raw, configure, monkeypatch):
    monkeypatch.setattr("bench.targets.http.target.MAX_PREPARED", 5000)
    server = await raw([response()])
    async with connect(configure(url=server.url, **OWN)) as target:
        for number in [*range(20), *range(20)]:
            await target.ask(Question(str(number)))
            assert server.body() == {"q": str(number)}
        assert 0 < len(target._prepared) < 10


@pytest.mark.parametrize(
    "script", [[STREAM, WORD, 0, DONE + LAST], [response(status="500 No")], [STREAM, WORD, None]]
)
async def test_requests_leave_no_cycles_for_a_collector_that_is_off(configure, raw, script):
    server = await raw(script)
    async with connect(configure(kind="openai", url=server.url)) as target:
        await target.ask(Question("q", stream=True))
        gc.collect()
        gc.disable()
        gc.set_debug(gc.DEBUG_SAVEALL)
        try:
            for _ in range(20):
                await target.ask(Question("q", stream=True))
            gc.collect()
            ours = [each for each in gc.garbage if type(each).__module__.startswith("bench.")]
        finally:
            gc.set_debug(0)
            gc.garbage.clear()
            gc.enable()
    assert not ours


@pytest.fixture
async def secure(raw, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = await raw([STREAM, WORD, 0.01, WORD, DONE + LAST], tls=context)
    server.authority, server.context, server.ca = authority, context, str(tmp_path / "ca.pem")
    return server


async def test_a_private_authority_and_a_client_certificate(secure, ask, tmp_path):
    target = {"stream": True, "kind": "openai", "url": secure.url}
    untrusted = await ask(**target)
    assert untrusted.error == "connect"
    assert "target.tls.ca" in untrusted.detail
    assert (await ask(tls={"ca": secure.ca}, **target)).answer == "aa"
    assert (await ask(tls={"verify": False}, **target)).answer == "aa"

    secure.authority.configure_trust(secure.context)
    secure.context.verify_mode = ssl.CERT_REQUIRED
    secure.authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "me.pem"
    )
    assert (await ask(tls={"ca": secure.ca}, **target)).error
    assert (
        await ask(tls={"ca": secure.ca, "cert": str(tmp_path / "me.pem")}, **target)
    ).answer == "aa"


async def test_an_authority_from_plain_openssl_is_trusted_as_on_any_python(
    raw, ask, tmp_path, monkeypatch
):
    for command in (
        "req -x509 -newkey ed25519 -nodes -subj /CN=ca -keyout ca.key -out ca.pem",
        "req -x509 -newkey ed25519 -nodes -subj /CN=server -keyout server.key -out server.pem "
        "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    server = await raw([response()], tls=context)
    as_from_python_3_13 = ssl.create_default_context()
    as_from_python_3_13.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda: as_from_python_3_13)
    reply = await ask(url=server.url, tls={"ca": str(tmp_path / "ca.pem")}, **OWN)
    assert (reply.detail, reply.answer) == (None, "Two")


async def test_a_certificate_for_another_name_is_not_blamed_on_the_authority(secure, ask):
    url = secure.url.replace("127.0.0.1", "localhost")
    reply = await ask(url=url, tls={"ca": secure.ca}, **OWN)
    assert "not valid for 'localhost'" in reply.detail
    assert "tls.ca" not in reply.detail


async def test_a_proxy_is_used_only_when_asked_for(raw, ask, monkeypatch):
    server, proxy = await raw([response()]), await raw([response(b'{"answer": "Proxied"}')])
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//me:pw@"))
    assert (await ask(url=server.url, **OWN)).answer == "Two"
    assert (await ask(url=f"{server.url}/ask", proxy="env", **OWN)).answer == "Proxied"
    assert proxy.requests[0].startswith(f"POST {server.url}/ask HTTP/1.1".encode())
    assert b"Proxy-Authorization: Basic " + base64.b64encode(b"me:pw") in proxy.requests[0]
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert (await ask(url=server.url, proxy="env", **OWN)).answer == "Two"


async def test_https_through_a_proxy_tunnel(secure, configure):
    tunnels = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        tunnels.append(await reader.readuntil(b"\r\n\r\n"))
        far = await asyncio.open_connection("127.0.0.1", int(secure.url.rpartition(":")[2]))
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        secure.tasks += [asyncio.create_task(pipe(reader, far[1]))]
        secure.tasks += [asyncio.create_task(pipe(far[0], writer))]

    listener = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    proxy = f"http://me:pw@127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    configuration = configure(kind="openai", url=secure.url, proxy=proxy, tls={"ca": secure.ca})
    async with connect(configuration) as target:
        for _ in range(2):
            assert (await target.ask(Question("q", stream=True))).answer == "aa"
            await asyncio.sleep(WATCH + 0.01)
    listener.close()
    assert len(tunnels) == 1
    assert b"Proxy-Authorization" in tunnels[0]
    assert b"Proxy-Authorization" not in b"".join(secure.requests)


async def test_a_proxy_that_refuses_the_tunnel(raw, ask):
    proxy = await raw([response(b"", "407 Proxy Authentication Required")])
    reply = await ask(url="https://127.0.0.1:1/ask", proxy=proxy.url, **OWN)
    assert reply.error == "connect"
    assert "the proxy answered 407 Proxy Authentication Required" in reply.detail


async def test_a_reused_connection_gives_each_request_its_whole_timeout(raw, configure):
    server = await raw([response()], [3600])
    async with connect(configure(url=server.url, timeout=0.3, **OWN)) as target:
        await target.ask(Question("q"))
        await asyncio.sleep(0.1)
        reply = await target.ask(Question("q"))
    assert reply.error == "timeout"
    assert reply.end - reply.sent >= 0.3


async def test_a_transcript_shows_one_exchange(raw, configure):
    server = await raw([STREAM, WORD, DONE + LAST], [response()])
    streamed = await transcribe(
        configure(kind="openai", url=server.url), Question("q", stream=True)
    )
    assert server.requests[0].endswith(streamed.request.body)
    assert streamed.status == 200
    body = look_at(streamed)
    assert [event["raw"][:6] for event in body.events] == ['{"choi', "[DONE]"]
    assert streamed.reply.first_text == body.stamps[0]
    missed = await transcribe(configure(kind="openai", url=server.url), Question("q"))
    assert look_at(missed).document == json.loads(missed.chunks[0][1]) == {"answer": "Two"}
    assert missed.reply.error == "no_answer"
