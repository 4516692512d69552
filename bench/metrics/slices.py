"""The parts of a table that metrics are also given for, each under its prefix."""

from collections.abc import Iterator

import numpy as np

from bench.metrics.table import RequestTable


def slices(table: RequestTable) -> Iterator[tuple[str, RequestTable]]:
    yield "", table
    yield from _cache_slices(table)
    yield from type_slices(table)


def slice_of(table: RequestTable, prefix: str) -> RequestTable:
    """Empty where the run has no such slice."""
    for name, rows in slices(table):
        if name == prefix:
            return rows
    return table.where(np.zeros(len(table), bool))


def _cache_slices(table: RequestTable) -> Iterator[tuple[str, RequestTable]]:
    yield "first.", table.where(~table["repeat"])
    yield "repeat.", table.where(table["repeat"])
    if (table["hit"] >= 0).any():
        yield "hit.", table.where(table["hit"] == 1)
        yield "miss.", table.where(table["hit"] == 0)


def type_slices(table: RequestTable) -> Iterator[tuple[str, RequestTable]]:
    labels = {label: n for n, label in enumerate(dict.fromkeys(i.query_type for i in table.items))}
    of_row = np.array([*(labels[item.query_type] for item in table.items), -1])[table["question"]]
    for label, number in labels.items():
        if label is not None:
            yield f"type.{label}.", table.where(of_row == number)
