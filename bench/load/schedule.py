"""When requests are due and when users are active. No clock, and no memory of the past."""

from collections.abc import Iterator, Sequence
from math import sqrt
from random import Random

from bench.load.shape import Leg

USER_GAP = 0.002  # between users who would otherwise start in the same instant
MAX_SPREAD = 2.0


def arrivals(leg: Leg, poisson: bool, seed: str) -> Iterator[float]:
    """Exactly `leg.arrivals` offsets into the leg, in order."""
    count = leg.arrivals
    shares = _sorted_uniform(count, Random(seed)) if poisson else (k / count for k in range(count))
    if leg.first == leg.last:
        return (share * leg.seconds for share in shares)
    # On a ramp the square of the rate grows evenly with the number sent.
    low, high = leg.first**2, leg.last**2
    scale = leg.seconds / (leg.last - leg.first)
    return ((sqrt(low + share * (high - low)) - leg.first) * scale for share in shares)


def _sorted_uniform(count: int, random: Random) -> Iterator[float]:
    """A Poisson process with a known count is that many uniform draws. Each is the least left."""
    rest = 1.0
    for left in range(count, 0, -1):
        rest *= (1.0 - random.random()) ** (1.0 / left)
        yield 1.0 - rest


def spread(users: float, seconds: float) -> float:
    """The time over which users join: enough to avoid a burst, too little to thin the load."""
    return min(users * USER_GAP, seconds / 20, MAX_SPREAD)


def shifts(legs: Sequence[Leg], user: int, think: float = 0.0) -> list[tuple[float, float]]:
    """The stretches in which a user of a closed loop may start requests.

    Users who think would stay in step for ever, so those added together join across one whole
    think time, even when it outlasts their leg.
    """
    found: list[tuple[float, float]] = []
    start, before = 0.0, 0.0 if think else legs[0].first
    for leg in legs:
        if user < max(leg.first, leg.last):
            joins, leaves = start, start + leg.seconds
            if user >= leg.first:
                joins += leg.seconds * (user - leg.first) / (leg.last - leg.first)
            elif user >= before:
                added = leg.first - before
                joins += max(spread(added, leg.seconds), think) * (user - before) / added
            if user >= leg.last:
                leaves = start + leg.seconds * (leg.first - user) / (leg.first - leg.last)
            if found and found[-1][1] == joins:
                joins = found.pop()[0]
            found.append((joins, leaves))
        start, before = start + leg.seconds, leg.last
    return [(joins, leaves) for joins, leaves in found if joins < leaves]
