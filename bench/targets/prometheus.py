"""From Prometheus text to the value of each chosen series."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from bench.store.readings import Reading

_LABEL = re.compile(r"""\s*(\w+)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*,?""")
_SELECTOR = re.compile(rf"([a-zA-Z_:][\w:]*)\s*(?:\{{((?:{_LABEL.pattern})*)\s*\}})?")
_SUFFIX = re.compile(r"_(total|sum|count|bucket)$")

Part = Literal["level", "counter", "sum", "count"]


class LabelTest(NamedTuple):
    label: str
    pattern: re.Pattern[str]
    wanted: bool  # whether the pattern should match


class Selector(NamedTuple):
    metric: str
    tests: list[LabelTest]

    def accepts(self, labels: Mapping[str, str]) -> bool:
        return all(
            bool(pattern.fullmatch(labels.get(label, ""))) == wanted
            for label, pattern, wanted in self.tests
        )


class SampleKey(NamedTuple):
    series: str
    part: Part
    source: str  # the page, metric and labels, which tell it from the series' other samples


Samples = dict[SampleKey, float]


def parse_selector(text: str) -> Selector:
    """PromQL's `name{label="value"}`, with =, !=, =~ and !~. Raises ValueError."""
    if not (found := _SELECTOR.fullmatch(text.strip())):
        raise ValueError(
            'write a metric\'s name and any labels, as in requests_total{result="miss"}. '
            "It takes no functions: samples are added up, and a counter becomes a rate."
        )
    tests = []
    for label, sign, quoted in _LABEL.findall(found[2] or ""):
        value = re.sub(r"""\\([\\"'])""", r"\1", quoted[1:-1])
        try:
            pattern = re.compile(value if "~" in sign else re.escape(value))
        except re.error as error:
            raise ValueError(f"{quoted} is not a regular expression: {error}.") from None
        tests.append(LabelTest(label, pattern, "!" not in sign))
    return Selector(found[1], tests)


class SeriesReader:
    def __init__(self, series: Mapping[str, Sequence[str]]) -> None:
        self._selectors = [
            (name, parse_selector(text)) for name, texts in series.items() for text in texts
        ]
        stems = (_SUFFIX.sub("", selector.metric) for _, selector in self._selectors)
        self._wanted_line = re.compile(rf"\s*(# TYPE\s+)?({'|'.join(stems)})")

    def samples(self, pages: Sequence[str]) -> Samples:
        """Raises ValueError for a line of a chosen metric that cannot be parsed."""
        return dict(pair for n, page in enumerate(pages) for pair in self._page_samples(n, page))

    def _page_samples(self, number: int, page: str) -> Iterator[tuple[SampleKey, float]]:
        # A page can have megabytes of other metrics, and the parser is slow.
        lines = filter(self._wanted_line.match, page.split("\n"))
        for family in text_string_to_metric_families("\n".join(lines)):
            for sample in family.samples:
                for series, selector in self._selectors:
                    part = _part(selector.metric, family.name, family.type, sample.name)
                    if part == "level" and family.type == "summary":
                        # Its quantiles share its name, and are read only when one is asked for.
                        part = part if _names_quantile(selector) else None
                    if part and selector.accepts(sample.labels):
                        source = f"{number} {sample.name} {sorted(sample.labels.items())}"
                        yield SampleKey(series, part, source), float(sample.value)


def _names_quantile(selector: Selector) -> bool:
    return any(test.label == "quantile" for test in selector.tests)


def _part(metric: str, family: str, kind: str, sample: str) -> Part | None:
    """What a sample is to the series that names `metric`."""
    if kind in ("histogram", "summary") and metric == family:
        parts: dict[str, Part] = {"_sum": "sum", "_count": "count", "": "level"}
        return parts.get(sample.removeprefix(family))
    if kind == "gauge":
        return "level" if sample == metric else None
    if sample not in (metric, f"{metric}_total"):
        return None
    return "counter" if _SUFFIX.search(sample) else "level"


def reading_of(at: float, samples: Samples, since: float, before: Samples | None) -> Reading:
    """`before` is None when there was no scrape before this one, or it failed."""
    totals: defaultdict[str, defaultdict[Part, float]] = defaultdict(lambda: defaultdict(float))
    for key, value in samples.items():
        if key.part != "level":
            # Servers first list a counter when they first add to it. One that fell was restarted.
            growth = math.nan if before is None else value - before.get(key, 0.0)
            value = math.nan if growth < 0 and key.part != "sum" else growth
        totals[key.series][key.part] += value
    reading = Reading(at=at, since=since)
    for series, parts in totals.items():
        if "level" in parts:
            into, value = reading.levels, parts["level"]
        elif "counter" in parts:
            into, value = reading.changes, parts["counter"] / (at - since or math.nan)
        else:
            into, value = reading.changes, parts["sum"] / (parts["count"] or math.nan)
        if math.isfinite(value):
            into[series] = value
    return reading
