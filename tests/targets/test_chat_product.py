"""Whole runs against a FastAPI service with sessions, short-lived tokens and a WebSocket."""

import json

import pytest

import bench
from bench.features.onboarding.probe.command import probe_scenario
from bench.features.onboarding.probe.render import render_probe
from tests.fixtures.chat_service import TOKEN_LIFE, WARRANTIES, ChatService

pytestmark = pytest.mark.slow

ROUTES = {
    "http": {"url": "http://{}/conversations/{{{{cid}}}}/messages", "reply": {"answer": "text"}},
    "websocket": {
        "url": "ws://{}/conversations/{{{{cid}}}}/socket",
        "events": {"text": "data.text", "done": "data.type == 'end'"},
    },
}


@pytest.fixture
def service():
    service = ChatService()
    with service.serving() as service.address:
        yield service


@pytest.fixture
def scenario(service, tmp_path):
    rows = [
        {"conversation": bike, "query": query, "expected_answer": years}
        for bike, years in WARRANTIES.items()
        for query in (f"How long is the {bike}'s warranty?", "And for its battery?")
    ]
    rows.append({"query": "Is the Gale covered?", "expected_answer": "2 years"})
    (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def write(kind, load=None, opened="id", kept="message_id"):
        target = ROUTES[kind] | {
            "kind": kind,
            "url": ROUTES[kind]["url"].format(service.address),
            "body": {"text": "{{query}}", "parent": "{{parent}}"},
            "auth": {"login": {"url": "/login"}},
            "session": {
                "open": {"url": "/conversations", "keep": {"cid": opened}},
                "keep": {"parent": kept},
                "close": {"method": "DELETE", "url": "/conversations/{{cid}}"},
            },
        }
        whole = {"golden": "golden.jsonl", "target": target, "load": load or {"passes": 1}}
        (tmp_path / "s.yaml").write_text(json.dumps(whole | {"stream": kind == "websocket"}))
        return tmp_path / "s.yaml"

    return write


@pytest.mark.parametrize("kind", ROUTES)
def test_conversations_outlive_several_tokens(service, scenario, tmp_path, kind):
    load = {"concurrency": 3, "duration": 2.2 * TOKEN_LIFE, "think_time": 0.3}
    run = bench.run(scenario(kind, load), out=tmp_path / "out")
    metrics = run.summary.configurations[0].metrics
    assert (metrics["errors"], service.rejected) == (0, 0)
    assert metrics["accuracy"] == 1
    assert len(service.expiries) >= 3
    assert service.conversations == {}
    assert service.sockets == (service.opened if kind == "websocket" else 0)
    assert {record.turn for _, record in run.records()} == {1, 2}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*.json*"))
    assert not [token for token in service.expiries if token.encode() in stored]
    assert b'"cid": "id"' in stored


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"opened": "uid"}, "open.keep.cid: `uid` selects nothing. The reply has the keys id."),
        ({"kept": "msg_id"}, "target.session.keep.parent: `msg_id` selects nothing."),
    ],
)
def test_a_keep_that_selects_nothing_ends_the_run_at_once(scenario, tmp_path, wrong, words):
    run = bench.run(scenario("http", {"requests": 100}, **wrong), out=tmp_path / "out")
    assert run.summary.verdict == "invalid"
    assert words in run.summary.reason
    assert len(list(run.records())) == 1


@pytest.mark.parametrize("kind", ROUTES)
async def test_the_probe_shows_two_turns(service, scenario, kind):
    result = await probe_scenario(scenario(kind))
    shown = render_probe(result)
    assert result.ready
    assert [exchange.score.correct for exchange in result.exchanges] == [True, True]
    assert "turn 2 ==\nQuestion: And for its battery?" in shown
    assert "kept       parent = " in shown
    assert service.conversations == {}
