"""Would a small local model agree with people better than the rules do?

    python -m benchmarks.agreement_model

It needs the `models` extra and a few minutes of one core. MiniLM's similarities are weighed on the
tuning part, alone and beside the rules' verdict, and compared with the rules on the held-out part.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from tabulate import tabulate

from bench.demo.embed import minilm_embedder
from bench.scoring.rules.grounding import ground
from bench.scoring.rules.statements import statements
from bench.scoring.rules.verdict import assess_answer
from bench.text.sentences import sentences
from benchmarks.agreement import agreement, auroc
from benchmarks.agreement_data import Row, labelled

_embedder = cache(minilm_embedder)


@cache
def _vector(text: str) -> np.ndarray:
    vector = _embedder()(text).astype(float)
    return vector / np.linalg.norm(vector)


def _nearest(text: str, others: list[str]) -> float:
    return max(float(_vector(text) @ _vector(other)) for other in others)


def correctness_features(row: Row) -> list[float]:
    """Two from the rules, and then two from the model."""
    question, answer, expected = row["question"], row["answer"], row["expected"]
    verdict = assess_answer(tuple(expected), answer, question)
    sign = 1.0 if verdict.correct else -1.0
    with_question = _nearest(f"{question} {answer}", [f"{question} {e}" for e in expected[:2]])
    return [sign, sign * verdict.sure, _nearest(answer, expected[:4]), with_question]


def grounding_features(row: Row) -> list[float]:
    found = ground(row["answer"], row["contexts"], row["question"])
    evidence = [sentence for text in row["contexts"] for sentence in sentences(text)]
    nearest = [_nearest(claim.text, evidence) for claim in statements(row["answer"])] or [1.0]
    share = 1.0 if found.share is None else found.share
    return [share, float(bool(found.unsupported)), min(nearest), float(np.mean(nearest))]


def logistic(features: np.ndarray, labels: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Fits by Newton's method, and returns the log-odds as a function."""
    x = np.c_[features, np.ones(len(features))]
    weights, ridge = np.zeros(x.shape[1]), 0.01 * np.eye(x.shape[1])
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve(
            x.T * (p * (1 - p)) @ x + ridge, x.T @ (labels - p) - ridge @ weights
        )
    return lambda new: new @ weights[:-1] + weights[-1]


def compare(name: str, label: str, source: str, features: Callable, figure: Callable) -> list:
    tuning, held_out = (
        [row for row in labelled(name, part) if row["source"].startswith(source)]
        for part in ("tuning", "held-out")
    )
    x, new = (np.array([features(row) for row in rows]) for rows in (tuning, held_out))
    y, truth = (np.array([row[label] for row in rows]) for rows in (tuning, held_out))
    rules, model, both = new[:, 0], logistic(x[:, 2:], y)(new[:, 2:]), logistic(x, y)(new)
    _, question = np.unique([row["question"] for row in held_out], return_inverse=True)
    chance, gains, count = np.random.default_rng(1), [], question.max() + 1
    for _ in range(1000):
        drawn = np.bincount(chance.choice(count, count), minlength=count)
        rows = np.repeat(np.arange(len(truth)), drawn[question])
        gains.append(figure(truth[rows], both[rows]) - figure(truth[rows], rules[rows]))
    interval = "{:+.3f} to {:+.3f}".format(*np.percentile(gains, [2.5, 97.5]))
    return [len(truth), *(figure(truth, scores) for scores in (rules, model, both)), interval]


def main() -> None:
    def kappa(labels: np.ndarray, scores: np.ndarray) -> float:
        return agreement(labels, scores > 0).kappa

    table = [
        ["correctness, kappa", *compare("correctness", "correct", "", correctness_features, kappa)],
        ["NQ301, kappa", *compare("correctness", "correct", "nq301", correctness_features, kappa)],
        ["RAGTruth, AUROC", *compare("grounding", "supported", "ragt", grounding_features, auroc)],
    ]
    headers = ["held-out", "rows", "rules", "MiniLM", "both", "gain of both, 95%"]
    print(tabulate(table, headers, floatfmt=".3f"))


if __name__ == "__main__":
    main()
