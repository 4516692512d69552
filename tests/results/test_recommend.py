import random

import pytest

from bench.errors import BadInput
from bench.features.rebuild import rebuild
from bench.report.opening import opening_of
from bench.results.advice import advise
from bench.store.directory import RunDirectory


@pytest.fixture
def sweep(record):
    """Settings of one key, as (value, seconds a reply, wrong answers of 40)."""

    def configurations(rows, key="target.params.ef", **scenario):
        return [
            {
                "records": [
                    record(n, 100 * place + n * took, took, **{"answer": "7"} if n < wrong else {})
                    for n in range(40)
                ],
                "settings": {key: value},
                "scenario": scenario,
            }
            for place, (value, took, wrong) in enumerate(rows)
        ]

    return configurations


ROWS = [(8, 0.01, 20), (32, 0.05, 2), (64, 0.2, 4), (128, 0.3, 0)]


def test_the_fastest_setting_that_holds_is_recommended(summarise, sweep):
    summary = summarise(*sweep(ROWS, slo=["accuracy >= 80%"], require="any"))
    (choice,) = summary.recommendations
    assert (choice.name, choice.tied_with, summary.exit_code) == ("c1", [], 0)
    assert [each.frontier for each in summary.configurations] == [True, True, False, True]


def test_require_all_fails_on_one_configuration(summarise, sweep):
    summary = summarise(*sweep(ROWS, slo=["accuracy >= 80%"]))
    assert (summary.exit_code, summary.reason) == (
        1,
        "Not held in 1 of 4 configurations: accuracy >= 80%.",
    )


def test_nothing_is_recommended_without_a_quality_slo(summarise, sweep):
    (choice,) = summarise(*sweep(ROWS, slo=["qps > 1"])).recommendations
    assert choice.name is None and "loosest" in choice.reason


def test_different_loads_are_not_compared(summarise, sweep):
    light, heavy = sweep(ROWS[:2], slo=["accuracy >= 10%"])
    heavy["scenario"] = heavy["scenario"] | {"load": {"concurrency": 8}}
    assert summarise(light, heavy).recommendations == []


def test_a_tie_goes_to_the_safer_setting(summarise, sweep):
    rows = sweep([(8, 0.0499, 25), (32, 0.05, 0)], slo=["accuracy >= 10%"])
    (choice,) = summarise(*rows).recommendations
    assert (choice.name, choice.tied_with) == ("c1", ["c0"])
    assert choice.advice.startswith("Use ef 32: it is the safest setting")


def test_the_advice_gives_the_gain_and_its_price_and_opens_the_report(summarise, record):
    def at(threshold, hits, foreign):
        usage = {"input_tokens": 100, "output_tokens": 10, "cache_hit": False}
        records = [record(n, n, 0.01, cache_hit=True) for n in range(hits)]
        records += [record(n, n, 0.1, **usage) for n in range(hits, 40)]
        for wrong in records[:foreign]:
            wrong.reply.answer = "1039"
        random.Random(1).shuffle(records)
        for place, each in enumerate(records):
            each.reply.sent, each.reply.end = place, place + each.reply.end - each.reply.sent
        scenario = {"slo": ["accuracy >= 50%"], "prices": {"input_per_million": 1}}
        settings = {"target.params.semantic_threshold": threshold}
        return {"records": records, "settings": settings, "scenario": scenario}

    summary = summarise(at(1.0, 0, 0), at(0.8, 32, 3))
    advice = (
        "Use semantic_threshold 0.8: 72% faster on average and 80% cheaper than 1.0; "
        "3 of 40 replies gave another question's answer, against none."
    )
    assert summary.recommendations[0].advice == opening_of(summary).headline == advice


def test_the_advice_names_two_prices(summarise, sweep):
    loose, safe = summarise(*sweep(ROWS[:2])).configurations
    for each, share in ((loose, 0.1), (safe, 0)):
        each.metrics |= {"foreign_answer_rate": share, "stale_rate": share}
        each.samples |= {"foreign_answer_rate": 40, "stale_rate": 20}
    risks = ["stale_rate", "foreign_answer_rate"]
    assert advise(loose, safe, [], "latency_ms.mean", risks).endswith(
        "; 4 of 40 replies gave another question's answer, against none; "
        "and 2 of 20 replies to changed questions were stale, against none."
    )


@pytest.mark.parametrize("key", ["optimise", "optimize"])
def test_a_stored_run_takes_another_objective(summarise, sweep, key):
    summarise(*sweep(ROWS[:2], slo=["accuracy >= 10%"]))
    (choice,) = rebuild(RunDirectory(summarise.path), [f"{key}=accuracy"]).recommendations
    assert (choice.name, choice.speed_metric) == ("c1", "accuracy")


@pytest.mark.parametrize(
    ("objective", "hint"),
    [("latency", "Did you mean"), ("requests", "direction"), ("cost_per_1k_right", "prices")],
)
def test_an_objective_that_cannot_be_used_is_refused(summarise, sweep, objective, hint):
    summarise(*sweep(ROWS[:1]))
    with pytest.raises(BadInput, match=hint):
        rebuild(RunDirectory(summarise.path), [f"optimise={objective}"])


def test_a_seed_is_no_setting_to_ship(summarise, sweep):
    first, second = sweep(ROWS[:2], "seed", slo=["accuracy >= 10%"])
    second["scenario"] = second["scenario"] | {"seed": 2}
    assert summarise(first, second).recommendations == []


def test_a_choice_says_when_some_were_not_measured(summarise, sweep):
    rows = sweep(ROWS, slo=["accuracy >= 80%"], require="any")
    rows[1]["trial"] = {"ending": "interrupted"}
    (choice,) = summarise(*rows).recommendations
    assert choice.name == "c2" and "leaves out 1 of 4" in choice.reason


def test_a_ttl_that_changes_only_later_replies_was_not_ignored(summarise, record):
    def lasting(ttl):
        return {
            "records": [record(0, t, answer="1000" if t < 2 + ttl else "2000") for t in range(10)],
            "settings": {"target.params.ttl": ttl},
            "scenario": {"cache": {"update": {"at": 1.4, "call": {"url": "/"}}}},
            "trial": {"updated_at": 1.5},
        }

    items = [{"id": "q0", "query": "Code?", "expected_answer": "1000", "updated_answer": "2000"}]
    warnings = summarise(lasting(1), lasting(5), items=items).warnings
    assert "setting_ignored" not in [warning.code for warning in warnings]


def test_equal_settings_are_a_tie_and_a_warning(summarise, sweep):
    summary = summarise(*sweep([(8, 0.05, 2), (32, 0.05, 2)], slo=["accuracy >= 50%"]))
    assert len(summary.recommendations[0].tied_with) == 1
    assert "setting_ignored" in [warning.code for warning in summary.warnings]
    assert "setting_ignored" not in [warning.code for warning in summarise(*sweep(ROWS)).warnings]


def test_a_swept_threshold_gives_a_risk_curve(summarise, sweep):
    loose, strict = sweep([(0.1, 0.1, 10), (0.9, 0.1, 10)], "target.params.min_confidence")
    for doubtful in strict["records"][:20]:
        doubtful.reply.answer = "FAIL_RESPONSE"
    points = summarise(loose, strict).risk_coverage.points
    assert [(p.threshold, p.coverage, p.risk) for p in points] == [(0.9, 0.5, 0), (0.1, 1, 0.25)]


def test_the_stage_that_grows_with_load_is_named(summarise, record):
    def at(users, queue):
        return {
            "records": [record(0, users, stage_ms={"queue": queue, "generate": 500.0 + users})],
            "settings": {"load.concurrency": users},
            "scenario": {"load": {"concurrency": users}},
        }

    (finding,) = summarise(at(32, 200.0), at(1, 0.0)).findings
    assert "'queue'" in finding.message
