import random
from contextlib import suppress

import numpy as np
import pytest
from msgspec import UNSET

from bench.errors import BadInput
from bench.features.authoring.convert import write_checked
from bench.golden.item import Item
from bench.golden.read import parse_items, read_copy, read_golden
from bench.golden.write import digest, to_copy, to_jsonl


def test_null_absent_and_given_answers_differ(saved):
    text = """# a comment
{"id": "w1", "query": "保修多久？", "expected_answer": "2 年", "source": "w#1", "tenant": 7}

{"query": "Canteen?", "expected_answer": null, "drafted_by": "m"}
{"query": "Hello"}
{"query": "Seats?", "expected_answer": [4, "four", "four"]}
"""
    golden = read_golden(saved("g.jsonl", text))
    assert golden.items[0] == Item(
        id="w1", query="保修多久？", expected_answer=("2 年",), source=("w#1",), extra={"tenant": 7}
    )
    assert [item.expected_answer for item in golden.items[1:]] == [None, UNSET, ("4", "four")]
    assert [place.line for place in golden.places.values()] == [2, 4, 5, 6]
    assert golden.describe() == "4 items: 1 to refuse, 1 unscored, 1 model-drafted and unreviewed"
    assert golden.notes == [
        "Not used, except by templates and scorer functions: 'tenant'.",
        "Items with no answer field are timed but not scored (1, on line 5).",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"query": "b", "expected_anwser": "x"}', "Did you mean 'expected_answer'"),
        ('{"query": "b", "expcted_answer": "x", "answer": "y"}', "Did you mean 'expected_answer'"),
        ('{"query": "b", "ground_turth": "x"}', "Did you mean 'expected_answer'"),
        ('{"query": "b", "soruce": "x"}', "Did you mean 'source'"),
        ('{"qeury": "b"}', "Did you mean 'query'"),
        ('{"query": " "}', "has no query"),
        ('{"query": "b", "expected_answer": ""}', "Write null"),
        ('{"query": "b", "expected_answer": NaN}', "Write null"),
        ('{"query": "b", "expected_answer": {"a": 1}}', "must be text"),
        ('{"query": "b", "query": "c"}', "given twice"),
        ('{"query": "b",}', "Remove the comma"),
        ('{"query": "\\ud83d"}', "other half"),
        ('{"id": "a", "query": "b"}', "already used on line 1"),
        ('{"query": "b", "near_misses": [{"id": "a", "query": "c"}]}', "already used on line 1"),
        ('{"query": "b", "near_misses": ["c"]}', "must be a list such as"),
        ('{"query": "b", "vector": 3}', ".npy"),
        ('{"query": "b", "vector": [1e999]}', "finite"),
        ("[1]", "one JSON object"),
        pytest.param('{"query": "b", "x": ' + "[" * 40 + "]" * 40 + "}", "nested", id="deep"),
        pytest.param('{"x": ' + "[" * 100_000, "nested", id="deeper"),
    ],
)
def test_a_bad_line_is_named(saved, line, message):
    with pytest.raises(BadInput, match=r"g\.jsonl:2: ") as caught:
        read_golden(saved("g.jsonl", '{"id": "a", "query": "a"}\n' + line))
    assert message in str(caught.value)


def test_items_given_in_code():
    assert parse_items([{"Question": "a", "ground_truth": 2}])[0].expected_answer == ("2",)
    for wrong in ([], "a", ["a"], [{1: 2}], [{"query": "a", "x": object()}]):
        with pytest.raises(BadInput):
            parse_items(wrong)
    with pytest.raises(BadInput, match="item 2: "):
        parse_items([{"query": "a"}, {"query": ""}])


def test_derived_ids_are_unique_and_survive_reordering():
    rows = [
        {"query": "a", "expected_answer": "1", "near_misses": [{"query": "b"}]},
        {"query": "a", "expected_answer": "2"},
        {"query": "a", "expected_answer": "2"},
        {"query": "b"},
    ]
    items, turned = parse_items(rows), parse_items(rows[::-1])
    assert len({one.id for item in items for one in (item, *item.near_misses)}) == 5
    assert items[0] == turned[-1]
    assert items[3].id == parse_items([{"query": "b", "expected_answer": "x"}])[0].id
    assert digest(items) == digest(turned) != digest(items[1:])


def test_vectors_from_an_npy_file(saved, tmp_path):
    np.save(file := tmp_path / "v.npy", np.array([[1, 2], [3, 4.5]], dtype="f4"))
    in_order = saved("a.jsonl", [{"query": "a"}, {"query": "b"}])
    assert [i.vector for i in read_golden(in_order, vectors=file).items] == [(1, 2), (3, 4.5)]
    by_row = saved("b.csv", "query,vector,neighbours\na,1,7 3\n")
    [item] = read_golden(by_row, vectors=file).items
    assert (item.vector, item.neighbours) == ((3, 4.5), ("7", "3"))
    with pytest.raises(BadInput, match=r"\.npy"):
        read_golden(by_row)
    with pytest.raises(BadInput, match="2 vectors for 1 items"):
        read_golden(saved("c.jsonl", [{"query": "a"}]), vectors=file)
    with pytest.raises(BadInput, match=r":1: .* from 0 to 1"):
        read_golden(saved("d.jsonl", [{"query": "a", "vector": -1}]), vectors=file)
    with pytest.raises(BadInput, match=r"numpy\.save"):
        read_golden(in_order, vectors=in_order)


TRICKY = "answer Query question type extra qas inputs _id text soruce messages reference gold x"
PIECES = [
    "a",
    "年",
    "😀",
    "None",
    "007",
    '"',
    "\\",
    "|",
    "[]",
    "#",
    "x\r\n\u2028\0y",
    "\ufeff",
    "e\u0301",
]


def random_item(rng, near_misses, pieces=PIECES):
    def word():
        return "".join(rng.choices(pieces, k=rng.randint(1, 3)))

    def some(least=0):
        return tuple(dict.fromkeys(word() for _ in range(rng.randint(least, 2))))

    values = [None, 2**70, -0.5, True, f" {word()} ", [word()], {"query": word()}]
    return Item(
        id=str(rng.random()),
        query=word(),
        expected_answer=rng.choice([UNSET, None, some(1)]),
        updated_answer=rng.choice([UNSET, None, some(1)]),
        query_type=rng.choice([None, word()]),
        drafted_by=rng.choice([None, word()]),
        source=some(),
        key_points=some(),
        paraphrases=some(),
        neighbours=some(),
        vector=tuple(rng.gauss(0, 1) for _ in range(rng.randint(0, 2))),
        near_misses=tuple(random_item(rng, 0, pieces) for _ in range(near_misses)),
        extra={name: rng.choice(values) for name in rng.sample([*TRICKY.split(), word(), ""], 3)},
    )


@pytest.mark.slow
def test_what_is_written_reads_back_the_same(saved):
    rng = random.Random(1)
    for _ in range(300):
        items = [random_item(rng, rng.randint(0, 2)) for _ in range(rng.randint(1, 3))]
        assert read_golden(saved("copy.jsonl", to_jsonl(items))).items == items
        assert read_copy(saved("copy.jsonl", to_copy(items))) == items


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_table_reads_back_the_same(tmp_path, suffix):
    rng = random.Random(1)
    pieces = [
        "a",
        "年",
        "None",
        "007",
        '"',
        "|",
        "[]",
        "a\nb",
        "=1",
        "-",
        ",",
        ";",
        "I do not know",
    ]
    for number in range(20):
        items = [random_item(rng, rng.randint(0, 2), pieces) for _ in range(rng.randint(1, 4))]
        write_checked(path := tmp_path / f"{number}{suffix}", items)
        assert read_golden(path).items == items


def test_a_table_has_plain_columns_and_no_formula(tmp_path):
    miss = {"id": "m", "query": "Off?", "expected_answer": None}
    rows = [
        {"id": "a", "query": "=A1?", "answer": ["2", "two"], "near_misses": [miss], "lang": "en"},
        {"id": "b", "query": "Hi", "source": ["x", "y"], "lang": "zh"},
    ]
    write_checked(path := tmp_path / "set.csv", parse_items(rows))
    assert path.read_text("utf-8-sig").splitlines() == [
        "id,query,expected_answer,expected_answer_2,source,"
        "near_miss_1_id,near_miss_1,near_miss_1_answer,lang",
        "a,'=A1?,2,two,,m,Off?,,en",
        "b,Hi,(not scored),,x | y,,,,zh",
    ]


def test_a_table_that_would_lose_something_is_not_written(tmp_path):
    with pytest.raises(BadInput, match="'a' would read back changed"):
        write_checked(tmp_path / "set.xlsx", [Item(id="a", query="x" * 40_000)])
    assert list(tmp_path.iterdir()) == []


def test_a_copy_stored_by_an_earlier_release_keeps_its_meaning(saved):
    extra = {"conversation": "c", "turn": 5, "expected_sources": ["x"], "expected_tools": "t"}
    row = {"id": "a", "query": "a", "expected_answer": "should decline", **extra}
    assert read_copy(saved("golden.jsonl", [row])) == [
        Item(id="a", query="a", expected_answer=("should decline",), extra=extra)
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "g.json",
            '{"data": [{"paragraphs": [{"qas": [{"q": "a", "answers": [{"text": "b"}]}]}]}]}',
        ),
        ("g.json", '{"questions": ["a", "b"], "answers": [["x"], null], "id": [1, 2]}'),
        ("g.jsonl", '{"query": "a", "near_misses": [{"query": "b"}], "vector": [1]}\n{"q": "c"}'),
        ("g.csv", 'Title\nq,answer,source,near_misses\n"a\nb","[\'x\']",s|t,"[{""q"": ""c""}]"\n'),
        ("g.yaml", "a: &a {q: x, answer: [1, ~]}\nb:\n  <<: *a\n  source: |\n    s\n"),
    ],
)
@pytest.mark.slow
def test_damage_gives_a_message_and_never_a_crash(saved, name, text):
    assert read_golden(saved(name, text)).items
    rng = random.Random(1)
    for _ in range(200):
        start = rng.randrange(len(text))
        patch = rng.choice([*"{}[]\",:\n\\'*&!-#", "", "null", "1", "[]", "{}"])
        with suppress(BadInput):
            read_golden(saved(name, text[:start] + patch + text[start + rng.randrange(6) :]))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "question,answer,Expected Tools\na,,find | pay\nb,Hi,[]\nc,,\n"),
        (
            "g.jsonl",
            '{"query": "a", "expected_tools": [{"name": "find", "args": {}}, "pay"]}\n'
            '{"query": "b", "expected_answer": "Hi", "expected_tools": []}\n'
            '{"query": "c", "expected_answer": null}\n',
        ),
    ],
)
def test_expected_tools_are_names_and_need_no_answer(saved, name, text):
    items = read_golden(saved(name, text)).items
    assert [item.expected_tools for item in items] == [("find", "pay"), (), None]
    assert [item.expected_answer for item in items] == [UNSET, ("Hi",), None]
    assert read_golden(saved("again.jsonl", to_jsonl(items).decode())).items == items
