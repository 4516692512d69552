"""LightRAG's own retrieval, cache and framing, over a scripted model and embedder."""

import json
import re
import zlib

import pytest
from aiohttp import web

HEADERS = {"X-API-Key": "key-for-the-tests"}
WIDTH = 256
DOCUMENTS = {
    "warranty.txt": "The kettle warranty lasts two years.",
    "care.txt": "Descale monthly with citric acid.",
    "退货.txt": "退货期限是三十天。",
}
QUESTIONS = [
    ("How long does the kettle warranty last?", "two years", "warranty.txt"),
    ("What do I descale with?", "citric acid", "care.txt"),
    ("退货期限是多久？", "30天", "退货.txt"),
]
SOURCES = {query: source for query, _, source in QUESTIONS}
ITEMS = [
    *({"id": name, "query": q, "expected_answer": a, "source": name} for q, a, name in QUESTIONS),
    {"id": "unknown", "query": "Who painted Guernica?", "expected_answer": None},
]


def embed(text):
    vector = [0.0] * WIDTH
    for word in re.findall(r"[a-z]+|\w", text.lower()):
        vector[zlib.crc32(word.encode()) % WIDTH] += 1
    return vector


class Model:
    """Answers with the document that holds the answer, if LightRAG put it in the prompt."""

    def __init__(self):
        self.answers = 0
        self.broken = False

    async def handle(self, request):
        body = await request.json()
        if request.path.endswith("/embeddings"):
            return web.json_response({"data": [{"embedding": embed(t)} for t in body["input"]]})
        if self.broken:
            return web.json_response({"error": {"message": "no such model"}}, status=404)
        text = self.write(" ".join(message["content"] for message in body["messages"]))
        if not body.get("stream"):
            return web.json_response({"choices": [{"message": {"content": text}}]})
        events = [{"choices": [{"delta": {"content": piece}}]} for piece in text]
        lines = [f"data: {data}\n\n" for data in (*map(json.dumps, events), "[DONE]")]
        return web.Response(text="".join(lines), content_type="text/event-stream")

    def write(self, prompt):
        if "<|COMPLETE|>" in prompt:  # indexing asks for entities, and there are none
            return "<|COMPLETE|>"
        self.answers += 1
        source = next(name for query, name in SOURCES.items() if query in prompt)
        text = DOCUMENTS[source] if DOCUMENTS[source] in prompt else "It was not retrieved."
        return f"<think>Look it up.</think>{text}\n\n### References\n- [1] {source}"


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def lightrag(serve, start, installed, model, tmp_path):
    back_end = {"BINDING": "openai", "BINDING_HOST": serve(model.handle) + "/v1"}
    back_end |= {"BINDING_API_KEY": "unused", "MODEL": "scripted"}
    env = {f"{role}_{key}": back_end[key] for role in ("LLM", "EMBEDDING") for key in back_end}
    env |= {
        "EMBEDDING_DIM": str(WIDTH),
        "LIGHTRAG_API_KEY": HEADERS["X-API-Key"],
        # It would otherwise download a vocabulary, and install any module that it misses.
        "TIKTOKEN_CACHE_DIR": str(installed("lightrag/tiktoken")),
        "PIP_NO_INDEX": "1",
    }
    (tmp_path / ".env").touch()
    server = start("lightrag-server", ready="/health", env=env, headers=HEADERS)
    texts = {"texts": list(DOCUMENTS.values()), "file_sources": list(DOCUMENTS)}
    server.call("/documents/texts", texts)
    server.wait_for(
        "/documents/status_counts",
        lambda reply: reply["status_counts"].get("processed") == len(DOCUMENTS),
    )
    server.wait_for("/health", lambda reply: not reply["pipeline_busy"])
    return server


def assert_all_right(result):
    for figures, records in zip(result.summary["configurations"], result.records, strict=True):
        assert figures["confusion"] == {"tp": 3, "fp": 0, "tn": 1, "fn": 0}
        assert figures["metrics"]["accuracy"] == figures["metrics"]["recall@1"] == 1
        for record in records:
            if record.item == "unknown":
                assert record.reply.refused
            else:
                assert record.reply.answer == DOCUMENTS[record.item]
                assert record.reply.contexts == (DOCUMENTS[record.item],)
                assert record.reply.context_ids == (record.item,)


def hit_rates(result):
    return [each["metrics"]["cache_hit_rate"] for each in result.summary["configurations"]]


def test_answers_contexts_refusals_and_the_cache(lightrag, model, run):
    def scenario(mode="as-is", streams=(False, True), **target):
        place = {"kind": "lightrag", "url": lightrag.url, "headers": HEADERS}
        return {
            "target": place | {"params": {"mode": "naive"}} | target,
            "load": {"concurrency": 2, "passes": 1},
            "cache": mode,
            "matrix": {"stream": streams},
        }

    # The unstreamed pass fills the cache, which then answers the streams.
    cached = run("cached", ITEMS, scenario())
    assert_all_right(cached)
    assert (hit_rates(cached), model.answers) == ([None, 3 / 4], 3)

    bypass = {"bypass": {"params": {"user_prompt": "Request {{uuid}}"}}}
    bypassed = run("bypassed", ITEMS, scenario("bypass", [True], cache=bypass))
    assert_all_right(bypassed)
    assert (hit_rates(bypassed), model.answers) == ([0], 6)

    # Nobody's cache is wiped until the scenario says how.
    assert "target.cache.reset" in run("unsaid", ITEMS, scenario("cold"), exit_code=2).output
    reset = {"reset": {"url": "/documents/clear_cache", "body": {}}}
    cold = run("cold", ITEMS, scenario("cold", cache=reset))
    assert_all_right(cold)
    assert (hit_rates(cold), model.answers) == ([None, 0], 12)

    # LightRAG answers 200 when its model fails, in words that read like a refusal.
    model.broken = True
    broken = run("broken", ITEMS, scenario(), exit_code=1)
    for figures in broken.summary["configurations"]:
        assert [(e["kind"], e["count"]) for e in figures["errors"]] == [("service_error", 3)]
