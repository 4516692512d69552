"""The CPU time of refusal and correctness together, on ordinary and on hostile answers."""

import random
from pathlib import Path
from time import process_time

from tabulate import tabulate

from bench.scoring.rules.phrases import read_phrases, read_question
from bench.scoring.rules.verdict import assess_answer
from benchmarks.agreement_data import read_rows

Case = tuple[tuple[str, ...], str, str]  # expected, answer, question

# Each is repeated to fill an answer. They aim at backtracking and at repeated partial matches.
HOSTILE = (
    "a", " ", "\n", "1", "1,", "1.", "1-", "1 ", "[", "[1](", "(", "*_", "<think>", "</think>",
    "&#", "a.", "one ", "one hundred and ", "not 2 years ", "2 days ", "I do not ", "may ",
    "9:00 ", "red wine red ", "一", "万", "1万", "无法", "不是两年", "北京大", "\u0301",
)  # fmt: skip
HOSTILE_EXPECTED = ("2 years", "red wine and white bread", "北京大学", "yes", "3-5 days")


def passages(folder: Path, count: int = 5000, length: int = 300) -> list[Case]:
    """Distinct answers cut from the passage behind each question, so most are on its topic."""
    texts = {row["id"]: row["text"] for row in read_rows(folder / "corpus.jsonl")}
    items = [item for item in read_rows(folder / "golden.jsonl") if item["expected_answer"]]
    chance = random.Random(1)
    cases: dict[str, Case] = {}
    while len(cases) < count:
        item = chance.choice(items)
        text = texts[item["source"][0]]
        start = chance.randrange(len(text))
        answer = " ".join([text] * 9)[start : start + length].strip()
        if len(answer) == length:
            cases[answer] = tuple(item["expected_answer"]), answer, item["query"]
    return list(cases.values())


def cpu_seconds(cases: list[Case]) -> float:
    start = process_time()
    for expected, answer, question in cases:
        assess_answer(expected, answer, question)
    return process_time() - start


def _rate(cases: list[Case]) -> int:
    """Each round pays again for reading the questions and their expected phrases."""
    read_phrases.cache_clear()
    read_question.cache_clear()
    return round(len(cases) / cpu_seconds(cases))


def print_speed(data: Path) -> None:
    assess_answer(("两年",), "兩年。")  # loads the tables of Chinese characters
    rates = []
    for language, name in (("English", "squad2"), ("Chinese", "cmrc2018")):
        cases = passages(data / "qa" / name)
        rounds = sorted(_rate(cases) for _ in range(5))
        rates.append([language, len(cases), rounds[2], rounds[0], rounds[-1]])
    headers = ["300 characters", "answers", "a CPU second, median of 5", "slowest", "fastest"]
    print(tabulate(rates, headers), end="\n\n")

    def cost(piece: str, length: int) -> float:
        return cpu_seconds([(HOSTILE_EXPECTED, piece * (length // len(piece)), "How long?")])

    slowest = sorted(HOSTILE, key=lambda piece: cost(piece, 20_000), reverse=True)[:3]
    growth = [[repr(piece), cost(piece, 100_000), cost(piece, 1_000_000)] for piece in slowest]
    headers = [
        f"slowest of {len(HOSTILE)} hostile answers",
        "CPU s, 100,000 characters",
        "1,000,000",
    ]
    print(tabulate(growth, headers, floatfmt=".2f"))
