"""The scenario's JSON Schema, for editors: what people may type, not what it is read into."""

import json
import re
from collections.abc import Iterator
from functools import cache
from inspect import getsource
from typing import Any

from msgspec import inspect

from bench.scenario.schema import OTHER_SPELLINGS, SHORT_FORMS, Scenario
from bench.scenario.target import PARAMS_TYPES
from bench.scenario.types import Section

Schema = dict[str, Any]

MATRIX = "Dotted keys and their values: one configuration for each combination."
_NUMBER = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_AS_TEXT = {
    "truth": "^(true|false|yes|no|on|off)$",
    "number": rf"^\s*{_NUMBER}\s*$",
    "share": rf"^\s*{_NUMBER}\s*%?\s*$",
    "duration": rf"^\s*({_NUMBER}\s*|({_NUMBER}\s*(ms|sec|s|min|m|h|MS|S|M|H)\s*)+)$",
}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_VARIABLE = {"$ref": "#/definitions/variable"}
_NULL = {"type": "null"}  # a key with nothing after it keeps its default
_FIELD = re.compile(r"^(?P<above>(?: {4}#: .*\n)*) {4}(?P<name>\w+): (?P<rest>.*)", re.MULTILINE)


def schema_text() -> str:
    return _laid_out(_Builder().scenario(), "") + "\n"


@cache
def descriptions(section: type) -> dict[str, str]:
    """Each field's `#:` comment, by the field's name."""
    found = {}
    for owner in reversed(section.__mro__):
        if issubclass(owner, Section):
            for field in _FIELD.finditer(getsource(owner)):
                comments = re.findall("#: (.*)", field["above"] + field["rest"])
                found[field["name"]] = " ".join(comments)
    return found


def _laid_out(value: Any, indent: str) -> str:
    """A line for each key of a scenario, so that a change to one is a small difference."""
    if not isinstance(value, dict) or "anyOf" in value or len(json.dumps(value)) < 100:
        return json.dumps(value)
    inner = indent + "  "
    lines = [f"{inner}{json.dumps(key)}: {_laid_out(each, inner)}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


class _Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {
            "variable": {"type": "string", "pattern": r"\$\{[A-Za-z_]\w*(:-[^{}]*)?\}"},
            **{name: {"type": "string", "pattern": form} for name, form in _AS_TEXT.items()},
        }

    def scenario(self) -> Schema:
        kind = inspect.type_info(Scenario)
        assert isinstance(kind, inspect.StructType)
        root = self._section(kind)
        fields = {key: field for key, _, field in dotted_keys(kind)}
        for key, inner in SHORT_FORMS.items():
            full, short = root["properties"][key], self.typed(fields[f"{key}.{inner}"].type)
            description = full.pop("description")
            root["properties"][key] = _either(full, short) | {"description": description}
        for other, usual in OTHER_SPELLINGS.items():
            root["properties"][other] = root["properties"][usual]
        root["properties"]["matrix"] = _either(self._matrix(kind), _NULL) | {"description": MATRIX}
        target = self.definitions["TargetSettings"]
        target["allOf"] = [
            {
                "if": {"properties": {"kind": {"const": name}}, "required": ["kind"]},
                "then": {
                    "properties": {"params": _either(self.typed(inspect.type_info(params)), _NULL)}
                },
            }
            for name, params in PARAMS_TYPES.items()
        ]
        # A matrix may supply any of these.
        needed = {
            "required": root.pop("required"),
            "properties": {"target": {"required": target.pop("required")}},
        }
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "goldbench scenario",
            **{key: value for key, value in root.items() if key != "description"},
            "if": {"not": {"required": ["matrix"]}},
            "then": needed,
            "definitions": self.definitions,
        }

    def typed(self, kind: inspect.Type, typed_as: str = "") -> Schema:
        match kind:
            case inspect.Metadata():
                return self.typed(kind.type, (kind.extra or {}).get("typed_as", ""))
            case inspect.UnionType():
                return _either(*(self.typed(option, typed_as) for option in kind.types))
            case inspect.StructType():
                self.definitions.setdefault(kind.cls.__name__, self._section(kind))
                return {"$ref": f"#/definitions/{kind.cls.__name__}"}
            case inspect.DictType():
                return {"type": "object", "additionalProperties": self.typed(kind.value_type)}
            case inspect.VarTupleType():
                return _one_or_more(self.typed(kind.item_type))
        return _scalar(kind, typed_as)

    def _section(self, kind: inspect.StructType) -> Schema:
        properties = {}
        for field in kind.fields:
            typed = self.typed(field.type)
            typed = typed if field.required else _either(typed, _NULL)
            notes: Schema = {"description": descriptions(kind.cls)[field.name]}
            if isinstance(field.default, str | int | float):
                notes["default"] = field.default
            properties[field.encode_name] = typed | notes
        section = {"type": "object", "properties": properties, "additionalProperties": False}
        if required := [field.encode_name for field in kind.fields if field.required]:
            section["required"] = required
        if kind.cls.__doc__:
            section["description"] = kind.cls.__doc__.splitlines()[0]
        return section

    def _matrix(self, scenario: inspect.StructType) -> Schema:
        keys = list(dotted_keys(scenario))
        for params in PARAMS_TYPES.values():
            keys += dotted_keys(inspect.type_info(params), "target.params.")
        axes, open_ended = {}, []
        for key, owner, field in keys:
            section = "#" if owner is Scenario else f"#/definitions/{owner.__name__}"
            value: Schema = {"$ref": f"{section}/properties/{field.encode_name}"}
            options = _options(field.type)
            if any(isinstance(o, inspect.StructType | inspect.DictType) for o in options):
                value = _either(value, {"type": "object"})  # `load: {rate: [1, 2]}`
            axes[key] = _one_or_more(value) | {"description": descriptions(owner)[field.name]}
            free = inspect.DictType | inspect.AnyType | inspect.VarTupleType
            if any(isinstance(option, free) for option in options):
                open_ended.append(re.escape(key))
        row = {"$ref": "#/definitions/matrix"}
        include = _one_or_more(row) | {"description": "Each row adds one more configuration."}
        self.definitions["matrix"] = {
            "description": MATRIX,
            "type": "object",
            "properties": axes | {"include": include},
            "patternProperties": {rf"^({'|'.join(open_ended)})\.": {}},
            "additionalProperties": False,
        }
        return row


def _scalar(kind: inspect.Type, typed_as: str) -> Schema:
    match kind:
        case inspect.AnyType():
            return {}
        case inspect.NoneType():
            return _NULL
        case inspect.StrType():
            return {"type": ["string", "number", "boolean"]}  # `model: 007` stays text
        case inspect.LiteralType():
            return _either({"enum": list(kind.values)}, _VARIABLE)
        case inspect.BoolType():
            return _either({"type": "boolean"}, {"$ref": "#/definitions/truth"}, _VARIABLE)
    assert isinstance(kind, inspect.IntType | inspect.FloatType), kind
    number: Schema = {"type": "integer" if isinstance(kind, inspect.IntType) else "number"}
    for ours, name in _BOUNDS.items():
        if (limit := getattr(kind, ours)) is not None:
            number[name] = limit
    return _either(number, {"$ref": f"#/definitions/{typed_as or 'number'}"}, _VARIABLE)


def _either(*choices: Schema) -> Schema:
    flat = [each for choice in choices for each in choice.get("anyOf", [choice])]
    distinct = [each for place, each in enumerate(flat) if each not in flat[:place]]
    return {} if {} in distinct else {"anyOf": distinct}


def _one_or_more(value: Schema) -> Schema:
    return _either(value, {"type": "array", "items": value})


def _options(kind: inspect.Type) -> tuple[inspect.Type, ...]:
    return kind.types if isinstance(kind, inspect.UnionType) else (kind,)


def dotted_keys(kind: inspect.Type, prefix: str = "") -> Iterator[tuple[str, type, inspect.Field]]:
    """Every key at any depth, with the section that has it."""
    for option in _options(kind):
        if isinstance(option, inspect.StructType):
            for field in option.fields:
                yield prefix + field.encode_name, option.cls, field
                yield from dotted_keys(field.type, f"{prefix}{field.encode_name}.")
