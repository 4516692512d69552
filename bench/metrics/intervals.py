"""95% intervals. Quality takes the question as its unit; speed takes a block of time.

Each is the closed form of resampling those units, so there is no seed and no sampling error.
`tail` is the chance of a miss on each side.
"""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.store.percentile import rank
from bench.store.summary import Interval

Values = NDArray[Any]

TAIL = 0.025
# Few and long, so that a queue or a slow spell mostly stays within one block.
BLOCKS = 12
_FEWEST_FOR_A_MEAN = 10
_TAIL_RANKS = 8
_SLOW = 1.05  # times the median. Within that, a drift is jitter and no queue
# A queue's rare long spells make its tail, and last longer than those that a run sees.
_TAIL_SPELLS = 3

# Wilson's lower bound is too high just above zero, where its coverage falls to 84%. These are
# one-sided Poisson bounds for 0 to 3 events (Brown, Cai and DasGupta, 2001); 4 is Wilson's own.
_POISSON_LOWER = (0.0, 0.0513, 0.3554, 0.8177, 1.5555)


def normal_quantile(tail: float) -> float:
    return -NormalDist().inv_cdf(tail)


@lru_cache(maxsize=1024)
def student_quantile(tail: float, freedom: int) -> float:
    if freedom > 1000:
        return normal_quantile(tail)
    # With t = sqrt(freedom) * tan(angle), the density is cos(angle) ** (freedom - 1).
    angles = np.linspace(0, math.pi / 2, 4001)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    angle = np.interp((1 - 2 * tail) * mass[-1], mass, angles[1:])
    return math.sqrt(freedom) * math.tan(angle)


def wilson(successes: float, total: float, tail: float = TAIL) -> Interval:
    """Wilson's score interval, widened within three events of either end."""
    if total <= 0:
        return 0.0, 1.0
    return _lower(successes, total, tail), 1 - _lower(total - successes, total, tail)


def _lower(successes: float, total: float, tail: float) -> float:
    if successes <= 0:
        return 0.0
    z = normal_quantile(tail)
    spread = z * math.sqrt(max(0.0, successes * (1 - successes / total)) + z * z / 4)
    bound = (successes + z * z / 2 - spread) / (total + z * z)
    if successes < 4 and successes < total:
        bound = min(bound, float(np.interp(successes, range(5), _POISSON_LOWER)) / total)
    return max(0.0, bound)


def effective_questions(denominators: Values) -> float:
    """Kish's count: fewer than there are, when some were asked far more often than others."""
    return float(denominators.sum() ** 2 / np.square(denominators).sum())


def share_interval(numerators: Values, denominators: Values) -> Interval | None:
    """For sum(numerators) / sum(denominators), given one entry for each question."""
    asked = denominators > 0
    if not asked.any():
        return None
    tops, bottoms = numerators[asked].astype(float), denominators[asked].astype(float)
    total = float(bottoms.sum())
    share = min(1.0, max(0.0, float(tops.sum()) / total))
    size = questions = effective_questions(bottoms)
    if 0 < share < 1 and questions > 2:
        widest = share * (1 - share)  # when every question is always right or always wrong
        spread = float((np.square(tops - share * bottoms) / bottoms).sum()) / total
        spread *= t_inflation(TAIL, round(questions) - 1)
        size = questions / min(1.0, max(spread / widest, 1e-9))
    low, high = wilson(share * size, size)
    # However alike these questions are, a few unlike them may have been missed.
    missed = wilson(0, questions)[1]
    return min(low, share * (1 - missed)), max(high, share + (1 - share) * missed)


def unit_range(*means: Values) -> tuple[float, float]:
    """The offset and scale that bring these onto 0 to 1. Shares stay as they are."""
    low, high = min(each.min() for each in means), max(each.max() for each in means)
    return (0.0, 1.0) if low >= 0 and high <= 1 else (float(low), float(high - low))


def ratio_interval(numerators: Values, denominators: Values) -> Interval | None:
    """As `share_interval`, but a measure such as a length is taken as a share of its range."""
    asked = denominators > 0
    if not asked.any():
        return None
    offset, scale = unit_range(numerators[asked] / denominators[asked])
    shares = scale and share_interval((numerators - offset * denominators) / scale, denominators)
    return (offset + scale * shares[0], offset + scale * shares[1]) if shares else None


def block_share_interval(times: Values, hits: Values, tail: float = TAIL) -> Interval | None:
    """For the share of requests that are `hits`. Bursts count for less than scattered ones."""
    if not len(hits):
        return None
    size = _effective_requests(_in_order(times, hits), tail)
    return wilson(float(hits.mean()) * size, size, tail)


def can_bound(p: float, count: int) -> bool:
    """Whether the extremes likely lie beyond it: P50 needs 6 requests, P95 72 and P99 368."""
    return max(p, 1 - p) ** count <= TAIL


def spell_length(times: Values, values: Values) -> float:
    """How many requests in a row say no more than one: about 20 when a queue is 80% busy.

    It is the integrated autocorrelation time of being slower than the median. A run shows that
    well even when it is too short to have met its worst queue.
    """
    slow = (_in_order(times, values) > _SLOW * np.median(values)).astype(float)
    if not slow.any():
        return 1.0
    padded = 2 ** (len(slow).bit_length() + 1)
    covariance = np.fft.irfft(np.abs(np.fft.rfft(slow - slow.mean(), padded)) ** 2)[: len(slow)]
    correlation = covariance / covariance[0]
    lags = int(np.argmax(correlation < 2 / math.sqrt(len(slow))))  # until it is lost in noise
    length = 2 * float(correlation[:lags].sum()) - 1
    return length if length > 1.5 else 1.0


def requests_for_p99(times: Values, values: Values) -> int | None:
    """About how many requests a P99's interval needs, if slow spells make these too few."""
    if not can_bound(0.99, len(values)):
        return None
    spell = spell_length(times, values)
    if can_bound(0.99, int(len(values) / spell)):
        return None
    return int(round(500 * spell, -2))  # 368 spells, and a longer run finds longer ones


def percentile_interval(
    times: Values, values: Values, p: float, tail: float = TAIL
) -> Interval | None:
    """Woodruff's method: how far the share above the percentile may be out, read off as ranks."""
    if not can_bound(p, len(values)):
        return None
    count, ranked = len(values), np.sort(values)
    above = values > ranked[rank(p * 100, count) - 1]
    spell = spell_length(times, values)
    size = _effective_requests(_in_order(times, above), tail)
    size = min(size, count / (1 + _TAIL_SPELLS * (spell - 1)))
    reach = normal_quantile(tail) * math.sqrt(p * (1 - p) / size)
    low_rank = max(1, math.floor((p - reach) * count + 0.5))
    high_rank = math.ceil((p + reach) * count + 0.5)
    low, high = float(ranked[low_rank - 1]), float(ranked[min(high_rank, count) - 1])
    if high_rank > count:  # even the slowest is no bound, so go on as the last few were going
        high += high - float(ranked[max(low_rank - 1, count - int(_TAIL_RANKS * spell))])
    return low, high


def mean_interval(times: Values, values: Values, tail: float = TAIL) -> Interval | None:
    if len(values) < _FEWEST_FOR_A_MEAN:
        return None
    error, freedom = _ratio_error(*_blocks(_in_order(times, values)))
    mean, reach = float(values.mean()), student_quantile(tail, freedom) * error
    # Times are skewed, and a sample that missed the slow ones looks both low and steady.
    high = mean * _count_factor(reach / mean) if mean > 0 else mean + reach
    return max(mean - reach, float(values.min())), high


def block_means(times: Values, values: Values) -> Values | None:
    """For `means_differ`. None if the values are too few."""
    if len(values) < BLOCKS:
        return None
    sums, sizes = _blocks(_in_order(times, values))
    means: Values = sums / sizes
    return means


def means_differ(first: Values, second: Values) -> bool:
    """A paired t test of `block_means`. A course that both share, as a cache fills, is no noise."""
    gaps = first - second
    error = gaps.std(ddof=1) / math.sqrt(BLOCKS)
    return bool(abs(gaps.mean()) > student_quantile(TAIL, BLOCKS - 1) * error)


def rate_interval(
    times: Values, counted: Values, rate: float, tail: float = TAIL
) -> Interval | None:
    """Around `rate`, from how the `counted` requests a second differ between blocks of time."""
    if len(times) < 3 or (length := float(np.ptp(times))) <= 0:
        return None
    if not (events := int(counted.sum())):
        return 0.0, wilson(0, len(times), tail)[1] * len(times) / length
    order = np.argsort(times, kind="stable")
    starts = times[order]
    # Users in lockstep send in bursts. Blocks begin only after a lull, so none splits a burst.
    after_lull = np.flatnonzero(np.diff(starts, prepend=-np.inf) >= length / len(starts) / 2)
    if len(after_lull) < 3:
        return None
    picks = np.linspace(0, len(after_lull) - 1, min(BLOCKS + 1, len(after_lull)))
    edges = after_lull[picks.round().astype(int)]
    counts = np.add.reduceat(counted[order].astype(float), edges)[:-1]
    seconds = np.diff(starts[edges])
    if counts.any():
        error, freedom = _ratio_error(counts, seconds)
        reach = student_quantile(tail, freedom) * error * float(seconds.sum() / counts.sum())
    else:
        reach = normal_quantile(tail) / math.sqrt(events)
    factor = _count_factor(max(reach, 1 / events))  # never surer than to one request
    return rate / factor, rate * factor


def sample_to_settle(value: float, interval: Interval, limit: float, samples: int) -> int | None:
    """About how many samples would take the limit out of the interval, if the value stayed."""
    low, high = interval
    if value == limit or not low <= limit <= high:
        return None
    reach, gap = abs((high if limit > value else low) - value), abs(limit - value)
    if value in (0, 1) and reach < 1:  # with no event seen, Wilson's odds fall as 1 / n
        growth = reach / (1 - reach) * (1 - gap) / gap
    else:
        growth = (reach / gap) ** 2
    return max(samples + 1, math.ceil(samples * growth))


def _in_order(times: Values, values: Values) -> Values:
    return values if (times[1:] >= times[:-1]).all() else values[np.argsort(times, kind="stable")]


def _blocks(values: Values) -> tuple[Values, Values]:
    """The sums and sizes of consecutive blocks."""
    edges = np.linspace(0, len(values), min(BLOCKS, len(values)) + 1).round().astype(int)
    return np.add.reduceat(values.astype(float), edges[:-1]), np.diff(edges)


def _ratio_error(tops: Values, bottoms: Values) -> tuple[float, int]:
    """The standard error of sum(tops) / sum(bottoms), and its degrees of freedom."""
    total, freedom = float(bottoms.sum()), len(tops) - 1
    squares = float(np.square(tops - tops.sum() / total * bottoms).sum())
    return math.sqrt(squares * len(tops) / freedom) / total, freedom


def _effective_requests(hits: Values, tail: float) -> float:
    """How many independent requests would say as much as these, which are in time order."""
    share = float(hits.mean())
    if share in (0, 1):
        return len(hits)
    error, freedom = _ratio_error(*_blocks(hits))
    inflation = error**2 * len(hits) / (share * (1 - share))
    # Up to chance's own scatter the requests pass as independent, and their variance is known.
    if inflation > 1.5:
        inflation *= t_inflation(tail, freedom)
    return len(hits) / max(1.0, inflation)


def t_inflation(tail: float, freedom: int) -> float:
    """What to multiply an estimated variance by, to use it as if it were known."""
    return (student_quantile(tail, freedom) / normal_quantile(tail)) ** 2


def _count_factor(reach: float) -> float:
    """1 + reach, but for a quantity whose variance grows with it, as a count's does."""
    return 1 + reach**2 / 2 + reach * math.sqrt(1 + reach**2 / 4)
