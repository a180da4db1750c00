"""Move a fixed date by an INTERVAL."""

from calendar import monthrange
from datetime import date, timedelta

from sqlglot import exp

MONTHS_IN = {"MONTH": 1, "YEAR": 12}


def shifted_date(start: object, interval: exp.Interval, sign: int) -> str | None:
    """Return the moved date, or None unless a fixed date moves by whole days, months or years."""
    unit = interval.text("unit").upper().removesuffix("S")
    if not isinstance(start, str) or not isinstance(interval.this, exp.Literal):
        return None
    try:
        day, count = date.fromisoformat(start), sign * int(interval.this.name)
        if unit == "DAY":
            return str(day + timedelta(days=count))
        year, month = divmod(day.year * 12 + day.month - 1 + count * MONTHS_IN[unit], 12)
        last_day = monthrange(year, month + 1)[1]
        return str(date(year, month + 1, min(day.day, last_day)))
    except (KeyError, ValueError, OverflowError):
        return None
