"""How long a run will take, before any request is sent."""

from collections.abc import Callable
from itertools import groupby
from math import ceil, inf

from bench.load.cache_probe import Barrier
from bench.load.phases import UncountedPhase
from bench.load.plan import TrialPlan
from bench.report.format import duration

_QUICK_REPLY, _SLOW_REPLY = 0.1, 2.0  # seconds


def describe_duration(seconds_at: Callable[[float], float]) -> str:
    """`seconds_at` gives the whole time for the time of one reply, which is not known yet."""
    quick, slow = seconds_at(_QUICK_REPLY), seconds_at(_SLOW_REPLY)
    if slow <= 1.1 * quick:
        return f"Time: about {duration(quick)}, without hooks and scoring."
    return (
        f"Time: about {duration(quick)} if a reply takes {_QUICK_REPLY:g} s, and "
        f"{duration(slow)} if it takes {_SLOW_REPLY:g} s, without hooks and scoring."
    )


def trial_seconds(plan: TrialPlan, reply_seconds: float, repeat: int = 0) -> float:
    phases = [phase for phase in plan.before + plan.after if phase.every_repeat or not repeat]
    uncounted = sum(_phase_seconds(phase, reply_seconds) for phase in phases)
    if plan.seconds is not None:
        return uncounted + plan.seconds
    load, count = plan.scenario.load, plan.profile.count or 0
    by_users = ceil(count / plan.profile.peak) * (reply_seconds + load.think_time)
    return uncounted + plan.profile.bounds[0] + max(by_users, count / (load.max_rate or inf))


def _phase_seconds(phase: UncountedPhase, reply_seconds: float) -> float:
    rounds = sum(
        ceil(sum(ask.turns for ask in actions if not isinstance(ask, Barrier)) / phase.users)
        for _is_barrier, actions in groupby(phase.actions, lambda a: isinstance(a, Barrier))
    )
    return max(rounds * reply_seconds, phase.requests / (phase.max_rate or inf))
