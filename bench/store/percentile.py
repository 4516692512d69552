"""What a percentile is, for the live view, the guards and the report alike."""

import math


def rank(percent: float, count: int) -> int:
    """Which of so many sorted values it is, from 1: ceil(p x n), with no interpolation."""
    return max(1, math.ceil(round(percent * count / 100, 6)))
