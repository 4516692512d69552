import csv
import json


def test_peoples_verdicts_change_the_report(goldbench, tmp_path):
    (tmp_path / "golden.jsonl").write_text(
        '{"id": "sky", "query": "What colour is the sky?", "expected_answer": "blue"}\n'
        '{"id": "sea", "query": "What colour is the sea?", "expected_answer": "azure"}\n'
    )
    (tmp_path / "service.py").write_text("def ask(query):\n    return 'azure'\n")
    (tmp_path / "s.yaml").write_text(
        "golden: golden.jsonl\ntarget: {kind: python, callable: 'service:ask'}\n"
        "load: {passes: 3}\nslo: [accuracy >= 90%]\n"
    )
    assert goldbench("run", "s.yaml", "--out", "run").returncode == 1
    assert goldbench("review", "export", "run", "--out", "sheet.csv").stdout == "sheet.csv\n"
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        marks = [f"{row['key']},right,5\n" for row in csv.DictReader(file)]
    (tmp_path / "sheet.csv").write_text("key,verdict,rating\n" + "".join(marks))

    done = goldbench("review", "import", "run", "sheet.csv")
    assert done.returncode == 0, done.stderr
    assert "overruled the scorer on: sky" in done.stderr
    summary = json.loads((tmp_path / "run/summary.json").read_text(encoding="utf-8"))
    assert summary["configurations"][0]["metrics"]["accuracy"] == 1
    assert (summary["review"]["agreement"], summary["review"]["satisfaction"]) == (0.5, 1)
