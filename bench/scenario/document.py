"""YAML as a tree whose every value remembers where it was typed."""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from ruamel.yaml import YAML, nodes
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bench.errors import BadInput

MAX_CHARACTERS = 256_000
MAX_VALUES = 50_000  # with aliases expanded
MAX_DEPTH = 32

_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}

# From a Chinese keyboard or a web page, where YAML wants its own colon or space.
_LOOKALIKE = re.compile(r"^ *(?:[a-z_.]+(?:：|:[\xa0\u3000])|[\xa0\u3000])", re.MULTILINE)


class Place(NamedTuple):
    file: str
    line: int | None


@dataclass(frozen=True)
class Node:
    value: "dict[str, Node] | list[Node] | str | float | bool | None"
    place: Place
    text: str | None = None  # an unquoted scalar as typed, so that `007` can stay text

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def key_for(self, name: str) -> str:
        """This mapping's own spelling of a key."""
        keys = self.value if isinstance(self.value, dict) else {}
        return name if name in keys else next((k for k in keys if k.lower() == name.lower()), name)

    def child(self, name: str) -> "Node | None":
        if isinstance(self.value, list):
            found = name.isdecimal() and int(name) < len(self.value)
            return self.value[int(name)] if found else None
        return self.value.get(self.key_for(name)) if isinstance(self.value, dict) else None

    def nearest(self, keys: list[str]) -> "Node":
        """The value at these keys or, if it is absent, the section that lacks it."""
        child = self.child(keys[0]) if keys else None
        return child.nearest(keys[1:]) if child else self

    def put(self, keys: list[str], new: "Node") -> "Node":
        if not keys:
            return new
        existing = self.child(keys[0])
        child = (existing or Node(None, new.place)).put(keys[1:], new)
        if isinstance(self.value, list) and existing:
            index = int(keys[0])
            return replace(self, value=[*self.value[:index], child, *self.value[index + 1 :]])
        if self.value is not None and not isinstance(self.value, dict):
            raise BadInput(f"cannot set '{keys[0]}': it is not inside a section.", *new.place)
        return replace(self, value={**(self.value or {}), self.key_for(keys[0]): child})


def parse_yaml(text: str, file: str, *, numbered: bool = True) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"is over the limit of {MAX_CHARACTERS:,} characters for a scenario.", file)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        root = yaml.compose(text)
        if root is None:
            return Node(None, Place(file, None))
        return _Builder(yaml, file, numbered).build(root, root.start_mark.line, 0)
    except MaxDepthExceededError:
        raise BadInput(f"is nested deeper than the limit of {MAX_DEPTH} levels.", file) from None
    except MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        line = (error.problem_mark or error.context_mark).line
        opened = error.context_mark.line if error.context_mark else line
        since = f" ({error.context}, from line {opened + 1})" if opened != line else ""
        advice = "Indent with spaces, write ': ' after a key, and quote a value with { [ # or ': '."
        if found := _LOOKALIKE.search(text):
            line, name = text.count("\n", 0, found.end()), unicodedata.name(found[0][-1]).lower()
            advice = f"This line has a {name}: retype it as a plain one."
        message = f"not valid YAML: {error.problem}{since}. {advice}"
        raise BadInput(message, file, line + 1 if numbered else None) from None
    except (YAMLError, ValueError) as error:
        raise BadInput(f"not valid YAML: {str(error).splitlines()[0]}", file) from None


class _Builder:
    def __init__(self, yaml: YAML, file: str, numbered: bool) -> None:
        self.yaml, self.file, self.numbered, self.values = yaml, file, numbered, count(1)

    def build(self, node: nodes.Node, line: int, depth: int) -> Node:
        place = Place(self.file, line + 1 if self.numbered else None)
        if next(self.values) > MAX_VALUES or depth > MAX_DEPTH:
            raise BadInput(
                f"aliases expand past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels.",
                *place,
            )
        if isinstance(node, nodes.MappingNode):
            return Node(self.mapping(node, depth), place)
        if isinstance(node, nodes.SequenceNode):
            return Node([self.build(n, n.start_mark.line, depth + 1) for n in node.value], place)
        assert isinstance(node, nodes.ScalarNode)
        typed = str(node.tag) in _TYPED
        value = self.yaml.constructor.construct_object(node) if typed else node.value
        return Node(value, place, None if node.style else node.value)

    def mapping(self, node: nodes.MappingNode, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in node.value:
            child = self.build(value, key.start_mark.line, depth + 1)
            if not isinstance(key, nodes.ScalarNode):
                raise BadInput('put a template in quotes: "{{query}}".', *child.place)
            if key.value == "<<" and not key.style:
                for source in child.value if isinstance(child.value, list) else [child]:
                    if not isinstance(source.value, dict):
                        raise BadInput("'<<' merges only sections.", *child.place)
                    merged = source.value | merged
            elif key.value in own:
                raise BadInput(f"'{key.value}' is given twice. Keep one.", *child.place)
            else:
                own[key.value] = child
        return merged | own
