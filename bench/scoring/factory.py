"""From the `scoring` section to a scorer."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from bench.errors import BadSetting, MissingExtra, suggest
from bench.scenario.scoring import Scoring
from bench.scoring.rules import VERSION
from bench.text.language import _

if TYPE_CHECKING:
    from bench.scoring.cascade import Scorer


def check_scorer(settings: Scoring, folder: str, *, retrieval_only: bool = False) -> None:
    """As `make_scorer`, but the first request does not wait for the rules to be compiled."""
    if settings.scorer == "rules":
        _check_rules(settings)
    else:
        make_scorer(settings, folder, retrieval_only=retrieval_only)
    if settings.labels:
        from bench.scoring.labels import read_labels

        read_labels(settings.labels)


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
        return Scorer(_("retrieval only"), version, settings, retrieval_only=True)
    markers = ", ".join(sorted(settings.refusal_markers))
    suffix = f" (refusal markers: {markers})" if markers else ""
    if settings.scorer == "rules":
        return Scorer(_("rules") + suffix, version, settings)
    if settings.sample:
        suffix += ", for a sample"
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
