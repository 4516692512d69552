import socket

import pytest
from aiohttp import web

from bench.errors import GoldbenchError, TargetUnavailable
from bench.scenario.condition import parse_condition

FOR_EVER = {"concurrency": 4, "duration": 999}
PRICED = {"prices": {"output_per_million": 1e6}, "budget": {"cost": 10}}


@pytest.mark.parametrize("load", [FOR_EVER, {"rate": 1000, "duration": 999}])
@pytest.mark.parametrize("allowed", [0, 4, 35])
async def test_the_budget_is_a_hard_cap_over_every_phase(run, service, load, allowed):
    target = service(0.002)
    outcome = await run(target, load=load, cache={"mode": "warm"}, budget={"requests": allowed})
    assert len(target.asked) == len(outcome.records) == outcome.trial.sent == allowed
    assert outcome.trial.ending == "budget"


async def test_a_budget_that_is_just_enough_cuts_nothing(run, service):
    outcome = await run(service(), load={"concurrency": 3}, budget={"requests": 10})
    assert outcome.trial.ending == "done"


async def test_cost_stops_the_load(run, service):
    outcome = await run(service(reply=lambda n: {"output_tokens": 3}), **PRICED)
    assert (outcome.trial.ending, outcome.trial.sent, outcome.trial.cost) == ("budget", 4, 12)


async def test_cost_is_never_guessed(run, service):
    outcome = await run(service(), **PRICED)
    assert outcome.trial.sent == 1
    assert "no token usage" in outcome.trial.message


@pytest.mark.parametrize("status", [401, 403, 404])
async def test_a_refused_first_request_stops_the_trial(run, serve, status):
    async def handler(request):
        return web.json_response({"error": {"message": "没有权限"}}, status=status)

    outcome = await run(target={"kind": "openai", "url": serve(handler), "model": "m"})
    assert (outcome.trial.ending, outcome.trial.sent) == ("unreachable", 1)
    assert str(status) in outcome.trial.message
    assert "没有权限" in outcome.trial.message


async def test_a_closed_port_stops_the_trial(run):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        outcome = await run(target={"kind": "openai", "url": url, "model": "m"}, load=FOR_EVER)
    assert outcome.trial.ending == "unreachable"
    assert "connect" in outcome.trial.message


async def test_later_faults_are_counted_and_not_retried(run, service):
    target = service(reply=lambda n: {"error": "http_status", "status": 404} if n else {})
    outcome = await run(target)
    assert outcome.trial.ending == "done"
    assert len(target.asked) == len(outcome.load) == 10


async def test_a_failed_reset_sends_nothing(run, service):
    async def refuse():
        raise TargetUnavailable("no reset")

    target = service()
    target.reset = refuse
    trial = (await run(target, cache={"mode": "cold"})).trial
    assert (trial.ending, trial.message, trial.sent) == ("unreachable", "no reset", 0)


async def test_an_interrupt_keeps_what_finished_and_waits_for_nothing(run, service):
    target = service(lambda number: 999 if number >= 5 else 0)
    outcome = await run(target, each=lambda o: len(o.load) == 5 and o.interrupt.set())
    assert outcome.trial.ending == "interrupted"
    assert len(outcome.load) == 5
    assert outcome.trial.spans[0].end >= outcome.load[-1].reply.sent


async def test_a_full_disk_stops_the_sending(run, service):
    def full(outcome):
        raise GoldbenchError("the disk is full")

    with pytest.raises(GoldbenchError, match="full"):
        await run(service(0.001), load=FOR_EVER, each=full)


async def test_abort_if_stops_a_fallen_service_and_drains(run, service):
    target = service(0.002, reply=lambda n: {"error": "timeout"} if n > 30 else {})
    outcome = await run(target, load=FOR_EVER, abort_if=["error_rate > 50%"])
    assert outcome.trial.ending == "aborted"
    assert len(outcome.load) == outcome.trial.sent > 60


async def test_abort_if_stops_a_slow_service(run, service):
    outcome = await run(service(0.005), load=FOR_EVER, abort_if=["ttft_ms.p95 > 1"])
    assert "ttft_ms.p95 > 1" in outcome.trial.message


async def test_abort_if_needs_a_sample(run, service):
    target = service(0.02, reply=lambda n: {"error": "timeout"})
    assert (await run(target, abort_if=["error_rate > 50%"])).trial.ending == "done"


@pytest.mark.parametrize(("failures", "ending"), [(3, "done"), (4, "hopeless")])
async def test_a_trial_is_hopeless_only_once_its_slo_cannot_hold(run, service, failures, ending):
    # A slow last reply leaves time for an update, even if a stall sends them all at once.
    target = service(
        lambda n: 0.3 if n == 299 else 0.001,
        reply=lambda n: {"error": "timeout"} if n < failures else {},
    )
    slos = tuple(map(parse_condition, ["error_rate <= 1%", "coverage >= 60%"]))
    outcome = await run(target, load={"rate": 500, "requests": 300}, must_hold=slos)
    assert outcome.trial.ending == ending
    assert len(outcome.load) == outcome.trial.sent
