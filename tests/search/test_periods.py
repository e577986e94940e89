"""Date options are exact, or refused."""

from datetime import date, timedelta

import pytest

from aimem.errors import UsageError
from aimem.search import periods

TODAY = date(2026, 3, 10)  # A Tuesday.


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        ("3 days ago|three days ago|há 3 dias|3天前|2026-03-07|2026/3/7|March 7|7 de março|Saturday", "03-07", "03-07"),
        ("2026年3月7日|3月7号|7th of March 2026|Mar 7, 2026|on Saturday|last Saturday| 2026-03-07 ", "03-07", "03-07"),
        ("today|Tuesday|0 days ago", "03-10", "03-10"),
        ("last Tuesday|a week ago", "03-03", "03-03"),
        ("the day before yesterday|anteontem", "03-08", "03-08"),
        ("last week|semana passada", "03-02", "03-08"),
        ("past week|last 7 days", "03-04", "03-10"),
        ("2 months ago", "01-10", "01-10"),
        ("last month|2026-02|February 2026|in February|2月", "02-01", "02-28"),
        ("2026|this year", "01-01", "12-31"),
    ],
)
def test_a_date_is_the_days_that_it_names(texts, first, last):
    end = date.fromisoformat(f"2026-{last}") + timedelta(1)
    for text in texts.split("|"):
        assert periods.require(text, TODAY)[:2] == (f"2026-{first}T00:00:00.000Z", f"{end}T00:00:00.000Z"), text


def test_a_day_with_no_year_is_never_in_the_future():
    assert periods.require("March 11", TODAY).start.startswith("2025-03-11")


@pytest.mark.parametrize(
    "text",
    "2026-12-144|2026-12-|2026-13|2026-02-30|2026-12-00|20261-12-14|2026-03-07x|2026-03/07|03/07/2026|March 32"
    "|March 7 26|March 7-9|2026-03-07 to 2026-03-09|not today|before yesterday|yesterday morning|last night"
    "|a few days ago|3 days|-3 days ago|1.5 days ago|2026-03-07T25:00|9999 years ago|12||the".split("|"),
)
def test_anything_else_is_refused(text):
    with pytest.raises(UsageError, match="no exact date"):
        periods.require(text, TODAY)
