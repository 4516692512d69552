import json

import pytest
import xlsxwriter
from typer.testing import CliRunner

from bench.cli.golden import app


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes, or a list of rows as JSONL, and returns the path."""

    def save(name, content, encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Writes sheets of rows. `edit(book, first_sheet)` may do more before it is closed."""

    def save(edit=None, **sheets):
        with xlsxwriter.Workbook(tmp_path / "set.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            if edit:
                edit(book, book.worksheets()[0])
        return tmp_path / "set.xlsx"

    return save


@pytest.fixture
def golden_command():
    """Runs `goldbench golden ...` in this process. Our own errors rise to the test."""

    def run(*args, typed=None):
        return CliRunner().invoke(app, list(map(str, args)), input=typed, catch_exceptions=False)

    return run
