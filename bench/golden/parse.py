"""Rows, from any format, into items."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import UNSET

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.rows import FileRow, RowPlace
from bench.golden import values
from bench.golden.columns import (
    OPTIONAL_FIELDS,
    choose_columns,
    claim,
    how_to_map,
    listed,
    misspelt,
    stays_in_extra,
)
from bench.golden.conversations import BrokenConversation, number_turns, unnamed_turns
from bench.golden.ids import with_ids
from bench.golden.item import Expected, Item
from bench.golden.refusals import answers_reading, column_mark, may_mark_refusals
from bench.golden.spread import further_columns, near_miss_column, split_near_misses
from bench.golden.values import WrongValue

NOT_SCORED = "(not scored)"  # in a table, where an empty answer means "refuse"

_READERS: dict[str, Callable[[Any], Any]] = {
    "query": values.text,
    "id": values.text,
    "query_type": lambda value: ", ".join(values.texts(value)) or None,
    "drafted_by": lambda value: values.text(value) or None,
    "conversation": lambda value: values.text(value) or None,
    "turn": values.turn,
    "expected_tools": values.tools,
    "vector": values.vector,
}

_EMPTY = "empty answers are taken as questions to refuse"
_WORDED = "answers that say there is none, or to refuse, are taken as questions to refuse"
_UNSCORED = "items with no answer field are timed but not scored"
_ALONE = (
    "no conversation has a second row, and rows that name none are asked alone. "
    "If they are follow-ups, name the conversation in each"
)
_KEPT = "are kept as real answers; leave the answer empty (null in JSON) to mean refuse"
_PIPES = 'answers that hold "|" are kept whole; put alternatives in a column such as "answer 2"'
_COMMAS = 'sources that hold a comma are kept as one id; separate several ids with "|"'


class Parser:
    """Reads one set's rows. Without a file, a row's line is its number.

    `exact` names the only fields to read, each from its own name and just as it is written.
    `cells` says that the rows come from a table, where every value is text.
    """

    def __init__(
        self,
        rows: Sequence[FileRow],
        path: AnyPath | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        cells: bool = False,
        exact: Sequence[str] = (),
    ) -> None:
        self.rows, self.path, self.cells, self.exact = rows, path, cells, exact
        self.given = columns or {}
        self.remarks: dict[str, list[RowPlace]] = defaultdict(list)
        self.doubtful: list[tuple[RowPlace, str]] = []  # rows that may be meant to be refused
        self.names = list(dict.fromkeys(name for row in rows for name in row))
        try:
            self.columns = self._choose(rows, self.given)
        except BadInput as error:
            raise BadInput(str(error), path) from None
        self.further = {} if exact else further_columns(self.names, self.columns, self.given)
        self.fields = {*self.columns.values(), *self.further.values()}
        self._spreads_near_misses = not exact and any(map(near_miss_column, self.names))
        self.marking: set[str] = set()  # columns that said whether to refuse

    def _choose(
        self, rows: Sequence[Mapping[str, Any]], given: Mapping[str, str]
    ) -> dict[str, str]:
        return {field: field for field in self.exact} or choose_columns(rows, given)

    def items(self) -> list[Item]:
        if "query" not in self.fields:
            raise BadInput(self._no_query_column(), self.path)
        items = []
        first_places: dict[str, RowPlace] = {}
        for row in self.rows:
            try:
                item = self._item(row, self.columns, row.place, cells=self.cells)
            except WrongValue as error:
                raise self._fault(str(error), row.place) from None
            for one in (item, *item.near_misses):
                if one.id in first_places:
                    where = f"{'on line' if self.path else 'by item'} {first_places[one.id]}"
                    raise self._fault(f"the id {one.id!r} is already used {where}.", row.place)
                if one.id:
                    first_places[one.id] = row.place
            if (
                item.expected_answer is UNSET
                and "expected_answer" in self.fields
                and not item.expected_tools
            ):
                self.remarks[_UNSCORED].append(row.place)
            items.append(item)
        for index in unnamed_turns(items):
            self.remarks[_ALONE].append(self.rows[index].place)
        try:
            return with_ids(number_turns(items))
        except BrokenConversation as error:
            raise self._fault(str(error), self.rows[error.index].place) from None

    def _fault(self, problem: str, place: RowPlace) -> BadInput:
        if not self.path:
            return BadInput(f"item {place}: {problem}")
        sheet = f"in the sheet {place.sheet!r}, " if place.sheet else ""
        return BadInput(sheet + problem, self.path, place.line)

    def _no_query_column(self) -> str:
        likely = next((name for name in self.names if misspelt(name) == "query"), "NAME")
        remedy = how_to_map("query", likely) if self.path else "call it 'query'."
        if self.path and "expected_answer" not in self.fields:
            remedy += ". Map expected_answer in the same way."
        if any(name.endswith(("?", "？")) for name in self.names):
            remedy = "add a header row, such as question,answer."
        return (
            f"found no query among the columns {listed(self.names)}. "
            f"Name the one that holds the questions: {remedy}"
        )

    def _item(
        self, row: Mapping[str, Any], columns: Mapping[str, str], place: RowPlace, *, cells: bool
    ) -> Item:
        """A row of the set or, with other `columns`, a near miss inside one."""
        further = self.further if columns is self.columns else {}
        spread_misses: list[dict[str, Any]] = []
        if columns is self.columns and self._spreads_near_misses:
            row, spread_misses = split_near_misses(row, columns)
        fields = self._fields(row, columns, further, place, cells=cells)
        if spread_misses:
            try:
                misses = self._near_misses(spread_misses, place, cells=cells)
            except WrongValue as error:
                raise WrongValue(f"a near miss {error}") from None
            fields["near_misses"] = fields.get("near_misses", ()) + misses
        if not self.exact and any(map(misspelt, row)):
            self._refuse_misspellings(row, {**columns, **further})
        if not fields["query"]:
            raise WrongValue("this item has no query. Write its question, or remove it.")
        if not self.exact and self.given.get("expected_answer") != "":
            written = next((row[n] for n in row if columns.get(n) == "expected_answer"), "")
            self._settle_refusal(fields, {**fields["extra"], **row}, written, place, cells)
        return Item(**fields)

    def _fields(
        self,
        row: Mapping[str, Any],
        columns: Mapping[str, str],
        further: Mapping[str, str],
        place: RowPlace,
        *,
        cells: bool,
    ) -> dict[str, Any]:
        extra: dict[str, Any] = {}
        fields: dict[str, Any] = {"id": "", "query": "", "extra": extra}
        # `extra` comes last, since it overrules the rest; `answer 2` after `answer`.
        names: Iterable[str] = row
        if further or "extra" in row:
            names = sorted(row, key=lambda name: (name == "extra", name in further))
        for name in names:
            value = row[name]
            try:
                if field := columns.get(name) or further.get(name):
                    self._take(fields, field, name, value, place, cells, adds=name in further)
                    if cells and name in OPTIONAL_FIELDS:
                        if value != "":
                            extra[name] = values.plain(fields[field])
                    elif stays_in_extra(name, field, adds=name in further):
                        extra[name] = values.plain(value)
                elif name == "extra" and (inner := values.mapping(value, cells)) is not None:
                    extra |= values.plain(inner, -1)
                else:
                    extra[name] = values.plain(value)
            except WrongValue as error:
                raise WrongValue(f"{name!r} {error}") from None
        if fields.get("expected_tools") is not None:
            extra.setdefault("expected_tools", list(fields["expected_tools"]))
        return fields

    def _take(
        self,
        fields: dict[str, Any],
        field: str,
        name: str,
        value: Any,
        place: RowPlace,
        cells: bool,
        *,
        adds: bool,
    ) -> None:
        """Puts one column's value in `fields`. With `adds`, it joins the field's list."""
        if cells and isinstance(value, str):
            cell, value = value, values.from_cell("paraphrases" if adds else field, value)
            if field in ("expected_answer", "updated_answer") and value is cell and "|" in cell:
                self.remarks[_PIPES].append(place)
            if field == "source" and cell[:1] != "[" and re.search("[,，、]", cell):
                self.remarks[_COMMAS].append(place)
        if adds:
            empty = None if field == "expected_answer" else ()
            entries = (*(fields.get(field) or ()), *values.phrases(value))
            fields[field] = tuple(dict.fromkeys(entries)) or fields.get(field, empty)
        elif field in ("expected_answer", "updated_answer"):
            fields[field] = _expected(field, name, value, cells)
        elif field == "near_misses":
            fields[field] = self._near_misses(value, place, cells=False)
        else:
            fields[field] = _READERS[field](value) if field in _READERS else values.texts(value)

    def _settle_refusal(
        self,
        fields: dict[str, Any],
        row: Mapping[str, Any],
        written: Any,
        place: RowPlace,
        cells: bool,
    ) -> None:
        """Decides whether an item is one to refuse: by a column that says so, or by its answer."""
        answers: Expected = fields.get("expected_answer", UNSET)
        marks = {}
        for name in filter(may_mark_refusals, row):
            if mark := column_mark(name, row[name]):
                marks[mark] = name
                self.marking.add(name)
        # A list under our own name is how to say that these very words are the answer.
        is_list = isinstance(values.literal(written) if cells else written, list | tuple)
        literal = is_list and "expected_answer" in row
        reading = None if literal else answers_reading(answers or ())
        if "answer" in marks:
            if answers is None:
                fields["expected_answer"] = UNSET
                remark = (
                    f"empty answers are not questions to refuse where {marks['answer']!r} says so"
                )
                self.remarks[remark].append(place)
        elif answers is None:
            by_null = written is None and "expected_answer" in row
            if fields.get("expected_tools") and not (by_null or is_list or "refuse" in marks):
                fields["expected_answer"] = UNSET
            elif not by_null:
                self.remarks[_EMPTY].append(place)
        elif written == NOT_SCORED:
            return
        elif name := marks.get("refuse") or (marks.get("doubtful", "") if reading else ""):
            fields["expected_answer"] = None
            remark = f"items that {name!r} marks are taken as questions to refuse"
            self.remarks[remark].append(place)
        elif reading == "plain":
            fields["expected_answer"] = None
            self.remarks[_WORDED].append(place)
        elif answers and (reading or "doubtful" in marks):
            self._doubt(answers[0], None if reading else marks["doubtful"], row, place)

    def _doubt(
        self, answer: str, column: str | None, row: Mapping[str, Any], place: RowPlace
    ) -> None:
        """Notes an item that is kept as answerable, though it may be meant to be refused."""
        if column:
            which = f"the answers of items whose {column!r} is {str(row[column])[:40]!r}"
        elif len(answer) <= 20:
            which = f"answers that read {answer!r}"
        else:
            which = "answers that sound like a refusal"
        self.remarks[f"{which} {_KEPT}"].append(place)
        if not answer.isdecimal() and answer.lower() != "false":
            self.doubtful.append((place, answer))

    def _refuse_misspellings(self, row: Mapping[str, Any], columns: Mapping[str, str]) -> None:
        for name in row:
            meant = None if name in columns else misspelt(name)
            if meant is None or meant in self.given:
                continue
            # Beside a well-named column it is the user's own. Beside a mere `answer`, it is not.
            if not any(claim(other) in ((meant, 0), (meant, 1)) for other in row):
                remedy = f", or map it: {how_to_map(meant, name)}" if self.path else "."
                raise WrongValue(
                    f"{name!r} is not a field. Did you mean '{meant}'? Rename it{remedy}"
                )

    def _near_misses(self, value: Any, place: RowPlace, *, cells: bool) -> tuple[Item, ...]:
        rows = value if isinstance(value, list | tuple) else [value] if value else []
        if not all(is_row(row) for row in rows):
            raise WrongValue(
                'must be a list such as [{"query": "...", "expected_answer": "..."}]. '
                "In a table, use the columns 'near miss' and 'near miss answer'."
            )
        misses = []
        for row in rows:
            try:
                columns = self._choose([row], {})
                if any(row[name] for name in row if columns.get(name) == "near_misses"):
                    raise WrongValue("'near_misses' is not allowed inside a near miss.")
                misses.append(self._item(row, columns, place, cells=cells))
            except (WrongValue, BadInput) as error:
                raise WrongValue(f"has a fault: {error}") from None
        return tuple(misses)


def _expected(field: str, name: str, value: Any, cells: bool) -> Expected:
    if cells and (value == NOT_SCORED or (field == "updated_answer" and value == "")):
        return UNSET
    if phrases := values.phrases(value):
        return phrases
    if name == field and value is not None and not cells:
        raise WrongValue(
            "is empty. Write null if the service must refuse, "
            "or leave the field out if the answer is not to be scored."
        )
    return None


def is_row(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)
