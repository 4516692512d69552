"""What each kind sends, and how it reads the shapes that there is no capture of."""

import json
import pkgutil
import typing
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bench.golden.item import Item
from bench.scenario.target import Kind
from bench.targets import kinds
from bench.targets.request import RequestBuilder
from bench.targets.service import service_of, with_defaults
from bench.targets.target import Question

CHROMA = "/api/v2/tenants/default_tenant/databases/default_database/collections"


def sse(*events):
    return [f"data:{json.dumps(event)}\n\n".encode() for event in events]


@pytest.fixture
def build(configure):
    def request(question, **target):
        scenario = configure(**{"url": "http://127.0.0.1:1"} | target).scenario
        return RequestBuilder(scenario).build(question, "UUID")

    return request


def test_each_kind_has_its_file_and_each_file_its_kind():
    files = [module.name for module in pkgutil.iter_modules(kinds.__path__)]
    assert sorted(files) == sorted(typing.get_args(Kind))
    assert [service_of(kind).defaults.kind for kind in files] == files


def test_only_our_own_demo_is_reset_unasked(configure):
    targets = [
        with_defaults(configure(kind=kind).scenario.target) for kind in typing.get_args(Kind)
    ]
    assert [each.kind for each in targets if each.cache and each.cache.reset] == ["demo"]


@pytest.mark.parametrize(
    ("kind", "given", "stream", "path"),
    [
        ("openai", "", False, "/v1/chat/completions"),
        ("openai", "/v1/", False, "/v1/chat/completions"),
        ("openai", "/v1/chat/completions", True, "/v1/chat/completions"),
        ("openai", "/api/v3?a=1", False, "/api/v3/chat/completions?a=1"),
        ("azure", "?api-version=1", False, "/openai/deployments/m/chat/completions?api-version=1"),
        ("azure", "", False, "/openai/v1/chat/completions"),
        ("anthropic", "/v1", False, "/v1/messages"),
        ("anthropic", "/anthropic", False, "/anthropic/v1/messages"),
        ("ollama", "/api", False, "/api/chat"),
        ("lightrag", "/query", True, "/query/stream"),
        ("lightrag", "/query/stream", False, "/query"),
        ("langserve", "/rag/invoke", True, "/rag/stream"),
        ("langserve", "/upstream", False, "/upstream/invoke"),
        ("dify", "/v1", False, "/v1/chat-messages"),
        ("chroma", "", False, f"{CHROMA}/a%20b/query"),
        ("chroma", f"{CHROMA}/id/query", False, f"{CHROMA}/id/query"),
        ("qdrant", "", False, "/collections/a%20b/points/query"),
        ("http", "/ask/", False, "/ask/"),
    ],
)
def test_a_url_may_be_a_host_a_base_or_the_route(build, kind, given, stream, path):
    question = Question("q", Item(id="1", query="q", vector=(1.0,)), stream)
    url = f"http://127.0.0.1:1{given}"
    assert build(question, kind=kind, url=url, model="m", collection="a b").url.raw_path_qs == path


def test_params_merge_at_any_depth_and_null_removes(build):
    target = {"kind": "openai", "model": "m", "params": {"temperature": 0}}
    plain = {"messages": [{"role": "user", "content": "q"}], "model": "m", "temperature": 0}
    assert json.loads(build(Question("q"), **target).body) == plain | {"stream": False}
    streamed = json.loads(build(Question("q", stream=True), **target).body)
    assert streamed == plain | {"stream": True, "stream_options": {"include_usage": True}}
    bare = build(Question("q", stream=True), kind="openai", params={"stream_options": None})
    assert b"stream_options" not in bare.body

    question = Question("q", Item(id="1", query="q", vector=(0.5, 1.0)), exact=True)
    request = build(question, kind="qdrant", collection="c", params={"params": {"hnsw_ef": 8}})
    exact = {"hnsw_ef": 8, "exact": True, "quantization": {"ignore": True}}
    search = {"query": [0.5, 1.0], "limit": 10, "with_payload": True}
    assert json.loads(request.body) == search | {"params": exact}


def test_azure_does_not_ask_its_data_sources_for_usage(build):
    request = build(Question("q", stream=True), kind="azure", params={"data_sources": [{}]})
    assert b"stream_options" not in request.body


def test_an_items_field_names_the_collection_only_when_the_target_does_not(build):
    item = Item(id="1", query="q", vector=(1.0,), extra={"collection": "spring"})
    for named, used in (({"collection": "docs"}, "docs"), ({}, "spring")):
        request = build(Question("q", item), kind="qdrant", **named)
        assert request.url.path == f"/collections/{used}/points/query"


def test_a_question_stays_text_wherever_it_goes(build):
    text = '中 "x" \\ {{uuid}} a&b=c#d+%41\r\nX-Extra: 1'
    question = Question(text, Item(id="1", query=text, extra={"租户": 7}))
    body = {"q": "{{query}}", "in": ["Q: {{ query }}"], "tenant": "{{租户}}", "t": "#{{租户}}"}
    filled = {"q": text, "in": [f"Q: {text}"], "tenant": 7, "t": "#7"}
    assert json.loads(build(question, kind="http", body=body).body) == filled
    assert json.loads(build(question, kind="http", body=json.dumps(body)).body) == filled
    for target in (
        {"url": "http://127.0.0.1:1/s?q={{query}}"},
        {"method": "get", "params": {"q": "{{query}}"}},
    ):
        request = build(question, kind="http", headers={"X-Q": "{{query}}"}, **target)
        assert (request.method, dict(request.url.query), request.body) == ("GET", {"q": text}, b"")
        assert "\n" not in request.headers["X-Q"]


def test_openai_refusals_logprobs_and_azure_citations(read_json):
    def chat(message, kind="openai", **choice):
        return read_json({"choices": [{"message": message} | choice]}, kind=kind)

    refusal = chat({"content": None, "refusal": "No."})
    assert (refusal.answer, refusal.refused, refusal.error) == ("No.", True, None)
    filtered = chat({"content": None}, finish_reason="content_filter")
    assert (filtered.refused, filtered.error) == (True, None)
    plain = chat({"content": "a"}, logprobs={"content": [{"logprob": -1}, {"logprob": -2.0}]})
    assert (plain.mean_logprob, plain.refused) == (-1.5, None)
    citations = [{"content": "text", "filepath": "a.md"}]
    cited = chat({"content": "Two [doc1].", "context": {"citations": citations}}, "azure")
    assert (cited.answer, cited.contexts, cited.context_ids) == ("Two.", ("text",), ("a.md",))


def test_responses(read, read_json):
    results = [{"filename": "a.md", "score": 0.5, "text": "text"}]
    output = [
        {"type": "reasoning", "summary": [{"text": "Hmm"}]},
        {"type": "file_search_call", "results": results},
        {"type": "message", "content": [{"type": "output_text", "text": "Two"}]},
    ]
    response = {"output": output, "incomplete_details": {"reason": "max_output_tokens"}}
    events = sse(
        {"type": "response.created", "response": {"output": [], "error": None}},
        {"type": "response.reasoning_summary_text.delta", "delta": "Hmm"},
        {"type": "response.output_text.delta", "delta": "Two"},
        {"type": "response.incomplete", "response": response},
    )
    for reply in (read_json(response, kind="responses"), read(*events, kind="responses")):
        assert (reply.answer, reply.cut_short, reply.error) == ("Two", True, None)
        assert (reply.contexts, reply.context_scores) == (("text",), (0.5,))
    failed = sse({"type": "response.failed", "response": {"error": {"message": "down"}}})
    assert read(*events[:3], *failed, kind="responses").detail == "down"


def test_dify(read):
    def say(event, answer):
        return {"event": event, "answer": answer}

    resources = [{"document_name": "a.md", "content": "text", "score": 0.7}]
    end = {"event": "message_end", "metadata": {"retriever_resources": resources}}
    ping = b"event: ping\n\n"
    chat = read(ping, *sse(say("message", "Two"), say("message", " years"), end), kind="dify")
    assert (chat.answer, chat.context_ids, chat.first_text) == ("Two years", ("a.md",), 0.02)
    agent = [say("agent_message", "Two"), say("agent_message", " years")]
    assert read(*sse(*agent, end), kind="dify").answer == "Two years"
    assert read(*sse(*agent, say("message", "Two years"), end), kind="dify").answer == "Two years"
    moderated = sse(say("message", "Two"), say("message_replace", "Hidden"), end)
    assert read(*moderated, kind="dify").answer == "Hidden"
    for failure, words in [
        ({"event": "error", "message": "quota"}, "quota"),
        ({"event": "workflow_finished", "data": {"status": "failed", "error": "node"}}, "node"),
        ({"event": "workflow_paused"}, "workflow_paused"),
    ]:
        reply = read(*sse(*agent, end, failure), kind="dify")
        assert reply.error == "service_error"
        assert words in reply.detail


def test_ragflow(read, read_json):
    def say(answer, **more):
        return {"code": 0, "data": {"answer": answer, "reference": {}, "final": False} | more}

    end, chunks = {"code": 0, "data": True}, [{"content": "text", "document_name": "a.md"}]
    thinking = [say("", start_to_think=True), say("Hmm"), say("", end_to_think=True)]
    final = say("", final=True, reference={"chunks": chunks})
    reply = read(*sse(*thinking, say("Two [ID:0]"), say(" years[1]"), final, end), kind="ragflow")
    assert (reply.answer, reply.contexts, reply.error) == ("Two years", ("text",), None)
    assert (reply.first_text, reply.first_answer) == pytest.approx((0.01, 0.04))
    assert read(*sse(say("None."), say("None.", final=True), end), kind="ragflow").answer == "None."
    assert read(*sse(say("Two")), kind="ragflow").error == "truncated"
    assert read_json({"code": 102, "message": "no chat"}, kind="ragflow").detail == "no chat"
    assert read_json(say("**ERROR**: model"), kind="ragflow").error == "service_error"


def test_lightrag_references_are_not_scored(read_json):
    document = {"response": "Two years.\n\n### References\n- [1] 12 years.txt"}
    assert read_json(document, kind="lightrag").answer == "Two years."
    assert read_json(document, kind="lightrag", strip="").answer == document["response"]


@pytest.mark.parametrize(("scores", "nearness"), [((0.9, 0.2), (0.9, 0.2)), ((1, 3), (-1, -3))])
def test_qdrant_scores_are_higher_when_nearer(read_json, scores, nearness):
    points = [{"id": number, "score": score} for number, score in enumerate(scores)]
    reply = read_json({"result": {"points": points}, "status": "ok", "time": 0.002}, kind="qdrant")
    assert (reply.context_ids, reply.context_scores, reply.contexts) == (("0", "1"), nearness, None)
    assert (reply.answer, reply.error, reply.stage_ms) == ("", None, {"search": 2.0})


def test_retrieving_nothing_is_a_result_but_no_list_is_an_error(read_json):
    empty = read_json({"result": {"points": []}}, kind="qdrant")
    assert (empty.context_ids, empty.error) == ((), None)
    assert read_json({"result": {}}, kind="qdrant").error == "no_answer"


def test_the_elasticsearch_example_in_the_manual(read_json):
    manual = (Path(__file__).parents[2] / "docs/targets.md").read_text(encoding="utf-8")
    (block,) = [part for part in manual.split("```") if "# Elasticsearch" in part]
    target = YAML(typ="safe").load(block.removeprefix("yaml"))["target"]
    hits = {"hits": [{"_id": "a", "_score": 0.9, "_source": {"text": "t"}}]}
    found = {"took": 3, "timed_out": False, "_shards": {"failed": 0}, "hits": hits}
    reply = read_json(found, **target)
    assert (reply.context_ids, reply.stage_ms, reply.error) == (("a",), {"search": 3}, None)
    assert read_json(found | {"timed_out": True}, **target).detail == "timed out"
    assert read_json(found | {"_shards": {"failed": 1}}, **target).error == "service_error"
