import json

import pytest

import bench


def write_answers(project, *rows):
    (project.folder / "answers.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))


def test_score_takes_answers_by_id_or_query(project, goldbench):
    write_answers(
        project,
        {"id": "q1", "answer": "NOPE"},
        {"query": " Code  4? ", "answer": 400, "contexts": ["Code 4 is 400."], "other": 1},
        {"id": "q5", "answer": "It is 5000."},
        {"id": "q2", "answer": ""},
    )
    flags = "--json", "--items", "items.jsonl", "--set", "scoring.refusal_markers=NOPE"
    done = goldbench("score", "golden.jsonl", "answers.jsonl", *flags)
    printed = json.loads(done.stdout)
    assert printed["confusion"] == {"tp": 2, "fp": 0, "tn": 2, "fn": 0}
    assert printed["metrics"]["accuracy"] == 0.5 and printed["intervals"]["accuracy"][0] < 0.5
    items = [json.loads(line) for line in (project.folder / "items.jsonl").read_text().splitlines()]
    assert [(item["id"], item["refused"], item["correct"]) for item in items] == [
        ("q1", True, True),
        ("q4", False, True),
        ("q5", False, False),
        ("q2", True, False),
    ]
    assert items[1]["groundedness"] == 1 and all(item["reason"] for item in items)
    assert "5 of 9 questions have no answer" in done.stderr


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "q99", "answer": "x"}, "no item with the id 'q99'"),
        ({"query": "Eh?", "answer": "x"}, "no item has this query"),
        ({"id": "q1", "anwser": "x"}, "`answer` is missing"),
        ({"id": "q1", "query": "Code 2?", "answer": "x"}, "the query is that of item .q2."),
        ({"id": "q1", "answer": "x", "confidence": "high"}, "confidence"),
    ],
)
def test_a_bad_answer_is_named_by_line(project, row, message):
    write_answers(project, {"id": "q1", "answer": "x"}, row)
    with pytest.raises(bench.BadInput, match=f"answers.jsonl:2: .*{message}"):
        bench.score(project.folder / "golden.jsonl", project.folder / "answers.jsonl")


def test_score_from_rows_in_chinese():
    golden = [{"id": n, "query": "产品保修期多久？", "expected_answer": "2 年"} for n in "ab"]
    answers = [{"id": "a", "answer": "保修2年"}, {"id": "b", "answer": "保修 12 年"}]
    assert [item.correct for item in bench.score(golden, answers).items] == [True, False]


def test_run_load_and_compare(project):
    scenario = project.scenario(slo=["accuracy >= 90%"])
    run = bench.run(scenario, out=project.out, overrides={"load.passes": 2, "name": "a: b"})
    assert run.passed and run.summary.scenario == "a: b" and len(list(run.records())) == 18
    assert bench.load_run(project.out) == run
    assert bench.compare(run, project.out).verdict == "pass"


async def test_in_a_notebook_run_points_to_its_twin(project, capsys):
    with pytest.raises(bench.BadInput, match="run_async"):
        bench.run(project.scenario())
    assert (await bench.run_async(project.scenario(), out=project.out, progress=False)).passed
    assert capsys.readouterr().err == ""


def test_answers_may_be_one_json_array(project):
    golden, answers = project.folder / "golden.jsonl", project.folder / "answers.json"
    answers.write_text('[\n{"id": "q4", "answer": "400"},\n{"id": "q5", "answer": ""}\n]')
    scores = bench.score(golden, answers)
    assert [item.correct for item in scores.items] == [True, False]
    assert "failed_answers" in [warning.code for warning in scores.warnings]
    answers.write_text('[\n{"id": "q4", "answer": "400"},\n{"id": "q5"}\n]')
    with pytest.raises(bench.BadInput, match=r"answers.json:3: `answer` is missing"):
        bench.score(golden, answers)
