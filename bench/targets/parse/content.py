"""What a message holds beside plain text: typed parts, and tool calls that come in fragments."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from msgspec.structs import replace

from bench.store.reply import ToolCall
from bench.targets.values import valid_text

MAX_CALLS = 100
MAX_NAME, MAX_ARGUMENTS = 200, 10_000  # characters that are kept of one call

_KEYS = ("id", "call_id", "index")  # by which a fragment names its call

Role = Literal["text", "reasoning", "refusal", "tool_calls"]


def typed_parts(value: Any) -> Iterator[tuple[Role, Any]]:
    """The parts of a list such as `[{"type": "text", "text": "Hi"}]`, each with its role."""
    for part in value if type(value) is list else ():
        if type(part) is str:
            yield "text", part
        elif type(part) is dict:
            kind = str(part.get("type"))
            if "thinking" in kind or "reasoning" in kind:
                yield "reasoning", _first(part, "thinking", "reasoning", "text", "summary") or True
            elif kind.endswith(("tool_use", "_call")):
                yield "tool_calls", part
            elif kind == "message":
                commentary = part.get("phase") == "commentary"
                for role, inner in typed_parts(part.get("content")):
                    yield ("reasoning" if commentary else role), inner
            elif kind == "refusal":
                yield "refusal", part.get("refusal")
            elif kind.endswith("text") and type(part.get("text")) is str:
                yield "text", part["text"]


class ToolCalls:
    """Joins fragments to calls. A fragment is a name, or an object in any of the usual shapes."""

    def __init__(self) -> None:
        self._calls: list[ToolCall] = []
        self._places: dict[str, int] = {}  # in `_calls`, by a call's id or by its index

    def add(self, value: Any, after_ms: float) -> bool:
        """Returns whether a new call began."""
        before = len(self._calls)
        for fragment in value if type(value) is list else (value,):
            if type(fragment) is str:
                self._add({"name": fragment}, after_ms)
            elif type(fragment) is dict:
                self._add(fragment, after_ms)
        return len(self._calls) > before

    def whole(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(valid_text(name), valid_text(call.arguments), call.after_ms)
            for call in self._calls
            for name in call.name.split(";")  # Dify names the tools of one step so
        )

    def _add(self, fragment: dict[str, Any], after_ms: float) -> None:
        name, arguments = _name_and_arguments(fragment)
        keys = [f"{key} {fragment[key]}" for key in _KEYS if fragment.get(key) not in (None, "")]
        place = self._places.get(keys[0]) if keys else None
        if name and (place is None or self._calls[place].name != name):
            if len(self._calls) < MAX_CALLS:
                self._places.update(dict.fromkeys(keys, len(self._calls)))
                self._calls.append(ToolCall(name, arguments[:MAX_ARGUMENTS], after_ms))
        elif self._calls:
            place = -1 if place is None else place
            call = self._calls[place]
            if not (name and arguments == call.arguments):  # the same call may be sent twice
                joined = (call.arguments + arguments)[:MAX_ARGUMENTS]
                self._calls[place] = replace(call, arguments=joined)


def _name_and_arguments(fragment: dict[str, Any]) -> tuple[str, str]:
    inner = fragment.get("function")
    fields = inner if type(inner) is dict else fragment
    name = _first(fields, "name", "tool", "tool_name")
    kind = str(fields.get("type"))
    if not name and kind.endswith("_call") and kind not in ("function_call", "tool_call"):
        name = kind.removesuffix("_call")  # a built-in tool, as in web_search_call
    arguments = _first(fields, "arguments", "args", "input", "tool_input") or ""
    if type(arguments) is not str:
        arguments = json.dumps(arguments, ensure_ascii=False)
    return (name[:MAX_NAME] if type(name) is str else ""), arguments


def _first(fields: dict[str, Any], *keys: str) -> Any:
    return next(filter(None, map(fields.get, keys)), None)
