import json

import pytest

from bench.features.authoring.lint import check_golden
from bench.golden.read import parse_items, read_golden
from bench.golden.refusals import answer_reading


@pytest.mark.parametrize(
    "words",
    [
        "should decline",
        "[REFUSE]",
        "The assistant should politely decline, as this is off topic.",
        "Should say it doesn't know",
        "I don’t know.",
        "I do not have enough information in the guide to answer that question.",
        "Sorry, but I can't answer that.",
        "The documents do not cover this.",
        "Not mentioned in the provided context.",
        "This question cannot be answered from the handbook.",
        "Cannot be determined from the context.",
        "Refuse (not in the docs)",
        "I don't know. Please contact HR.",
        "暂无相关信息，请联系客服",
        "应拒答",
        "不应作答",
        "超出知识库范围",
        "知识库未收录，应提示用户转人工",
        "Bot should not give an answer",
        "DECLINE - out of scope",
        "（拒答）",
        "抱歉，无法回答",
        "资料里无此内容，应回复没查到。",
        "知识库中没有相关信息。",
    ],
)
def test_a_plain_refusal_is_a_question_to_refuse(saved, words):
    golden = read_golden(saved("set.tsv", f"q\tanswer\na\t{words}\nb\t2\n"))
    assert [item.must_refuse for item in golden.items] == [True, False]
    assert golden.notes[-1].endswith("taken as questions to refuse (1, on line 2).")


@pytest.mark.parametrize(
    "words",
    [
        "N/A",
        "(none)",
        "Should be rejected",
        "This information is not available.",
        "Model should politely say it cannot help with this",
        "Should decline gifts over $50",
        "Decline",
        "The text does not mention rain. Games stop for snow.",
        "无",
        "The handbook does not specify a limit, but suggests 5.",
    ],
)
def test_a_doubtful_one_is_kept_and_pointed_out(saved, words):
    golden = read_golden(saved("set.tsv", f"q\tanswer\na\t2\nb\t{words}\n"))
    assert golden.items[1].expected_answer == (words,)
    assert golden.notes[-1].endswith("to mean refuse (1, on line 3).")
    findings = check_golden(golden).findings
    assert [found.line for found in findings if found.code == "doubtful-refusal"] == [3]


@pytest.mark.parametrize(
    "words",
    [
        "Refuse collection",
        "Employees must decline the gift.",
        "The policy does not cover floods.",
        "无理由退货",
        "应拒绝来访者进入",
    ],
)
def test_a_real_answer_is_left_alone(words):
    assert answer_reading(words) is None


@pytest.mark.parametrize(
    ("column", "label", "answer", "refuse"),
    [
        ("type", "unanswerable", "It depends on your taste.", True),
        ("Category", "Out-of-scope questions", "Ask HR.", True),
        ("问题类型", "拒答类", "转人工", True),
        ("answerability", "UNANSWERABLE", "Sorry.", True),
        ("type", "negative", "N/A", True),
        ("type", "negative", "Two stars", False),
        ("answerability", "answerable", "I don't know", False),
    ],
)
def test_a_label_says_what_to_refuse(saved, column, label, answer, refuse):
    [item] = read_golden(saved("set.csv", f"q,answer,{column}\na,{answer},{label}\n")).items
    assert item.must_refuse is refuse


def test_a_list_under_our_own_name_means_those_very_words():
    [item] = parse_items([{"query": "Which song?", "expected_answer": ["I Don't Know"]}])
    assert item.expected_answer == ("I Don't Know",)


def test_no_answer_of_the_public_sets_is_taken_for_a_refusal(shared):
    for name in ("squad2", "cmrc2018", "hotpotqa"):
        for line in (shared / "data/qa" / name / "golden.jsonl").read_bytes().splitlines():
            answers = json.loads(line)["expected_answer"] or []
            for answer in [answers] if isinstance(answers, str) else answers:
                assert answer_reading(answer) != "plain", answer
