"""A capacity search's part of the report: its opening, tables and charts."""

from collections.abc import Iterator

from bench.features.capacity.outcome import QUEUE
from bench.report import geometry
from bench.report.cells import metric_column, named, words
from bench.report.charts.across import slo_limits
from bench.report.format import DASH, figure, number, quantity, rough_percent
from bench.report.geometry import Chart, Point, Series, panel, stacked
from bench.report.messages import DECISIVE, warning_remarks
from bench.report.model import VERDICT_TONES, Cell, Column, Opening, Row, Table, Topic
from bench.report.names import (
    labels,
    listed,
    metric_title,
    sentences,
    slo_label,
    spelled_out,
    stored,
)
from bench.report.opening import MOST_SENTENCES, speed_and_quality, too_close_advice
from bench.report.page import MOST_CLOSE_UPS
from bench.report.tested import conditions
from bench.store.summary import (
    CapacityResult,
    CapacityTrial,
    ConfigurationSummary,
    ReplicaPlan,
    Summary,
)
from bench.text.escape import one_line
from bench.text.language import N_, _, ngettext

_TRIAL_METRICS = ("qps", "latency_ms.p95", "error_rate", "accuracy")
_PERIODS = {
    "hour": N_("{price} an hour"),
    "day": N_("{price} a day"),
    "week": N_("{price} a week"),
    "month": N_("{price} a month"),
    "year": N_("{price} a year"),
}


def capacity_topics(summary: Summary) -> list[Topic]:
    """Nothing for a run that was no search."""
    if not summary.capacity:
        return []
    names = labels(summary.configurations)
    searches = _searches(summary)
    charts = []
    for n, result, c in searches[:MOST_CLOSE_UPS]:
        charts += _chart(result, c, f"#{n} · {names[n]}" if len(names) > 1 else "")
    tables = [
        named(table, names) for table in (_capacities(summary), _trials(summary)) if table.rows
    ]
    note = _("The results below are from the trial at the rate where the search ended.")
    opening = _opening(summary)
    return [Topic(_("Capacity"), "capacity", (), tables, charts, note=note, opening=opening)]


def _searches(summary: Summary) -> list[tuple[int, CapacityResult, ConfigurationSummary]]:
    pairs = zip(summary.capacity, summary.configurations, strict=False)
    return [(n, result, c) for n, (result, c) in enumerate(pairs, 1)]


def _opening(summary: Summary) -> Opening:
    """It speaks for the configuration that decided the verdict: after a pass, the best."""
    searches, names = _searches(summary), labels(summary.configurations)
    deciding = [each for each in searches if each[2].verdict == summary.verdict] or searches
    n, result, c = max(deciding, key=lambda each: each[1].qps or 0)
    headline = _headline(result)
    found = [spelled_out(result.reason, c.slos)]
    if result.qps is not None:
        found.append(speed_and_quality(c))
    if len(searches) > 1:
        headline = sentences(headline, _("That is with {configuration}.", configuration=names[n]))
        others = [each for each in searches if each[0] != n][:MOST_SENTENCES]
        found += [f"#{m} · {names[m]}: {_headline(other)}" for m, other, _c in others]
    cautions = warning_remarks(summary, DECISIVE)
    tone = "warn" if summary.verdict == "pass" and cautions else VERDICT_TONES[summary.verdict]
    tested = [sentences(_search_sentence(summary), conditions(summary))]
    return Opening(summary.verdict, tone, headline, tested, found, _advice(result, c), cautions)


def _search_sentence(summary: Summary) -> str:
    trials = [trial for result in summary.capacity for trial in result.trials]
    if not trials:
        return ""
    return _(
        "The search looked for the highest load that meets every objective. Its trials "
        "({count:,}) sent {requests:,} requests, at {low} to {high} a second.",
        count=len(trials),
        requests=sum(int(trial.metrics.get("requests") or 0) for trial in trials),
        low=number(min(trial.rate for trial in trials)),
        high=number(max(trial.rate for trial in trials)),
    )


def _headline(result: CapacityResult) -> str:
    if result.outcome == "none_holds":
        return _("No load that was tried meets every objective.")
    if result.outcome not in ("found", "ceiling_holds"):
        return _("The search did not establish what the service can take.")
    plan, exact = result.plan, result.outcome == "found"
    if plan and plan.qps_per_replica:
        message = N_(
            "One replica holds {rate} requests a second; a peak of {peak:,g} needs {count:,}."
        )
        if not exact:
            message = N_(
                "One replica holds at least {rate} requests a second; a peak of {peak:,g} needs "
                "at most {count:,}."
            )
        return _(
            message, rate=number(plan.qps_per_replica), peak=plan.peak_qps, count=plan.replicas
        )
    if exact:
        return _("The service holds {rate} requests a second.", rate=number(result.qps or 0))
    return _("The service holds at least {rate} requests a second.", rate=number(result.qps or 0))


def _advice(result: CapacityResult, c: ConfigurationSummary) -> list[str]:
    if result.outcome == "none_holds":
        return [_("Do not launch yet. More replicas will not help until the objectives are met.")]
    if result.qps is None or result.outcome not in ("found", "ceiling_holds"):
        return [_("Do not plan from these figures. Remove the cause, then search again.")]
    parts = []
    if plan := result.plan:
        parts.append(
            ngettext(
                "Run {count:,} replica: that allows {headroom} on top of the peak, and includes "
                "{spares:,} spare.",
                "Run {count:,} replicas: that allows {headroom} on top of the peak, and includes "
                "{spares:,} spare.",
                plan.replicas,
                headroom=rough_percent(plan.headroom),
                spares=plan.spares,
            )
        )
        parts += _cost_sentences(plan)
    else:
        parts.append(_("Keep the load under {rate} requests a second.", rate=number(result.qps)))
        if not result.plan_note:
            parts.append(_("Add `--peak-qps` to learn how many replicas a peak needs."))
    return [sentences(*parts, too_close_advice(c.slos))]


def _price(amount: float | None, plan: ReplicaPlan) -> str:
    """Of replicas, with the currency and the period that were stated."""
    if amount is None:
        return DASH
    text = f"{amount:,.2f} {one_line(plan.currency or '', 20)}".strip()
    return _(_PERIODS[plan.price_period], price=text) if plan.price_period else text


def _right_replies_price(plan: ReplicaPlan) -> str:
    if plan.cost_per_1k_right is None:
        return DASH
    return f"{number(plan.cost_per_1k_right)} {one_line(plan.currency or '', 20)}".strip()


def _cost_sentences(plan: ReplicaPlan) -> Iterator[str]:
    if plan.cost is not None:
        yield _("At the stated price, they cost {price}.", price=_price(plan.cost, plan))
    if plan.cost_per_1k_right is not None:
        yield _("At the peak, 1,000 right replies cost {price}.", price=_right_replies_price(plan))
    if plan.replicas_without_cache is not None:
        yield _("Without the cache it would take {count:,}.", count=plan.replicas_without_cache)
    if plan.cache_saving and plan.cache_saving > 0:
        yield _("So the cache saves {price}.", price=_price(plan.cache_saving, plan))


def _causes(texts: list[str], c: ConfigurationSummary) -> str:
    """What a trial broke, in words."""
    slos = {slo.slo: slo for slo in c.slos}
    return listed([slo_label(slos[text]) if text in slos else stored(text) for text in texts])


def _capacities(summary: Summary) -> Table:
    """A column that no search has a value for is left out."""
    lines: dict[int, dict[str, str]] = {}
    for n, result, c in _searches(summary):
        # Where the search met no limit of the service's, the figure is only a floor.
        floor = "" if result.outcome == "found" or result.qps is None else "≥ "
        plan = result.plan
        lines[n] = {
            _("Holds, requests a second"): floor + figure("qps", result.qps),
            _("Replicas"): f"{plan.replicas:,}" if plan else DASH,
            _("Cost"): _price(plan.cost, plan) if plan else DASH,
            _("1,000 right replies at the peak"): _right_replies_price(plan) if plan else DASH,
            _("The cache saves"): _price(plan.cache_saving, plan) if plan else DASH,
            metric_title("cache_hit_rate"): figure("cache_hit_rate", result.cache_hit_rate),
            metric_title("repeat_rate"): figure("repeat_rate", result.repeat_rate),
            _("Did not hold at"): figure("qps", result.broken_at),
            _("What broke there"): _causes(result.broken, c) or DASH,
        }
    shown = [label for label in lines[1] if any(line[label] != DASH for line in lines.values())]
    notes = dict.fromkeys(stored(r.plan_note) for r in summary.capacity if r.plan_note)
    return Table(
        "",
        [Column(label, words=label == _("What broke there")) for label in shown],
        [
            Row(n, tuple(words(line[label]) for label in shown))
            for n, line in lines.items()
            if shown
        ],
        list(notes),
    )


def _outcome(trial: CapacityTrial, c: ConfigurationSummary) -> str:
    if trial.held:
        return _("held (longer trial)") if trial.confirming else _("held")
    return _("not held: {causes}", causes=_causes(trial.limited_by, c))


def _trials(summary: Summary) -> Table:
    trials = [trial for result in summary.capacity for trial in result.trials]
    metrics = [m for m in _TRIAL_METRICS if any(t.metrics.get(m) is not None for t in trials)]
    rows = []
    for n, result, c in _searches(summary):
        for order, trial in enumerate(result.trials, 1):
            figures = (Cell(figure(metric, trial.metrics.get(metric))) for metric in metrics)
            outcome = words(_outcome(trial, c), tone="good" if trial.held else "bad")
            rows.append(Row(n, (Cell(str(order)), Cell(number(trial.rate)), *figures, outcome)))
    columns = [Column(_("Trial")), Column(_("Requests a second")), *map(metric_column, metrics)]
    return Table(_("Trials, in order"), [*columns, Column(_("Outcome"), words=True)], rows)


def _chart(result: CapacityResult, c: ConfigurationSummary, who: str) -> list[Chart]:
    if not result.trials:
        return []
    broken = [slo.metric for slo in c.slos if slo.slo in result.broken]
    x_axis = geometry.axis("qps", _("requests a second"), [t.rate for t in result.trials])

    def series(metric: str, held: bool) -> Series:
        points = [
            Point(
                trial.rate,
                trial.metrics.get(metric),
                mark="cross" if not held else "ring" if trial.confirming else "dot",
                tip=f"{quantity('qps', trial.rate)}: "
                f"{quantity(metric, trial.metrics.get(metric))}; {_outcome(trial, c)}",
            )
            for trial in result.trials
            if trial.held == held
        ]
        name, tone = (_("held"), "good") if held else (_("not held"), "bad")
        return Series(name, tone, points, joined=False)

    found = (result.qps, quantity("qps", result.qps)) if result.qps else None
    panels = [
        panel(
            x_axis,
            metric,
            metric_title(metric),
            [series(metric, True), series(metric, False)],
            slo_limits({0: c}, metric),
            found,
        )
        for metric in dict.fromkeys([*broken[:2], "latency_ms.p95", "qps"])
    ]
    caption = _("Each mark is a trial. A ring is a longer trial that held.")
    if any(QUEUE in trial.limited_by for trial in result.trials):
        queue = _(
            "A trial whose queue keeps growing does not hold, even if it is under the limits."
        )
        caption = sentences(caption, queue)
    return stacked(f"{_('Capacity search')} {who}".strip(), caption, panels)
