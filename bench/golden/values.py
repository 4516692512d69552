"""What people put in a field or a cell, as the value that an item holds."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

MAX_DEPTH = 32
MAX_LITERAL_CHARS = 1_000_000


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
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(filter(None, map(text, values))))


def question(value: Any) -> str:
    """Text, or the last user turn of a list of chat messages."""
    if isinstance(value, list):
        turns = [turn for turn in value if isinstance(turn, Mapping) and turn.get("role") == "user"]
        if turns:
            value = turns[-1].get("content")
    return text(value)


def phrases(value: Any) -> tuple[str, ...]:
    """Acceptable answers. SQuAD writes them as [{text}], and its copies as {text: []}."""
    values = value if isinstance(value, list | tuple) else [value]
    inner = (one.get("text", one) if isinstance(one, Mapping) else one for one in values)
    return tuple(dict.fromkeys(phrase for one in inner for phrase in texts(one)))


def tool_names(value: Any) -> tuple[str, ...] | None:
    """Names, or objects with a `name`. An empty list expects no tool, and a blank checks none."""
    if isinstance(value, str):
        value = literal(value)
    if value in (None, ""):
        return None
    if isinstance(value, str):
        value = re.split(r"[|;,；，、\n]", value)
    tools = value if isinstance(value, list | tuple) else [value]
    return texts([one.get("name", one) if isinstance(one, Mapping) else one for one in tools])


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


def literal(cell: str) -> Any:
    """The list or mapping that a cell spells in JSON or as Python prints it, or else the cell."""
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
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
