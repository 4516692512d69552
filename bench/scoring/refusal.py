"""Did the service decline to answer?"""

import re
from collections.abc import Sequence

from msgspec import Struct

MARKER = "FAIL_RESPONSE"
_DECLINES = re.compile(r"don.t know|not in the documents|cannot answer|不知道|无法回答", re.I)


class Refusal(Struct, frozen=True):
    refused: bool
    sure: bool
    reason: str


def detect_refusal(answer: str, markers: Sequence[str] = ()) -> Refusal:
    for marker in (MARKER, *markers):
        if marker in answer:
            return Refusal(True, True, f'holds the marker "{marker}"')
    if found := _DECLINES.search(answer):
        return Refusal(True, False, f'declines with "{found[0]}"')
    return Refusal(False, True, "does not decline")
