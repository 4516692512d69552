"""Writes the reference pages that follow from the code. `make docs` runs it."""

import inspect
from pathlib import Path

import typer

from bench.cli.app import app
from bench.scenario.json_schema import schema_text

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


def pages():
    """Each generated file's name and text."""
    return {
        "commands.md": command_reference(),
        "scenario.schema.json": schema_text(),
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
