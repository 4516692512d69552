"""The metrics of conversations, each from the column of its name. A run without any has none."""

from bench.metrics.metric import Inputs, Missing, Proportion, Ratio, Times
from bench.text.language import _


def conversation_accuracy(inputs: Inputs) -> Ratio | None:
    if inputs.name not in inputs.table.named_columns:
        return None
    verdicts = inputs.table.named(inputs.name)
    why = _("no conversation that has an expected answer was asked and scored to its end")
    return Ratio(verdicts == 1, verdicts >= 0, why, int((verdicts < 0).sum()))


def abandoned_turns(inputs: Inputs) -> int | None:
    if inputs.name not in inputs.table.named_columns:
        return None
    turns = inputs.table.named(inputs.name)
    return int(turns[turns > 0].sum())


def session_open(inputs: Inputs) -> Times | None:
    table = inputs.table
    if inputs.name not in table.named_columns:
        return None
    return Times(table["start"], table.named(inputs.name), _("no session was opened"))


def memory_rate(inputs: Inputs) -> Proportion | Missing:
    remembered = inputs.table.named(inputs.name)
    if not (asked := int((remembered >= 0).sum())):
        return Missing(_("no canary was asked to its end"))
    return Proportion(int((remembered == 1).sum()), asked)


def leaks(inputs: Inputs) -> int:
    assert inputs.data
    return inputs.data.leaks.count
