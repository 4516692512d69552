import json
import shutil
import tempfile

import pytest

import bench
from bench.errors import BadInput
from bench.features.rebuild import rebuild
from bench.scoring import pool
from bench.store.directory import RunDirectory
from tests.fixtures.stored_run import ITEMS

COIN = "return random.random() < 0.5"


def accuracy(summary):
    return summary.configurations[0].metrics["accuracy"]


@pytest.fixture
def run(summarise, record, grader):
    """Forty questions, asked twice each, and scored by the toss of a coin."""
    records = [record(n % 40, n / 10) for n in range(80)]
    summarise({"records": records, "scenario": {"scoring": grader.write(COIN)}})
    return summarise.path


def report(path, *overrides, **options):
    return rebuild(RunDirectory(path), overrides, **options)


def test_a_function_sees_each_distinct_reply_once(run, grader):
    assert sorted(grader.calls) == [item["expected_answer"] for item in ITEMS]


def test_report_and_compare_read_the_stored_scores(run, grader):
    assert accuracy(bench.load_run(run).summary) == accuracy(report(run))
    assert bench.compare(run, run).exit_code == 0
    assert len(grader.calls) == 40


def test_rescore_scores_again(run, grader):
    report(run, rescore=True)
    assert len(grader.calls) == 80


def test_a_change_to_the_functions_source_scores_again(run, grader):
    grader.write("return True")
    assert accuracy(report(run)) == 1


def test_stored_scores_stand_when_the_function_is_gone(run, grader):
    before = accuracy(bench.load_run(run).summary)
    grader.remove()
    assert accuracy(report(run)) == before
    with pytest.raises(BadInput, match="cannot import"):
        report(run, rescore=True)


@pytest.mark.parametrize("name", ["001.jsonl", "001.json"])
def test_damaged_scores_are_made_again(run, grader, name):
    file = run / "scores" / name
    file.write_bytes(file.read_bytes()[:100])
    assert report(run).configurations[0].samples["accuracy"] == 80


def test_a_run_whose_scores_cannot_be_written_is_still_compared(run):
    shutil.rmtree(run / "scores")
    (run / "scores").touch()  # permissions would not stop root
    assert bench.compare(run, run).pairs


def test_the_directory_remembers_what_set_changed(run, grader):
    assert report(run, "slo=[accuracy >= 100%]").verdict == "fail"
    assert report(run).verdict == "fail"
    assert len(grader.calls) == 40
    assert report(run, "scoring.scorer=rules").verdict == "pass"
    assert report(run).scorer == "rules"


def golden_file(folder, items):
    path = folder / "mended.jsonl"
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return f"golden={path}"


def test_a_mended_golden_set_pays_only_for_the_changed_item(run, grader, tmp_path):
    report(run, golden_file(tmp_path, [ITEMS[0] | {"expected_answer": "7"}, *ITEMS[1:]]))
    assert grader.calls[40:] == ["1000"]


def test_a_question_that_was_taken_out_is_timed_but_not_scored(run, tmp_path):
    [summary] = report(run, golden_file(tmp_path, ITEMS[1:])).configurations
    assert (summary.metrics["requests"], summary.samples["accuracy"]) == (80, 78)


def test_renumbered_questions_are_refused(run, tmp_path):
    shifted = [item | {"id": f"q{n}"} for n, item in enumerate(ITEMS[1:])]
    with pytest.raises(BadInput, match="had the id 'q1'"):
        report(run, golden_file(tmp_path, shifted))


@pytest.mark.parametrize(
    "override", ["load.rate=5", "slo=[acuracy > 1%]", "scoring.scorer=absent:f", "scoring.x=1"]
)
def test_a_bad_set_changes_nothing(run, override):
    before = (run / "scenario.json").read_bytes()
    with pytest.raises(BadInput):
        report(run, override)
    assert (run / "scenario.json").read_bytes() == before


def test_set_stores_no_secret(run):
    judge = "{url: 'http://127.0.0.1:1', model: m, headers: {Authorization: Bearer opensesame}}"
    report(run, f"scoring.judge={judge}", "scoring.scorer=rules")
    assert "opensesame" not in (run / "scenario.json").read_text()


@pytest.mark.slow
def test_the_scores_are_the_same_on_any_number_of_cores(summarise, record, monkeypatch, tmp_path):
    passages = [f"Fee {n % 9} is {1000 + n % 9}, and is not paid on day {n}." for n in range(47)]
    records = [
        record(
            n % 40,
            n / 50,
            answer=f"It is {1000 + n % 47}, and is paid on day {n % 280}.",
            contexts=(passages[n % 47], passages[n % 9], passages[n % 13]),
        )
        for n in range(600)
    ]
    monkeypatch.setattr(pool, "IN_PROCESS_S", 0)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    files = []
    for cores in (1, 2):
        monkeypatch.setattr(pool, "available_cores", lambda cores=cores: cores)
        summarise({"records": records})
        files.append((summarise.path / "scores/001.jsonl").read_bytes())
    assert files[0] == files[1]
    assert not any(temporary.iterdir())
