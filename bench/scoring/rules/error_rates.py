"""How far people's verdicts may differ from the rules', by class. Intervals are widened by it.

People overturn verdicts in both directions, and those errors partly cancel. So each figure is the
net share, near the top of its range over the systems in the tuning half of `make agreement`.
docs/scoring.md has the gross shares.
"""

from typing import Literal, NamedTuple

# "" is a verdict that needs no allowance, such as one from a marker.
ErrorClass = Literal[
    "",
    "key phrase",
    "close wording",
    "sentence",
    "paragraph",
    "borderline",
    "refusal",
    "other language",
]


class _Overturned(NamedTuple):
    right: float  # of the replies that the rules call right
    wrong: float


_OVERTURNED = {
    "": _Overturned(0.0, 0.0),
    "key phrase": _Overturned(0.01, 0.05),
    "close wording": _Overturned(0.1, 0.1),
    "sentence": _Overturned(0.2, 0.18),
    "paragraph": _Overturned(0.12, 0.25),
    "borderline": _Overturned(1.0, 0.0),  # only ever called right
    "refusal": _Overturned(0.05, 0.2),
    "other language": _Overturned(0.0, 1.0),  # any such reply may be a refusal
}


def doubt(error_class: str, correct: bool) -> float:
    """The share of such verdicts on right or wrong that people may overturn."""
    overturned = _OVERTURNED[error_class]
    return overturned.right if correct else overturned.wrong


def refusal_doubt(error_class: str, refused: bool) -> float:
    """The share of such verdicts on refused or answered that people may overturn."""
    if error_class not in ("refusal", "other language"):
        return 0.0
    return doubt(error_class, correct=refused)
