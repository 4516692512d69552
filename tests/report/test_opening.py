import pytest
from msgspec.structs import replace

from bench.features.capacity.render import capacity_topics
from bench.features.compare.opening import comparison_opening
from bench.golden.item import Item
from bench.metrics.examples import Examples
from bench.report import failures
from bench.report.markdown import render_markdown
from bench.report.opening import opening_of
from bench.report.terminal import render
from bench.results.sweeps import falling_accuracy
from bench.scoring.scored import Scored
from bench.store import summary as s
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Score
from tests.report import samples
from tests.report.samples import configuration, summary

FLIP = s.Flip(
    id="q",
    query="How long?",
    how="contexts_lost",
    count=4,
    asked=5,
    unloaded="2 years",
    loaded="FAIL_RESPONSE",
    expected=("two years",),
)


def loaded(rate, degraded):
    harm = s.Degradation(reference={}, change={}, flips=[FLIP], beyond_noise=degraded > 0)
    return configuration(
        {"load.rate": rate}, 99.0, {"degraded_rate": degraded}, rate=rate, degradation=harm
    )


def test_a_pass_over_answers_that_load_made_wrong_says_so_and_is_not_green():
    opening = opening_of(summary([loaded(30, 0), loaded(120, 0.16), loaded(240, 0.4)]))
    assert opening.headline.startswith("From 120 requests a second, 16% of answers that were right")
    assert opening.tone == "warn"
    assert "30 requests a second (#1)" in opening.advice[0]


def test_a_fall_in_accuracy_leads_even_without_a_reference_pass():
    rows = [
        configuration(
            {"load.rate": rate},
            metrics={"accuracy": right},
            intervals={"accuracy": (right - 0.05, right + 0.05)},
            rate=rate,
        )
        for rate, right in [(10, 0.9), (100, 0.5)]
    ]
    opening = opening_of(summary(rows, findings=list(falling_accuracy(rows))))
    assert opening.headline.startswith("Answers get worse under load: 90% are right")


def test_the_terminal_and_markdown_open_with_the_same_sentences():
    run = summary([configuration(metrics={"accuracy": 5 / 6})])
    for text in (render(run), render_markdown(run)):
        top = " ".join(text.split()).partition("What to do")[0]
        assert "The service met every objective." in top
        assert "About 1 answer in 6 was wrong." in top


def test_a_tuning_run_names_its_choice():
    rows = [configuration({"target.params.ef": ef}) for ef in (10, 32)]
    choice = s.Recommendation(
        among=[c.name for c in rows],
        speed_metric="qps",
        quality_metric="accuracy",
        name=rows[1].name,
        reason="",
    )
    assert opening_of(summary(rows, recommendations=[choice])).headline == "Choose ef 32 (#2)."


def test_only_warnings_that_could_change_the_decision_stand_with_the_opening():
    warnings = [s.Notice("few_requests", "Few."), s.Notice("repeats", "Repeats.")]
    opening = opening_of(summary([configuration(warnings=warnings)] * 2))
    assert [remark.text for remark in opening.cautions] == ["Repeats."]


@pytest.fixture
def search():
    result = s.CapacityResult(
        name="prelaunch",
        qps=122.0,
        limited_by=["latency_ms.p95 <= 800"],
        outcome="found",
        reason="",
        broken_at=129.0,
        broken=["the queue keeps growing"],
        plan=s.ReplicaPlan(peak_qps=500, headroom=0.3, spares=1, replicas=7, qps_per_replica=122),
    )
    return capacity_topics(summary([configuration()], capacity=[result]))[0]


def test_a_search_opens_with_the_rate_and_the_replicas(search):
    assert (
        search.opening.headline == "One replica holds 122 requests a second; a peak of 500 needs 7."
    )


def test_a_search_names_what_did_break_and_has_no_empty_column(search):
    [row] = search.tables[0].rows
    assert [cell.text for cell in row.cells] == ["122", "7", "129", "the queue keeps growing"]


def test_a_comparison_says_which_gates_its_sample_cannot_enforce():
    found = samples.comparison("text")
    found.pairs[0].too_small = ["hallucination_rate"]
    caution = comparison_opening(found).cautions[-1]
    assert "too small to enforce these gates: Hallucination rate." in caution.text


def test_a_question_that_load_made_wrong_shows_what_was_expected_and_calls_a_marker_a_refusal():
    [entry] = failures.flips({1: loaded(9, 0.5)}, {1: "a"}).entries
    assert [text for _, text in entry.shown] == ["two years", "2 years", "(refused to answer)"]


def test_wrong_replies_share_an_entry_only_when_they_share_their_reason():
    examples, item = Examples(), Item(id="q", query="How long?", expected_answer=("2",))
    for years in [3, 3, 4, 5, 6, 7, 8, 9]:
        score = Score(refused=False, correct=False, cause="wrong", reason=f"says {years}")
        record = Record(phase="load", item="q", reply=Reply(answer=str(years)))
        examples.add([Scored(record=record, item=item, score=score)])
    counts = {failure.reason: failure.count for failure in examples.failures()}
    assert counts == {"says 3": 2, "says 4": 1, "says 5": 1, "says 6": 1, "says 7": 1, "": 2}


def test_a_pass_over_wrong_answers_that_no_slo_checks_says_so_and_is_not_green():
    opening = opening_of(summary([configuration(metrics={"accuracy": 0.78})]))
    assert opening.headline.endswith("But 22% of answers were wrong, which no objective checks.")
    assert opening.tone == "warn"


def test_a_warning_names_its_metric_in_words():
    notice = s.Notice("unscored", "latency_ms.p95 is late, and so is 'ttft_ms.p95 <= 9'.")
    [caution] = opening_of(summary([configuration(warnings=[notice])])).cautions
    assert caution.text == "'Latency (95th percentile)' is late, and so is 'ttft_ms.p95 <= 9'."


def test_a_fall_in_recall_at_a_shallow_k_is_not_hidden_by_a_steady_deep_one():
    found = samples.comparison("large")
    metrics = found.pairs[0].metrics
    worse = replace(metrics["accuracy"], tolerance=None, regression=False)
    metrics |= {"recall@1": worse, "recall@3": worse, "recall@10": metrics["qps"]}
    [text] = comparison_opening(found).found
    assert [k for k in (1, 3, 10) if f"Recall (top {k})" in text] == [3]
