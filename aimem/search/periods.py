"""Exactly the time that an option names. The whole text must be one date, or it is refused."""

import calendar
import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from aimem import clock
from aimem.errors import UsageError
from aimem.search import dates
from aimem.search.dates import NUMBERS, UNITS, WEEKDAYS, Window
from aimem.text import plain

Days = tuple[date, date]  # The first and the last.

_MONTHS = {**dates.MONTHS, "mar": 3}  # In a question, "mar" is more often a word.
# Each phrase, with the length of its calendar unit and how many of those it goes back.
_NAMED = {
    phrase: (unit, back)
    for phrases, unit, back in (
        ("today,hoje,今天", 1, 0),
        ("yesterday,ontem,昨天", 1, 1),
        ("day before yesterday,anteontem,前天", 1, 2),
        ("this week,esta semana,essa semana,本周,这周", 7, 0),
        ("last week,semana passada,上周", 7, 1),
        ("this month,este mes,这个月", 30, 0),
        ("last month,mes passado,上个月", 30, 1),
        ("this year,este ano,今年", 365, 0),
        ("last year,ano passado,去年", 365, 1),
    )
    for phrase in phrases.split(",")
}
_COUNT = "|".join([r"\d{1,4}", *(word for word in NUMBERS if word not in ("couple", "few"))])
_AMOUNT = rf"({_COUNT}) ?({'|'.join(UNITS)})(?:e?s)?"
_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH, _MONTH_NAME = r"(?P<month>\d\d?)", rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_CALENDAR = (
    rf"{_YEAR}(?:(?P<mark>[-/.]){_MONTH}(?:(?P=mark){_DAY})?)?",
    rf"(?:{_YEAR}年)?(?:{_MONTH}月(?:{_DAY}[日号]?)?)?",
    rf"(?:{_DAY} (?:of |de )?)?{_MONTH_NAME}(?:,? (?:of |de )?{_YEAR})?",
    rf"{_MONTH_NAME} {_DAY}(?:,? {_YEAR})?",
)


def require(given: str, today: date | None = None) -> Window:
    """The period that a text names, or UsageError. With no zone, a time is the user's own."""
    text = " ".join(plain(given).split()) if len(given) < 100 else ""
    with suppress(ValueError, OverflowError, OSError):  # Such as 31 February.
        if re.match(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d", text):
            moment = clock.from_seconds(datetime.fromisoformat(text.upper()).timestamp())
            return Window(moment, moment, text)
        text, today = re.sub(r"^(?:(?:in|on|em|n[ao]) )?(?:the )?", "", text), today or date.today()
        if text and (found := _on_the_calendar(text, today) or _counted_back(text, today)):
            return dates.days(*found, text)
    raise UsageError(
        f'{given[:80]!r} names no exact date.\nWrite it as 2026-03-14, "March 2026", "last week" or "3 days ago".'
    )


def _on_the_calendar(text: str, today: date) -> Days | None:
    """The days of a calendar date. With no year, the latest that has begun."""
    if (found := next(filter(None, (re.fullmatch(form, text) for form in _CALENDAR)), None)) is None:
        return None
    if not found["month"]:
        return _unit_around(date(int(found["year"]), 1, 1), 365)
    month, day = _MONTHS.get(found["month"]) or int(found["month"]), int(found["day"] or 1)
    first = date(int(found["year"] or today.year - ((month, day) > (today.month, today.day))), month, day)
    return _unit_around(first, 1 if found["day"] else 30)


def _counted_back(text: str, today: date) -> Days | None:
    if text in _NAMED:
        unit, count = _NAMED[text]
        return _unit_around(_earlier(today, count, unit), unit)
    if found := re.fullmatch(rf"{_AMOUNT}(?: ago| atras|前)", text) or re.fullmatch(rf"ha {_AMOUNT}", text):
        return _unit_around(_earlier(today, NUMBERS.get(found[1]) or int(found[1]), UNITS[found[2]]), 1)
    if found := re.fullmatch(rf"(?:past|last|ultim[oa]s) {_AMOUNT}", re.sub(r"^past (?=\w+$)", "past 1 ", text)):
        return _earlier(today, NUMBERS.get(found[1]) or int(found[1]), UNITS[found[2]]) + timedelta(1), today
    if (name := text.removeprefix("last ").removesuffix("-feira")) in WEEKDAYS:
        back = (today.weekday() - WEEKDAYS[name]) % 7 or (7 if text.startswith("last ") else 0)
        return _unit_around(today - timedelta(back), 1)
    return None


def _earlier(day: date, count: int, unit: int) -> date:
    """The day `count` units back. Months and years are the calendar's."""
    if unit <= 7:
        return day - timedelta(count * unit)
    year, month = divmod(day.year * 12 + day.month - 1 - count * (1 if unit == 30 else 12), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _unit_around(day: date, unit: int) -> Days:
    """The day itself, or its week from Monday, its month or its year."""
    if unit == 1:
        return day, day
    if unit == 7:
        return day - timedelta(day.weekday()), day + timedelta(6 - day.weekday())
    if unit == 30:
        return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
    return date(day.year, 1, 1), date(day.year, 12, 31)
