"""A limit on one metric, as written in `slo` and `abort_if`: `ttft_ms.p95 <= 800`."""

import operator
import re
import unicodedata
from collections.abc import Callable

from msgspec import Struct

_COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_FORM = re.compile(
    r"(?P<metric>[^<>=]*[^<>=\s])\s*(?P<sign><=|>=|==|<|>)\s*"
    r"(?P<number>-?(?:\d+\.?\d*|\.\d+))\s*(?P<unit>%|ms|s)?"
)
_TIME = re.compile(r"_ms(?:\.\w+)?$|stage_ms\.")
_LABEL = re.compile(r"(?:type|during)\.[^<>=≤≥＜＞＝]*\.")


class Condition(Struct, frozen=True):
    text: str
    metric: str
    sign: str
    limit: float

    def holds(self, value: float) -> bool:
        return _COMPARE[self.sign](value, self.limit)


def parse_condition(text: str) -> Condition:
    """Raises ValueError, with what to write instead."""
    plain = unicodedata.normalize("NFKC", text).replace("≤", "<=").replace("≥", ">=").strip()
    if not (found := _FORM.fullmatch(plain)):
        raise ValueError(
            f"cannot read '{text}'. Write a metric, a comparison and a number, "
            "such as 'latency_ms.p95 <= 800' or 'coverage >= 60%'."
        )
    metric, unit = found["metric"], found["unit"]
    if label := _LABEL.match(text.strip()):
        # A label stays as the golden set spells it, full-width brackets and all.
        metric = label[0] + metric.removeprefix(unicodedata.normalize("NFKC", label[0]))
    own = "s" if metric.endswith("to_fresh_s") else "ms" if _TIME.search(metric) else "%"
    if unit and (unit == "%") != (own == "%"):
        raise ValueError(f"'{metric}' is not measured in {unit}. Remove the unit.")
    # Scaling the text, not the float, keeps 7% equal to 7/100.
    scale = {("%", "%"): "e-2", ("s", "ms"): "e3", ("ms", "s"): "e-3"}.get((unit, own), "")
    return Condition(text.strip(), metric, found["sign"], float(found["number"] + scale))
