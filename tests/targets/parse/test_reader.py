"""Streams and bodies that other tools have misread, with stamps that the test sets."""

import json
import random

import pytest

from bench.targets.parse import reader
from bench.targets.parse.framing import NdjsonDecoder, SseDecoder
from bench.targets.parse.reader import ReplyReader

DONE = b"data: [DONE]\n\n"
OWN = {"kind": "http", "events": {"text": "data.delta", "done": "raw == '[DONE]'"}}
ANSWER = {"kind": "http", "reply": {"answer": "answer"}}


def sse(data):
    return f"data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def delta(finish=None, **fields):
    return sse({"choices": [{"delta": fields, "finish_reason": finish}]})


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


@pytest.mark.parametrize("content", ["", None])
def test_the_role_frame_is_not_the_first_token(read, content):
    reply = read((0, delta(role="assistant", content=content)), (300, delta(content="Hi")), DONE)
    assert (reply.first_text, reply.first_answer, reply.error) == (0.3, 0.3, None)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_is_timed_but_is_not_the_answer(read, field):
    thinking = (100, delta(**{field: "Hmm"}))
    reply = read(thinking, (900, delta(content="Two")), DONE)
    assert (reply.first_text, reply.first_answer, reply.answer) == (0.1, 0.9, "Two")
    capped = read(thinking, delta("length"), DONE)
    assert (capped.first_text, capped.first_answer, capped.answer) == (0.1, None, "")
    assert capped.cut_short
    assert capped.error is None
    assert read(thinking, delta("stop"), DONE).error == "no_answer"


@pytest.mark.parametrize("opening", [["<th", "ink>"], ["Well", ", "], ["\n<think>", "a"]])
def test_think_tags_may_be_split_or_lack_their_opening(read, opening):
    pieces = [*opening, "no</thi", "nk>\n", "\n", "Two", " years"]
    reply = read(*(delta(content=piece) for piece in pieces), DONE)
    assert reply.answer == "Two years"
    assert (reply.first_text, reply.first_answer) == pytest.approx((0.01, 0.06))


def test_an_answer_may_mention_think_tags(read):
    text = "Wrap it in <think> and </think> tags."
    assert read(delta(content=text), DONE).answer == text


def test_characters_cut_by_reads(read):
    text = "中 😀\u2028\x85end"
    assert read(*bytewise(delta(content=text) + DONE)).answer == text
    assert read(*bytewise(text.encode()), kind="http", content_type="text/plain").answer == text


def test_an_emoji_cut_between_events_and_a_lone_half(read):
    halves = [b'data: {"delta": "%b"}\n\n' % half for half in (rb"\ud83d", rb"\ude00", rb"\ud83d")]
    assert read(*halves, DONE, **OWN).answer == "😀\ufffd"


def test_comments_and_pings_are_not_text(read):
    noise = b":\n\n: keep-alive\n\nevent: ping\n\ndata: ping\n\nid: 4\nretry: 10\n\n"
    reply = read((0, noise), (300, delta(content="a")), noise, delta(content="b"), DONE)
    assert (reply.answer, reply.first_text, reply.error) == ("ab", 0.3, None)
    assert reply.gaps_us == (20_000,)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_every_line_ending(read, ending):
    body = b'\xef\xbb\xbfdata:{"delta":"a"}\n\ndata: {"delta":\ndata: " b"}\n\n'
    body = (body + sse({"delta": "c"}) * 3 + DONE).replace(b"\n", ending)
    for chunks in ([body], bytewise(body)):
        reply = read(*chunks, **OWN)
        assert (reply.answer, reply.error) == ("a bccc", None)
        assert reply.end >= reply.first_text > 0


@pytest.mark.parametrize("decoder", [SseDecoder, NdjsonDecoder])
def test_framing_does_not_depend_on_where_reads_fall(decoder):
    rng = random.Random(1)
    parts = [
        b"data: x\n\n",
        b"data:",
        b"event: e",
        b" ",
        b"\n",
        b"\r",
        b"\r\n",
        b":",
        "中".encode(),
    ]
    for _ in range(1500):
        pieces = rng.choices([*parts, b"\xef\xbb\xbf"], k=12)
        body, results = b"".join(pieces), []
        for chunks in ([body], pieces, bytewise(body)):
            framing = decoder()
            results.append(([e for c in chunks for e in framing.feed(c)], framing.leftover()))
        assert results[0] == results[1] == results[2], body


@pytest.mark.parametrize(
    "events",
    [
        {"text": "data.a.t", "done": "raw == '[DONE]'", "output_tokens": "data.n"},
        {"text": "data.a.t", "done": "data.a.t == 'end'"},
        {"text": "data.a.t", "done": "data.t == 'end'", "cumulative": True},
        {"text": "data.t", "done": "contains(raw, 'end')"},
        {"text": "data.t", "done": "event == 'end'", "refused": "data.a.t == 'x'"},
    ],
)
def test_the_shortcut_for_alike_events_changes_no_result(read, events, monkeypatch):
    rng = random.Random(1)
    strings = ['"x"', '"x"', '" 中"', '""', '"end"', r'"\"t\":\n"', r'"\ud83d"', "null", "7"] * 3
    strings += ['"x", "error": "no"', '"x", "t": "y"', '"']
    shapes = ['{"a": {"t": %s}, "t": "x"}', '{"t": %s, "a": {"t": "x"}}', '{"n": 1, "a":{"t":%s}}']
    streams = []
    for _ in range(120):
        usual = rng.choice(shapes)
        lines = [rng.choice([usual] * 4 + shapes) % rng.choice(strings) for _ in range(8)]
        names = rng.choices(["", "event: end\n"], [9, 1], k=8)
        streams.append(
            [f"{n}data: {line}\n\n".encode() for n, line in zip(names, lines, strict=True)]
        )
    quick = [read(*stream, DONE, kind="http", events=events) for stream in streams]
    monkeypatch.setattr(ReplyReader, "TEMPLATE_TRIES", 0)
    assert quick == [read(*stream, DONE, kind="http", events=events) for stream in streams]


def test_alike_events_are_not_each_parsed(read, monkeypatch):
    parsed = []
    monkeypatch.setattr(reader, "parse_json", lambda data: parsed.append(data) or json.loads(data))
    assert read(*(delta(content=f"{n % 10}") for n in range(50)), DONE).answer == "0123456789" * 5
    assert len(parsed) == 1


def test_only_one_space_is_dropped_from_raw_text(read):
    events = {"text": "raw != '[DONE]' && raw", "done": "raw == '[DONE]'"}
    reply = read(b"data: {in\n\ndata:  2\n\ndata: 0\n\n", DONE, kind="http", events=events)
    assert (reply.answer, reply.error) == ("{in 20", None)


@pytest.mark.parametrize(
    "failure",
    [
        sse({"error": {"message": "out of memory"}}) + DONE,
        b"event: error\ndata: out of memory\n\n",
        b'event: error\ndata: {"message": "out of memory"}\n\n' + DONE,
    ],
)
def test_an_error_inside_a_200(read, failure):
    for reply in (
        read(delta(content="a"), delta(content="b"), failure),
        read(sse({"delta": "ab"}), failure, **OWN),
    ):
        assert (reply.error, reply.detail, reply.answer) == ("service_error", "out of memory", "ab")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("target", [{}, ANSWER])
def test_a_plain_200_whose_body_is_an_error(read, stream, target):
    body = b'{"error": {"message": "no quota"}}'
    reply = read(body, stream=stream, content_type="application/json", **target)
    assert (reply.error, reply.detail, reply.first_text) == ("service_error", "no quota", None)


def test_a_stream_that_stops_early(read):
    words = [delta(content=word) for word in "abc"]
    assert (read(*words).error, read(*words).answer) == ("truncated", "abc")
    capped = read(*words, delta("length"), DONE)
    assert capped.cut_short
    assert capped.error is None
    coded = read(*words, sse({"code": 102}), DONE)
    assert (coded.error, coded.answer) == ("service_error", "abc")
    assert "102" in coded.detail


def test_only_the_end_mark_may_lack_its_blank_line(read):
    assert read(delta(content="a"), b"data: [DONE]").error is None
    assert read(delta(content="a"), b"data: [DON").error == "truncated"
    lines = {"kind": "lightrag", "content_type": "application/x-ndjson"}
    assert read(b'{"response": "a"}\n{"response": "b"}', **lines).answer == "ab"
    assert read(b'{"response": "a"}\n{"respo', **lines).error == "truncated"


def test_a_garbled_event_is_not_skipped(read):
    assert read(delta(content="a"), b'data: {"choices": [\n\n', DONE).error == "malformed"


def test_no_text_has_no_ttft_and_one_chunk_has_one(read):
    empty = read(delta(role="assistant"), DONE)
    assert (empty.first_text, empty.error) == (None, "no_answer")
    single = read((250, delta(content="All of it.") + DONE))
    assert (single.first_text, single.gaps_us, single.buffered) == (0.25, (), False)


def test_gaps_leave_out_ttft_and_tokens_come_from_usage(read):
    chunks = [(500 + 40 * n, delta(content="a b c d ")) for n in range(11)]
    reply = read(*chunks, sse({"choices": [], "usage": {"completion_tokens": 44}}), DONE)
    assert (reply.first_text, reply.gaps_us, reply.output_tokens) == (0.5, (40_000,) * 10, 44)


def test_ttft_is_the_latency_without_streaming_and_a_buffered_stream_says_so(read):
    whole = (700, b'{"choices": [{"message": {"content": "a"}}]}')
    plain = read(whole, stream=False, content_type="application/json")
    assert (plain.first_text, plain.end, plain.buffered) == (0.7, 0.7, False)
    assert read(whole, content_type="application/json").buffered
    assert read(delta(content="a") * 5 + DONE).buffered
    assert not read(*[delta(content="a")] * 5, DONE).buffered


@pytest.mark.parametrize("content_type", ["", "text/plain", "application/json"])
def test_a_mislabelled_stream_keeps_its_stamps(read, content_type):
    reply = read(sse({"delta": "a"}), sse({"delta": "b"}), DONE, content_type=content_type, **OWN)
    assert (reply.answer, reply.first_text, reply.error) == ("ab", 0.01, None)
    lines = b'{"response": "a"}\n', b'{"response": "b"}\n'
    reply = read(*lines, kind="lightrag", content_type=content_type)
    assert (reply.answer, reply.first_text, reply.error) == ("ab", 0.01, None)


def test_pieces_selected_as_the_whole_answer_are_not_taken_for_it(read):
    events = {"answer": "data.delta", "done": "eof"}
    assert read(sse({"delta": "Two years"}), kind="http", events=events).answer == "Two years"
    reply = read(sse({"delta": "Two"}), sse({"delta": " years"}), kind="http", events=events)
    assert reply.error == "malformed"
    assert "events.text" in reply.detail


def test_cumulative_text(read):
    events = OWN["events"] | {"cumulative": True}
    texts = [sse({"delta": text}) for text in ("Two", "Two", "Two years", "2 years [1]")]
    reply = read(*texts, DONE, kind="http", events=events)
    assert (reply.answer, reply.gaps_us) == ("2 years [1]", (20_000, 10_000))


@pytest.mark.parametrize("answer", [None, "", " \n", {"text": "a"}, False, [1]])
def test_nothing_where_the_selector_points(read_json, answer):
    reply = read_json({"answer": answer, "result": "Two years"}, **ANSWER)
    assert (reply.error, reply.answer) == ("no_answer", "")
    assert "result" in reply.detail


@pytest.mark.parametrize(
    ("body", "content_type", "target", "error"),
    [
        (b"<html>Sign in</html>", "text/html", ANSWER, "malformed"),
        (b"<html>Sign in</html>", "text/html", {"kind": "http"}, "no_answer"),
        (b'{"answer": "a"}', "application/json", {"kind": "http"}, "no_answer"),
        (b'{"answer": "a', "application/json", ANSWER, "truncated"),
        (b'{"answer": "\xff"}', "application/json", ANSWER, "malformed"),
        (b"", "application/json", ANSWER, "no_answer"),
        (b"data: a\n\n", "text/event-stream", ANSWER, "malformed"),
        (b"[" * 100_000, "application/json", ANSWER, "too_large"),
        (b"data: " + b"[" * 100_000 + b"\n\n", "text/event-stream", OWN, "too_large"),
    ],
    ids=range(9),
)
def test_bodies_that_are_no_answer(read, body, content_type, target, error):
    assert read(body, stream=False, content_type=content_type, **target).error == error


def test_a_declared_chinese_charset(read):
    body = '{"answer": "两年"}'.encode("gbk")
    assert read(body, content_type="application/json; charset=GBK", **ANSWER).answer == "两年"


def test_values_that_a_record_cannot_hold_are_left_out(read_json):
    names = ("answer", "confidence", "context_ids", "context_scores", "input_tokens", "timings")
    document = {
        "answer": 42,
        "confidence": float("nan"),
        "context_ids": [7, "\ud800"],
        "context_scores": [0.5, float("inf")],
        "input_tokens": 10**400,
        "timings": {"a": -1, "b": "x", "c": 2},
    }
    reply = read_json(document, kind="http", reply={name: name for name in names})
    assert (reply.answer, reply.context_ids, reply.stage_ms) == ("42", ("7", "\ufffd"), {"c": 2})
    assert (reply.confidence, reply.context_scores, reply.input_tokens) == (None, None, None)


def test_contexts_that_the_selector_misses_are_unknown_not_empty(read_json):
    target = {"kind": "http", "reply": {"answer": "a", "contexts": "docs[].text"}}
    assert read_json({"a": "x", "docs": [{"body": "t"}]}, **target).contexts is None
    assert read_json({"a": "x", "docs": []}, **target).contexts == ()


def test_the_servers_request_id_is_kept(read_json):
    headers = [("X-Request-Id", "req_1")]
    assert read_json({"answer": "a"}, reply_headers=headers, **ANSWER).trace_id == "req_1"


def test_server_timing(read_json):
    headers = [
        ("Server-Timing", 'retrieve;dur=41.5, llm;desc="a, b;dur=1 \\" c" ; DUR = 900;dur=1, hit'),
        ("Server-Timing", 'retrieve;dur="8.5",bad;dur=nan,,;dur=3'),
    ]
    reply = read_json({"answer": "a"}, reply_headers=headers, **ANSWER)
    assert reply.stage_ms == {"retrieve": 50.0, "llm": 900.0}


@pytest.mark.parametrize(
    ("name", "value", "rule", "hit"),
    [
        ("X-Cache", "MISS, HIT", {"equals": "HIT"}, True),
        ("X-Cache", "MISS", {"equals": "HIT"}, False),
        ("X-Cache", None, {"equals": "HIT"}, None),
        ("X-Cached", "true", {"equals": True}, True),
        ("X-Cache", "Hit from cloudfront", {}, True),
        ("X-Cache", "TCP_HIT", {}, True),
        ("X-Cache", "whitelisted", {}, None),
        ("x-portkey-cache-status", "SEMANTIC MISS", {}, False),
        ("Cache-Status", "origin; fwd=uri-miss; stored, edge; hit", {}, True),
        ("Cache-Status", 'hit; fwd=miss, "a; hit"; hit=?0', {}, False),
        ("Age", "12", {}, True),
        ("Age", "0", {}, None),
        ("x-litellm-cache-key", "abc", {"present": True}, True),
        ("x-litellm-cache-key", None, {"present": True}, False),
    ],
)
def test_cache_headers(read_json, name, value, rule, hit):
    headers, cache = [(name, value)] if value else [], {"hit": {"header": name} | rule}
    assert read_json({"answer": "a"}, reply_headers=headers, cache=cache, **ANSWER).cache_hit is hit


def test_cache_fields_for_each_layer(read, read_json):
    layers = {name: {"field": f"cached.{name}"} for name in ("embedding", "retrieval", "answer")}
    cache, said = {"layers": layers}, {"embedding": True, "answer": False}
    assert read_json({"answer": "a", "cached": said}, cache=cache, **ANSWER).cache_layers == said
    streamed = read(sse({"cached": said}), sse({"delta": "a"}), DONE, cache=cache, **OWN)
    assert (streamed.cache_layers, streamed.cache_hit) == (said, None)
