import json
import re
import shlex
from base64 import b64encode
from pathlib import Path

import pytest
from aiohttp import web
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from bench.errors import BadInput
from bench.runner.plan import make_plan
from bench.scenario.json_schema import schema_text
from bench.scenario.read import read_scenario

pytestmark = pytest.mark.slow

CAPTURES = Path(__file__).parents[2] / "captures"


def curl(url, body, *more):
    return shlex.join(["curl", url, *more, "--data-raw", json.dumps(body)])


def scenario_of(path):
    return read_scenario(path).configurations[0].scenario


def test_init_then_run_passes_and_nothing_is_overwritten(goldbench, tmp_path):
    (tmp_path / "golden.jsonl").write_text("mine")
    assert goldbench("init").returncode == 0
    scenario = (tmp_path / "goldbench.yaml").read_text()
    again = goldbench("init", "--url", "http://127.0.0.1:1")
    assert again.returncode == 2
    assert "never overwrites" in again.stderr
    assert (tmp_path / "goldbench.yaml").read_text() == scenario
    assert (tmp_path / "golden.jsonl").read_text() == "mine"
    run = goldbench("run")
    assert run.returncode == 0, run.stdout + run.stderr
    for metric in ("latency_ms.p95", "hallucination_rate", "faithfulness", "coverage"):
        assert re.search(f"{metric} [<>]=", run.stdout)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_copied_request_gives_a_working_target(init, probe, service, tmp_path, stream):
    (sheet := tmp_path / "问题 #1.csv").write_bytes("问题,答案\n保修多久？,2 years\n".encode("gbk"))
    body = {
        "input": {"text": "Is it open?", "lang": "en"},
        "history": [["a", "b"]],
        "stream": stream,
    }
    path, said = await init(curl=curl(f"{service.url}/chat", body), golden=sheet)
    assert len(service.seen) == 1
    assert said.index("Sending one question") < said.index("It lasts 2 years.")
    assert "No question is one to refuse" in said
    make_plan(path)
    result, _ = await probe(path)
    reply = next(each.reply for each in result.exchanges if each.streamed == stream)
    assert result.ready
    assert (reply.answer, reply.context_ids) == ("It lasts 2 years.", ("w#1", "r#1"))
    assert reply.contexts[0] == "The warranty lasts 2 years from purchase."
    sent = service.seen[-1][1]
    assert (sent["input"], sent["history"]) == ({"text": "保修多久？", "lang": "en"}, [])


async def test_secrets_are_sent_but_never_written_or_shown(init, probe, service, monkeypatch):
    secrets = {
        "TARGET_API_KEY_2": "hunter2-bearer",
        "TARGET_COOKIE": "sid=cookie-value-1; xsrf=forgery-guard-9",
        "TARGET_APP": "Zx81Kq02Lm93Np74Rs65Tv",
        "TARGET_KEY": "url%2Fsecret",
        "TARGET_PATH_KEY": "9f86d081884c7d659a2feaa0c55ad015",
        "TARGET_PASSWORD": "body pass",
        "TARGET_PIN": "48213",
        "TARGET_ACCESS_TOKEN": "nested-secret",
        "TARGET_XSRF": "forgery-guard-9",
    }
    monkeypatch.setenv("TARGET_API_KEY", "another service's")
    body = {"q": "Hi?", "login": {"password": "body pass", "pin": 48213}, "max_tokens": 9}
    body |= {"config": '{"access_token": "nested-secret"}', "guard": "forgery-guard-9"}
    url = f"{service.url}/{secrets['TARGET_PATH_KEY']}/ask?key=url%2Fsecret&lang=en"
    headers = ["Authorization: Bearer hunter2-bearer", f"X-App: {secrets['TARGET_APP']}"]
    options = ["-H", headers[0], "-H", headers[1], "-b", secrets["TARGET_COOKIE"]]
    service.answer = lambda request, body: f"You sent {request.headers['Authorization']} to me."
    path, said = await init(curl=curl(url, body, *options))
    everything = said + "".join(file.read_text() for file in path.parent.iterdir())
    assert set(re.findall(r"TARGET_\w+", said)) == set(secrets)
    for name, value in secrets.items():
        assert value not in everything
        monkeypatch.setenv(name, value)
    await probe(path, query="Hi?")
    (first, first_body), (second, second_body) = service.seen
    assert first_body == second_body == body
    assert (first.raw_path, dict(first.headers)) == (second.raw_path, dict(second.headers))
    assert first.query["key"] == "url/secret"
    assert first.headers["Authorization"] == "Bearer hunter2-bearer"


async def test_basic_credentials(init, service):
    path, said = await init(curl=curl(service.url, {"q": "Hi?"}, "-u", "alice:p@ss/word"))
    wanted = "Basic " + b64encode(b"alice:p@ss/word").decode()
    assert service.seen[0][0].headers["Authorization"] == wanted
    assert not re.search("alice|ss.{1,3}word", said.replace("password", "") + path.read_text())
    assert "percent-encoded" in said


async def test_a_shell_variable_stays_a_variable(init, service):
    command = f'curl {service.url} -H "Authorization: Bearer $NOT_SET_KEY" -d q=Hi'
    path, said = await init(curl=command)
    assert 'Authorization: "Bearer ${NOT_SET_KEY}"' in path.read_text()
    assert "NOT_SET_KEY must be set" in said
    assert not service.seen


async def test_the_users_text_stays_text(init, probe, service):
    texts = ["${HOME} {{id}} {{{x}}}", "a: b\n# c\n- d", "007", "true", "null", "~", "*a", "1e3"]
    texts += ["\x1b[2J\u2028\x85中😀", " ", "", "2024-01-01", "no", "$schema"]
    body = {"q": "Hi?", "texts": texts, "keys": dict.fromkeys(texts, 1), "none": None, "x": 0.1}
    path, _ = await init(curl=curl(service.url, body))
    await probe(path, query="Hi?")
    assert [sent for _, sent in service.seen] == [body, body]


@pytest.mark.parametrize(
    ("capture", "kind", "stream"),
    [
        ("llama.cpp/json", "openai", False),
        ("llama.cpp/stream-usage", "openai", True),
        ("llama.cpp/anthropic-stream", "anthropic", True),
        ("llama.cpp/responses-json", "responses", False),
        ("ollama/json", "ollama", False),
        ("ollama/stream", "ollama", True),
        ("lightrag/json", "lightrag", False),
        ("lightrag/stream", "lightrag", True),
        ("langserve/invoke", "langserve", False),
        ("langserve/stream", "langserve", True),
    ],
)
async def test_a_real_request_is_recognised(init, probe, service, capture, kind, stream):
    head, body = (CAPTURES / f"{capture}.request").read_text().split("\n\n", 1)
    route, body = head.split()[1], json.loads(body)
    path, _ = await init(curl=curl(service.url + route, body), send=False)
    assert not service.seen
    scenario = scenario_of(path)
    assert (scenario.target.kind, scenario.stream) == (kind, stream)
    await probe(path, query="A new question?")
    request, sent = service.seen[0 if stream else 1]
    assert request.path == route
    assert json.dumps(sent).count("A new question?") == 1


@pytest.mark.parametrize("strict", [False, True])
async def test_a_service_that_only_looks_like_a_kind(init, probe, service, strict):
    service.answer = lambda _, body: (
        web.Response(status=422) if strict and body.keys() - {"model", "messages"} else "Yes."
    )
    turns = [("system", "Be brief."), ("user", "Hi?"), ("assistant", "Yes?"), ("user", "Go on")]
    body = {"model": "m", "messages": [{"role": role, "content": text} for role, text in turns]}
    path, _ = await init(curl=curl(f"{service.url}/api/chat", body))
    assert scenario_of(path).target.kind == "http"
    assert (await probe(path, query="New?"))[0].ready
    assert [turn["content"] for turn in service.seen[-1][1]["messages"]] == ["Be brief.", "New?"]


@pytest.mark.parametrize(
    "refusal",
    [
        {"detail": [{"type": "missing", "loc": ["body", "frage"], "input": {"question": "x"}}]},
        {"error": "'message' is required"},
        {"error": "Bad Request", "message": ["prompt must be a string"]},
    ],
)
async def test_a_bare_url_learns_the_field_from_the_refusal(init, service, refusal):
    field = re.search("frage|(?<=')message(?=' is)|prompt", str(refusal))[0]
    service.answer = lambda _, body: (
        "Yes it is." if field in body else web.json_response(refusal, status=422)
    )
    path, _ = await init(url=service.url)
    target = scenario_of(path).target
    assert (target.body, target.reply.answer) == ({field: "{{query}}"}, "data.reply")


@pytest.mark.parametrize(
    "command", ["curl -G {}/s -d k=3 -d q=hello", "curl {}/s -d k=3 --data-urlencode 'q=a b'"]
)
async def test_query_strings_and_forms(init, probe, service, command):
    path, _ = await init(curl=command.format(service.url))
    assert (await probe(path, query="A & B?"))[0].ready
    request, form = service.seen[-1]
    assert (form or dict(request.query)) == {"k": "3", "q": "A & B?"}


async def test_an_unclear_question_is_asked_about(init, service, tmp_path):
    command = curl(service.url, {"a": "one thing", "b": "Say: another thing"})
    with pytest.raises(BadInput, match="--question"):
        await init(curl=command)
    assert not service.seen
    assert not (tmp_path / "new").exists()
    path, _ = await init(curl=command, question="another thing")
    assert scenario_of(path).target.body == {"a": "one thing", "b": "Say: {{query}}"}


async def test_a_service_that_is_down_still_gets_its_scenario(init, service):
    service.answer = lambda *_: web.Response(status=503)
    path, said = await init(url=service.url)
    assert "HTTP 503" in said
    assert "goldbench probe" in said
    make_plan(path)


@pytest.mark.parametrize(
    ("kind", "reset"), [("lightrag", "/documents/clear_cache"), ("vllm", "/reset_prefix_cache")]
)
async def test_a_reset_is_offered_but_not_enabled(init, service, kind, reset):
    path, _ = await init(url=service.url, kind=kind, send=False)
    assert scenario_of(path).target.cache is None
    path.write_text(re.sub(r"(?m)^  # (?=cache:| )", "  ", path.read_text()))
    assert make_plan(path).configurations[0].configuration.scenario.target.cache.reset.url == reset


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "openai"}, "--url"),
        ({"url": "h", "kind": "opnai"}, "Did you mean 'openai'"),
        ({"url": "h:11434"}, "--model"),
        ({"url": "h:9621", "model": "m"}, "--model"),
        ({"url": "h:port"}, "the URL"),
        ({"url": "h", "curl": "curl h"}, "Leave out"),
        ({"golden": Path("absent.xlsx")}, "absent.xlsx"),
    ],
)
async def test_bad_options_write_nothing(init, tmp_path, options, words):
    with pytest.raises(BadInput, match=words):
        await init(**options, send=False)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("copied", [False, True])
async def test_a_header_that_was_asked_for_is_kept(init, service, copied):
    curl = f"curl {service.url} -H 'Accept-Language: en' -H 'DNT: 1' --json '{{\"q\": \"Why?\"}}'"
    where = {"curl": curl} if copied else {"url": service.url}
    await init(**where, headers=["Accept-Language: zh", "Cache-Control: no-cache"])
    sent = service.seen[0][0].headers
    assert (sent["Accept-Language"], sent["Cache-Control"]) == ("zh", "no-cache")
    assert "DNT" not in sent


@pytest.mark.parametrize(("route", "kind"), [("/collections/c/points/query", None), ("", "chroma")])
async def test_a_vector_store_is_not_asked_a_question(init, service, route, kind):
    with pytest.raises(BadInput, match=r"target\.collection"):
        await init(url=service.url + route, kind=kind)
    assert not service.seen


async def test_what_init_writes_is_valid(init):
    path, _ = await init(url="http://127.0.0.1:1/v1", model="m", send=False)
    Draft7Validator(json.loads(schema_text())).validate(YAML(typ="safe").load(path))
    assert (path.parent / path.read_text().split("\n")[0].split("$schema=")[1]).exists()


@pytest.mark.parametrize(
    ("query", "language"),
    [("保修期多久？", "zh"), ("How long is the warranty?", "en"), ("保証はどのくらいですか", "en")],
)
async def test_the_report_is_in_chinese_for_a_chinese_golden_set(init, tmp_path, query, language):
    (tmp_path / "set.csv").write_text(f"query,expected_answer\n{query},2\n", encoding="utf-8")
    path, _said = await init(golden=tmp_path / "set.csv")
    assert f"\nlanguage: {language} " in path.read_text("utf-8")
