import random
import unicodedata

import pytest
from msgspec.structs import replace
from wcwidth import width

from bench.features.compare.render import render_comparison
from bench.report.format import difference, figure
from bench.report.terminal import render, render_figures
from bench.results.slo import check_slo
from bench.scenario.condition import parse_condition
from bench.store.summary import MetricSet, Notice, SloResult
from bench.text.escape import escape_controls
from tests.report import samples
from tests.report.samples import CHINESE, HOSTILE, configuration, summary


def flat(text):
    return " ".join(text.split())


def test_a_matrix_has_a_row_for_each_configuration_with_its_settings_and_denominators():
    lines = [flat(line) for line in render(summary(samples.matrix())).splitlines()]
    assert "#5 8 users, cache bypass, not streamed" in lines
    assert "5 93.3 280 420 28.6 21.4 0/120 86.7% 68.3% 7.3% (82) 92.1% (76)" in lines
    assert sum("0/120" in line for line in lines) == 12


@pytest.mark.parametrize("text", [CHINESE, CHINESE * 40, "x" * 500, "word " * 200, HOSTILE])
def test_every_line_fits_100_columns_and_holds_no_control_character(text):
    run = samples.everything(text).summary
    printed = [
        render(run),
        render_figures(run.configurations[0]),
        render_comparison(samples.comparison(text)),
    ]
    for line in "\n".join(printed).split("\n"):
        assert width(line) <= 100, line
        assert not [c for c in line if unicodedata.category(c) in ("Cc", "Cf")]


def test_huge_figures_are_never_cut_or_wrapped():
    counts = {"requests": 12_345_678, "errors": 1_234_567, "qps": 123_456}
    sizes = {"coverage": 11_111_111, "hallucination_rate": 9_876_543, "faithfulness": 8_765_432}
    text = render(summary([configuration(latency=654_321, metrics=counts, samples=sizes)] * 2))
    assert max(map(width, text.splitlines())) <= 100
    for whole in ("1,234,567/12,345,678", "7.3% (9,876,543)", "92.1% (8,765,432)", "654,321"):
        assert whole in text


def test_chinese_settings_keep_the_columns_aligned():
    text = render(summary([configuration({"target.model": m}) for m in ("通义千问", "small")]))
    rows = [line for line in text.splitlines() if "0/120" in line]
    assert "通义千问" in rows[0]
    assert width(rows[0]) == width(rows[1])


def test_an_unmeasured_figure_is_a_dash_with_its_reason():
    why = {"hallucination_rate": "the set has nothing to refuse"}
    text = flat(render(summary([configuration(metrics=dict.fromkeys(why), not_measured=why)])))
    assert "68.3% - 92.1%" in text
    assert "Not measured (hallucination): the set has nothing to refuse." in text


def test_replies_without_a_verdict_are_counted_beside_the_figure():
    figures = MetricSet(
        metrics={"faithfulness": 1.0}, samples={"faithfulness": 5}, unscored={"faithfulness": 5}
    )
    assert "100% (5 of 10 scored)" in render_figures(figures)


def test_a_saturated_generator_shows_no_latency_and_no_held_slo():
    text = flat(render(summary([samples.saturated()], verdict="invalid")))
    assert "777" not in text
    assert "- - - 10.3 - 0/120" in text
    assert "latency_ms.p95 <= 800: no valid measurement" in text


def test_one_warning_is_said_once_for_all_the_configurations_that_have_it():
    counts = [30, 30, 45, None, 30]
    warned = [[Notice("few_requests", f"Only {n} requests.")] if n else [] for n in counts]
    text = render(summary([configuration({"seed": i}, warnings=w) for i, w in enumerate(warned)]))
    assert "#1-2,5: Only 30 requests. Likewise #3." in text
    assert text.count("Only") == 1


def test_a_value_that_just_misses_its_limit_does_not_read_as_the_limit():
    assert "failed (800.04 ms)" in render(summary([configuration(latency=800.04)]))


def test_a_pass_that_is_too_close_says_so_with_the_sample_that_would_settle_it():
    slo = SloResult(
        slo="coverage >= 65%", metric="coverage", limit=0.65, value=0.683, held=True,
        too_close=True, note="About 800 questions would settle it.",
    )  # fmt: skip
    text = flat(render(summary([configuration(slos=[slo])])))
    assert "too close to call (68.3%; About 800 questions would settle it)" in text


def test_further_tables_appear_only_with_their_data():
    titles = ["Retrieval", "Stages of load", "Cache hits", "wrong under it", "Errors by kind"]
    full = render(samples.everything("text").summary)
    bare = render(summary([configuration()]))
    assert [title for title in titles if title in full] == titles
    assert [title for title in titles if title in bare] == []


def test_a_run_with_no_configuration_still_gives_its_verdict():
    assert render(summary([], verdict="invalid", reason="No reply.")).endswith("INVALID: No reply.")


def test_a_comparison_names_the_regression_with_its_interval():
    text = flat(render_comparison(samples.comparison("large")))
    assert "accuracy REGRESSION 90.0% 78.0% -12.0 pt -17.0 to -7.0 pt 2.0 pt" in text
    assert "target.model: small -> large" in text
    assert "99% for accuracy" in text


def test_rounding_never_makes_none_of_a_little_or_all_of_most():
    rng = random.Random(1)
    for _ in range(500):
        little = 10 ** rng.uniform(-9, -1)
        assert float(figure("error_rate", little).rstrip("%")) > 0
        assert float(figure("accuracy", 1 - little).rstrip("%")) < 100
        assert float(figure("latency_ms.p50", little).lstrip("<")) > 0
    assert difference("accuracy", -0.0001) == "-0.01 pt"


def test_harmless_spells_out_controls_and_keeps_ordinary_text():
    assert (
        escape_controls("\x1b[31mred\x1b[0m\x1b[2J\r\x9b\u202e\ud800")
        == r"red\x1b[2J\r\x9b\u202e\ud800"
    )
    assert escape_controls("保修 2 年 👩‍💻\r\n\tnext") == "保修 2 年 👩‍💻\n\tnext"


def test_only_an_unstreamed_run_explains_why_ttft_equals_latency():
    assert "TTFT equals latency" in flat(render(summary([configuration(streamed=False)])))
    assert "TTFT equals latency" not in flat(render(summary([configuration(streamed=True)])))


def test_the_cache_table_shows_that_a_bypassed_cache_was_hit():
    rates = {"cache_hit_rate": 1.0, "intended_hit_rate": 0.0}
    assert " 100% 0% " in flat(render(summary([configuration(metrics=rates)])))


def test_a_scorer_functions_own_measure_gets_a_table():
    text = flat(render(summary([configuration(metrics={"custom.toxicity": 0.125})])))
    assert "Custom measure: toxicity -------- 0.125" in text


def test_replies_without_a_verdict_are_counted_beside_a_rate_too():
    text = render(summary([configuration(unscored={"good_qps": 7})]))
    assert "50.0 (7 unscored)" in text


def test_ann_recall_is_shown_at_the_deepest_k_that_was_measured():
    recalls = {"ann_recall@3": 0.9, "ann_recall@5": 0.825, "ann_recall@10": None}
    assert "82.5%" in render(summary([configuration(metrics=recalls)]))


def test_an_slo_on_quality_is_still_judged_when_only_the_generator_was_at_fault():
    lagged = samples.saturated()
    for text in ("accuracy >= 95%", "coverage >= 50%"):
        lagged.slos.append(check_slo(parse_condition(text), lagged))
    text = flat(render(summary([lagged], verdict="invalid")))
    assert "VOID Latency (95th percentile) at most 800 ms" in text
    assert "FAIL Accuracy at least 95% accuracy >= 95%: failed (86.7%)" in text
    assert "ok Coverage at least 50%" in text


def test_a_configuration_that_never_ran_has_one_reason():
    text = render(summary([configuration(), configuration(metrics={"requests": 0})]))
    assert text.count("Not measured") == 1
    assert "Not measured (#2): no counted request was sent." in text


def test_a_printed_comparison_keeps_to_gated_metrics_and_real_changes():
    found = samples.comparison("large")
    metrics = found.pairs[0].metrics
    changed = replace(metrics["latency_ms.p95"], tolerance=None)
    metrics |= {"recall@10": changed, "recall@3": changed}
    text = render_comparison(found)
    assert [name for name in metrics if f"\n{name} " not in text] == ["qps", "recall@3"]
    assert "compare --json has 2 more metrics" in flat(text)


def test_a_search_service_has_recall_in_the_main_table():
    unanswered = dict.fromkeys(["coverage", "hallucination_rate", "faithfulness", "good_qps"])
    text = flat(render(summary([configuration(metrics=unanswered | {"ann_recall@10": 0.97})])))
    assert "84.0 120 180 66.7 0/120 97.0%" in text
    assert "faithfulness" not in text


@pytest.mark.parametrize(("rate", "explained"), [(1.0, True), (0.1, False)])
def test_a_type_that_must_be_refused_has_its_hallucination_rate_explained(rate, explained):
    text = render_figures(MetricSet(metrics={"type.off_topic.hallucination_rate": rate}))
    assert ("must always be refused" in flat(text)) == explained
