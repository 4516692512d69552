"""The judge's tier: a chat model overrules the rules, on every reply or only on the unsure."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from bench.errors import BadSetting
from bench.golden.conversations import history_of
from bench.scenario.scoring import Scoring
from bench.scoring.cascade import Case
from bench.scoring.judge import prompts
from bench.scoring.judge.cache import is_concealed, open_cache
from bench.scoring.judge.chat import Chat, as_target
from bench.scoring.judge.response import ChatFailure, Messages
from bench.scoring.rules.grounding import ground
from bench.scoring.rules.refusal import MARKER
from bench.scoring.rules.statements import statements
from bench.scoring.rules.verdict import AnswerVerdict
from bench.store.score import ScorerUsage
from bench.targets.checks import check_auth
from bench.targets.http.network import check_network
from bench.text.language import N_, _
from bench.text.normalise import clean
from bench.text.thinking import without_thinking

MAX_PROMPT = 200_000  # characters
_NO_KEY = N_(
    "the judge's cache has no verdict for it, and the stored scenario lacks the judge's "
    "key or address"
)


class _Question(Struct):
    case: Case
    messages: Messages
    claims: list[str] | None = None  # None when the verdict is asked for, not the support
    older: Messages = ()  # another form, under which the cache may have it

    def settle(self, reply: str) -> bool:
        """Takes the judge's reply, and says whether it was a verdict."""
        case = self.case
        try:
            if self.claims is not None:
                case.grounding = prompts.read_support(reply, case.reply.answer, self.claims)
                return True
            verdict = prompts.read_verdict(reply, case.reply.answer, case.item.must_refuse)
        except prompts.Unreadable as problem:
            self.give_up(str(problem))
            return False
        if case.reply.refused is False and verdict.refused:  # the service's own flag stands
            verdict = AnswerVerdict(False, False, True, verdict.reason)
        case.verdict = verdict
        return True

    def give_up(self, why: str) -> None:
        if self.claims is None:
            self.case.leave_unscored(why)
        else:
            self.case.no_grounding = why


class LlmJudge:
    def __init__(self, settings: Scoring, folder: str) -> None:
        if (judge := settings.judge) is None:
            raise BadSetting("scoring.scorer", "a judge needs scoring.judge, with url and model.")
        auth = msgspec.to_builtins(judge.auth)
        if not is_concealed([judge.url, judge.proxy, auth]):
            check_network(judge.url, judge, "scoring.judge")
            check_auth(as_target(judge), {}, folder, "scoring.judge")
        self._judge, self._markers = judge, (MARKER, *settings.refusal_markers)
        self._cache = Path(folder, judge.cache or ".goldbench")
        if not next(p for p in (self._cache, *self._cache.parents) if p.exists()).is_dir():
            raise BadSetting("scoring.judge.cache", "must be a folder, not a file.")
        self._chat = Chat(judge, judge.max_requests, folder=folder)
        self._offline = is_concealed([judge.url, judge.proxy, judge.headers, judge.params, auth])
        self.name = f"judge {judge.model} on {judge.ask} replies" + (
            "" if judge.groundedness else ", groundedness by rules"
        )

    @property
    def usage(self) -> ScorerUsage:
        """Of the requests that were really sent, retries included."""
        tokens, prices = self._chat.tokens, self._judge.prices
        cost = tokens.cost(prices) if prices else None
        return ScorerUsage(self._chat.calls, tokens.input_tokens, tokens.output_tokens, cost)

    def overrule(self, cases: list[Case]) -> None:
        self._ask(list(self._verdict_questions(cases)))
        if self._judge.groundedness:  # only now is it known which replies are refusals
            self._ask(list(self._support_questions(cases)))

    def _verdict_questions(self, cases: list[Case]) -> Iterator[_Question]:
        for case in cases:
            item, answer = case.item, without_thinking(case.reply.answer).strip()
            if case.verdict.correct is None or (case.verdict.sure and self._judge.ask == "unsure"):
                continue
            # The service's own flag or marker is a fact, and needs no second opinion.
            flagged = case.reply.refused or (item.must_refuse and case.reply.refused is False)
            marked = case.verdict.refused and any(m in case.reply.answer for m in self._markers)
            if answer and not (flagged or marked):
                expected = item.expected_answer or None
                messages = prompts.ask_verdict(item.query, expected, answer, history_of(item))
                question = _Question(case, messages)
                # Older caches hold verdicts on the answer without its Markdown.
                if self._offline and not history_of(item):
                    question.older = prompts.ask_verdict(item.query, expected, clean(answer))
                yield question

    def _support_questions(self, cases: list[Case]) -> Iterator[_Question]:
        for case in cases:
            contexts, query = case.reply.contexts or (), case.item.query
            if case.verdict.refused or not any(map(str.strip, contexts)):
                continue
            if self._judge.ask == "unsure":
                case.grounding = ground(case.reply.answer, contexts, query)
                if case.grounding.sure:
                    continue
            if claims := [claim.text for claim in statements(case.reply.answer)]:
                messages = prompts.ask_support(query, contexts, claims, history_of(case.item))
                yield _Question(case, messages, claims)

    def _ask(self, questions: list[_Question]) -> None:
        if not questions:
            return
        with open_cache(self._cache, self._judge) as cache:
            unknown: dict[str, list[_Question]] = defaultdict(list)
            for question in questions:
                if reply := cache.get(question.messages) or cache.get(question.older):
                    question.settle(reply)
                elif self._offline:
                    question.give_up(_NO_KEY)
                elif sum(len(message["content"]) for message in question.messages) > MAX_PROMPT:
                    why = N_("it is over the judge's limit of {limit:,} characters")
                    question.give_up(_(why, limit=MAX_PROMPT))
                else:
                    unknown[json.dumps(question.messages)].append(question)
            groups = list(unknown.values())

            def on_reply(index: int, reply: str) -> None:
                settled = [question.settle(reply) for question in groups[index]]
                if all(settled):
                    cache.put(groups[index][0].messages, reply)

            replies = self._chat.ask_all([group[0].messages for group in groups], on_reply)
        for group, outcome in zip(groups, replies, strict=True):
            if isinstance(outcome, ChatFailure):
                for question in group:
                    question.give_up(_("the judge failed: {why}", why=outcome))
