"""A server may close a connection that is idle. That is never its error."""

import asyncio
import socket
import subprocess
import sys

import pytest

from bench.targets.connect import connect
from bench.targets.target import Question

OWN = {"kind": "http", "body": {"q": "{{query}}"}}
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nTwo"
DELAY = 0.1  # seconds, each way

COUNTING_APP = """
import itertools
served = itertools.count(1)

async def app(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"request %d" % next(served)})
"""


@pytest.fixture
def gunicorn(tmp_path):
    """The port of a real gunicorn that closes idle connections after one second."""
    (tmp_path / "counting.py").write_text(COUNTING_APP)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        flags = f"--bind fd://{listener.fileno()} --keep-alive 1 -k uvicorn.workers.UvicornWorker"
        with subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *flags.split(), "counting:app"],
            cwd=tmp_path,
            env={"HOME": str(tmp_path)},
            pass_fds=[listener.fileno()],
        ) as server:
            yield listener.getsockname()[1]
            server.terminate()


@pytest.fixture
async def distant(gunicorn):
    """The URL of that server, with every byte and every close delayed."""

    async def carry(reader, writer):
        later = asyncio.get_running_loop().call_later
        while data := await reader.read(65536):
            later(DELAY, writer.write, data)
        await asyncio.sleep(DELAY)
        writer.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", gunicorn)
        both = carry(reader, far_writer), carry(far_reader, writer)
        await asyncio.gather(*both, return_exceptions=True)

    listener = await asyncio.start_server(relay, "127.0.0.1", 0)
    yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    listener.close()
    await asyncio.sleep(3 * DELAY)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="gunicorn needs Unix")
async def test_a_user_who_pauses_for_just_the_servers_keep_alive(distant, configure):
    replies = []
    async with connect(configure(url=distant, **OWN)) as target:
        for pause in (0, 1 - DELAY, 1 - DELAY, 1 - DELAY):
            await asyncio.sleep(pause)
            replies.append(await target.ask(Question("q")))
    assert [reply.error for reply in replies] == [None] * 4
    assert [reply.answer for reply in replies] == [f"request {n}" for n in (1, 2, 3, 4)]


@pytest.mark.slow
async def test_longer_pauses_keep_their_connection_once_the_server_is_seen_to(raw, configure):
    server = await raw([OK])
    async with connect(configure(url=server.url, **OWN)) as target:
        for pause in (0, 0.3, 0.9):
            await asyncio.sleep(pause)
            await target.ask(Question("q"))
        opened = server.connections
        await asyncio.sleep(0.3)
        await target.ask(Question("q"))
    assert server.connections == opened


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says what was acknowledged")
async def test_a_request_that_came_after_the_close_goes_out_on_a_new_connection(configure):
    loop = asyncio.get_running_loop()

    async def answer(listener):
        accepted, _ = await loop.sock_accept(listener)
        await loop.sock_recv(accepted, 65536)
        accepted.sendall(OK)
        return accepted

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with connect(configure(url=url, timeout=20, **OWN)) as target:
            first, _ = await asyncio.gather(answer(listener), target.ask(Question("q")))
            second = asyncio.create_task(answer(listener))
            first.close()  # the loop does not turn, and so cannot notice, before the next send
            reply = await target.ask(Question("q"))
        assert (reply.error, reply.answer) == (None, "Two")
        (await second).close()
