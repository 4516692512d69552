import sys
from typing import Annotated

import typer

from bench.cli.options import DEFAULT_SCENARIO, DryRun, Out, Overrides, ScenarioPath


def capacity(
    scenario: ScenarioPath = DEFAULT_SCENARIO,
    out: Out = None,
    overrides: Overrides = None,
    dry_run: DryRun = False,
    peak_qps: Annotated[
        float | None, typer.Option(metavar="N", help="Also plan the replicas for this peak.")
    ] = None,
    headroom: Annotated[
        str | None, typer.Option(metavar="SHARE", help="On top of the peak. Default: 30%.")
    ] = None,
    spares: Annotated[
        int | None, typer.Option(metavar="N", help="Replicas beyond those needed. Default: 1.")
    ] = None,
    replica_price: Annotated[
        float | None,
        typer.Option(metavar="PRICE", help="Of one replica, for `capacity.price_period`."),
    ] = None,
) -> None:
    """Find the highest rate that holds every SLO, and the replicas that a peak needs.

    Example: goldbench capacity scenarios/capacity.yaml --peak-qps 500 --replica-price 120
    """
    from bench.cli.report import show
    from bench.features.capacity.command import announce_search, search_plan
    from bench.load.eventloop import run_async
    from bench.report.live import LiveView
    from bench.runner.plan import make_plan

    # As settings they are stored with the run, so `report` gives the same plan.
    given = {
        "peak_qps": peak_qps,
        "headroom": headroom,
        "spares": spares,
        "replica_price": replica_price,
    }
    settings = [f"capacity.{key}={value}" for key, value in given.items() if value is not None]
    plan = make_plan(scenario, [*(overrides or ()), *settings])
    with LiveView(sys.stdout if dry_run else sys.stderr) as view:
        if dry_run:
            announce_search(plan, view, out=out)
            return
        result = run_async(search_plan(plan, view, out=out))
    show(result.summary, result.path)
    raise typer.Exit(result.summary.exit_code)
