import pytest

from bench.errors import BadInput
from bench.files.decoding import read_noted_text, read_text
from bench.golden.corpus import Document, read_corpus

CHINESE = "问题,答案\n保修多久？,2 年\n"
WESTERN = "query,answer\nOù est le café?,près d’ici\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(CHINESE, name) for name in ("utf-8", "utf-8-sig", "utf-16", "gbk")],
        *[(WESTERN, name) for name in ("utf-8", "utf-16", "cp1252")],
        ("\ufeff" + CHINESE, "utf-16-be"),
        ("", "utf-8"),
    ],
)
def test_short_files_come_out_right(saved, text, encoding):
    read, notes = read_noted_text(saved("a.csv", text.replace("\n", "\r\n"), encoding))
    assert read == text.lstrip("\ufeff")
    assert bool(notes) == (encoding in ("gbk", "cp1252"))


@pytest.mark.parametrize("word", ["✓", "5 €", "½", "±5%", "①②", "😀😀 ✓✓", "好", "# coding: gbk é"])
def test_utf8_is_never_taken_for_something_else(saved, word):
    for text in (f"q,a\nWhat?,{word}\n", f"name: {word}\ntarget:\n  kind: demo\n"):
        assert read_text(saved("a.txt", text)) == text


def test_files_that_cannot_be_text(saved, tmp_path):
    with pytest.raises(BadInput, match=r"absent\.csv: cannot be read"):
        read_text(tmp_path / "absent.csv")
    with pytest.raises(BadInput, match="cannot be read"):
        read_text(tmp_path)
    with pytest.raises(BadInput, match="UTF-8"):
        read_text(saved("a.png", bytes(range(256))))
    with pytest.raises(BadInput, match="over the limit"):
        read_text(saved("a.txt", "x" * 11), limit=10)


def test_a_folder_is_a_corpus(saved, tmp_path):
    saved("docs/hr/leave.md", "---\ntags: a\n---\n# Annual leave\n25 days.")
    saved("docs/保修.TXT", "产品的保修期是两年。", "gbk")
    saved("docs/.git/notes.txt", "hidden")
    saved("docs/logo.png", b"\0")
    leave, warranty = read_corpus(tmp_path / "docs")
    assert (leave.id, leave.title) == ("hr/leave.md", "Annual leave")
    assert warranty == Document("保修.TXT", "保修", "产品的保修期是两年。")


def test_a_jsonl_corpus(saved):
    assert read_corpus(saved("c.jsonl", [{"_id": 7, "text": "a"}])) == [Document("7", "", "a")]
    with pytest.raises(BadInput, match=r":2: the id 'a' is already on line 1"):
        read_corpus(saved("c.jsonl", [{"id": "a", "text": "x"}] * 2))
    with pytest.raises(BadInput, match=r":1: a document needs 'id' and 'text'"):
        read_corpus(saved("c.jsonl", [{"id": "a", "body": "x"}]))
    with pytest.raises(BadInput, match="holds no documents"):
        read_corpus(saved("c.jsonl", ""))
