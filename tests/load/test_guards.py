import pytest

from bench.load.guards import AbortIf, read_abort_if
from bench.load.recorder import Counts, WorkerUpdate


@pytest.mark.parametrize(
    ("lag", "when", "stops"), [(0, 99, True), (1.5, 99, False), (1.5, 9, True)]
)
def test_the_generators_own_stall_stops_no_run(lag, when, stops):
    guard = AbortIf(*read_abort_if(["latency_ms.p95 > 500ms"]))
    assert guard.check(WorkerUpdate(worker=0, lag=lag), when) is None
    slow = WorkerUpdate(worker=0, counted=Counts(latencies=[1.55] * 30))
    assert bool(guard.check(slow, 99.1)) == stops


def test_slight_lag_in_many_workers_excuses_no_slow_service():
    guard = AbortIf(*read_abort_if(["latency_ms.p95 > 3s"]))
    for tick in range(100):
        assert not guard.check(WorkerUpdate(worker=tick % 2, lag=0.05), tick / 25)
    assert guard.check(WorkerUpdate(worker=0, counted=Counts(latencies=[4.0] * 30)), 4)
