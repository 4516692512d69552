"""People's verdicts, as a tier of scoring, and what they say of the service and the scorer."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from bench.errors import BadInput
from bench.golden.item import Item
from bench.scoring.diagnosis import diagnose
from bench.scoring.rules.grounding import Grounding, ground
from bench.scoring.text_metrics import text_measures
from bench.store.directory import RunDirectory
from bench.store.reply import Reply
from bench.store.score import Score
from bench.store.summary import Review

_STORE = "reviews.json"

Opinion = Literal["right", "wrong", "refused"]


class ReviewEntry(Struct, kw_only=True, omit_defaults=True):
    """One answer that was put on a sheet, and what came back."""

    id: str
    kind: Literal["answerable", "must_refuse", "not_scored"]
    scorer_refused: bool
    scorer_correct: bool | None
    verdict: Opinion | None = None
    rating: Annotated[int, Meta(ge=1, le=5)] | None = None
    note: str = ""

    def outcome(self, scorer_refused: bool) -> tuple[bool, bool] | None:
        """The person's verdict as (refused, correct), where the item has an expected answer."""
        if self.verdict is None or self.kind == "not_scored":
            return None
        if self.kind == "must_refuse":
            return (self.verdict != "wrong",) * 2
        refused = self.verdict == "refused" or (self.verdict == "wrong" and scorer_refused)
        return refused, self.verdict == "right"

    @property
    def overrides(self) -> bool:
        """Where the scorer reached no verdict, there is none to override."""
        found = self.outcome(self.scorer_refused)
        own = self.scorer_refused, self.scorer_correct
        return self.scorer_correct is not None and found not in (None, own)


def key_of(item: Item, answer: str) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number or a date."""
    expected = item.expected_answer if item.answerable else item.must_refuse
    content = msgspec.json.encode([item.id, item.query, expected, answer])
    return "k" + hashlib.sha256(content).hexdigest()[:15]


def summarise(entries: Sequence[ReviewEntry]) -> Review | None:
    judged = [entry for entry in entries if entry.verdict]
    ratings = [entry.rating for entry in entries if entry.rating]
    if not judged and not ratings:
        return None
    pairs = [
        (entry.scorer_correct, found[1])
        for entry in judged
        if entry.scorer_correct is not None and (found := entry.outcome(entry.scorer_refused))
    ]
    agreement = kappa = None
    if pairs:
        agreement = sum(scorer == person for scorer, person in pairs) / len(pairs)
        scorer, person = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
        chance = scorer * person + (1 - scorer) * (1 - person)
        kappa = (agreement - chance) / (1 - chance) if chance < 1 else None
    return Review(
        reviewed=len(judged),
        overridden=sum(entry.overrides for entry in judged),
        agreement=agreement,
        kappa=kappa,
        rated=len(ratings),
        mean_rating=sum(ratings) / len(ratings) if ratings else None,
        satisfaction=sum(rating >= 4 for rating in ratings) / len(ratings) if ratings else None,
    )


class Labels:
    """People's verdicts. One holds for every reply that gave the same answer to the same item."""

    def __init__(self, entries: Mapping[str, ReviewEntry]) -> None:
        self.entries = {key: entry for key, entry in entries.items() if entry.verdict}
        self._ids = {entry.id for entry in self.entries.values()}

    def overrule(self, item: Item, reply: Reply, score: Score) -> Score:
        if reply.error or item.id not in self._ids:
            return score
        entry = self.entries.get(key_of(item, reply.answer))
        if entry is None or (outcome := entry.outcome(score.refused)) is None:
            return score
        refused, correct = outcome
        if refused != score.refused:
            score = _as_refused(item, reply, score, refused)
        cause, why = (None, "") if correct else diagnose(item, reply, refused)
        reason = f"a person marked it {entry.verdict}" + (f": {entry.note}" if entry.note else "")
        return replace(
            score,
            correct=correct,
            sure=True,
            decided_by="people",
            cause=cause,
            reason=f"{reason}; {why}" if why else reason,
            unscored=tuple(part for part in score.unscored if part != "correct"),
        )


def _as_refused(item: Item, reply: Reply, score: Score, refused: bool) -> Score:
    """Groundedness and the text measures depend on whether the reply was a refusal."""
    grounding = Grounding(None)
    if reply.contexts is not None and not refused:
        grounding = ground(reply.answer, reply.contexts, item.query)
    before = text_measures(item, reply.answer, score.refused, score.measures)
    others = {name: value for name, value in score.measures.items() if name not in before}
    return replace(
        score,
        refused=refused,
        groundedness=grounding.share,
        unsupported=grounding.unsupported,
        measures=others | text_measures(item, reply.answer, refused, score.measures),
        unscored=(),
    )


def read_reviews(directory: Path) -> dict[str, ReviewEntry]:
    file = directory / _STORE
    try:
        return (
            msgspec.json.decode(file.read_bytes(), type=dict[str, ReviewEntry])
            if file.exists()
            else {}
        )
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot be read: {error}.", file) from None


def save_reviews(run: RunDirectory, entries: dict[str, ReviewEntry]) -> None:
    run.write(_STORE, msgspec.json.format(msgspec.json.encode(entries)))
