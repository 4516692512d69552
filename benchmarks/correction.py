"""How well a sample of better verdicts corrects accuracy: its error, and its interval's coverage.

python -m benchmarks.correction

People's labels on the held-out long answers stand for the people who fill in a sheet. The second
table is simulated, with a judge that is always right.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tabulate import tabulate

from bench.features.review.sample import Answer, draw_sheet
from bench.golden.item import Item
from bench.metrics.builder import TableBuilder
from bench.metrics.measure import values
from bench.metrics.metric import Inputs
from bench.metrics.registry import METRICS
from bench.scenario.scoring import Scoring
from bench.scoring.factory import make_scorer
from bench.scoring.labels import Label, ReviewEntry, key_of
from bench.scoring.people import People, sheet_weights
from bench.scoring.sampling import draw
from bench.scoring.scored import Draw, Scored
from bench.store.record import Record
from bench.store.reply import Reply
from bench.store.score import Score
from bench.store.summary import Value
from benchmarks.agreement_data import Row, labelled

REPLIES, LABELS = 500, 100
DRAWS = 100  # for each system and each simulated service


def accuracy(items: list[Item], rows: list[Scored]) -> Value:
    builder = TableBuilder(items, len(rows), first_asked={})
    builder.add(rows)
    [(_, _, value)] = values([METRICS["accuracy"]], Inputs(builder.finish()))
    return value


def pair(row: Row, id: str = "q") -> tuple[Item, Reply]:
    item = Item(id=id, query=row["question"], expected_answer=tuple(row["expected"]))
    return item, Reply(answer=row["reply"])


def reviewed(scored: Sequence[tuple[Row, Score]], seed: int) -> tuple[Value, float]:
    """Replies drawn from one system's, a sheet of them filled in, and people's figure for all."""
    answers, right = [], {}
    for number, (row, score) in enumerate(random.Random(seed).choices(scored, k=REPLIES)):
        item, reply = pair(row, f"q{number}")
        answers.append(Answer(key_of(item, reply.answer), item, reply, score))
        right[answers[-1].key] = row["correct"]
    sheet = draw_sheet(answers, LABELS, seed + 1, sheet=1, trials=[1])
    entries, labels = {}, {}
    for key, item, _, score in (answer for answer in answers if answer.key in sheet):
        labels[key] = Label(key=key, id=item.id, verdict="right" if right[key] else "wrong")
        entries[key] = ReviewEntry.of(item, score)
        entries[key].verdict, entries[key].draws = labels[key].verdict, [sheet[key]]
    people = People(labels, sheet_weights(entries, [1]))
    rows = [
        Scored(Record(phase="load", item=item.id, reply=reply), item, score)
        for _, item, reply, score in answers
    ]
    for each in rows:
        people.overrule(each)
    return accuracy([answer.item for answer in answers], rows), sum(right.values()) / REPLIES


def judged(
    truth: float, missed: float, passed: float, size: int, skew: float, seed: int, count: int = 2000
) -> tuple[Value, float]:
    """Distinct replies, of which the rules miss some right ones and pass some wrong ones.

    With `skew`, reply n is given 1 + skew / n times, as a cache would. Every request has a
    question of its own, so that little of the interval comes from the choice of questions.
    """
    chance = np.random.default_rng(seed)
    right = chance.random(count) < truth
    by_rules = right ^ (chance.random(count) < np.where(right, missed, passed))
    requests = 1 + (skew / np.arange(1, count + 1)).astype(int)
    weights = np.zeros(count)
    positions, drawn = draw(requests, chance.random(count), size)
    weights[positions] = drawn
    scores = [Score(refused=False, correct=correct, reason="") for correct in (False, True)]
    items, rows = [], []
    for n in np.repeat(np.arange(count), requests).tolist():
        items.append(item := Item(id=str(len(items)), query="", expected_answer=("a",)))
        before = scores[int(by_rules[n])]
        score = scores[int(right[n])] if weights[n] else before
        record = Record(phase="load", item=item.id, reply=Reply())
        rows.append(Scored(record, item, score, sample=Draw(weights[n], before, n)))
    return accuracy(items, rows), float(right @ requests / requests.sum())


def summarise(results: Sequence[tuple[Value, float]]) -> list[float]:
    """In points: the mean error uncorrected and corrected, the coverage, and the mean width."""
    rows = [
        (
            abs(value.correction.uncorrected - truth),
            abs(value.number - truth),
            value.interval[0] <= truth <= value.interval[1],
            value.interval[1] - value.interval[0],
        )
        for value, truth in results
    ]
    return list(100 * np.mean(rows, axis=0))


def main() -> None:
    headers = ["error, uncorrected", "error", "interval holds, %", "width"]
    rows = labelled("long-answers", "held-out")
    scores = make_scorer(Scoring(), ".").score([pair(row) for row in rows])
    systems = defaultdict(list)
    for row, score in zip(rows, scores, strict=True):
        systems[f"{row['source']} {row['system']}"].append((row, score))
    table = [
        [name, len(scored), *summarise([reviewed(scored, 2 * seed) for seed in range(DRAWS)])]
        for name, scored in sorted(systems.items())
    ]
    table.append(["mean", None, *np.mean([row[2:] for row in table], axis=0)])
    print(tabulate(table, [f"{LABELS} labels in {REPLIES}", "rows", *headers], floatfmt=".1f"))

    services = [
        (0.85, 0.60, 0.10, 300, 0),
        (0.85, 0.60, 0.10, 30, 0),
        (0.50, 0.20, 0.40, 100, 0),
        (0.50, 0.20, 0.40, 100, 200),
        (0.97, 0.02, 0.50, 100, 0),
    ]
    table = [
        [*service, *summarise([judged(*service, seed) for seed in range(DRAWS)])]
        for service in services
    ]
    settings = ["accuracy", "right missed", "wrong passed", "sample", "skew"]
    print("\n" + tabulate(table, [*settings, *headers], floatfmt=".3g"))


if __name__ == "__main__":
    main()
