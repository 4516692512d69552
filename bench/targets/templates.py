"""`{{name}}` in a parsed body, a header, a URL or a command."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

import msgspec

from bench.golden.item import Item
from bench.scenario.schema import Scenario

PLACEHOLDER = re.compile(r"\{\{ *(\w(?:[\w .-]*\w)?) *\}\}")
SHORT_NAMES = ("model", "collection")  # each stands for `target.NAME`


class Messages(list[dict[str, str]]):
    """Turns of a conversation. As a member of a list, they are laid out in it one by one."""


def names_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from PLACEHOLDER.findall(template)
    elif isinstance(template, dict):
        yield from names_in([*template, *template.values()])
    elif isinstance(template, list | tuple):
        for member in template:
            yield from names_in(member)


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A value that is only `{{name}}` keeps its type. What is filled in is never read again."""
    if isinstance(template, str):
        whole = PLACEHOLDER.fullmatch(template)
        return values[whole[1]] if whole else fill_text(template, values)
    if isinstance(template, dict):
        return {fill_text(str(key), values): fill(inner, values) for key, inner in template.items()}
    if isinstance(template, list | tuple):
        filled = [fill(member, values) for member in template]
        return [one for each in filled for one in (each if type(each) is Messages else (each,))]
    return template


def fill_text(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    if "{{" not in template:
        return template
    return PLACEHOLDER.sub(lambda found: escape(as_field(values[found[1]])), template)


def fill_url(template: str, values: Mapping[str, Any]) -> str:
    return fill_text(template, values, lambda text: quote(text, safe=""))


def as_field(value: Any) -> str:
    """Null is empty: the word would pass for the id of a conversation that all users share."""
    return "" if value is None else to_json(value)


def to_json(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def merge(base: Any, extra: Mapping[str, Any]) -> Any:
    """Mappings merge at every depth, and a null removes its key."""
    if not extra:
        return base
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in extra.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value) if value and type(value) is dict else value
    return merged


def scenario_values(scenario: Scenario) -> dict[str, Any]:
    """Every setting that has a value, by its dotted key."""
    values = dict(_dotted("", scenario))
    for short in SHORT_NAMES:
        if f"target.{short}" in values:
            values[short] = values[f"target.{short}"]
    return values


def item_values(item: Item | None) -> dict[str, Any]:
    if item is None:
        return {}
    own = {"id": item.id, "query_type": item.query_type, "vector": item.vector}
    return item.extra | {name: value for name, value in own.items() if value}


def _dotted(prefix: str, section: Any) -> Iterator[tuple[str, Any]]:
    fields = section if isinstance(section, dict) else msgspec.structs.asdict(section)
    for name, value in fields.items():
        nested = isinstance(value, dict | msgspec.Struct)
        if value is not None and (prefix or not nested):
            yield f"{prefix}{name}", value
        if nested:
            yield from _dotted(f"{prefix}{name}.", value)
