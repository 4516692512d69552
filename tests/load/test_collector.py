import asyncio
import gc

from bench.load.health import GARBAGE_ALLOWED, TICK, HealthMonitor
from bench.load.recorder import Recorder


async def collections_after(in_flight):
    """Of objects that are still there when the requests have ended, as idle connections are."""
    recorder = Recorder(0, 0.0, lambda update: None)
    with HealthMonitor().ticking(recorder):
        recorder.in_flight = in_flight
        await asyncio.sleep(3 * TICK)
        before = gc.get_stats()[2]["collections"]
        kept = [[] for _ in range(2 * GARBAGE_ALLOWED)]
        recorder.in_flight = 0
        await asyncio.sleep(3 * TICK)
        del kept
        return gc.get_stats()[2]["collections"] - before


async def test_a_draining_load_does_not_start_the_collector():
    assert await collections_after(in_flight=1000) == 0


async def test_objects_that_no_request_explains_are_collected():
    assert await collections_after(in_flight=1) == 1
