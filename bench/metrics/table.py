"""One configuration's counted requests, as columns."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.golden.item import Item
from bench.metrics.distribution import Distribution

Array = NDArray[Any]
ColumnName = Literal[
    "start",  # seconds of counted time: pauses and the gaps between trials are taken out
    "latency_ms",  # to the end, of failed requests too
    "ttft_ms",  # a time or a number that was not measured is NaN
    "ttfo_ms",
    "tpot_ms",
    "send_lag_ms",
    "input_tokens",
    "output_tokens",
    "confidence",
    "top_score",
    "mean_logprob",
    "groundedness",
    "ok",  # without error
    "question",  # an index into `items`, or -1
    "user",  # -1 in an open loop
    "window",  # an index into `windows`
    "group",  # the key into `gaps`
    "repeat",
    "hit",  # 1, 0, or -1 for no signal
    "cut_short",
    "buffered",
    "answerable",
    "must_refuse",
    "refused",
    "right",
    "unscored",  # the scorer reached no verdict on whether it is right
    "groundedness_unscored",  # nor on groundedness
    "changed",  # asked after the data behind its answer had changed
    "stale_s",  # for an old answer, the time since that change
    "right_unloaded",
]
Family = Literal["measure", "stage", "layer"]


@dataclass(frozen=True)
class Window:
    """An unbroken window of counted load."""

    stage: str | None
    seconds: float  # the window that QPS is taken over
    offered_seconds: float
    unsent: int
    overlap: float = 0.0  # stages' windows that cover the same time, as when one drains in the next


@dataclass(frozen=True)
class RequestTable:
    items: list[Item]
    windows: list[Window]
    columns: dict[ColumnName, Array]
    families: dict[Family, dict[str, Array]]  # columns named by the scorer or the service
    gaps: dict[int, Distribution]  # too many for a column, so kept for each group of like rows
    rows: Array | slice

    def __getitem__(self, name: ColumnName) -> Array:
        return self.columns[name][self.rows]

    def __len__(self) -> int:
        return len(self.columns["ok"] if isinstance(self.rows, slice) else self.rows)

    def named(self, family: Family, name: str) -> Array:
        return self.families[family][name][self.rows].astype(float, copy=False)

    def where(self, chosen: Array) -> "RequestTable":
        """A slice that shares this table's memory and its window."""
        rows = np.flatnonzero(chosen)
        return replace(self, rows=rows if isinstance(self.rows, slice) else self.rows[rows])

    def stage(self, name: str) -> "RequestTable":
        """One stage of the load, with a window of its own."""
        inside = {i: s for i, s in enumerate(self.windows) if s.stage == name}
        rows = self.where(np.isin(self["window"], list(inside)))
        return replace(rows, windows=[replace(s, overlap=0.0) for s in inside.values()])

    def by_question(self, values: Array) -> Array:
        """The sum over each item's requests."""
        return np.bincount(self["question"] + 1, values, len(self.items) + 1)[1:]

    @property
    def seconds(self) -> float:
        return sum(window.seconds - window.overlap for window in self.windows)

    @property
    def offered_seconds(self) -> float:
        return sum(window.offered_seconds for window in self.windows)

    @property
    def pace(self) -> Array:
        """The times that show how QPS varies. An overloaded service's are its replies' ends."""
        behind = self.seconds > self.offered_seconds * 1.01
        return self["start"] + self["latency_ms"] / 1000 if behind else self["start"]

    @property
    def unsent(self) -> int:
        return sum(window.unsent for window in self.windows)
