import html
import json
from base64 import b64encode
from urllib.parse import quote

import msgspec
import pytest

from bench.scenario.mask import Mask
from bench.scenario.target import TargetSettings
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.writer import RecordWriter
from bench.targets.errors import redactor

KEY = 'Zq7/Wx9+"Kp3<Lm5é'
ECHOES = [
    KEY,
    quote(KEY),
    quote(KEY, safe=""),
    html.escape(KEY),
    json.dumps(KEY)[1:-1],
    json.dumps(KEY)[1:-1].replace("/", "\\/"),
    b64encode(b"ann:hunter2").decode(),
]


@pytest.fixture
def file(read, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    return read(
        "",
        "target.url=http://ann:hunter2@127.0.0.1:1/v1",
        "target.headers.X-Key=${KEY}",
        "target.headers.X-Team=search",
    )


@pytest.fixture
def stored(file, tmp_path):
    def stored(**fields):
        writer = RecordWriter(path := tmp_path / "records.jsonl", file.mask)
        writer.write(msgspec.json.encode(Record(phase="load", reply=Reply(**fields))) + b"\n")
        writer.close()
        return msgspec.json.decode(path.read_bytes(), type=Record).reply

    return stored


@pytest.mark.parametrize("echo", ECHOES)
def test_each_place_knows_each_spelling(file, stored, echo):
    message = f"bad {echo}!"
    in_a_failure = redactor(file.configurations[0].scenario.target)(message)
    assert file.mask(message) == in_a_failure == stored(detail=message).detail == "bad ***!"


def test_a_secret_that_was_cut_in_two_is_not_stored(stored):
    assert stored(detail=f"bad {KEY[:9]}…").detail == "bad ***…"


def test_an_answer_keeps_its_ordinary_words(stored):
    reply = stored(answer=f"Try a search for {quote(KEY)}…", contexts=(KEY,), detail="search")
    assert (reply.answer, reply.contexts, reply.detail) == (
        "Try a search for ***…",
        ("***",),
        "***",
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"params": {"api_keys": ["hunter22"]}},
        {"params": {"oauth": "Digest hunter22"}},
        {"headers": {"Cookie": "theme=dark; sid=hunter22"}},
        {"params": {"hook": "http://127.0.0.1:1/?authcode=hunter22"}},
    ],
)
def test_a_name_that_only_hints_at_a_secret_counts_in_a_message(settings):
    assert Mask.of(target=TargetSettings("http", **settings))("bad hunter22!") == "bad ***!"
