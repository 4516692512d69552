import csv
import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from bench.features.compare.render import comparison_files
from bench.golden.item import Item
from bench.report.csv import RequestSheet
from bench.report.junit import render_junit
from bench.runner.write_report import render_files
from bench.scoring.scored import Scored
from bench.store.details import Details, Results
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Score
from tests.report import samples
from tests.report.samples import CHINESE, HOSTILE, configuration, results, summary


def table(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def requests(*rows):
    out = io.StringIO(newline="")
    sheet = RequestSheet(out)
    for name, record, item, score in rows:
        sheet.write(name, [Scored(record=record, item=item, score=score)])
    return table(out.getvalue())


def junit(run):
    root = ElementTree.fromstring(render_junit(run))
    cases = [(case.get("name"), case[0].tag) for case in root.iter("testcase")]
    for counter, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        counted = sum(int(suite.get(counter)) for suite in root)
        assert counted == sum(outcome == tag for _, outcome in cases)
    return cases


def test_junit_has_a_case_for_each_slo_of_each_configuration():
    both = [configuration({"seed": 1}), configuration({"seed": 2}, latency=900)]
    slo = "latency_ms.p95 <= 800"
    failed = junit(summary(both, verdict="fail"))
    assert failed == [("verdict", "failure"), (slo, "system-out"), (slo, "failure")]
    tuned = junit(summary(both, require="any"))
    assert tuned == [("verdict", "system-out"), (slo, "system-out"), (slo, "skipped")]


@pytest.mark.parametrize("configurations", [[], [configuration()], [samples.saturated()]])
def test_an_invalid_run_is_never_green(configurations):
    assert ("verdict", "error") in junit(summary(configurations, verdict="invalid"))


def test_junit_has_only_the_attributes_that_the_jenkins_schema_allows():
    counts = {"name", "tests", "failures", "errors", "time"}
    allowed = {
        "testsuites": counts,
        "testsuite": counts | {"skipped", "timestamp"},
        "testcase": {"name", "classname", "time"},
        "skipped": {"message"},
        "system-out": set(),
    }
    both = [configuration({"seed": 1}), configuration({"seed": 2}, latency=900)]
    root = ElementTree.fromstring(render_junit(summary(both, require="any")))
    assert {element.tag: set(element.attrib) for element in root.iter()} == allowed


def test_junit_times_add_up_to_the_counted_load():
    root = ElementTree.fromstring(render_junit(summary([configuration(seconds=1234.56789)] * 2)))
    assert root.get("time") == "2469.136"
    assert [case.get("time") for case in root.iter("testcase")] == ["0.000", *["1234.568"] * 2]


def test_junit_stays_well_formed_with_any_text():
    assert len(junit(samples.everything(HOSTILE + "\ufffe]]>").summary)) == 7


def test_the_summary_sheet_keeps_full_precision_and_leaves_the_unmeasured_empty():
    one = configuration({"load.concurrency": 8, "target.model": "=1+1"}, metrics={"qps": None})
    [row] = table(render_files(results([one]))["summary.csv"])
    assert float(row["coverage"]) == 82 / 120
    assert (row["qps"], row["coverage.low"], row["coverage.high"]) == ("", "0.6", "0.76")
    assert (row["load.concurrency"], row["target.model"]) == ("8", "'=1+1")


def test_a_request_is_timed_from_when_it_was_due_and_a_failed_one_is_not_timed():
    item = Item(id="w1", query=CHINESE, expected_answer=("2 年", "两年"))
    reply = Reply(sent=1.25, first_text=1.5, end=2.0, answer='保修 "2 年",\n含配件')
    score = Score(refused=False, correct=True, reason="matches")
    failed = Reply(sent=3, first_text=3.1, end=3.2, error="truncated")
    good, bad = requests(
        ("a", Record(phase="load", item="w1", due=1.0, reply=reply), item, score),
        ("a", Record(phase="load", query="hello", reply=failed), None, None),
    )
    times = ["send_lag_ms", "ttft_ms", "latency_ms"]
    assert [float(good[name]) for name in times] == [250, 500, 1000]
    assert (good["query"], good["answer"], good["correct"]) == (CHINESE, reply.answer, "True")
    assert [bad[name] for name in [*times, "correct"]] == [""] * 4
    assert (bad["query"], bad["error"], bad["trace_id"]) == ("hello", "truncated", "")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(1)", "\t=1", " \n=1", "＝1+1"])
def test_no_cell_runs_as_a_formula(text):
    item = Item(id=text, query=text, query_type=text, expected_answer=(text,))
    reply = Reply(answer=text, detail=text, context_ids=(text,), trace_id=text)
    score = Score(refused=False, correct=False, reason=text)
    [row] = requests((text, Record(phase="load", item=text, reply=reply), item, score))
    assert text not in row.values()
    assert list(row.values()).count("'" + text) == 10


def test_markdown_shows_outside_text_as_text():
    text = HOSTILE + " **b** _i_ [a](http://a.test) ![i](x) @someone #12 \\| &lt;\n# h"
    pages = [
        render_files(samples.everything(text))["summary.md"],
        comparison_files(samples.comparison(text))["compare.md"],
    ]
    for page in pages:
        html = MarkdownIt("commonmark").enable("table").render(page)
        assert "&lt;script&gt;" in html
        assert "<table>" in html
        for markup in ("<script", "<img", "<a ", "<em>", "<strong>b<", "<h1", "@someone", "#12"):
            assert markup not in html


def test_a_run_that_measured_nothing_still_has_every_file():
    empty = replace(configuration(), metrics={}, intervals={}, confusion=None, verdict="invalid")
    for run in (
        Results(summary([], verdict="invalid"), []),
        Results(summary([empty], verdict="invalid"), [Details()]),
    ):
        files = render_files(run)
        assert len(files) == 5
        assert "INVALID" in files["report.html"]
        assert "<svg" not in files["report.html"]


@pytest.mark.slow
def test_a_long_run_of_a_big_matrix_with_long_replies_stays_small():
    long = (CHINESE + '"') * 500
    seed = samples.everything(long)
    one = seed.summary.configurations[0]
    one.false_hits *= 200
    one.degradation.flips *= 200
    configurations = [
        replace(one, name=str(n), settings={"load.concurrency": n % 20 + 1, "seed": n // 20})
        for n in range(300)
    ]
    details = [samples.details(long, seconds=20_000, failures=2000), *[seed.details[0]] * 299]
    details[19], details[0] = details[0], details[19]  # among those with a close-up
    files = render_files(Results(summary(configurations), details))
    assert len(files["report.html"].encode()) < 10_000_000
    assert "Each point is the worst of 84 seconds." in files["report.html"]
    assert "requests.csv has all" in files["report.html"]
    assert len(files["summary.md"]) < 65_536
    assert len(table(files["summary.csv"])) == 300


def test_a_pass_with_nothing_recommended_opens_on_the_configuration_that_failed():
    both = [configuration({"load.rate": 1}), configuration({"load.rate": 2}, latency=900)]
    assert '"c2" selected' in render_files(results(both, require="any"))["report.html"]
