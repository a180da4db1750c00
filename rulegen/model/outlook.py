"""What to expect of alerts on rows that they were not chosen on."""

from typing import NamedTuple

from rulegen.model.outcomes.significance import wilson_interval


class Catch(NamedTuple):
    """What some rules flag and find, as shares of a table."""

    flagged: float
    cases: float
    value: float | None
    precision: float


class BudgetPoint(NamedTuple):
    """What rules learned for one budget catch out of sample. Older files have only the shares."""

    flagged: float
    cases: float
    value: float | None
    precision: float
    budget: int | str | None = None  # a number of rows, or a share such as "2%"
    present: bool = False  # whether the rule set was learned for this budget
    flagged_rows: int | None = None
    case_rows: int | None = None
    value_amount: float | None = None


class Outlook(NamedTuple):
    precision: float | None = None  # of the present rules
    budgets: tuple[BudgetPoint, ...] = ()  # from the smallest up
    effective_rows: float | None = None  # on which the precision rests; older files lack it

    @property
    def low(self) -> float | None:
        """The lower end of the precision's 95% range."""
        return self._range()[0]

    @property
    def high(self) -> float | None:
        """The upper end of the precision's 95% range."""
        return self._range()[1]

    def _range(self) -> tuple[float | None, float | None]:
        if self.precision is None or not self.effective_rows:
            return None, None
        low, high = wilson_interval(self.precision * self.effective_rows, self.effective_rows)
        return round(low, 6), round(high, 6)
