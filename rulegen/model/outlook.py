"""What to expect of alerts on rows that they were not chosen on."""

from typing import NamedTuple


class Catch(NamedTuple):
    """What some rules flag and find, as shares of a table."""

    flagged: float
    cases: float
    value: float | None
    precision: float


class Outlook(NamedTuple):
    precision: float | None = None  # of the present rules
    budgets: tuple[Catch, ...] = ()  # of the rules that other budgets would give
