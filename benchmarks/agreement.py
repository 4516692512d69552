"""How well the rules agree with labelled answers, beside plain baselines, and how fast they are.

python -m benchmarks.agreement [--part tuning|held-out|all] [--data DIR] [--no-speed]
"""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import UNSET
from tabulate import tabulate

from bench.scoring.rules.grounding import ground
from bench.scoring.rules.verdict import assess_answer
from bench.text.scripts import HAN
from benchmarks.agreement_data import (
    DATA,
    Part,
    Row,
    chinese,
    labelled,
    long_answers,
    model_written,
)
from benchmarks.agreement_speed import print_speed
from benchmarks.agreement_systems import print_systems

Judge = Callable[[Row], bool]

_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_KEYWORDS = re.compile(
    r"sorry|cannot|can't|can not|unable|not able|do not have|don't have|do not know|don't know"
    r"|抱歉|对不起|无法|不知道"
)


class Agreement(NamedTuple):
    accuracy: float
    balanced_accuracy: float
    kappa: float


def agreement(labels: Sequence[bool], verdicts: Sequence[bool]) -> Agreement:
    truth, said = np.array(labels), np.array(verdicts)
    accuracy = float((truth == said).mean())
    chance = truth.mean() * said.mean() + (1 - truth.mean()) * (1 - said.mean())
    balanced = (said[truth].mean() + 1 - said[~truth].mean()) / 2
    return Agreement(accuracy, float(balanced), float((accuracy - chance) / (1 - chance)))


def kappa_interval(rows: list[Row], labels: list[bool], verdicts: list[bool]) -> str:
    """95%, by resampling questions, since the answers to one question err together."""
    _, question = np.unique([row["question"] for row in rows], return_inverse=True)
    cells = np.zeros((question.max() + 1, 4))
    np.add.at(cells, (question, 2 * np.array(labels) + np.array(verdicts)), 1)
    draws = cells[np.random.default_rng(1).integers(len(cells), size=(2000, len(cells)))]
    tn, fp, fn, tp = draws.sum(axis=1).T
    kappas = 2 * (tp * tn - fn * fp) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    return "{:.2f} to {:.2f}".format(*np.percentile(kappas, [2.5, 97.5]))


def auroc(labels: Sequence[bool], scores: Sequence[float]) -> float:
    """The chance that a true row outscores a false one; a tie counts half."""
    truth, score = np.array(labels), np.array(scores)
    return float((np.sign(score[truth][:, None] - score[~truth]).mean() + 1) / 2)


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in ("a", "an", "the")]


def _overlap(text: str, within: str) -> float:
    words, known = _words(text), set(_words(within))
    return sum(word in known for word in words) / len(words) if words else 0.0


def substring(row: Row) -> bool:
    phrases = (" ".join(_words(phrase)) for phrase in row["expected"])
    return any(phrase and phrase in " ".join(_words(row["answer"])) for phrase in phrases)


def token_recall(row: Row) -> bool:
    return any(_overlap(phrase, row["answer"]) >= 0.5 for phrase in row["expected"])


def keywords(row: Row) -> bool:
    return bool(_KEYWORDS.search(row["answer"].lower()))


def rules_say_correct(row: Row) -> bool:
    return bool(assess_answer(tuple(row["expected"]), row["answer"], row["question"]).correct)


def rules_say_refused(row: Row) -> bool:
    return assess_answer(UNSET, row["answer"], row["question"]).refused


def _from(rows: list[Row], source: str) -> list[Row]:
    return [row for row in rows if row["source"].startswith(source)]


def _one_system(row: Row) -> Row:
    """The short answers name their system, if at all, after a slash in their source."""
    source, _, system = row["source"].partition("/")
    return {"source": source, "system": system or "all"}


def _print_kappas(label: str, groups: dict[str, list[Row]], judges: dict[str, Judge]) -> None:
    table = []
    for group, rows in groups.items():
        labels = [row[label] for row in rows]
        for name, judge in judges.items():
            verdicts = [judge(row) for row in rows]
            false_yes = sum(said and not true for true, said in zip(labels, verdicts, strict=True))
            false_no = false_yes + sum(labels) - sum(verdicts)
            figures, interval = agreement(labels, verdicts), kappa_interval(rows, labels, verdicts)
            table.append([group, len(rows), name, *figures, interval, false_yes, false_no])
    headers = [f"{label}?", "rows", "scorer", "accuracy", "balanced", "kappa", "95% interval"]
    print(tabulate(table, [*headers, "false yes", "false no"], floatfmt=".3f"), end="\n\n")


def _print_groundedness(rows: list[Row]) -> None:
    table = []
    for source in sorted({row["source"].split("/")[0] for row in rows}):
        own = _from(rows, source)
        labels = [row["supported"] for row in own]
        shares = [ground(row["answer"], row["contexts"], row["question"]).share for row in own]
        overlaps = [_overlap(row["answer"], " ".join(row["contexts"])) for row in own]
        # An answer that states nothing states nothing unsupported.
        rules = auroc(labels, [1.0 if share is None else share for share in shares])
        rated = [row for row in zip(labels, overlaps, shares, strict=True) if row[2] is not None]
        truth, *scores = zip(*rated, strict=True)
        every = [source, len(own), shares.count(None), auroc(labels, overlaps), rules]
        table.append([*every, *(auroc(truth, score) for score in scores)])
    headers = ["supported?", "rows", "no statement", "token overlap AUROC", "rules AUROC"]
    headers += ["overlap, measured rows", "rules, measured rows"]
    print(tabulate(table, headers, floatfmt=".3f"), end="\n\n")


def print_agreement(part: Part, data: Path) -> None:
    print(f"Part: {part}\n")
    answers, replies = labelled("correctness", part, data), labelled("refusal", part, data)
    _print_kappas(
        "correct",
        {
            "all, by people": answers,
            "NQ301": _from(answers, "nq301"),
            "EVOUNA NQ": _from(answers, "evouna-nq"),
            "EVOUNA TriviaQA": _from(answers, "evouna-tq"),
            "Chinese, model-labelled": chinese(part, data),
        },
        {"substring": substring, "token recall": token_recall, "rules": rules_say_correct},
    )
    long = long_answers(part, data)
    sources = sorted({row["source"] for row in long})
    groups = {source: [row for row in long if row["source"] == source] for source in sources}
    groups["long, model-written"] = model_written("long", part)
    _print_kappas("correct", groups, {"rules": rules_say_correct})
    print_systems("long answers", long)
    print_systems("key phrases", [row | _one_system(row) for row in answers])
    _print_kappas(
        "refused",
        {
            "all, by people": replies,
            "XSTest": _from(replies, "xstest"),
            "MTRAG-UN": _from(replies, "mtrag"),
            "hard, model-labelled": labelled("refusal-model-labelled", part, data),
            "explained, model-written": model_written("refusals", part),
        },
        {"keywords": keywords, "rules": rules_say_refused},
    )
    _print_groundedness(labelled("grounding", part, data))


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the rules with labelled answers.")
    parser.add_argument(
        "--part", choices=["tuning", "held-out", "all"], help="default: the last two"
    )
    parser.add_argument("--data", type=Path, default=DATA, help="holds labelled/ and qa/")
    parser.add_argument("--no-speed", action="store_true", help="leave out the speed figures")
    options = parser.parse_args()
    if not (options.data / "labelled").is_dir():
        sys.exit(f"No labelled data in {options.data}. Give its folder with --data.")
    parts: list[Part] = [options.part] if options.part else ["held-out", "all"]
    for part in parts:
        print_agreement(part, options.data)
    if not options.no_speed:
        print_speed(options.data)


if __name__ == "__main__":
    main()
