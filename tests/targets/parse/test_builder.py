"""What stop reasons, typed parts, token counts and tool calls make of a reply."""

import json

import pytest
from multidict import CIMultiDict, CIMultiDictProxy

from bench.scenario.prices import Prices
from bench.scenario.target import TargetSettings
from bench.targets.parse.reader import ReplyReader
from bench.targets.parse.spec import ReplySpec

DONE = b"data: [DONE]\n\n"
LOOKUP = {"index": 0, "id": "c1", "function": {"name": "lookup", "arguments": '{"q":'}}


def sse(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def delta(finish=None, index=0, usage=None, **fields):
    choice = {"index": index, "delta": fields, "finish_reason": finish}
    return sse({"choices": [choice], "usage": usage})


def chat(content, finish="stop", usage=None, **fields):
    message = {"content": content} | fields
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def text(words):
    return {"type": "text", "text": words}


def message(words, **more):
    return {"type": "message", "content": [{"type": "output_text", "text": words}]} | more


def calls(reply):
    return [(call.name, call.arguments) for call in reply.tool_calls]


def read_whole(status, document, kind="openai", expects_tools=False):
    reader = ReplyReader(ReplySpec(TargetSettings(kind=kind)), False, 0.0, expects_tools)
    reader.begin(status, CIMultiDictProxy(CIMultiDict()))
    reader.feed([(1.0, json.dumps(document).encode())])
    return reader.finish(1.0, None)


@pytest.mark.parametrize("reason", ["abort", "error", "insufficient_system_resource", "REPETITION"])
def test_a_generation_that_the_server_gave_up_is_an_error(read, read_json, reason):
    streamed = read(delta(content="The "), delta(reason), DONE)
    for reply in (streamed, read_json(chat("The ", reason))):
        assert (reply.error, reply.answer) == ("service_error", "The ")
        assert reason.lower() in reply.detail


@pytest.mark.parametrize(("done", "error"), [(False, "service_error"), (True, None)])
def test_a_whole_ollama_reply_that_is_not_done_was_given_up(done, error):
    reply = read_whole(200, {"message": {"content": "aaaa"}, "done": done}, "ollama")
    assert (reply.error, reply.unknown_stop) == (error, None)


def test_an_unknown_stop_reason_is_kept_until_the_scenario_explains_it(read_json):
    reply = read_json(chat("The", "evicted"))
    assert (reply.error, reply.unknown_stop) == (None, "evicted")
    reply = read_json(chat("The", "evicted"), stop_reasons={"Evicted": "failed"})
    assert (reply.error, reply.unknown_stop) == ("service_error", None)


def test_a_flag_that_is_turned_off_stays_off(read_json):
    assert not read_json(chat("The", "length"), reply={"cut_short": ""}).cut_short


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        ("openai", chat("", "length")),
        ("anthropic", {"content": [], "stop_reason": "max_tokens"}),
        ("anthropic", {"content": [text("The")], "stop_reason": "model_context_window_exceeded"}),
        ("responses", {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}),
    ],
)
def test_a_token_limit_is_no_error_even_if_hidden_reasoning_used_it_up(read_json, kind, document):
    reply = read_json(document, kind=kind)
    assert (reply.error, reply.cut_short) == (None, True)


def test_a_stream_may_close_after_its_stop_reason(read):
    assert read(delta(content="Two"), delta("stop")).error is None
    filtered = read(delta("content_filter"))
    assert (filtered.error, filtered.refused) == (None, True)
    assert read(delta(content="Two"), delta("evicted")).error == "truncated"


def test_a_filtered_prompt_is_a_refusal_and_any_other_400_an_error():
    blocked = read_whole(400, {"error": {"code": "content_filter"}}, "azure")
    assert (blocked.error, blocked.refused) == (None, True)
    assert read_whole(400, {"error": {"code": "too_long"}}, "azure").error == "http_status"


def test_content_may_be_a_list_of_typed_parts(read, read_json):
    thinking = {"type": "thinking", "thinking": [text("Maybe K8.")]}
    pieces = [[thinking], [text("The code is K7")], "000."]
    reply = read(*(delta(content=piece) for piece in pieces), DONE)
    assert (reply.answer, reply.first_text, reply.first_answer) == (
        "The code is K7000.",
        0.01,
        0.02,
    )
    assert read_json(chat([thinking, text("K7000")])).answer == "K7000"


def test_only_the_first_of_several_choices_is_read(read):
    events = [delta(index=n, content=f"{word}{n}") for word in "abc" for n in (0, 1)]
    usage = sse({"usage": {"completion_tokens": 6}})
    reply = read(*events, delta("stop"), delta("abort", index=1), usage, DONE)
    assert (reply.answer, reply.error, reply.tpot_ms) == ("a0b0c0", None, None)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<thinking>", "</thinking>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ('<details type="reasoning">', "</details>"),
    ],
)
def test_streamed_thinking_is_not_the_first_answer_text(read, opening, closing):
    pieces = [(100, opening[:3]), (110, opening[3:]), (120, "30"), (130, closing), (500, "14")]
    reply = read(*((at, delta(content=piece)) for at, piece in pieces), DONE)
    assert (reply.answer, reply.first_text, reply.first_answer) == ("14", 0.1, 0.5)


def test_commentary_is_not_the_answer(read, read_json):
    output = [
        message("I cannot say yet.", phase="commentary"),
        message("Two", phase="final_answer"),
    ]
    assert read_json({"output": output}, kind="responses").answer == "Two"
    events = []
    for item in output:
        events.append(sse({"type": "response.output_item.added", "item": item}))
        words = item["content"][0]["text"]
        events.append(sse({"type": "response.output_text.delta", "delta": words}))
    reply = read(*events, sse({"type": "response.completed"}), kind="responses")
    assert (reply.answer, reply.first_answer, reply.error) == ("Two", 0.04, None)


@pytest.mark.parametrize("shown", [[], [(100, delta(reasoning="A summary."))]])
def test_tpot_leaves_out_reasoning_that_was_not_streamed(read, shown):
    usage = {"completion_tokens": 411, "completion_tokens_details": {"reasoning_tokens": 400}}
    tokens = [(900 + 20 * n, delta(content="a")) for n in range(11)]
    assert read(*shown, *tokens, sse({"usage": usage}), DONE).tpot_ms == pytest.approx(20)


def test_tpot_follows_a_running_count(read):
    chunks = [(200 * n, delta(content="a", usage={"completion_tokens": 20 * n})) for n in (1, 2, 3)]
    assert read(*chunks, DONE).tpot_ms == pytest.approx(10)


def test_tpot_is_not_measured_after_hidden_thinking_of_unknown_length(read):
    events = [{"delta": {"signature": "x"}}, {"delta": {"text": "a"}}, {"delta": {"text": "b"}}]
    events += [{"usage": {"output_tokens": 400}}, {"type": "message_stop"}]
    reply = read(*map(sse, events), kind="anthropic")
    assert (reply.answer, reply.tpot_ms) == ("ab", None)


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"completion_tokens_details": {"reasoning_tokens": 400}, "total_tokens": 510}, 510),
        ({"completion_tokens_details": {"reasoning_tokens": 400}}, 510),
        ({"completion_tokens_details": {"reasoning_tokens": 4}, "total_tokens": 110}, 110),
        ({"total_tokens": 510}, 510),
        ({"prompt_tokens_details": {"cached_tokens": 90}}, 29),
        ({"prompt_cache_hit_tokens": 90}, 29),
        ({"prompt_tokens_details": {"cached_tokens": 50}, "total_tokens": 160}, 115),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
    ],
)
def test_every_token_is_priced_once(read_json, usage, cost):
    prices = Prices(input_per_million=1e6, output_per_million=1e6, cached_input_per_million=1e5)
    reply = read_json(chat("Two", usage={"prompt_tokens": 100, "completion_tokens": 10} | usage))
    assert reply.cost(prices) == pytest.approx(cost)


def test_a_cache_hit_may_cost_nothing(read_json):
    reply = read_json(
        chat("Two", usage={"prompt_tokens": 0, "completion_tokens": 0}),
        cache={"hit": {"header": "X-Cache"}},
        reply_headers=[("X-Cache", "HIT")],
    )
    assert reply.cost(Prices(input_per_million=1)) == 0


@pytest.mark.parametrize("selector", ["s[].id", "s[*].id", "s[?kept].id", "s[].no || s[].id"])
def test_results_with_no_id_keep_their_ranks(read_json, selector):
    results = [{"kept": True}, {"kept": True, "id": None}, {"kept": True, "id": 0}]
    reply = read_json({"s": results}, kind="http", reply={"context_ids": selector})
    assert reply.context_ids == ("", "", "0")


def test_a_tool_call_stops_ttft_and_its_preamble_is_not_the_answer(read):
    rest = {"index": 0, "function": {"arguments": "1}"}}
    call = [(100, delta(tool_calls=[LOOKUP])), (110, delta(tool_calls=[rest]))]
    answer = [(500, delta(content="Two")), DONE]
    reply = read(*call, *answer)
    assert (reply.first_text, reply.first_answer, reply.error) == (0.1, 0.5, None)
    assert (calls(reply), reply.tool_calls[0].after_ms) == ([("lookup", '{"q":1}')], 100)
    reply = read((50, delta(content="Let me look.")), *call, *answer)
    assert (reply.answer, reply.first_answer) == ("Two", 0.5)


def test_an_agent_may_go_on_after_the_stop_reason_of_its_call(read):
    call = delta("tool_calls", content="Let me look.", tool_calls=[LOOKUP])
    assert read(call, delta(content="Two"), DONE).answer == "Two"


@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
def test_a_stream_that_ends_in_a_call_gave_no_answer(read, finish):
    reply = read(delta(content="Let me look."), delta(tool_calls=[LOOKUP]), delta(finish), DONE)
    assert (reply.error, reply.answer) == ("no_answer", "")
    assert "tool call (lookup)" in reply.detail


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        ("openai", chat("Let me look.", "tool_calls", tool_calls=[LOOKUP])),
        ("openai", chat(None, function_call={"name": "lookup"})),
        ("anthropic", {"content": [text("Let me look."), {"type": "tool_use", "name": "lookup"}]}),
        ("responses", {"output": [message("Hm."), {"type": "function_call", "name": "lookup"}]}),
        ("ollama", {"message": {"content": "Let me look.", "tool_calls": [LOOKUP]}}),
        ("langserve", {"output": {"content": "", "tool_calls": [{"name": "lookup"}]}}),
    ],
)
def test_ending_in_a_call_is_an_error_unless_the_item_expects_tools(kind, document):
    assert "tool call (lookup)" in read_whole(200, document, kind).detail
    reply = read_whole(200, document, kind, expects_tools=True)
    assert (reply.error, reply.answer, reply.tool_calls[0].name) == (None, "", "lookup")


ITEM = {"type": "function_call", "id": "f1", "name": "lookup", "arguments": ""}
THOUGHT = {"event": "agent_thought", "id": "t1", "tool": "lookup", "tool_input": '{"q":1}'}
STREAMS = {
    "anthropic": [
        {"delta": {"text": "Let me look."}},
        {"content_block": {"type": "server_tool_use", "id": "s", "name": "lookup", "input": {}}},
        {"delta": {"partial_json": '{"q"'}},
        {"delta": {"partial_json": ":1}"}},
        {"delta": {"text": "Two"}},
        {"type": "message_stop"},
    ],
    "responses": [
        {"type": "response.output_item.added", "item": ITEM},
        {"type": "response.function_call_arguments.delta", "item_id": "f1", "delta": '{"q":1}'},
        {"type": "response.output_item.done", "item": ITEM | {"arguments": '{"q":1}'}},
        {"type": "response.output_text.delta", "delta": "Two"},
        {"type": "response.completed"},
    ],
    "dify": [
        {"event": "agent_message", "answer": "Let me look."},
        THOUGHT,
        THOUGHT | {"observation": "2"},
        {"event": "agent_message", "answer": "Two"},
        {"event": "message_end"},
    ],
}


@pytest.mark.parametrize("kind", STREAMS)
def test_each_kinds_stream_gives_its_call_once(read, kind):
    reply = read(*map(sse, STREAMS[kind]), kind=kind)
    assert (reply.answer, reply.error, calls(reply)) == ("Two", None, [("lookup", '{"q":1}')])


def test_tools_that_are_listed_with_the_answer_leave_it_standing(read, read_json):
    whole = read_json(
        {"a": "Two", "t": ["x"]}, kind="http", reply={"answer": "a", "tool_calls": "t"}
    )
    events = {"text": "data.a", "tool_calls": "data.t", "done": "data.end"}
    streamed = read(sse({"a": "Two"}), sse({"t": ["x"], "end": True}), kind="http", events=events)
    for reply in (whole, streamed):
        assert (reply.answer, reply.error, calls(reply)) == ("Two", None, [("x", "")])
