"""Arguments that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bench.errors import BadInput

DEFAULT_SCENARIO = Path("goldbench.yaml")

ScenarioPath = Annotated[Path, typer.Argument(help="The scenario file.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run directory. Default: a new one in runs/.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the scenario. Repeatable."),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Check everything and count the requests; send none.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=COLUMN",
        help="A field's column in the golden set, as in query=Frage. Repeatable.",
    ),
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="The spreadsheet's sheet, or the BEIR split.")
]


def column_mapping(options: Sequence[str] | None) -> dict[str, str]:
    pairs = [option.partition("=") for option in options or ()]
    for field, equals, _ in pairs:
        if not equals:
            raise BadInput(f"--column takes FIELD=COLUMN, as in query=Frage, and not {field!r}.")
    return {field.strip(): name.strip() for field, _, name in pairs}
