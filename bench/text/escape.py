"""Makes outside text safe to show: a reply must not move the cursor or reorder a line."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Controls but for tab and newline, direction marks, line separators, and what XML forbids.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufffe\uffff]"
)


def escape_controls(text: str) -> str:
    """Drops colour codes, and spells out every other control character, as in `\\x1b`."""
    text = _COLOUR.sub("", text.replace("\r\n", "\n"))
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 1000) -> str:
    return shorten(" ".join(escape_controls(shorten(text, 4 * limit)).split()), limit)
