from datetime import date, time

import pytest
from msgspec import UNSET

from bench.errors import BadInput
from bench.golden.read import parse_items, read_golden

CLEAN = [("How long, at most?", ("2 years",)), ("Canteen?", None)]


def pairs(path, **options):
    return [(item.query, item.expected_answer) for item in read_golden(path, **options).items]


@pytest.mark.parametrize(
    "text",
    [
        'question,answer\r\n"How long, at most?",2 years\r\nCanteen?,\r\n',
        'question,answer\r"How long, at most?",2 years\rCanteen?',
        "Question;Ground Truth\nHow long, at most?;2 years\nCanteen?;\n",
        " USER_INPUT \tReference\nHow long, at most?\t2 years\nCanteen?\t\n",
        "sep=;\n问题（必填）;标准答案\nHow long, at most?;2 years\nCanteen?;\n",
        'Questions,,\nMarch,,\n,,\n,q,truth\n,"How long, at most?",2 years\n,,\n,Canteen?,\n',
        'q, expectedAnswer,\n"How long, at most?" , "2 years",\nCanteen?, ,\n',
        'q,answer\n"How long, at most?",2 years\nq,answer\n# a note\nCanteen?,\nTotal,2\n',
        '```csv\nq,answer\n"How long, at most?",2 years\nCanteen?,\n```\n',
        'q,answer,ground_truth\n"How long, at most?",a year,2 years\nCanteen?,at noon,\n',
    ],
)
def test_a_table_as_people_save_it(saved, text):
    assert pairs(saved("g.csv", text)) == CLEAN


def test_a_csv_is_the_same_set_as_its_jsonl_twin(saved):
    text = (
        "\ufeffquery,expected_answer,source\r\n"
        '"two\r\nlines","[""a"",""b""]",x|y\r\n'
        "b,FALSE,\"['x' 'y']\"\r\nc,None,\r\nd,007,\r\ne,,\r\n"
        'f,"[0, 1]",\r\n"Net" means what?,"after ""tax""",\r\n'
    )
    golden = read_golden(saved("g.csv", text))
    assert golden.items == parse_items(
        [
            {"query": "two\nlines", "expected_answer": ["a", "b"], "source": ["x", "y"]},
            {"query": "b", "expected_answer": "FALSE", "source": ["x", "y"]},
            {"query": "c", "expected_answer": "None"},
            {"query": "d", "expected_answer": "007"},
            {"query": "e", "expected_answer": None},
            {"query": "f", "expected_answer": "[0, 1]"},
            {"query": '"Net" means what?', "expected_answer": 'after "tax"'},
        ]
    )
    notes = "\n".join(golden.notes)
    assert "'None' are kept as real answers" in notes
    assert "'FALSE' are kept as real answers" in notes
    assert "taken as questions to refuse (1, on line 7)" in notes


def test_a_bare_list_of_questions_keeps_its_commas(saved):
    assert read_golden(saved("g.csv", "question\nIf so, why?\n")).items[0].query == "If so, why?"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q,answer\na,b\nIf so, why?,c\n", ":3: this row has 3 cells"),
        ('q,answer\na,b\n"c,d\ne,f\n', ":3: a quote opens"),
        ('q,answer\n"c,d\ne,f\n"g",h\n', ":2: a quote opens"),
        ("q,answer\n,b\n", ":2: this item has no query"),
        ("q,answer,answer\na,b,c\n", "two columns are named 'answer'"),
        ("q,reference,ground_truth\na,b,c\n", "--column expected_answer=reference"),
        ("Frage;Antwort\nWo?;A\n", "'Frage', 'Antwort'.*--column query=NAME"),
        ("Where?,here\nWhen?,now\n", "add a header row"),
        ("q,answer\n", "holds no items"),
        pytest.param("q" + ",x" * 1000 + "\na\n", "over 1,000 columns", id="wide"),
    ],
)
def test_an_unclear_table_is_a_question_for_the_user(saved, text, message):
    with pytest.raises(BadInput, match=message):
        read_golden(saved("g.csv", text))


def test_a_column_mapping(saved):
    path = saved("g.csv", "Export\nFrage;Antwort;answer\nWo?;hier;dort\n")
    both = {"query": "frage", "expected_answer": "Antwort"}
    assert pairs(path, columns=both) == [("Wo?", ("hier",))]
    assert "1 unscored" in read_golden(path, columns=both | {"expected_answer": ""}).describe()
    with pytest.raises(BadInput, match="no column is named 'Text'"):
        read_golden(path, columns={"query": "Text"})
    with pytest.raises(BadInput, match="Did you mean 'query'"):
        read_golden(path, columns={"qery": "Frage"})


def test_answers_that_were_not_found_or_not_filled_in_are_pointed_out(saved):
    assert "If one of 'Antwort' does" in read_golden(saved("g.csv", "q,Antwort\na,b\n")).notes[-1]
    assert "Every item is" in read_golden(saved("g.csv", "q,answer\na,\nb,\n")).notes[-1]


def test_a_spreadsheet_reads_as_it_is_shown(workbook):
    cells = [
        (2, "General", "2"),
        (0.1 + 0.2, "General", "0.3"),
        (13800138000, "General", "13800138000"),
        (0.15, "0%", "15%"),
        (0.125, "0.0%", "12.5%"),
        (7, "000", "007"),
        (False, "General", "FALSE"),
        (date(2024, 3, 15), "dd/mm/yyyy", "2024-03-15"),
        (time(9, 30), "h:mm", "9:30"),
    ]

    def fill(book, sheet):
        for row, (value, shape, _) in enumerate(cells, 1):
            sheet.write(row, 0, f"q{row}")
            sheet.write(row, 1, value, book.add_format({"num_format": shape}))

    found = pairs(workbook(fill, Set=[["问题", "答案"]]))
    assert [answer for _, (answer,) in found] == [shown for *_, shown in cells]


def test_a_merged_answer_belongs_to_each_of_its_rows(workbook):
    path = workbook(lambda _, s: s.merge_range("B2:B3", "x"), Set=[["q", "answer"], ["a"], ["b"]])
    assert pairs(path) == [("a", ("x",)), ("b", ("x",))]


@pytest.mark.parametrize(("result", "message"), [("#REF!", "the error #REF!"), ("", "no saved")])
def test_a_failed_formula_is_not_a_question_to_refuse(workbook, result, message):
    path = workbook(lambda _, s: s.write_formula("B2", "=Z9", None, result), S=[["q", "a"], ["x"]])
    with pytest.raises(BadInput, match=f":2: .*{message}"):
        read_golden(path, columns={"expected_answer": "a"})


def test_choosing_a_sheet(workbook):
    golden = read_golden(workbook(Notes=[["Read me"]], Set=[["q", "answer"], ["a", 1]]))
    assert golden.notes[0] == "Read the sheet 'Set', and not 'Notes'."
    path = workbook(En=[["q", "answer"], ["a", 1]], Zh=[["问题", "答案"], ["乙", 2]])
    assert pairs(path, sheet="zh") == [("乙", ("2",))]
    with pytest.raises(BadInput, match="no sheet 'Fr'"):
        read_golden(path, sheet="Fr")


@pytest.mark.slow
def test_spreadsheets_that_cannot_be_loaded(workbook, saved):
    with pytest.raises(BadInput, match="past the limit"):
        read_golden(workbook(lambda _, sheet: sheet.write("XFD1048576", 1), Set=[["q"], ["a"]]))
    with pytest.raises(BadInput, match="cannot be read as a spreadsheet"):
        read_golden(saved("cut.xlsx", workbook(Set=[["q"], ["a"]]).read_bytes()[:900]))


@pytest.mark.parametrize("right", ["Expected result", "Ideal Reply", "期望回答", "预期结果"])
@pytest.mark.parametrize("old", ["Response", "回答", "Answer"])
def test_old_replies_never_pass_for_the_answers(saved, right, old):
    assert pairs(saved("set.csv", f"q,{old},{right}\na,wrong,2\n")) == [("a", ("2",))]


def test_an_answer_column_that_was_passed_over_is_named(saved):
    path = saved("set.csv", "q,Answer,Reference\na,2 years,hr.pdf\n")
    assert "--column expected_answer=Answer" in read_golden(path).notes[-1]
    assert "--column" not in str(read_golden(path, columns={"expected_answer": "Reference"}).notes)


@pytest.mark.parametrize(
    ("name", "refuse", "answer"),
    [("Should refuse?", "Yes", "no"), ("answerable", "FALSE", "1"), ("是否应拒答", "是", "否")],
)
def test_a_column_that_says_what_to_refuse(saved, name, refuse, answer):
    rows = f"a,N/A,{refuse}\nb,2,{answer}\nc,,{answer}\nd,,{refuse}\ne,3,\n"
    golden = read_golden(path := saved("set.csv", f"q,answer,{name}\n{rows}"))
    assert [item.expected_answer for item in golden.items] == [None, ("2",), UNSET, None, ("3",)]
    notes = "\n".join(golden.notes)
    assert "marks are taken as questions to refuse (1, on line 2)" in notes
    assert "Empty answers are taken as questions to refuse (1, on line 5)" in notes
    assert "kept as real answers" not in notes
    assert {answer for _, answer in pairs(path, columns={"expected_answer": ""})} == {UNSET}


def test_one_set_over_several_sheets(workbook):
    path = workbook(
        HR=[["id", "q", "answer"], [1, "a", "x"]],
        IT=[["Title"], ["编号", "问题", "答案"], [1, "b", None]],
        Old=[["q"], ["c"]],
    )
    golden = read_golden(path)
    assert [(item.id, item.query) for item in golden.items] == [("HR-1", "a"), ("IT-1", "b")]
    assert golden.notes[0] == "Read the sheets 'HR', 'IT', and not 'Old'."
    assert golden.notes[-1].endswith("(1, on line 3 of 'IT').")
    assert pairs(path, sheet="hr, old") == [("a", ("x",)), ("c", UNSET)]


def test_a_fault_names_its_sheet(workbook):
    path = workbook(A=[["q", "answer"], ["a", "x"]], B=[["q", "answer"], [None, "y"]])
    with pytest.raises(BadInput, match=":2: in the sheet 'B', this item has no query"):
        read_golden(path)


def test_parquet(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    columns = {"question": ["a", "b"], "answers": [["x", "y"], []], "score": [0.5, float("nan")]}
    parquet.write_table(pyarrow.table(columns), path := tmp_path / "set.parquet")
    assert pairs(path) == [("a", ("x", "y")), ("b", None)]
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(BadInput, match="cannot be read as Parquet"):
        read_golden(path)


@pytest.mark.parametrize(
    "text",
    [
        "| q | answer |\n|:--|---|\n| a | 007 |\n| b | |\n",
        'q,answer\na,="007"\nb,\u200b\n',
        'q,answer\na,"=""007"""\nb, \ufeff\n',
    ],
)
def test_marks_that_are_no_part_of_the_text(saved, text):
    assert pairs(saved("set.txt", text)) == [("a", ("007",)), ("b", None)]


@pytest.mark.parametrize(
    ("value", "shape", "shown"),
    [
        (1 / 3, "0.00", "0.33"),
        (0.125, "0%", "13%"),
        (2.675, "0.00", "2.68"),
        (1234.4987, '#,##0.00 "€"', "1234.5"),
        (19.999, '_("$"* #,##0.00_);_("$"* (#,##0.00)', "20"),
        (-0.001, "0.0", "0"),
        (1500, "0.0,", "1500"),
    ],
)
def test_a_number_is_rounded_as_its_author_sees_it(workbook, value, shape, shown):
    def fill(book, sheet):
        sheet.write("B2", value, book.add_format({"num_format": shape}))

    assert pairs(workbook(fill, Set=[["q", "answer"], ["a"]])) == [("a", (shown,))]


def test_yaml_does_not_cut_an_answer_at_a_number_sign(saved):
    with pytest.raises(BadInput, match=r":2: # starts a comment"):
        read_golden(saved("set.yaml", "- q: Where?\n  a: Room #4\n"))
    assert pairs(saved("set.yaml", "- q: Where?\n  a: Hall # 4th\n")) == [("Where?", ("Hall",))]
