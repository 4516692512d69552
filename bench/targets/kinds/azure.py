"""Azure OpenAI: chat completions with citations, under a deployment's route."""

from msgspec.structs import replace

from bench.targets.kinds import openai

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
)
