"""Which of people's verdicts a comparison may use."""

from itertools import chain

from bench.runner.stored_run import StoredRun
from bench.scoring.labels import Label, key_of


def paired_labels(labels: dict[str, Label], *sides: tuple[StoredRun, int]) -> dict[str, Label]:
    """Those of the questions to which every answer, on both sides, has a verdict.

    Any other question is left to the scorer on both sides. Or else a reviewed baseline would
    differ from a new run by the scorer's mistakes, which only the baseline had mended.
    """
    reviewed = {label.id for label in labels.values()}
    for run, configuration in sides:
        for trial in run.trials(configuration) if reviewed else ():
            for row in chain.from_iterable(run.rows(trial)):
                item, reply = row.item, row.record.reply
                if row.record.phase != "load" or reply.error or not item:
                    continue
                if item.id in reviewed and key_of(item, reply.answer) not in labels:
                    reviewed.remove(item.id)
    return {key: label for key, label in labels.items() if label.id in reviewed}
