"""Quantities, dates and times of day, read from text and compared by value."""

import re
from collections.abc import Iterator
from decimal import Decimal

from msgspec import Struct

from bench.scoring.rules.units import CURRENCY_SIGNS, DOLLAR_CODES, UNITS, same_measure


class Quantity(Struct, frozen=True, gc=False):
    text: str
    low: Decimal  # in the measure's smallest unit
    high: Decimal  # differs from `low` in a range
    number: str  # as written, since version 3.10 is not 3.1
    measure: str = ""
    bound: int = 0  # 1 for "at least", -1 for "at most"
    ordinal: bool = False
    size: Decimal = Decimal(1)  # of the unit that it was written in

    @property
    def is_year(self) -> bool:
        return not self.measure and len(self.number) == 4 and 1000 <= self.low <= 2200


class Date(Struct, frozen=True, gc=False):
    text: str
    year: int | None
    month: int
    day: int | None


class Time(Struct, frozen=True, gc=False):
    text: str
    minutes: tuple[int, ...]  # after midnight; two readings of "9:00"


class Code(Struct, frozen=True, gc=False):
    """A version, a telephone number or the like: equal only digit for digit."""

    text: str
    digits: str


Fact = Quantity | Date | Time | Code

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {name: n for n, name in enumerate(_MONTH_NAMES.split(), 1)}
_MONTHS = MONTHS | {name[:3]: n for name, n in MONTHS.items()} | {"sept": 9}
_MONTH = rf"(?P<month>{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?(?![\da-z]|[:.]\d)"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}([-/.])(?P<month>[01]?\d)\2(?P<day>[0-3]?\d)(?!\d|\.\d)t?",
        r"(?:(?P<year>\d{3,4}) ?年 ?)?(?P<month>[01]?\d) ?月份?(?: ?(?P<day>[0-3]?\d) ?[日号])?",
        rf"{_DAY}(?: of |[ -]){_MONTH}(?: ?[,-]? ?{_YEAR})?",
        rf"(?P<day>1[3-9]|[23]\d)[-/.](?P<month>[01]?\d)[-/.]{_YEAR}",
        rf"(?P<month>[01]?\d)[-/](?P<day>1[3-9]|[23]\d)[-/]{_YEAR}",
        rf"{_YEAR}[-/](?P<month>0[1-9])(?![\d/-])(?P<day>)",
    )
]
_MAYBE_DATE = re.compile(rf"\d{{1,4}}(?:[-/.]\d| ?[年月]|(?:st|nd|rd|th)?(?: of |[ -]){_MONTH})")
_MONTH_FIRST = re.compile(rf"{_MONTH}(?: (?:the )?{_DAY})?(?: ?,? ?(?:of )?{_YEAR})?")
_TIME = re.compile(
    r"(?P<hour>[012]?\d)(?:[:.](?P<minute>[0-5]\d)(?::00)?(?!\d))? ?"
    r"(?:(?P<half>[ap])\.?m\b|(?P<clock>oclock|[点时]钟?整?)"
    r"(?:(?P<past>半|[0-5]?\d)(?:分|(?![\d.])))?)?"
)
_MAYBE_TIME = re.compile(
    r"\d\d?(?::[0-5]\d|(?:\.\d\d)? ?(?:[ap]\.?m\b|oclock|点|时(?![间期代候])))"
)
_TIME_FOLLOWS = re.compile(r"\d\d?(?= ?(?:-|to|到|至) ?\d\d?(?::\d\d)? ?(?:[ap]\.?m\b|点))")
_MORNING, _EVENING = ("上午", "早上", "早晨", "凌晨", "早"), ("下午", "晚上", "傍晚", "晚")
_HALF_OF_DAY = re.compile(r" in the (?:(morning)|afternoon|evening)")
_CODE = re.compile(
    r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}(?![\d-])|"
    r"\d+(?:\.\d+){2,}|\d{2,4}(?:-\d{2,5}){2,}|\d{3,4}(?:\)? \d{3,4})(?:[ -]\d{4})|0\d+(?:-\d+)?"
    r"(?![.\d])"
    r"|\d+(?:/\d+){2}|\d{25,}"
)
_NUMBER = r"\d{1,24}(?:\.\d{1,24})?"
_AMOUNT = re.compile(rf"(?:(\d{{1,6}}) )?(\d{{1,3}})/([1-9]\d{{0,5}})(?!\d)|{_NUMBER}")
_RANGE = re.compile(
    rf"(?P<link> ?[-~] ?|(?<=\b[12]\d{{3}})/(?=[1-9]\d\b|00\b|[12]\d{{3}}\b)"
    rf"| to | or | and | ?[到至或] ?)(?:{CURRENCY_SIGNS})?(?P<high>{_NUMBER})"
    r"(?![\d:])"
)
_SUFFIX = re.compile(r"(st|nd|rd|th)\b|(?<=0)('?s\b| ?年代)")
_SMALLER = re.compile(r"(?: and |[ 零又])?(\d{1,3})")
_UNIT_LENGTHS: dict[str, list[int]] = {}
for _name in sorted(UNITS, key=len, reverse=True):
    if len(_name) not in _UNIT_LENGTHS.setdefault(_name[0], []):
        _UNIT_LENGTHS[_name[0]].append(len(_name))

_AT_LEAST = "at least|minimum of|minimum|(?:no|not) (?:less|fewer) than|至少|最少|最低|不[少低小]于"
_AT_MOST = (
    "at most|up to|maximum of|maximum|within|(?:no|not) more than|至多|最多|最高|不超过"
    "|不[多高大]于"
)
_OVER = "(?:more|greater|longer|higher) than|over|above|超过|[多高大]于|>=?|≥"
_UNDER = "(?:less|fewer|shorter|lower) than|under|below|不到|不足|[少低小]于|<=?|≤"
_BEFORE = re.compile(
    rf"(?:(?<![a-z])(?:(?P<over>{_AT_LEAST}|{_OVER})|(?P<under>{_AT_MOST}|{_UNDER})) ?)?"
    r"(?:(?P<minus>(?<![a-z\d%.)-])(?<![\d%][年月日天号点时])-|minus |negative |零下|负) ?)?"
    rf"(?:(?<![a-z])(?P<currency>{CURRENCY_SIGNS}) ?)?(?P<ordinal>第 ?)?\Z"
)
_BEFORE_ENDS = frozenset("tfmnroewsdpbykl少低于多高过到足>=≥<≤-下负$€£¥₹₩币第")
_AFTER = re.compile(r"(?P<over>[及或]?以上| or more)|[及或]?以[下内]|之?内| or (?:less|fewer)")
_CENTURY = re.compile(r"(\d\d) ?世纪 ?(\d)0 ?年代")
_START = re.compile(
    r"[0-9](?:(?<![a-z\d]\d)|(?<=v\d)(?<![a-z]v\d)(?=\d*\.\d)|(?<=usd\d|rmb\d|eur\d|cny\d|gbp\d)|"
    r"(?<=\dt\d))"
)
_START_OR_MONTH = re.compile(
    rf"{_START.pattern}|\b(?:{'|'.join(MONTHS)}|(?:{'|'.join(_MONTHS)})(?=\.? \d))\b"
)
# The commonest number in prose, which would otherwise be tried as everything else first.
_PLAIN_YEAR = re.compile(
    r"(?<![-负第])(1\d{3}|20\d\d)(?:年(?![\d 代到至或以之内及~-])|(?<=\bin \d{4})(?=[,.;] ))"
)
_HAS_MONTH = re.compile(
    r"jan|feb|mar(?:ch|\b)|apr|may|ju[nl]|aug|sep(?:t|\b)|oct|nov(?:em|\b)|dec(?:em|\b)"
)
_MODAL = re.compile(
    r"(?<!\bin )(?<!mid-)(?<!\bof )may "
    r"(?!(?:for|from|on|and|or|to|of|in|at|through|until|each|every|was|is|the \d)\b)[a-z]"
)


def find_facts(text: str) -> Iterator[tuple[int, int, Fact]]:
    """Each fact of a text that went through `in_digits`, with where it starts and ends."""
    starts = _START_OR_MONTH if _HAS_MONTH.search(text) else _START
    done = 0
    while found := starts.search(text, done):
        at = found.start()
        if year := _PLAIN_YEAR.match(text, at):
            done, value = year.end(), Decimal(year[1])
            yield at, done, Quantity(year[0], value, value, year[1])
        elif text[at].isdigit():
            start, done, fact = _date(text, at) or _time(text, at) or _number(text, at, done)
            yield start, done, fact
        elif (date := _MONTH_FIRST.match(text, at)) and not _MODAL.match(text, at):
            done = date.end() - date[0].endswith(".")
            yield at, done, _as_date(date)
        else:
            done = found.end()


def _as_date(found: re.Match[str]) -> Date:
    year, month, day = found["year"], found["month"], found["day"]
    number = _MONTHS.get(month) or int(month)
    return Date(found[0], int(year) if year else None, number, int(day) if day else None)


def _date(text: str, at: int) -> tuple[int, int, Fact] | None:
    if _MAYBE_DATE.match(text, at):
        for pattern in _DATES:
            if found := pattern.match(text, at):
                return at, found.end() - found[0].endswith("."), _as_date(found)
    return None


def _time(text: str, at: int) -> tuple[int, int, Fact] | None:
    is_time = _MAYBE_TIME.match(text, at) or _TIME_FOLLOWS.match(text, at)
    if not is_time or not (found := _TIME.match(text, at)):
        return None
    hour, half, start, end = int(found["hour"]), found["half"], at, found.end()
    minute = 30 if found["past"] == "半" else int(found["past"] or found["minute"] or 0)
    before = text[max(0, at - 3) : at].rstrip()
    for word in _MORNING + _EVENING:
        if before.endswith(word):
            half, start = "a" if word in _MORNING else "p", text.rindex(word, 0, at)
            break
    if spoken := _HALF_OF_DAY.match(text, end - found[0].endswith(" ")):
        half, end = "a" if spoken[1] else "p", spoken.end()
    if half and hour <= 12:
        hours: tuple[int, ...] = (hour % 12 + 12 * (half == "p"),)
    else:
        hours = (hour, hour + 12) if 0 < hour < 12 and text[at] != "0" else (hour,)
    return start, end, Time(text[start:end].strip(), tuple(60 * h + minute for h in hours))


def _number(text: str, at: int, floor: int) -> tuple[int, int, Fact]:
    if code := _CODE.match(text, at):
        return at, code.end(), Code(code[0], re.sub(r"[-) ]", "", code[0]))
    if decade := _CENTURY.match(text, at):
        year = Decimal((int(decade[1]) - 1) * 100 + int(decade[2]) * 10)
        return at, decade.end(), Quantity(decade[0], year, year, str(year), "decade")
    amount = _AMOUNT.match(text, at)
    assert amount
    number, end = amount[0], amount.end()
    low = (
        int(amount[1] or 0) + Decimal(amount[2]) / int(amount[3]) if amount[2] else Decimal(number)
    )
    start, bound, currency, ordinal = at, 0, None, False
    if before := _lead_in(text, at, floor):
        start, currency, ordinal = before.start(), before["currency"], bool(before["ordinal"])
        bound = 1 if before["over"] else -1 if before["under"] else 0
        low = -low if before["minus"] else low
    if suffix := _SUFFIX.match(text, end):
        measure, end = "decade" if suffix[2] else "", suffix.end()
        return start, end, Quantity(text[start:end], low, low, number, measure, 0, bool(suffix[1]))
    high, end, name = _rest_of_range(text, at, end, low)
    measure, size = UNITS.get(currency or name, ("", Decimal(1)))
    is_dollar = currency == "$" and name in DOLLAR_CODES
    if is_dollar or (currency and name in UNITS and same_measure(measure, UNITS[name][0])):
        measure = UNITS[name][0]
    if name == "年" and 1000 <= low <= 2200:
        measure, size = "", Decimal(1)
    low, high, end = _with_smaller_unit(text, end, measure, size, low * size, high * size)
    if after := _AFTER.match(text, end):
        bound, end = 1 if after["over"] else -1, after.end()
    if ordinal and measure == "count":
        measure = ""
    return start, end, Quantity(text[start:end], low, high, number, measure, bound, ordinal, size)


def _lead_in(text: str, at: int, floor: int) -> re.Match[str] | None:
    """The bound, sign, currency or 第 before a number."""
    if text[max(0, at - 2) : at].rstrip()[-1:] not in _BEFORE_ENDS:
        return None
    found = _BEFORE.search(text, max(floor, at - 22), at)
    is_dash = (
        found and found["minus"] == "-" and (text[at - 1] == " " or found.start() == floor > 0)
    )
    return None if is_dash or not found or not found[0] else found


def _unit(text: str, at: int) -> tuple[str, int]:
    start = at + text.startswith(("多", "余"), at)
    start += text.startswith((" ", "-"), start)
    for length in _UNIT_LENGTHS.get(text[start : start + 1], ()):
        name, end = text[start : start + length], start + length
        if name in UNITS and not ("a" <= name[-1] <= "z" and "a" <= text[end : end + 1] <= "z"):
            return name, min(end, len(text))
    return "", at


def _rest_of_range(text: str, at: int, end: int, low: Decimal) -> tuple[Decimal, int, str]:
    """The upper end if a range starts here, where the quantity ends, and its unit's name."""
    name, end = _unit(text, end)
    rest = _RANGE.match(text, end)
    if not rest or (
        _MAYBE_DATE.match(text, rest.start("high")) and _date(text, rest.start("high"))
    ):
        return low, end, name
    link, before = rest["link"].strip(), text[max(0, at - 9) : at].rstrip("$€£¥ ")
    last_name, last_end = _unit(text, rest.end())
    is_change = before.endswith(("from", "从", "由")) and (name or not last_name)
    if is_change or (link == "and" and not before.endswith("between")):
        return low, end, name
    if name and UNITS[name] != UNITS.get(last_name):
        return low, end, name
    high = Decimal(rest["high"])
    if 1000 <= low <= 2200 and len(rest["high"]) == 2:
        high += low - low % 100 + 100 * (high < low % 100)  # 1951-52
    return high, last_end, last_name


def _with_smaller_unit(
    text: str, end: int, measure: str, size: Decimal, low: Decimal, high: Decimal
) -> tuple[Decimal, Decimal, int]:
    """Adds the 30 minutes of "1 hour 30 minutes"."""
    if measure and low == high and (more := _SMALLER.match(text, end)):
        name, more_end = _unit(text, more.end())
        if name and UNITS[name][0] == measure and UNITS[name][1] < size:
            total = low + int(more[1]) * UNITS[name][1]
            return total, total, more_end
    return low, high, end


def agrees(wanted: Fact, said: Fact | str) -> bool:
    """Whether `said` states `wanted`. It may be more precise, but never another value."""
    if isinstance(said, str):
        return False
    if isinstance(wanted, Quantity):
        if isinstance(said, Quantity):
            return _same_quantity(wanted, said)
        if isinstance(said, Date):
            is_year = wanted.measure in ("", "months") and wanted.low == wanted.high
            return is_year and not wanted.ordinal and wanted.number == str(said.year)
        return isinstance(said, Code) and wanted.text == said.digits
    if isinstance(wanted, Date):
        return (
            isinstance(said, Date)
            and wanted.month == said.month
            and wanted.year in (None, said.year)
            and wanted.day in (None, said.day)
        )
    if isinstance(wanted, Time):
        return isinstance(said, Time) and not set(wanted.minutes).isdisjoint(said.minutes)
    return wanted.digits == (said.digits if isinstance(said, Code) else said.text)


def is_rival(wanted: Fact, said: Fact) -> bool:
    """Whether `said` is another value of the same kind."""
    if isinstance(wanted, Quantity) and isinstance(said, Quantity):
        is_same_kind = (wanted.measure, wanted.is_year) == (said.measure, said.is_year)
    else:
        is_same_kind = type(wanted) is type(said)
    return is_same_kind and not agrees(wanted, said)


def _same_quantity(wanted: Quantity, said: Quantity) -> bool:
    if wanted.bound * said.bound < 0:
        return False
    if wanted.measure == "decade":
        is_year = not said.measure and wanted.low <= said.low <= said.high < wanted.low + 10
        return is_year or (said.measure == "decade" and wanted.low == said.low)
    if wanted.measure and said.measure:
        is_equal = wanted.low == said.low and wanted.high == said.high
        return is_equal and same_measure(wanted.measure, said.measure)
    if said.is_year and said.low < said.high <= 2200:
        # A span of years gives the year of its start and of its end.
        return not wanted.measure and {wanted.low, wanted.high} <= {said.low, said.high}
    if wanted.size == said.size and wanted.low != said.low:
        return False
    return "decade" not in said.measure and _as_written(wanted) == _as_written(said)


def _as_written(quantity: Quantity) -> tuple[Decimal, Decimal]:
    """The ends in the quantity's own unit."""
    return quantity.low / quantity.size, quantity.high / quantity.size
