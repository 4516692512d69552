import sys

import pytest
from msgspec import UNSET
from msgspec.structs import replace

from bench.errors import BadSetting, MissingExtra
from bench.golden.item import Item
from bench.metrics.registry import GROUPS, names_of
from bench.scenario.scoring import Judge, Scoring
from bench.scoring.factory import make_scorer
from bench.store.reply import Reply
from tests.fixtures.simulated_run import SCENARIO

EVIDENCE = "The warranty lasts 2 years."
WRONG, REFUSAL = "It lasts 5 years.", "I don't know."


def item(expected=("2 years",), **fields):
    return Item(id="w", query="How long is the warranty?", expected_answer=expected, **fields)


def score(item, settings=None, folder=".", **reply):
    [found] = make_scorer(settings or Scoring(), str(folder)).score([(item, Reply(**reply))])
    assert found.reason
    return found


@pytest.mark.parametrize(
    ("asked", "reply", "cause"),
    [
        (item(source=("w",)), {"answer": EVIDENCE, "context_ids": ("x",)}, None),
        (item(source=("w",)), {"answer": WRONG, "context_ids": ("x",)}, "not_retrieved"),
        (item(source=("w",)), {"answer": REFUSAL, "context_ids": ()}, "not_retrieved"),
        (item(source=("w", "v")), {"answer": WRONG, "context_ids": ("w",)}, "not_retrieved"),
        (item(source=("w",)), {"answer": WRONG, "context_ids": ("w#1",)}, "answered_wrongly"),
        (item(source=("w",)), {"answer": REFUSAL, "context_ids": ("w",)}, "refused_wrongly"),
        (item(), {"answer": WRONG, "contexts": (EVIDENCE,)}, "answered_wrongly"),
        (item(), {"answer": WRONG, "contexts": ("It is 12 years old.",)}, "not_retrieved"),
        (item(("yes",)), {"answer": "No.", "contexts": (EVIDENCE,)}, "wrong"),
        (item(), {"answer": WRONG, "context_ids": ("x",)}, "wrong"),
        (item(), {"answer": WRONG}, "wrong"),
        (item(), {"answer": REFUSAL}, "refused"),
        (item(None), {"answer": WRONG}, "should_have_refused"),
        (item(None), {"answer": "Not in the documents."}, None),
        (item(UNSET), {"answer": WRONG}, None),
    ],
)
def test_each_failure_has_one_cause(asked, reply, cause):
    assert score(asked, **reply).cause == cause


@pytest.mark.parametrize(
    ("expected", "correct"), [(("2 years",), False), (None, False), (UNSET, None)]
)
def test_a_failed_request_is_never_right(expected, correct):
    found = score(
        item(expected, source=("w",)), answer=EVIDENCE, error="truncated", context_ids=("w",)
    )
    assert (found.refused, found.correct, found.cause) == (True, correct, "request_failed")
    assert (found.measures, found.groundedness) == ({}, None)


def test_groundedness_needs_an_answer_and_exposed_contexts():
    assert score(item(), answer=EVIDENCE, contexts=(EVIDENCE,)).groundedness == 1
    assert score(item(), answer=EVIDENCE, contexts=()).groundedness == 0
    assert score(item(), answer=EVIDENCE).groundedness is None
    refusal = score(item(None), answer="Not in the documents.", contexts=())
    assert (refusal.correct, refusal.groundedness, refusal.unscored) == (True, None, ())


def test_scores_keep_their_order_around_failures():
    replies = [Reply(answer=WRONG), Reply(error="timeout"), Reply(answer=EVIDENCE)]
    scores = make_scorer(Scoring(), ".").score([(item(), reply) for reply in replies])
    assert [found.cause for found in scores] == ["wrong", "request_failed", None]


@pytest.mark.parametrize("metrics", [(), ("rouge_l", "bleu", "chrf", "readability")])
def test_measure_names_are_the_measures_given(metrics):
    settings = Scoring(k=(2, 7), metrics=metrics)
    asked = item(source=("w",), key_points=("warranty",))
    found = score(asked, settings, answer=EVIDENCE, contexts=(EVIDENCE,), context_ids=("w",))
    scenario = replace(SCENARIO, scoring=settings)
    rows = [*GROUPS["Retrieval"], *GROUPS["Wording"]]
    measured = [row for row in rows if not row.needs or row.needs.is_met(scenario)]
    assert set(found.measures) == {name for row in measured for name in names_of(row, scenario)}


def test_a_vector_store_has_no_answer_to_judge():
    scorer = make_scorer(Scoring(), ".", retrieval_only=True)
    [found] = scorer.score([(item(source=("w",)), Reply(context_ids=("x", "w")))])
    assert (found.refused, found.correct, found.measures["mrr"]) == (False, None, 0.5)
    assert "token_f1" not in found.measures


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Scoring(scorer="rule"), "Did you mean 'rules'"),
        (Scoring(scorer="judge"), "needs scoring.judge"),
        (Scoring(scorer="judge", judge=Judge(url="localhost:80", model="m")), "judge.url"),
        (Scoring(scorer="absent_module:f"), "No module named"),
        (Scoring(scorer="math:pi"), "not a function"),
        (Scoring(scorer="math:sqrt"), r"function of \(item, reply\)"),
        (Scoring(refusal_markers=(" ",)), "every answer"),
    ],
)
def test_bad_settings_are_found_before_any_load(settings, message, tmp_path):
    with pytest.raises(BadSetting, match=message):
        make_scorer(settings, str(tmp_path))


def test_bleu_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sacrebleu", None)
    with pytest.raises(MissingExtra, match="bleu"):
        make_scorer(Scoring(metrics=("bleu",)), ".")


@pytest.fixture
def plugged(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(body, asked=None, answer=WRONG, start="def"):
        (tmp_path / "mine.py").write_text(
            f"import numpy\n{start} grade(item, reply):\n    {body}\n"
        )
        settings = Scoring(scorer="mine:grade")
        return score(asked or item(), settings, tmp_path, answer=answer, contexts=(EVIDENCE,))

    yield run
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("start", ["def", "async def"])
@pytest.mark.parametrize("body", ["return '5' in reply.answer", "return numpy.float32(2) > 1"])
def test_a_function_decides(plugged, body, start):
    found = plugged(body, start=start)
    assert (found.correct, found.cause, found.groundedness) == (True, None, 0)


def test_what_a_function_leaves_out_stays_with_the_rules(plugged):
    found = plugged("return {'groundedness': 0.5}")
    assert (found.correct, found.cause, found.groundedness) == (False, "answered_wrongly", 0.5)


def test_a_function_can_find_a_refusal(plugged):
    found = plugged("return {'refused': True, 'reason': 'ours'}", item(None), "Ask a person.")
    assert (found.refused, found.correct, found.reason) == (True, True, "mine:grade: ours")


def test_a_function_adds_measures_of_its_own(plugged):
    found = plugged("return {'measures': {'toxicity': numpy.float32(0.5), 'rude': True}}")
    assert (found.measures["custom.toxicity"], found.measures["custom.rude"]) == (0.5, 1)
    assert found.decided_by == "rules"


@pytest.mark.parametrize(
    "body",
    [
        "return 1 / 0",
        "raise SystemExit",
        "pass",
        "return 'False'",
        "return 0.3",
        "return {'measures': {'toxicity': float('nan')}}",
        "return {'measures': {'two words': 1}}",
        "return {'corect': True}",
        "return {'correct': True, 'groundedness': float('nan')}",
        "return {'correct': True, 'refused': True}",
    ],
)
def test_a_function_that_fails_leaves_the_reply_unscored(plugged, body):
    found = plugged(body, answer=EVIDENCE)
    assert (found.correct, found.cause, found.groundedness) == (None, None, None)
    assert found.unscored == ("correct", "groundedness")
    assert "mine:grade" in found.reason


@pytest.mark.parametrize("start", ["def", "async def"])
def test_a_functions_error_is_told_by_its_place_as_its_text_may_hold_a_key(plugged, start):
    found = plugged("numpy.load('no-file?key=opensesame')", start=start)
    assert "raised FileNotFoundError at mine.py, line 3" in found.reason
    assert "opensesame" not in found.reason
