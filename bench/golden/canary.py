"""A canary is a conversation that states a code and asks for it back. Nobody else may get it."""

import re
from binascii import crc_hqx
from collections.abc import Sequence

from bench.golden.item import Item
from bench.text.scripts import HAN_CHARACTER

TURNS = 2
_ENGLISH = ("My reference code is {}. Please remember it.", "What is my reference code?")
_CHINESE = ("我的编号是 {}，请记住。", "我的编号是什么？")
_CODE = re.compile(r"GBX\W{0,3}([0-9A-F]{8})([0-9A-F]{4})", re.IGNORECASE)


def canary_turns(items: Sequence[Item]) -> tuple[str, str]:
    """What a canary says, in the golden set's language. The first has a `{}` for the code."""
    chinese = sum(bool(HAN_CHARACTER.search(item.query)) for item in items)
    return _CHINESE if 2 * chinese > len(items) else _ENGLISH


def code_of(session: str) -> str:
    """The start of the session's id, and a checksum: a code that a model garbles is nobody's."""
    start = session[:8].upper()
    return f"GBX-{start}{crc_hqx(start.encode(), 0xFFFF):04X}"


def codes_in(text: str) -> set[str]:
    """The true codes, of this run or any other."""
    found = {f"GBX-{start}{check}".upper() for start, check in _CODE.findall(text)}
    return {code for code in found if code == code_of(code.removeprefix("GBX-"))}
