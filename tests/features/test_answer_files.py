import pytest

import bench

GOLDEN = [{"id": "a", "query": "How long?", "expected_answer": "2 years", "source": "w"}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"id": "a", "answer": "2 years", "context_ids": ["x", " w "]}'),
        (
            "a.csv",
            "Run 7\nQuestion;Answer;Context IDs;Refused;Error\nHow long?;2 years;x | w;no;\n",
        ),
        ("a.yaml", "answers:\n- {id: a, answer: 2 years, context_ids: [x, w]}\n"),
    ],
)
def test_answers_may_have_any_format(saved, name, text):
    metrics = bench.score(GOLDEN, saved(name, text)).figures.metrics
    assert (metrics["accuracy"], metrics["mrr"]) == (1, 0.5)
