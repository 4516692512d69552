"""Sends one shard of the load. It is the same code in this process, another, or on Dask."""

import asyncio

from bench.load.closed_loop import ClosedLoop
from bench.load.eventloop import sleep_until
from bench.load.open_loop import OpenLoop
from bench.load.plan import TrialPlan
from bench.load.profile import LoadStep, Shard
from bench.load.sampler import QuestionSampler
from bench.load.sender import Sender
from bench.scenario.auth import Token


class Worker:
    lead_time = 0.0

    def __init__(self, plan: TrialPlan, shard: Shard, sender: Sender) -> None:
        self._plan, self._shard, self._sender = plan, shard, sender
        self._sampler = QuestionSampler(plan)
        for question in self._sampler.questions:
            sender.target.prepare(question)

    def use_token(self, token: Token) -> None:
        if own := self._plan.configuration.token:
            own.value = token.value

    async def run(self, step: LoadStep) -> None:
        """Returns when every reply is in. Cancelling it abandons those in flight."""
        self._sender.prompts = step.prompts
        loop_type = OpenLoop if step.profile.open else ClosedLoop
        loop = loop_type(self._plan, step, self._shard, self._sampler, self._sender)
        watch = asyncio.create_task(self._monitor_counted_load(step))
        try:
            async with self._sender.sending(self._shard.of_budget(step.budget)):
                await loop.run()
        finally:
            watch.cancel()

    async def _monitor_counted_load(self, step: LoadStep) -> None:
        await sleep_until(self._sender.recorder.origin + step.start + step.profile.bounds[0])
        if step.profile.segments and self._sender.closed_at is None:
            self._sender.monitor.start()
