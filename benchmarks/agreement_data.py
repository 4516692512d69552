"""The labelled rows, split by question into a part to tune on and a part to publish."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

Part = Literal["tuning", "held-out", "all"]
Row = dict[str, Any]


def part_of(question: str) -> Part:
    """Every answer to a question falls in one part, however the question is cased or spaced."""
    letters = "".join(filter(str.isalnum, question.casefold()))
    return "tuning" if hashlib.sha256(letters.encode()).digest()[0] < 128 else "held-out"


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled(name: str, part: Part, data: Path = DATA) -> list[Row]:
    """The rows of `labelled/NAME.jsonl` that fall in `part`."""
    rows = read_rows(data / "labelled" / f"{name}.jsonl")
    return [row for row in rows if part in ("all", part_of(row["question"]))]


def chinese(part: Part, data: Path = DATA) -> list[Row]:
    """Model-written, model-labelled answers to CMRC 2018 questions: one right, one near miss."""
    items = {item["id"]: item for item in read_rows(data / "qa" / "cmrc2018" / "golden.jsonl")}
    rows = read_rows(Path(__file__).with_name("agreement_chinese.jsonl"))
    for row in rows:
        item = items[row["id"]]
        row |= {"question": item["query"], "expected": item["expected_answer"]}
    return [row for row in rows if part in ("all", part_of(row["question"]))]


def model_written(name: str, part: Part) -> list[Row]:
    """The model-written, model-labelled rows of `agreement_NAME.jsonl` that fall in `part`."""
    rows = read_rows(Path(__file__).with_name(f"agreement_{name}.jsonl"))
    return [row for row in rows if part in ("all", part_of(row["question"]))]


def long_answers(part: Part, data: Path = DATA) -> list[Row]:
    """Replies to questions whose expected answer is a sentence or more, labelled by people."""
    return [row | {"answer": row["reply"]} for row in labelled("long-answers", part, data)]
