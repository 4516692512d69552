import asyncio
import json
import re
from random import Random

import pytest
from aiohttp import web

import bench
from bench.errors import BadInput
from bench.golden.synthetic import states_code, synthetic_items
from bench.load.ask import ask_for
from bench.load.synthetic import CALIBRATION_REQUESTS, Calibration
from bench.report.terminal import render
from bench.results.synthetic import chance_of_as_many
from bench.runner.plan import make_plan
from bench.scenario.schema import Synthetic
from bench.store.reply import Reply

ITEM = synthetic_items("a prompt")[7]
TOKENIZERS = {
    "words": lambda text: len(text.split()),
    "four letters and a template": lambda text: len(text) // 4 + 30,
    "bytes": len,
    "uneven": lambda text: len(text.split()) + text.count("oo") + 9,
}


class Model:
    """Streams as many tokens as it is asked for. `finds` is given the requests in flight."""

    def __init__(self, finds=lambda in_flight: True):
        self.finds, self.prompts, self.in_flight = finds, [], 0

    async def handle(self, request):
        body = await request.json()
        self.prompts.append(prompt := body["messages"][0]["content"])
        self.in_flight += 1
        await asyncio.sleep(0.005)
        code = re.search(r"code is (\d+)", prompt)[1] if self.finds(self.in_flight) else "what"
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        words = [code, *[" I cannot say"] * (body["max_tokens"] - 1)]
        events = [{"choices": [{"delta": {"content": word}}]} for word in words]
        usage = {"prompt_tokens": len(prompt) // 3, "completion_tokens": len(words)}
        events.append({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage})
        for event in events:
            await response.write(f"data: {json.dumps(event)}\n\n".encode())
            await asyncio.sleep(0.001)
        self.in_flight -= 1
        await response.write(b"data: [DONE]\n\n")
        return response


@pytest.fixture
def scenario(tmp_path):
    def write(url="http://127.0.0.1:1", **keys):
        settings = {
            "golden": {"synthetic": {"input_tokens": 600, "output_tokens": 4}},
            "target": {"kind": "openai", "url": url, "model": "m"},
            "stream": True,
            "load": {"concurrency": 4, "requests": 40},
        }
        (tmp_path / "s.yaml").write_text(json.dumps(settings | keys))
        return tmp_path / "s.yaml"

    return write


@pytest.fixture
def run(scenario, serve, tmp_path):
    def against(model, **keys):
        path = scenario(serve(model.handle), **keys)
        return bench.run(path, out=tmp_path / "run", progress=False).summary

    return against


def codes(summary):
    return {notice.code for notice in summary.warnings + summary.configurations[0].warnings}


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize(("wanted", "shared"), [(256, 0), (1000, 600), (30_000, 0)])
def test_prompts_reach_their_length_with_any_tokenizer(tokenizer, wanted, shared, monkeypatch):
    monkeypatch.setattr("bench.golden.synthetic._UNSEEDED", Random(1))
    count, calibration = TOKENIZERS[tokenizer], Calibration(Synthetic(wanted, 1, shared), seed=1)
    for _ in range(CALIBRATION_REQUESTS):
        reply = Reply(input_tokens=count(calibration.prompts.write(ITEM)))
        calibration.learn(ask_for("calibration", ITEM, ITEM.query, stream=False), reply)
    lengths = [count(calibration.prompts.write(ITEM)) for _ in range(10)]
    assert sum(lengths) / 10 == pytest.approx(wanted, rel=0.03)
    assert count(calibration.prompts.prefix) - count("") == pytest.approx(shared, rel=0.03)


@pytest.mark.slow
def test_no_two_requests_of_a_run_begin_alike(run):
    model = Model()
    load = {"concurrency": 2, "requests": 20, "warmup": "50ms"}
    run(model, load=load | {"workers": 2}, reference=True)
    assert len({prompt[:10] for prompt in model.prompts}) == len(model.prompts)


@pytest.mark.slow
def test_a_sound_server_gets_its_lengths_and_token_columns(run):
    summary = run(Model())
    metrics, text = summary.configurations[0].metrics, render(summary)
    assert metrics["input_tokens.mean"] == pytest.approx(600, rel=0.01)
    assert metrics["output_tokens.mean"] == 4
    assert (metrics["accuracy"], metrics["repeat_rate"]) == (1, 0)
    assert not codes(summary) & {"garbled", "repeats", "cut_short", "few_refusals", "input_length"}
    assert "TPOT" in text
    assert "hallucination" not in text.lower()


@pytest.mark.slow
def test_a_server_that_garbles_under_load_is_noticed(run):
    summary = run(Model(finds=lambda in_flight: in_flight == 1))
    assert "garbled" in codes(summary)
    assert "replies lose a fact" in render(summary).partition("\n")[0]


@pytest.mark.slow
def test_a_model_that_never_finds_the_code_is_not_blamed(run):
    model = Model(finds=lambda in_flight: False)
    summary = run(model)
    assert codes(summary) & {"garbled", "fact_not_found"} == {"fact_not_found"}
    assert summary.configurations[0].metrics["accuracy"] is None
    assert summary.configurations[0].causes == {}
    assert len(model.prompts) == 4 + 6 + 40


def test_a_model_that_is_as_weak_with_no_load_is_not_blamed():
    assert chance_of_as_many(17, 20, 800, 1000) > 0.05
    assert chance_of_as_many(3, 3, 0, 3) == pytest.approx(1 / 20)


def test_a_longer_number_is_not_the_code():
    assert not states_code(ITEM, f"1{ITEM.expected_answer[0]}")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"golden": {"sheet": "a"}}, "'path' is missing"),
        ({"golden": {"path": "s.yaml", "synthetic": {"input_tokens": 99}}}, "place of a file"),
        ({"golden": {"synthetic": {"input_tokens": 9, "shared_prefix_tokens": 9}}}, "smaller"),
        ({"cache": "warm"}, "cannot go with golden.synthetic"),
    ],
)
def test_settings_that_cannot_work_are_refused(scenario, keys, message):
    with pytest.raises(BadInput, match=message):
        make_plan(scenario(**keys))
