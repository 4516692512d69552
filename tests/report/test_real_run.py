import csv
import json
from xml.etree import ElementTree

import pytest
from aiohttp import web

from tests.report.samples import CHINESE

pytestmark = pytest.mark.slow


def test_every_output_of_a_real_run_tells_the_same_story(goldbench, serve, tmp_path):
    async def answer(request):
        return web.json_response({"answer": "=1+1 <script>alert(1)</script>\x1b[2J 保修 2 年"})

    items = [
        {"query": CHINESE, "expected_answer": "2 年"},
        {"query": "Who won?", "expected_answer": None},
    ]
    (tmp_path / "golden.jsonl").write_text("\n".join(map(json.dumps, items)))
    target = {
        "kind": "http",
        "url": serve(answer),
        "body": {"q": "{{query}}"},
        "reply": {"answer": "answer"},
    }
    scenario = {"golden": "golden.jsonl", "target": target, "slo": ["hallucination_rate <= 5%"]}
    (tmp_path / "gate.yaml").write_text(json.dumps(scenario))

    done = goldbench("run", "gate.yaml", "--out", "run")

    def read(name):
        return (tmp_path / "run" / name).read_text(encoding="utf-8-sig")

    assert done.returncode == 1, done.stderr
    for text in (done.stdout, read("summary.md"), read("report.html")):
        assert "failed (50.0%)" in text
        assert "\x1b" not in text
    assert "&lt;script&gt;alert(1)" in read("report.html")
    cases = ElementTree.fromstring(read("junit.xml")).iterfind(".//testcase[failure]")
    assert [case.get("name") for case in cases] == ["verdict", "hallucination_rate <= 5%"]
    [row] = csv.DictReader(read("summary.csv").splitlines())
    assert (row["verdict"], row["hallucination_rate"]) == ("fail", "0.5")
    requests = list(csv.DictReader(read("requests.csv").splitlines()))
    assert {r["query"]: r["correct"] for r in requests} == {CHINESE: "True", "Who won?": "False"}
    assert all(r["answer"].startswith("'=1+1") for r in requests)
