"""summary.md, for a pull request or a job summary."""

import re
from collections.abc import Sequence
from html import escape

from tabulate import tabulate

from bench.report import messages, tables
from bench.report.cells import merged, named
from bench.report.layout import blocks
from bench.report.model import Opening, Remark, Table, Topic
from bench.report.names import labelled, labels, sentences, stored
from bench.report.opening import opening_of
from bench.store.summary import Summary
from bench.text.escape import one_line
from bench.text.language import N_, _

LONGEST = 60_000  # GitHub refuses a comment of more than 65,536 characters
MOST_ROWS = 50

_ICONS = {"good": "✅", "bad": "❌", "warn": "⚠️", "": "▫️"}
# An underscore inside a word marks nothing.
_SYNTAX = re.compile(r"[\\`*\[\]|~$&]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])")
# GitHub would link these, or notify someone. A zero-width space stops it.
_LINKS = re.compile(r"[@#](?=\w)|:(?=//)|(?<=www)(?=\.)", re.IGNORECASE)


def escaped(text: str) -> str:
    return _LINKS.sub(r"\g<0>&#8203;", _SYNTAX.sub(r"\\\g<0>", one_line(text)))


def opening_text(opening: Opening, subject: str) -> str:
    return blocks(
        f"## {_ICONS[opening.tone]} {labelled(opening.label, escaped(subject))}",
        f"**{escaped(opening.headline)}**",
        "\n".join(
            f"- **{heading}:** {sentences(*map(escaped, texts))}"
            for heading, texts in opening.parts
        ),
        f"### {_('Before you decide')}" if opening.cautions else "",
        bullets(opening.cautions),
    )


def reason_text(reason: str) -> str:
    return f"**{_('Why')}:** {escaped(stored(reason))}"


def folded(table: Table, *, is_open: bool = False) -> str:
    tag = "<details open>" if is_open else "<details>"
    title = _LINKS.sub(r"\g<0>&#8203;", escape(one_line(table.title), quote=False))
    return f"{tag}<summary>{title}</summary>\n\n{pipe_table(table)}\n\n</details>"


def bullets(lines: Sequence[Remark]) -> str:
    def bullet(line: Remark) -> str:
        title = f"{escaped(line.title)}  \n  " if line.title else ""
        return f"- {_ICONS[line.tone]} **{line.tag}** {title}{escaped(line.text)}"

    return "\n".join(map(bullet, lines))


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
    notes = list(table.notes)
    if len(table.rows) > MOST_ROWS:
        message = N_("{shown:,} of {total:,} are shown; summary.json has all.")
        notes.insert(0, _(message, shown=MOST_ROWS, total=len(table.rows)))
    return blocks(text, sentences(*map(escaped, notes)))


def within_limit(*parts: str) -> str:
    """Leaves out whole parts, so that no table is cut in two."""
    kept: list[str] = []
    for part in filter(None, parts):
        if sum(len(text) + 2 for text in [*kept, part]) <= LONGEST:
            kept.append(part)
    if len(kept) < len(list(filter(None, parts))):
        kept.append(_("Some of this was too long to show here. The HTML page has more."))
    return blocks(*kept) + "\n"


def render_markdown(summary: Summary, topics: Sequence[Topic] = ()) -> str:
    rows = tables.by_number(summary)
    main = named(tables.headline(rows, gated=2), labels(summary.configurations))
    main.notes.append(_("(n) is the number of replies that a share rests on."))
    return within_limit(
        opening_text(opening_of(summary, topics), summary.scenario),
        *(blocks(bullets(topic.remarks), *map(pipe_table, topic.tables)) for topic in topics),
        pipe_table(main) if rows else "",
        bullets(messages.slo_remarks(summary)),
        reason_text(summary.reason),
        bullets(messages.finding_remarks(summary) + messages.warning_remarks(summary, ["note"])),
        *(folded(merged(table, len(rows))) for table in tables.further(rows)),
    )
