import random

import pytest

from bench.features.review.sample import allocate
from bench.golden.item import Item
from bench.scenario.scoring import Scoring
from bench.scoring.factory import make_scorer
from bench.scoring.labels import Label, ReviewEntry, key_of
from bench.scoring.people import People, summarise
from bench.scoring.scored import Scored
from bench.store.record import Record
from bench.store.reply import Reply

ITEM = Item(id="w", query="How long?", expected_answer=("2 years",), source=("w",))
UNANSWERABLE = Item(id="u", query="Who?", expected_answer=None)


def entry(scorer_correct, verdict, rating=None, kind="answerable", id="w"):
    return ReviewEntry(
        id=id,
        kind=kind,
        scorer_refused=False,
        scorer_correct=scorer_correct,
        verdict=verdict,
        rating=rating,
    )


def test_agreement_and_kappa():
    counts = {(True, "right"): 20, (True, "wrong"): 5, (False, "right"): 10, (False, "wrong"): 15}
    entries = [entry(*pair) for pair, count in counts.items() for _ in range(count)]
    found = summarise([*entries, entry(None, "right"), entry(True, None)])
    assert (found.reviewed, found.overridden) == (51, 15)
    assert (found.agreement, found.kappa) == pytest.approx((0.7, 0.4))
    assert (found.rated, found.satisfaction) == (0, None)


def test_agreement_with_a_judge_counts_only_what_the_judge_decided():
    entries = [entry(True, "right"), entry(False, "right"), entry(False, "wrong")]
    for each in entries[:2]:
        each.decided_by = "judge"
    found = summarise(entries, entries)
    assert (found.judged, found.judge_agreement) == (2, 0.5)


def test_ratings_alone_and_an_undefined_kappa():
    found = summarise([entry(True, None, rating) for rating in (5, 4, 3, 1)])
    assert (found.mean_rating, found.satisfaction, found.agreement) == (3.25, 0.5, None)
    assert summarise([entry(True, "right")]).kappa is None
    assert summarise([entry(True, None)]) is None


def test_a_sample_is_proportional_and_leaves_no_stratum_out():
    sizes = {"a": 900, "b": 99, "c": 1}
    assert allocate(sizes, sizes, 21) == {"a": 18, "b": 2, "c": 1}
    chance = random.Random(1)
    for _ in range(200):
        sizes = {name: chance.randint(1, 30) for name in range(chance.randint(1, 6))}
        taken = allocate(sizes, sizes, total := chance.randint(1, 90))
        assert taken.total() == min(total, sum(sizes.values()))
        assert len(taken) == min(total, len(sizes))
        assert all(taken[name] <= size for name, size in sizes.items())


def reviewed(item, marked, verdict, *replies):
    key = key_of(item, marked)
    people = People({key: Label(key=key, id=item.id, verdict=verdict)})
    scores = make_scorer(Scoring(), ".").score([(item, reply) for reply in replies])
    rows = [
        Scored(Record(phase="load", reply=reply), item, score)
        for reply, score in zip(replies, scores, strict=True)
    ]
    for row in rows:
        people.overrule(row)
    return [row.score for row in rows]


def test_a_verdict_holds_for_that_answer_alone_and_never_for_a_failed_request():
    replies = (
        Reply(answer="A while"),
        Reply(answer="Ages"),
        Reply(answer="A while", error="truncated"),
    )
    scores = reviewed(ITEM, "A while", "right", *replies)
    assert [score.cause for score in scores] == [None, "wrong", "request_failed"]
    assert scores[0].correct


def test_a_refusal_that_the_scorer_missed():
    reply = Reply(answer="Try the front desk", contexts=("2 years",), context_ids=("w",))
    [score] = reviewed(ITEM, reply.answer, "refused", reply)
    assert (score.refused, score.cause, score.groundedness) == (True, "refused_wrongly", None)
    assert score.measures["mrr"] == 1
    assert "answer_length" not in score.measures
    [score] = reviewed(UNANSWERABLE, reply.answer, "right", reply)
    assert (score.refused, score.correct) == (True, True)


def test_an_answer_that_the_scorer_took_for_a_refusal():
    reply = Reply(answer="I don't know.", contexts=())
    [score] = reviewed(UNANSWERABLE, reply.answer, "wrong", reply)
    assert (score.refused, score.cause, score.groundedness) == (False, "should_have_refused", 0)
