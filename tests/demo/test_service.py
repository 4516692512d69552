import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis
from aiohttp import web

ROOT = Path(__file__).parents[2]
HANDBOOK = ROOT / "golden/handbook.corpus.jsonl"
PASS = "How much does a day pass cost?"
COLD, HIT, BYPASSED = ("MISS",) * 3, ("HIT", None, None), ("MISS", None, None)
NEW_PRICE = {"documents": [{"id": "membership", "text": "A day pass costs $11."}]}


def ask_at_once(service, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: service.ask(PASS, bypass=True), range(count)))


def test_answers_with_one_sentence_its_evidence_and_timings(demo):
    service = demo()
    reply = service.ask(PASS, bypass=True)
    assert reply["answer"] == "A Fernwick Cycles day pass costs $9."
    assert reply["contexts"][0]["id"] == "membership#1"
    assert reply["usage"]["output_tokens"] == 7
    assert list(reply["timings"]) == ["embed", "retrieve", "queue", "generate"]
    assert f"queue;dur={reply['timings']['queue']}" in reply["headers"]["Server-Timing"]
    assert reply["headers"]["X-Generation"] == "simulated"

    opening, *deltas, closing, end = service.stream(PASS)
    assert opening == {"contexts": reply["contexts"], "confidence": reply["confidence"]}
    assert len(deltas) == 7
    assert "".join(event["delta"] for event in deltas) == reply["answer"]
    assert (closing["usage"], end) == (reply["usage"], "[DONE]")

    for question in ("Who painted the Sistine Chapel?", "???", "what is it"):
        assert service.ask(question)["answer"] == "FAIL_RESPONSE"


def test_bad_requests_get_a_json_error_and_closing_stdin_ends_it(demo):
    service = demo()
    for body in (b"{", b'{"question": "\xff"}', {}, {"question": 3}, {"question": "a" * 10_001}):
        status, _, text = service.send("/ask", body)
        assert status == 400
        assert "cannot read the body" in json.loads(text)["error"]
    assert service.send("/nowhere")[0] == 404
    assert json.loads(service.send("/health")[2]) == {"status": "ok", "vectors": 6}
    service.process.stdin.close()
    assert service.process.wait() == 0


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"slots": 0}, "slots"),
        ({"corpus": "absent.jsonl"}, "absent.jsonl"),
        ({"redis_url": "unix://absent.sock"}, "redis_url"),
    ],
)
def test_bad_input_exits_2(launch, settings, named):
    process = launch(**settings)
    assert process.wait() == 2
    message = process.stderr.read()
    assert named in message
    assert "Traceback" not in message


def test_bypass_neither_reads_nor_fills_and_clear_forgets(demo):
    service = demo()
    assert service.ask(PASS, bypass=True)["cache"] == BYPASSED
    assert service.ask(PASS, exact=True)["cache"] == BYPASSED
    first, second = service.ask(PASS), service.ask(PASS)
    assert (first["cache"], second["cache"]) == (COLD, HIT)
    assert (second["answer"], second["contexts"]) == (first["answer"], first["contexts"])
    assert second["usage"] == {"input_tokens": 0, "output_tokens": 0}
    assert service.ask(PASS, bypass=True)["cache"] == BYPASSED
    service.send("/cache/clear", {})
    assert service.ask(PASS)["cache"] == COLD


def test_a_replaced_document_is_stale_in_the_cache_until_the_ttl(demo):
    lasting, brief = demo(), demo(ttl=0.05)
    for service in (lasting, brief):
        service.ask(PASS)
        assert service.send("/documents", NEW_PRICE)[0] == 200
    time.sleep(0.06)
    assert "$9" in lasting.ask(PASS)["answer"]
    assert "$11" in lasting.ask(PASS, bypass=True)["answer"]
    assert "$11" in brief.ask(PASS)["answer"]


@pytest.mark.parametrize(("threshold", "false_hit"), [(0.95, False), (0.6, True)])
def test_a_loose_semantic_cache_confuses_look_alikes(demo, threshold, false_hit):
    service = demo(HANDBOOK, semantic_threshold=threshold)
    primed = service.ask("How do I enable two-factor login on my account?")
    assert service.ask("On my account, how can I enable two-factor login")["cache"][0] == "HIT"
    other = service.ask("How do I disable two-factor login on my account?")
    assert (other["answer"] == primed["answer"]) is false_hit
    assert other["cache"][0] == ("HIT" if false_hit else "MISS")


def test_slots_make_requests_wait_their_turn(demo):
    service = demo(slots=1, first_token_time=0.05)
    start = time.perf_counter()
    replies = ask_at_once(service, 6)
    assert time.perf_counter() - start >= 6 * 0.049
    assert all(reply["timings"]["generate"] >= 49 for reply in replies)


def test_past_the_deadline_it_answers_from_less_and_does_not_cache_that(demo):
    service = demo(fetch_time=0.1, retrieval_deadline=0.15)
    for _ in range(2):
        reply = service.ask(PASS)
        assert len(reply["contexts"]) <= 2
        assert (reply["cache"][0], reply["cache"][2]) == ("MISS", "MISS")
    assert reply["cache"][1] == "HIT"
    assert len(demo(fetch_time=0.001, retrieval_deadline=60).ask(PASS)["contexts"]) == 5


def test_a_padded_index_is_built_once_and_ef_buys_recall(demo, tmp_path):
    settings = {"index": "hnsw", "pad_to": 6000, "dimensions": 128, "m": 4, "top_k": 10}
    lines = (ROOT / "golden/handbook.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line)["query"] for line in lines[:30]]

    def recall(service):
        def found(question, exact):
            return {context["id"] for context in service.ask(question, exact=exact)["contexts"]}

        return sum(len(found(q, False) & found(q, True)) for q in questions) / 300

    def kept():
        return {file: file.stat().st_mtime_ns for file in (tmp_path / "goldbench/demo").iterdir()}

    low = demo(HANDBOOK, ef=10, **settings)
    files = kept()
    high = demo(HANDBOOK, ef=2000, **settings)
    assert len(files) == 2
    assert kept() == files
    assert recall(low) < 0.8 < recall(high)
    assert low.send("/documents", NEW_PRICE)[0] == 400
    assert "Making distractors" in low.process.communicate()[1]


@pytest.fixture
def redis_url(missing, tmp_path):
    program = shutil.which("redis-server") or shutil.which(ROOT / ".services/bin/redis-server")
    if not program:
        missing("redis-server is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def test_redis_holds_the_caches_and_clear_spares_other_keys(demo, redis_url):
    one, other = demo(redis_url=redis_url, semantic_threshold=0.9), demo(redis_url=redis_url)
    with redis.Redis.from_url(redis_url) as client:
        client.set("theirs", "kept")
        assert [one.ask(PASS)["cache"], one.ask(PASS)["cache"]] == [COLD, HIT]
        assert one.ask(PASS.upper())["cache"] == ("HIT", "MISS", None)
        assert all(0 < client.ttl(key) <= 300 for key in client.keys("goldbench-demo:*"))
        assert other.ask(PASS)["cache"] == COLD
        one.send("/cache/clear", {})
        assert client.dbsize() == 1 + 3
        assert (one.ask(PASS)["cache"], other.ask(PASS)["cache"]) == (COLD, HIT)
        client.shutdown(nosave=True)
    assert one.send("/ask", {"question": PASS})[0] == 500


def test_a_real_generator_writes_the_answer_and_its_faults_are_errors(demo, serve):
    prompts, endings = [], ["", "", "data: [DONE]\n\n"]

    async def model(request):
        prompts.append((request.path, (await request.json())["messages"][-1]["content"]))
        events = [{"choices": [{"delta": {"content": word}}]} for word in ("Nine ", "dollars.")]
        events.append({"choices": [], "usage": {"prompt_tokens": 90, "completion_tokens": 3}})
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=body + endings.pop(0), content_type="text/event-stream")

    service = demo(generator={"url": serve(model) + "/v1", "model": "any"}, slots=1)
    assert "ended early" in service.ask(PASS)["error"]
    assert "ended early" in service.stream(PASS)[-1]["error"]
    reply = service.ask(PASS)
    assert (reply["answer"], reply["cache"]) == ("Nine dollars.", ("MISS", "HIT", "HIT"))
    assert reply["usage"] == {"input_tokens": 90, "output_tokens": 3}
    assert prompts[0][0] == "/v1/chat/completions"
    assert "costs $9" in prompts[0][1]


def test_minilm_finds_a_passage_that_shares_no_word_with_the_question(demo, missing):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as error:
        missing(f"MiniLM cannot be downloaded: {error}")
    reply = demo(HANDBOOK, embedder="minilm").ask("I have the flu and feel ill")
    assert reply["contexts"][0]["id"] == "sick-leave#1"


def test_the_command_serves_without_stdin_and_checks_its_settings(goldbench):
    wrong = goldbench("demo", "--set", "slot=2")
    assert wrong.returncode == 2
    assert "Did you mean 'slots'?" in wrong.stderr
    command = [sys.executable, "-m", "bench", "demo", "--port", "0", "--set", "ttl=30s"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
            port = int(process.stdout.readline().split(b":")[-1])
            taken = goldbench("demo", "--port", port)
        finally:
            process.kill()
    assert taken.returncode == 2
    assert f"cannot listen on port {port}" in taken.stderr
