from typing import Annotated

import typer

from bench.cli.options import DEFAULT_SCENARIO, Overrides, ScenarioPath
from bench.errors import TargetUnavailable


def probe(
    scenario: ScenarioPath = DEFAULT_SCENARIO,
    query: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The question. Default: one from the golden set."),
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Ask one question, streamed and not, and show what was sent and read.

    Where a selector finds nothing, it shows the reply's shape and lines to paste.

    Example: goldbench probe --query "How long is the warranty?"
    """
    from bench.features.onboarding.probe.command import probe_scenario
    from bench.features.onboarding.probe.render import render_probe
    from bench.load.eventloop import run_async

    result = run_async(probe_scenario(scenario, overrides or (), query))
    print(render_probe(result))
    raise typer.Exit(0 if result.ready else TargetUnavailable.exit_code)
