import json

import pytest

from bench.errors import BadInput
from bench.features.authoring.lint import check_golden
from bench.golden.corpus import Document
from bench.golden.read import read_golden

CORPUS = [
    Document("warranty", "Warranty", "The warranty lasts 2 years."),
    Document("退货#1", "退货", "退货期限是30天。"),
]


def ask(query, answer, **more):
    return {"query": query, "expected_answer": answer, **more}


def test_findings_come_by_line(saved):
    rows = [
        ask("How long is the warranty?", "2 years", source="warranty#1"),
        ask("how long is the  warranty", ["two years", "2 years"]),
        ask("How long is the warranty?", None),
        ask("退货期限？", "30天", source="退货"),
        ask("Returns?", "30 days", source="returns"),
        ask("Battery?", "12 years", source="warranty"),
        ask("Why?", "word " * 13),
        ask("为什么？", "字" * 25),
        ask("Is there one?", "yes", source="warranty"),
        ask(
            "Turn on?", "menu", near_misses=[ask("Turn off?", "menu"), ask("Battery?", "12 years")]
        ),
        ask("1+1?", "2", paraphrases=["Returns?"]),
        ask("11?", None, key_points=["a"]),
    ]
    findings = check_golden(read_golden(saved("g.jsonl", rows)), CORPUS).findings
    assert [(finding.line, finding.code) for finding in findings] == [
        (2, "duplicate"),
        (3, "conflict"),
        (5, "unknown-source"),
        (6, "answer-not-in-source"),
        (7, "long-answer"),
        (8, "long-answer"),
        (10, "near-miss"),
        (11, "conflict"),
        (12, "refusal-with-key-points"),
        (None, "few-refusals"),
    ]
    assert "Add 3 " in findings[-1].message


def balanced(labels):
    rows = [ask(f"q{n}", "x", query_type=label) for n, label in enumerate(labels)]
    return rows + [ask(f"r{n}", None) for n in range(len(labels) // 2)]


def test_a_sound_set_has_no_findings_and_its_intervals_are_wilsons(saved):
    checkup = check_golden(read_golden(saved("g.jsonl", balanced(["a", "b"] * 50))))
    assert checkup.findings == []
    [faithfulness] = [width for width in checkup.widths if width.metric == "faithfulness"]
    assert faithfulness.interval == pytest.approx((0.8256, 0.9448), abs=1e-4)


def test_query_types(saved):
    rows = balanced(["single_hop"] * 18 + ["multi_hop", "Single hop"])
    findings = check_golden(read_golden(saved("g.jsonl", rows))).findings
    assert [finding.code for finding in findings] == ["type-spelling", "lopsided", "small-types"]
    assert findings[0].line == 20


def test_exit_codes_and_output(saved, golden_command):
    warned = saved("a.csv", "q,answer\n\x1b[2Ja,1\n\x1b[2Ja,1\n")
    result = golden_command("check", warned)
    assert result.exit_code == 0
    assert "a.csv:3: warning" in result.stdout
    assert "\\x1b[2J" in result.stdout
    assert golden_command("check", warned, "--strict").exit_code == 1
    result = golden_command("check", saved("b.csv", "q,answer\na,1\na,2\n"), "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["findings"][0]["code"] == "conflict"


def test_convert_through_the_real_program(saved, goldbench, tmp_path):
    saved(
        "g.csv", "编号;Frage;答案;部门\n1;产品保修多久？;两年;售后\n2;食堂几点开门？;;行政\n", "gbk"
    )
    refused = goldbench("golden", "convert", "g.csv", "g.jsonl")
    assert refused.returncode == 2
    assert "--column query=" in refused.stderr
    done = goldbench("golden", "convert", "g.csv", "g.jsonl", "--column", "query=Frage")
    assert done.stdout == "Wrote g.jsonl: 2 items: 1 to refuse\n"
    assert (tmp_path / "g.jsonl").read_text(encoding="utf-8").splitlines() == [
        '{"id": "1", "query": "产品保修多久？", "expected_answer": "两年", "部门": "售后"}',
        '{"id": "2", "query": "食堂几点开门？", "expected_answer": null, "部门": "行政"}',
    ]


def test_convert_never_overwrites(saved, golden_command):
    mine = saved("mine.jsonl", "keep")
    with pytest.raises(BadInput, match="never overwritten"):
        golden_command("convert", saved("g.csv", "q\na\n"), mine)
    assert mine.read_text() == "keep"


def test_documents_that_were_left_out_are_counted(saved, golden_command):
    corpus = saved("docs/a.md", "It lasts 2 years.").parent
    saved("docs/hr/leave.PDF", b"%PDF")
    saved("docs/logo.png", b"PNG")
    golden = saved("set.jsonl", [{"query": "How long?", "expected_answer": "2 years"}])
    assert "(1, such as hr/leave.PDF)" in golden_command("check", golden, "--corpus", corpus).stderr
