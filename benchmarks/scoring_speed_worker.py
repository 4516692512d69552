"""Scores each batch on its input with the checkout on PYTHONPATH, and prints the CPU seconds."""

import json
import sys
from importlib import import_module
from time import process_time
from typing import Any

from bench.golden.item import Item
from bench.scenario.scoring import Scoring


def _either(module: str, older: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        return import_module(older)


Reply = _either("bench.store.reply", "bench.records.reply").Reply
make_scorer = _either("bench.scoring.factory", "bench.scoring.scorers").make_scorer


def as_pair(row: dict[str, Any]) -> tuple[Item, Any]:
    fields = row["item"] | {"expected_answer": tuple(row["item"]["expected_answer"])}
    ids, texts = zip(*row["passages"].items(), strict=True)
    reply = Reply(answer=row["answer"], contexts=texts, context_ids=ids)
    return Item(**fields, source=(row["source"],)), reply


if __name__ == "__main__":
    scorer = make_scorer(Scoring(), ".")
    for line in sys.stdin:
        pairs = list(map(as_pair, json.loads(line)))
        start = process_time()
        scorer.score(pairs)
        print(process_time() - start, flush=True)
