import csv
import time

import pytest
from aiohttp import web

import bench
from bench.metrics.server_figures import place_readings
from bench.metrics.table import Window
from bench.results.server import growing_queue
from bench.runner.plan import make_plan
from bench.scenario.monitor import Monitor
from bench.store.details import Details, Second
from bench.store.readings import Reading
from bench.store.summary import ConfigurationSummary


@pytest.mark.slow
def test_a_failed_scrape_is_a_gap_and_a_report_rebuilds_the_figures(project, serve, goldbench):
    scrapes = []

    async def metrics(request):
        scrapes.append(request)
        if len(scrapes) == 3:
            return web.Response(status=503)
        return web.Response(text=f"waiting 7\nasks_total {100 * time.perf_counter()}\n")

    series = {"queue": "waiting", "asks": "asks_total", "other": "absent"}
    scenario = project.scenario(
        load={"concurrency": 1, "duration": "3.5s", "think_time": "50ms"},
        monitor={"url": f"{serve(metrics)}/metrics?key=s3cret-key", "series": series},
        slo=["server.queue.max <= 5"],
    )
    (result,) = bench.run(scenario, out=project.out, progress=False).summary.configurations

    assert result.metrics["server.queue.mean"] == 7
    assert result.metrics["server.asks.max"] == pytest.approx(100, rel=0.3)
    assert result.metrics["server.other.max"] is None
    assert [slo.metric for slo in result.slos if not slo.held] == ["server.queue.max"]
    assert {"scrape_failed", "no_series"} <= {notice.code for notice in result.warnings}
    assert not [f for f in project.out.rglob("*.*") if b"s3cret" in f.read_bytes()]
    sheet = project.out / "timeline.csv"
    written = sheet.read_text("utf-8-sig")
    assert {row["server.queue"] for row in csv.DictReader(written.splitlines())} == {"7.0", ""}
    assert "Server: queue" in (project.out / "report.html").read_text("utf-8")

    sheet.unlink()
    goldbench("report", project.out)
    assert sheet.read_text("utf-8-sig") == written


def test_readings_follow_counted_time_over_warm_ups_and_repeats():
    def reading(at, value):
        return Reading(at=at, since=at - 1, levels={"queue": value}, changes={"rate": value})

    windows = [Window(1, None, 2, 2, 0, 10.0, 0.0, 2.0), Window(2, None, 2, 2, 0, 50.0, 2.0, 2.0)]
    readings = {
        1: [reading(9.6, 99), reading(10.6, 1), reading(11.6, 2), reading(12.6, 99)],
        2: [reading(49.6, 99), reading(50.6, 3), reading(51.6, 4)],
    }
    figures = place_readings(Monitor(series={"queue": "q", "rate": "r"}), windows, readings)
    assert [figures.in_second(n)["queue"] for n in range(5)] == [1, 2, 3, 4, None]
    assert figures.counted("queue") == [1, 2, 3, 4]
    assert figures.counted("rate") == [2, 4]  # the others' intervals are partly warm-up


@pytest.mark.parametrize(
    ("queues", "times", "found"),
    [
        ([0, 0, 20, 40], [100, 100, 500, 900], True),
        ([0, 0, 20, 40], [100, 100, 110, 100], False),
        ([38, 40, 41, 44], [100, 100, 500, 900], False),
    ],
)
def test_the_finding_needs_both_the_queue_and_latency_to_grow(project, queues, times, found):
    setups = [make_plan(project.scenario(monitor="/metrics")).configurations[0].setup]
    summary = ConfigurationSummary(
        name="one", settings={}, verdict="pass", complete=True, streamed=False
    )
    blank = dict.fromkeys(Second.__struct_fields__)
    timeline = [
        Second(**blank | {"latency_p95_ms": ms, "server": {"queue": queue}})
        for queue, ms in zip(queues, times, strict=True)
    ]
    messages = [n.message for n in growing_queue(setups, [summary], [Details(timeline=timeline)])]
    expected = (
        "The server's queue grew from 0 to 40 as P95 rose from 100 to 900 ms (during the load)."
    )
    assert messages == [expected] * found


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"slo": ["server.queue.max < 1"]}, "only with `monitor`"),
        ({"slo": ["server.queu.max < 1"], "monitor": "/metrics"}, "mean 'server.queue.max'"),
        ({"monitor": {"series": {"x": "sum(x)"}}}, "takes no functions"),
        ({"monitor": "ftp://127.0.0.1/metrics"}, "monitor.url"),
    ],
)
def test_a_monitor_that_cannot_work_is_refused_before_the_load(project, keys, words):
    with pytest.raises(bench.BadInput, match=words):
        make_plan(project.scenario(**keys))
