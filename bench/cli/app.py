"""The `goldbench` program."""

import errno
import signal
import sys
import traceback
from types import FrameType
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
    trend,
)
from bench.cli.output import note
from bench.cli.streams import protect_streams
from bench.errors import ExitCode, GoldbenchError
from bench.runner.signals import termination_signals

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
    trend.trend,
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


def _as_ctrl_c(number: int, frame: FrameType | None) -> None:
    """Runs whatever now handles Ctrl-C: asyncio's handler lets a teardown finish."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler):
        raise KeyboardInterrupt
    handler(signal.SIGINT, frame)


def _run_command() -> int:
    for number in termination_signals():
        signal.signal(number, _as_ctrl_c)
    try:
        app(prog_name="goldbench")
    except SystemExit as end:
        if end.code == ExitCode.INTERRUPTED:
            note("Interrupted.")
        return int(end.code or 0)
    except GoldbenchError as error:
        note("\n".join([f"error: {error}", *getattr(error, "__notes__", ())]))
        return error.exit_code
    except Exception:
        traceback.print_exc()
        note("error: a fault in goldbench itself. Any records so far are kept.")
        return ExitCode.FAULT
    return ExitCode.PASS


def main() -> None:
    stdout = protect_streams()
    try:
        exit_code = _run_command()
        signal.signal(signal.SIGINT, lambda number, frame: None)  # nothing is left to stop
    except KeyboardInterrupt:
        exit_code = ExitCode.INTERRUPTED
    stdout.flush()
    # A reader that has left wanted no more. A full disk has lost output that was wanted.
    if stdout.failure and stdout.failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        note(f"error: cannot write to standard output: {stdout.failure.strerror}.")
        exit_code = max(exit_code, ExitCode.FAULT)
    sys.exit(exit_code)
