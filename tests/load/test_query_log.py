import json
from datetime import datetime
from itertools import pairwise

import pytest

from bench.errors import BadInput
from bench.golden.lookup import match_items
from bench.golden.read import parse_items
from bench.load.query_log import read_log
from bench.scenario.load import LogColumns, Replay


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0", "10"),
        ("1772355600000", "1772355610000"),
        ("46082.375", "46082.37511574"),
        ("46082,375", "46082,37512"),
        ("2026/03/01 09:00:00", "2026/3/1 9:00:10"),
        ("28/02/2026 23:59:55", "01/03/2026 00:00:05"),
        ("2/28/2026 11:59:55 PM", "3/1/2026 12:00:05 AM"),
        ("01.03.2026 23:59:55", "02.03.2026 00:00:05"),
        ("2026年3月1日 上午11:59:55", "2026年3月1日 下午12:00:05"),
        ("Mar 1, 2026 @ 09:00:00.000", "Mar 1, 2026 @ 09:00:10.000"),
        ("01/Mar/2026:09:00:00 +0000", "01/Mar/2026:17:00:10 +0800"),
        ("2026-03-01 09:00:00 CST", "2026-03-01 09:00:10 CST"),
        ("9:00:00", "9:00:10"),
    ],
)
def test_times_as_they_are_exported(saved, first, second):
    log = read_log(str(saved("log.tsv", f"time\tquery\n{second}\tb\n{first}\ta\n")))
    assert (log.offsets, log.queries) == ([0, 10], ["a", "b"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", "sep=;\nExport;\nCreated At;User message\n0;a\n10;b\n"),
        ("log.csv", "Date,Time,Question\n2026-03-01,23:59:55,a\n2026-03-02,00:00:05,b\n"),
        ("log.csv", "offset,q\n46082,a\n46092,b\n"),
        ("log.json", '{"hits": [{"ts": 0, "input": "a"}, {"ts": 10, "input": "b"}]}'),
        ("log.yaml", "- {at: 0, query: a}\n- {Time: 10, question: b}\n"),
    ],
)
def test_layouts_as_they_are_exported(saved, name, text):
    log = read_log(str(saved(name, text)))
    assert (log.offsets, log.queries) == ([0, 10], ["a", "b"])


def test_date_cells(workbook):
    def fill(book, sheet):
        shape = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        sheet.write_datetime("A2", datetime(2026, 3, 1), shape)
        sheet.write_datetime("A3", datetime(2026, 3, 1, 0, 0, 10), shape)

    path = workbook(fill, Log=[["时间", "问题"], [None, "a"], [None, "b"]])
    assert read_log(str(path)).offsets == [0, 10]


def test_named_columns(saved):
    rows = [{"Wann": at, "body": {"chat": [{"role": "user", "content": "a"}]}} for at in (0, 1)]
    path = str(saved("log.json", json.dumps(rows)))
    assert read_log(Replay(path, LogColumns("wann", "body.chat"))).queries == ["a", "a"]
    with pytest.raises(BadInput, match=r"no time among the columns 'Wann', 'body'.*columns:"):
        read_log(path)


def test_empty_rows_are_counted(saved):
    log = read_log(str(saved("log.csv", "time,query\n0,a\n  \n1,\n,\n2,b\n")))
    assert log.notes[-1] == "Skipped 3 empty rows."


@pytest.mark.parametrize(("time", "step"), [("2026-03-01 09:00:0{}", 1), ("2026-03-01 09:0{}", 60)])
def test_queries_that_share_a_rounded_time_are_spread_across_it(saved, time, step):
    rows = "".join(f"{time.format(number // 100)},{number}\n" for number in range(300))
    log = read_log(str(saved("log.csv", f"time,query\n{rows}")))
    gaps = [later - earlier for earlier, later in pairwise(log.offsets)]
    assert log.queries == [str(number) for number in range(300)]
    assert 0 < min(gaps) < max(gaps) < step / 10
    assert log.offsets[-1] == pytest.approx(3 * step, rel=0.02)


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("1", "", "no 'time'"),
        ("1", "noon", "cannot read the time"),
        ("1", "2026-03-01", "one form"),
        ("1", "20260301090000", "no Unix time"),
        ("1", "nan", "no Unix time"),
        ("1772355600", "1.77236E+12", "lost its last digits"),
        ("01/03/2026 9:00", "02/03/2026 9:00", "day or its month first"),
    ],
)
def test_a_bad_time_is_named(saved, first, second, words):
    with pytest.raises(BadInput, match=f"log.csv:3: .*{words}"):
        read_log(str(saved("log.csv", f"time,query\n{first},a\n{second},b\n")))


def test_a_logged_query_finds_its_item_however_it_was_typed():
    miss = {"id": "off", "query": "Turn it off?"}
    items = parse_items(
        [
            {
                "id": "on",
                "query": "Turn it on?",
                "paraphrases": "怎么开机？",
                "near_misses": [miss],
            },
            {"id": "c1", "query": "Hello", "conversation": "c"},
            {"id": "c2", "query": "And then?", "conversation": "c"},
        ]
    )
    found = match_items(["turn  it ON", "怎么 开机", "TURN IT OFF!", "And then?", "Turn it"], items)
    assert [item and item.id for item in found.values()] == ["on", "on", "off", None, None]


def test_a_long_log_keeps_a_query_that_is_inside_another_field(tmp_path):
    rows = ({"ts": n, "request": {"text": f"q{n}"}, "reply": "unused"} for n in range(300))
    (path := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    log = read_log(Replay(str(path), columns=LogColumns(query="request.text")))
    assert log.queries == [f"q{n}" for n in range(300)]
