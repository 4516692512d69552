"""The verdict on one reply, and the interface that every scorer fills."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from bench.golden.item import Item
from bench.store.reply import Reply

Cause = Literal[
    "not_retrieved",
    "answered_wrongly",  # though the evidence was retrieved
    "refused_wrongly",  # though the evidence was retrieved
    "should_have_refused",
    "request_failed",
    # Where the service shows no retrieval, nobody can tell whether it had the evidence.
    "wrong",
    "refused",
]


class Score(Struct, frozen=True, kw_only=True):
    refused: bool  # a failed request counts as a refusal
    # A right answer, or a true refusal without error. None when the item has no expected
    # answer, or when the scorer reached no verdict.
    correct: bool | None
    reason: str
    groundedness: float | None = None
    unsupported: tuple[str, ...] = ()  # the sentences that the contexts do not support
    cause: Cause | None = None
    measures: dict[str, float] = {}  # averaged by name into metrics: recall@3, rouge_l, ...
    unscored: tuple[Literal["correct", "groundedness"], ...] = ()  # asked for, but no verdict


class Scorer(Protocol):
    @property
    def name(self) -> str:
        """Differs between two scorers whenever their verdicts may."""

    def score(self, pairs: Sequence[tuple[Item, Reply]]) -> list[Score]:
        """One score for each pair, in order. Batches let a model or a judge work in parallel."""
