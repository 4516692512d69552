"""How many calls a judge or a scorer function may get, said before any load is sent."""

import math
from collections.abc import Iterator, Sequence

from bench.runner.plan import Plan, TrialKey
from bench.scenario.scoring import Scoring


def describe_scoring(plan: Plan, keys: Sequence[TrialKey] | None = None) -> Iterator[str]:
    """A line for each scorer that is called. Without `keys`, the load's size is not known."""
    alike: dict[str, list[int]] = {}
    for number, planned in enumerate(plan.configurations):
        scoring = planned.configuration.scenario.scoring
        if scoring.scorer != "rules" and not planned.setup.retrieval_only:
            alike.setdefault(repr(scoring), []).append(number)
    for numbers in alike.values():
        replies = math.inf
        if keys is not None:
            size = plan.size([key for key in keys if key.configuration in numbers])
            replies = math.inf if size.seconds else size.requests
        scoring = plan.configurations[numbers[0]].configuration.scenario.scoring
        yield f"Scoring: {_describe(scoring, replies)}"


def _describe(scoring: Scoring, replies: float) -> str:
    replies = min(replies, scoring.sample or math.inf)
    judge = scoring.judge if scoring.scorer == "judge" else None
    if judge is None and replies == math.inf:
        return f"one call to {scoring.scorer} for each distinct reply."
    if judge is None:
        return f"at most {replies:,} calls to {scoring.scorer}."
    calls_needed = replies * (2 if judge.groundedness else 1)
    text = f"at most {min(calls_needed, judge.max_requests):,} calls to the judge {judge.model}"
    if calls_needed > judge.max_requests:
        return (
            f"{text}, which is its max_requests. Replies beyond that stay unscored: "
            "set scoring.sample to judge a random part."
        )
    if judge.groundedness:
        text += f": {replies:,} for verdicts, and as many for groundedness if passages come back"
    return f"{text}. One trial call comes first."
