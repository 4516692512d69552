"""Lists what users' programs can rely on, as sorted lines of text.

To pin a release, run this from its checkout and save the output in `releases/`:

    python -m tests.contract.surface > tests/contract/releases/COMMIT.txt
"""

import dataclasses
import inspect
import json
import typing

import msgspec
import typer

import bench
from bench.cli.app import app
from bench.scenario.json_schema import schema_text


def command_lines(command=None, name="goldbench"):
    """Each command of `--help`, with its flags, its arguments and their defaults."""
    command = command or typer.main.get_command(app)
    yield f"command {name}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position, argument in enumerate(arguments):
        yield f"command {name} argument {position} {_default(argument)}"
    for option in command.params:
        if option not in arguments:
            for flag in option.opts + option.secondary_opts:
                yield f"command {name} {flag} {_default(option)}"
    for word, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, f"{name} {word}")


def _default(parameter):
    return "required" if parameter.required else f"= {parameter.default}"


def scenario_lines():
    """Each dotted key of the JSON Schema, with the types and the words that it takes."""
    schema = json.loads(schema_text())

    def walk(node, path):
        if "$ref" in node:
            definition = node["$ref"].rpartition("/")[2]
            if definition != "matrix":  # it repeats every key
                yield from walk(schema["definitions"][definition], path)
        for option in node.get("anyOf", ()):
            yield from walk(option, path)
        types = node.get("type", [])
        for name in [types] if isinstance(types, str) else types:
            yield f"scenario {path} is {name}"
        for word in node.get("enum", ()):
            yield f"scenario {path} takes {word}"
        for key, child in node.get("properties", {}).items():
            yield from walk(child, f"{path}.{key}")
        for part in ("items", "additionalProperties"):
            if isinstance(node.get(part), dict):
                yield from walk(node[part], f"{path}[]")

    return walk(schema, "")


def python_lines():
    """Each exported name, with its parameters, or its attributes at any depth."""
    for name in bench.__all__:
        exported = getattr(bench, name)
        yield f"python {name}"
        if inspect.isfunction(exported):
            yield from _parameter_lines(name, exported)
        elif not issubclass(exported, Exception):
            yield from _attribute_lines(name, exported)
    yield from _attribute_lines("Run.records()", typing.get_type_hints(bench.Run.records)["return"])


def _parameter_lines(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else position
        default = "required" if each.default is each.empty else f"= {each.default!r}"
        yield f"python {name}({each.name}) {place} {default}"


def _attribute_lines(path, hint):
    for inner in typing.get_args(hint):
        yield from _attribute_lines(path, inner)
    if not isinstance(hint, type):
        return
    if issubclass(hint, msgspec.Struct) or dataclasses.is_dataclass(hint):
        fields = typing.get_type_hints(hint)
        for name in {*fields, *dir(hint)}:
            if not name.startswith("_"):
                yield f"python {path}.{name}"
                yield from _attribute_lines(f"{path}.{name}", fields.get(name))


def surface():
    return sorted({*command_lines(), *scenario_lines(), *python_lines()})


if __name__ == "__main__":
    print("\n".join(surface()))
