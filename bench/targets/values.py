"""Whatever a service sends, as values that a record can hold: valid text and finite numbers."""

import json
from typing import Any

import msgspec

_decode = msgspec.json.Decoder().decode
_LARGEST = 2**53


def parse_json(data: bytes) -> Any:
    """Raises ValueError, or RecursionError when it is nested too deeply."""
    try:
        return _decode(data)
    except (msgspec.DecodeError, ValueError):
        # Python services write NaN, and JavaScript ones cut an emoji between its two halves.
        return json.loads(data)


def valid_text(text: str) -> str:
    """Joins the halves of surrogate pairs, and replaces a half that is alone."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_text(value: Any) -> str | None:
    """A string, a number, or a list of strings to join."""
    if type(value) is str:
        return value
    if type(value) is list:
        return "".join(value) if all(type(piece) is str for piece in value) else None
    return None if as_number(value) is None else str(value)


def as_number(value: Any) -> float | None:
    if type(value) is str:
        try:
            value = float(value)
        except ValueError:
            return None
    elif type(value) is not float and type(value) is not int:
        return None
    return float(value) if -_LARGEST < value < _LARGEST else None  # NaN fails both


def as_count(value: Any) -> int | None:
    """A list is added up, as a prompt's size may come in parts."""
    if type(value) is int and 0 <= value < _LARGEST:
        return value
    if type(value) is list:
        parts = [part for part in map(as_count, value) if part is not None]
        return sum(parts) if parts else None
    number = as_number(value)
    return int(number) if number is not None and number >= 0 else None


def as_texts(value: Any) -> tuple[str, ...] | None:
    """Passages or ids. None unless every one is a string or a whole number."""
    texts = []
    for member in value if type(value) is list else (value,):
        if type(member) is str:
            texts.append(valid_text(member))
        elif type(member) is int:
            texts.append(str(member))
        else:
            return None
    return tuple(texts)


def as_ids(value: Any) -> tuple[str, ...] | None:
    """As as_texts, but a result with no id keeps its rank, as an empty text."""
    if type(value) is list and None in value:
        value = ["" if member is None else member for member in value if any(value)]
    return as_texts(value)


def as_numbers(value: Any) -> tuple[float, ...] | None:
    members = value if type(value) is list else (value,)
    numbers = [number for member in members if (number := as_number(member)) is not None]
    return tuple(numbers) if len(numbers) == len(members) else None


def as_flag(value: Any) -> bool:
    if type(value) is str:
        return value.lower() not in ("", "false", "no", "0")
    return bool(value)
