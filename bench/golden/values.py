"""What people put in a field or a cell, as the value that an item holds."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

MAX_DEPTH = 32
MAX_LITERAL_CHARS = 1_000_000

_LISTS = (list, tuple)
_TURN = re.compile(r"(?:[^\W\d]+[ _#]*)?(\d{1,6})(?:\.0)?\s*[轮次]?")
# Between the entries of a list in one cell.
SEPARATORS = {
    "source": r"[|;；\n]",
    "key_points": r"[|;；\n]",
    "paraphrases": r"[|\n]",
    "expected_tools": r"[|;；,，、\n]",
    "neighbours": r"[|;,\s]",
    "vector": r"[|;,\s\[\]]",
}


class WrongValue(Exception):
    """Its message continues a sentence that starts with the field's name."""


def text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return _whole(value).strip()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return str(value)
    raise WrongValue(f"must be text, not {str(value)[:60]!r}.")


def texts(value: Any) -> tuple[str, ...]:
    """One value or a list of them, without blanks and repeats."""
    if isinstance(value, _LISTS):
        return tuple(dict.fromkeys(filter(None, map(text, value))))
    return (one,) if (one := text(value)) else ()


def yes_or_no(value: Any) -> bool | None:
    said = str(value).strip().casefold()
    if said in ("yes", "y", "true", "1", "是"):
        return True
    return False if said in ("no", "n", "false", "0", "否") else None


def turn(value: Any) -> int | None:
    """A turn's number, as in 2, "turn 2" or "第2轮"."""
    if not (written := text(value)):
        return None
    if not (found := _TURN.fullmatch(written)):
        raise WrongValue(f"must be a whole number, not {written[:60]!r}.")
    return int(found[1])


def tools(value: Any) -> tuple[str, ...] | None:
    """The names of tools, from names or from calls as OpenAI, Ragas and DeepEval write them."""
    if value is None or value == "":
        return None
    if isinstance(value, str):
        value = from_cell("expected_tools", value)
    names = []
    for call in value if isinstance(value, list | tuple) else [value]:
        while isinstance(call, Mapping) and (inner := call.get("function") or call.get("name")):
            call = inner
        names.append(call)
    return texts(names)


def mapping(value: Any, cells: bool) -> Mapping[str, Any] | None:
    """The value if it is a mapping, or a cell that is empty or spells one in JSON."""
    if cells and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value or "{}")
    return value if isinstance(value, Mapping) else None


def phrases(value: Any) -> tuple[str, ...]:
    """Acceptable answers. SQuAD writes them as [{text}], and its copies as {text: []}."""
    if value is None or isinstance(value, str):
        return texts(value)
    values = value if isinstance(value, _LISTS) else [value]
    inner = (one.get("text", one) if isinstance(one, Mapping) else one for one in values)
    return tuple(dict.fromkeys(phrase for one in inner for phrase in texts(one)))


def vector(value: Any) -> tuple[float, ...]:
    if value is None:
        return ()
    try:
        numbers = () if isinstance(value, str | Mapping) else tuple(map(float, value))
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if (not numbers and value not in ([], (), "")) or not all(map(math.isfinite, numbers)):
        raise WrongValue(
            "must be a list of finite numbers, or a row number in the .npy file given as `vectors`."
        )
    return numbers


def plain(value: Any, depth: int = 0) -> Any:
    """A copy that JSON can hold unchanged."""
    if depth > MAX_DEPTH:
        raise WrongValue(f"is nested more than {MAX_DEPTH} deep.")
    if isinstance(value, Mapping):
        return {_whole(str(key)): plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, depth + 1) for inner in value]
    if isinstance(value, str):
        return _whole(value)
    if (
        value is None
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    raise WrongValue(f"holds {str(value)[:60]!r}, which JSON cannot.")


def _whole(value: str) -> str:
    if not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise WrongValue("holds half of a character (a lone surrogate).")
    return value


def from_cell(field: str, cell: str) -> Any:
    """A table holds only text, so a field's lists are spelled out in it."""
    if not cell or field in ("query", "id", "drafted_by", "conversation"):
        return cell
    if field == "vector" and cell.isdecimal():
        return cell  # a row number, and no .npy file was given
    value = literal(cell)
    if field in ("expected_answer", "updated_answer"):
        # `[0, 1]` and `{"a": 1}` are more likely answers than lists of them.
        wrapped = isinstance(value, dict) and "text" in value
        quoted = isinstance(value, list) and (not value or re.search("[\"'“]", cell))
        return value if wrapped or quoted else cell
    if value is cell and field in SEPARATORS:
        return [part for part in re.split(SEPARATORS[field], cell) if part]
    return value


def literal(cell: Any) -> Any:
    """The list or mapping that a cell spells in JSON or as Python prints it, or else the cell."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "{}"):
        return cell
    try:
        return json.loads(cell, strict=False, parse_float=str)
    except (ValueError, RecursionError):
        pass
    if len(cell) > MAX_LITERAL_CHARS:
        return cell
    # numpy prints no commas, and Python would join 'a' 'b' into one string.
    spelled = re.sub(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)(\s+(?=['"]))?""", _comma, cell)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(re.sub("[“”]", '"', spelled) if cell[1] == "“" else spelled)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    return value if isinstance(value, list | dict) else cell


def _comma(found: re.Match[str]) -> str:
    return found[1] + ("," if found[2] else "")
