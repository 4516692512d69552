"""Every metric's name, meaning, unit and good direction."""

import re
from typing import Literal

from msgspec import Struct

from bench.scoring.factory import MEASURES

Unit = Literal["ms", "s", "share", "per_s", "count", "cost", "number"]
STATISTICS = ("mean", "min", "p50", "p90", "p95", "p99", "max")


class Definition(Struct, frozen=True):
    text: str
    unit: Unit
    better: Literal["lower", "higher"] | None
    quality: bool = False


def _time(text: str) -> Definition:
    return Definition(text, "ms", "lower")


def _gain(text: str) -> Definition:
    return Definition(text, "share", "higher", quality=True)


def _loss(text: str) -> Definition:
    return Definition(text, "share", "lower", quality=True)


DISTRIBUTIONS = {
    "latency_ms": _time(
        "Start to the reply's end, over requests without error. A request starts when it is due "
        "in an open loop, and when it is sent in a closed one."
    ),
    "ttft_ms": _time(
        "Start to the first generated text, reasoning included. Equal to latency without streaming."
    ),
    "ttfo_ms": _time("Start to the first text of the answer itself."),
    "itl_ms": _time("Each gap between two text events of a stream."),
    "tpot_ms": _time("Time for each token after the first, by the service's own token count."),
    "send_lag_ms": _time("Due to sent in an open loop: the generator's own lateness."),
    "stage_ms.NAME": _time("Time in one stage of the service, as the service reports it."),
}

SCALARS = {
    "requests": Definition("Counted requests. None is dropped or retried.", "count", None),
    "errors": Definition("Requests that failed, timed out or were cut off.", "count", "lower"),
    "error_rate": Definition("Errors / requests.", "share", "lower"),
    "unsent": Definition("Requests that the generator could not send.", "count", "lower"),
    "cut_short": Definition("Replies that the token limit stopped.", "count", "lower"),
    "offered_qps": Definition("Requests due, a second.", "per_s", None),
    "qps": Definition("Replies without error, a second.", "per_s", "higher"),
    "good_qps": Definition(
        "Replies that were right and within the `good` limits, a second.", "per_s", "higher"
    ),
    "tokens_per_s": Definition(
        "Output tokens a second, by the service's count.", "per_s", "higher"
    ),
    "cost_per_1k_requests": Definition(
        "The service's token counts at the stated prices, for 1,000 replies.", "cost", "lower"
    ),
    "repeat_rate": Definition("Requests whose text this run had already asked.", "share", None),
    "cache_hit_rate": Definition("Replies that the service marked as hits.", "share", "higher"),
    "cache_hit_rate.NAME": Definition(
        "Hits in one cache layer, among the replies that consulted it.", "share", "higher"
    ),
    "intended_hit_rate": Definition("The hit rate that the cache mode aims at.", "share", None),
    "generator_cpu": Definition("The busiest worker's share of one core.", "share", "lower"),
    "loop_lag_ms.p99": _time("How late the worst worker's event loop ran, at P99."),
    "coverage": _gain("Answered / all. A failed request counts as a refusal."),
    "hallucination_rate": _loss("Answers to questions that must be refused / all answers."),
    "faithfulness": _gain("Right answers / answers to questions that have one."),
    "false_answer_rate": _loss(
        "Answers to questions that must be refused / replies without error to such questions."
    ),
    "accuracy": _gain("(Right answers + true refusals without error) / all."),
    "groundedness": _gain("The share of an answer that its retrieved text supports."),
    "ann_recall@k": _gain("The share of the k exact nearest neighbours that came back."),
    "false_hit_rate": _loss(
        "Look-alike questions that got the cached answer of another question / those probed."
    ),
    "paraphrase_hit_rate": Definition(
        "Paraphrases that hit their question's cache entry / those probed.", "share", "higher"
    ),
    "stale_rate": _loss("Old answers / replies to changed questions, after the data changed."),
    "time_to_fresh_s": Definition(
        "From the change of data to the last stale reply.", "s", "lower", quality=True
    ),
    "degraded_rate": _loss(
        "Replies that were not right under load / replies to questions that were right unloaded."
    ),
    "noise_rate": _loss(
        "Questions that were right in one unloaded pass and not in the next: the part of "
        "degraded_rate that load does not explain."
    ),
}

# The scorer's measures are shares, and more is better, but for these.
_UNUSUAL_MEASURES: dict[str, tuple[Unit, Literal["lower", "higher"] | None]] = {
    "redundancy@k": ("share", "lower"),
    "answer_length": ("number", None),
    "readability": ("number", None),
    "sentence_length": ("number", None),
}
_SLICE = re.compile(r"(?:first|repeat|hit|miss)\.")
_NAMED = re.compile(r"^(stage_ms|cache_hit_rate)\..+")


def define(name: str) -> Definition | None:
    return _define_whole(split_name(name)[1])


def is_quality(name: str) -> bool:
    definition = define(name)
    return definition is not None and definition.quality


def split_name(name: str) -> tuple[str, str]:
    """A metric's slice prefix (empty, or ending in a dot) and the rest."""
    if found := _SLICE.match(name):
        return found[0], name[found.end() :]
    if name.startswith("type."):
        # A label may hold dots itself.
        for dot in re.finditer(r"\.", name):
            if dot.start() > len("type.") and _define_whole(name[dot.end() :]):
                return name[: dot.end()], name[dot.end() :]
    return "", name


def _define_whole(name: str) -> Definition | None:
    stem, _, statistic = name.rpartition(".")
    if statistic in STATISTICS and (found := DISTRIBUTIONS.get(_NAMED.sub(r"\1.NAME", stem))):
        return found
    general = re.sub(r"@[1-9]\d*$", "@k", _NAMED.sub(r"\1.NAME", name))
    if general in MEASURES:
        unit, better = _UNUSUAL_MEASURES.get(general, ("share", "higher"))
        return Definition(MEASURES[general], unit, better, quality=better is not None)
    return SCALARS.get(general)
