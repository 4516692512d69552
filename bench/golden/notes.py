"""Tells the user what the parser decided, so that no guess is silent."""

from collections.abc import Sequence

from bench.files.rows import RowPlace
from bench.golden.columns import NAMES, SESSION_RANK, claim, how_to_map, listed
from bench.golden.parse import Parser
from bench.golden.spread import near_miss_column


def reading_notes(parser: Parser) -> list[str]:
    """What was decided about the columns, and then about rows."""
    notes = []
    used = parser.columns | parser.further
    taken = [(field, name) for field in NAMES for name, its in used.items() if its == field]
    if renamed := [f"{field} from {name!r}" for field, name in taken if name != field]:
        notes.append(f"Took {', '.join(renamed)}.")
    used_otherwise = {"extra", *parser.marking, *filter(near_miss_column, parser.names)}
    unused = [name for name in parser.names if name not in used and name not in used_otherwise]
    if unused:
        shown = ", ".join(repr(name[:40]) for name in unused)
        notes.append(f"Not used, except by templates and scorer functions: {shown}.")
    if unused and "expected_answer" not in {*parser.fields, *parser.given}:
        notes.append(
            f"No column holds expected answers, so none is scored. If one of "
            f"{listed(unused)} does: {_remedy(parser, 'NAME')}"
        )
    if sessions := [name for name in unused if claim(name) == ("conversation", SESSION_RANK)]:
        notes.append(
            f"Rows that share a {sessions[0]!r} are separate questions. If they are the turns of "
            "a conversation, number them in a column 'turn'."
        )
    notes += _passed_over(parser, unused)
    for remark, places in parser.remarks.items():
        where = f"{len(places):,}, {_places(places, 'on line' if parser.path else 'item')}"
        notes.append(f"{remark[0].upper()}{remark[1:]} ({where}).")
    return notes


def _passed_over(parser: Parser, unused: list[str]) -> list[str]:
    """`reference` outranks `answer`, as in Ragas, but some people list documents under it."""
    taken = [name for name, field in parser.columns.items() if field == "expected_answer"]
    rivals = [name for name in unused if claim(name) == ("expected_answer", 2)]
    if "expected_answer" in (*parser.given, *taken) or not (taken and rivals):
        return []
    return [
        f"The expected answers are {listed(taken)}, and not {listed(rivals)}. "
        f"If that is wrong: {_remedy(parser, rivals[0])}"
    ]


def _remedy(parser: Parser, column: str) -> str:
    return how_to_map("expected_answer", column) if parser.path else "call it 'expected_answer'."


def _places(places: Sequence[RowPlace], noun: str) -> str:
    distinct = list(dict.fromkeys(places))
    shown = ", ".join(map(str, distinct[:20])) + (", ..." if len(distinct) > 20 else "")
    return f"{noun}s {shown}" if len(distinct) > 1 else f"{noun} {shown}"
