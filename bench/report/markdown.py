"""summary.md, for a pull request or a job summary."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tabulate import tabulate

from bench.report import messages, tables
from bench.report.layout import blocks
from bench.report.model import Remark, Table, Topic, merged
from bench.report.names import labels
from bench.store.summary import Summary, Verdict
from bench.text.escape import one_line

LONGEST = 60_000  # GitHub refuses a comment of more than 65,536 characters
MOST_ROWS = 50

_ICONS = {"good": "✅", "bad": "❌", "warn": "⚠️", "": "▫️"}
# An underscore inside a word marks nothing.
_SYNTAX = re.compile(r"[\\`*\[\]|~$&]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])")
# GitHub would link these, or notify someone. A zero-width space stops it.
_LINKS = re.compile(r"[@#](?=\w)|:(?=//)|(?<=www)(?=\.)", re.IGNORECASE)


def escaped(text: str) -> str:
    return _LINKS.sub(r"\g<0>&#8203;", _SYNTAX.sub(r"\\\g<0>", one_line(text)))


def heading(verdict: Verdict, subject: str, reason: str) -> str:
    icon = _ICONS[messages.VERDICT_TONES[verdict]]
    return f"## {icon} {verdict.upper()}: {escaped(subject)}\n\n**Why:** {escaped(reason)}"


def bullets(lines: Sequence[Remark]) -> str:
    return "\n".join(f"- {_ICONS[line.tone]} **{line.tag}** {escaped(line.text)}" for line in lines)


def pipe_table(table: Table) -> str:
    text = tabulate(
        [
            [
                f"**{escaped(c.inline)}**" if c.tone == "bad" else escaped(c.inline)
                for c in row.cells
            ]
            for row in table.rows[:MOST_ROWS]
        ],
        [escaped(column.label) for column in table.columns],
        tablefmt="pipe",
        colalign=["left" if column.words else "right" for column in table.columns],
        disable_numparse=True,
    )
    cut = [f"{MOST_ROWS} of {len(table.rows):,} rows are shown."] if table.rows[MOST_ROWS:] else []
    return blocks(text, escaped(" ".join(cut + table.notes)))


def within_limit(*parts: str) -> str:
    """Leaves out whole parts, so that no table is cut in two."""
    kept: list[str] = []
    for part in filter(None, parts):
        if sum(len(text) + 2 for text in [*kept, part]) <= LONGEST:
            kept.append(part)
    if len(kept) < len(list(filter(None, parts))):
        kept.append("Some of this was too long to show here. The HTML page has more.")
    return blocks(*kept) + "\n"


def render_markdown(summary: Summary, topics: Sequence[Topic] = ()) -> str:
    rows = tables.by_number(summary)
    names = dict(enumerate(labels(summary.configurations), 1))

    def shown(table: Table, *notes: str) -> str:
        noted = replace(table, notes=[*table.notes, *notes])
        return pipe_table(merged(noted, len(rows), names)) if table.rows else ""

    return within_limit(
        heading(summary.verdict, summary.scenario, summary.reason),
        shown(tables.headline(rows, gated=2), "(n) is a denominator."),
        *(blocks(bullets(topic.remarks), *map(pipe_table, topic.tables)) for topic in topics),
        bullets(messages.slo_lines(summary)),
        bullets(messages.warning_lines(summary) + messages.advice_lines(summary)),
        *(
            f"<details><summary>{table.title}</summary>\n\n{shown(table)}\n\n</details>"
            for table in tables.further(rows)
        ),
    )
