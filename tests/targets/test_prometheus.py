import pytest

from bench.targets.prometheus import SeriesReader, parse_selector, reading_of

PAGE = """\
# HELP vllm:waiting Requests.
# TYPE vllm:waiting gauge
vllm:waiting{{model="a"}} 3
vllm:waiting{{model="b,\\"c"}} 4
vllm:waiting_by_reason 100
# TYPE asks_total counter
asks_total{{result="miss"}} {n}
asks_total{{result="hit"}} {twice}
asks_created 1.7e9
# TYPE took histogram
took_bucket{{le="+Inf"}} {n}
took_sum {twice}
took_count {n}
# TYPE size summary
size{{quantile="0.5"}} 7
size_sum {twice}
size_count {n}
# TYPE open_count gauge
open_count 5
untyped_total {n}
broken NaN
"""


def value(selector, first=10, second=16, pages=1):
    """After two scrapes, two seconds apart."""
    reader = SeriesReader({"x": [selector]})
    before, after = (
        reader.samples([PAGE.format(n=n, twice=2 * n)] * pages) for n in (first, second)
    )
    reading = reading_of(3.0, after, 1.0, before)
    return (reading.levels | reading.changes).get("x")


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("vllm:waiting", 7),
        (r'vllm:waiting{model="b,\"c"}', 4),
        ("vllm:waiting{ model != 'a' }", 4),
        ('asks_total{result="miss"}', 3),
        ('asks{result=~"hit|miss"}', 9),
        ('asks_total{result!~"m.*"}', 6),
        ("took", 2),
        ("took_count", 3),
        ("size", 2),
        ('size{quantile="0.5"}', 7),
        ("open_count", 5),
        ("untyped_total", 3),
        ("broken", None),
        ("absent", None),
        ('asks_total{result="other"}', None),
    ],
)
def test_each_type_of_metric_is_read_in_its_own_way(selector, expected):
    assert value(selector) == expected


def test_several_pages_are_added_up_but_a_mean_stays_a_mean():
    assert [value(name, pages=2) for name in ("vllm:waiting", "asks", "took")] == [14, 18, 2]


def test_a_restart_is_a_gap():
    assert [value(name, second=1) for name in ("asks", "took")] == [None, None]


def test_an_idle_counter_is_zero_and_an_idle_histogram_a_gap():
    assert [value(name, second=10) for name in ("asks", "took")] == [0, None]


@pytest.mark.parametrize("text", ["rate(asks[1m])", "asks{result=miss}", 'a{b=~"("}', ""])
def test_what_is_no_selector_is_refused(text):
    with pytest.raises(ValueError, match=r"metric's name|regular expression"):
        parse_selector(text)
