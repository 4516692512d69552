"""People's verdicts on disk: a run's `reviews.json`, and the file `scoring.labels`."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from bench.errors import BadInput
from bench.files.decoding import read_text
from bench.files.replace import replace_file
from bench.golden.item import Item
from bench.store.directory import RunDirectory
from bench.store.score import Decider, Score

_REVIEWS = "reviews.json"

Opinion = Literal["right", "wrong", "refused"]


class Label(Struct, kw_only=True, omit_defaults=True):
    """A person's verdict on one answer to one item."""

    key: str
    id: str
    verdict: Opinion
    note: str = ""


class Outcome(NamedTuple):
    refused: bool
    correct: bool


class SheetDraw(Struct):
    """How an answer came to be on a sheet."""

    sheet: int
    stratum: str
    requests: int  # that got this answer
    stratum_requests: int  # that got any of the stratum's answers that could be drawn
    trials: list[int]  # that it was drawn from


class ReviewEntry(Struct, kw_only=True, omit_defaults=True):
    """One answer that was put on a sheet, and what came back."""

    id: str
    kind: Literal["answerable", "must_refuse", "not_scored"]
    scorer_refused: bool
    scorer_correct: bool | None
    decided_by: Decider = "rules"
    draws: list[SheetDraw] = []
    verdict: Opinion | None = None
    rating: Annotated[int, Meta(ge=1, le=5)] | None = None
    note: str = ""

    @classmethod
    def of(cls, item: Item, score: Score) -> "ReviewEntry":
        entry = cls(
            id=item.id,
            kind="not_scored",
            scorer_refused=score.refused,
            scorer_correct=score.correct,
            decided_by=score.decided_by,
        )
        if item.answerable:
            entry.kind = "answerable"
        elif item.must_refuse:
            entry.kind = "must_refuse"
        return entry

    @property
    def outcome(self) -> Outcome | None:
        """The person's verdict, where the item has an expected answer."""
        if self.verdict is None or self.kind == "not_scored":
            return None
        if self.kind == "must_refuse":
            return Outcome(refused=self.verdict != "wrong", correct=self.verdict != "wrong")
        refused = self.verdict == "refused" or (self.verdict == "wrong" and self.scorer_refused)
        return Outcome(refused=refused, correct=self.verdict == "right")

    @property
    def is_open(self) -> bool:
        """It still needs a verdict."""
        return self.verdict is None and self.kind != "not_scored"

    @property
    def overrides(self) -> bool:
        """Where the scorer reached no verdict, there is none to override."""
        if self.scorer_correct is None or self.outcome is None:
            return False
        return self.outcome != Outcome(self.scorer_refused, self.scorer_correct)


def key_of(item: Item, answer: str) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number or a date."""
    expected = item.expected_answer if item.answerable else item.must_refuse
    content = msgspec.json.encode([item.id, item.query, expected, answer])
    return "k" + hashlib.sha256(content).hexdigest()[:15]


def read_reviews(directory: Path) -> dict[str, ReviewEntry]:
    file = directory / _REVIEWS
    if not file.exists():
        return {}
    try:
        return msgspec.json.decode(file.read_bytes(), type=dict[str, ReviewEntry])
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot be read: {error}.", file) from None


def save_reviews(run: RunDirectory, entries: dict[str, ReviewEntry]) -> None:
    run.write(_REVIEWS, msgspec.json.format(msgspec.json.encode(entries)))


def label_files(run: RunDirectory) -> list[str]:
    named = (setup.configuration.scenario.scoring.labels for setup in run.manifest.setups)
    return list(dict.fromkeys(filter(None, named)))


def read_labels(path: str | None) -> dict[str, Label]:
    """By key. The file need not exist yet."""
    if path is None or not Path(path).exists():
        return {}
    labels = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            label = msgspec.json.decode(line, type=Label)
        except ValueError as error:
            problem = f"is not a verdict as `goldbench review import` writes them: {error}."
            raise BadInput(problem, path, number) from None
        labels[label.key] = label
    return labels


def add_labels(path: str, new: Iterable[Label]) -> None:
    labels = read_labels(path) | {label.key: label for label in new}
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        replace_file(Path(path), msgspec.json.Encoder().encode_lines(labels.values()))
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}.", path) from None


def labels_of(entries: dict[str, ReviewEntry]) -> dict[str, Label]:
    return {
        key: Label(key=key, id=entry.id, verdict=entry.verdict, note=entry.note)
        for key, entry in entries.items()
        if entry.verdict
    }
