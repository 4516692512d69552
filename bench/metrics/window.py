"""The time that QPS is taken over. Neither the fill nor the drain may bend it."""

import numpy as np

from bench.metrics.table import Array

_HUNG = 4  # times the P99 of the replies


def open_window(due: Array, end: Array, schedule: float) -> float:
    """The schedule's length, stretched by how far the service fell behind it.

    Takes the replies without error, timed from the schedule's start: a quick failure joins no
    queue, and would hide one.
    """
    if len(due) < 3 or not (spread := float(np.var(due))):
        return schedule
    slope = float(np.mean((due - due.mean()) * (end - end.mean()))) / spread
    # Scatter among a few replies is no queue: only a slope clear of its own error counts.
    scatter = max(float(np.var(end)) - slope**2 * spread, 0.0)
    error = (scatter / spread / (len(due) - 2)) ** 0.5
    if slope - 2 * error <= 1 + 1e-9:
        return schedule
    # A stall that the service made up for also tilts the line.
    return max(schedule, min(schedule * slope, float(end.max())))


def without_hangs(sent: Array, end: Array, ok: Array, load_end: float) -> Array:
    """The requests' ends, with the wait for a hung one cut off soon after the load's end.

    The other users have stopped by then, so that wait says nothing of the service's rate.
    """
    if not ok.any():
        return end
    took = end - sent
    usual, slow = np.percentile(took[ok], [50, 99], method="lower")
    hung = ~ok | (took > _HUNG * slow)
    return np.where(hung, np.minimum(end, load_end + usual), end)


def closed_window(user: Array, sent: Array, end: Array) -> float:
    """The users' mean active time, corrected for what it misses."""
    whole = float(end.max() - sent.min())
    order = np.lexsort((sent, user))
    firsts = np.flatnonzero(np.diff(user[order], prepend=-2))
    first, last = order[firsts], order[np.append(firsts[1:], len(order)) - 1]
    if not (later := len(sent) - len(first)):
        return whole
    active = float(np.mean(end[last] - sent[first]))
    # Each user's first request meets a queue that is still filling, and waits for no rate
    # cap. The turns after it show the steady pace.
    turn = float(np.sum(end[last] - end[first])) / later
    return min(whole, max(active, turn * len(sent) / len(first)))
