"""What a report is made of. The terminal, Markdown and HTML each lay it out their own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bench.report.geometry import Chart
from bench.store.summary import Verdict
from bench.text.language import N_, _

Tone = Literal["", "good", "bad", "warn"]
VERDICT_TONES: dict[Verdict, Tone] = {"pass": "good", "fail": "bad", "invalid": "warn"}
VERDICT_NAMES: dict[Verdict, str] = {
    "pass": N_("pass"),
    "fail": N_("fail"),
    "invalid": N_("invalid"),
}


@dataclass(frozen=True)
class IntervalBar:
    """A difference as percentages of its own scale, on which no change is 50."""

    middle: float
    low: float
    high: float
    tolerance: float | None


@dataclass(frozen=True)
class Link:
    """Leads from a count to the replies that it counts."""

    listing: str  # its anchor
    filters: Mapping[str, str]  # a value for each of some facets


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    of: int | None = None  # a share's denominator
    unscored: int = 0
    why: str = ""  # it was not measured
    tone: Tone = ""
    metric: str = ""  # that the text names
    bar: IntervalBar | None = None
    link: Link | None = field(default=None, compare=False)

    @property
    def basis(self) -> str:
        """What the figure rests on."""
        if not self.unscored:
            return "" if self.of is None else f"n={self.of:,}"
        if self.of is None:
            return _("{count:,} unscored", count=self.unscored)
        return _("{count:,} of {total:,} scored", count=self.of, total=self.of + self.unscored)

    @property
    def inline(self) -> str:
        return f"{self.text} ({self.basis.removeprefix('n=')})" if self.basis else self.text


@dataclass(frozen=True)
class Column:
    label: str
    metric: str = ""  # whose definition explains it
    words: bool = False  # text, not figures


@dataclass(frozen=True)
class Row:
    number: int | None  # of the configuration that it is about
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    folded: bool = False  # on the page; the terminal leaves it out


@dataclass(frozen=True)
class Remark:
    """A sentence with a one-word label, such as a warning."""

    tag: str
    tone: Tone
    text: str
    title: str = ""  # stands above the text


@dataclass(frozen=True)
class Facet:
    """One way to filter a listing."""

    name: str
    label: str  # of the choice that filters nothing
    options: Mapping[str, str]  # value -> label


@dataclass(frozen=True)
class ListedReply:
    question: str
    tag: str
    aside: str
    shown: list[tuple[str, str]]  # label and text
    counts: Mapping[int, int]  # the replies that it stands for, in each configuration
    facets: Mapping[str, str] = field(default_factory=dict)
    folded: Sequence[tuple[str, str]] = ()
    tone: Tone = "bad"


@dataclass(frozen=True)
class Listing:
    anchor: str
    entries: list[ListedReply]
    facets: Sequence[Facet]
    total: int
    source: str  # where the entries that did not fit can be found
    title: str = ""
    counts_replies: bool = True  # if not, an entry's `counts` only say where it belongs


@dataclass(frozen=True)
class Opening:
    """The answer, in plain sentences. Every output starts with it."""

    verdict: Verdict
    tone: Tone  # a pass is green only when nothing qualifies it
    headline: str
    tested: Sequence[str]  # each of these is a paragraph
    found: Sequence[str]
    advice: Sequence[str]
    cautions: Sequence[Remark] = ()  # the warnings that could change the decision
    title: str = ""  # in place of the verdict's name

    @property
    def label(self) -> str:
        return (self.title or _(VERDICT_NAMES[self.verdict])).upper()

    @property
    def parts(self) -> list[tuple[str, Sequence[str]]]:
        parts = {_("Tested"): self.tested, _("Found"): self.found, _("What to do"): self.advice}
        return [(heading, texts) for heading, texts in parts.items() if texts]


@dataclass(frozen=True)
class Topic:
    """One section of a report. The terminal and Markdown show its remarks and tables."""

    title: str
    anchor: str = ""  # with one, the page's navigation links to it
    remarks: Sequence[Remark] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    listings: Sequence[Listing] = ()
    views: Sequence["Topic"] = ()  # the page shows one of these at a time
    opened: str = ""  # the anchor of the view that is shown first
    note: str = ""
    folded: bool = False
    opening: Opening | None = None  # takes the place of the run's own

    def __bool__(self) -> bool:
        return any((self.remarks, self.tables, self.charts, self.listings, self.views))
