from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import AsJson
from bench.cli.output import note
from bench.errors import BadInput


def trend(
    paths: Annotated[list[Path], typer.Argument(help="Run directories, or folders of them.")],
    as_json: AsJson = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder for trend.html. Default: this one, or none with --json."
        ),
    ] = None,
) -> None:
    """Show speed and quality over many runs, and where each lasting change began.

    Example: goldbench trend runs/
    """
    import msgspec

    from bench.features.trend.command import find_trend
    from bench.features.trend.history import read_history
    from bench.features.trend.render import render_page, render_trend
    from bench.features.trend.tracks import follow
    from bench.files.replace import replace_file
    from bench.text.language import _, use_language

    runs, left_out = read_history(paths)
    tracks = follow(runs)
    found = find_trend(runs, tracks, left_out)
    page = (out or Path()) / "trend.html"
    with use_language(runs[-1].scenario.language):
        print(msgspec.json.encode(found).decode() if as_json else render_trend(found, tracks))
        if as_json and not out:
            return
        try:
            page.parent.mkdir(parents=True, exist_ok=True)
            replace_file(page, render_page(found, tracks))
        except OSError as error:
            raise BadInput(f"cannot be written: {error.strerror}. Use --out.", page) from None
        note("\n" + _("Report: {path}", path=page))
