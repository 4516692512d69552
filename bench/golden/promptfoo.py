"""promptfoo's assertions, as far as they say what the answer is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bench.files.rows import FileRow
from bench.golden.columns import claim

_WHOLE_ANSWER = ("equals", "factuality", "similar")
_ANY_PHRASE = ("contains-any", "icontains-any")
_ALL_PHRASES = ("contains", "icontains", "contains-all", "icontains-all")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# In CSV, a cell is "type: value", "type(threshold): value", a bare type, or a value to equal.
_TYPED_CELL = re.compile(r"([a-z][a-z-]*)(?:\([\d.]+\))?:(.*)|((?:not|is|contains)-[a-z-]+)", re.S)


def read_assertions(rows: list[FileRow]) -> list[str]:
    """Gives rows an answer or key points, if no column holds answers. Returns notes."""
    names = {name for row in rows for name in row}
    columns = sorted(name for name in names if re.fullmatch(r"assert|__expected\d*", name))
    fields = {found[0] for found in map(claim, names) if found}
    if not columns or fields & {"expected_answer", "key_points"}:
        return []
    for row in rows:
        row.update(_expectation(row, columns))
    if not any("expected_answer" in row or "key_points" in row for row in rows):
        return []
    return [
        "Took answers from promptfoo's assertions equals, contains, contains-any, factuality, "
        "similar and is-refusal. Several phrases that must all appear are key points."
    ]


def _expectation(row: FileRow, columns: list[str]) -> dict[str, Any]:
    answers: list[str] = []
    required: list[list[str]] = []  # each is needed, in any one of its wordings
    for kind, values in _assertions(row, columns):
        if kind == "is-refusal":
            return {"expected_answer": None}
        phrases = [_VARIABLE.sub(lambda v: str(row.get(v[1], v[0])), one) for one in values]
        if not phrases or any(re.search(r"\{[{%]|^file://", one) for one in phrases):
            continue
        if kind in _WHOLE_ANSWER:
            answers += phrases
        elif kind in _ANY_PHRASE:
            required.append(phrases)
        elif kind in _ALL_PHRASES:
            required += [[phrase] for phrase in phrases]
    if len(required) == 1:
        return {"expected_answer": required[0]}
    points = [wordings[0] for wordings in required if len(wordings) == 1]
    found = {"expected_answer": answers, "key_points": points}
    return {field: phrases for field, phrases in found.items() if phrases}


def _assertions(row: FileRow, columns: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each assertion's type, and those of its values that are text or numbers."""
    for written in filter(None, map(row.get, columns)):
        for assertion in written if isinstance(written, list) else [written]:
            if isinstance(assertion, Mapping):
                kind, value = str(assertion.get("type")), assertion.get("value")
            elif typed := _TYPED_CELL.fullmatch(str(assertion)):
                kind, value = typed[1] or typed[3], typed[2]
            else:
                kind, value = "equals", assertion
            if isinstance(value, str) and kind.endswith(("-any", "-all")):
                value = value.split(",")
            values = value if isinstance(value, list) else [value]
            texts = (str(one).strip() for one in values if isinstance(one, str | int | float))
            yield kind, list(filter(None, texts))
