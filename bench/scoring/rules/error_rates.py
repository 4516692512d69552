"""How often people overturn the rules, by the class of verdict. Intervals are widened by it."""

from typing import Literal, NamedTuple

ErrorClass = Literal["", "key phrase", "close wording", "sentence", "paragraph", "refusal"]  # "" is exact


class _Overturned(NamedTuple):
    """The share of verdicts that people overturn, near the top of its range between services."""

    right: float
    wrong: float


_OVERTURNED = {
    "": _Overturned(0.0, 0.0),
    "key phrase": _Overturned(0.02, 0.05),
    "close wording": _Overturned(0.1, 0.1),
    "sentence": _Overturned(0.25, 0.25),
    "paragraph": _Overturned(0.25, 0.25),
    "refusal": _Overturned(0.02, 0.05),
}


def doubt(error_class: str, correct: bool) -> float:
    """The share of such verdicts on right or wrong that people may overturn."""
    overturned = _OVERTURNED[error_class]
    return overturned.right if correct else overturned.wrong


def refusal_doubt(refused: bool, sure: bool) -> float:
    """The share of such verdicts on refused or answered that people may overturn."""
    return 0.0 if sure else 0.1 if refused else 0.02
