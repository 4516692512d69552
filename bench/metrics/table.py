"""One configuration's counted requests, as columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.golden.item import Item
from bench.metrics.histogram import Histogram

Array = NDArray[Any]
ColumnName = Literal[
    "start",  # seconds of counted time: pauses and the gaps between trials are taken out
    "sent",  # seconds since the run began
    "latency_ms",  # to the end, of failed requests too
    "ttft_ms",  # a time or a number that was not measured is NaN
    "ttfo_ms",
    "tpot_ms",
    "send_lag_ms",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "reasoning_tokens",
    "confidence",
    "top_score",
    "mean_logprob",
    "groundedness",
    "tools_right",  # 1 or 0, where the item names its tools
    "ok",  # without error
    "timed_out",
    "worker",
    "question",  # an index into `items`, or -1
    "user",  # -1 in an open loop
    "window",  # an index into `windows`
    "group",  # an index into `gap_groups`
    "repeat",
    "turn",  # NaN where a conversation has only one
    "canary",
    "hit",  # 1, 0, or -1 for no signal
    "cut_short",
    "buffered",
    "answerable",
    "must_refuse",
    "refused",
    "right",
    "unscored",  # the scorer reached no verdict on whether it is right
    "groundedness_unscored",  # nor on groundedness
    "doubt",  # the chance that people would overturn the verdict on right or wrong
    "refusal_doubt",  # and on refused or answered
    "conversation_doubt",  # and on a whole conversation; only where `conversations` is set
    "unlabelled_weight",  # `sample_weight`, but NaN where a person gave the verdict
    "sample_weight",  # these six are the parts of a `Draw`, or NaN
    "sample_stratum",
    "sample_reply",
    "people_weight",
    "people_stratum",
    "people_reply",
    "regrounded",  # a sampled judge or function changed the groundedness
    "changed",  # asked after the data behind its answer had changed
    "stale_s",  # for an old answer, the time since that change
    "right_unloaded",
]


@dataclass(frozen=True)
class Window:
    """An unbroken window of counted load."""

    trial: int
    stage: str | None
    seconds: float  # the window that QPS is taken over
    offered_seconds: float
    unsent: int
    start: float  # in the run's time
    counted_start: float  # the same moment on the axis of counted time
    length: float  # on that axis
    overlap: float = 0.0  # stages' windows that cover the same time, as when one drains in the next


@dataclass(frozen=True)
class RequestTable:
    items: list[Item]
    windows: list[Window]
    columns: dict[ColumnName, Array]
    named_columns: dict[str, Array]  # by metric: the scorer's measures, stages and cache layers
    # A stream's gaps are too many for a column, so rows that share every slice share a histogram.
    gap_groups: dict[int, Histogram]
    rows: Array | slice
    has_turns: bool = False  # the run had conversations of several turns, canaries included
    conversations: Array | None = None  # each item's, as a number, if any was asked in turns
    whole_windows: bool = True  # false for a slice that has only some of its windows' requests

    def __getitem__(self, name: ColumnName) -> Array:
        return self.columns[name][self.rows]

    def __len__(self) -> int:
        return len(self.columns["ok"] if isinstance(self.rows, slice) else self.rows)

    def named(self, name: str) -> Array:
        """NaN where a row has no such figure."""
        if name not in self.named_columns:
            return np.full(len(self), np.nan)
        return self.named_columns[name][self.rows].astype(float, copy=False)

    def where(self, chosen: Array) -> "RequestTable":
        """A slice that shares this table's memory and its window."""
        rows = np.flatnonzero(chosen)
        return replace(
            self,
            rows=rows if isinstance(self.rows, slice) else self.rows[rows],
            whole_windows=False,
        )

    def having(self, *names: ColumnName) -> "RequestTable":
        """The rows in which all of these were measured."""
        return self.where(~np.isnan(np.sum([self[name] for name in names], axis=0)))

    @cached_property
    def replies(self) -> "RequestTable":
        """The requests without error."""
        return self.where(self["ok"])

    @cached_property
    def graded(self) -> Array:
        """Which requests have an expected answer or refusal, and a verdict on it."""
        graded: Array = (self["answerable"] | self["must_refuse"]) & ~self["unscored"]
        return graded

    @property
    def unsent(self) -> int:
        """These have no row, so only the whole and a stage have any."""
        return sum(window.unsent for window in self.windows) if self.whole_windows else 0

    @property
    def closed_loop(self) -> bool:
        return bool((self["user"] >= 0).any())

    @property
    def trial_of_row(self) -> Array:
        """Each row's trial number. Not for a stage, which has only its own windows."""
        return np.array([window.trial for window in self.windows], int)[self["window"]]

    @property
    def stages(self) -> list[str]:
        return list(dict.fromkeys(window.stage for window in self.windows if window.stage))

    def stage(self, name: str) -> "RequestTable":
        """One stage of the load, with a window of its own."""
        numbers = [n for n, window in enumerate(self.windows) if window.stage == name]
        windows = [replace(self.windows[n], overlap=0.0) for n in numbers]
        rows = self.where(np.isin(self["window"], numbers))
        return replace(rows, windows=windows, whole_windows=True)

    def total(self, name: ColumnName) -> int:
        return int(np.nansum(self[name]))

    def gaps(self) -> Histogram:
        merged = Histogram()
        for group in self.gap_groups.keys() & np.unique(self["group"]).tolist():
            merged.merge(self.gap_groups[group])
        return merged

    def last_start_by_question(self) -> Array:
        """Minus infinity for an item that was not asked."""
        last = np.full(len(self.items) + 1, -np.inf)
        np.maximum.at(last, self["question"] + 1, self["start"])
        return last[1:]

    def by_question(self, values: Array) -> Array:
        """The sum over each item's requests."""
        return np.bincount(self["question"] + 1, values, len(self.items) + 1)[1:]

    def by_conversation(self, values: Array) -> Array:
        """The sum over each independent unit: a conversation, or a question that stands alone."""
        sums = self.by_question(values)
        return sums if self.conversations is None else np.bincount(self.conversations, sums)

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
