"""Whether synthetic prompts had the length asked for, and whether load garbled their replies."""

import math
from collections.abc import Iterator

from bench.golden.synthetic import ITEMS, MOST_MISSES
from bench.metrics.configuration_data import ConfigurationData
from bench.store.summary import MetricSet, Notice
from bench.text.language import _

GARBLED = "garbled"
_LENGTH_SLACK = 0.03
_SIGNIFICANCE = 0.05


def synthetic_notices(data: ConfigurationData, figures: MetricSet) -> Iterator[Notice]:
    wanted = data.setup.configuration.scenario.golden.synthetic
    if not wanted or not data.table["ok"].any():
        return
    sent, received = (figures.metrics[f"{side}_tokens.mean"] for side in ("input", "output"))
    if sent is None:
        message = _(
            "The service gave no token usage, so the prompts' length is a guess of one token "
            "for each word."
        )
        yield Notice("input_length", message)
    elif abs(sent / wanted.input_tokens - 1) > _LENGTH_SLACK:
        message = _(
            "The prompts had {mean:,.0f} tokens on average, and not {wanted:,}.",
            mean=sent,
            wanted=wanted.input_tokens,
        )
        yield Notice("input_length", message)
    if received is not None and abs(received / wanted.output_tokens - 1) > _LENGTH_SLACK:
        message = _(
            "The replies had {mean:,.0f} tokens on average, and not {wanted:,}.",
            mean=received,
            wanted=wanted.output_tokens,
        )
        yield Notice("output_length", message)
    yield from _fact_notices(data)


def _fact_notices(data: ConfigurationData) -> Iterator[Notice]:
    unloaded = [row.right for row in data.uncounted if row.record.phase == "fact_check"]
    found, asked = sum(unloaded), len(unloaded)
    if found < ITEMS - MOST_MISSES:
        message = _(
            "With no load, the model found the code hidden in {found:,} of {asked:,} prompts. "
            "That is too few to show what load does, so the replies are not scored.",
            found=found,
            asked=asked,
        )
        yield Notice("fact_not_found", message)
        return
    right = data.table.replies["right"]
    if chance_of_as_many(found, asked, int(right.sum()), len(right)) <= _SIGNIFICANCE:
        message = _(
            "Under load, {share:.0%} of replies lacked the code that their prompt hid. With no "
            "load, {missed:,} of {asked:,} did.",
            share=1 - float(right.mean()),
            missed=asked - found,
            asked=asked,
        )
        yield Notice(GARBLED, message)


def chance_of_as_many(found: int, asked: int, found_loaded: int, asked_loaded: int) -> float:
    """Fisher's exact test: how often the unloaded prompts would do this well by chance."""
    hits, total = found + found_loaded, asked + asked_loaded
    ways = (
        math.comb(hits, count) * math.comb(total - hits, asked - count)
        for count in range(found, asked + 1)
    )
    return sum(ways) / math.comb(total, asked)
