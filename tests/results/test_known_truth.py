"""Simulated caches whose best setting is known, measured and judged by the product."""

from itertools import accumulate
from random import Random

import pytest

from bench.golden.read import parse_items
from bench.store.trial import Span

pytestmark = pytest.mark.slow

QUESTIONS, REQUESTS, RATE = 40, 600, 20
SEEDS = range(10)
ITEMS = [
    {
        "id": f"q{n}",
        "query": f"What is code {n}?",
        "expected_answer": f"{1000 + n}",
        "updated_answer": f"{3000 + n}",
        "near_misses": [{"query": f"What was code {n}?", "expected_answer": f"{2000 + n}"}],
    }
    for n in range(QUESTIONS)
]
NEAR_MISSES = [item.near_misses[0].id for item in parse_items(ITEMS)]


def arrivals(random):
    times = accumulate(random.expovariate(RATE) for _ in range(REQUESTS))
    return [(time, random.randrange(QUESTIONS)) for time in times]


def served(record, random, n, time, answer, hit):
    took = random.lognormvariate(0, 0.4) * (0.005 if hit else 0.3)
    return record(n, time, took, due=time, answer=f"{answer}", cache_hit=hit)


def configuration(records, settings, scenario, **trial):
    spans = [Span(start=0, end=records[-1].due)]
    scenario |= {"load": {"rate": RATE}, "require": "any"}
    trial = {"spans": spans} | trial
    return {"records": records, "settings": settings, "scenario": scenario, "trial": trial}


def test_the_longest_ttl_that_is_fresh_enough_is_chosen(summarise, record):
    """They hit 5%, 40% and 93% of the time. The last stays stale to the end."""

    def lasting(ttl, random):
        cache, records = {}, []
        for time, n in arrivals(random):
            expires, answer = cache.get(n, (0, None))
            if not (hit := time < expires):
                answer = n + (1000 if time < 15 else 3000)
                cache[n] = time + ttl, answer
            records.append(served(record, random, n, time, answer, hit))
        update = {"at": 15, "call": {"url": "/"}}
        scenario = {"cache": {"mode": "fill", "update": update}, "slo": ["stale_rate <= 20%"]}
        return configuration(records, {"target.params.ttl": ttl}, scenario, updated_at=15)

    chosen = []
    for random in map(Random, SEEDS):
        summary = summarise(*(lasting(ttl, random) for ttl in (0.105, 1.33, 60)), items=ITEMS)
        chosen.append(summary.recommendations[0].name)
    assert chosen == ["c1"] * len(SEEDS)


def test_the_loosest_threshold_with_few_foreign_answers_is_chosen(summarise, record):
    """A fifth of the log are near misses. 0%, 1.5% and 16% of the replies are foreign."""

    def replayed(threshold, log, random):
        records = [record(n, -1, phase="prime") for n in range(QUESTIONS)]
        for time, n, near, similarity in log:
            hit = similarity >= threshold
            answer = n + (2000 if near and not hit else 1000)
            records.append(served(record, random, n, time, answer, hit))
            records[-1].item = NEAR_MISSES[n] if near else f"q{n}"
        scenario = {"cache": {"mode": "warm"}, "slo": ["foreign_answer_rate <= 5%"]}
        return configuration(records, {"target.params.threshold": threshold}, scenario)

    chosen = []
    for random in map(Random, SEEDS):
        log = []
        for time, n in arrivals(random):
            near = random.random() < 0.2
            log.append((time, n, near, random.uniform(*(0.55, 0.82) if near else (0.7, 1))))
        summary = summarise(*(replayed(t, log, random) for t in (0.9, 0.8, 0.6)), items=ITEMS)
        chosen.append(summary.recommendations[0].name)
    assert chosen == ["c1"] * len(SEEDS)


@pytest.mark.parametrize("shares_entries", [True, False])
def test_a_cache_that_speeds_up_as_it_fills_hides_no_gain_and_makes_none(
    summarise, record, shares_entries
):
    """Each question has two wordings. The looser setting serves both from one entry, or not."""

    def filled(threshold, log, random):
        cache, records = set(), []
        for time, n, reworded in log:
            key = n, reworded and not (shares_entries and threshold < 1)
            records.append(served(record, random, n, time, 1000 + n, key in cache))
            cache.add(key)
        scenario = {"cache": {"mode": "fill"}, "slo": ["accuracy >= 90%"]}
        return configuration(records, {"target.params.threshold": threshold}, scenario)

    random = Random(0)
    log = [(time, n, random.random() < 0.5) for time, n in arrivals(random)[:200]]
    (choice,) = summarise(*(filled(t, log, random) for t in (1, 0.9)), items=ITEMS).recommendations
    assert bool(choice.tied_with) != shares_entries
