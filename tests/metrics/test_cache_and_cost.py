import pytest

from bench.golden.read import parse_items

PRICES = {"input_per_million": 2, "output_per_million": 10}
MISS = {"cache_hit": False, "input_tokens": 1000, "output_tokens": 100}  # costs 0.003


def test_a_foreign_answer_is_wrong_and_was_given_to_another_question(one, record):
    records = [
        record(0, 0, phase="prime"),
        record(1, 1, answer="1000"),
        record(2, 2, answer="1003"),  # its owner is asked only later
        record(3, 3),
        record(4, 4, answer="7"),  # wrong, but no other question gets it
        record(4, 5, answer="7"),
        record(5, 6, answer="8"),  # wrong for both
        record(6, 6, answer="8"),
        *(record(n, n, answer="I don't know.") for n in (7, 8)),
        *(record(n, n, answer="不是。") for n in (9, 10)),
    ]
    assert one(records).metrics["foreign_answer_rate"] == 4 / 11


def test_a_near_miss_in_the_load_counts_with_its_item(one, record):
    near = {"query": "What is code 0 not?", "expected_answer": "5"}
    items = [{"id": "q0", "query": "Code 0?", "expected_answer": "1000", "query_type": "a"}]
    (item,) = parse_items(items := [items[0] | {"near_misses": [near]}])
    false_hit = record(0, 1)
    false_hit.item = item.near_misses[0].id
    summary = one([record(0, 0), false_hit], items)
    assert summary.metrics["type.a.accuracy"] == summary.metrics["foreign_answer_rate"] == 0.5
    assert "not_in_set" not in [warning.code for warning in summary.warnings]


@pytest.mark.parametrize(
    ("after", "stale"),
    [
        ([("7", None), ("7", None), ("8", None), ("2000", None)], 0.5),
        ([("7", True), ("7", False), ("7", True), ("2000", True)], 0.25),
    ],
)
def test_an_old_answer_is_stale_though_it_was_never_right(one, record, after, stale):
    items = [{"id": "q0", "query": "Code?", "expected_answer": "1000", "updated_answer": "2000"}]
    records = [record(0, 0, answer="7")]
    records += [record(0, t, answer=text, cache_hit=hit) for t, (text, hit) in enumerate(after, 2)]
    cache = {"update": {"at": 1.4, "call": {"url": "/"}}}
    assert one(records, items, {"updated_at": 1.5}, cache=cache).metrics["stale_rate"] == stale


def test_a_hit_without_usage_is_free_and_a_wrong_reply_is_not(one, record):
    records = [record(0, 0, **MISS), record(1, 1, answer="7", **MISS), record(2, 2, **MISS)]
    metrics = one([*records, record(0, 3, cache_hit=True)], prices=PRICES).metrics
    costs = [metrics[n] for n in ("cost_per_1k_requests", "cost_per_1k_right")]
    assert [*costs, metrics["cache_saving_per_1k"]] == pytest.approx([2.25, 3, 0.75])


def test_hits_that_repeat_the_usage_of_their_miss_show_no_saving(one, record):
    records = [record(0, 0, **MISS), record(0, 1, **MISS | {"cache_hit": True})]
    assert "priced like misses" in one(records, prices=PRICES).not_measured["cache_saving_per_1k"]


def test_a_right_reply_bears_the_replicas_time(one, record):
    records = [record(n, n, 1, **{"answer": "7"} if n < 5 else {}) for n in range(10)]
    capacity = {"max_rate": 1, "replicas_tested": 2, "replica_price": 3.6, "price_period": "hour"}
    summary = one(records, capacity=capacity, prices={"currency": "EUR"})
    assert summary.metrics["cost_per_1k_right"] == pytest.approx(1000 * 2 * 0.001 * 10 / 5)
