from itertools import pairwise
from random import Random
from statistics import mean, stdev

import pytest

from bench.load.health import HealthMonitor
from bench.load.profile import Segment, Shard
from bench.load.schedule import active_periods, arrivals


def test_poisson_arrivals_have_an_exact_count_and_exponential_gaps():
    offsets = list(arrivals(Segment(20, 500, 500), True, "seed"))
    gaps = [b - a for a, b in pairwise(offsets)]
    assert len(offsets) == 10_000
    assert min(gaps) >= 0
    assert offsets[-1] < 20
    assert stdev(gaps) / mean(gaps) == pytest.approx(1, abs=0.05)
    assert offsets != list(arrivals(Segment(20, 500, 500), True, "other"))


@pytest.mark.parametrize("poisson", [True, False])
@pytest.mark.parametrize(("first", "last", "early"), [(0, 2000, 0.25), (2000, 0, 0.75)])
def test_a_ramp_changes_the_rate_evenly(poisson, first, last, early):
    offsets = list(arrivals(Segment(10, first, last), poisson, "seed"))
    assert offsets == sorted(offsets)
    assert 0 <= offsets[0] < offsets[-1] < 10
    assert mean(offset < 5 for offset in offsets) == pytest.approx(early, abs=0.01)


def test_users_follow_ramps_steps_and_spikes():
    segments = [
        Segment(10, 0, 10),
        Segment(10, 10, 10),
        Segment(10, 30, 30),
        Segment(10, 30, 2),
        Segment(10, 5, 5),
    ]
    turns = [active_periods(segments, user) for user in range(30)]
    for moment, users in {4.5: 5, 15: 10, 21: 30, 35.1: 16, 39.9: 3, 45: 5, 50: 0}.items():
        assert sum(a <= moment < b for own in turns for a, b in own) == users
    assert turns[0] == [(0, 50)]


def test_users_who_think_join_across_one_pause_however_short_the_segment():
    segments = [
        Segment(1, 5, 5),
        Segment(20, 5, 5),
        Segment(2, 15, 15),
        Segment(20, 5, 5),
        Segment(20, 15, 15),
    ]
    turns = [active_periods(segments, user, think=10) for user in range(15)]
    assert turns[:5] == [[(2 * n, 63)] for n in range(5)]
    assert turns[5:7] == [[(21, 23), (43, 63)], [(22, 23), (44, 63)]]
    assert turns[7:] == [[(45 + n, 63)] for n in range(8)]


def test_shards_split_any_total_exactly():
    random = Random(1)
    for _ in range(200):
        workers, total = random.randint(1, 6), random.randint(0, 99)
        slots = workers + random.randint(0, 9)
        shards = [Shard(worker, workers, slots) for worker in range(workers)]
        picked = [list(shard.pick(iter(range(total)))) for shard in shards]
        assert sorted(n for own in picked for n in own) == list(range(total))
        assert [len(own) for own in picked] == [shard.of(total) for shard in shards]


def test_one_long_stall_weighs_as_much_as_the_time_it_took():
    monitor = HealthMonitor()
    monitor.start()
    for lag in [0.0005] * 900 + [1.0]:
        monitor.note_lag(lag, 20.0)
    monitor.stop_sending()
    health = monitor.health(0)
    assert (health.loop_lag_p99_ms, health.loop_lag_max_ms) == (900, 1000)
    assert [(stall.start, stall.end) for stall in health.stalls] == [(19, 20)]
