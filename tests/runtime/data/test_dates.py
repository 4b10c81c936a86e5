import math
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netconf_runtime.data.readers.dates import is_date, to_seconds

SPELLINGS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%b %d %Y",
    "%B %d, %Y",
    "%d-%b-%y",
    "%a, %d %b %Y",
]
TIMES = [" %H:%M:%S", "T%H:%M:%SZ", " %I:%M:%S %p", " %H:%M:%S+0000"]


@given(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), st.sampled_from(SPELLINGS), st.sampled_from(TIMES))
def test_every_spelling_gives_the_same_moment(moment, date, time):
    assert to_seconds(f"{moment:{date}{time}}") == moment.replace(microsecond=0, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("spelt", "iso"),
    [
        ("1960-12", "1960-12-01"),
        ("Jan 1 2000", "2000-01-01"),
        ("1st Sept. 2001", "2001-09-01"),
        ("2012 Q2", "2012-04-01"),
        ("30.03.2025 02:30 +02:00", "2025-03-30T00:30"),
        ("2025-10-26T02:10:00-01:00", "2025-10-26T03:10"),
        ("2010-01-01 24:00", "2010-01-02"),
    ],
)
def test_other_spellings(spelt, iso):
    assert to_seconds(spelt) == datetime.fromisoformat(iso).replace(tzinfo=UTC).timestamp()


def test_the_order_counts_only_where_it_is_open():
    assert to_seconds("01/02/2024", day_first=True) == to_seconds("2024-02-01", day_first=True)
    assert math.isnan(to_seconds("13/02/2024"))


@pytest.mark.parametrize("text", ["", "may", "12", "10-19", "2023-02-30", "1.5", "A/5 21171", "0000-00-00", "9" * 500])
def test_what_is_no_date(text):
    assert not is_date(text)
