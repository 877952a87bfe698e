"""Dates as people, spreadsheets and file names spell them. Where two readings are possible, neither is guessed."""

import re
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from pathlib import PurePath
from zoneinfo import ZoneInfo

from dateutil import parser

from axsweep.errors import UserError
from axsweep.records.run import timestamp

ORDERS = ("dmy", "mdy", "ymd")
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d{1,4})[-/. ]+(\d{1,2})[-/. ]+(\d{1,4})(?![\d:])")
_IN_A_PATH = re.compile(
    r"(?<![0-9])(20\d\d)([-_./]?)(0[1-9]|1[0-2])\2([0-3]\d)"
    r"(?:(?:[-_ /T]?(\d\d)[-:_.]?(\d\d)[-:_.]?(\d\d)|T(\d\d)[-:]?(\d\d))(Z|\+\d\d:?\d\d)?)?(?![0-9])"
)


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UserError(f"unknown time zone {name}; give a name such as UTC or Europe/Amsterdam") from None


def read_dates(places: Mapping[str, str], order: str | None, zone: tzinfo | None) -> dict[str, str]:
    """The timestamp of each text in one column. `places` says where each text is, for messages.

    One date such as 13/12/2026 settles the order of all. A date alone stands for the start of that day in UTC.
    """
    orders = [order] if order else list(ORDERS)
    readings: dict[str, dict[str, datetime]] = {}
    for text, place in places.items():
        readings[text] = {each: moment for each in orders if (moment := _parse(text, each))}
        if not readings[text]:
            in_order = f" in the order {' or '.join(orders)}" if len(orders) < len(ORDERS) else ""
            fix = "write it as 2026-03-01 or 2026-03-01T02:00Z"
            raise UserError(f"{place}: {reprlib.repr(text)} isn't a whole date{in_order}; {fix}")
        orders = list(readings[text])
    for text, place in places.items():
        if len({readings[text][each] for each in orders}) > 1:
            choices = " or ".join(f"{readings[text][each]:%Y-%m-%d} (--date-order {each})" for each in orders)
            raise UserError(f"{place}: the date {text} may be {choices}; give one of those options")
    moments = {text: readings[text][orders[0]] for text in places}
    if all(moment.time() == time() for moment in moments.values()):  # spreadsheets add 00:00:00 to a date
        zone = UTC
    return {text: _stamp(places[text], text, moment, zone) for text, moment in moments.items()}


def date_in_path(path: PurePath) -> str | None:
    """The date in a file's name, or else in the nearest folder's, in ISO spelling. The year must come first."""
    if len({found.group(1, 3, 4) for found in _IN_A_PATH.finditer(path.name)}) > 1:
        raise UserError("its name holds two dates; give the right one as a word, started_at=...")
    if not (dates := list(_IN_A_PATH.finditer(path.as_posix()))):
        return None
    year, _, month, day, *clock, offset = dates[-1].groups()
    time_of_day = ":".join(filter(None, clock))
    return f"{year}-{month}-{day}" + (f"T{time_of_day}{offset or ''}" if time_of_day else "")


def _parse(text: str, order: str) -> datetime | None:
    """None unless the text gives a year, a month and a day, and can be read in that order."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if len(text) > 100 or re.fullmatch(r"[\d]+([.,]\d+)?", text):  # such as a spreadsheet's count of days
        return None
    text = re.sub(r"(GMT|UTC)(?=[-+]\d)", "", text)  # dateutil would read GMT+1 as an hour behind
    numbers = _THREE_NUMBERS.search(text)
    if numbers is None:
        order = "dmy" if re.search("[a-z]{3}", text, re.IGNORECASE) else "ymd"
    elif len(numbers[1]) == 4:
        order = "ymd"
    flags = parser.parserinfo(dayfirst=order == "dmy", yearfirst=order == "ymd")
    try:
        # dateutil takes a missing part from the default, so two defaults show whether one is missing.
        moment, again = (
            parser.parse(text, flags, default=default, tzinfos=_stated_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError):
        return None
    # dateutil also falls back on another order where this one is impossible.
    parts = {"y": moment.year % 100, "m": moment.month, "d": moment.day}
    in_order = numbers is None or [int(each) % 100 for each in numbers.groups()] == [parts[part] for part in order]
    return moment if in_order and moment == again else None


def _stated_zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if name and offset_s is None:
        raise ValueError("an abbreviation such as CST names several zones")
    return None if offset_s is None else timezone(timedelta(seconds=offset_s))


def _stamp(place: str, text: str, moment: datetime, zone: tzinfo | None) -> str:
    if moment.tzinfo is None:
        date_alone = moment.time() == time() and ":" not in text
        if zone is None and not date_alone:
            raise UserError(f"{place}: {text} has no time zone, and none is guessed; give one, such as --timezone UTC")
        moment = moment.replace(tzinfo=UTC if date_alone else zone)
    if not 1970 <= moment.year < 9000:
        raise UserError(f"{place}: {text} is in the year {moment.year}; correct it")
    return timestamp(moment)
