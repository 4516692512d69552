"""People's verdicts correct the rates, last between runs, and leave a comparison fair."""

import csv

import pytest
from pytest import approx

import bench
from bench.errors import BadInput
from bench.features.rebuild import rebuild
from bench.features.review.command import export_review, import_review
from bench.golden.read import parse_items
from bench.scoring.labels import Label, add_labels, key_of
from bench.store.directory import RunDirectory
from tests.fixtures.stored_run import ITEMS

pytestmark = pytest.mark.slow


@pytest.fixture
def run(summarise, record):
    """400 distinct replies: 30% that the rules accept, 50% more that are right, and 20% wrong."""

    def store(tag="x", wordings=None, **scoring):
        wordings = wordings or ["right {}"] * 3 + ["right"] * 5 + ["no"] * 2
        answers = (f"{wordings[n // 40].format(1000 + n % 40)} ({tag}{n})" for n in range(400))
        records = [record(n % 40, n / 400, answer=answer) for n, answer in enumerate(answers)]
        summarise({"records": records, "scenario": {"scoring": scoring}})
        return summarise.path

    return store


def review(run, size, leave_out=0, name="sheet.csv"):
    export_review(run, sheet := run / name, size)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[leave_out:]
    lines = [f"{row['key']},{'right' if 'right' in row['answer'] else 'wrong'}" for row in rows]
    sheet.write_text("\n".join(["key,verdict", *lines]))
    assert import_review(run, sheet).unanswered == leave_out
    return rebuild(RunDirectory(run)).configurations[0]


def test_a_whole_sheet_corrects_the_rates(run):
    summary = review(run(), 100)
    assert summary.metrics["accuracy"] == approx(0.8, abs=0.08)
    assert summary.corrections["accuracy"].by == "people"


def test_two_whole_sheets_are_one_sample(run):
    path = run()
    assert review(path, 20).corrections["accuracy"].uncorrected is None
    assert review(path, 80, name="more.csv").metrics["accuracy"] == approx(0.8, abs=0.08)


def test_a_sheet_with_gaps_only_overrides(run):
    summary = review(run(), 100, leave_out=1)
    assert 0.3 < summary.metrics["accuracy"] < 0.5
    assert summary.corrections == {}


def test_labels_last_between_runs_and_there_only_override(run, tmp_path):
    labels = str(tmp_path / "new/labels.jsonl")
    first = review(run(labels=labels), 100)
    [second] = bench.load_run(run(labels=labels)).summary.configurations
    assert second.metrics["accuracy"] == first.corrections["accuracy"].uncorrected


def test_a_damaged_file_of_labels_is_named_with_its_line(run, tmp_path):
    (tmp_path / "labels.jsonl").write_text('\n{"key": "k1"}\n')
    with pytest.raises(BadInput, match=r"labels\.jsonl:2"):
        run(labels=str(tmp_path / "labels.jsonl"))


@pytest.mark.parametrize("tag", ["x", "worded anew "])
def test_a_reviewed_run_is_a_fair_baseline(run, tag):
    review(base := run(), 400)
    assert bench.compare(base, run(tag)).pairs[0].metrics["accuracy"].difference == 0


def test_a_fall_that_only_a_sampled_function_sees_is_a_regression(run, grader):
    scoring = grader.write("return 'right' in reply.answer") | {"sample": 80}
    base = run(**scoring)
    same, worse = run("y", **scoring), run("y", ["right {}"] * 3 + ["no"] * 7, **scoring)
    assert not bench.compare(base, same).pairs[0].metrics["accuracy"].regression
    assert bench.compare(base, worse).pairs[0].metrics["accuracy"].regression


def test_chosen_labels_do_not_stand_for_the_replies_without_one(
    summarise, record, grader, tmp_path
):
    """People overturn the function on half of the replies. The other half are still wrong."""
    records = [record(n % 40, n / 400, answer=f"no (x{n})") for n in range(400)]
    items, labels = parse_items(ITEMS), str(tmp_path / "labels.jsonl")
    chosen = [(items[n % 40], records[n].reply.answer) for n in range(200)]
    add_labels(
        labels, [Label(key=key_of(*each), id=each[0].id, verdict="right") for each in chosen]
    )
    scoring = grader.write("return False") | {"sample": 100, "labels": labels}
    [summary] = summarise({"records": records, "scenario": {"scoring": scoring}}).configurations
    assert summary.metrics["accuracy"] == 0.5
