import subprocess

import pytest

from bench.scenario.scoring import Endpoint
from bench.scoring.judge.chat import Chat

ITEM = {"id": "france", "query": "What is the capital of France?", "expected_answer": "Paris"}
CONTEXT, LIMIT = 64, 8
GREEDY = {"temperature": 0}  # its OpenAI route does not take the model's own
MODELFILE = """FROM {weights}
PARAMETER temperature 0
PARAMETER num_predict {limit}
PARAMETER num_thread 1
"""


@pytest.fixture
def ollama(start, installed, tmp_path):
    env = {"OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": str(CONTEXT)}
    server = start("ollama", "serve", ready="/api/version", env=env, address_variable="OLLAMA_HOST")
    weights = installed("model/smol.gguf").resolve()
    (tmp_path / "Modelfile").write_text(MODELFILE.format(weights=weights, limit=LIMIT))
    subprocess.run(
        [installed("bin/ollama"), "create", "smol"],
        cwd=tmp_path,
        env={"HOME": str(tmp_path), "OLLAMA_HOST": server.url},
        capture_output=True,
        check=True,
    )
    return server


def test_both_apis_give_the_servers_own_answer_streamed_and_not(ollama, run):
    messages = [{"role": "user", "content": ITEM["query"]}]
    own = ollama.call("/api/chat", {"model": "smol", "messages": messages, "stream": False})
    scenario = {
        "target": {"kind": "ollama", "url": ollama.url, "model": "smol", "params": GREEDY},
        "load": {"concurrency": 1, "passes": 1},
        "cache": "none",
        "matrix": {"target.kind": ["ollama", "openai"], "stream": [False, True]},
    }
    replies = [record.reply for [record] in run("both", [ITEM], scenario).records]
    assert [bool(reply.gaps_us) for reply in replies] == [False, True] * 2
    for reply in replies:
        assert (reply.error, reply.unknown_stop) == (None, None)
        assert reply.answer == own["message"]["content"].strip()
        assert reply.input_tokens == own["prompt_eval_count"]
        assert reply.output_tokens == own["eval_count"]
        assert reply.cut_short == (own["done_reason"] == "length")


def test_a_judges_prompt_that_is_cut_to_the_context_is_noticed(ollama):
    chat = Chat(Endpoint(url=ollama.url, model="smol", timeout=300, params={"max_tokens": 1}))
    [failure] = chat.ask_all([[{"role": "user", "content": "The cat sat on a mat. " * 300}]])
    assert "OLLAMA_CONTEXT_LENGTH" in str(failure)
