"""The CPU time of a whole score: verdict, groundedness, cause, retrieval and text measures.

python -m benchmarks.scoring_speed
"""

import random
from pathlib import Path
from time import process_time

from tabulate import tabulate

from bench.golden.item import Item
from bench.scenario.scoring import Scoring
from bench.scoring.factory import make_scorer
from bench.scoring.rules.grounding import ground
from bench.store.reply import Reply
from benchmarks.agreement_data import DATA, read_rows

REPLIES = 3000
PIECES = ("a", "1 km ", "not ", "a. ", "Aa, ", "no the ", "根据", "一年", "不", "甲乙。")


def replies(folder: Path) -> list[tuple[Item, Reply]]:
    """Distinct answers of 300 characters, four fifths of each from one of its five passages."""
    texts = {row["id"]: row["text"] for row in read_rows(folder / "corpus.jsonl")}
    chance = random.Random(1)
    asked = []
    for row in read_rows(folder / "golden.jsonl"):
        if expected := tuple(row["expected_answer"] or ()):
            source = row["source"][0]
            item = Item(
                id=row["id"], query=row["query"], expected_answer=expected, source=(source,)
            )
            asked.append((item, (source, *chance.sample(list(texts), 4))))

    def cut(text: str, length: int) -> str:
        return " ".join([text] * 9)[chance.randrange(len(text)) :][:length]

    pairs = []
    for item, ids in chance.choices(asked, k=REPLIES):
        answer = cut(texts[ids[0]], 240) + cut(texts[chance.choice(list(texts))], 60)
        contexts = tuple(texts[found] for found in ids)
        pairs.append((item, Reply(answer=answer, contexts=contexts, context_ids=ids)))
    return pairs


def main() -> None:
    scorer = make_scorer(Scoring(), ".")
    rates = []
    for language, name in (("English", "squad2"), ("Chinese", "cmrc2018")):
        pairs = replies(DATA / "qa" / name)
        start = process_time()
        scorer.score(pairs)
        scored = process_time()
        for item, reply in pairs:
            ground(reply.answer, reply.contexts or (), item.query)
        seconds = (scored - start, process_time() - scored)
        rates.append([language, *(round(REPLIES / each) for each in seconds)])
    print(tabulate(rates, ["a CPU second", "whole scores", "groundedness alone"]), end="\n\n")

    def cost(length: int) -> float:
        start = process_time()
        for piece in PIECES:
            text = piece * (length // len(piece))
            ground(text, [f"{text} z"], f"{text} q")
        return process_time() - start

    growth = [[length, cost(length)] for length in (10_000, 100_000)]
    print(
        tabulate(growth, ["characters", f"CPU s, {len(PIECES)} repetitive texts"], floatfmt=".2f")
    )


if __name__ == "__main__":
    main()
