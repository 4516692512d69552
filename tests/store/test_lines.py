import time
from itertools import chain
from random import Random
from threading import Event

import pytest

from bench.store.lines import LOST_FRAME, LineAppender, either_form, read_blocks, write_lines


def all_lines(path):
    return b"".join(read_blocks(either_form(path))).splitlines()


@pytest.mark.parametrize("compress", [False, True])
def test_lines_of_any_length_come_back_and_the_other_form_goes(tmp_path, compress):
    path = tmp_path / "001.jsonl"
    lines = [b"x" * size for size in (1, 700_000, 3_000_000, 5, 700_000)]
    write_lines(path, [b"old\n"], compress=not compress)
    write_lines(path, (line + b"\n" for line in lines), compress=compress)
    assert all_lines(path) == lines
    assert all(block.endswith(b"\n") for block in read_blocks(either_form(path)))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("name", ["001.jsonl", "001.jsonl.zst"])
def test_a_batch_can_be_read_before_the_file_is_closed(tmp_path, name):
    appender, deadline = LineAppender(tmp_path / name), time.monotonic() + 30
    appender.append(b"the same line\n" * 50_000)
    while not appender.size and time.monotonic() < deadline:
        time.sleep(0.01)
    assert len(all_lines(tmp_path / "001.jsonl")) == 50_000
    appender.close()


def test_a_slow_call_delays_later_lines_but_not_the_caller(tmp_path):
    appender, go_on, seen = LineAppender(path := tmp_path / "001.jsonl"), Event(), []
    appender.append(b"earlier\n")
    appender.call(lambda: seen.append(go_on.wait(30) and path.read_bytes()))
    appender.append(b"later\n")
    go_on.set()
    appender.close()
    assert (seen, all_lines(path)) == ([b"earlier\n"], [b"earlier", b"later"])


def test_a_passage_is_stored_once_however_long_ago_it_was_seen(tmp_path):
    random, appender = Random(1), LineAppender(tmp_path / "001.jsonl.zst")
    passages = [random.randbytes(1000).hex().encode() + b"\n" for _ in range(3000)]
    for _ in range(3):
        appender.append(b"".join(random.sample(passages, len(passages))))
    appender.close()
    assert appender.size < 1.2 * 1000 * len(passages)
    assert len(all_lines(tmp_path / "001.jsonl")) == 9000


def test_any_changed_byte_in_a_compressed_file_costs_only_its_frame(tmp_path):
    frames = [[b"%d %d" % (frame, n) for n in range(50)] for frame in range(3)]
    appender = LineAppender(file := tmp_path / "001.jsonl.zst")
    for lines in frames:
        size = appender.size
        appender.append(b"\n".join([*lines, b""]))
        while appender.size == size:  # batches that wait together share a frame
            time.sleep(0.001)
    end = appender.size
    appender.close()
    stored, whole = file.read_bytes(), list(chain(*frames))
    one_lost = [list(chain(*frames[:n], [LOST_FRAME], *frames[n + 1 :])) for n in range(3)]
    for place in range(end):
        file.write_bytes(stored[:place] + bytes([stored[place] ^ 0x55]) + stored[place + 1 :])
        assert all_lines(tmp_path / "001.jsonl") in [whole, *one_lost], place
