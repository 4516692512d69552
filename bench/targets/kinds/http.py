"""Any HTTP service. The scenario describes its request and its reply."""

from bench.scenario.target import (
    EventSelectors,
    ReplySelectors,
    TargetSettings,
)
from bench.targets.kinds import openai
from bench.targets.service import Service

SERVICE = Service(
    defaults=TargetSettings(
        kind="http",
        reply=ReplySelectors(error="error"),
        events=EventSelectors(error="data.error"),
    ),
    generic=True,
    stop_reasons=openai.STOP_REASONS,
)
