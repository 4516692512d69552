"""A YAML tree becomes the schema's types, or an error that names the line."""

import math
import operator
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import inspect

from bench.errors import BadInput, suggest
from bench.files.yaml_tree import Node, parse_yaml
from bench.scenario.secrets import ENV_REFERENCE, Keys, expand

_SECONDS_IN = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}
_DURATION_PART = re.compile(
    r"(\d{1,15}(?:\.\d{0,15})?|\.\d{1,15})\s*(ms|sec|s|min|m|h)\s*", re.IGNORECASE
)
_NUMERAL = re.compile(r"-?\d+(\.\d+)?")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER_EXAMPLES = {
    "duration": "a duration such as 30s, 500ms or 2m",
    "share": "a share such as 30%",
}


def _fail(node: Node, keys: Keys, problem: str) -> BadInput:
    return BadInput(f"{'.'.join(keys)}: {problem}" if keys else problem, *node.place)


class Converter:
    """`filter_text` sees each free text as typed and as expanded, and picks what is kept."""

    def __init__(self, folder: Path, filter_text: Callable[[Keys, str, Any], Any]) -> None:
        self.folder, self.filter_text = folder, filter_text

    def convert(self, node: Node, kind: inspect.Type, keys: Keys = (), typed_as: str = "") -> Any:
        if isinstance(kind, inspect.Metadata):
            return self.convert(node, kind.type, keys, (kind.extra or {}).get("typed_as", ""))
        if isinstance(kind, inspect.UnionType):
            return self._either(node, kind, keys, typed_as)
        if isinstance(kind, inspect.AnyType):
            return self._anything(node, keys)
        if isinstance(kind, inspect.StructType):
            return self._section(node, kind, keys)
        if isinstance(kind, inspect.DictType):
            return {
                key: self.convert(child, kind.value_type, (*keys, key))
                for key, child in self._mapping(node, keys).items()
            }
        if isinstance(kind, inspect.VarTupleType):
            children = node.value if isinstance(node.value, list) else [node]
            return tuple(
                self.convert(child, kind.item_type, (*keys, str(index)))
                for index, child in enumerate(children)
            )
        return self._scalar(node, kind, keys, typed_as)

    def _mapping(self, node: Node, keys: Keys) -> dict[str, Node]:
        if not isinstance(node.value, dict):
            raise _fail(node, keys, "expected a section of 'key: value' lines, indented alike.")
        return node.value

    def _section(self, node: Node, kind: inspect.StructType, keys: Keys) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        values = {}
        for key, child in self._mapping(node, keys).items():
            if not (field := fields.get(key.lower())):
                known = fields if keys else [*fields, "matrix"]
                raise _fail(child, keys, f"unknown key '{key}'. {suggest(key, known)}")
            if field.name in values:
                raise _fail(child, keys, f"'{key}' is given twice. Keep one.")
            if child.value is not None:
                values[field.name] = self.convert(child, field.type, (*keys, field.encode_name))
        for name, field in fields.items():
            if field.required and field.name not in values:
                raise _fail(node, keys, f"'{name}' is missing.")
        return kind.cls(**values)

    def _either(self, node: Node, kind: inspect.UnionType, keys: Keys, typed_as: str) -> Any:
        if node.value is None and kind.includes_none:
            return None
        failures = []
        for option in kind.types:
            if not isinstance(option, inspect.NoneType):
                try:
                    return self.convert(node, option, keys, typed_as)
                except BadInput as failure:
                    failures.append((option, failure))
        # Text was probably meant as one of the choices, or else as the kind of text allowed.
        if isinstance(node.value, str):
            for meant in (inspect.LiteralType, inspect.Metadata):
                for option, error in failures:
                    if isinstance(option, meant):
                        raise error
        raise failures[0][1]

    def _anything(self, node: Node, keys: Keys) -> Any:
        if isinstance(node.value, dict):
            return {key: self._anything(child, (*keys, key)) for key, child in node.value.items()}
        if isinstance(node.value, list):
            return [self._anything(child, (*keys, str(i))) for i, child in enumerate(node.value)]
        if isinstance(node.value, float) and not math.isfinite(node.value):
            raise _fail(node, keys, "JSON has no infinite or undefined numbers.")
        if not isinstance(node.value, str):
            return self.filter_text(keys, node.text or "", node.value)
        value: Any = _expand(node, node.value, keys)
        reference = ENV_REFERENCE.fullmatch(node.value)
        keeps_type = reference and (node.text or _NUMERAL.fullmatch(reference["default"] or ""))
        if keeps_type and re.fullmatch(r"[\w.-]{1,15}", value):
            # Unquoted or with a number for a default, `top_k: ${K}` means what `top_k: 5` would.
            literal = parse_yaml(value, node.place.file).value
            value = literal if str(literal).lower() == value.lower() else value
        return self.filter_text(keys, node.value, value)

    def _scalar(self, node: Node, kind: inspect.Type, keys: Keys, typed_as: str) -> Any:
        if isinstance(node.value, list):
            raise _fail(node, keys, "expected one value. To try several, list them under `matrix`.")
        if isinstance(node.value, dict | None):
            found = "nothing" if node.value is None else "a section (quote a value that holds ': ')"
            raise _fail(node, keys, f"expected one value, found {found}.")
        typed = node.text or str(node.value)
        text = _expand(node, typed, keys)
        if isinstance(kind, inspect.StrType):
            if typed_as.endswith("path"):
                return self._path(node, text, keys, must_exist=typed_as == "existing_path")
            if kind.pattern and not re.search(kind.pattern, text):
                raise _fail(node, keys, f"expected text that matches {kind.pattern}")
            return self.filter_text(keys, typed, text)
        word = unicodedata.normalize("NFKC", text).strip().lower()
        if isinstance(kind, inspect.LiteralType):
            choices = {str(choice): choice for choice in kind.values}
            if word not in choices:
                raise _fail(node, keys, f"unknown value '{typed}'. {suggest(word, choices)}")
            return choices[word]
        if isinstance(kind, inspect.BoolType):
            if word not in _TRUTH:
                raise _fail(node, keys, f"expected true or false, found '{typed}'.")
            return _TRUTH[word]
        assert isinstance(kind, inspect.IntType | inspect.FloatType), kind
        try:
            return _number(word, kind, typed_as)
        except ValueError as wanted:
            raise _fail(node, keys, f"expected {wanted}, found '{typed}'.") from None

    def _path(self, node: Node, text: str, keys: Keys, *, must_exist: bool) -> str:
        # A path in --set is typed at a shell, which completes from the working folder.
        folders = [self.folder] if node.place.line else [Path.cwd(), self.folder]
        name = os.path.expanduser(text.replace("\\", "/"))
        paths = [os.path.abspath(folder / name) for folder in folders]
        path = next(filter(os.path.exists, paths), paths[0])
        if must_exist and not os.path.exists(path):
            raise _fail(node, keys, f"{path} does not exist. Paths are relative to the scenario.")
        return path


def _expand(node: Node, text: str, keys: Keys) -> str:
    def lookup(reference: re.Match[str]) -> str:
        value = os.environ.get(reference["name"]) or reference["default"]
        if value is None:
            raise _fail(node, keys, f"set the environment variable {reference['name']}.")
        return value

    return expand(text, lookup)


def _number(word: str, kind: inspect.IntType | inspect.FloatType, typed_as: str) -> float:
    """Raises ValueError, saying what was wanted."""
    whole = isinstance(kind, inspect.IntType)
    wanted = _NUMBER_EXAMPLES.get(typed_as, "a whole number" if whole else "a number")
    try:
        if typed_as == "duration" and word and not _DURATION_PART.sub("", word):
            parts = _DURATION_PART.findall(word)
            value = math.fsum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
        elif typed_as == "share" and word.endswith("%"):
            value = float(word[:-1].strip() + "e-2")
        else:
            value = float(word)
    except ValueError:
        raise ValueError(wanted) from None
    if not abs(value) <= 2**53 or (whole and not value.is_integer()):
        raise ValueError(wanted)
    for limit, words, holds in (
        (kind.gt, "above", operator.gt),
        (kind.ge, "at least", operator.ge),
        (kind.lt, "below", operator.lt),
        (kind.le, "at most", operator.le),
    ):
        if limit is not None and not holds(value, limit):
            raise ValueError(f"{wanted} that is {words} {limit}")
    return int(value) if whole else value
