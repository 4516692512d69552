"""The `goldbench` program."""

import io
import sys
import traceback
from typing import Annotated

import typer

from bench.cli import (
    capacity,
    compare,
    demo,
    golden,
    init,
    probe,
    report,
    review,
    run,
    schema,
    score,
    serve,
)
from bench.cli.output import note
from bench.errors import GoldbenchError

app = typer.Typer(
    help="Is your RAG or LLM service still fast and still right under load?\n\n"
    "Example: goldbench init && goldbench run",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for command in (
    init.init,
    probe.probe,
    run.run,
    report.report,
    compare.compare,
    capacity.capacity,
    score.score,
    demo.demo,
    serve.serve,
    schema.schema,
):
    app.command()(command)
app.add_typer(golden.app, name="golden")
app.add_typer(review.app, name="review")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("goldbench", version("goldbench"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may not have Chinese
    try:
        app(prog_name="goldbench")
    except GoldbenchError as error:
        note("\n".join([f"error: {error}", *getattr(error, "__notes__", ())]))
        sys.exit(error.exit_code)
    except Exception:
        traceback.print_exc()
        note("error: a fault in goldbench itself. Any records so far are kept.")
        sys.exit(GoldbenchError.exit_code)
