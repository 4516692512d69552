from collections import Counter
from itertools import groupby

import pytest
from aiohttp import web

from bench.golden.item import Item
from bench.load.lookalikes import find_lookalikes


def hits(records):
    return [record.reply.cache_hit for record in records]


def item(query, answer, **more):
    return Item(id=query, query=query, expected_answer=answer and (answer,), **more)


async def test_cold_never_hits_across_warmup_passes_and_trials(run, service):
    target = service(0.002)
    for _ in range(2):
        load = {"concurrency": 4, "warmup": 0.03, "requests": 25}
        outcome = await run(target, cache={"mode": "cold"}, load=load)
        assert hits(outcome.load) == [False] * 25
        assert Counter(record.span for record in outcome.load) == {0: 10, 1: 10, 2: 5}
    for load in ({"duration": 0.2}, {"rate": 500, "warmup": 0.05}):
        outcome = await run(target, cache={"mode": "cold"}, load=load)
        assert outcome.trial.ending == "done"
        assert not any(hits(outcome.load))
        assert all(span.end >= span.start for span in outcome.trial.spans)


async def test_warm_resets_then_primes(run, service):
    target = service()
    target.cache.add("问题 1")
    outcome = await run(target, cache={"mode": "warm"}, load={"concurrency": 3})
    assert hits(outcome.phase("prime")) == [False] * 10
    assert hits(outcome.load) == [True] * 10


@pytest.mark.parametrize("pace", [{"concurrency": 1}, {"rate": 200, "arrivals": "constant"}])
async def test_fill_starts_empty_after_the_warmup(run, service, pace):
    target = service(0.001)
    outcome = await run(target, cache={"mode": "fill"}, load={"warmup": 0.05, "passes": 2} | pace)
    assert outcome.phase("warmup")
    assert (target.resets, sum(hits(outcome.load[:10])), len(outcome.load)) == (1, 0, 20)
    assert any(hits(outcome.load[10:]))


async def test_near_misses_take_their_share_and_are_never_primed(run, service):
    items = [item("enable", "on", paraphrases=("turn on",), near_misses=(item("disable", "off"),))]
    load = {"requests": 1000, "near_misses": 0.2, "paraphrases": 0.5, "warmup": 0.01}
    outcome = await run(service(), items=items, cache={"mode": "warm"}, load=load)
    asked = Counter(record.query or record.item for record in outcome.load)
    assert asked == pytest.approx({"enable": 300, "turn on": 500, "disable": 200}, abs=45)
    assert {record.phase for record in outcome.records if record.item == "disable"} == {"load"}


@pytest.mark.parametrize(
    ("wording", "able", "at_once"),
    [
        ("{verb}{n} thing{n}", ("reset",), 4),
        ("how do I {verb} thing{n}", ("reset",), 1),
        ("how do I {verb} thing{n}", (), 4),
    ],
)
async def test_pairs_are_probed_together_unless_a_reset_must_part_them(
    run, service, wording, able, at_once
):
    def asking(verb, n, **more):
        return item(wording.format(verb=verb, n=n), "a", **more)

    items = [asking("open", n, near_misses=(asking("shut", n),)) for n in range(8)]
    target, load = service(0.001), {"concurrency": 4, "requests": 1}
    outcome = await run(target, items=items, able=able, cache={"probe": True}, load=load)
    assert target.peak == at_once
    assert hits(outcome.phase("probe_near_miss")) == [False] * 8


@pytest.mark.parametrize("mode", ["as-is", "none", "bypass"])
async def test_other_modes_reset_nothing(run, service, mode):
    target = service()
    outcome = await run(target, cache={"mode": mode})
    assert target.resets == 0
    assert (
        {q.bypass for q in target.asked} == {r.bypass for r in outcome.load} == {mode == "bypass"}
    )


async def test_mixed_holds_its_ratio_throughout(run, service):
    cache = {"mode": "mixed", "hit_ratio": 0.63}
    found = hits((await run(service(), cache=cache, load={"requests": 1000})).load)
    assert [sum(found[n : n + 100]) for n in range(0, 1000, 100)] == [63] * 10


@pytest.mark.parametrize(
    ("mode", "able", "first"),
    [
        ("cold", ("bypass", "reset"), "reference"),
        ("cold", ("reset",), "reference"),
        ("as-is", ("bypass",), "load"),
        ("as-is", ("reset",), "load"),
    ],
)
async def test_the_reference_neither_reads_nor_warms_the_cache(run, service, mode, able, first):
    target = service()
    outcome = await run(target, reference=True, stream=True, cache={"mode": mode}, able=able)
    assert hits(outcome.records) == [False] * 30
    assert outcome.records[0].phase == first
    assert [q.stream for q in target.asked] == [r.phase == "load" for r in outcome.records]


async def test_the_plan_counts_every_phase_and_later_repeats_skip_some(run, plan, service):
    scenario = {
        "items": [item(f"q{n}", "a", near_misses=(item(f"m{n}", "b"),)) for n in range(3)],
        "able": ("bypass", "reset", "exact"),
        "reference": True,
        "ann": {"truth": "target"},
        "cache": {"mode": "warm", "probe": True},
        "load": {"rate": 500, "warmup": 0.02},
    }
    planned, target = plan(**scenario), service()
    outcome = await run(target, **scenario)
    assert len(outcome.records) == outcome.trial.sent == planned.requests == 34
    phases = [phase for phase, _ in groupby(record.phase for record in outcome.records)]
    assert phases[:6] == ["exact", "reference", "reference_again", "prime", "warmup", "load"]
    assert [q.exact for q in target.asked] == [True] * 3 + [False] * 31
    assert (
        (await run(service(), repeat=1, **scenario)).trial.sent == planned.known_requests(1) == 16
    )


@pytest.mark.parametrize("able", [("reset",), ("reset", "bypass"), ("bypass",), ()])
async def test_a_probed_text_was_never_cached(run, service, able):
    items = [
        item("enable login", "on", near_misses=(item("disable login", "off"),)),
        item("the revenue in 2023", "5", paraphrases=("2023 sales",)),
        item("the revenue in 2024", "7"),
    ]
    outcome = await run(service(), items=items, able=able, cache={"probe": True})
    near, alone = outcome.phase("probe_near_miss"), outcome.phase("probe_alone")
    (reworded,) = outcome.phase("probe_paraphrase")
    pairs = [("enable login", "disable login"), ("the revenue in 2023", "the revenue in 2024")]
    assert [(r.primed, r.item) for r in near] == pairs[: 1 + ("reset" in able)]
    assert (reworded.item, reworded.query) == (reworded.primed, "2023 sales")
    assert len(alone) == (len(near) + 1 if able else 0)
    assert not any(hits([*near, reworded, *alone]))


def test_lookalikes_read_alike_and_differ_in_their_answers():
    items = [
        item("北京仓库的保修期多久", "2 年"),
        item("上海仓库的保修期多久", "12 年"),
        item("When does the big gym open?", None),
        item("When does the big canteen open?", "8"),
        item("How do I reset my password?", "Settings"),
        item("How can I reset my password?", "the settings page"),
        item("Who founded it?", "Ada"),
    ]
    assert {(a.id, b.id) for a, b in find_lookalikes(items, 50)} == {
        (items[0].id, items[1].id),
        (items[3].id, items[2].id),
    }


async def test_the_data_is_changed_partway(run, serve, service):
    calls = []

    async def handler(request):
        calls.append(request.path)
        return web.json_response({})

    cache = {"update": {"at": 0.05, "call": {"url": serve(handler) + "/change"}}}
    outcome = await run(
        service(0.01),
        cache=cache,
        load={"duration": 999, "warmup": 0.05},
        each=lambda o: o.trial.updated_at and o.interrupt.set(),
    )
    assert calls == ["/change"]
    assert outcome.trial.updated_at >= outcome.trial.spans[0].start + 0.05
    cache["update"]["at"] = 999
    assert "ended before" in (await run(service(), cache=cache)).trial.message
