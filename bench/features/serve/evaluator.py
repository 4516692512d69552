"""Asks a scenario's service each question once, on request, within one budget."""

import asyncio
from typing import Any

from msgspec.structs import replace

from bench.errors import BadInput, GoldbenchError, TargetUnavailable
from bench.features.score_file import Scores, score_replies
from bench.golden.item import Item
from bench.golden.read import GoldenSet, parse_golden
from bench.load.budget import BudgetLeft
from bench.load.plan import plan_trial
from bench.load.state import TrialSink
from bench.load.trial import run_trial
from bench.results.slo import hallucination_limit
from bench.runner.plan import Plan
from bench.scenario.load import Cache, Load
from bench.scenario.schema import Configuration
from bench.scoring.factory import make_scorer
from bench.store.record import Record
from bench.store.reply import OUR_FAULTS, now
from bench.store.summary import Notice
from bench.store.trial import Trial
from bench.store.writer import expected_texts, masked_records
from bench.targets.request import RequestBuilder, split_url
from bench.targets.session_checks import names_in_steps
from bench.targets.templates import names_in

MAX_ITEMS = 1000
MAX_QUERY = 10_000  # characters


class BudgetSpent(GoldbenchError):
    pass


class Evaluator:
    def __init__(self, plan: Plan, started: Configuration) -> None:
        self._planned, scenario = plan.configurations[0], started.scenario
        self._configuration = _one_pass(started)
        self.mask = plan.mask
        self._scorer = make_scorer(
            scenario.scoring,
            started.folder,
            retrieval_only=self._planned.capabilities.retrieval_only,
        )
        self._budget = BudgetLeft.of(scenario.budget)
        self.interrupt = asyncio.Event()

    def _golden(self, rows: list[Any] | None) -> GoldenSet:
        """A caller chooses the questions, and nothing else about the requests that carry them."""
        if rows is None:
            return GoldenSet(self._planned.items, {}, [])
        if len(rows) > MAX_ITEMS:
            raise BadInput(f"{len(rows):,} items are over the limit of {MAX_ITEMS:,}.")
        builder = RequestBuilder(self._configuration.scenario)
        request = builder.template(self._configuration.scenario.stream, bypass=True)
        steering = (request.names() | names_in_steps(builder.target.session)) - builder.known_names
        if "query" in names_in(split_url(request.url)[1]):
            steering |= {"query"}  # in the path, a query such as `..` would change the route
        if steering:
            raise BadInput(
                f"this scenario's requests use {{{{{min(steering)}}}}} where an item could steer "
                "them, so it evaluates only its own golden set. Leave out `items`."
            )
        golden = parse_golden(rows)
        if any(len(item.query) > MAX_QUERY for item in golden.items):
            raise BadInput(f"a query is over the limit of {MAX_QUERY:,} characters.")
        # An extra field could stand in for a setting of the same name, such as `model`.
        return replace(golden, items=[replace(item, extra={}) for item in golden.items])

    async def evaluate(self, rows: list[Any] | None) -> Scores:
        golden = self._golden(rows)
        items = golden.items
        records = await self._ask(items)
        failed = [record.reply for record in records if record.reply.error]
        if ours := [reply for reply in failed if reply.error in OUR_FAULTS]:
            raise GoldbenchError(f"a request could not be sent: {ours[0].detail}")
        cause = f"{failed[0].error}: {failed[0].detail}" if failed else ""
        if len(failed) == len(records):
            raise TargetUnavailable(f"no request succeeded. The first: {cause}")
        limit = hallucination_limit(self._configuration.scenario)
        scores = await asyncio.to_thread(score_replies, items, records, self._scorer, limit)
        scores.warnings.extend(Notice("items", note) for note in golden.notes)
        if failed:
            count = f"{len(failed):,} of {len(records):,} requests failed, and count as refusals"
            scores.warnings.append(Notice("errors", f"{count}. The first: {cause}"))
        scores.figures.metrics |= {
            "requests": len(records),
            "errors": len(failed),
            "error_rate": len(failed) / len(records),
        }
        for result in scores.items:
            result.answer, result.reason = self.mask(result.answer), self.mask(result.reason)
        return scores

    async def _ask(self, items: list[Item]) -> list[Record]:
        """One record for each item, in their order."""
        if len(items) > self._budget.requests:
            raise BudgetSpent(
                f"this needs {len(items):,} requests, and {self._budget.requests:,} are left of "
                "`budget.requests`. A restart of the server renews it."
            )
        if self._budget.cost <= 0:
            raise BudgetSpent("`budget.cost` is spent. A restart of the server renews it.")
        trial, lines = Trial(number=1, configuration=0), bytearray()
        sink = TrialSink(
            origin=now(),
            write=lines.extend,
            save=lambda _: None,
            show=lambda _: None,
            interrupt=self.interrupt,
            budget=self._budget,
        )
        plan = plan_trial(self._configuration, items, self._planned.capabilities)
        try:
            await run_trial(plan, trial, sink)
        finally:
            self._budget = self._budget.after(trial.sent, trial.cost)
        if trial.ending != "done":
            fault = BudgetSpent if trial.ending == "budget" else TargetUnavailable
            raise fault(trial.message or f"the evaluation ended early: {trial.ending}.")
        expected = expected_texts(items, self._configuration.scenario.scoring.refusal_markers)
        records = masked_records(lines, self.mask, expected)  # before a judge can see them
        order = {item.id: place for place, item in enumerate(items)}
        return sorted(records, key=lambda record: order[record.item or ""])


def _one_pass(configuration: Configuration) -> Configuration:
    """No faster than the scenario's load, and with nothing that changes the service."""
    scenario, load = configuration.scenario, configuration.scenario.load
    scenario = replace(
        scenario,
        load=Load(concurrency=load.concurrency, max_rate=load.max_rate or load.rate, passes=1),
        cache=Cache(mode=scenario.cache.mode) if scenario.cache.rules.bypasses_all else Cache(),
        reference=False,
        isolation=None,
        ann=None,
    )
    return replace(configuration, scenario=scenario)
