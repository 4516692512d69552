"""The scorer: the rules go first, and a judge or a function may overrule them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from bench.golden.item import Item
from bench.golden.synthetic import states_code
from bench.scenario.scoring import Scoring
from bench.scoring.diagnosis import diagnose
from bench.scoring.retrieval import ranking_measures, redundancy
from bench.scoring.rules.grounding import Grounding, ground
from bench.scoring.rules.verdict import AnswerVerdict, assess_answer
from bench.scoring.text_metrics import text_measures
from bench.store.reply import Reply
from bench.store.score import Decider, Part, Score, ScorerUsage
from bench.text.language import N_, _

Pair = tuple[Item, Reply]

_ENDS_IN_CALL = AnswerVerdict(
    False, None, True, N_("it ends in a tool call, so has no answer to score")
)


class Case(Struct):
    """A reply without error, and what is held of it so far."""

    item: Item
    reply: Reply
    verdict: AnswerVerdict  # `correct` is None where a tier was asked and gave no verdict
    grounding: Grounding | None = None  # None leaves it to the rules
    no_grounding: str | None = None  # why a tier that was asked gave none
    measures: dict[str, float] = {}  # a tier's own
    failure: str | None = None  # why a tier that was asked gave no verdict

    def leave_unscored(self, why: str) -> None:
        self.failure = why
        reason = _("unscored: {why}", why=why)
        self.verdict = AnswerVerdict(self.verdict.refused, None, False, reason)


class Tier(Protocol):
    """A scorer that comes after the rules. What it leaves unchanged in a case stands."""

    @property
    def usage(self) -> ScorerUsage:
        """The totals so far."""

    def overrule(self, cases: list[Case]) -> None: ...


def _assess_synthetic(item: Item, reply: Reply) -> AnswerVerdict:
    found = states_code(item, reply.answer)
    reason = _("states the hidden code") if found else _("lacks the hidden code")
    return AnswerVerdict(False, found, True, reason)


@dataclass(frozen=True)
class Scorer:
    name: str  # for the report, and to tell whether two runs were scored alike
    version: str  # changes with the code that decides
    settings: Scoring
    tier: Tier | None = None
    retrieval_only: bool = False  # a vector store returns neighbours, and no answer

    def score(self, pairs: Sequence[Pair]) -> list[Score]:
        """One score for each pair, in order. A batch lets a judge work in parallel."""
        succeeded = [(item, reply) for item, reply in pairs if reply.error is None]
        if self.retrieval_only:
            scores = iter([self._score_neighbours(item, reply) for item, reply in succeeded])
        else:
            scores = iter(self._score_answers(succeeded))
        return [self._failed(item, reply) if reply.error else next(scores) for item, reply in pairs]

    def _score_answers(self, pairs: list[Pair]) -> list[Score]:
        markers = self.settings.refusal_markers
        by_rules = [
            _ENDS_IN_CALL
            if reply.ends_in_call
            else _assess_synthetic(item, reply)
            if item.synthetic
            else assess_answer(
                item.expected_answer, reply.answer, item.query, markers, reply.refused
            )
            for item, reply in pairs
        ]
        cases = [Case(*pair, verdict) for pair, verdict in zip(pairs, by_rules, strict=True)]
        if self.tier:
            self.tier.overrule(cases)
        tier: Decider = "judge" if self.settings.scorer == "judge" else "function"
        return [
            self._complete(case, "rules" if case.verdict is verdict else tier)
            for case, verdict in zip(cases, by_rules, strict=True)
        ]

    def _complete(self, case: Case, decided_by: Decider) -> Score:
        """Adds the cause, the groundedness and the measures to a case's verdict."""
        item, reply, verdict = case.item, case.reply, case.verdict
        reasons, cause = [verdict.reason], None
        unscored: list[Part] = []
        expects_answer = item.answerable or item.must_refuse
        if verdict.correct is False:
            cause, evidence = diagnose(item, reply, verdict.refused)
            reasons.append(evidence)
        elif verdict.correct is None and expects_answer and not reply.ends_in_call:
            unscored.append("correct")
        if item.expected_tools is not None and reply.calls_exactly(item.expected_tools) is False:
            called = ", ".join(call.name for call in reply.tool_calls or ()) or _("no tool")
            tools = ", ".join(item.expected_tools) or "none"
            reasons.append(_("it called {called}; expected: {tools}", called=called, tools=tools))
        grounding = Grounding(None)
        if reply.contexts is not None and not verdict.refused:
            if reply.masked:
                case.no_grounding = _(
                    "a secret was hidden in the answer or its passages. If it is no secret, "
                    "give it another name in the scenario and run again."
                )
            if case.no_grounding:
                unscored.append("groundedness")
                reasons.append(_("groundedness unscored: {why}", why=case.no_grounding))
            else:
                grounding = case.grounding or ground(reply.answer, reply.contexts, item.query)
        measures = self._retrieval_measures(item, reply) | case.measures
        measures |= text_measures(item, reply.answer, verdict.refused, self.settings.metrics)
        # A judge is not asked about a marked refusal. A function sees every reply.
        was_asked = decided_by != "rules" or bool(self.tier and self.settings.scorer != "judge")
        return Score(
            refused=verdict.refused,
            correct=verdict.correct,
            reason="; ".join(filter(None, reasons)),
            sure=verdict.sure,
            decided_by=decided_by,
            error_class=verdict.error_class,
            checked=was_asked and not case.failure,
            failure=case.failure,
            groundedness=grounding.share,
            unsupported=grounding.unsupported,
            cause=cause,
            measures=measures,
            unscored=tuple(unscored),
        )

    def _score_neighbours(self, item: Item, reply: Reply) -> Score:
        reason = "the target returns neighbours, and no answer to judge"
        measures = self._retrieval_measures(item, reply)
        return Score(refused=False, correct=None, reason=reason, measures=measures)

    def _retrieval_measures(self, item: Item, reply: Reply) -> dict[str, float]:
        measures = redundancy(reply.contexts, reply.context_ids, self.settings.k)
        if item.source and reply.context_ids is not None:
            measures |= ranking_measures(item.source, reply.context_ids, self.settings.k)
        return measures

    def _failed(self, item: Item, reply: Reply) -> Score:
        graded = (item.answerable or item.must_refuse) and not self.retrieval_only
        detail = f": {reply.detail}" if reply.detail else ""
        return Score(
            refused=True,
            correct=False if graded else None,
            reason=_("the request failed ({kind})", kind=reply.error) + detail,
            cause="request_failed",
        )
