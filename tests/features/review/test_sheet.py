import csv
import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from bench.errors import BadInput
from bench.features.review.sheet import MAX_CELL, filled_rows, sheet_bytes
from bench.golden.item import Item
from bench.store.reply import Reply

RISKY = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1+1", "007", "1/2", "1e5"]


def sheet(answers, suffix):
    item = Item(id="a", query="保修期多久？", expected_answer=("2 年",))
    return sheet_bytes([("k1", item, Reply(answer=answer)) for answer in answers], suffix)


def test_cells_stay_text_in_a_workbook():
    answers = [*RISKY, "{=1+1}", "https://example.com", "<r><t>x</r>", "x" * 40_000]
    data = sheet(answers, ".xlsx")
    _, *rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(data))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[2].rstrip() for row in rows[:-1]] == answers[:-1]
    assert rows[-1][2] == "x" * MAX_CELL + " (cut short)"
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").replace(
        b"<formula1>", b""
    )


def test_cells_stay_text_in_csv():
    rows = csv.DictReader(io.StringIO(sheet([*RISKY, "fine"], ".csv").decode("utf-8-sig")))
    assert [row["answer"] for row in rows] == [*(f"'{text}" for text in RISKY), "fine"]


@pytest.mark.parametrize(
    ("encoding", "separator"),
    [("utf-8-sig", ","), ("utf-8", ";"), ("utf-16", "\t"), ("gb18030", ",")],
)
def test_a_sheet_is_read_however_it_was_saved(tmp_path, encoding, separator):
    rows = [
        ["Rating", "answer", "Key", "Verdict", "note"],
        ["5", "保修期是两年，\n从购买之日算起。", "k1", " Right ", "回答得很清楚"],
        ["４", "退款期限是三十天。", "k2", "错", ""],
        ["", "没有找到相关的资料。", "k3", "", ""],
        ["2.0", "请咨询人工客服。", "k4", "FALSE", ""],
    ]
    with (tmp_path / "s.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [(r.key, r.verdict, r.rating, r.note) for r in filled_rows(tmp_path / "s.csv")] == [
        ("k1", "right", 5, "回答得很清楚"),
        ("k2", "wrong", 4, ""),
        ("k4", "wrong", 2, ""),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("key,verdict,rating\nk1,right,\nk2,maybe,\n", r"s\.csv:3: the verdict 'maybe'"),
        ("key,verdict,rating\nk1,,6\n", r"s\.csv:2: the rating '6'"),
        ("key,verdict,rating\nk1,,4.5\n", r"s\.csv:2: the rating '4\.5'"),
        ("question,verdict\nWhy?,right\n", "needs the column 'key'"),
    ],
)
def test_a_bad_cell_is_named_by_line(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(BadInput, match=message):
        list(filled_rows(tmp_path / "s.csv"))


def test_a_garbled_verdict_names_the_encoding_as_a_cause(tmp_path):
    (tmp_path / "a.csv").write_text("key,verdict\nk1,´í\n", encoding="utf-8")
    with pytest.raises(BadInput, match="CSV UTF-8"):
        list(filled_rows(tmp_path / "a.csv"))
