import asyncio
import pickle
import subprocess
import sys

import msgspec
import pytest

from bench.errors import BadSetting
from bench.targets.checks import check_target
from bench.targets.connect import connect
from bench.targets.target import Question

SERVICE = """
import asyncio, sys, threading, time
import numpy

def plain(query): return f"About {query}"
async def awaited(query): return f"About {query}"
def wrapped(query): return awaited(query)
class Bot:
    async def __call__(self, query): return f"About {query}"
bot = Bot()

def rich(query, top_k):
    contexts = [{"id": n, "text": "t\\ud800", "score": numpy.float32(0.5)} for n in range(top_k)]
    return {"answer": "Two", "contexts": contexts, "confidence": float("nan"), "other": object()}
def texts(query): return {"answer": "Two", "contexts": ("a", "b"), "cache_hit": True}

async def streams(query):
    yield {"contexts": ["a"]}
    for word in ("Two", " years"):
        await asyncio.sleep(0.03)
        yield word
    yield {"answer": "Two years"}
def yields(query):
    yield {"contexts": ["a"]}
    for word in ("Two", " years"):
        time.sleep(0.03)
        yield {"answer": word}

everyone = threading.Barrier(80)
def meets(query): return str(everyone.wait())
def hangs(query): threading.Event().wait()
async def sleeps(query): await asyncio.sleep(3600)
async def blocks(query): time.sleep(0.15); return "late"
async def endless(query):
    while True: yield "x" * 10_000
def raises(query): raise ValueError("no index")
async def times_out(query): raise TimeoutError("its own")
async def cancels(query): raise asyncio.CancelledError
def exits(query): sys.exit(3)
def nothing(query): pass
def opaque(query): return object()
def loops(query): value = []; value.append(value); return value
"""


@pytest.fixture(autouse=True)
def service(tmp_path, monkeypatch):
    (tmp_path / "my_service.py").write_text(SERVICE)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield
    sys.modules.pop("my_service", None)


def named(name, **more):
    return {"kind": "python", "callable": f"my_service:{name}", **more}


@pytest.mark.parametrize("name", ["plain", "awaited", "wrapped", "bot"])
async def test_text(ask, name):
    reply = await ask(Question("tea"), **named(name))
    assert (reply.answer, reply.error, reply.first_text) == ("About tea", None, reply.end)


async def test_dicts(ask):
    reply = await ask(**named("rich", params={"top_k": 2}))
    assert (reply.context_ids, reply.context_scores) == (("0", "1"), (0.5, 0.5))
    assert (reply.contexts, reply.confidence) == (("t\ufffd",) * 2, None)
    assert msgspec.json.encode(reply)
    reply = await ask(**named("texts"))
    assert (reply.contexts, reply.context_ids, reply.cache_hit) == (("a", "b"), None, True)


@pytest.mark.parametrize("name", ["streams", "yields"])
async def test_generators(ask, configure, name):
    assert check_target(configure({"stream": True}, **named(name)), []).streamed
    reply = await ask(stream=True, **named(name))
    assert (reply.answer, reply.contexts) == ("Two years", ("a",))
    assert reply.first_text - reply.sent > 0.02
    assert reply.gaps_us[0] > 20_000
    whole = await ask(**named(name))
    assert (whole.answer, whole.first_text, whole.gaps_us) == ("Two years", whole.end, ())


async def test_sync_calls_all_run_at_once(configure):
    async with connect(configure(**named("meets"))) as target:
        replies = await asyncio.gather(*(target.ask(Question("q")) for _ in range(80)))
    assert len({reply.answer for reply in replies}) == 80


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("raises", "service_error", "ValueError: no index"),
        ("times_out", "service_error", "its own"),
        ("cancels", "service_error", "CancelledError"),
        ("exits", "service_error", "SystemExit"),
        ("nothing", "no_answer", ""),
        ("opaque", "no_answer", ""),
        ("loops", "too_large", "nested"),
        ("endless", "too_large", "MiB"),
    ],
)
async def test_failures(ask, name, error, words):
    reply = await ask(**named(name))
    assert reply.error == error
    assert words in reply.detail


@pytest.mark.parametrize("name", ["sleeps", "blocks"])
async def test_timeouts(ask, name):
    reply = await ask(**named(name, timeout=0.1))
    assert reply.error == "timeout"
    assert reply.end - reply.sent >= 0.1


def test_a_hung_call_times_out_and_does_not_hang_the_exit(configure):
    program = """
import asyncio, pickle, sys
from bench.targets.connect import connect
from bench.targets.target import Question
async def main():
    async with connect(pickle.load(sys.stdin.buffer)) as target:
        print((await target.ask(Question("q"))).error)
asyncio.run(main())
"""
    configuration = pickle.dumps(configure(**named("hangs", timeout=0.1)))
    done = subprocess.run([sys.executable, "-c", program], input=configuration, capture_output=True)
    assert (done.stdout.strip(), done.stderr, done.returncode) == (b"timeout", b"", 0)


@pytest.mark.parametrize(
    ("scenario", "target", "message"),
    [
        ({}, {"kind": "python"}, "module:name"),
        ({}, {"kind": "python", "callable": "absent:ask"}, "No module named 'absent'"),
        ({}, named("absent"), "no attribute 'absent'"),
        ({}, named("everyone"), "not a function"),
        ({}, named("rich"), "top_k"),
        ({}, named("plain", url="http://127.0.0.1:1"), "does not apply"),
        ({"stream": True}, named("plain"), "Make it a generator"),
    ],
)
def test_bad_settings(configure, scenario, target, message):
    with pytest.raises(BadSetting, match=message):
        check_target(configure(scenario, **target), [])
