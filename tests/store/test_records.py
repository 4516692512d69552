import json
import shutil

import pytest
import zstandard

import bench
from bench.errors import BadInput
from bench.features.rebuild import rebuild
from bench.store.directory import RunDirectory


@pytest.fixture
def run(summarise, record):
    """A finished run of 100 requests."""
    summarise({"records": [record(n % 40, n / 10) for n in range(100)], "trial": {"sent": 100}})
    return summarise.path


def report_after(run, change):
    file = run / "records/001.jsonl"
    file.write_bytes(b"".join(change(file.read_bytes().splitlines(keepends=True))))
    return rebuild(RunDirectory(run))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda lines: lines[:30], id="cut"),
        pytest.param(lambda lines: lines[1:], id="one line gone"),
        pytest.param(lambda lines: [*lines[:98], lines[98][:20]], id="cut in mid-line"),
        pytest.param(lambda lines: lines * 2, id="doubled"),
        pytest.param(lambda lines: [], id="emptied"),
        pytest.param(lambda lines: lines[:80] + [b"{\n"] * 20, id="much damaged"),
    ],
)
def test_records_that_are_not_what_was_sent_are_refused(run, change):
    with pytest.raises(BadInput, match="but the trial sent 100 requests"):
        report_after(run, change)


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        (lambda line: line[:25] + b"\n", 99),
        (lambda line: line.replace(b"1009", b"\xff\xfe"), 99),
        (lambda line: b"\0" * len(line) + b"\n", 99),
        (lambda line: b'{"phase": "load", "reply": {"answer": 5}}\n', 99),
        (lambda line: line[:25], 98),
    ],
)
def test_a_damaged_line_costs_that_line_and_is_named(run, damage, left):
    summary = report_after(run, lambda lines: [*lines[:9], damage(lines[9]), *lines[10:]])
    metrics = summary.configurations[0].metrics
    assert (summary.verdict, metrics["requests"], metrics["accuracy"]) == ("pass", left, 1)
    (notice,) = [each for each in summary.warnings if each.code == "damaged_records"]
    assert "line 10" in notice.message
    with pytest.warns(UserWarning, match="line 10"):
        assert len(list(bench.load_run(run).records())) == left


def test_a_damaged_frame_costs_its_lines_and_is_named(run):
    lines = (run / "records/001.jsonl").read_bytes().splitlines(keepends=True)
    compress = zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress
    frames = [bytearray(compress(b"".join(lines[n : n + 4]))) for n in range(0, 100, 4)]
    frames[2][40] ^= 1
    (run / "records/001.jsonl.zst").write_bytes(b"".join(frames))
    summary = rebuild(RunDirectory(run))
    assert summary.configurations[0].metrics["requests"] == 96
    (notice,) = [each for each in summary.warnings if each.code == "damaged_records"]
    assert notice.message.startswith("4 lines of records/001.jsonl.zst")
    assert notice.message.endswith("from line 9.")


def test_a_comparison_names_the_run_whose_records_are_damaged(run, tmp_path_factory):
    base = shutil.copytree(run, tmp_path_factory.mktemp("base") / "run")
    report_after(run, lambda lines: [b"{\n", *lines[1:]])
    (notice,) = bench.compare(base, run).warnings
    assert (notice.code, str(run) in notice.message) == ("damaged_records", True)


def test_records_saved_by_an_editor_are_whole(run):
    def resave(lines):
        return [b"\r\n\r\n".join(json.dumps(json.loads(line)).encode() for line in lines)]

    summary = report_after(run, resave)
    assert summary.configurations[0].metrics["requests"] == 100
    assert "damaged_records" not in [notice.code for notice in summary.warnings]


def test_a_directory_in_use_cannot_be_opened(run):
    with RunDirectory(run).locked(), pytest.raises(BadInput, match="in use"):
        bench.load_run(run)
    assert bench.load_run(run).passed
