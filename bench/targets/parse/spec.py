"""How one target's replies are read: its selectors and signals, compiled once."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import structs

from bench.errors import BadSetting
from bench.scenario.target import CacheControl, ReplySelectors, Signal, Stop, TargetSettings
from bench.targets.errors import redactor
from bench.targets.parse.keep import Keep
from bench.targets.parse.selectors import (
    Selector,
    SelectorIndex,
    compile_list_selector,
    compile_selector,
    parse,
    plain_path,
    text_test,
)
from bench.targets.service import service_of, with_defaults

_LISTS = ("contexts", "context_ids", "context_scores", "context_distances")
# Within one event: another choice is left unread, and text comes before the call beside it.
_ORDER = {"choice": -1, "tool_calls": 1, "stop_reason": 2, "done": 3}
_NO_END_MARK = ("done", "eof")
_STRING_VALUE = rb'\s*:\s*"((?:[^"\\]|\\.)*)"'
_MS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}

Layer = str | None  # None is the cache whose hits are `cache_hit`


class ReplySpec:
    def __init__(self, given: TargetSettings) -> None:
        target, service = with_defaults(given), service_of(given.kind)
        self.target = target
        self.reply = _compile(target.reply, "target.reply")
        self.blocked = self.reply.pop("blocked", None)
        self.events = _compile(target.events, "target.events")
        self.events.pop("blocked", None)
        self.keep = Keep(target.session)
        self.stop_reasons = _stop_reasons(given, service.stop_reasons)
        self.selectors_for_reply = _indexed(self.reply, target.reply, always="refused")
        self.selectors_for_event = _indexed(self.events, target.events)
        self.cumulative = bool(target.events and target.events.cumulative)
        self.reads_events = "text" in self.events or "answer" in self.events
        self.only_whole_answers = self.reads_events and "text" not in self.events
        self.retrieval_only = "context_ids" in self.reply and "answer" not in self.reply
        # A body that no selector reads is the answer itself.
        self.plain_text = "answer" not in self.reply and not self.retrieval_only
        self.best_first = service.best_first
        self.ms_per_unit = _MS[target.timings_unit or "ms"]
        self.refusal_text = re.compile(service.refusal_text) if service.refusal_text else None
        try:
            self.strip = re.compile(target.strip) if target.strip else None
        except re.error as error:
            raise BadSetting("target.strip", f"not a regular expression: {error}.") from None
        self.redact = redactor(given)

        cache = target.cache or CacheControl()
        self.signals: dict[Layer, Signal] = {None: cache.hit} if cache.hit else {}
        self.signals.update(cache.layers.items())
        self.header_signals: list[tuple[Layer, str]] = []
        self.reply_signals: list[tuple[Layer, Selector]] = []
        self.event_signals: list[tuple[Layer, Selector]] = []
        for layer, signal in self.signals.items():
            self._add_signal(layer, signal)

        # For an EventTemplate: the text's string, and the selectors that ignore the text.
        trees = {name: parse(getattr(target.events, name), name) for name in self.events}
        path = plain_path(trees["text"]) if "text" in trees and not self.event_signals else None
        self.text_string = None
        if path and path[0] == "data" and path[1:]:
            self.text_string = re.compile(re.escape(f'"{path[-1]}"'.encode()) + _STRING_VALUE)
        self.ignoring_text = {
            name
            for name, tree in trees.items()
            if ((test := text_test(tree)) and test[0] != path and '"' not in test[1])
            or (name == "choice" and plain_path(tree) not in (None, path))
        } - {"refused"}

    def _add_signal(self, layer: Layer, signal: Signal) -> None:
        key = "target.cache.hit" if layer is None else f"target.cache.layers.{layer}"
        if bool(signal.header) == bool(signal.field or signal.event):
            raise BadSetting(key, "give either `header` or `field`.")
        if signal.header:
            self.header_signals.append((layer, signal.header))
        if signal.field:
            self.reply_signals.append((layer, compile_selector(signal.field, f"{key}.field")))
        if signal.event:
            self.event_signals.append((layer, compile_selector(signal.event, f"{key}.event")))
        elif signal.field:
            # People write it for the reply, or as they write their other selectors of events.
            for selector in (f"data | {signal.field}", signal.field):
                self.event_signals.append((layer, compile_selector(selector, f"{key}.field")))


def _compile(selectors: ReplySelectors | None, key: str) -> dict[str, Selector]:
    compiled = {}
    given = structs.asdict(selectors or ReplySelectors())
    for name in sorted(given, key=lambda name: _ORDER.get(name, 0)):
        expression = given[name]
        if not (expression and isinstance(expression, str)) or (name, expression) == _NO_END_MARK:
            continue
        if name in _LISTS:
            keep_ranks = name == "context_ids"
            compiled[name] = compile_list_selector(expression, f"{key}.{name}", keep_ranks)
        else:
            compiled[name] = compile_selector(expression, f"{key}.{name}")
    return compiled


def _indexed(
    compiled: dict[str, Selector], given: ReplySelectors | None, always: str = ""
) -> Callable[[Any], list[tuple[str, Selector]]]:
    """A function from a value to those of the selectors that can find something in it."""
    index = SelectorIndex()
    for place, name in enumerate(compiled):
        index.add(1 << place, parse("@" if name == always else getattr(given, name), name))

    @lru_cache(maxsize=1024)
    def with_bits(bits: int) -> list[tuple[str, Selector]]:
        return [pair for place, pair in enumerate(compiled.items()) if bits >> place & 1]

    return lambda value: with_bits(index.bits(value))


def _stop_reasons(target: TargetSettings, usual: dict[str, Stop]) -> dict[str, Stop]:
    """The kind's table and the scenario's. A flag that is turned off stays off."""
    turned_off = {
        flag
        for flag in ("cut_short", "refused")
        for selectors in (target.reply, target.events)
        if selectors and getattr(selectors, flag) == ""
    }
    table: dict[str, Stop] = {
        reason: "complete" if stop in turned_off else stop for reason, stop in usual.items()
    }
    return table | {reason.lower(): stop for reason, stop in target.stop_reasons.items()}
