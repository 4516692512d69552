import csv

import msgspec
import pytest

from bench.errors import BadInput
from bench.features.review.command import export_review, import_review
from bench.golden.item import Item
from bench.runner.stored_run import StoredRun
from bench.scenario.load import Cache, Update
from bench.scenario.schema import Configuration, Golden, Scenario
from bench.scenario.target import Call, TargetSettings
from bench.scoring.labels import read_reviews
from bench.scoring.people import summarise
from bench.store.directory import Manifest, RunDirectory, StoredConfiguration
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.trial import Span, Trial

ITEMS = [
    *(Item(id=f"q{n}", query=f"Question {n}?", expected_answer=("blue",)) for n in range(40)),
    Item(id="007", query="谁？", expected_answer=None, query_type="unanswerable"),
]
ANSWERS = {"q0": "the colour of the sky", "007": "=HYPERLINK(1)"}


def manifest_of(**settings):
    scenario = Scenario(Golden("golden.jsonl"), TargetSettings("demo"), **settings)
    setup = StoredConfiguration(
        configuration=Configuration("a", {}, scenario, "."), golden="golden.jsonl"
    )
    return Manifest(job="run", started=0, setups=[setup])


@pytest.fixture
def run(tmp_path):
    directory = RunDirectory.create(tmp_path / "run", manifest_of(), {"golden.jsonl": ITEMS})
    trial = Trial(number=1, configuration=0, ending="done")
    directory.save(trial)
    records = [
        *(
            Record(phase="load", item=i.id, reply=Reply(answer=ANSWERS.get(i.id, "blue")))
            for i in ITEMS * 3
        ),
        Record(phase="load", item="q1", reply=Reply(answer="bl", error="truncated")),
        Record(phase="warmup", item="q1", reply=Reply(answer="green")),
    ]
    directory.records_file(trial).write_bytes(msgspec.json.Encoder().encode_lines(records))
    return directory.path


def read(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def review_figures(run):
    return summarise(list(read_reviews(run).values()))


def save(sheet, rows):
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_a_sample_is_seeded_and_holds_the_rare_outcomes(run):
    for name in ("a.csv", "b.csv"):
        assert export_review(run, run / name, 5) == 5
    assert read(run / "a.csv") == read(run / "b.csv")
    assert {"q0", "'007"} < {row["id"] for row in read(run / "a.csv")}
    assert export_review(run, run / "all.xlsx", 1000) == len(ITEMS)


def test_verdicts_come_back_and_override_the_scorer(run):
    sheet = run / "a.csv"
    export_review(run, sheet, 3)
    assert review_figures(run) is None
    marks = {"q0": ("right", 4), "'007": ("wrong", 1)}
    rows = read(sheet)
    for row in rows:
        row["verdict"], row["rating"] = marks.get(row["id"], ("right", 5))
    save(sheet, rows[::-1])
    for _ in range(2):
        import_review(run, sheet)
        found = review_figures(run)
        assert (found.reviewed, found.overridden, found.rated) == (3, 1, 3)
        assert found.agreement == found.satisfaction == 2 / 3
    stored = StoredRun(RunDirectory(run))
    score = next(stored.rows(stored.trials()[0]))[0].score
    assert (score.correct, score.decided_by) == (True, "people")
    assert export_review(run, run / "rest.csv", 1000) == len(ITEMS) - 3


def test_a_bad_sheet_stores_nothing(run):
    sheet = run / "a.csv"
    export_review(run, sheet, 3)
    good = read(sheet)[0] | {"verdict": "right"}
    for other, message in (({"key": "k0"}, "another run"), ({"verdict": "wrong"}, "differently")):
        save(sheet, [good, good | other])
        with pytest.raises(BadInput, match=rf"a\.csv:3: .*{message}"):
            import_review(run, sheet)
    assert review_figures(run) is None


def test_an_empty_sheet_is_refused_and_no_sheet_is_overwritten(run):
    export_review(run, run / "a.xlsx", 3)
    with pytest.raises(BadInput, match="no verdicts"):
        import_review(run, run / "a.xlsx")
    with pytest.raises(BadInput, match="someone's work"):
        export_review(run, run / "a.xlsx", 3)


@pytest.mark.parametrize(("later", "rows"), [({}, 1), ({"repeat": 1}, len(ITEMS) + 1)])
def test_only_a_trial_that_was_started_afresh_is_left_out(run, later, rows):
    directory, trial = RunDirectory(run), Trial(number=2, configuration=0, ending="done", **later)
    directory.save(trial)
    record = Record(phase="load", item="q1", reply=Reply(answer="navy"))
    directory.records_file(trial).write_bytes(msgspec.json.encode(record) + b"\n")
    assert export_review(run, run / "a.csv", 99) == rows
    assert "navy" in [row["answer"] for row in read(run / "a.csv")]


def test_a_reply_after_the_data_changed_is_shown_with_the_new_expected_answer(tmp_path):
    item = Item(id="q", query="Colour?", expected_answer=("blue",), updated_answer=("red",))
    manifest = manifest_of(cache=Cache(update=Update(at=4, call=Call(url="/update"))))
    directory = RunDirectory.create(tmp_path / "changed", manifest, {"golden.jsonl": [item]})
    directory.save(trial := Trial(number=1, configuration=0, spans=[Span(start=0)], updated_at=5))
    replies = [Reply(sent=1, answer="blue"), Reply(sent=6, end=7, answer="red")]
    records = [Record(phase="load", item="q", reply=reply) for reply in replies]
    directory.records_file(trial).write_bytes(msgspec.json.Encoder().encode_lines(records))
    export_review(directory.path, tmp_path / "a.csv")
    rows = {(row["expected"], row["answer"]) for row in read(tmp_path / "a.csv")}
    assert rows == {("blue", "blue"), ("red", "red")}
