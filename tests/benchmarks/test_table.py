import pytest

from benchmarks.page import PAGE, publish
from benchmarks.peers.rig import Run
from benchmarks.peers.table import draw


def run(tool, test, repeat=1, length="long", **figures):
    return Run(tool=tool, version="1", test=test, repeat=repeat, length=length, **figures)


def pair(tool, test, us_a_reply, repeat=1, fixed=3.0):
    return [
        run(tool, test, repeat, length, replies=replies, cpu=fixed + replies * us_a_reply / 1e6)
        for length, replies in (("short", 1000), ("long", 5000))
    ]


def row(runs, title):
    lines = [line.split("|")[1:-1] for line in draw(runs).splitlines() if line.startswith("|")]
    found = next(cells for cells in lines if cells[0].strip().startswith(title))
    return {head.strip(): cell.strip() for head, cell in zip(lines[0], found, strict=True)}


def test_cpu_is_the_median_of_long_minus_short():
    runs = [
        each for n, us in enumerate((90, 400, 100)) for each in pair("goldbench", "plain", us, n)
    ]
    runs += pair("k6", "plain", 200) + pair("aiperf", "plain", 5000, fixed=20)
    cells = row(runs, "CPU for a plain request")
    assert (cells["goldbench"], cells["AIPerf"]) == ("100 (90 to 400)", "5,000")
    assert cells["GuideLLM"] == "not run"
    assert cells["goldbench / k6"] == "0.50"


def test_a_streamed_reply_is_shared_among_its_tokens():
    assert row(pair("locust", "token", 6400), "CPU for a streamed token")["Locust"] == "100"


def test_noise_larger_than_the_difference_gives_no_figure():
    assert row(pair("goldbench", "plain", -5), "CPU for a plain")["goldbench"] == "not measured"


def test_one_invalid_run_withholds_the_number_and_the_ratio():
    runs = pair("goldbench", "plain", 90) + pair("goldbench", "plain", 90, 2)
    runs[0].problem = "invalid: The generator ran late."
    runs += pair("k6", "plain", 100)
    cells = row(runs, "CPU for a plain request")
    assert cells["goldbench"] == "invalid in 1 of 4 runs"
    assert cells["goldbench / k6"] == ""
    assert "The generator ran late." in draw(runs)


@pytest.mark.parametrize("told", [52.5, 45])
def test_ttft_error_counts_in_either_direction(told):
    figures = {"reported": {"ttft_ms.p50": told}, "logged": {"ttft_ms.p50": 51}}
    cells = row([run("goldbench", "streams-16", **figures)], "TTFT error at 16")
    assert float(cells["goldbench"]) == told - 51


def test_one_early_request_in_any_repeat_shows():
    runs = [
        run("goldbench", "open-loop", n, reported={"send_lag_ms.min": lag})
        for n, lag in enumerate((0.01, -0.02, 0.01))
    ]
    assert row(runs, "Open loop at 2,000/s: least")["goldbench"] == "-0.02"


def test_a_busy_machine_is_named():
    assert "not idle" in draw([run("locust", "plain", others=0.5)])
    assert "not idle" not in draw([run("locust", "plain", others=0.02)])


def test_publishing_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_bytes(PAGE.read_bytes())
    for name, text in (("peers", "OLD"), ("whole-job", "KEPT"), ("peers", "NEW")):
        publish(name, text, page)
    text = page.read_text(encoding="utf-8")
    assert [word in text for word in ("OLD", "KEPT", "NEW", "### Method")] == [0, 1, 1, 1]
