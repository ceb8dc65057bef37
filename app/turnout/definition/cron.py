"""The ticks of a cron expression in a time zone, as seconds since the epoch."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from cronsim.cronsim import is_imaginary

from turnout.definition.wording import show, suggest
from turnout.errors import Invalid, Problem

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FORMAT = 'Write minute, hour, day of month, month and day of week, as in "30 9 * * MON-FRI".'
_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_DAYS = "SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY"
_EPOCH = datetime.fromtimestamp(0, UTC)


class Cron:
    def __init__(self, line: str, timezone: str) -> None:
        self.zone = ZoneInfo(timezone)
        parsed = CronSim(_for_cronsim(_NICKNAMES.get(line.strip().lower(), line)), _EPOCH)
        self.explain = parsed.explain
        # Given six fields, cronsim follows the real clock, and makes no rules of its own for changes.
        self._line = " ".join(parsed.parts)
        self._every_hour = len(parsed.hours) == 24

    def ticks(self, after: float) -> Iterator[float]:
        local = datetime.fromtimestamp(after, self.zone)
        # A line for every hour names a pace, not times of day, and keeps it while the clocks change.
        moments = (
            CronSim(self._line, local)
            if self._every_hour
            else map(self._first_at, CronSim(self._line, local.replace(tzinfo=None)))
        )
        for moment in moments:
            if (tick := moment.timestamp()) > after:
                yield (after := tick)

    def next(self, after: float) -> float | None:
        return next(self.ticks(after), None)

    def latest(self, count: int, first: float, until: float) -> list[float]:
        """Return the last `count` ticks from `first` to `until`, without walking through all of them."""

        def ticks_after(after: int) -> list[float]:
            return list(islice(takewhile(lambda tick: tick <= until, self.ticks(after)), count + 1))

        starts = range(int(first) - 1, int(until) + 1)
        if len(ticks := ticks_after(starts[0])) <= count:
            return ticks
        return ticks_after(starts[bisect_left(starts, True, key=lambda at: len(ticks_after(at)) <= count)])

    def local(self, tick: float) -> datetime:
        return datetime.fromtimestamp(tick, self.zone)

    def _first_at(self, wall: datetime) -> datetime:
        """Return the moment when the zone's clocks first show this time, or pass over it."""
        moment = wall.replace(tzinfo=self.zone, fold=0)
        while is_imaginary(moment):
            moment = moment.replace(second=0) + timedelta(minutes=1)
        return moment


def checked(line: str, timezone: str) -> Cron:
    """Parse an expression and a time zone as a caller gave them, or refuse with advice."""
    if timezone not in _zones():
        # The nearest spelling to an abbreviation is another zone altogether: MST for PST.
        near = suggest(timezone, _zones()) if len(timezone) > 4 or timezone.upper() in _zones() else ""
        advice = near or ' Use a name such as "Europe/Paris" or "UTC".'
        raise _refusal("timezone", f"{show(timezone)} is not a time zone.{advice}")
    try:
        cron = Cron(line, timezone)
    except CronSimError as error:
        advice = suggest(line, _NICKNAMES, "Use one of") if "@" in line else f" {_FORMAT}"
        raise _refusal("cron", f"{show(line)} is not a cron line: {str(error).lower()}.{advice}") from None
    if cron.next(0) is None:
        raise _refusal("cron", f"{show(line)} names a day that never comes.")
    return cron


def _for_cronsim(line: str) -> str:
    """Rewrite the common forms that cronsim lacks: `?`, longer names, and ranges that wrap around."""
    fields = line.upper().split()
    if len(fields) not in (5, 6):
        return line
    for place in (-3, -1):
        fields[place] = "*" if fields[place] == "?" else fields[place]
    fields[-2] = _numbered(fields[-2], _MONTHS.split(), 1)
    fields[-1] = _numbered(fields[-1], _DAYS.split(), 0)
    cycles = [range(60), range(60), range(24), range(1, 32), range(1, 13), range(7)][-len(fields) :]
    return " ".join(
        ",".join(_unwrapped(term, cycle) for term in field.split(","))
        for field, cycle in zip(fields, cycles, strict=True)
    )


def _numbered(field: str, names: list[str], first: int) -> str:
    """Replace names of months or days, of three letters or more, with numbers. An L (last) is kept."""

    def number(word: re.Match[str]) -> str:
        for count, name in enumerate(names, first):
            if name.startswith(word[0]):
                return str(count)
            if word[0] == f"{name[:3]}L":
                return f"{count}L"
        return word[0]

    return re.sub(r"(?<![0-9])[A-Z]{3,}(?![0-9])", number, field)


def _unwrapped(term: str, cycle: range) -> str:
    """Rewrite a range that passes the end of its cycle, such as the hours 22-2, as a list."""
    if (match := re.fullmatch(r"([0-9]{1,2})-([0-9]{1,2})(?:/0?([1-9][0-9]?))?", term)) is None:
        return term
    start, end, step = (int(each) for each in match.groups("1"))
    if len(cycle) == 7 and start == 7:  # Sunday is both 0 and 7.
        return term if end == 7 else f"0-{end}/{step}"
    if start <= end or start not in cycle or end not in cycle:
        return term
    return ",".join(map(str, [*range(start, cycle.stop), *range(cycle.start, end + 1)][::step]))


@cache
def _zones() -> list[str]:
    # "localtime" would mean another zone on each host.
    return sorted(available_timezones() - {"localtime"})


def _refusal(field: str, message: str) -> Invalid:
    return Invalid(f"invalid_{field}", "The schedule is not valid.", [Problem(message, f"$.{field}")])
