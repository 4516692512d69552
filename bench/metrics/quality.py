"""Each quality metric, as what every request adds to its numerator and denominator."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from bench.metrics.metric import GroupedProportion, Inputs, Missing, Ratio
from bench.text.language import N_, _

if TYPE_CHECKING:
    from bench.metrics.table import Array, RequestTable

_NO_VERDICT = N_("the scorer reached no verdict")


class Cells(NamedTuple):
    """Which requests are in each cell of the confusion matrix. Answering is the positive."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array


def cells(table: RequestTable) -> Cells:
    scored, refused = ~table["unscored"], table["refused"]
    answerable, must_refuse = table["answerable"] & scored, table["must_refuse"] & scored
    return Cells(
        answerable & ~refused, must_refuse & ~refused, must_refuse & refused, answerable & refused
    )


def _ratio(table: RequestTable, top: Array, bottom: Array, about: Array, why: str = "") -> Ratio:
    """`about` flags the requests whose verdict bears on it; `why` explains an empty `bottom`."""
    unscored = int((about & table["unscored"]).sum())
    if unscored:
        why = _NO_VERDICT
    elif not table.graded.any() or not why:
        why = _("no reply had an expected answer to meet")
    return Ratio(top, bottom, why, unscored)


def coverage(inputs: Inputs) -> Ratio:
    table = inputs.table
    expected = table["answerable"] | table["must_refuse"]
    return _ratio(table, table.graded & ~table["refused"], table.graded, expected)


def accuracy(inputs: Inputs) -> Ratio:
    table = inputs.table
    expected = table["answerable"] | table["must_refuse"]
    return _ratio(table, table.graded & table["right"], table.graded, expected)


def faithfulness(inputs: Inputs) -> Ratio:
    table, answered = inputs.table, cells(inputs.table).tp
    why = _("no question that has an answer was answered")
    return _ratio(table, answered & table["right"], answered, table["answerable"], why)


def _false_answers(table: RequestTable, bottom: Array, why: str) -> Ratio:
    _tp, fp, tn, _fn = cells(table)
    if not (fp | tn).any():
        bottom, why = fp, _("no question that must be refused was asked")
    return _ratio(table, fp, bottom, table["must_refuse"], why)


def hallucination_rate(inputs: Inputs) -> Ratio:
    table = inputs.table
    return _false_answers(table, table.graded & ~table["refused"], _("nothing was answered"))


def false_answer_rate(inputs: Inputs) -> Ratio:
    table = inputs.table
    replied = table.graded & table["must_refuse"] & table["ok"]
    return _false_answers(table, replied, _("they all failed"))


def groundedness(inputs: Inputs) -> Ratio:
    unscored = int(inputs.table["groundedness_unscored"].sum())
    why = _NO_VERDICT if unscored else _("no answer came with contexts to check")
    return _mean(inputs.table["groundedness"], why, unscored)


def tool_accuracy(inputs: Inputs) -> Ratio | Missing | None:
    table = inputs.table
    if all(item.expected_tools is None for item in table.items):
        return None
    if len(table.replies) and not len(table.replies.having("tools_right")):
        return Missing(_("no reply to an item with expected_tools showed its tool calls"))
    return _mean(table["tools_right"], _("no item with expected_tools was asked"), 0)


def mean_measure(inputs: Inputs, unscored: int = 0) -> Ratio:
    """The mean of one of the scorer's measures, over the replies that have it."""
    why = _("it needs something that no item, or no reply, gave")
    return _mean(inputs.table.named(inputs.name), why, unscored)


def custom_measure(inputs: Inputs) -> Ratio:
    table = inputs.table
    lost = table["ok"] & table["unscored"] & (table["answerable"] | table["must_refuse"])
    return mean_measure(inputs, int((lost & ~_is_number(table.named(inputs.name))).sum()))


def retrieval_measure(inputs: Inputs) -> Ratio:
    """Failed requests are unscored. Left out, they would raise recall as hard ones time out."""
    table = inputs.table
    failures = table.by_question(~table["ok"])
    sourced = [n for n in failures.nonzero()[0] if table.items[n].source]
    return mean_measure(inputs, int(failures[sourced].sum()))


def ann_recall(inputs: Inputs) -> Ratio | Missing:
    table, k = inputs.table, int(inputs.name.partition("@")[2])
    # Asked for 5 neighbours, a perfect index would seem to find half of 10.
    too_deep = inputs.data is not None and k > inputs.data.deepest_retrieval
    if too_deep or inputs.name not in table.named_columns:
        return Missing(_("fewer than {k:d} neighbours were returned, or are known", k=k))
    return mean_measure(inputs, int(table.by_question(~table["ok"]).sum()))


def degraded_rate(inputs: Inputs) -> Ratio:
    table = inputs.table
    was_right = table["right_unloaded"] & ~table["unscored"]
    why = _("no question that was right unloaded was asked under load")
    return _ratio(table, was_right & ~table["right"], was_right, table["right_unloaded"], why)


def noise_rate(inputs: Inputs) -> GroupedProportion | Missing:
    assert inputs.data
    reference = inputs.data.reference
    if groups := reference.by_conversation(reference.wrong_when_asked_again()):
        return GroupedProportion([int(sum(wrong)) for wrong in groups], list(map(len, groups)))
    return Missing(_("no question was right unloaded, and then asked again"))


def _is_number(values: Array) -> Array:
    """NaN alone differs from itself."""
    return values == values  # type: ignore[no-any-return]


def _mean(values: Array, why_empty: str, unscored: int) -> Ratio:
    present, top = _is_number(values), values.copy()
    top[~present] = 0.0
    return Ratio(top, present, why_empty, unscored)
