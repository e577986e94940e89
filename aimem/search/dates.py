"""Roughly the stretch of time that a question names, in English, Portuguese or Chinese. Days are the user's own.

It is generous, since it only guides a ranking. Options go by `periods`.
"""

import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

from aimem import clock
from aimem.text import plain

_MONTH_NAMES = (
    "january jan janeiro, february feb fevereiro, march marco, april apr abril, may maio, june jun junho, "
    "july jul julho, august aug agosto, september sept sep setembro, october oct outubro, november nov novembro, "
    "december dec dezembro"
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(","), 1) for name in names.split()}
_WEEKDAY_NAMES = (
    "monday segunda, tuesday terca, wednesday quarta, thursday quinta, friday sexta, saturday sabado, sunday domingo"
)
WEEKDAYS = {name: number for number, names in enumerate(_WEEKDAY_NAMES.split(",")) for name in names.split()}
_NUMBER_NAMES = (
    "a an one um uma 一, two couple dois duas 两, three few tres 三, four quatro 四, five cinco 五, "
    "six seis 六, seven sete, eight oito, nine nove, ten dez"
)
NUMBERS = {name: number for number, names in enumerate(_NUMBER_NAMES.split(","), 1) for name in names.split()}
_UNIT_NAMES = {1: "day dia 天", 7: "week semana 周", 30: "month mes 个月", 365: "year ano"}
UNITS = {name: days for days, names in _UNIT_NAMES.items() for name in names.split()}
# Each phrase, with how many days back its stretch starts and ends.
_RELATIVE = (
    (("day before yesterday", "anteontem", "前天"), 2, 2),
    (("yesterday", "last night", "ontem", "昨天"), 1, 1),
    (("today", "this morning", "hoje", "今天"), 0, 0),
    (("this week", "past week", "esta semana", "essa semana", "本周", "这周"), 7, 0),
    (("last week", "semana passada", "上周"), 14, 1),
    (("this month", "past month", "este mes", "这个月"), 31, 0),
    (("last month", "mes passado", "上个月"), 62, 7),
)


class Window(NamedTuple):
    start: str
    end: str  # Exclusive.
    phrase: str  # The words that named it, in plain form.


def window(question: str, today: date) -> Window | None:
    text = plain(question)
    try:
        return _calendar(text, today) or _relative(text, today)
    except (ValueError, OverflowError, OSError):  # Such as 31 February.
        return None


def days(first: date, last: date, phrase: str) -> Window:
    start, end = (datetime(day.year, day.month, day.day).timestamp() for day in (first, last + timedelta(1)))
    return Window(clock.from_seconds(start), clock.from_seconds(end), phrase)


def _stretch(year: int, month: int, day: int, phrase: str) -> Window:
    if day:
        return days(date(year, month, day), date(year, month, day), phrase)
    return days(date(year, month, 1), date(year + month // 12, month % 12 + 1, 1) - timedelta(1), phrase)


def _calendar(text: str, today: date) -> Window | None:
    numbers = re.search(r"\d", text) and re.search(
        r"(?<!\d)(20\d\d)[-/年](\d\d?)(?:[-/月](?:(\d\d?)(?!\d)日?)?|(?![\d.]))", text
    )
    if numbers:
        return _stretch(int(numbers[1]), int(numbers[2]), int(numbers[3] or 0), numbers[0])
    for name in filter(MONTHS.__contains__, re.findall("[a-z]+", text)):
        day = r"(\d\d?)(?:st|nd|rd|th)?"
        before = rf"\b(?:(in|em|during|since|last|of) )?(?:{day} (?:of |de )?)?{name}\b"
        found = re.search(rf"{before}\.?(?: {day}\b)?(?:,? ?(?:de |of )?(20\d\d))?", text)
        if found and any(found.groups()):  # Alone, "may" and "march" are verbs.
            month = MONTHS[name]
            return _stretch(
                int(found[4] or today.year - (month > today.month)), month, int(found[2] or found[3] or 0), found[0]
            )
    if "月" in text and (found := re.search(r"(\d\d?)月(?:(\d\d?)[日号])?", text)):
        return _stretch(today.year - (int(found[1]) > today.month), int(found[1]), int(found[2] or 0), found[0])
    if "20" in text and (found := re.search(r"\b(?:in|em|during) (20\d\d)\b", text)):
        return days(date(int(found[1]), 1, 1), date(int(found[1]), 12, 31), found[0])
    return None


def _relative(text: str, today: date) -> Window | None:
    for phrases, start, end in _RELATIVE:
        if phrase := next((phrase for phrase in phrases if phrase in text), None):
            return days(today - timedelta(start), today - timedelta(end), phrase)
    if any(word in text for word in (" ago", "ha ", " atras", "前", "past ", "last ", "ultim")):
        amount = rf"(\d{{1,3}}|{'|'.join(NUMBERS)})(?: of)? ?({'|'.join(UNITS)})(?:e?s)?"
        if found := re.search(rf"\b(?:past|last|ultim[oa]s) {amount}", text):
            return days(today - timedelta(UNITS[found[2]] * (NUMBERS.get(found[1]) or int(found[1]))), today, found[0])
        if found := re.search(rf"(?<![a-z\d]){amount}(?: ago| atras|前)", text) or re.search(rf"\bha {amount}", text):
            unit = UNITS[found[2]]
            back = unit * (NUMBERS.get(found[1]) or int(found[1]))
            slack = max(1, unit // 2)
            return days(today - timedelta(back + slack), today - timedelta(back - slack), found[0])
    for name in filter(WEEKDAYS.__contains__, re.findall("[a-z]+", text)):
        if found := re.search(rf"\b(?:on|last|na|no) {name}", text):
            day = today - timedelta((today.weekday() - WEEKDAYS[name] - 1) % 7 + 1)
            return days(day, day, found[0])
    return None
