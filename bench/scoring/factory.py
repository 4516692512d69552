"""From the `scoring` section to a scorer, and the measures that it can give."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from bench.errors import BadSetting, MissingExtra, suggest
from bench.scenario.scoring import Scoring
from bench.scoring.rules import VERSION

if TYPE_CHECKING:
    from bench.scoring.cascade import Scorer

MEASURES = {
    "recall@k": "The share of an item's sources that are among the first k results.",
    "precision@k": "The first k results that bring one of the item's sources, divided by k.",
    "hit@k": "The share of questions with at least one source among the first k results.",
    "mrr": "One over the rank of the first result that is a source, or 0 when none is.",
    "ndcg@k": "How near the top the sources are among the first k results, from 0 to 1.",
    "redundancy@k": "The share of the first k results that repeat an earlier one.",
    "key_point_coverage": "The share of an item's key points that the answer holds.",
    "token_f1": "F1 of the words or Chinese characters shared with the nearest expected answer.",
    "answer_length": "Words and Chinese characters in an answer, refusals left out.",
    "rouge_l": "F1 of the longest common subsequence with the nearest expected answer.",
    "bleu": "sacreBLEU's sentence BLEU against the expected answers, from 0 to 1.",
    "chrf": "sacreBLEU's character n-gram F-score against the expected answers, from 0 to 1.",
    "readability": "Flesch reading ease of answers in English; higher is easier.",
    "sentence_length": "Words and Chinese characters in a sentence of an answer.",
}
_ASKED_FOR_AS = {
    "rouge_l": "rouge_l",
    "bleu": "bleu",
    "chrf": "chrf",
    "readability": "readability",
    "sentence_length": "readability",
}


def measure_names(settings: Scoring) -> list[str]:
    """The keys that `Score.measures` can hold under these settings."""
    names = []
    for name in MEASURES:
        if name.endswith("@k"):
            names += [f"{name[:-1]}{k}" for k in sorted(set(settings.k))]
        elif name not in _ASKED_FOR_AS or _ASKED_FOR_AS[name] in settings.metrics:
            names.append(name)
    return names


def check_scorer(settings: Scoring, folder: str, *, retrieval_only: bool = False) -> None:
    """As `make_scorer`, but the first request does not wait for the rules to be compiled."""
    if settings.scorer == "rules":
        _check_rules(settings)
    else:
        make_scorer(settings, folder, retrieval_only=retrieval_only)


def _check_rules(settings: Scoring) -> None:
    if {"bleu", "chrf"} & set(settings.metrics) and not find_spec("sacrebleu"):
        raise MissingExtra("Scoring with BLEU or chrF", "bleu")
    if not all(map(str.strip, settings.refusal_markers)):
        raise BadSetting("scoring.refusal_markers", "an empty marker would match every answer.")


def make_scorer(settings: Scoring, folder: str, *, retrieval_only: bool = False) -> "Scorer":
    """Checks the settings. It sends nothing and writes nothing."""
    from bench.scoring.cascade import Scorer

    _check_rules(settings)
    version = f"rules {VERSION}"
    if retrieval_only:
        return Scorer("retrieval only", version, settings, retrieval_only=True)
    markers = ", ".join(sorted(settings.refusal_markers))
    suffix = f" (refusal markers: {markers})" if markers else ""
    if settings.scorer == "rules":
        return Scorer("rules" + suffix, version, settings)
    if settings.scorer == "judge":
        from bench.scoring.judge.tier import LlmJudge

        judge = LlmJudge(settings, folder)
        return Scorer(judge.name + suffix, version, settings, judge)
    if ":" in settings.scorer:
        from bench.scoring.function import ScorerFunction

        function = ScorerFunction(settings.scorer, folder)
        version += f", function {function.source_digest}"
        return Scorer(settings.scorer + suffix, version, settings, function)
    hint = suggest(settings.scorer, ("rules", "judge", "module:name"))
    raise BadSetting("scoring.scorer", f"there is no scorer '{settings.scorer}'. {hint}")
