import random
from collections import defaultdict
from statistics import mean

import pytest

from bench.scoring.retrieval import ranking_measures, redundancy


def averaged(sources, results, name):
    rows = zip(sources, results, strict=True)
    return mean(ranking_measures([source], found, (1, 3))[name] for source, found in rows)


def test_worked_example():
    gold = ["c1", "c2", "c3"]
    results = [["c1", "c4", "c2"], ["c5", "c2", "c1"], ["c4", "c5", "c6"]]
    assert averaged(gold, results, "recall@1") == pytest.approx(1 / 3)
    assert averaged(gold, results, "recall@3") == pytest.approx(2 / 3)
    assert averaged(gold, results, "mrr") == pytest.approx(1 / 2)
    results[2] = ["c3", "c4", "c5"]
    assert averaged(gold, results, "recall@1") == pytest.approx(2 / 3)
    assert averaged(gold, results, "mrr") == pytest.approx(5 / 6)


def test_equals_trec_eval_on_every_topic(shared):
    def rows(name):
        return [line.split() for line in (shared / "data/trec" / name).read_text().splitlines()]

    relevant, results = defaultdict(list), defaultdict(list)
    for topic, _, document, grade in rows("qrels.test"):
        if int(grade) > 0:
            relevant[topic].append(document)
    for topic, _, document, _, score, *_ in rows("results.test"):
        results[topic].append((float(score), document))
    theirs = {(row[0], row[1]): row[2] for row in rows("out.test.aq")}
    cutoffs = (5, 10, 15, 20, 30, 100, 200, 500, 1000)
    names = {"recip_rank": "mrr"} | {f"success_{k}": f"hit@{k}" for k in (1, 5, 10)}
    for name, ours in (("P", "precision"), ("recall", "recall"), ("ndcg_cut", "ndcg")):
        names |= {f"{name}_{k}": f"{ours}@{k}" for k in cutoffs}
    assert len(results) == 3
    for topic, found in results.items():
        ranking = [document for _, document in sorted(found, reverse=True)]
        measures = ranking_measures(relevant[topic], ranking, (1, *cutoffs))
        for name, ours in names.items():
            assert f"{measures[ours]:.4f}" == theirs[name, topic], (name, topic)


def test_an_empty_list_scores_zero():
    assert set(ranking_measures(["a"], [], (1, 3)).values()) == {0.0}


def test_a_repeated_id_counts_once():
    once = ranking_measures(["a", "b"], ["x", "a"], (1, 3))
    assert ranking_measures(["a", "b", "a"], ["x", "x", "a", "a"], (1, 3)) == once
    assert (once["recall@3"], once["precision@3"]) == (0.5, 1 / 3)


@pytest.mark.parametrize("chunk", ["faq#1", "faq#intro", "faq:12", "faq::3", "faq_chunk_7"])
def test_a_document_is_found_through_its_chunks(chunk):
    measures = ranking_measures(["faq"], ["other#1", chunk, "faq#99"], (3,))
    assert (measures["recall@3"], measures["mrr"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("source", "found"),
    [("c1", "c10"), ("faq", "faq-2"), ("faq#1", "faq#10"), ("faq#1", "faq#2"), ("faq#1", "faq")],
)
def test_a_look_alike_id_is_not_the_source(source, found):
    assert ranking_measures([source], [found], (1,))["recall@1"] == 0


def test_every_measure_stays_a_share():
    ids = ["a", "b", "a#1", "a#2", "b#1", "c", "c#1#2"]
    chance = random.Random(1)
    for _ in range(500):
        sources, found = chance.choices(ids, k=chance.randint(1, 4)), chance.choices(ids, k=6)
        assert all(0 <= x <= 1 + 1e-12 for x in ranking_measures(sources, found, (1, 5)).values())


def test_redundancy_counts_passages_that_add_nothing():
    first = "The warranty lasts two years from the day of purchase and covers parts and labour."
    chinese = "退款期限是三十天，逾期不予受理。"
    contexts = [first, first.upper() + " Yes.", chinese, chinese]
    assert redundancy(contexts, None, (1, 3, 10)) == {
        "redundancy@1": 0,
        "redundancy@3": 1 / 3,
        "redundancy@10": 1 / 2,
    }
    assert redundancy(None, ["a", "b", "a"], (3,)) == {"redundancy@3": 1 / 3}
    assert redundancy((), (), (3,)) == {}


@pytest.mark.parametrize(
    ("source", "found", "matches"),
    [
        ("hr/leave1.md", "/srv/data/hr/leave1.md", True),
        ("hr/leave1.md", "hr\\leave1.md#3", True),
        ("https://example.com/a1", "https://example.com/a1/", True),
        ("sick-leave", "sick-leave.pdf", True),
        ("hr/leave1.md", "it/leave1.md", False),
        ("leave1.md", "sick-leave1.md", False),
        ("leave.md", "leave.pdf", False),
        ("3", "handbook/3", False),
    ],
)
def test_an_id_may_come_in_another_form(source, found, matches):
    assert ranking_measures([source], [found], [1])["recall@1"] == matches


def test_a_sources_own_id_goes_before_a_likeness():
    assert ranking_measures(["a.md"], ["old/a.md", "a.md"], [1])["mrr"] == 1 / 2


def test_results_with_no_id_take_up_ranks():
    assert ranking_measures(["d1"], ["", "", "d1"], [1])["mrr"] == 1 / 3
