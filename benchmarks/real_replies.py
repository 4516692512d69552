"""Replies like a real service's: all different, about 200 words, with five passages of 2 kB."""

import random
from collections.abc import Iterator
from functools import cache

from bench.text.sentences import sentences
from benchmarks.agreement_data import DATA, Row, read_rows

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
    split = cache(sentences)
    every, unread = list(pool), list(pool)
    while True:
        item = chance.choice(items)
        source, expected = item["source"][0], item["expected_answer"]
        ids = [unread.pop() for _ in range(5)] if len(unread) >= 5 else []
        ids = ids or [f"{source}#0", *chance.sample(every, 4)]
        said = split(pool[ids[0]])[:3] + split(pool[ids[1]])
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
