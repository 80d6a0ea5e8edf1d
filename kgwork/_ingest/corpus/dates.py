"""The date range of an ingest."""

import contextlib
import re
from datetime import date, datetime, time
from typing import NamedTuple

from kgwork._base.errors import KgworkError


class Period(NamedTuple):
    since: datetime | None = None
    until: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.since or self.until)

    def holds(self, moment: datetime) -> bool:
        return (self.since or moment) <= moment <= (self.until or moment)


def period_of(since: str | date | None, until: str | date | None) -> Period:
    """A day as `until` counts whole."""
    period = Period(
        read_date(str(since), "since") if since else None,
        read_date(str(until), "until", time.max) if until else None,
    )
    if period.since and period.until and period.since > period.until:
        raise KgworkError(f"since ({since}) is later than until ({until}). Swap them.")
    return period


def read_date(text: str, what: str, by_default: time = time.min) -> datetime:
    """In local time, unless it names a zone. One that could mean several days is refused."""
    from dateutil import parser

    readings = set()
    with contextlib.suppress(ValueError, OverflowError):
        for year, day_first in (2000, False), (2004, not re.match(r"\d{4}", text)):
            default = datetime.combine(date(year, 1, 1 + year % 10), by_default)
            readings.add(parser.parse(text, default=default, dayfirst=day_first).astimezone())
    if len(readings) != 1:
        problem = "may mean several days" if readings else "is no date"
        raise KgworkError(f"{what}, {text!r:.60}, {problem}. Write it as 2026-12-31.")
    return readings.pop()
