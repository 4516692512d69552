from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import AsJson
from bench.errors import BadInput

_ONE = "Add :N or :NAME to take one of its configurations."


def compare(
    base: Annotated[str, typer.Argument(help=f"The run directory from before. {_ONE}")],
    new: Annotated[str, typer.Argument(help=f"The run directory from after. {_ONE}")],
    as_json: AsJson = False,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC=AMOUNT",
            help="How much worse a metric may get: accuracy=5%, 'ttft_ms.p95=20% and 10ms' or "
            "qps=off. Repeat it for more.",
        ),
    ] = None,
    allow_different: Annotated[
        bool,
        typer.Option(
            "--allow-different", help="Go on, with a warning, if the golden sets or scorers differ."
        ),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Also write the comparison's pages to this folder.")
    ] = None,
) -> None:
    """Say what changed between two runs, and whether it is real. Exits 1 on a regression.

    Example: goldbench compare runs/before runs/after --tolerance accuracy=5%
    """
    import msgspec

    from bench.features.compare import command as job
    from bench.features.compare.render import render_comparison
    from bench.scenario.decisions import Tolerances
    from bench.text.language import use_language

    tolerances: Tolerances = {}
    for text in tolerance or ():
        metric, _, amount = text.partition("=")
        if not amount:
            raise BadInput(f"--tolerance {text}: write METRIC=AMOUNT, such as accuracy=5%.")
        tolerances[metric.strip()] = amount
    found = job.compare(base, new, tolerances=tolerances, allow_different=allow_different, out=out)
    with use_language(job.language_of(new)):
        print(msgspec.json.encode(found).decode() if as_json else render_comparison(found))
    raise typer.Exit(found.exit_code)
