"""The outcomes whose answer is a number."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, ClassVar

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Answered, Figures, Outcome, Statistics, total
from rulegen.model.outcomes.significance import binomial_test, means_differ, poisson_interval

MOST_DIGITS = 4  # of an answer, unless the table's values differ only after those


@dataclass(frozen=True)
class Quantity(Outcome):
    """A mean.

    With w a row's weight and y its value, the sums are those of w, w², wy and wy². They are exact
    fractions, so adding and subtracting them loses nothing.
    """

    same_digits: bool = field(default=False, kw_only=True)  # so that rounding keeps a direction
    medians: bool = field(default=False, kw_only=True)  # an imported tree answers medians

    HEADLINE = "mean"
    OUTPUTS: ClassVar[Mapping[str, str]] = {}

    def check_refreshable(self, whole: Statistics, source: str) -> None:
        if self.medians:
            raise RulegenError(
                "These rules answer medians, but a refresh can only give means. Fit the tree again."
            )

    def statistics(self, sums: Sequence[Any]) -> Statistics:
        rows, values, offsets, squares, *sizes = sums
        size = sizes[0] if sizes else rows
        if not rows:
            return Statistics(0, (0, 0, 0, 0))
        variance = squares / size - (offsets / size) ** 2
        if variance < squares / size * 1e-14:  # no more than the rounding of each row's square
            variance = 0
        return self.of(int(rows), values / size, variance, size, sizes[-1] if self.weight else rows)

    def of(self, rows: int, mean: Any, variance: Any, size: Any, squares: Any) -> Statistics:
        """Make statistics from moments. `size` and `squares` are the sums of w and w²."""
        size, mean = Fraction(size), Fraction(mean)
        return Statistics(rows, (size, Fraction(squares), size * mean, size * (variance + mean**2)))

    def unweighted(self, statistics: Statistics) -> Statistics:
        rows = statistics.rows
        labelled = self.of(rows, self.level(statistics), self.sd(statistics) ** 2, rows, rows)
        return replace(labelled, unlabelled=statistics.unlabelled)

    def size(self, statistics: Statistics) -> Any:
        return statistics.sums[0] if self.weight else statistics.rows

    def _equal_rows(self, statistics: Statistics) -> float:
        if not (self.weight and statistics.rows):
            return statistics.rows
        return float(statistics.sums[0] ** 2 / statistics.sums[1])

    def level(self, statistics: Statistics) -> float:
        return float(statistics.sums[2] / statistics.sums[0]) if statistics.rows else 0.0

    def squared_error(self, statistics: Statistics, answer: Any = None) -> float:
        """Sum the squared errors around an answer, or by default around the mean."""
        size, _, values, squares = statistics.sums
        if not statistics.rows:
            return 0.0
        centre = values / size if answer is None else Fraction(answer)
        return max(float(squares - 2 * centre * values + centre**2 * size), 0.0)

    def sd(self, statistics: Statistics) -> float:
        size, _, values, squares = statistics.sums
        return math.sqrt(max(squares / size - (values / size) ** 2, 0)) if statistics.rows else 0.0

    def standard_error(self, statistics: Statistics) -> float:
        freedom = self.effective_rows(statistics) - 1
        return self.sd(statistics) / math.sqrt(freedom) if freedom > 0 else math.inf

    def interval(self, statistics: Statistics, whole: Statistics) -> tuple[float, float]:
        """Return the mean's 95% interval, with a series that approximates Student's t."""
        freedom = max(self.effective_rows(statistics) - 1, 1)
        t = 1.96 + 2.4 / freedom + 3 / freedom**2 + 5.3 / freedom**4
        mean, margin = self.level(statistics), t * self.standard_error(statistics)
        return mean - margin, mean + margin

    def _decimals(self, statistics: Statistics, whole: Statistics) -> int:
        """Return the decimals that the standard error supports, keeping at least two digits."""

        def place(number: float) -> int:
            return -math.floor(math.log10(min(abs(number), 1e300)))

        mean, spread = self.level(statistics), self.sd(statistics)
        if self.same_digits:
            return max(place(self.level(whole) or 1) + 2, place((self.sd(whole) or 1e300) / 10))
        if not (mean and spread):  # all its rows have this very value
            return place(mean or 1) + (14 if self.weight or self.exposure else 17)
        supported = max(place(self.standard_error(statistics)), place(mean) + 1)
        # Rounding never moves an answer by over a twentieth of the table's spread.
        needed = place((self.sd(whole) or spread) / 10)
        return max(min(supported, place(mean) + MOST_DIGITS - 1), needed)

    def answer(self, statistics: Statistics, whole: Statistics) -> float:
        return round(self.level(statistics), self._decimals(statistics, whole)) + 0.0

    def figures(self, then: Label, statistics: Statistics, whole: Statistics) -> Figures:
        figures: Figures = {
            "rows": statistics.rows,
            "unlabelled": statistics.unlabelled,
            "coverage": self.coverage(statistics, whole),
        }
        figures |= dict.fromkeys(("mean", "sd", "mean_low", "mean_high"))
        if statistics.rows:
            figures |= {"mean": self.level(statistics), "sd": self.sd(statistics)}
        low, high = self.interval(statistics, whole)
        if math.isfinite(high):
            decimals = self._decimals(statistics, whole)
            figures |= {"mean_low": round(low, decimals), "mean_high": round(high, decimals)}
        return figures

    def is_weak(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        low, high = self.interval(statistics, whole)
        return high - low > self.sd(whole)

    def impurity(self, statistics: Statistics) -> float:
        return self.squared_error(statistics)

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        gap, rows = self.level(now) - self.level(before), map(self.effective_rows, (before, now))
        return means_differ(gap, *rows, *map(self.standard_error, (before, now)))

    def refutes(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        """Check the interval. Rows of one value may have missed rare others, so it is widened."""
        low, high = self.interval(statistics, whole)
        if low == high:
            margin = 3 * self.sd(whole) / self.effective_rows(statistics)  # the rule of three
            low, high = low - margin, high + margin
        return not low <= float(then) <= high and self.answer(statistics, whole) != then

    def loss_reduction(
        self, first: Label, second: Label, statistics: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        unit, step = self.squared_error(whole) or 1, float(second) - float(first)
        saved = self.squared_error(statistics, first) - self.squared_error(statistics, second)
        row_weight = float(statistics.sums[0]) / (self.effective_rows(statistics) or 1)
        spread = self.squared_error(statistics, float(first) + step / 2)
        return saved / unit, 4 * (step**2 * row_weight / unit) * (spread / unit)

    def r2(self, answered: Answered) -> float | None:
        spread = self.squared_error(total(part for _, part in answered))
        error = sum(self.squared_error(part, then) for then, part in answered)
        return 1 - error / spread if spread else None

    def rmse(self, answered: Answered) -> float:
        error = sum(self.squared_error(part, then) for then, part in answered)
        return math.sqrt(error / (sum(self.size(part) for _, part in answered) or 1))


@dataclass(frozen=True)
class Exposure(Quantity):
    """A rate for one unit of exposure. In the sums, w is a row's exposure and y its rate."""

    def _dispersion(self, statistics: Statistics) -> float:
        """Return the amount that varies as one Poisson event does, or 0 if there is none."""
        mean = self.level(statistics)
        freedom = max(self.independent_rows(statistics.rows) - 1, 1)
        return self.squared_error(statistics) / mean / freedom if mean else 0.0

    def interval(self, statistics: Statistics, whole: Statistics) -> tuple[float, float]:
        if self.independent_rows(statistics.rows) < 2:
            return -math.inf, math.inf
        exposure, _, events, _ = map(float, statistics.sums)
        if not (event := self._dispersion(statistics) if events else self._dispersion(whole) or 1):
            return super().interval(statistics, whole)
        low, high = poisson_interval(events / event)
        return low * event / exposure, high * event / exposure

    def _decimals(self, statistics: Statistics, whole: Statistics) -> int:
        """Rows without an event get the decimals of the table's rate."""
        return super()._decimals(statistics if statistics.sums[2] else whole, whole)

    def is_weak(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        low, high = self.interval(statistics, whole)
        return high - low >= self.level(statistics)

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        """Test whether the events of both sets of rows are shared out as their exposure is."""
        both, event = before + now, max(self._dispersion(before), self._dispersion(now))
        if not event:
            return super().change_p_value(then, before, now)
        share = float(now.sums[0] / both.sums[0])
        return binomial_test(now.sums[2] / event, both.sums[2] / event, share)

    def loss_reduction(
        self, first: Label, second: Label, statistics: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """Use Poisson deviance. No rate counts as less than a hundredth of the table's."""
        usual = self.level(whole) or 1
        was, now = (max(float(rate), usual / 100) for rate in (first, second))
        exposure, _, events, _ = map(float, statistics.sums)
        unit, step = self.squared_error(whole) / usual or 1, 2 * math.log(now / was)
        rows = self.independent_rows(statistics.rows) or 1
        spread = self.squared_error(statistics, (was + now) / 2) * exposure / rows
        return (events * step - 2 * exposure * (now - was)) / unit, step**2 * spread / unit**2

    def expected_events(self, answered: Answered) -> float:
        return math.fsum(float(rate) * part.sums[0] for rate, part in answered)

    def actual_over_expected(self, answered: Answered) -> float | None:
        expected = self.expected_events(answered)
        return sum(part.sums[2] for _, part in answered) / expected if expected else None


def quantity_of(target: str, **given: Any) -> Quantity:
    return (Exposure if given.get("exposure") else Quantity)(target, **given)
