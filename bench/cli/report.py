from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli.output import note

if TYPE_CHECKING:
    from bench.store.summary import Summary


def report(
    directory: Annotated[Path, typer.Argument(help="A run directory.")],
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change scoring, golden, slo, good, prices, optimise or language, for good. "
            "Repeatable.",
        ),
    ] = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Score again, though the stored scores are current.")
    ] = False,
) -> None:
    """Write a run's report again from its records and scores. No load is sent.

    Example: goldbench report runs/prelaunch-20260301-093000 --set golden=mended.csv
    """
    from bench.features.rebuild import rebuild
    from bench.store.directory import RunDirectory

    summary = rebuild(RunDirectory(directory), overrides or (), rescore=rescore, say=note)
    show(summary, directory)
    # 4 and 130 tell how the run ended. This command itself ended well, on an invalid run.
    raise typer.Exit(min(summary.exit_code, 3))


def show(summary: "Summary", directory: Path) -> None:
    from bench.features.capacity.render import capacity_topics
    from bench.report.terminal import render
    from bench.store.directory import RunDirectory
    from bench.text.language import _, use_language

    with use_language(RunDirectory(directory).manifest.language):
        print(render(summary, capacity_topics(summary)), flush=True)
        note(_("Report: {path}", path=directory / "report.html"))
