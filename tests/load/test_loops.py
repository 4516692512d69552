import asyncio
import gc
import time
import weakref
from collections import Counter
from itertools import pairwise

import pytest

from bench.golden.item import Item
from bench.load import limits, open_loop
from bench.load.eventloop import run_async

pytestmark = pytest.mark.slow


async def test_passes_are_seeded_shuffles_whatever_the_warmup(run, service):
    async def order(seed, **load):
        outcome = await run(service(0.001), seed=seed, load={"passes": 2} | load)
        assert outcome.trial.ending == "done"
        assert outcome.trial.sent == len(outcome.records)
        return [record.item for record in outcome.load]

    asked = await order(1)
    assert sorted(asked[:10]) == sorted(asked[10:]) == [f"q{n}" for n in range(10)]
    assert asked[:10] != asked[10:]
    assert asked == await order(1, warmup=0.02) == await order(1, rate=1000) != await order(2)


async def test_every_user_is_in_flight_at_once_even_in_a_short_run(run, service):
    target = service(0.02)
    outcome = await run(target, load={"concurrency": 300, "requests": 3000})
    assert target.peak == 300
    assert len(outcome.load) == 3000
    assert {record.user for record in outcome.load} == set(range(300))


async def test_the_warmup_neither_leaks_in_nor_drains(run, service):
    target = service(lambda number: 1.0 if number == 0 else 0.005)
    load = {"concurrency": 2, "warmup": 0.2, "requests": 4, "warmup_queries": ["hello"]}
    outcome = await run(target, load=load)
    (span,), slow = outcome.trial.spans, outcome.phase("warmup")[0]
    assert (slow.query, slow.item) == ("hello", None)
    assert all(record.reply.sent >= span.start and record.item for record in outcome.load)
    assert outcome.load[0].reply.sent < slow.reply.end


async def test_requests_in_flight_at_the_deadline_are_waited_for(run, service):
    outcome = await run(service(1.0), load={"concurrency": 3, "duration": 0.9})
    (span,) = outcome.trial.spans
    assert span.end - span.start == pytest.approx(0.9)
    assert len(outcome.load) == outcome.trial.sent == 3
    assert all(record.reply.end > span.end for record in outcome.load)


async def test_max_rate_is_a_cap_that_serves_users_in_turn(run, service):
    outcome = await run(service(), load={"concurrency": 5, "max_rate": 100, "requests": 50})
    assert outcome.load[-1].reply.sent - outcome.trial.spans[0].start >= 0.48
    counts = Counter(record.user for record in outcome.load)
    assert len(counts) == 5
    assert max(counts.values()) <= 15


async def test_users_think_between_requests_but_not_after_the_last(run, service):
    outcome = await run(service(), load={"think_time": 0.05, "requests": 4})
    assert all(b.reply.sent - a.reply.end >= 0.05 for a, b in pairwise(outcome.load))
    assert len((await run(service(), load={"think_time": 9999, "requests": 1})).load) == 1


@pytest.mark.parametrize(
    "failure", [{"error": "connect"}, {"error": "rate_limited", "status": 429}]
)
async def test_a_user_who_is_turned_away_pauses_in_every_phase(run, service, failure):
    target = service(reply=lambda number: failure if number else {})
    outcome = await run(target, items=3, cache={"mode": "warm"})
    assert len(outcome.records) == 6
    assert all(b.reply.sent - a.reply.end >= 0.1 for a, b in pairwise(outcome.records[1:]))


async def test_a_short_warmup_does_not_bunch_users_who_think(run, service):
    load = {"concurrency": 4, "think_time": 0.4, "warmup": 0.01, "requests": 4}
    outcome = await run(service(), load=load)
    began = outcome.trial.spans[0].start - 0.01
    assert all(r.reply.sent - began >= 0.099 * r.user for r in outcome.records)
    assert any(record.user for record in outcome.records)


async def test_a_target_that_never_gives_way_still_lets_records_out(run, service):
    outcome = await run(service(), load={"duration": 999}, each=lambda o: o.interrupt.set())
    assert outcome.trial.ending == "interrupted"
    assert outcome.load


def test_an_open_loop_keeps_its_plan_and_is_never_early(run, service):
    load = {"rate": 2000, "duration": 0.5, "warmup": 0.1}
    outcome = run_async(run(service(), load=load))
    (span,) = outcome.trial.spans
    assert (len(outcome.phase("warmup")), len(outcome.load)) == (200, 1000)
    assert all(span.start <= record.due <= record.reply.sent for record in outcome.load)
    assert span.end - span.start == pytest.approx(0.5)
    assert outcome.shown[-1].phase == "load"
    assert outcome.shown[-1].done == 1000
    assert 0 < outcome.trial.health[0].cpu <= 1


async def test_time_behind_a_stalled_server_is_charged_to_it(run, service):
    load = {"rate": 100, "arrivals": "constant", "requests": 8}
    last = (await run(service(0.05, slots=1), load=load)).load[-1]
    assert last.reply.end - last.due >= 0.32


@pytest.mark.parametrize(
    ("most", "files", "named"), [(7, 99, "max_in_flight"), (None, 7, "ulimit")]
)
async def test_a_dead_service_holds_only_max_in_flight(
    run, service, monkeypatch, most, files, named
):
    monkeypatch.setattr(limits, "allow_connections", lambda: files)
    target = service(lambda number: 999)
    load = {"rate": 1000, "requests": 100, "max_in_flight": most}
    outcome = await run(target, load=load, each=lambda o: len(o.load) == 93 and o.interrupt.set())
    assert target.peak == outcome.trial.sent == 7
    assert {record.reply.error for record in outcome.load} == {"not_sent"}
    assert named in outcome.load[0].reply.detail


async def test_a_generator_that_cannot_keep_up_says_so(run, service, monkeypatch):
    monkeypatch.setattr(open_loop, "MAX_BEHIND", 0.3)
    outcome = await run(service(lambda n: time.sleep(0.02)), load={"rate": 1000, "duration": 999})
    assert outcome.trial.ending == "fell_behind"
    assert "load.workers" in outcome.trial.message
    assert outcome.trial.health[0].loop_lag_max_ms > 9


async def test_each_stage_is_a_span(run, service):
    stages = [
        {"duration": 0.1, "rate": 400, "ramp": True},
        {"duration": 0.05, "rate": 0, "name": "lull"},
        {"duration": 0.1, "rate": 600},
    ]
    outcome = await run(service(), load={"stages": stages})
    spans = outcome.trial.spans
    assert [(s.stage, s.ramp) for s in spans] == [("stage 1", 1), ("lull", 0), ("stage 3", 0)]
    assert Counter(record.span for record in outcome.load) == {0: 20, 2: 60}
    assert all(spans[r.span].start <= r.due < spans[r.span].end for r in outcome.load)


async def test_stages_move_users(run, service):
    stages = [{"duration": 0.3 * users, "concurrency": users} for users in (1, 4, 2)]
    outcome = await run(service(0.005), load={"stages": stages})
    assert len(outcome.trial.spans) == 3
    assert all(record.user < (1, 4, 2)[record.span] for record in outcome.load)
    assert {record.user for record in outcome.load} == {0, 1, 2, 3}


async def test_popularity_and_paraphrases(run, service):
    items = [Item(id=str(n), query=f"q{n}", paraphrases=(f"p{n}",)) for n in range(4)]
    load = {"requests": 5000, "popularity": {"zipf": 1}, "paraphrases": 0.3}
    records = (await run(service(), items=items, load=load)).load
    shares = [count / 5000 for _, count in Counter(r.item for r in records).most_common()]
    assert shares == pytest.approx([0.48, 0.24, 0.16, 0.12], abs=0.02)
    reworded = [record for record in records if record.query]
    assert len(reworded) == pytest.approx(1500, abs=100)
    assert all(record.query == f"p{record.item}" for record in reworded)


async def test_cycles_left_by_errors_are_collected_under_load(run, service):
    class Cycle:
        pass

    alive, most = weakref.WeakSet(), 0

    def fail(number):
        nonlocal most
        cycle = Cycle()
        cycle.parts = [[cycle] for _ in range(100)]
        alive.add(cycle)
        most = max(most, len(alive))
        return {"error": "timeout"}

    await run(service(reply=fail), load={"requests": 20_000})
    assert most < 10_000
    assert gc.isenabled()


async def test_cancelling_a_trial_leaves_no_task_behind(run, service):
    target = service(999)
    trial = asyncio.create_task(run(target, load={"concurrency": 3}))
    while target.busy < 3:
        await asyncio.sleep(0.01)
    trial.cancel()
    await asyncio.wait([trial])
    await asyncio.sleep(0)
    assert asyncio.all_tasks() == {asyncio.current_task()}
