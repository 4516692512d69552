"""The times in a query log, in the forms that databases, dashboards and spreadsheets export."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from random import Random
from typing import Literal

DAY = 86_400
_SERIAL_DAYS = (36_526, 73_051)  # the years 2000 to 2099, as spreadsheets count days
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d{2,4}\b")
_EXAMPLE = "Write seconds, or 2026-03-01T09:00:00Z."

Form = Literal["an offset", "Unix time", "a date with a time zone", "a date without a time zone"]


class BadTime(Exception):
    def __init__(self, problem: str, index: int) -> None:
        super().__init__(problem)
        self.index = index  # of the time at fault


def read_times(texts: Sequence[str], *, offsets: bool) -> tuple[list[float], list[str]]:
    """Each time in seconds, and notes for the user. `offsets`: the column's name says seconds."""
    day_first = _is_day_first(texts)
    known: dict[str, float] = {}
    first_form = None
    for index, text in enumerate(texts):
        if text in known:
            continue
        try:
            known[text], form = _seconds(text, day_first)
        except ValueError as problem:
            raise BadTime(str(problem), index) from None
        first_form = first_form or form
        if form != first_form:
            problem_text = f"this time is {form}, but the first is {first_form}. Use one form."
            raise BadTime(problem_text, index)
    times = [known[text] for text in texts]
    notes = []
    are_dates = first_form != "an offset"
    if not are_dates and not offsets and _are_serial_dates(times):
        times, are_dates = _from_serial_dates(times), True
        notes.append(
            f"Took times such as {texts[0]} as a spreadsheet's dates. "
            "If they are seconds, name the column 'offset'."
        )
    if are_dates and all(time % DAY == 0 for time in times):
        raise BadTime("these dates have no time of day. Export them with their seconds.", 0)
    if len(set(times)) < len(times):
        steps = {60: "minute", 1: "second"} if are_dates else {1: "second"}
        for step, unit in steps.items():
            if all(time % step == 0 for time in times):
                notes.append(f"Times are whole {unit}s, so queries are spread across their {unit}.")
                return _spread(times, step), notes
    return times, notes


def _seconds(text: str, day_first: bool) -> tuple[float, Form]:
    """The time in seconds, and its form: times of two forms cannot be compared."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        moment = _moment(text, day_first)
        if moment.tzinfo:
            return moment.timestamp(), "a date with a time zone"
        return moment.replace(tzinfo=UTC).timestamp(), "a date without a time zone"
    if abs(number) < 1e8:
        return number, "an offset"
    # Unix time in milliseconds or finer: as seconds it would be past the year 5000.
    while 1e11 < number < math.inf:
        number /= 1000
    if not 5e8 < number < 4e9:  # 1985 to 2096; 20260301090000 would play far too fast
        raise ValueError(f"{text[:40]} is no Unix time. Write dates as 2026-03-01T09:00:00Z.")
    if re.fullmatch(r"\d[.,]\d{1,8}e\+?\d+", text, re.IGNORECASE):
        raise ValueError(f"{text} has lost its last digits to a spreadsheet. Export it again.")
    return number, "Unix time"


def _moment(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil import parser

    plain = unicodedata.normalize("NFKC", text[:100]).strip("[]")
    plain = re.sub(r"(?<=\d{4}):| @ |日", " ", plain)  # Apache's form, Kibana's, Chinese
    plain = re.sub("[年月]", "/", re.sub("[时分]", ":", plain)).rstrip("秒:")
    if half := re.search("[上下]午", plain):
        plain = plain.replace(half[0], " ") + (" AM" if half[0] == "上午" else " PM")
    if re.search(r"\d:\d\d", plain):
        with suppress(ValueError, OverflowError):
            # A zone's name, such as CST, may mean several; only the gaps between times matter.
            return parser.parse(
                plain,
                default=datetime(2000, 1, 1),
                dayfirst=day_first,
                tzinfos=lambda _, offset: offset,
            )
    raise ValueError(f"cannot read the time {text[:40]!r}. {_EXAMPLE}")


def _is_day_first(texts: Sequence[str]) -> bool:
    """Whether 01/03/2026 is in March. Refuses a log in which that matters and nothing says."""
    dates = {}
    for index, text in enumerate(texts):
        if found := _DAY_AND_MONTH.match(text):
            dates[int(found[1]), int(found[3])] = index
            if found[2] == "." or int(found[1]) > 12:
                return True
    if len(dates) > 1 and all(second <= 12 for _, second in dates):
        index = sorted(dates.values())[1]
        problem = f"{texts[index][:40]!r} may have its day or its month first. {_EXAMPLE}"
        raise BadTime(problem, index)
    return False


def _are_serial_dates(numbers: list[float]) -> bool:
    low, high = min(numbers), max(numbers)
    return _SERIAL_DAYS[0] <= low and high < _SERIAL_DAYS[1] and high - low <= 366


def _from_serial_dates(days: list[float]) -> list[float]:
    """In seconds. Digits that only the rounding of a day's fraction made are dropped."""
    seconds = [day * DAY for day in days]
    decimals = max(len(f"{day:.10f}".rstrip("0").partition(".")[2]) for day in days)
    rounding = max(0.002, DAY / 10**decimals)
    whole = all(abs(second - round(second)) <= rounding for second in seconds)
    return [round(second, 0 if whole else 3) for second in seconds]


def _spread(times: list[float], step: float) -> list[float]:
    """Places the queries of each step at random within it, in the order of the file.

    That is how independent users arrive. Sent together they would be bursts that never
    happened, and evenly spaced they would queue less than they did.
    """
    random, spread = Random(0), times.copy()
    in_order = sorted(range(len(times)), key=times.__getitem__)
    for start, group in groupby(in_order, key=times.__getitem__):
        indexes = list(group)
        shares = sorted(random.random() for _ in indexes)
        for index, share in zip(indexes, shares, strict=True):
            spread[index] = start + share * step
    return spread
