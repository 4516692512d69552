import json

import pytest

from bench.errors import BadInput
from bench.features.authoring.convert import write_checked
from bench.features.authoring.lint import check_golden
from bench.golden.conversations import conversations
from bench.golden.read import parse_items, read_copy, read_golden
from bench.golden.write import to_copy

TURNS = [("a", "x"), ("b", "y")]


def chat(speaker, user, assistant, text):
    return [
        {speaker: who, text: said}
        for turn in TURNS
        for who, said in zip((user, assistant), turn, strict=True)
    ]


def bedrock(query, answer):
    return {
        "prompt": {"content": [{"text": query}]},
        "referenceResponses": [{"content": [{"text": answer}]}],
    }


def asked(items):
    return [[item.query for item in turns] for turns in conversations(items)]


@pytest.mark.parametrize(
    "header", ["conversation,turn", "会话,轮次", "dialog_id,Turn ID", "session_id,round"]
)
def test_rows_that_share_a_conversation_are_its_turns(saved, header):
    text = f"q,{header}\nb,c1,1\nalone,,\nz,c2,0\na,c1,0\n"
    items = read_golden(saved("set.csv", text)).items
    assert asked(items) == [["a", "b"], ["alone"], ["z"]]
    assert [item.turn for item in items] == [2, None, 1, 1]
    assert items[0].extra[header.split(",")[0]] == "c1"


@pytest.mark.parametrize(("second", "noted"), [("", True), ("c1", False)])
def test_a_conversation_that_is_named_only_in_its_first_row_is_noted(saved, second, noted):
    golden = read_golden(saved("set.csv", f"q,conversation\nx,\na,c1\nb,{second}\nc,c2\nd,\n"))
    remedy = "name the conversation in each (2, on lines 4, 6)."
    assert any(note.endswith(remedy) for note in golden.notes) == noted


def test_without_numbers_the_file_gives_the_order():
    items = parse_items([{"query": query, "conversation": 7} for query in "ba"])
    assert [(item.conversation, item.turn) for item in items] == [("7", 1), ("7", 2)]
    assert items[0].extra["conversation"] == 7


def test_a_session_without_numbered_turns_is_no_conversation():
    items = parse_items([{"query": q, "session_id": s} for q, s in zip("abc", "sst", strict=True)])
    assert asked(items) == [["a"], ["b"], ["c"]]
    assert items[0].extra == {"session_id": "s"}


@pytest.mark.parametrize(
    "row",
    [
        {
            "messages": [
                {"role": "system", "content": "s"},
                *chat("role", "user", "assistant", "content"),
            ]
        },
        {"user_input": chat("type", "human", "ai", "content"), "reference": None},
        {"scenario": "s", "turns": chat("role", "user", "assistant", "content")},
        {"turns": [{"input": query, "expected_output": answer} for query, answer in TURNS]},
        {"id": "c", "turns": [{"query": query, "reference": answer} for query, answer in TURNS]},
        {"messages": chat("speaker", "user", "agent", "text")},
        {"messages": chat("role", "user", "assistant", "content")[:3], "ideal": "y"},
        {"conversationTurns": [bedrock(*turn) for turn in TURNS]},
    ],
)
@pytest.mark.parametrize("name", ["set.jsonl", "set.json"])
def test_layouts_of_other_tools(saved, row, name):
    [turns] = conversations(read_golden(saved(name, json.dumps(row))).items)
    assert [(item.query, *item.expected_answer) for item in turns] == TURNS


def test_a_single_exchange_is_a_plain_item():
    [item] = parse_items([{"conversationTurns": [bedrock("a", "x")]}])
    assert (item.query, item.expected_answer, item.conversation) == ("a", ("x",), None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,c,1\nb,c,3\n", ":3: conversation 'c' has turn 3 but no turn 2"),
        ("a,c,2\n", ":2: .*no turn 1"),
        ("a,c,1\nb,c,1\n", ":3: .*turn 1 twice"),
        ("a,c,1\nb,c,\n", ":3: .*has no turn"),
        ("a,c,1\nb,,2\n", ":3: turn 2 has no conversation"),
        ("a,c,first\n", ":2: 'turn' must be a whole number"),
    ],
)
def test_broken_numbering_is_named(saved, rows, message):
    with pytest.raises(BadInput, match=message):
        read_golden(saved("set.csv", f"q,conversation,turn\n{rows}"))


def test_the_same_follow_up_in_two_conversations_is_no_duplicate(saved):
    text = "q,answer,conversation\nGale?,2,c1\nIts battery?,6,c1\nWind?,3,c2\nIts battery?,9,c2\n"
    codes = {found.code for found in check_golden(read_golden(saved("set.csv", text))).findings}
    assert codes == {"few-refusals"}


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.xlsx"])
def test_conversations_are_written_back(saved, tmp_path, name):
    rows = [
        {"q": "b", "dialog_id": 1, "turn": 1, "expected_tools": ["find"], "expected_answer": None},
        {"q": "a", "dialog_id": 1, "turn": 0, "expected_tools": []},
        {"q": "alone", "answer": "x"},
    ]
    items = parse_items(rows)
    write_checked(tmp_path / name, items)
    assert read_golden(tmp_path / name).items == items
    assert read_copy(saved("golden.jsonl", to_copy(items))) == items


def test_mtrag(shared):
    golden = read_golden(shared / "data/qa/mtrag/conversations.jsonl")
    assert (len(golden.items), len(conversations(golden.items))) == (216, 30)
    labelled = [item for item in golden.items if item.extra["answerability"]]
    assert [item.must_refuse for item in labelled] == [
        item.extra["answerability"] == "unanswerable" for item in labelled
    ]
