import pytest
from aiohttp import web

KEY = "key-for-the-tests"
ITEMS = [
    {"id": "france", "query": "What is the capital of France?", "expected_answer": "Paris"},
    {"id": "private", "query": "What is the name of my cat?", "expected_answer": "Quillfeather"},
]
LIMIT = 12
# With the prompt cache on, the same prompt may round differently, and so give other words.
GREEDY = {"temperature": 0, "cache_prompt": False}
BEARER = {"Authorization": f"Bearer {KEY}"}
KINDS = [
    {"kind": "openai", "headers": BEARER, "params": GREEDY | {"max_tokens": LIMIT}},
    {"kind": "responses", "headers": BEARER, "params": GREEDY | {"max_output_tokens": LIMIT}},
    {"kind": "anthropic", "headers": {"x-api-key": KEY}, "params": GREEDY | {"max_tokens": LIMIT}},
]


@pytest.fixture
def llama(start, installed):
    model = ["--model", installed("model/smol.gguf"), "--alias", "smol", "--ctx-size", 512]
    small = ["--parallel", 1, "--threads", 1, "--cache-ram", 0, "--no-cache-prompt"]
    closed = ["--offline", "--no-ui", "--metrics", "--api-key", KEY]
    return start("llama-server", *model, *small, *closed, ready="/health", headers=BEARER)


def ask_directly(llama, item):
    messages = [{"role": "user", "content": item["query"]}]
    return llama.call("/v1/chat/completions", KINDS[0]["params"] | {"messages": messages})


def test_each_api_gets_the_history_that_the_server_itself_made(llama, run):
    turns = ["My cat is called Quillfeather.", "What is my cat called?"]
    items = [{"id": f"t{n}", "conversation": "cat", "query": text} for n, text in enumerate(turns)]
    messages = []
    for text in turns:
        messages.append({"role": "user", "content": text})
        direct = llama.call("/v1/chat/completions", KINDS[0]["params"] | {"messages": messages})
        messages.append(
            {"role": "assistant", "content": direct["choices"][0]["message"]["content"]}
        )
    for kind in KINDS:
        target = {"url": llama.url, "model": "smol"} | kind
        followup = run(kind["kind"], items, {"target": target}).records[0][1].reply
        assert followup.input_tokens == direct["usage"]["prompt_tokens"]
        assert followup.answer.strip() == messages[-1]["content"].strip()


def test_each_api_gives_the_servers_own_answers_streamed_and_not(llama, run):
    direct = {item["id"]: ask_directly(llama, item) for item in ITEMS}
    place = {"url": llama.url, "model": "smol"}
    for kind in KINDS:
        scenario = {
            "target": place | kind,
            "load": {"concurrency": 1, "passes": 1},
            "cache": "none",
            "matrix": {"stream": [False, True]},
        }
        result = run(kind["kind"], ITEMS, scenario)
        for figures, records in zip(result.summary["configurations"], result.records, strict=True):
            assert figures["metrics"]["error_rate"] == 0
            assert figures["metrics"]["accuracy"] == 1 / 2
            for record in records:
                reply, own = record.reply, direct[record.item]
                assert reply.answer == own["choices"][0]["message"]["content"].strip()
                assert reply.input_tokens == own["usage"]["prompt_tokens"]
                assert reply.output_tokens == own["usage"]["completion_tokens"]
                if kind["kind"] != "responses":  # which llama.cpp always calls completed
                    assert reply.cut_short == (own["choices"][0]["finish_reason"] == "length")
                assert reply.sent < reply.first_text <= reply.end
                assert bool(reply.gaps_us) == figures["streamed"]
                if kind["kind"] == "openai":
                    assert 0 < sum(reply.stage_ms.values()) < (reply.end - reply.sent) * 1000
        files = [file for file in result.path.rglob("*") if file.is_file()]
        assert not any(KEY.encode() in file.read_bytes() for file in files)

    stranger = place | KINDS[0] | {"headers": {"Authorization": "Bearer not-the-key"}}
    assert "Invalid API Key" in run("bad-key", ITEMS, {"target": stranger}, exit_code=3).output


def test_a_real_model_can_be_the_judge(llama, run, serve):
    """The model is too small to judge well, so a schema holds it to the form of a verdict."""
    fields = {"refused": {"const": False}, "correct": {"type": "boolean"}}
    schema = {"properties": fields, "required": list(fields), "additionalProperties": False}
    judge = {"url": llama.url, "model": "smol", "headers": BEARER, "timeout": 300}
    judge["params"] = {"json_schema": schema, "max_tokens": 60, "cache_prompt": True}

    async def answer(request):
        return web.Response(text="It is the city on the Seine.")

    scenario = {
        "target": {"kind": "http", "url": serve(answer), "body": {"q": "{{query}}"}},
        "load": {"concurrency": 1, "passes": 1},
        "scoring": {"scorer": "judge", "judge": judge},
    }
    result = run("judged", ITEMS[:1], scenario)
    assert result.summary["configurations"][0]["metrics"]["accuracy"] in (0, 1)
    assert "judge: " in (result.path / "requests.csv").read_text(encoding="utf-8")

    judge["headers"] = {"Authorization": "Bearer not-the-key"}
    assert "Invalid API Key" in run("bad-judge", ITEMS[:1], scenario, exit_code=2).output


def test_the_monitor_sees_the_users_who_wait_for_the_only_slot(llama, run):
    params = GREEDY | {"max_tokens": LIMIT, "ignore_eos": True}
    scenario = {
        "target": {"url": llama.url, "model": "smol"} | KINDS[0] | {"params": params},
        "load": {"concurrency": 3, "duration": "3s"},
        "cache": "none",
        "monitor": "/metrics",
    }
    metrics = run("watched", ITEMS, scenario).summary["configurations"][0]["metrics"]
    assert metrics["server.queue.max"] == 2
    assert metrics["server.running.max"] == 1
    assert metrics["server.tokens_per_s.max"] > 0
    assert "server.kv_cache.max" not in metrics
