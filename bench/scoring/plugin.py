"""A user's own scorer: a function of an item and a reply."""

import asyncio
import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from bench.errors import BadSetting
from bench.scenario.callables import load_function
from bench.scoring.cascade import Case
from bench.scoring.rules.grounding import Grounding
from bench.scoring.rules.verdict import AnswerVerdict, assess_answer


class _Opinion(msgspec.Struct, forbid_unknown_fields=True):
    """What is left out stays with the rules; None is no verdict."""

    correct: bool | UnsetType | None = UNSET
    refused: bool | UnsetType = UNSET
    groundedness: Annotated[float, Meta(ge=0, le=1)] | UnsetType | None = UNSET
    reason: str = ""


class Plugin:
    def __init__(self, spec: str, folder: str) -> None:
        self._spec, self._function = spec, _load(spec, folder)

    def overrule(self, cases: list[Case]) -> None:
        with asyncio.Runner() as runner:
            for case in cases:
                try:
                    given = self._function(case.item, case.reply)
                    if inspect.iscoroutine(given):
                        given = runner.run(given)
                except (Exception, SystemExit) as error:
                    self._give_up(case, f"raised {type(error).__name__}{self._place(error)}")
                    continue
                try:
                    fields = given if isinstance(given, dict) else {"correct": given}
                    if given is None:
                        raise ValueError("None")
                    plain = {key: _plain(value) for key, value in fields.items()}
                    self._apply(case, msgspec.convert(plain, _Opinion))
                except ValueError as error:
                    self._give_up(case, f"returned no verdict: {error}")

    def _place(self, error: BaseException) -> str:
        """Instead of the error's text, which may quote a key that only the function knows."""
        module = inspect.getmodule(self._function)
        places = [
            f" at {Path(frame.f_code.co_filename).name}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if module and frame.f_globals is vars(module)
        ]
        return places[-1] if places else ""

    def _give_up(self, case: Case, why: str) -> None:
        case.leave_unscored(f"{self._spec} {why}")
        case.no_grounding = f"{self._spec} failed"  # or the rules' figure would pass for its own

    def _apply(self, case: Case, opinion: _Opinion) -> None:
        if opinion.groundedness is None:
            case.no_grounding = f"{self._spec} gave none"
        elif opinion.groundedness is not UNSET:
            case.grounding = Grounding(opinion.groundedness)
        if opinion.correct is None:
            case.leave_unscored(f"{self._spec} gave no verdict. {opinion.reason}".strip())
        elif opinion.correct is not UNSET or opinion.refused is not UNSET:
            refused = None if opinion.refused is UNSET else opinion.refused
            correct = None if opinion.correct is UNSET else opinion.correct
            reason = f"{self._spec}: {opinion.reason or 'gave no reason'}"
            case.verdict = _overruled(case, refused, correct, reason)


def _overruled(
    case: Case, refused: bool | None, correct: bool | None, reason: str
) -> AnswerVerdict:
    item, before = case.item, case.verdict
    if item.must_refuse:
        if refused is None:
            refused = bool(correct)
        elif correct not in (None, refused):
            raise ValueError("where a question must be refused, only a refusal is correct")
        return AnswerVerdict(refused, refused, True, reason)
    if not item.answerable:
        return AnswerVerdict(before.refused if refused is None else refused, None, True, reason)
    if refused and correct:
        raise ValueError("a refusal of an answerable question cannot be correct")
    if refused is None:
        refused = before.refused and not correct
    if correct is None:
        answer = case.reply.answer
        correct = (
            not refused
            and assess_answer(item.expected_answer, answer, item.query, (), False).correct
        )
    return AnswerVerdict(refused, correct, True, reason)


def _plain(value: Any) -> Any:
    """A comparison of numpy numbers gives numpy's own bool."""
    return value.item() if getattr(value, "shape", None) == () else value


def _load(spec: str, folder: str) -> Callable[..., Any]:
    function = load_function("scoring.scorer", spec, folder)
    try:
        inspect.signature(function).bind("item", "reply")
    except (TypeError, ValueError):
        raise BadSetting(
            "scoring.scorer", f"'{spec}' must be a function of (item, reply)."
        ) from None
    return function
