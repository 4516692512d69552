import asyncio
from dataclasses import dataclass, field

import msgspec
import pytest

from bench.golden.item import Item
from bench.load.budget import BudgetLeft
from bench.load.plan import plan_trial
from bench.load.state import TrialSink
from bench.load.trial import run_trial
from bench.scenario.schema import Configuration, Scenario
from bench.store.record import Record
from bench.store.reply import Reply, now
from bench.store.trial import Trial
from bench.targets.target import Capabilities


class Service:
    """A target with an exact cache, which keeps a log of its own."""

    sessions = None

    def __init__(self, delay=0.0, slots=100_000, reply=lambda number: {}):
        self.delay = delay if callable(delay) else lambda number: delay
        self.slots, self.reply = asyncio.Semaphore(slots), reply
        self.asked, self.prepared, self.cache = [], set(), set()
        self.busy = self.peak = self.resets = 0

    def prepare(self, question):
        self.prepared.add(id(question))

    async def reset(self):
        assert self.busy == 0
        self.resets += 1
        self.cache.clear()

    async def ask(self, question):
        assert id(question) in self.prepared
        sent, number = now(), len(self.asked)
        self.asked.append(question)
        hit = question.text in self.cache and not question.bypass
        self.cache.add(question.text)  # as a proxy does with no-cache
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        if delay := self.delay(number):
            async with self.slots:
                await asyncio.sleep(delay)
        self.busy -= 1
        end = now()
        return Reply(sent=sent, first_text=end, end=end, cache_hit=hit, **self.reply(number))


@dataclass
class Outcome:
    trial: Trial
    records: list = field(default_factory=list)
    saved: list = field(default_factory=list)
    shown: list = field(default_factory=list)
    interrupt: asyncio.Event = field(default_factory=asyncio.Event)

    def phase(self, name):
        found = [record for record in self.records if record.phase == name]
        return sorted(found, key=lambda record: record.due or record.reply.sent)

    @property
    def load(self):
        return self.phase("load")


def _prepare(items=10, able=("bypass", "reset"), settings=None, **scenario):
    if isinstance(items, int):
        items = [Item(id=f"q{n}", query=f"问题 {n}") for n in range(items)]
    scenario = {"golden": {"path": "unused"}, "target": {"kind": "http"}} | scenario
    configuration = Configuration("test", settings or {}, msgspec.convert(scenario, Scenario), ".")
    capabilities = Capabilities(streamed=True, unstreamed=True, **dict.fromkeys(able, True))
    return configuration, items, capabilities


@pytest.fixture
def service():
    return Service


@pytest.fixture
def plan():
    return lambda **scenario: plan_trial(*_prepare(**scenario))


@pytest.fixture
def run():
    """Runs a trial. `each(outcome)` is called after every write."""

    async def run(double=None, *, budget=None, must_hold=(), repeat=0, each=None, **scenario):
        outcome = Outcome(Trial(number=0, configuration=0, repeat=repeat))

        def write(lines):
            records = msgspec.json.Decoder(Record).decode_lines(lines)
            assert all(r.span < outcome.saved[-1] for r in records if r.phase == "load")
            outcome.records += records
            if each:
                each(outcome)

        sink = TrialSink(
            origin=now(),
            write=write,
            save=lambda trial: outcome.saved.append(len(trial.spans)),
            show=outcome.shown.append,
            interrupt=outcome.interrupt,
            budget=BudgetLeft(**budget or {}),
            must_hold=must_hold,
        )
        await run_trial(plan_trial(*_prepare(**scenario)), outcome.trial, sink, double)
        return outcome

    return run
