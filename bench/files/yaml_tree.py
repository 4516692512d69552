"""YAML with its scalars as they were typed: 007, 1.10 and `no` are text."""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.rows import FileRow

MAX_YAML_CHARS = 4_000_000
MAX_YAML_VALUES = 2_000_000  # with every alias written out
MAX_EXPANDED_CHARS = 64_000_000

_HASH_VALUE = re.compile(r" *: +#\w")
_HASH_NUMBER = re.compile(r" #\d")


def yaml_documents(text: str, path: AnyPath) -> list[Any]:
    if len(text) > MAX_YAML_CHARS:
        raise BadInput(f"is over YAML's limit of {MAX_YAML_CHARS:,} characters. Use JSONL.", path)
    builder = _Builder(text, path)
    try:
        nodes = YAML(typ="safe", pure=True).compose_all(text)
        return [tree for node in nodes if (tree := builder.build(node)) is not None]
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        remedy = (
            "Indent with spaces, and put quotes around text that holds ': ' or starts with a sign."
        )
        raise BadInput(f"not valid YAML: {error.problem}. {remedy}", path, line) from None
    except (YAMLError, ValueError, AssertionError) as error:
        raise BadInput(f"not valid YAML: {' '.join(str(error).split())}", path) from None
    except RecursionError:
        raise BadInput("the YAML is nested too deeply, or an alias holds itself.", path) from None


class _Builder:
    def __init__(self, text: str, path: AnyPath) -> None:
        self.text, self.path = text, path
        self.built: dict[Node, tuple[Any, int, int]] = {}
        self.values = self.chars = 0

    def build(self, node: Node) -> Any:
        """An alias shares what was built for its anchor, and is counted at its full size."""
        if node in self.built:
            value, values, chars = self.built[node]
            self.values, self.chars = self.values + values, self.chars + chars
        else:
            values, chars = self.values, self.chars
            value = self._value(node)
            self.values += 1
            self.built[node] = value, self.values - values, self.chars - chars
        if self.values > MAX_YAML_VALUES or self.chars > MAX_EXPANDED_CHARS:
            raise BadInput(
                f"its aliases expand past the limit of {MAX_YAML_VALUES:,} values "
                f"or {MAX_EXPANDED_CHARS:,} characters.",
                self.path,
            )
        return value

    def _value(self, node: Node) -> Any:
        if isinstance(node, ScalarNode):
            self.chars += len(node.value)
            return node.value if node.style else _plain_scalar(node.value)
        if not isinstance(node, MappingNode):
            return [self.build(inner) for inner in node.value]
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, inner in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                raise BadInput("put quotes around text that starts with '{'.", self.path, line)
            if key.value in own:
                problem = f"{key.value!r} is given twice. Does a new item lack its '- '?"
                raise BadInput(problem, self.path, line)
            value = self.build(inner)
            # Read as a comment, `answer: #1` would mean "refuse", and `Room #4` any room.
            bare = isinstance(inner, ScalarNode) and not inner.style
            if (value is None and _HASH_VALUE.match(self.text, key.end_mark.index)) or (
                bare and _HASH_NUMBER.match(self.text, inner.end_mark.index)
            ):
                raise BadInput("# starts a comment. Put quotes around the text.", self.path, line)
            parents = value if isinstance(value, list) else [value]
            if key.value == "<<" and all(isinstance(parent, dict) for parent in parents):
                for parent in reversed(parents):
                    inherited |= parent
            else:
                own[key.value] = value
        return FileRow.at(node.start_mark.line + 1, inherited | own)


def _plain_scalar(typed: str) -> Any:
    """A number or a boolean only if writing it out again gives the same text."""
    if typed in ("", "~", "null", "Null", "NULL"):
        return None
    if typed in ("true", "false"):
        return typed == "true"
    if re.fullmatch(r"-?\d{1,18}(\.\d+)?", typed):
        number = float(typed) if "." in typed else int(typed)
        if str(number) == typed:
            return number
    return typed
