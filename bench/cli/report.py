from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli.output import note

if TYPE_CHECKING:
    from bench.store.summary import Summary


def report(directory: Annotated[Path, typer.Argument(help="A run directory.")]) -> None:
    """Rescore a run and redraw its report from the records.

    Example: goldbench report runs/prelaunch-20260301-093000
    """
    from bench.features.rebuild import rebuild
    from bench.store.directory import RunDirectory

    summary = rebuild(RunDirectory(directory))
    show(summary, directory)
    # 4 and 130 tell how the run ended. This command itself ended well, on an invalid run.
    raise typer.Exit(min(summary.exit_code, 3))


def show(summary: "Summary", directory: Path) -> None:
    from bench.report.terminal import render

    print(render(summary), flush=True)
    note(f"Report: {directory / 'report.html'}")
