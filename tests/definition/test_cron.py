from datetime import datetime
from itertools import islice

import pytest

from turnout.definition.cron import checked
from turnout.errors import Invalid

NEW_YORK, LORD_HOWE = "America/New_York", "Australia/Lord_Howe"


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("line", "zone", "after", "expected"),
    [
        ("30 2 * * *", NEW_YORK, "2030-03-09T12:00-05:00", "10 03:00-0400, 11 02:30-0400"),
        ("*/20 2,3 * * *", NEW_YORK, "2030-03-09T12:00-05:00", "10 03:00-0400, 10 03:20-0400"),
        ("0 */2 * * *", NEW_YORK, "2030-03-10T00:00-05:00", "10 03:00-0400, 10 04:00-0400"),
        ("30 1 * * *", NEW_YORK, "2030-11-02T12:00-04:00", "03 01:30-0400, 04 01:30-0500"),
        ("30 1 * * *", NEW_YORK, "2030-11-03T01:10-05:00", "04 01:30-0500"),
        ("*/30 1 * * *", NEW_YORK, "2030-11-03T00:00-04:00", "03 01:00-0400, 03 01:30-0400, 04 01:00-0500"),
        ("15 2 * * *", LORD_HOWE, "2030-10-05T12:00+10:30", "06 02:30+1100, 07 02:15+1100"),
        ("45 1 * * *", LORD_HOWE, "2030-04-06T12:00+11:00", "07 01:45+1100, 08 01:45+1030"),
        ("@daily", "America/Santiago", "2030-09-07T12:00-04:00", "08 01:00-0300, 09 00:00-0300"),
        ("30 * * * *", NEW_YORK, "2030-03-10T01:00-05:00", "10 01:30-0500, 10 03:30-0400"),
        (" @Hourly", NEW_YORK, "2030-11-03T00:30-04:00", "03 01:00-0400, 03 01:00-0500, 03 02:00-0500"),
    ],
)
def test_a_time_of_day_runs_once_when_clocks_change_and_an_hourly_line_keeps_its_pace(
    line, zone, after, expected
):
    cron = checked(line, zone)
    ticks = islice(cron.ticks(at(after)), expected.count(",") + 1)
    assert ", ".join(f"{cron.local(tick):%d %H:%M%z}" for tick in ticks) == expected


@pytest.mark.parametrize(
    ("line", "same"),
    [
        ("0 9 * * SAT-SUN", "0 9 * * 6,0"),
        ("0 9 * * mon-sun", "0 9 * * *"),
        ("0 9 * * 6-0", "0 9 * * 6,0"),
        ("0 9 * * 7-2", "0 9 * * 0,1,2"),
        ("0 9 * * FRI-MON,WED", "0 9 * * 5,6,0,1,3"),
        ("0 9 * * FRI-TUE/2", "0 9 * * 5,0,2"),
        ("0 9 * * SUN-SUN", "0 9 * * 0"),
        ("0 9 1 * SAT-SUN", "0 9 1 * 0,6"),
        ("0 9 1 NOV-FEB *", "0 9 1 1,2,11,12 *"),
        ("50-10/10 22-2 30-1 * *", "50,0,10 22,23,0,1,2 30,31,1 * *"),
        ("58-1 0 9 ? * Monday-Tues", "58,59,0,1 0 9 * * 1,2"),
        ("0 9 13 July,Sept ?", "0 9 13 7,9 *"),
        ("0 9 * JUL FRIL,Monday#2", "0 9 * 7 5L,1#2"),
    ],
)
def test_a_range_may_wrap_around_and_a_name_may_be_written_out(line, same):
    given, plain = (checked(each, "UTC") for each in (line, same))
    assert list(islice(given.ticks(0), 60)) == list(islice(plain.ticks(0), 60))
    assert given.explain()


def test_the_latest_ticks_of_a_long_gap_are_found_without_walking_it():
    cron, first = checked("* * * * 1 *", "UTC"), at("2030-01-01T00:00Z")
    february = at("2090-02-01T00:00Z")
    assert cron.latest(2, first, at("2090-07-01T00:00Z")) == [february - 2, february - 1]
    assert cron.latest(5, first, first + 1.5) == [first, first + 1]


@pytest.mark.parametrize(
    ("line", "zone", "path", "words"),
    [
        ("61 * * * *", "UTC", "$.cron", "bad minute"),
        ("0 25-2 * * *", "UTC", "$.cron", "bad hour"),
        ("0 9 * * SAT-SUN/0", "UTC", "$.cron", "bad day-of-week"),
        ("0 9 * * 8-1", "UTC", "$.cron", "bad day-of-week"),
        ("0 9 * * MONTH", "UTC", "$.cron", "bad day-of-week"),
        ("0 9 * 1JAN *", "UTC", "$.cron", "bad month"),
        ("* * *", "UTC", "$.cron", "wrong number of fields"),
        ("", "UTC", "$.cron", "wrong number of fields"),
        ("0 0 30 2 *", "UTC", "$.cron", "bad day-of-month"),
        ("0 0 */31 2 MON#5", "UTC", "$.cron", "never comes"),
        ("@dayly", "UTC", "$.cron", 'Did you mean "@daily"?'),
        ("@daily", "europe/pariss", "$.timezone", 'Did you mean "Europe/Paris"?'),
        ("@daily", "PST", "$.timezone", "Use a name"),
        ("@daily", "utc", "$.timezone", 'Did you mean "UTC"?'),
        ("@daily", "+02:00", "$.timezone", "Use a name"),
        ("@daily", "localtime", "$.timezone", "not a time zone"),
    ],
)
def test_an_impossible_line_or_an_unknown_zone_is_refused_with_its_place(line, zone, path, words):
    with pytest.raises(Invalid) as refusal:
        checked(line, zone)
    [problem] = refusal.value.problems
    assert problem.path == path
    assert words in problem.message
