"""A user's own scorer: a function of an item and a reply."""

import asyncio
import hashlib
import inspect
import sys
import traceback
import weakref
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from bench.errors import BadSetting
from bench.scenario.callables import load_function
from bench.scoring.cascade import Case
from bench.scoring.rules.grounding import Grounding
from bench.scoring.rules.verdict import AnswerVerdict, assess_answer
from bench.store.score import ScorerUsage
from bench.text.language import _

_MeasureName = Annotated[str, Meta(pattern=r"^\w{1,64}\Z")]
_Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


class _Opinion(msgspec.Struct, forbid_unknown_fields=True):
    """What a function returns. What it leaves out stays with the rules; None is no verdict."""

    correct: bool | UnsetType | None = UNSET
    refused: bool | UnsetType = UNSET
    groundedness: Annotated[float, Meta(ge=0, le=1)] | UnsetType | None = UNSET
    reason: str = ""
    measures: dict[_MeasureName, _Finite | bool | None] = {}


class ScorerFunction:
    def __init__(self, spec: str, folder: str) -> None:
        self._spec, self._function = spec, _load(spec, folder)
        self.source_digest = _source_digest(inspect.getmodule(self._function))
        self.usage = ScorerUsage()
        # One event loop for every call, since an async function may keep a client between them.
        self._loop = asyncio.new_event_loop()
        weakref.finalize(self, self._loop.close)

    def overrule(self, cases: list[Case]) -> None:
        for case in cases:
            try:
                returned = self._call(case)
            except (Exception, SystemExit) as error:
                self._give_up(case, f"raised {type(error).__name__}{self._place(error)}")
                continue
            try:
                self._apply(case, _read_opinion(returned))
            except ValueError as error:
                self._give_up(case, f"returned no verdict: {error}")

    def _call(self, case: Case) -> Any:
        self.usage.calls += 1
        returned = self._function(case.item, case.reply)
        return (
            self._loop.run_until_complete(returned) if inspect.iscoroutine(returned) else returned
        )

    def _place(self, error: BaseException) -> str:
        """Where the function raised. The error's text is left out, as it may quote a key."""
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
            why = _("{function} gave no verdict.", function=self._spec)
            case.leave_unscored(f"{why} {opinion.reason}".strip())
        elif opinion.correct is not UNSET or opinion.refused is not UNSET:
            refused = None if opinion.refused is UNSET else opinion.refused
            correct = None if opinion.correct is UNSET else opinion.correct
            reason = f"{self._spec}: {opinion.reason or _('gave no reason')}"
            case.verdict = _overruled(case, refused, correct, reason)
        for name, value in opinion.measures.items():
            if value is not None:
                case.measures[f"custom.{name}"] = float(value)


def _read_opinion(returned: Any) -> _Opinion:
    if returned is None:
        raise ValueError("None")
    fields = returned if isinstance(returned, dict) else {"correct": returned}
    return msgspec.convert(_without_numpy(fields), _Opinion)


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
        as_answer = assess_answer(item.expected_answer, case.reply.answer, item.query, flag=False)
        correct = not refused and as_answer.correct
    return AnswerVerdict(refused, correct, True, reason)


def _without_numpy(value: Any) -> Any:
    """Python's own bool or float in place of numpy's."""
    if isinstance(value, dict):
        return {key: _without_numpy(child) for key, child in value.items()}
    return value.item() if getattr(value, "shape", None) == () else value


@cache  # a module is imported once, so a later edit of its file does not change what runs
def _source_digest(module: ModuleType | None) -> str:
    file = getattr(module, "__file__", None)
    source = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return hashlib.sha256(source).hexdigest()[:16]


def _load(spec: str, folder: str) -> Callable[..., Any]:
    function = load_function("scoring.scorer", spec, folder)
    try:
        inspect.signature(function).bind("item", "reply")
    except (TypeError, ValueError):
        raise BadSetting(
            "scoring.scorer", f"'{spec}' must be a function of (item, reply)."
        ) from None
    return function
