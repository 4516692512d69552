"""What the replies' stop reasons, ids, tokens and tool calls come to in a run's result."""

import json

import pytest
from aiohttp import web

import bench
from bench.errors import BadInput

pytestmark = pytest.mark.slow

WARRANTY = {"query": "Warranty?", "expected_answer": "2 years", "source": "kb-17"}


def chat(content, finish="stop", tool=None, **more):
    calls = [{"function": {"name": tool, "arguments": "{}"}}] if tool else None
    message = {"content": content, "tool_calls": calls}
    return {"choices": [{"message": message, "finish_reason": finish}]} | more


@pytest.fixture
def run(serve, tmp_path):
    """Asks each item once, of a service that gives the reply beside it."""

    def run_once(cases, target=None, **more):
        async def handle(request):
            body = await request.text()
            return web.json_response(next(reply for item, reply in cases if item["query"] in body))

        golden = "".join(json.dumps(item) + "\n" for item, _ in cases)
        (tmp_path / "golden.jsonl").write_text(golden)
        target = {"kind": "openai", "url": serve(handle)} | (target or {})
        scenario = {"golden": "golden.jsonl", "target": target, "load": {"passes": 1}} | more
        (tmp_path / "s.yaml").write_text(json.dumps(scenario))
        summary = bench.run(tmp_path / "s.yaml", out=tmp_path / "out").summary
        [result] = summary.configurations
        warnings = {each.code: each.message for each in (*summary.warnings, *result.warnings)}
        return result.metrics, warnings

    return run_once


def test_tool_accuracy_is_the_share_that_called_the_expected_tools(run):
    def item(query, *tools, **more):
        return {"query": query, "expected_tools": tools} | more

    metrics, warnings = run(
        [
            (item("Track?", "track", expected_answer="Oslo"), chat("Hm.", "tool_calls", "track")),
            (item("Refund?", "refund"), chat(None, "tool_calls", "track")),
            (item("Cancel?", "cancel"), chat("Done.")),
            (item("Warranty?", expected_answer="2 years"), chat("2 years")),
        ]
    )
    assert (metrics["tool_accuracy"], metrics["errors"]) == (0.5, 0)
    assert (metrics["accuracy"], metrics["coverage"]) == (1, 1)
    assert "unscored" not in warnings


def test_an_slo_on_tools_needs_items_that_name_them(run):
    with pytest.raises(BadInput, match="expected_tools"):
        run([(WARRANTY, chat("2 years"))], slo=["tool_accuracy >= 90%"])


def test_an_unknown_stop_reason_is_named(run):
    _, warnings = run([(WARRANTY, chat("2", "evicted"))])
    assert "'evicted'" in warnings["unknown_stop_reason"]


def test_ids_that_never_match_are_shown_beside_a_source(run):
    target = {"reply": {"context_ids": "ids"}}
    _, warnings = run([(WARRANTY, chat("2 years", ids=["9f3a"]))], target)
    assert "'kb-17'" in warnings["source_ids"]
    assert "'9f3a'" in warnings["source_ids"]


def test_a_prompt_cache_shows_in_the_cost(run):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_cache_hit_tokens": 900}
    prices = {"input_per_million": 10, "cached_input_per_million": 1, "output_per_million": 100}
    metrics, _ = run([(WARRANTY, chat("2 years", usage=usage))], prices=prices)
    assert metrics["cached_token_rate"] == 0.9
    assert metrics["cost_per_1k_requests"] == pytest.approx(2.9)


def dify(*names):
    resources = [{"document_name": name, "content": "2 years"} for name in names]
    return {"answer": "2 years", "metadata": {"retriever_resources": resources}}


def test_citations_that_are_off_leave_retrieval_unmeasured(run):
    metrics, warnings = run([(WARRANTY, dify())], {"kind": "dify"})
    assert (metrics["accuracy"], metrics["groundedness"], metrics["recall@1"]) == (1, None, None)
    assert "no_contexts" in warnings


def test_with_citations_on_an_empty_list_means_that_nothing_was_found(run):
    cases = [(WARRANTY, dify("kb-17.pdf")), (WARRANTY | {"query": "Guarantee?"}, dify())]
    metrics, warnings = run(cases, {"kind": "dify"})
    assert metrics["recall@1"] == 0.5
    assert not {"no_contexts", "source_ids"} & warnings.keys()
