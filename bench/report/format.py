"""How a metric's value is written. Rounding never turns a little into none, or most into all."""

from decimal import ROUND_FLOOR, Context

from bench.metrics.registry import define
from bench.store.summary import Interval, SloResult
from bench.text.language import _

DASH = "-"
_SUFFIXES = {"ms": " ms", "s": " s", "per_s": "/s"}


def unit_of(metric: str) -> str:
    definition = define(metric)
    return definition.unit if definition else "number"


def figure(metric: str, value: float | None, extra_digits: int = 0) -> str:
    """Without its unit, for a column whose heading has it."""
    if value is None:
        return DASH
    unit = unit_of(metric)
    if unit == "share":
        return percent(value, extra_digits)
    if unit == "count" and value == int(value):
        return f"{value:,.0f}"
    if unit == "ms" and 0 < value < 0.1 and not extra_digits:
        return f"{value:.2f}" if value >= 0.01 else "<0.01"
    return number(value, extra_digits)


def quantity(metric: str, value: float | None, extra_digits: int = 0) -> str:
    """With its unit, for a sentence."""
    if value is None:
        return _("not measured")
    return figure(metric, value, extra_digits) + _SUFFIXES.get(unit_of(metric), "")


def slo_value(slo: SloResult) -> str:
    """With enough digits to tell it from the limit."""
    digits = 0
    while digits < 6 and slo.value != slo.limit:
        if figure(slo.metric, slo.value, digits) != figure(slo.metric, slo.limit, digits):
            break
        digits += 1
    return quantity(slo.metric, slo.value, digits)


def difference(metric: str, value: float | None) -> str:
    """Signed; a change in a share is in percentage points."""
    if value is None:
        return DASH
    text = figure(metric, abs(value)).replace("%", " pt") + _SUFFIXES.get(unit_of(metric), "")
    return ("+" if value > 0 else "-" if value < 0 else "") + text


def span(metric: str, interval: Interval) -> str:
    low, high = (figure(metric, end) for end in interval)
    low = low.removesuffix("%")
    return _("{low} to {high}", low=low, high=high) if interval[0] < 0 else f"{low}–{high}"


def percent(share: float, extra_digits: int = 0) -> str:
    if share in (0, 1):
        return f"{abs(share):.0%}"
    digits = 1 + extra_digits
    while digits < 8 and round(share * 100, digits) in (0, 100):
        digits += 1
    return f"{share:.{digits}%}"


def rough_percent(share: float) -> str:
    """In whole percent for a sentence, unless that would hide how near it is to none or all."""
    return f"{share:.0%}" if 0.02 <= share <= 0.98 else percent(share)


def duration(seconds: float) -> str:
    if seconds >= 2 * 3600:
        return _("{count:,.1f} hours", count=seconds / 3600)
    if seconds >= 2 * 60:
        return _("{count:,.0f} minutes", count=seconds / 60)
    return _("{count:.3g} seconds", count=round(seconds, 0 if seconds >= 10 else 2))


def number(value: float, extra_digits: int = 0) -> str:
    """Three significant digits, and all of the whole ones."""
    if value == 0:
        return "0"
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{min(9, max(0, 2 - exponent) + extra_digits)}f}"


def threshold(value: float) -> str:
    """Rounded down: a little more would refuse the answers that sit exactly on it."""
    return f"{float(Context(6, ROUND_FLOOR).create_decimal(repr(value))):g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
