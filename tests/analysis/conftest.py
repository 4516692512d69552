import msgspec
import pytest

from bench.golden.read import parse_items
from bench.jobs.rescore import rescore
from bench.records.directory import Manifest, RunDirectory, Setup
from bench.records.record import Record
from bench.records.reply import Reply
from bench.records.trial import Span, Trial
from bench.scenario.schema import Configuration, Scenario

ITEMS = [
    {"id": f"q{n}", "query": f"What is code {n}?", "expected_answer": f"{1000 + n}"}
    for n in range(40)
]


@pytest.fixture
def record():
    """A record of question n; right, unless the reply says otherwise."""

    def make(n, sent=0.0, took=0.1, *, phase="load", user=0, due=None, primed=None, **reply):
        end = sent + took
        fields = {"answer": f"{1000 + n}", "first_text": end, "first_answer": end} | reply
        return Record(
            phase=phase,
            item=f"q{n}",
            user=user if due is None else None,
            due=due,
            primed=primed,
            reply=Reply(sent=sent, end=end, **fields),
        )

    return make


@pytest.fixture
def summarise(tmp_path_factory):
    """Stores made-up records as a run, a dict for each configuration, and summarises it."""

    def store(*configurations, items=ITEMS):
        setups = []
        for number, each in enumerate(configurations):
            fields = {
                "golden": {"path": "g"},
                "target": {"kind": "http"},
                "cache": {"mode": "none"},
            }
            scenario = msgspec.convert(fields | each.get("scenario", {}), Scenario)
            configuration = Configuration(f"c{number}", each.get("settings", {}), scenario, ".")
            setups.append(Setup(configuration=configuration, golden="golden.jsonl"))
        directory = RunDirectory.create(
            tmp_path_factory.mktemp("run"),
            Manifest(job="run", started=0, setups=setups),
            {"golden.jsonl": parse_items(items)},
        )
        for number, each in enumerate(configurations):
            fields = {"spans": [Span(start=0, end=10)], "ending": "done"} | each.get("trial", {})
            directory.save(trial := Trial(number=number + 1, configuration=number, **fields))
            lines = msgspec.json.Encoder().encode_lines(each["records"])
            directory.records_file(trial).write_bytes(lines)
        store.path = directory.path
        return rescore(directory)

    return store


@pytest.fixture
def one(summarise):
    def summary(records, items=ITEMS, trial=None, **scenario):
        given = {"records": records, "scenario": scenario, "trial": trial or {}}
        return summarise(given, items=items).configurations[0]

    return summary
