"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
