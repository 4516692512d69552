from collections import Counter

import numpy as np
import pytest

from bench.analysis.builder import TableBuilder
from bench.analysis.compare.metrics import Side
from bench.analysis.figures import Measurer
from bench.analysis.scored import Scored
from bench.analysis.summary import ConfigurationSummary
from bench.golden.item import Item
from bench.records.record import Record
from bench.records.reply import Reply
from bench.records.trial import Span, Trial
from bench.scenario.schema import Golden, Scenario
from bench.scenario.target import TargetSettings
from bench.scoring.score import Score

SCENARIO = Scenario(Golden("golden.jsonl"), TargetSettings(kind="demo"))


@pytest.fixture(scope="session")
def simulated_run():
    """One user's run, measured by the product. Every fifth question must be refused."""

    def run(right, ms=100.0, *, ttft=0.5, failed=False, asks=1, questions=None):
        items = [
            Item(id=f"q{n}", query=f"Q{n}?", expected_answer=("a",) if n % 5 else None)
            for n in range(questions or len(right))
        ]
        count = len(right) * asks
        seconds, firsts, errors = (np.broadcast_to(v, count).tolist() for v in (ms, ttft, failed))
        rows, clock = [], 0.0
        for n in range(count):
            item, error = items[n % len(right)], "timeout" if errors[n] else None
            correct, took = bool(right[n % len(right)]) and not error, seconds[n] / 1000
            reply = Reply(
                sent=clock, first_text=clock + took * firsts[n], end=clock + took, error=error
            )
            clock += took
            refused = bool(error) or (item.must_refuse and correct)
            score = Score(refused=refused, correct=correct, reason="")
            rows.append(
                Scored(Record(phase="load", item=item.id, user=0, reply=reply), item, score)
            )
        builder = TableBuilder(items, count, first_asked={})
        builder.add(rows)
        spans = [Span(start=0, end=clock)]
        builder.end_trial(
            Trial(number=1, configuration=0, spans=spans, ending="done"), Counter(), SCENARIO.load
        )
        table = builder.finish()
        summary = ConfigurationSummary(
            name="simulated", settings={}, verdict="pass", complete=True, streamed=True
        )
        Measurer(summary).speed(table, SCENARIO)
        Measurer(summary).quality(table)
        return Side(summary, SCENARIO, table, {})

    return run
