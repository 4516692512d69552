"""Rows, from any format, into items."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.golden import values
from bench.golden.columns import (
    NAMES,
    choose_columns,
    claim,
    how_to_map,
    listed,
    marks_refusal,
    misspelt,
)
from bench.golden.item import Expected, Item
from bench.golden.values import WrongValue

# Words that may be the answer, or may be someone's way to say that there is none.
_PLACEHOLDER = re.compile(
    r"none|null|nil|nan|#?n/?a|\\N|0|false|[-–—/?]+|no answer|unanswerable|unknown|refuse|tbd|"
    r"fail_response|无|没有|无答案|拒答|不知道|#[A-Z/0]+[!?]|.*not present in context\.?|"
    r"[(<\[（【]\s*(none|null|empty|blank|n/?a|无|空)\s*[)>\]）】]|\W*no[_-]answer\W*|"
    r"\W*((should|must) (be )?)?(refus(e|ed|al)|decline|abstain)( to answer)?\W*|out of scope|"
    r"(sorry\W+)?I (do ?n.?t know|can ?n?.?t answer).*|"
    r".{0,12}(拒答|拒绝回答|无法回答|不知道).{0,8}",
    re.IGNORECASE,
)
_SEPARATORS = {
    "source": r"[|;；\n]",
    "key_points": r"[|;；\n]",
    "paraphrases": r"[|\n]",
    "neighbours": r"[|;,\s]",
    "vector": r"[|;,\s\[\]]",
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "query": values.question,
    "id": values.text,
    "query_type": lambda value: ", ".join(values.texts(value)) or None,
    "drafted_by": lambda value: values.text(value) or None,
    "vector": values.vector,
    "expected_tools": values.tool_names,
}

_EMPTY = "empty answers are taken as questions to refuse"
_UNSCORED = "items with no answer field are timed but not scored"
_KEPT = "are kept as real answers; leave the answer empty (null in JSON) to mean refuse"
_PIPES = 'answers that hold "|" are kept whole; write alternatives as ["a", "b"]'
_COMMAS = 'sources that hold a comma are kept as one id; separate several ids with "|"'


class Parser:
    """Reads one set's rows. `lines` are row numbers when there is no file."""

    def __init__(
        self,
        rows: Sequence[Mapping[str, Any]],
        lines: Sequence[int],
        path: AnyPath | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        cells: bool = False,
    ) -> None:
        self.rows, self.lines, self.path, self.cells = rows, lines, path, cells
        self.given = columns or {}
        self.remarks: dict[str, list[int]] = defaultdict(list)
        try:
            self.columns = choose_columns(rows, self.given)
        except BadInput as error:
            raise BadInput(str(error), path) from None
        self.unused = list(dict.fromkeys(n for row in rows for n in row if n not in self.columns))

    def items(self) -> list[Item]:
        if "query" not in self.columns.values():
            raise BadInput(self._no_query_column(), self.path)
        items = []
        has_answers = "expected_answer" in self.columns.values()
        for row, line in zip(self.rows, self.lines, strict=True):
            try:
                items.append(self._item(row, self.columns, line, near_miss=False))
            except WrongValue as error:
                raise self._fault(str(error), line) from None
            if (
                has_answers
                and items[-1].expected_answer is msgspec.UNSET
                and not items[-1].expected_tools
            ):
                self.remarks[_UNSCORED].append(line)
        return self._with_ids(items)

    def notes(self) -> list[str]:
        notes = []
        taken = [(f, name) for f in NAMES for name, its in self.columns.items() if its == f]
        if renamed := [f"{field} from {name!r}" for field, name in taken if name != field]:
            notes.append(f"Took {', '.join(renamed)}.")
        if "expected_answer" not in {*self.columns.values(), *self.given} and self.unused:
            notes.append(
                f"No column holds expected answers, so none is scored. If one of "
                f"{listed(self.unused)} does: {self._remedy('NAME')}"
            )
        notes += self._passed_over()
        for remark, lines in self.remarks.items():
            if lines:
                where = f"{len(lines):,}, {_places(lines, 'on line' if self.path else 'item')}"
                notes.append(f"{remark[0].upper()}{remark[1:]} ({where}).")
        return notes

    def _passed_over(self) -> list[str]:
        """`reference` outranks `answer`, as in Ragas, but some people list documents under it."""
        taken = [name for name, field in self.columns.items() if field == "expected_answer"]
        rivals = [name for name in self.unused if claim(name) == ("expected_answer", 2)]
        if "expected_answer" in (*self.given, *taken) or not (taken and rivals):
            return []
        return [
            f"The expected answers are {listed(taken)}, and not {listed(rivals)}. "
            f"If that is wrong: {self._remedy(rivals[0])}"
        ]

    def _remedy(self, column: str) -> str:
        return how_to_map("expected_answer", column) if self.path else "call it 'expected_answer'."

    def _fault(self, problem: str, line: int) -> BadInput:
        return BadInput(problem if self.path else f"item {line}: {problem}", self.path, line)

    def _no_query_column(self) -> str:
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        likely = next((name for name in names if misspelt(name) == "query"), "NAME")
        remedy = how_to_map("query", likely) if self.path else "call it 'query'."
        if self.path and "expected_answer" not in self.columns.values():
            remedy += ". Map expected_answer in the same way."
        if any(name.endswith(("?", "？")) for name in names):
            remedy = "add a header row, such as question,answer."
        return (
            f"found no query among the columns {listed(names)}. "
            f"Name the one that holds the questions: {remedy}"
        )

    def _item(
        self, row: Mapping[str, Any], columns: Mapping[str, str], line: int, *, near_miss: bool
    ) -> Item:
        fields: dict[str, Any] = {"id": "", "query": ""}
        extra: dict[str, Any] = {}
        for name, value in row.items():
            try:
                if field := columns.get(name):
                    fields[field] = self._value(field, name, value, line, near_miss)
                    if field == "expected_tools":  # templates and scorers may want the arguments
                        extra[name if claim(name) else field] = values.plain(value)
                elif name == "extra" and isinstance(value, Mapping):
                    extra |= values.plain(value, -1)
                else:
                    extra[name] = values.plain(value)
            except WrongValue as error:
                raise WrongValue(f"{name!r} {error}") from None
        self._refuse_misspellings(row, columns)
        if not fields["query"]:
            raise WrongValue("this item has no query. Write its question, or remove it.")
        if fields.get("expected_tools") and self.remarks[_EMPTY][-1:] == [line]:
            self.remarks[_EMPTY].pop()  # a blank answer beside a tool is not a question to refuse
            fields.pop("expected_answer", None)
        if self.given.get("expected_answer") != "":
            self._follow_flags(fields, extra, line)
        return Item(**fields, extra=extra)

    def _follow_flags(self, fields: dict[str, Any], extra: dict[str, Any], line: int) -> None:
        for name, value in extra.items():
            refuse = marks_refusal(name, value)
            if refuse is None or refuse == (fields.get("expected_answer", ()) is None):
                continue
            if refuse:
                fields["expected_answer"] = None
                remark = f"items that {name!r} marks are taken as questions to refuse"
            else:
                del fields["expected_answer"]
                remark = f"empty answers are not questions to refuse where {name!r} says so"
            for said, lines in self.remarks.items():  # of the answer that no longer counts
                if (said == _EMPTY or said.endswith(_KEPT)) and lines[-1:] == [line]:
                    lines.pop()
            self.remarks[remark].append(line)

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

    def _value(self, field: str, name: str, value: Any, line: int, near_miss: bool) -> Any:
        if self.cells and not near_miss:
            value = self._cell(field, value, line)
        if field in ("expected_answer", "updated_answer"):
            return self._expected(field, name, value, line)
        if field == "near_misses":
            if value and near_miss:
                raise WrongValue("is not allowed inside a near miss.")
            return self._near_misses(value, line)
        return _READERS[field](value) if field in _READERS else values.texts(value)

    def _cell(self, field: str, cell: Any, line: int) -> Any:
        """A table holds only text, so lists are spelled out in it."""
        if not isinstance(cell, str) or field in ("query", "id", "drafted_by"):
            return cell
        if field == "vector" and cell.isdecimal():
            return cell  # a row number, and no .npy file was given
        value = values.literal(cell)
        if field in ("expected_answer", "updated_answer"):
            if value is cell and "|" in cell:
                self.remarks[_PIPES].append(line)
            # `[0, 1]` and `{"a": 1}` are more likely answers than lists of them.
            wrapped = isinstance(value, dict) and "text" in value
            quoted = isinstance(value, list) and (not value or re.search("[\"'“]", cell))
            return value if wrapped or quoted else cell
        if value is cell and field in _SEPARATORS:
            if field == "source" and re.search("[,，、]", cell):
                self.remarks[_COMMAS].append(line)
            return [part for part in re.split(_SEPARATORS[field], cell) if part]
        return value

    def _expected(self, field: str, name: str, value: Any, line: int) -> Expected:
        if phrases := values.phrases(value):
            if len(phrases) == 1 and _PLACEHOLDER.fullmatch(phrases[0]):
                self.remarks[f"answers that read {phrases[0][:60]!r} {_KEPT}"].append(line)
            return phrases
        if self.cells and field == "updated_answer" and value == "":
            return msgspec.UNSET
        if name == field and value is not None and not self.cells:
            raise WrongValue(
                "is empty. Write null if the service must refuse, "
                "or leave the field out if the answer is not to be scored."
            )
        if self.cells or name != field:
            self.remarks[_EMPTY].append(line)
        return None

    def _near_misses(self, value: Any, line: int) -> tuple[Item, ...]:
        rows = value if isinstance(value, list | tuple) else [value] if value else []
        if not all(is_row(row) for row in rows):
            raise WrongValue('must be a list such as [{"query": "...", "expected_answer": "..."}].')
        try:
            return tuple(
                self._item(row, choose_columns([row], {}), line, near_miss=True) for row in rows
            )
        except (WrongValue, BadInput) as error:
            raise WrongValue(f"has a fault: {error}") from None

    def _with_ids(self, items: list[Item]) -> list[Item]:
        """Checks the ids that were given and derives the rest, the same in any order of rows."""
        first_lines: dict[str, int] = {}
        nameless: dict[str, list[tuple[Item, Item]]] = defaultdict(list)
        for item, line in zip(items, self.lines, strict=True):
            for one in (item, *item.near_misses):
                if not one.id:
                    nameless[unicodedata.normalize("NFKC", one.query)].append((one, item))
                elif one.id in first_lines:
                    where = f"{'on line' if self.path else 'by item'} {first_lines[one.id]}"
                    raise self._fault(f"the id {one.id!r} is already used {where}.", line)
                else:
                    first_lines[one.id] = line
        derived: dict[int, str] = {}
        for query, twins in nameless.items():
            if len(twins) > 1:
                twins.sort(key=lambda pair: (pair[0] is not pair[1], _content(pair)))
            stem, count = "q" + hashlib.sha256(query.encode()).hexdigest()[:12], 0
            for one, _ in twins:
                name = ""
                while not name or name in first_lines:
                    count += 1
                    name = stem if count == 1 else f"{stem}-{count}"
                derived[id(one)] = name

        def named(item: Item) -> Item:
            near_misses = tuple(map(named, item.near_misses))
            return replace(item, id=item.id or derived[id(item)], near_misses=near_misses)

        return [named(item) for item in items]


def _content(pair: tuple[Item, Item]) -> bytes:
    return msgspec.json.encode(pair, order="sorted")


def is_row(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)


def _places(lines: Iterable[int], noun: str) -> str:
    distinct = sorted(set(lines))
    shown = ", ".join(map(str, distinct[:5])) + (", ..." if len(distinct) > 5 else "")
    return f"{noun}{'s' * (len(distinct) > 1)} {shown}"
