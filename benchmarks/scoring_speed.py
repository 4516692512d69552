"""The CPU time of a whole score on real replies, beside that of another checkout.

python -m benchmarks.scoring_speed [--against CHECKOUT]

Every reply is different, has about 200 words in Markdown, and brings five passages of 2 kB from a
pool of 3,000. The checkouts take turns on the same batches, so a busy machine slows both alike.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tabulate import tabulate

from bench.text.sentences import sentences
from benchmarks.agreement_data import DATA, Row, read_rows

HERE = Path(__file__).resolve().parent
BATCH, BATCHES = 20, 15
RUN = 20_000  # replies, over which the cost of reading the pool is spread
# Each language's data, a passage's and a reply's characters, and a reply's opening and closing.
LANGUAGES = {
    "English": ("squad2", 2000, 1200, "Sure! It is **{}** [1].", "Let me know if you need more."),
    "Chinese": ("cmrc2018", 670, 350, "根据提供的资料，答案是**{}**[1]。", "希望对您有帮助！"),
}


def replies(language: str, pool_size: int, *, long: bool) -> Iterator[Row]:
    """Endless replies. The first ones bring each passage of the pool once.

    With `long`, the expected answer is the sentence that holds the key phrase.
    """
    name, passage_size, reply_size, opening, closing = LANGUAGES[language]
    texts = {row["id"]: row["text"] for row in read_rows(DATA / "qa" / name / "corpus.jsonl")}
    golden = read_rows(DATA / "qa" / name / "golden.jsonl")
    items = [row for row in golden if row["source"]][::10]  # a load test repeats its questions
    chance, sources = random.Random(1), list(texts)
    pool = {}
    for number in range(pool_size):
        parts = [sources[number % len(sources)], *chance.sample(sources, 5)]
        text = f"{' '.join(texts[part] for part in parts)[:passage_size]} {number}"
        pool[f"{parts[0]}#{number // len(sources)}"] = text
    every, unread = list(pool), list(pool)
    while True:
        item = chance.choice(items)
        source, expected = item["source"][0], item["expected_answer"]
        ids = [unread.pop() for _ in range(5)] if len(unread) >= 5 else []
        ids = ids or [f"{source}#0", *chance.sample(every, 4)]
        said = sentences(pool[ids[0]])[:3] + sentences(pool[ids[1]])
        lines = [opening.format(chance.choice([item, item, item, items[0]])["expected_answer"][0])]
        while said and sum(map(len, lines)) < reply_size - 60:
            lines.append(f"- {_varied(said.pop(0), chance)}")
        if long:
            expected = [s for s in sentences(texts[source]) if expected[0] in s][:1] or expected
        yield {
            "item": {"id": item["id"], "query": item["query"], "expected_answer": expected},
            "source": source,
            "answer": "\n".join([*lines, "", closing]),
            "passages": {key: pool[key] for key in ids},
        }


def _varied(sentence: str, chance: random.Random) -> str:
    """With two words swapped and one dropped, so that no cache of sentences helps."""
    glue = " " if sentence.count(" ") > len(sentence) / 12 else ""
    words = sentence.split(" ") if glue else list(sentence)
    if len(words) > 4:
        one, other, dropped = chance.sample(range(len(words) - 1), 3)
        words[one], words[other] = words[other], words[one]
        del words[dropped]
    return glue.join(words)


def measure(
    checkouts: list[Path], rows: Iterator[Row], pool_size: int
) -> list[tuple[float, float]]:
    """For each checkout, the CPU seconds of a reply, and of reading the pool."""
    with ExitStack() as stack:
        workers = [stack.enter_context(_start(checkout)) for checkout in checkouts]

        def seconds(batches: int) -> list[float]:
            spent = [0.0] * len(workers)
            for _ in range(batches):
                batch = json.dumps([next(rows) for _ in range(BATCH)])
                for index, worker in enumerate(workers):
                    assert worker.stdin and worker.stdout
                    print(batch, file=worker.stdin, flush=True)
                    spent[index] += float(worker.stdout.readline())
            return spent

        first = math.ceil(pool_size / 5 / BATCH)
        cold, _, warm = seconds(first), seconds(BATCHES // 2), seconds(BATCHES)
    return [
        (later / BATCHES / BATCH, early - later * first / BATCHES)
        for early, later in zip(cold, warm, strict=True)
    ]


def _start(checkout: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", HERE / "scoring_speed_worker.py"],
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the rules on real replies.")
    parser.add_argument("--against", type=Path, help="another checkout of goldbench")
    parser.add_argument("--language", choices=LANGUAGES, help="default: both")
    parser.add_argument("--pool", type=int, default=3000, help="passages; at least 360")
    options = parser.parse_args()
    if options.against and not (options.against / "bench").is_dir():
        sys.exit(f"{options.against} is not a checkout of goldbench.")
    checkouts = [HERE.parent, *filter(None, [options.against])]
    table = []
    for language in [options.language] if options.language else LANGUAGES:
        for expected in ("key phrase", "sentence"):
            rows = replies(language, options.pool, long=expected == "sentence")
            found = measure(checkouts, rows, options.pool)
            reply, pool = found[0]
            row = [f"{language}, {expected}", 1000 * reply, 1000 * pool / options.pool]
            for other, other_pool in found[1:]:
                whole = (RUN * reply + pool) / (RUN * other + other_pool)
                row += [1000 * other, 1000 * other_pool / options.pool, reply / other, whole]
            table.append(row)
    headers = ["CPU ms", "a reply", "a new passage", "other: reply", "other: passage"]
    print(tabulate(table, [*headers, "ratio", f"with the pool, over {RUN:,}"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
