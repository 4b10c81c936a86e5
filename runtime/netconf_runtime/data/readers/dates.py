"""Dates and times, in the spellings that people use, as seconds since 1970. Without an offset they count as UTC."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = r"(?P<name>[a-z]{3,9})\.?"
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = re.compile(
    r"(?:^|t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})[-/m](?P<month>\d\d?)",
        r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- /](?P<year>\d{4})",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",  # where dots are used, the day comes first
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark){_YEAR}",
        rf"{_MONTH}[- ]{_ORDINAL}(?:, ?|[- ]){_YEAR}",
        rf"{_ORDINAL}[- /]?{_MONTH},?[- /]?{_YEAR}",
        rf"{_MONTH},?[- ]{_YEAR}",
        rf"(?P<year>\d{{4}})[- /]{_MONTH}(?:[- /](?P<day>\d\d?))?",
    )
]
_LONGEST = 60  # characters
_FIRST_YEAR = 1969  # of the century that two digits stand for, as in POSIX


def to_seconds(cell: str, day_first: bool = False) -> float:
    """NaN for what is no date. `day_first` counts only for a spelling such as 01/02/2024."""
    with suppress(ValueError):
        moment = _in_iso_form(cell) or _parsed(cell, day_first)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return math.nan


def is_date(cell: str) -> bool:
    return not (math.isnan(to_seconds(cell)) and math.isnan(to_seconds(cell, day_first=True)))


def _in_iso_form(text: str) -> datetime | None:
    """The commonest spelling, which Python reads twenty times as fast as the patterns do."""
    try:
        return datetime.fromisoformat(text) if text[4:8:3] == "--" else None
    except ValueError:
        return None


def _parsed(text: str, day_first: bool) -> datetime:
    text = _WEEKDAY.sub("", " ".join(text[:_LONGEST].lower().split()))
    if time := _TIME.search(text):
        text = text[: time.start()]
    date = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if not date and (text or not time):
        raise ValueError(text)
    day = _day(date.groupdict(), day_first) if date else datetime(1970, 1, 1)
    return _at(day, time) if time else day


def _day(parts: dict[str, str | None], day_first: bool) -> datetime:
    number = {key: int(text) for key, text in parts.items() if text and text.isdigit()}
    if name := parts.get("name"):
        number["month"] = [month.startswith(name) for month in _MONTHS].index(True) + 1
    elif "quarter" in number:
        number["month"] = 3 * number["quarter"] - 2
    elif "first" in number:
        number["month"], number["day"] = (number["first"], number["second"])[:: -1 if day_first else 1]
    year = number["year"] if number["year"] > 99 else _FIRST_YEAR + (number["year"] - _FIRST_YEAR) % 100
    return datetime(year, number["month"], number.get("day", 1))


def _at(day: datetime, time: re.Match[str]) -> datetime:
    hour = int(time["hour"]) % 12 + 12 * (time["half"] == "pm") if time["half"] else int(time["hour"])
    if hour > 24:
        raise ValueError(hour)
    offset = timedelta(hours=int(time["hours"] or 0), minutes=int(time["minutes"] or 0))
    start = day.replace(minute=int(time["minute"]), tzinfo=timezone(-offset if time["sign"] == "-" else offset))
    return start + timedelta(hours=hour, seconds=float((time["second"] or "0").replace(",", ".")))
