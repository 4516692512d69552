"""When requests are due and when users are active. No clock, and no memory of the past."""

from collections.abc import Iterator, Sequence
from math import sqrt
from random import Random

from bench.load.profile import Segment

USER_GAP = 0.002  # between users who would otherwise start in the same instant
MAX_SPREAD = 2.0


def arrivals(segment: Segment, poisson: bool, seed: str) -> Iterator[float]:
    """Exactly `segment.arrivals` offsets into the segment, in order."""
    count = segment.arrivals
    shares = _sorted_uniform(count, Random(seed)) if poisson else (k / count for k in range(count))
    if segment.first == segment.last:
        return (share * segment.seconds for share in shares)
    # On a ramp the square of the rate grows evenly with the number sent.
    low, high = segment.first**2, segment.last**2
    scale = segment.seconds / (segment.last - segment.first)
    return ((sqrt(low + share * (high - low)) - segment.first) * scale for share in shares)


def _sorted_uniform(count: int, random: Random) -> Iterator[float]:
    """A Poisson process with a known count is that many uniform draws. Each is the least left."""
    rest = 1.0
    for left in range(count, 0, -1):
        rest *= (1.0 - random.random()) ** (1.0 / left)
        yield 1.0 - rest


def spread(users: float, seconds: float) -> float:
    """The time over which users join: enough to avoid a burst, too little to thin the load."""
    return min(users * USER_GAP, seconds / 20, MAX_SPREAD)


def active_periods(
    segments: Sequence[Segment], user: int, think: float = 0.0
) -> list[tuple[float, float]]:
    """The stretches in which a user of a closed loop may start requests.

    Users who think would stay in step for ever, so those added together join across one whole
    think time, even when it outlasts their segment.
    """
    found: list[tuple[float, float]] = []
    start, before = 0.0, 0.0 if think else segments[0].first
    for segment in segments:
        if user < max(segment.first, segment.last):
            joins, leaves = start, start + segment.seconds
            if user >= segment.first:
                joins += segment.seconds * (user - segment.first) / (segment.last - segment.first)
            elif user >= before:
                added = segment.first - before
                joins += max(spread(added, segment.seconds), think) * (user - before) / added
            if user >= segment.last:
                leaves = start + segment.seconds * (segment.first - user) / (
                    segment.first - segment.last
                )
            if found and found[-1][1] == joins:
                joins = found.pop()[0]
            found.append((joins, leaves))
        start, before = start + segment.seconds, segment.last
    return [(joins, leaves) for joins, leaves in found if joins < leaves]
