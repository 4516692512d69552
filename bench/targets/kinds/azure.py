"""Azure OpenAI: chat completions with citations, on the v1 route or a deployment's."""

from msgspec.structs import replace

from bench.scenario.target import TargetSettings
from bench.targets.kinds import openai
from bench.targets.request import split_url


def _adjust(target: TargetSettings) -> TargetSettings:
    origin, path, query = split_url(target.url or "")
    if origin and not path.strip("/") and "api-version=" not in query:
        target = replace(target, url=f"{origin}/openai/v1{query}")  # which needs no version
    if "data_sources" in target.params or "data_sources" in str(target.body):
        # On Your Data refuses a request that asks for usage.
        target = replace(target, params={"stream_options": None} | target.params)
    return target


SERVICE = replace(
    openai.SERVICE,
    defaults=replace(
        openai.SERVICE.defaults,
        kind="azure",
        reply=replace(
            openai.REPLY,
            contexts="choices[0].message.context.citations[].content",
            context_ids="choices[0].message.context.citations[].filepath",
        ),
        events=replace(
            openai.EVENTS,
            contexts="data.choices[0].delta.context.citations[].content",
            context_ids="data.choices[0].delta.context.citations[].filepath",
        ),
        strip=r" ?\[doc\d+\]",
    ),
    root="/openai/deployments/{{model}}",
    adjust=_adjust,
)
