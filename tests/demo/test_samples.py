import random
from pathlib import Path

import pytest

from bench.demo.text import chunk, terms, tokens
from bench.golden.corpus import Document, read_corpus
from bench.golden.read import read_golden
from bench.scenario.read import read_scenario
from bench.scoring.rules.verdict import assess_answer

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SAMPLES = [
    ("golden/handbook.jsonl", "golden/handbook.corpus.jsonl", 120),
    ("golden/handbook.zh.jsonl", "golden/handbook.zh.corpus.jsonl", 60),
    ("bench/demo/starter/golden.jsonl", "bench/demo/starter/corpus.jsonl", 30),
]


@pytest.mark.parametrize(("golden", "corpus", "size"), SAMPLES)
def test_every_sample_answer_is_in_its_source(golden, corpus, size):
    items = read_golden(ROOT / golden).items
    texts = {document.id: document.text for document in read_corpus(ROOT / corpus)}
    assert len(items) >= size
    assert 3 * sum(item.must_refuse for item in items) >= len(items)
    for item in (one for top in items for one in (top, *top.near_misses) if one.answerable):
        evidence = " ".join(texts[source] for source in item.source)
        assert all(phrase in evidence for phrase in (item.expected_answer[0], *item.key_points))


@pytest.mark.parametrize("name", ["squad2", "cmrc2018"])
def test_faithfulness_on_public_data_is_above_a_half_with_real_mistakes(demo, shared, name):
    folder = shared / "data/qa" / name
    service = demo(folder / "corpus.jsonl")
    items = [item for item in read_golden(folder / "golden.jsonl").items if item.answerable][:150]
    verdicts = [assess_answer(i.expected_answer, service.ask(i.query)["answer"]) for i in items]
    right = [verdict.correct for verdict in verdicts if not verdict.refused]
    assert len(right) > len(items) / 2
    assert 0.5 < sum(right) / len(right) < 1


@pytest.mark.parametrize("path", sorted(ROOT.glob("scenarios/*.yaml")), ids=lambda path: path.name)
def test_scenarios_are_valid(path):
    assert read_scenario(path).configurations


def test_chunks_and_tokens_lose_no_text():
    pieces = ["Word", "a", "3.5", "J.", ". ", "? ", " ", "\n", "保修", "。", "；", "é", "🙂"]
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randrange(40)))
        chunks = list(chunk(Document("d", "", text), chance.randint(1, 10)))
        assert "".join("".join(c.text for c in chunks).split()) == "".join(text.split())
        assert [c.id for c in chunks] == [f"d#{n + 1}" for n in range(len(chunks))]
        assert "".join(tokens(text)) == text.lstrip()


def test_word_forms_share_a_term():
    assert terms("policies boxes weekdays ＡＰＩ") == terms("policy box weekday api")
