"""One scorer for every tier: the rules go first, and a judge or a plug-in may overrule them."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from bench.golden.item import Item
from bench.scenario.scoring import Scoring
from bench.scoring.diagnosis import diagnose
from bench.scoring.retrieval import ranking_measures, redundancy
from bench.scoring.rules.grounding import Grounding, ground
from bench.scoring.rules.verdict import AnswerVerdict, assess_answer
from bench.scoring.text_metrics import text_measures
from bench.store.reply import Reply
from bench.store.score import Score


class Case(Struct):
    """A reply without error, and what is held of it so far."""

    item: Item
    reply: Reply
    verdict: AnswerVerdict  # `correct` is None where a tier was asked and gave no verdict
    grounding: Grounding | None = None  # None leaves it to the rules
    no_grounding: str | None = None  # why a tier that was asked gave none

    def leave_unscored(self, why: str) -> None:
        self.verdict = AnswerVerdict(self.verdict.refused, None, False, f"unscored: {why}")


class TieredScorer:
    def __init__(
        self, name: str, settings: Scoring, overrule: Callable[[list[Case]], None] | None = None
    ) -> None:
        self.name, self._settings, self._overrule = name, settings, overrule

    def score(self, pairs: Sequence[tuple[Item, Reply]]) -> list[Score]:
        cases = [self._open(item, reply) for item, reply in pairs if reply.error is None]
        if self._overrule:
            self._overrule(cases)
        closed = map(self._close, cases)
        return [
            _failed(reply, item.answerable or item.must_refuse) if reply.error else next(closed)
            for item, reply in pairs
        ]

    def _open(self, item: Item, reply: Reply) -> Case:
        markers = self._settings.refusal_markers
        verdict = assess_answer(
            item.expected_answer, reply.answer, item.query, markers, reply.refused
        )
        return Case(item, reply, verdict)

    def _close(self, case: Case) -> Score:
        item, reply, verdict = case.item, case.reply, case.verdict
        cause, why = None, ""
        if verdict.correct is False:
            cause, why = diagnose(item, reply, verdict.refused)
        no_verdict = verdict.correct is None and (item.answerable or item.must_refuse)
        grounding, no_grounding = Grounding(None), None
        if reply.contexts is not None and not verdict.refused:
            if case.no_grounding:
                no_grounding = f"groundedness unscored: {case.no_grounding}"
            else:
                grounding = case.grounding or ground(reply.answer, reply.contexts, item.query)
        return Score(
            refused=verdict.refused,
            correct=verdict.correct,
            reason="; ".join(filter(None, (verdict.reason, why, no_grounding))),
            groundedness=grounding.share,
            unsupported=grounding.unsupported,
            cause=cause,
            measures=_retrieval_measures(item, reply, self._settings.k)
            | text_measures(item, reply.answer, verdict.refused, self._settings.metrics),
            unscored=(
                *(("correct",) if no_verdict else ()),
                *(("groundedness",) if no_grounding else ()),
            ),
        )


class RetrievalScorer:
    """For a vector store, which returns neighbours and no answer."""

    name = "retrieval only"

    def __init__(self, settings: Scoring) -> None:
        self._cutoffs = settings.k

    def score(self, pairs: Sequence[tuple[Item, Reply]]) -> list[Score]:
        return [
            _failed(reply, scored=False)
            if reply.error
            else Score(
                refused=False,
                correct=None,
                reason="the target returns neighbours, and no answer to judge",
                measures=_retrieval_measures(item, reply, self._cutoffs),
            )
            for item, reply in pairs
        ]


def _retrieval_measures(item: Item, reply: Reply, cutoffs: Sequence[int]) -> dict[str, float]:
    measures = redundancy(reply.contexts, reply.context_ids, cutoffs)
    if item.source and reply.context_ids is not None:
        measures |= ranking_measures(item.source, reply.context_ids, cutoffs)
    return measures


def _failed(reply: Reply, scored: bool) -> Score:
    return Score(
        refused=True,
        correct=False if scored else None,
        reason=f"the request failed ({reply.error})"
        + (f": {reply.detail}" if reply.detail else ""),
        cause="request_failed",
    )
