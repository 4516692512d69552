import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import DEFAULT_SCENARIO, DryRun, Out, Overrides, ScenarioPath


def run(
    scenario: ScenarioPath = DEFAULT_SCENARIO,
    out: Out = None,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Finish a run that was interrupted.")
    ] = None,
) -> None:
    """Replay the golden set under load; report speed beside quality.

    Example: goldbench run scenarios/prelaunch.yaml --set load.concurrency=16
    """
    from bench.jobs.plan import make_plan
    from bench.jobs.run import announce, run_plan
    from bench.load.loop import run_async
    from bench.report.live import LiveView

    plan = make_plan(scenario, overrides or ())
    with LiveView(sys.stdout if dry_run else sys.stderr) as view:
        if dry_run:
            announce(plan, view, out=out, resume=resume)
            return
        result = run_async(run_plan(plan, view, out=out, resume=resume))

    from bench.cli.report import show

    show(result.summary, result.path)
    raise typer.Exit(result.summary.exit_code)
