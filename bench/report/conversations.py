"""Figures by turn, and the two conversations of each leak."""

from collections.abc import Mapping

from bench.golden.conversations import History
from bench.report.cells import metric_cell, metric_column, words
from bench.report.model import Cell, Column, Row, Table
from bench.store.summary import ConfigurationSummary, Leak
from bench.text.escape import one_line
from bench.text.language import _, translate

_BY_TURN = ("requests", "ttft_ms.p50", "latency_ms.p50", "latency_ms.p95", "error_rate", "accuracy")
_LEAKS_IN_TABLE = 3  # of each configuration


def by_turn(rows: Mapping[int, ConfigurationSummary]) -> Table:
    turns = [(n, turn) for n, c in rows.items() for turn in c.turns]
    metrics = [m for m in _BY_TURN if any(t.metrics.get(m) is not None for _n, t in turns)]
    table = Table(_("By turn"), [Column(_("Turn"), words=True), *map(metric_column, metrics)], [])
    for n, figures in turns:
        label = Cell(f"{figures.turn}+" if figures.and_later else str(figures.turn))
        table.rows.append(Row(n, (label, *(metric_cell(figures, m) for m in metrics))))
    return table


def leak_table(rows: Mapping[int, ConfigurationSummary]) -> Table:
    """For the outputs that have no listings."""
    columns = [Column(_("The code's own conversation"), words=True)]
    columns.append(Column(_("The conversation that got it"), words=True))
    table = Table(_("Leaks between conversations"), columns, [])
    for n, c in rows.items():
        for leak in c.leaks[:_LEAKS_IN_TABLE]:
            owner = _in_one_line(leak.owner_turns) or unknown_owner()
            got = f"{_in_one_line(leak.turns[-2:])} {whereabouts(leak)}"
            table.rows.append(Row(n, (words(owner, 600), words(got, 900))))
    return table


def _in_one_line(turns: History) -> str:
    return " ".join(f"“{one_line(t.query, 100)}” → “{one_line(t.answer, 140)}”" for t in turns)


def unknown_owner() -> str:
    return _("(it is from an earlier run or configuration)")


def whereabouts(leak: Leak) -> str:
    return _("({code} is in {part}.)", code=leak.code, part=translate(leak.found_in))
