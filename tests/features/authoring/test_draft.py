import asyncio
import json
import re
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest
from aiohttp import web

from bench.errors import BadInput, TargetUnavailable
from bench.features.authoring.draft.passages import MAX_PASSAGE_CHARS, Passages, cut
from bench.golden.corpus import Document
from bench.golden.read import read_golden

DOCUMENTS = [
    {"id": f"d{n}", "title": "Rooms", "text": f"Welcome. Room {n} seats {n + 100} people."}
    for n in range(12)
]


def good_reply(prompt):
    rooms = [int(number) for number in re.findall(r"Room (\d+) seats", prompt)]
    if '"answered"' in prompt:
        return {"answered": False}
    if '"paraphrases"' in prompt:
        return {"paraphrases": ["Seats in room 2?", "How big is room 1?", "Room 1 holds how many?"]}
    if '"near_misses"' in prompt:
        other = next(room for room in rooms if room != 1)
        return {
            "near_misses": [
                {"question": "How many sit in room 1?", "answer": "101"},
                {"question": f"How many fit in room {other}?", "answer": other + 100},
                {"question": "How many fit in room 77?", "answer": None},
            ]
        }
    if "does not answer" in prompt:
        return {"question": f"Who built room {rooms[0]}?"}
    return {"question": f"How many fit in room {rooms[0]}?", "answer": str(rooms[0] + 100)}


class Model:
    def __init__(self):
        self.reply, self.prompts, self.keys = good_reply, [], set()
        self.limit = None  # replies before it fails, or hangs
        self.hangs, self.hung = False, threading.Event()

    async def handle(self, request):
        self.body, self.headers = await request.json(), request.headers
        prompt = self.body["messages"][0]["content"]
        self.keys.add(request.headers.get("Authorization"))
        if self.limit is not None and len(self.prompts) >= self.limit:
            if self.hangs:
                self.hung.set()
                await asyncio.sleep(200)
            return web.json_response({"error": "out of credit"}, status=402)
        self.prompts.append(prompt)
        if isinstance(reply := self.reply(prompt), str):
            return web.json_response({"choices": [{"message": {"content": reply}}]})
        text = f'<think>{{"a": 1}}</think>Sure!\n```json\n{json.dumps(reply)}\n```'
        return web.json_response({"choices": [{"message": {"content": text}}]})


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "drafts.jsonl"


@pytest.fixture
def draft(model, serve, saved, out):
    corpus = saved("corpus.jsonl", DOCUMENTS)
    endpoint = ["--url", serve(model.handle), "--model", "m", "--rate", 1000, "--concurrency", 1]
    return ["draft", corpus, "--out", out, *endpoint]


def test_drafts_are_mixed_spread_evidenced_and_marked(
    golden_command, draft, model, out, monkeypatch
):
    monkeypatch.setenv("DRAFT_KEY", "sk-secret")
    result = golden_command(*draft, "--count", 9, "--key-env", "DRAFT_KEY")
    golden = read_golden(out)
    assert golden.describe() == "9 items: 3 to refuse, 9 model-drafted and unreviewed"
    kinds = Counter(item.query_type for item in golden.items)
    assert kinds == {"single_hop": 4, "multi_hop": 2, "unanswerable": 3}
    assert len({re.search(r"\d+", item.query)[0] for item in golden.items}) == 9
    for item in golden.items[:6]:
        room = int(item.expected_answer[0]) - 100
        assert item.source[0] == f"d{room}"
        assert item.extra["evidence"][0] == f"Room {room} seats {room + 100} people."
        assert len(item.source) == (2 if item.query_type == "multi_hop" else 1)
    assert model.keys == {"Bearer sk-secret"}
    assert "sk-secret" not in result.output + out.read_text()
    with pytest.raises(BadInput, match="never overwritten"):
        golden_command(*draft)
    assert len(model.prompts) == 12


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ({"answer": "9000"}, "not in its evidence"),
        ({"answer": "The people seats room"}, "not in its evidence"),
        ({"answer": "room"}, "gives its answer away"),
        ({"question": "What does the passage say?"}, "only beside its passage"),
        ({"question": ["a"]}, "not the JSON"),
    ],
)
def test_a_bad_draft_is_dropped_and_replaced(golden_command, draft, model, out, fault, why):
    model.reply = lambda prompt: good_reply(prompt) | (fault if len(model.prompts) == 1 else {})
    assert re.search(f"Dropped 1: .*{why}", golden_command(*draft, "--count", 3).stderr)
    assert len(read_golden(out).items) == 3


def test_a_question_that_the_corpus_answers_is_not_one_to_refuse(golden_command, draft, model, out):
    model.reply = lambda prompt: good_reply(prompt) | {"answered": True}
    assert "Only 2 of 3" in golden_command(*draft, "--count", 3).stderr
    assert not any(item.must_refuse for item in read_golden(out).items)


def test_a_small_model_may_write_labelled_lines(golden_command, draft, model, out):
    model.reply = lambda p: 'Question: {question}\n\nAnswer: "{answer}"'.format(**good_reply(p))
    golden_command(*draft, "--count", 1)
    [item] = read_golden(out).items
    room = int(item.expected_answer[0]) - 100
    assert item.query == f"How many fit in room {room}?"


def test_fields_and_headers_can_be_added_to_the_request(golden_command, draft, model):
    more = ["--param", "enable_thinking=false", "--param", "user=me", "--header", "X-Team: a:b"]
    golden_command(*draft, "--count", 1, *more)
    assert (model.body["enable_thinking"], model.body["user"]) == (False, "me")
    assert model.headers["X-Team"] == "a:b"
    assert "temperature" not in model.body


def test_nothing_is_paid_for_twice(golden_command, draft, model, out):
    model.limit = 5
    with pytest.raises(TargetUnavailable, match=r"out of credit.*same command"):
        golden_command(*draft, "--count", 9)
    assert not out.exists()
    assert len(read_golden(out.with_suffix(".partial-1.jsonl")).items) == 5
    model.limit = None
    golden_command(*draft, "--count", 9)
    assert len(read_golden(out).items) == 9
    assert len(model.prompts) == len(set(model.prompts)) == 12
    assert not out.with_suffix(".jsonl.replies").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_what_came(draft, model, out):
    model.limit, model.hangs = 2, True
    command = [sys.executable, "-m", "bench", "golden", *map(str, draft)]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not model.hung.wait(0.05):
            pass
        process.send_signal(signal.SIGINT)
        assert "same command" in process.communicate()[1]
    assert process.returncode == 130
    assert len(read_golden(out.with_suffix(".partial-1.jsonl")).items) == 2


def test_extending_a_set_and_rejecting_the_additions(golden_command, draft, saved, out, tmp_path):
    rows = [{"query": "How many fit in room 1?", "expected_answer": "101", "source": "d1"}]
    mine = saved("mine.jsonl", [rows[0] | {"paraphrases": ["Size of room 1?"]}])
    result = golden_command(*draft, "--extend", mine, "--near-misses", 3)
    [item] = read_golden(out).items
    assert item.unreviewed
    assert item.paraphrases == ("Size of room 1?", "How big is room 1?")
    assert [miss.must_refuse for miss in item.near_misses] == [False, True]
    assert "changes a number" in result.stderr
    assert "has its item's answer" in result.stderr
    golden_command("accept", out, tmp_path / "no.jsonl", typed="r\n")
    assert read_golden(tmp_path / "no.jsonl").items == read_golden(mine).items
    golden_command("accept", out, tmp_path / "yes.jsonl", "--all")
    [kept] = read_golden(tmp_path / "yes.jsonl").items
    assert (kept.unreviewed, kept.paraphrases, kept.extra) == (False, item.paraphrases, {})


def test_a_review_that_stops_early_keeps_its_verdicts(golden_command, saved, out):
    rows = [{"query": name, "expected_answer": "x", "drafted_by": "m"} for name in "abcde"]
    golden_command("accept", saved("in.jsonl", rows), out, typed="a\nr\n?\ne\nC\n-\na\ns\n")
    assert [(i.query, i.must_refuse, i.unreviewed) for i in read_golden(out).items] == [
        ("a", False, False),
        ("C", True, False),
        ("d", False, True),
        ("e", False, True),
    ]


def test_passages_lose_nothing_and_a_long_document_does_not_crowd_out_the_rest():
    long = Document("long", "", "保修期是两年。" * 900 + "x" * 4000)
    assert "".join(passage.text for passage in cut(long)) == long.text
    assert max(len(passage.text) for passage in cut(long)) <= MAX_PASSAGE_CHARS
    passages = Passages([long, Document("short", "", "退货期限是三十天。")])
    spread = passages.spread(1)
    assert {next(spread).id, next(spread).id} == {"long", "short"}
    assert passages.nearest("退货要多久？", 1)[0].id == "short"
