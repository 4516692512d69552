"""What replies cost, from tokens and from replicas, and what a cache saves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bench.metrics.metric import Inputs, Missing
from bench.metrics.speed import NO_REPLY
from bench.scenario.prices import Prices
from bench.text.language import _

if TYPE_CHECKING:
    from bench.metrics.table import RequestTable


def _token_cost(replies: RequestTable, prices: Prices | None) -> float | Missing:
    """A cache hit that states no usage used no tokens."""
    if not prices:
        return Missing(_("the scenario states no `prices`"))
    if not len(replies):
        return Missing(NO_REPLY)
    misses = replies.where(replies["hit"] != 1)
    if lacking := len(misses) - len(misses.having("input_tokens", "output_tokens")):
        return Missing(_("{n:,} of {total:,} replies gave no usage", n=lacking, total=len(replies)))
    prompt, output = replies.total("input_tokens"), replies.total("output_tokens")
    return prices.cost(prompt, output, min(replies.total("cached_tokens"), prompt))


def _token_prices(inputs: Inputs) -> Prices | None:
    """None where `prices` gives only a currency."""
    prices = inputs.scenario.prices if inputs.scenario else None
    return None if prices and prices.currency and not prices.cost(1, 1) else prices


def per_1k_requests(inputs: Inputs) -> float | Missing:
    replies = inputs.table.replies
    cost = _token_cost(replies, _token_prices(inputs))
    return cost if isinstance(cost, Missing) else 1000 * cost / len(replies)


def per_1k_right(inputs: Inputs) -> float | Missing:
    table, prices = inputs.table, _token_prices(inputs)
    capacity = inputs.scenario.capacity if inputs.scenario else None
    replica = capacity.price_per_second if capacity else None
    if not prices and replica is None:
        return Missing(_("the scenario states no `prices`, nor a replica's price and period"))
    scored = table.where(table.graded)
    if not (right := scored.total("right")):
        return Missing(_("no reply was scored as right"))
    cost = _token_cost(scored.replies, prices) if prices else 0.0
    if isinstance(cost, Missing):
        return cost
    if capacity and replica is not None:
        # Each request that was sent bears an equal part of the replicas' time.
        sent = len(table) if table.whole_windows else len(table.columns["ok"])
        cost += replica * capacity.replicas_tested * table.seconds * len(scored) / sent
    return 1000 * cost / right


def cache_saving(inputs: Inputs) -> float | Missing:
    replies, prices = inputs.table.replies, _token_prices(inputs)
    cost = _token_cost(replies, prices)
    if isinstance(cost, Missing):
        return cost
    assert prices
    misses, hits = replies.where(replies["hit"] != 1), replies.where(replies["hit"] == 1)
    if not ((replies["hit"] >= 0).any() or replies.total("cached_tokens")):
        return Missing(_("no hit signal"))
    if len(hits) and (hits["output_tokens"] > 0).all() and not hits.total("cached_tokens"):
        return Missing(_("hits state output tokens too, so they are priced like misses"))
    if not len(misses):
        return Missing(_("every reply was a hit, so the cost of a miss is not known"))
    uncached = prices.cost(misses.total("input_tokens"), misses.total("output_tokens"))
    return 1000 * (uncached / len(misses) - cost / len(replies))
