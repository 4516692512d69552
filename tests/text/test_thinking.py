import pytest

from bench.text.thinking import answer_start, without_thinking

WRAPPERS = [
    "<think>{}</think>",
    "<THINKING>{}</THINKING>",
    "<thought>{}</thought>",
    "<seed:think>{}</seed:think>",
    "[THINK]{}[/THINK]",
    "◁think▷{}◁/think▷",
    "<|begin_of_thought|>{}<|end_of_thought|>",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "<details open> <summary> Thinking... </summary>{}</details>",
    "<details><summary><b>已深度思考</b></summary>{}</details>",
    '<details type="reasoning" done="true">{}</details>',
    "{}</think>",
    "<think>{0}</think>\n<think>{0}</think>",
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_answer_follows_the_thinking(wrapper):
    text = wrapper.format("Maybe 30 days.") + "It is 14 days."
    assert without_thinking(text).strip() == "It is 14 days."
    assert text[answer_start(text) :] == "It is 14 days."


def test_thinking_that_was_cut_off_leaves_no_answer():
    text = "[THINK]Maybe 30"
    assert without_thinking(text) == ""
    assert answer_start(text) == len(text)


def test_an_answer_may_begin_before_the_thinking():
    text = "It is <think>30?</think>14 days."
    assert without_thinking(text) == "It is 14 days."
    assert answer_start(text) == 0


def test_other_details_are_part_of_the_answer():
    text = "<details><summary>Fees</summary>It is $5.</details>"
    assert without_thinking(text) == text
