"""Writes the reference pages that follow from the code. `make docs` runs it."""

import inspect
import json
from pathlib import Path

import typer
from msgspec import inspect as types

from bench.cli.app import app
from bench.metrics.registry import GROUPS
from bench.results.warning_codes import WARNINGS
from bench.scenario.demo import DemoSettings
from bench.scenario.json_schema import MATRIX, descriptions, schema_text
from bench.scenario.schema import Scenario

NOTICE = "<!-- Written by `make docs`. Change the code, not this page. -->"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def page(title, *parts):
    return "\n\n".join([NOTICE, f"# {title}", *parts]) + "\n"


def commands(group, name="goldbench"):
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def parameter_row(parameter):
    if parameter.param_type_name == "argument":
        name = parameter.name.upper()
    else:
        name = ", ".join(parameter.opts + parameter.secondary_opts)
    if parameter.required:
        default = "required"
    elif isinstance(parameter.show_default, str):
        default = parameter.show_default
    else:
        default = f"`{parameter.default}`" if parameter.default else ""
    return [f"`{name}`", parameter.help or "", default]


def command_reference():
    parts = []
    for name, command in commands(typer.main.get_command(app)):
        text, _, example = inspect.cleandoc(command.help).replace("\b\n", "").partition("Example")
        example = example.partition(":")[2].strip()
        parts += [f"## {name}", text.strip(), f"```sh\n{example}\n```"]
        if command.params:
            rows = map(parameter_row, command.params)
            parts.append(table(["argument", "meaning", "default"], rows))
    return page("Commands", *parts)


TYPE_WORDS = {
    types.StrType: "text",
    types.IntType: "whole number",
    types.FloatType: "number",
    types.BoolType: "true or false",
    types.AnyType: "anything",
    types.DictType: "mapping",
}


def type_words(kind):
    match kind:
        case types.Metadata():
            typed_as = (kind.extra or {}).get("typed_as", "")
            return typed_as.removeprefix("existing_") or type_words(kind.type)
        case types.UnionType():
            options = [each for each in kind.types if not isinstance(each, types.NoneType)]
            return " or ".join(map(type_words, options))
        case types.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
        case types.VarTupleType():
            return f"list of {type_words(kind.item_type)}"
        case types.DictType() if isinstance(kind.value_type, types.StructType):
            return f"mapping of names to {type_words(kind.value_type)}"
        case types.StructType():
            return f"[{kind.cls.__name__}](#{kind.cls.__name__.lower()})"
    return TYPE_WORDS[type(kind)]


def sections(kind, key):
    """Each section inside this type, with the dotted key at which it stands."""
    match kind:
        case types.UnionType():
            for option in kind.types:
                yield from sections(option, key)
        case types.VarTupleType():
            yield from sections(kind.item_type, f"{key}[]")
        case types.DictType():
            yield from sections(kind.value_type, f"{key}.NAME")
        case types.StructType():
            yield kind, key
            for field in kind.fields:
                yield from sections(field.type, f"{key}.{field.encode_name}".lstrip("."))


def key_row(section, field):
    default = ""
    if field.required:
        default = "required"
    elif isinstance(field.default, str | int | float | tuple) and field.default not in ("", ()):
        default = f"`{json.dumps(field.default).strip(chr(34))}`"
    meaning = descriptions(section.cls)[field.name]
    return [f"`{field.encode_name}`", type_words(field.type), default, meaning]


def key_reference():
    found = [
        *sections(types.type_info(Scenario), ""),
        *sections(types.type_info(DemoSettings), "target.params"),
    ]
    parts = [
        "Every key of a [scenario](scenario.md). A default duration is in seconds. "
        "`DemoSettings` holds only for `kind: demo`."
    ]
    for cls, section in {section.cls: section for section, _ in found}.items():
        places = ", ".join(f"`{key}`" for each, key in found if each.cls is cls and key)
        rows = [key_row(section, field) for field in section.fields]
        if cls is Scenario:
            rows.append(["`matrix`", "mapping", "", MATRIX])
        where = f"At {places}." if places else "The top of the file."
        parts += [f"## {cls.__name__}", where, table(["key", "value", "default", "meaning"], rows)]
    return page("Scenario keys", *parts)


def metric_row(metric):
    name = f"`{metric.name}`" + (" (a distribution)" if metric.distribution else "")
    notes = [f"Needs `{metric.needs}`."] if metric.needs else []
    if not metric.sliced:
        notes.append("It has no slices.")
    unit = metric.unit.replace("per_s", "a second")
    return [name, " ".join([metric.text, *notes]), unit, metric.better or ""]


def metric_reference():
    parts = ["Every metric. [Metrics](metrics.md) explains names, slices and distributions."]
    for group, metrics in GROUPS.items():
        header = ["metric", "meaning", "unit", "better"]
        parts += [f"## {group}", table(header, map(metric_row, metrics))]
    return page("Metric reference", *parts)


RANK_HEADINGS = {
    "invalid": "No valid measurement",
    "decision": "May change the decision",
    "note": "Good to know",
}


def warning_reference():
    parts = [
        "Each warning in `summary.json` has a `code`, a `message` with this run's figures, and "
        "`invalidates`. One that invalidates makes the verdict `invalid`, and the exit code 3 or "
        "more. In a comparison, a warning about a gate can do so too: see [compare](compare.md)."
    ]
    for rank, heading in RANK_HEADINGS.items():
        rows = [[f"`{c}`", w.meaning, w.remedy] for c, w in WARNINGS.items() if w.rank == rank]
        parts += [f"## {heading}", table(["code", "meaning", "what to do"], rows)]
    return page("Warnings", *parts)


def pages():
    """Each generated file's name and text."""
    return {
        "commands.md": command_reference(),
        "metric-reference.md": metric_reference(),
        "warnings.md": warning_reference(),
        "scenario-keys.md": key_reference(),
        "scenario.schema.json": schema_text(),
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
