from pathlib import Path
from typing import Annotated

import typer

from bench.cli.output import note
from bench.cli.report import report

app = typer.Typer(help="Have people judge and rate a sample of the answers.", no_args_is_help=True)

Directory = Annotated[Path, typer.Argument(help="A run directory.")]


@app.command()
def export(
    directory: Directory,
    out: Annotated[
        Path | None,
        typer.Option(help="A new .xlsx or .csv file.", show_default="review.xlsx in the run"),
    ] = None,
    size: Annotated[int, typer.Option(min=1, max=10_000, help="How many answers.")] = 50,
) -> None:
    """Write a stratified sample of a run's answers as a sheet to fill in.

    Example: goldbench review export runs/prelaunch --size 100
    """
    from bench.features.review.command import export_review

    sheet = out or directory / "review.xlsx"
    count = export_review(directory, sheet, size)
    print(sheet, flush=True)
    note(
        f"Answers to review: {count}. Fill in verdict (right, wrong or refused) and rating "
        f"(1 to 5), then run: goldbench review import {directory} {sheet}"
    )


@app.command("import")
def import_(
    directory: Directory,
    sheet: Annotated[Path, typer.Argument(help="The filled-in sheet: XLSX, ODS or CSV.")],
) -> None:
    """Take back people's verdicts and ratings, and rebuild the report with them.

    Example: goldbench review import runs/prelaunch runs/prelaunch/review.xlsx
    """
    from bench.features.review.command import import_review
    from bench.text.escape import one_line

    entries, unanswered = import_review(directory, sheet)
    note(f"Rows stored: {len(entries)}.")
    if overruled := [entry.id for entry in entries if entry.overrides]:
        ids = one_line(", ".join(dict.fromkeys(overruled)))
        note(f"People overruled the scorer on: {ids}")
    if unanswered:
        note(
            f"Answers without a verdict: {unanswered}. Until the whole sheet is filled in, its "
            "verdicts override their own replies, and do not correct the rates."
        )
    report(directory)
