import asyncio
import json
import re

import msgspec
import pytest
from multidict import CIMultiDict, CIMultiDictProxy

from bench.scenario.schema import Configuration, Scenario
from bench.targets.connect import connect
from bench.targets.parse.reader import ReplyReader
from bench.targets.parse.spec import ReplySpec
from bench.targets.target import Question


@pytest.fixture
def configure(tmp_path):
    def build(scenario=None, settings=None, **target):
        fields = {"golden": {"path": "golden.jsonl"}, "target": target} | (scenario or {})
        return Configuration(
            "test", settings or {}, msgspec.convert(fields, Scenario), str(tmp_path)
        )

    return build


@pytest.fixture
def ask(configure):
    """Connects, asks once and returns the reply."""

    async def ask_once(question=None, stream=False, **target):
        async with connect(configure(**target)) as connected:
            return await connected.ask(question or Question("How long?", stream=stream))

    return ask_once


@pytest.fixture
def read(configure):
    """Reads a 200's body with no socket. A chunk is bytes, or (milliseconds, bytes)."""

    def read_body(
        *chunks, stream=True, content_type="text/event-stream", reply_headers=(), **target
    ):
        spec = ReplySpec(configure(**{"kind": "openai"} | target).scenario.target)
        reader, stamp, stamped = ReplyReader(spec, stream, 0.0), 0.0, []
        headers = CIMultiDict([("Content-Type", content_type), *reply_headers])
        reader.begin(200, CIMultiDictProxy(headers))
        for chunk in chunks:
            milliseconds, data = chunk if isinstance(chunk, tuple) else (stamp * 1e3 + 10, chunk)
            stamp = milliseconds / 1e3
            stamped.append((stamp, data))
        for start in range(0, len(stamped), 5):
            reader.feed(stamped[start : start + 5])
        reply = reader.finish(stamp, None)
        assert msgspec.json.decode(msgspec.json.encode(reply), type=type(reply)) == reply
        return reply

    return read_body


@pytest.fixture
def read_json(read):
    def read_document(document, **target):
        body = json.dumps(document).encode()
        return read(body, stream=False, content_type="application/json", **target)

    return read_document


class RawServer:
    """Answers each request with its next script, and repeats the last.

    A script's steps are bytes to write, seconds to wait, or None to close the connection.
    """

    def __init__(self, scripts):
        self.scripts, self.requests, self.tasks = list(scripts), [], []

    async def serve(self, reader, writer):
        self.tasks.append(asyncio.current_task())
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"Content-Length: (\d+)", head)
                self.requests.append(
                    head + await reader.readexactly(int(length[1]) if length else 0)
                )
                for step in self.scripts.pop(0) if self.scripts[1:] else self.scripts[0]:
                    if step is None:
                        return
                    if isinstance(step, bytes):
                        writer.write(step)
                        await writer.drain()
                    else:
                        await asyncio.sleep(step)
        except (asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    @property
    def connections(self):
        return len(self.tasks)

    def body(self, number=-1):
        return json.loads(self.requests[number].partition(b"\r\n\r\n")[2])


@pytest.fixture
async def raw():
    started = []

    async def start(*scripts, tls=None):
        server = RawServer(scripts)
        listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls, backlog=512)
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        started.append((server, listener))
        return server

    yield start
    for server, listener in started:
        listener.close()
        for task in server.tasks:
            task.cancel()
        await asyncio.gather(*server.tasks, return_exceptions=True)
