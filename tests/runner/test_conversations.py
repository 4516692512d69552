"""Conversations from the golden file to the report, over real sockets."""

import csv
import json
import re
from pathlib import Path

import pytest
from aiohttp import web

import bench
from bench.errors import BadInput
from bench.features.review.command import export_review
from bench.metrics.intervals import wilson

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PRICES = {"Gale": "90", "Zephyr": "140", "Squall": "210"}
ROWS = [
    {"id": f"{name}-{turn}", "conversation": name, "query": query, "expected_answer": expected}
    for name, price in PRICES.items()
    for turn, (query, expected) in enumerate(
        [
            (f"What is the {name}?", "a station"),
            ("And its price?", price),
            ("Who sells it?", "Acme"),
        ]
    )
]


def answer(messages):
    first, last = messages[0]["content"], messages[-1]["content"]
    if "code" in last:
        return first
    name = re.search(r"the (\w+)", first)
    known = {"And its price?": PRICES.get(name and name[1], "0"), "Who sells it?": "Acme"}
    return known.get(last, "It is a station.")


def completion(text):
    return web.json_response({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})


@pytest.fixture
def scenario(serve, tmp_path):
    """A scenario file for a chat service whose answer is `reply(messages)`, or a 500 for None."""

    def write(reply=answer, target=None, **settings):
        async def handle(request):
            text = reply((await request.json())["messages"])
            return web.Response(status=500) if text is None else completion(text)

        (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
        target = {"kind": "openai", "url": serve(handle)} | (target or {})
        path = tmp_path / "scenario.yaml"
        path.write_text(json.dumps({"golden": "golden.jsonl", "target": target} | settings))
        return path

    return write


def run(path, name="out", **overrides):
    out = path.parent / name
    bench.run(path, out=out, progress=False, overrides=overrides)
    summary = json.loads((out / "summary.json").read_bytes())
    return summary, summary["configurations"][0], (out / "report.html").read_text()


def codes(figures):
    return {warning["code"] for warning in figures["warnings"]}


def test_turns_are_measured_alone_and_conversations_as_wholes(scenario):
    def reply(messages):
        if len(messages) == 3 and "Zephyr" not in messages[0]["content"]:
            return None if "Gale" in messages[0]["content"] else "It costs 5."
        return answer(messages)

    _, figures, page = run(scenario(reply))
    expected = {"requests": 8, "abandoned_turns": 1, "repeat_rate": 0, "opening.accuracy": 1}
    expected |= {"followup.accuracy": 3 / 5, "conversation_accuracy": 1 / 3}
    assert {name: figures["metrics"][name] for name in expected} == pytest.approx(expected)
    assert [turn["metrics"]["accuracy"] for turn in figures["turns"]] == pytest.approx(
        [1, 1 / 3, 1]
    )
    assert "User: What is the Squall?" in page
    assert "The turns after a failed one are not asked." in page


def test_a_conversation_that_is_cut_off_is_left_out_and_each_is_one_unit(scenario):
    _, figures, _ = run(scenario(load={"requests": 8}, slo=["accuracy >= 1%"]))
    assert figures["samples"]["conversation_accuracy"] == 2
    assert figures["questions"]["accuracy"] == 3


def test_workers_share_conversations_whole_and_a_sound_service_leaks_nothing(scenario):
    load = {"concurrency": 3, "workers": 2, "passes": 3}
    summary, figures, _ = run(scenario(load=load, isolation={"share": "25%"}))
    expected = {"requests": 33, "conversation_accuracy": 1, "leaks": 0, "memory_rate": 1}
    assert {name: figures["metrics"][name] for name in expected} == expected
    assert figures["samples"]["accuracy"] == 27
    assert summary["verdict"] == "pass"


def test_a_code_from_an_earlier_run_is_a_leak_in_any_phase(scenario):
    told = []

    def reply(messages):
        if "remember" in messages[-1]["content"]:
            told.append(messages[-1]["content"])
        return answer(messages)

    run(scenario(reply, isolation={}), "first")
    leaky = scenario(
        lambda m: answer(m) + (told.pop() if told else ""), isolation={}, reference=True
    )
    summary, figures, _ = run(leaky, cache="bypass", **{"target.cache.bypass.params.fresh": True})
    assert (summary["verdict"], figures["metrics"]["leaks"]) == ("fail", 1)
    assert [(leak["phase"], leak["owner"]) for leak in figures["leaks"]] == [("reference", None)]


def test_a_service_that_never_repeats_a_code_proves_nothing(scenario):
    _, figures, _ = run(scenario(lambda messages: "No.", isolation={}))
    assert figures["metrics"]["memory_rate"] == 0
    assert "isolation_unproved" in codes(figures)


def test_a_leak_ends_a_capacity_search_and_fails_it(scenario, goldbench):
    cache = {}
    path = scenario(
        lambda messages: cache.setdefault(messages[-1]["content"], answer(messages)),
        isolation={"share": "50%"},
        slo=["latency_ms.p95 <= 5000"],
        load={"rate": 50, "duration": 1},
        capacity={"max_rate": 50},
    )
    done = goldbench("capacity", path)
    assert done.returncode == 1, done.stderr
    assert "one user got another's data" in " ".join(done.stdout.split())


def test_the_judge_sees_the_earlier_turns_of_each_conversation(scenario, serve):
    seen = []

    async def judge(request):
        seen.append(json.loads((await request.json())["messages"][-1]["content"]))
        return completion('{"reason": "fine", "refused": false, "correct": true}')

    numbers = iter(range(100))
    path = scenario(
        lambda messages: "Acme" if messages[1:] else f"Station {next(numbers)}",
        load={"passes": 2},
        scoring={"scorer": "judge", "judge": {"url": serve(judge), "model": "m", "ask": "all"}},
    )
    run(path)
    earlier = [case["earlier_turns"] for case in seen if case["question"] == "And its price?"]
    assert sorted(turns[0]["answer"] for turns in earlier) == [f"Station {n}" for n in range(6)]


def test_scored_answers_form_conversations_in_whatever_order_they_come():
    answers = [{"id": row["id"], "answer": row["expected_answer"]} for row in reversed(ROWS[:-1])]
    answers[-1]["answer"] = "It is a kite."
    scores = bench.score(ROWS, answers)
    assert [item.id for item in scores.items] == [each["id"] for each in answers]
    assert scores.figures.metrics["conversation_accuracy"] == 1 / 2


def test_the_demos_cache_on_the_last_message_is_caught(tmp_path):
    out = tmp_path / "out"
    overrides = {"load.passes": 2, "require": "any"}
    bench.run(ROOT / "scenarios/conversations.yaml", out=out, progress=False, overrides=overrides)
    summary = json.loads((out / "summary.json").read_bytes())
    sound, faulty = summary["configurations"]
    assert [summary["verdict"], sound["verdict"], faulty["verdict"]] == ["fail", "pass", "fail"]
    assert sound["metrics"]["memory_rate"] == 1
    assert faulty["metrics"]["followup.accuracy"] < sound["metrics"]["followup.accuracy"]
    leak = faulty["leaks"][0]
    assert leak["code"] in leak["owner_turns"][0]["query"]
    assert leak["code"] in leak["turns"][-1]["answer"]


def test_a_wrong_tool_makes_its_conversation_wrong(scenario, tmp_path):
    path = scenario()
    rows = [ROWS[0] | {"expected_tools": ["look_up"]}, *ROWS[1:]]
    (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, rows)))
    metrics = run(path)[1]["metrics"]
    assert (metrics["tool_accuracy"], metrics["conversation_accuracy"]) == (0, 2 / 3)


def test_the_doubts_about_a_conversations_turns_add_up():
    long = "The station sends its readings to the base every ten minutes over a radio link."
    rows = [row | {"expected_answer": long} for row in ROWS]
    said = "Every ten minutes, the station sends its readings over a radio link to the base."
    figures = bench.score(rows, [{"id": row["id"], "answer": said} for row in rows]).figures
    of_a_turn = 1 - figures.scorer_error["accuracy"][0]
    assert of_a_turn > 0
    assert figures.scorer_error["conversation_accuracy"] == pytest.approx((1 - 3 * of_a_turn, 1))


def test_a_conversation_that_is_wrong_when_asked_again_is_one_slip(scenario):
    asked = iter(range(100))

    def reply(messages):
        again = next(asked) >= 18  # after the load and the first reference pass
        return "Teal." if again and "Gale" in messages[0]["content"] else answer(messages)

    _, figures, _ = run(scenario(reply, reference=True, cache="none"))
    assert figures["metrics"]["noise_rate"] == 1 / 3
    assert figures["intervals"]["noise_rate"] == pytest.approx(wilson(1, 3))


def test_a_follow_up_is_shown_with_its_earlier_turns(scenario, tmp_path):
    asked = iter(range(100))

    def reply(messages):
        loaded = next(asked) < 9  # the reference passes come last
        return "Teal." if loaded and len(messages) == 3 else answer(messages)

    _, figures, page = run(scenario(reply, reference=True, cache="none"))
    assert [len(flip["history"]) for flip in figures["degradation"]["flips"]] == [1, 1, 1]
    assert page.count("User: What is the Gale?") == 2  # as a failure, and as made wrong by load
    export_review(tmp_path / "out", tmp_path / "sheet.csv")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig") as sheet:
        earlier = {row["id"]: row["earlier turns"] for row in csv.DictReader(sheet)}
    assert earlier["Gale-1"] == "User: What is the Gale?\nService: It is a station."


def test_mtrags_conversations_run_against_the_demo(shared, tmp_path):
    folder = shared / "data/qa/mtrag"
    params = {"first_token_time": 0, "token_time": 0}
    target = {"kind": "demo", "corpus": str(folder / "corpus.jsonl"), "params": params}
    settings = {"golden": str(folder / "conversations.jsonl"), "target": target}
    (path := tmp_path / "mtrag.yaml").write_text(json.dumps(settings))
    _, figures, _ = run(path)
    expected = {"requests": 216, "opening.requests": 30, "errors": 0, "abandoned_turns": 0}
    assert {name: figures["metrics"][name] for name in expected} == expected
    assert figures["metrics"]["followup.hit@5"] > 0.5


@pytest.mark.parametrize("more", [{}, {"session": {"keep": {"unused": "choices"}}}])
def test_follow_ups_that_go_with_no_history_are_warned_of(scenario, more):
    target = {"kind": "http", "reply": {"answer": "choices[0].message.content"}} | more
    target["body"] = {"messages": [{"content": "{{query}}"}]}
    assert "no_history" in codes(run(scenario(target=target))[0])


def test_canaries_are_refused_when_the_request_needs_an_items_field(scenario):
    path = scenario(target={"params": {"user": "{{conversation}}"}}, isolation={})
    with pytest.raises(BadInput, match=r"isolation.*each item's `conversation`"):
        run(path)


def test_one_broken_conversation_is_one_change_in_a_comparison(scenario, tmp_path):
    run(scenario(), "base")
    run(scenario(lambda m: "Teal." if "Gale" in m[0]["content"] else answer(m)), "new")
    gate = bench.compare(tmp_path / "base", tmp_path / "new", allow_different=True).pairs[0].broken
    assert (len(gate.questions), gate.p_value) == (3, 0.5)
