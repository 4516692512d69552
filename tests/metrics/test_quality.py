import numpy as np
import pytest
from pytest import approx

from bench.metrics.ann import ann_recall, exact_search
from bench.results.slo import check_slo
from bench.scenario.condition import parse_condition
from bench.store.directory import Neighbours
from bench.store.reply import Reply
from bench.store.summary import MetricSet
from tests.fixtures.stored_run import ITEMS

REFUSAL = "FAIL_RESPONSE"


def test_a_service_that_refuses_everything_has_no_hallucination_rate_and_fails(one, record):
    items = [ITEMS[0], ITEMS[1] | {"expected_answer": None}]
    records = [record(n, n, answer=REFUSAL) for n in range(2)]
    summary = one(records, items, slo=["hallucination_rate <= 5%"])
    assert (summary.metrics["coverage"], summary.metrics["hallucination_rate"]) == (0, None)
    assert (summary.verdict, summary.slos[0].note) == ("fail", "not measured: nothing was answered")


def test_a_set_with_nothing_to_refuse_has_no_hallucination_rate(one, record):
    assert one([record(0)]).metrics["hallucination_rate"] is None


def test_an_item_without_an_expected_answer_is_timed_but_not_scored(one, record):
    summary = one([record(0), record(1, 1)], [ITEMS[0], {"id": "q1", "query": "Anything?"}])
    assert (summary.metrics["requests"], summary.samples["accuracy"]) == (2, 1)


def test_good_replies_are_right_and_in_time(one, record):
    records = [record(0, due=0), record(1, 1, 0.5, due=1), record(2, 2, due=2, answer="7")]
    metrics = one(records, good={"latency_ms": 200}).metrics
    assert (metrics["qps"], metrics["good_qps"]) == approx((0.3, 0.1))


def test_asking_a_question_again_narrows_no_interval(one, record):
    def interval(times):
        records = [record(n % 40, n, **{} if n % 4 else {"answer": "7"}) for n in range(40 * times)]
        return one(records).intervals["accuracy"]

    assert interval(20) == approx(interval(1))


@pytest.mark.parametrize(("unscored", "held"), [(5, False), (0, True)])
def test_unscored_replies_cannot_carry_a_gate(unscored, held):
    name = "faithfulness"
    figures = MetricSet(metrics={name: 1.0}, samples={name: 5}, unscored={name: unscored})
    assert check_slo(parse_condition("faithfulness >= 90%"), figures).held == held


def test_a_pass_that_the_interval_does_not_bear_out_is_too_close(one, record):
    slos = one([record(n, n) for n in range(40)], slo=["accuracy >= 95%", "coverage >= 50%"]).slos
    assert [(slo.held, slo.too_close) for slo in slos[:2]] == [(True, True), (True, False)]
    assert "different questions would settle it; this had 40" in slos[0].note


def unloaded(record, slipping=()):
    evidence = {"context_ids": ("a", "b")}
    return [record(n, n, phase="reference", **evidence) for n in range(40)] + [
        record(n, 40 + n, phase="reference_again", answer="7" if n in slipping else f"{1000 + n}")
        for n in range(40)
    ]


def test_each_flip_under_load_is_named(one, record):
    flips = [
        ("refused", {"answer": REFUSAL}),
        ("wrong", {"answer": "7"}),
        ("cut_short", {"answer": "10"}),
        ("contexts_lost", {"answer": "7", "context_ids": ("a",)}),
        ("other_answer", {"answer": "1020"}),
        ("failed", {"error": "timeout"}),
    ]
    replies = [reply for _, reply in flips] + [{}] * 34
    loaded = [record(n, 80 + n, **{"context_ids": ("a", "b")} | r) for n, r in enumerate(replies)]
    summary = one(unloaded(record) + loaded, reference=True)
    degradation = summary.degradation
    assert [flip.how for flip in degradation.flips] == [how for how, _ in flips]
    assert degradation.flips[4].answer_to == "What is code 20?"
    assert (summary.metrics["degraded_rate"], summary.metrics["noise_rate"]) == (0.15, 0)
    assert degradation.change["accuracy"] == approx(-0.15) and degradation.beyond_noise


def test_a_services_own_randomness_is_not_blamed_on_load(one, record):
    loaded = [record(n, 80 + n, answer="7" if n < 8 else f"{1000 + n}") for n in range(40)]
    summary = one(unloaded(record, slipping=range(20, 28)) + loaded, reference=True)
    assert summary.metrics["degraded_rate"] == summary.metrics["noise_rate"] == 0.2
    assert summary.degradation.beyond_noise is False


def probes(record, pairs, false_hits, *, signal, wrong_anyway=False):
    records = [record(0)]
    for n in range(pairs):
        asked, time = 20 + n, 1 + 3 * n
        answer = f"{1000 + (n if n < false_hits else asked)}"
        hit = {"cache_hit": n < false_hits} if signal else {}
        records += [
            record(asked, time, phase="probe_alone", **{"answer": answer} if wrong_anyway else {}),
            record(n, time + 1, phase="probe_prime"),
            record(asked, time + 2, phase="probe_near_miss", primed=f"q{n}", answer=answer, **hit),
        ]
    return records


@pytest.mark.parametrize("signal", [True, False])
def test_false_hits_are_counted_and_their_source_named(one, record, signal):
    summary = one(probes(record, 20, 5, signal=signal), cache={"probe": True})
    assert summary.metrics["false_hit_rate"] == 0.25
    first = summary.false_hits[0]
    assert (first.asked, first.primed) == ("What is code 20?", "What is code 0?")


def test_a_reply_that_is_wrong_without_the_cache_too_is_no_false_hit(one, record):
    summary = one(probes(record, 20, 5, signal=False, wrong_anyway=True), cache={"probe": True})
    assert summary.metrics["false_hit_rate"] == 0


def pairs_of(record, phase, replies, primed=None):
    """Question n is primed, and then question 20 + n, or n itself reworded, is asked."""
    records = [record(0)]
    for n, reply in enumerate(replies):
        asked = n if phase == "probe_paraphrase" else 20 + n
        records += [
            record(n, 1 + 2 * n, phase="probe_prime", **primed or {}),
            record(asked, 2 + 2 * n, phase=phase, primed=f"q{n}", **reply),
        ]
    return records


def test_hits_that_cannot_be_told_do_not_leave_a_rate_of_the_misses_alone(one, record):
    replies = [{}] * 20 + [{"answer": "In other words"}] * 20
    summary = one(pairs_of(record, "probe_paraphrase", replies), cache={"probe": True})
    assert summary.metrics["paraphrase_hit_rate"] is None
    assert "20 of 40" in summary.not_measured["paraphrase_hit_rate"]


def test_two_refusals_in_the_same_words_are_no_sign_of_a_cache(one, record):
    refusal = {"answer": REFUSAL}
    records = pairs_of(record, "probe_near_miss", [refusal] * 20, refusal)
    assert one(records, cache={"probe": True}).metrics["false_hit_rate"] == 0


def test_a_cache_that_already_held_the_probes_gives_no_rates(one, record):
    hit = {"cache_hit": True}
    records = pairs_of(record, "probe_near_miss", [hit] * 15 + [hit | {"answer": "7"}] * 5, hit)
    records += pairs_of(record, "probe_paraphrase", [hit] * 20, hit)
    summary = one(records, cache={"probe": True})
    assert summary.metrics["false_hit_rate"] is summary.metrics["paraphrase_hit_rate"] is None
    assert "already held 20 of 20" in summary.not_measured["false_hit_rate"]
    assert summary.false_hits == []


def test_a_false_hit_in_a_full_cache_names_the_question_whose_answer_it_was(one, record):
    hit = {"cache_hit": True}
    replies = [hit | {"answer": "1003"}] + [{"cache_hit": False}] * 19
    summary = one(pairs_of(record, "probe_near_miss", replies, hit), cache={"probe": True})
    assert [each.primed for each in summary.false_hits] == ["What is code 3?"]


def test_a_pair_whose_priming_failed_is_left_out(one, record):
    records = probes(record, 20, 20, signal=True)
    records += [
        record(0, 100, phase="probe_prime", error="timeout"),
        record(20, 101, phase="probe_near_miss", primed="q0", cache_hit=False),
    ]
    assert one(records, cache={"probe": True}).metrics["false_hit_rate"] == 1


@pytest.fixture
def undecided(grader):
    """Scoring that reaches no verdict on the answer 'unclear'."""
    return grader.write("return None if reply.answer == 'unclear' else {}")


def test_hits_without_a_verdict_cannot_carry_a_gate(one, record, undecided):
    replies = [{"cache_hit": False}] * 20
    records = pairs_of(record, "probe_near_miss", replies)
    unclear = [{"cache_hit": True, "answer": "unclear"}] * 10
    records += pairs_of(record, "probe_near_miss", unclear)
    summary = one(records, cache={"probe": True}, scoring=undecided, slo=["false_hit_rate <= 5%"])
    assert (summary.unscored["false_hit_rate"], summary.slos[0].held) == (10, False)


def test_a_reply_without_a_verdict_is_not_noise(one, record, undecided):
    records = unloaded(record)
    records[-1].reply.answer = "unclear"
    summary = one([*records, record(0, 80)], reference=True, scoring=undecided)
    assert (summary.metrics["noise_rate"], summary.samples["noise_rate"]) == (0, 39)


@pytest.mark.parametrize("answer", ["7", "unclear"])
def test_answers_that_never_became_right_are_not_fresh(one, record, undecided, answer):
    metrics = one(
        [record(0, t, answer=answer) for t in range(10)],
        [ITEMS[0] | {"updated_answer": "2000"}],
        {"updated_at": 2.5},
        cache={"update": {"at": 2.4, "call": {"url": "/"}}},
        scoring=undecided,
    ).metrics
    assert (metrics["stale_rate"], metrics["time_to_fresh_s"]) == ({"7": 1}.get(answer), None)


def test_too_few_pairs_give_no_rate(one, record):
    summary = one(probes(record, 19, 5, signal=True), cache={"probe": True})
    assert summary.metrics["false_hit_rate"] is None
    assert "near_misses" in summary.not_measured["false_hit_rate"]


@pytest.mark.parametrize(
    ("mode", "hits", "warned"),
    [("bypass", 1, True), ("bypass", 0, False), ("warm", 30, True), ("warm", 40, False)],
)
def test_the_measured_hit_rate_is_held_against_the_mode(one, record, mode, hits, warned):
    summary = one([record(n, n, cache_hit=n < hits) for n in range(40)], cache={"mode": mode})
    assert any(warning.code == "cache_mode" for warning in summary.warnings) == warned
    assert summary.metrics["hit.requests"] == hits


@pytest.mark.parametrize(("fresh_from", "rate", "seconds"), [(6, 3 / 7, 2.6), (99, 1, None)])
def test_stale_answers(one, record, fresh_from, rate, seconds):
    summary = one(
        [record(0, t, answer="2000" if t >= fresh_from else "1000") for t in range(10)],
        [ITEMS[0] | {"updated_answer": "2000"}],
        {"updated_at": 2.5},
        cache={"update": {"at": 2.4, "call": {"url": "/"}}},
    )
    assert (summary.metrics["stale_rate"], summary.metrics["time_to_fresh_s"]) == (
        approx(rate),
        approx(seconds),
    )
    assert summary.metrics["accuracy"] == approx(1 - rate * 0.7)


@pytest.mark.parametrize(
    ("returned", "recall"), [("abc", 1), ("abd", 1), ("acd", 2 / 3), ("ax", 1 / 3)]
)
def test_a_tie_stands_in_only_for_another_tie(returned, recall):
    truth = Neighbours(tuple("abcd"), (0.9, 0.8, 0.7, 0.7))
    assert ann_recall(Reply(context_ids=tuple(returned)), truth, 3, same_scale=False) == recall


@pytest.mark.parametrize("space", ["l2", "cosine", "dot"])
def test_exact_search_equals_a_plain_sort(space, monkeypatch):
    monkeypatch.setattr("bench.metrics.ann._CHUNK_VALUES", 400)
    corpus, queries = np.split(np.random.default_rng(0).normal(size=(505, 8)), [500])
    found = exact_search(queries, corpus, [str(n) for n in range(500)], space, 10)
    for query, neighbours in zip(queries, found, strict=True):
        distances = {
            "l2": np.linalg.norm(corpus - query, axis=1),
            "cosine": -corpus @ query / np.linalg.norm(corpus, axis=1),
            "dot": -corpus @ query,
        }
        assert list(map(int, neighbours.ids)) == np.argsort(distances[space])[:10].tolist()


def test_any_of_many_copies_is_a_nearest_neighbour():
    corpus = np.vstack([np.ones((200, 4)), np.zeros((50, 4))])
    [truth] = exact_search(np.ones((1, 4)), corpus, [str(n) for n in range(250)], "l2", 10)
    assert set(truth.ids) == {str(n) for n in range(200)}


def test_scores_that_follow_the_rank_make_no_ties():
    fused = (1 / 61, 1 / 62, 1 / 63)
    reply = Reply(context_ids=tuple("bcx"), context_scores=fused)
    assert ann_recall(reply, Neighbours(tuple("abc"), fused), 1, same_scale=True) == 0
    tie = Reply(context_ids=tuple("abx"), context_scores=fused)
    assert ann_recall(tie, Neighbours(tuple("abc"), fused), 3, same_scale=True) == 1


def test_chunks_that_share_an_id_do_not_lower_a_perfect_recall(one, record):
    found = {"context_ids": tuple("aabbc"), "context_scores": (5, 4, 3, 2, 1)}
    records = [record(0, phase="exact", **found), record(0, 1, **found)]
    metrics = one(records, ann={"truth": "target"}).metrics
    assert [metrics[f"ann_recall@{k}"] for k in (1, 3, 5)] == [1, 1, None]


def test_ann_recall_is_not_given_deeper_than_the_service_retrieves(one, record):
    exact = record(0, phase="exact", context_ids=tuple("abcde"))
    metrics = one(
        [exact, record(0, 1, context_ids=tuple("abxde"))], ann={"truth": "target"}
    ).metrics
    assert [metrics[f"ann_recall@{k}"] for k in (1, 3, 5, 10)] == [1, approx(2 / 3), 0.8, None]


def test_recall_cannot_pass_because_requests_failed(one, record):
    items = [{"id": f"q{n}", "query": f"Code {n}?", "source": ["d"]} for n in range(10)]
    records = [record(n, n, context_ids=("d",)) for n in range(5)]
    records += [record(n, n, error="timeout") for n in range(5, 10)]
    summary = one(records, items=items, slo=["recall@1 >= 90%", "error_rate <= 60%"])
    assert (summary.samples["recall@1"], summary.unscored["recall@1"]) == (5, 5)
    assert [slo.held for slo in summary.slos] == [False, True]


@pytest.mark.parametrize(("miss", "warned"), [(None, True), (False, False)])
def test_a_hit_rate_over_part_of_the_replies_says_so(one, record, miss, warned):
    summary = one([record(n, n / 4, cache_hit=n < 20 or miss) for n in range(40)])
    assert any(each.code == "partial_hit_signal" for each in summary.warnings) is warned


@pytest.mark.parametrize(("returned", "warned"), [("xyz", True), ("xyc", False)])
def test_no_recall_at_all_points_at_the_ids(one, record, returned, warned):
    exact = record(0, phase="exact", context_ids=tuple("abc"))
    summary = one([exact, record(0, 1, context_ids=tuple(returned))], ann={"truth": "target"})
    assert any(each.code == "ann_ids" for each in summary.warnings) is warned
