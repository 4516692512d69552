import pytest
from msgspec import UNSET

from bench.errors import BadInput
from bench.golden.read import parse_items, read_golden


@pytest.mark.parametrize(
    "name",
    ["来源文档", "Doc page", "expected_sources", "Relevant documents", "参考文档", "File name"],
)
def test_a_column_of_sources_is_read_and_still_offered_to_templates(saved, name):
    [item] = read_golden(saved("set.csv", f"q,answer,{name}\na,x,rules.md|faq.md\n")).items
    assert item.source == ("rules.md", "faq.md")
    assert item.extra == {name: "rules.md|faq.md"}


def test_passages_are_not_taken_for_ids():
    [item] = parse_items([{"q": "a", "source_documents": ["The warranty lasts two years."]}])
    assert item.source == ()


def test_every_unused_column_is_named(saved):
    names = [f"note{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    golden = read_golden(saved("set.csv", f"q,answer,{','.join(names)}\na,x\n"))
    assert golden.notes[1].endswith(", ".join(map(repr, names)) + ".")


@pytest.mark.parametrize(
    "header",
    [
        "answer,answer2,answer3",
        "Answer 1,Answer 2,Answer 3",
        "expected_answer,Also accept,Alternative answer 2",
        "答案,答案2,备选答案",
    ],
)
def test_alternative_answers_in_columns_of_their_own(saved, header):
    items = read_golden(saved("set.csv", f"q,{header}\na,x,y,z\nb,x,,\nc,,,\nd,,y|z,\n")).items
    assert [item.expected_answer for item in items] == [("x", "y", "z"), ("x",), None, ("y", "z")]


def test_the_choices_of_a_quiz_are_not_alternatives(saved):
    [item] = read_golden(saved("set.csv", "q,answer 1,answer 2,correct answer\na,x,y,y\n")).items
    assert item.expected_answer == ("y",)


@pytest.mark.parametrize(
    "header",
    [
        "near miss,near miss answer,near miss 2,near miss 2 answer",
        "Near-miss question 1,Near-miss answer 1,Near-miss question 2,Near-miss answer 2",
        "易混问题,易混问题答案,易混问题2,易混答案2",
    ],
)
def test_near_misses_in_columns_of_their_own(saved, header):
    first, second = read_golden(saved("set.csv", f"q,answer,{header}\na,x,b,y,c,\nd,z,,,,\n")).items
    assert [(m.query, m.expected_answer) for m in first.near_misses] == [("b", ("y",)), ("c", None)]
    assert second.near_misses == ()


def test_a_near_miss_needs_its_question(saved):
    with pytest.raises(BadInput, match=r":2: a near miss .*no query"):
        read_golden(saved("set.csv", "q,answer,near miss,near miss answer\na,x,,y\n"))


@pytest.mark.parametrize(
    ("assertions", "answer", "points"),
    [
        ("{type: icontains, value: 30 days}, {type: latency}", ("30 days",), ()),
        ("{type: contains-any, value: [a, b]}, {type: not-contains, value: c}", ("a", "b"), ()),
        ("{type: equals, value: '{{ city }}'}", ("Oslo",), ()),
        ("{type: is-refusal}", None, ()),
        ("{type: contains, value: a}, {type: contains, value: b}", UNSET, ("a", "b")),
        ("{type: llm-rubric, value: is polite}, {type: equals, value: 'file://a'}", UNSET, ()),
    ],
)
def test_promptfoo_assertions_give_the_answer(saved, assertions, answer, points):
    text = f"prompts: [x]\ntests:\n- vars: {{question: q, city: Oslo}}\n  assert: [{assertions}]\n"
    [item] = read_golden(saved("set.yaml", text)).items
    assert (item.expected_answer, item.key_points) == (answer, points)


def test_promptfoo_assertions_in_a_table(saved):
    text = 'q,__expected\na,Paris\nb,"contains-any: x, y"\nc,is-refusal\nd,grade: polite\ne,\n'
    answers = [item.expected_answer for item in read_golden(saved("set.csv", text)).items]
    assert answers == [("Paris",), ("x", "y"), None, UNSET, UNSET]


def test_a_field_of_tools_that_names_none_stays_the_users_own(saved):
    row = '{"query": "q", "expected_tools": {"find": 2}}'
    [item] = read_golden(saved("set.jsonl", row)).items
    assert (item.expected_tools, item.extra) == (None, {"expected_tools": {"find": 2}})


def test_promptfoo_prompts_are_no_questions(saved):
    text = 'prompts: ["{{question}}"]\ntests:\n- vars: {question: a}\n- vars: {question: b}\n'
    assert [item.query for item in read_golden(saved("set.yaml", text)).items] == ["a", "b"]
    with pytest.raises(BadInput, match="another file"):
        read_golden(saved("set.yaml", "prompts: [x]\ntests: file://tests.csv\n"))
