"""The verdict on one reply."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple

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
Part = Literal["correct", "groundedness"]
Decider = Literal["rules", "judge", "function", "people"]


class Score(Struct, frozen=True, kw_only=True, omit_defaults=True):
    refused: bool  # a failed request counts as a refusal
    # A right answer, or a true refusal without error. None when the item has no expected
    # answer, or when the scorer reached no verdict.
    correct: bool | None
    reason: str
    sure: bool = True
    decided_by: Decider = "rules"
    error_class: str = ""  # of the rules' verdict, for its measured error; "" has none
    checked: bool = False  # a judge or a function gave a usable answer on it
    failure: str | None = None  # why it gave none
    groundedness: float | None = None
    unsupported: tuple[str, ...] = ()  # the sentences that the contexts do not support
    cause: Cause | None = None
    measures: dict[str, float] = {}  # averaged by name into metrics: recall@3, rouge_l, ...
    unscored: tuple[Part, ...] = ()  # asked for, but no verdict


class ScorerUsage(Struct):
    """What a judge or a function was asked. None is "not known"."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    def plus(self, other: "ScorerUsage", times: int = 1) -> "ScorerUsage":
        """With `times` -1, the difference. A figure that neither has stays unknown."""
        totals: list[Any] = [
            None if own is None and more is None else (own or 0) + times * (more or 0)
            for own, more in zip(astuple(self), astuple(other), strict=True)
        ]
        return ScorerUsage(*totals)
