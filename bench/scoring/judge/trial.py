"""One call to the judge before any load, so that a run is not spent on a judge that cannot work."""

from collections.abc import Iterable

from bench.errors import BadInput
from bench.scenario.scoring import Judge, Scoring
from bench.scoring.judge import prompts
from bench.scoring.judge.chat import Chat
from bench.scoring.judge.response import ChatFailure

RATE_LIMIT_PATIENCE = 20.0  # seconds; someone is waiting for the load to begin
_ANSWER = "A week has seven days."


async def try_judges(sections: Iterable[Scoring], folder: str = ".") -> None:
    """Raises BadInput, in a judge's own words, unless each gives a verdict that can be read."""
    tried: list[Judge] = []
    for scoring in sections:
        if scoring.scorer == "judge" and scoring.judge and scoring.judge not in tried:
            tried.append(scoring.judge)
            await _try(scoring.judge, folder)


async def _try(judge: Judge, folder: str) -> None:
    messages = prompts.ask_verdict("How many days are in a week?", ["seven"], _ANSWER)
    [reply] = await Chat(judge, rate_limit_patience=RATE_LIMIT_PATIENCE, folder=folder).ask(
        [messages]
    )
    try:
        if isinstance(reply, ChatFailure):
            raise reply
        prompts.read_verdict(reply, _ANSWER, must_refuse=False)
    except (ChatFailure, prompts.Unreadable) as problem:
        raise BadInput(
            f"the judge {judge.model} failed a trial call: {str(problem).rstrip('.')}. "
            "Check scoring.judge, or set scoring.scorer to rules."
        ) from None
