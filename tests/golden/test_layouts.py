import json

import pytest

from bench.errors import BadInput
from bench.golden.corpus import read_corpus
from bench.golden.read import read_golden
from bench.golden.write import to_jsonl

ROWS = [{"question": "a", "answer": "x"}, {"question": "b", "answer": None}]


@pytest.mark.parametrize("name", ["g.json", "g.yaml"])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "tree",
    [
        ROWS,
        {"version": 1, "authors": [{"name": "n"}], "examples": ROWS},
        {"questions": ROWS},
        {"set": {"items": ROWS}},
        {"one": ROWS[0], "two": ROWS[1]},
        {"questions": ["a", "b"], "ground_truths": [["x"], []]},
        {"question": {"0": "a", "1": "b"}, "answer": {"1": None, "0": "x"}},
        [{"inputs": {"question": r["question"]}, "outputs": {"answer": r["answer"]}} for r in ROWS],
        [{"question": "a", "answers": {"text": ["x"]}}, {"question": "b", "answers": {"text": []}}],
    ],
)
def test_layouts(saved, name, indent, tree):
    items = read_golden(saved(name, json.dumps(tree, indent=indent))).items
    assert [(item.query, item.expected_answer) for item in items] == [("a", ("x",)), ("b", None)]


def test_either_kind_of_json_under_the_others_name(saved):
    lines = read_golden(saved("g.json", ROWS))
    assert lines.items == read_golden(saved("g.jsonl", json.dumps(ROWS, indent=1))).items


def test_json_items_know_their_line(saved):
    text = '[\n{"q": "{\\"", "x": {"y": {}}},\n\n {"q":\n"b"}]'
    assert [place.line for place in read_golden(saved("g.json", text)).places.values()] == [2, 4]


def test_yaml_answers_stay_as_typed(saved):
    typed = ["007", "1.10", "no", "None", "12:30", "2024-03-15", "1e3", "True", "2", "2.0", "0x1F"]
    text = "".join(f"- q: q{n}\n  answer: {word}\n  top_k: 5\n" for n, word in enumerate(typed))
    golden = read_golden(saved("g.yml", text))
    assert [item.expected_answer for item in golden.items] == [(word,) for word in typed]
    assert golden.items[1].extra == {"top_k": 5}
    assert golden.places[golden.items[1].id].line == 4


BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.yaml", "- q: a\n  answer: x\n  q: b\n", ":3: 'q' is given twice"),
        ("g.yaml", "- q: a\n- q: Note: why?\n", ":2: not valid YAML"),
        ("g.yaml", "- q: a\n  answer: #1 rule\n", ":2: .*comment"),
        ("g.yaml", "&a [*a]", "holds itself"),
        pytest.param("g.yaml", BOMB, "aliases expand", id="bomb"),
        ("g.json", '{"questions": ["a", "b"], "answers": ["x"]}', "1 entries for 2 questions"),
        ("g.json", json.dumps({"train": ROWS, "test": ROWS}), "several lists"),
        ("g.json", '[\n{"q": "a"}\n{"q": "b"}]', ":3: not valid JSON"),
    ],
)
def test_unclear_documents(saved, name, text, message):
    with pytest.raises(BadInput, match=message):
        read_golden(saved(name, text))


def test_beir_splits(saved, tmp_path):
    saved("queries.jsonl", [{"_id": "1", "text": "a"}, {"_id": "2", "text": "b"}])
    saved("qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\td1\t2\n1\td2\t0\n")
    saved("qrels/train.tsv", "query-id\tcorpus-id\tscore\n2\td3\t1\n")
    golden = read_golden(tmp_path)
    assert [(item.id, item.source) for item in golden.items] == [("1", ("d1",))]
    assert "Left out 1 queries" in golden.notes[1]
    assert [item.source for item in read_golden(tmp_path, sheet="train").items] == [("d3",)]


def test_llamaindex_retrieval_pairs(saved):
    tree = {"queries": {"k": "a"}, "corpus": {"d": "text"}, "relevant_docs": {"k": ["d"]}}
    [item] = read_golden(saved("g.json", json.dumps(tree))).items
    assert (item.id, item.query, item.source) == ("k", "a", ("d",))


def test_every_set_from_the_wild(shared, saved):
    folder = shared / "data/golden-wild"
    index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    sets = [entry for entry in index if entry["first_question"]]
    assert len(sets) == 18
    for entry in sets:
        items = read_golden(folder / entry["file"]).items
        answer = (items[0].expected_answer or [""])[0]
        assert (len(items), items[0].query, answer) == (
            entry["items"],
            entry["first_question"],
            (entry["first_answer"] or "").strip(),
        ), entry["file"]
        assert read_golden(saved("copy.jsonl", to_jsonl(items))).items == items
    for entry in index:
        if entry not in sets:
            with pytest.raises(BadInput, match=r"queries\.jsonl"):
                read_golden(folder / entry["file"])
    assert "112 to refuse" in read_golden(folder / "squad2-dev-excerpt.json").describe()
    assert sum(len(item.source) for item in read_golden(folder / "beir-en").items) == 578
    assert len(read_corpus(folder / "beir-zh")) == 10
