import html
import json
from base64 import b64encode
from urllib.parse import quote

import msgspec
import pytest

from bench.golden.item import Item
from bench.scenario.mask import MAX_LEARNT, Mask
from bench.scenario.scoring import Scoring
from bench.scenario.target import TargetSettings
from bench.scoring.cascade import Scorer
from bench.store.record import Record
from bench.store.reply import Reply, ToolCall
from bench.store.writer import RecordWriter, expected_texts, masked_records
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
        writer = RecordWriter(path := tmp_path / "records.jsonl", file.mask, {})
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


def test_no_field_of_a_reply_keeps_a_secret(stored):
    reply = stored(
        context_ids=(f"a.pdf?key={quote(KEY)}",),
        stage_ms={KEY: 1.0},
        cache_layers={KEY: True},
        unknown_stop=KEY,
        tool_calls=(ToolCall("fetch", json.dumps({"key": KEY})),),
    )
    assert b"Zq7" not in msgspec.json.encode(reply)
    assert reply.context_ids == ("a.pdf?key=***",)


def test_a_token_issued_during_the_run_is_hidden_from_then_on(file, stored):
    file.mask.learn("t0ken-issued-later")
    assert stored(answer="It is t0ken-issued-later.").answer == "It is ***."


@pytest.mark.parametrize(
    ("fields", "markers", "kept"),
    [
        ({"expected_answer": ("help@acme-corp-7x9.com",)}, (), "acme-corp-7x9"),
        ({"expected_answer": ("Acme Corp",)}, (), "acme-corp-***"),
        ({"source": ("acme-corp-7x9/leave.md",)}, (), "acme-corp-7x9"),
        ({}, ("Ask ACME",), "acme-***-***"),
        ({"expected_answer": ("2 years",)}, (), "***"),
    ],
)
def test_words_that_a_reply_is_scored_against_are_spared(read, fields, markers, kept):
    mask = read("", "target.params.tenant_key=acme-corp-7x9").mask
    reply = Reply(answer="acme-corp-7x9", context_ids=("acme-corp-7x9",))
    line = msgspec.json.encode(Record(phase="load", item="a", reply=reply))
    expected = expected_texts([Item(id="a", query="?", **fields)], markers)
    [record] = masked_records(line, mask, expected)
    assert record.reply == Reply(answer=kept, context_ids=(kept,))


def test_a_long_run_keeps_its_settings_secrets_and_only_its_latest_tokens(file):
    tokens = [f"issued/{number:04d}/token" for number in range(3 * MAX_LEARNT)]
    for token in tokens:
        file.mask.learn(token)
    hidden = [token for token in tokens if file.mask.answer(token) == "***"]
    assert hidden == tokens[-MAX_LEARNT:]
    assert file.mask(KEY) == "***"
    assert file.mask.may_change(tokens[-1].encode())


@pytest.mark.parametrize(
    ("answer", "passage", "groundedness"),
    [
        ("It is issued by acme-corp.", "It is issued by Globex.", None),
        ("It is issued by Acme Corp.", "It is issued by acme-corp.", None),
        ("It is issued in Leeds.", "It is issued in Leeds by acme-corp.", 1),
    ],
)
def test_groundedness_is_unscored_where_a_hidden_word_matters(read, answer, passage, groundedness):
    mask = read("", "target.params.tenant_key=acme-corp").mask
    reply = Reply(answer=answer, contexts=(passage,))
    [record] = masked_records(msgspec.json.encode(Record(phase="load", reply=reply)), mask, {})
    item = Item(id="a", query="?")
    [score] = Scorer("rules", "", Scoring()).score([(item, record.reply)])
    assert score.groundedness == groundedness
    assert ("a secret was hidden" in score.reason) == (groundedness is None)
