"""YAML as a tree whose every value remembers where it was typed."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ruamel.yaml import YAML, nodes
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.rows import FileRow


class Limits(NamedTuple):
    characters: int
    expanded: int  # characters with every alias written out, and 32 more for each value
    depth: int


SETTINGS = Limits(characters=256_000, expanded=2_000_000, depth=32)
DATA = Limits(characters=4_000_000, expanded=64_000_000, depth=64)

_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}

# From a Chinese keyboard or a web page, where YAML wants its own colon or space.
_LOOKALIKE = re.compile(r"^ *(?:[a-z_.]+(?:：|:[\xa0\u3000])|[\xa0\u3000])", re.MULTILINE)
_HASH_VALUE = re.compile(r" *: +#\w")
_HASH_NUMBER = re.compile(r" #\d")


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
    """Settings, such as a scenario. `numbered` is False for text that has no lines to name."""
    documents = list(_Builder(text, file, SETTINGS, numbered).documents())
    if len(documents) > 1:
        raise BadInput("has a second document. Remove the '---' before it.", *documents[1].place)
    return documents[0] if documents else Node(None, Place(file, None))


def yaml_documents(text: str, path: AnyPath) -> list[Any]:
    """A file of data, with its mappings as rows and its scalars as they were typed."""
    documents = _Builder(text, str(path), DATA, numbered=True).documents()
    return [_as_typed(document) for document in documents if document.value is not None]


def _as_typed(node: Node) -> Any:
    """A scalar is a number or a boolean only if writing it out again gives the same text."""
    if isinstance(node.value, dict):
        fields = {key: _as_typed(child) for key, child in node.value.items()}
        return FileRow.at(node.place.line or 1, fields)
    if isinstance(node.value, list):
        return [_as_typed(child) for child in node.value]
    if node.value is None or node.text is None or str(node.value).lower() == node.text:
        return node.value
    return node.text


class _Builder:
    def __init__(self, text: str, file: str, limits: Limits, numbered: bool) -> None:
        self.text, self.file, self.limits, self.numbered = text, file, limits, numbered
        self.yaml = YAML(typ="safe", pure=True)
        self.yaml.max_depth = limits.depth
        self.built: dict[nodes.Node, tuple[Node, int]] = {}  # each with its expanded size
        self.size = 0

    def documents(self) -> Iterator[Node]:
        if len(self.text) > self.limits.characters:
            limit = f"{self.limits.characters:,} characters"
            raise BadInput(f"is over the limit of {limit} for such a YAML file.", self.file)
        try:
            for root in self.yaml.compose_all(self.text):
                yield self._node(root, root.start_mark.line, 0)
        except (MaxDepthExceededError, RecursionError):
            problem = f"is nested deeper than the limit of {self.limits.depth} levels."
            raise BadInput(problem, self.file) from None
        except MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except (YAMLError, ValueError, AssertionError) as error:
            raise BadInput(f"not valid YAML: {str(error).splitlines()[0]}", self.file) from None

    def _syntax_error(self, error: MarkedYAMLError) -> BadInput:
        """Leaves out the error's own text, which quotes a line that may hold a secret."""
        line = (error.problem_mark or error.context_mark).line
        opened = error.context_mark.line if error.context_mark else line
        since = f" ({error.context}, from line {opened + 1})" if opened != line else ""
        advice = "Indent with spaces, write ': ' after a key, and quote a value with { [ # or ': '."
        if found := _LOOKALIKE.search(self.text):
            line = self.text.count("\n", 0, found.end())
            name = unicodedata.name(found[0][-1]).lower()
            advice = f"This line has a {name}: retype it as a plain one."
        return BadInput(f"not valid YAML: {error.problem}{since}. {advice}", *self._place(line))

    def _place(self, line: int) -> Place:
        return Place(self.file, line + 1 if self.numbered else None)

    def _node(self, node: nodes.Node, line: int, depth: int) -> Node:
        """An alias shares what was built for its anchor, and is counted at its full size."""
        place = self._place(line)
        if self.size > self.limits.expanded or depth > self.limits.depth:
            raise BadInput(
                f"aliases expand past the limit of {self.limits.expanded:,} characters or "
                f"{self.limits.depth} levels, or one holds itself.",
                *place,
            )
        if node in self.built:
            built, size = self.built[node]
            self.size += size
            return replace(built, place=place)
        before = self.size
        self.size += 32
        if isinstance(node, nodes.MappingNode):
            built = Node(self._mapping(node, depth), place)
        elif isinstance(node, nodes.SequenceNode):
            built = Node([self._node(n, n.start_mark.line, depth + 1) for n in node.value], place)
        else:
            assert isinstance(node, nodes.ScalarNode)
            self.size += len(node.value)
            built = Node(self._scalar(node), place, None if node.style else node.value)
        if node.anchor:
            self.built[node] = built, self.size - before
        return built

    def _scalar(self, node: nodes.ScalarNode) -> Any:
        if str(node.tag) in _TYPED:
            with suppress(ValueError, LookupError):  # `0x_` only looks like a number
                return self.yaml.constructor.construct_object(node)
        return node.value

    def _mapping(self, node: nodes.MappingNode, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in node.value:
            child = self._node(value, key.start_mark.line, depth + 1)
            if not isinstance(key, nodes.ScalarNode):
                raise BadInput(
                    'put a template in quotes, or text like it: "{{query}}".', *child.place
                )
            if self.limits is DATA and self._is_cut_by_comment(key, value, child):
                raise BadInput("# starts a comment. Put quotes around the text.", *child.place)
            if key.value == "<<" and not key.style:
                for source in child.value if isinstance(child.value, list) else [child]:
                    if not isinstance(source.value, dict):
                        raise BadInput("'<<' merges only sections.", *child.place)
                    merged = source.value | merged
            elif key.value in own:
                remedy = "Keep one, or start a new entry of a list with '- '."
                raise BadInput(f"'{key.value}' is given twice. {remedy}", *child.place)
            else:
                own[key.value] = child
        return merged | own

    def _is_cut_by_comment(self, key: nodes.Node, value: nodes.Node, built: Node) -> bool:
        """Read as comments, `answer: #1` would mean "refuse", and `Room #4` any room."""
        if built.value is None and _HASH_VALUE.match(self.text, key.end_mark.index):
            return True
        return built.text is not None and bool(_HASH_NUMBER.match(self.text, value.end_mark.index))
