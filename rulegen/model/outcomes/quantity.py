"""The outcomes whose answer is a number."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    medians: bool = field(default=False, kw_only=True)  # are the answers, in an imported tree

    HEADLINE = "mean"
    OUTPUTS: ClassVar[Mapping[str, str]] = {}

    def check_refreshable(self, whole: Statistics, source: str) -> None:
        if self.medians:
            raise RulegenError(
                "These rules answer medians, and a refresh gives means. Fit the tree again."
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
        size, mean = Fraction(size), Fraction(mean)
        return Statistics(rows, (size, Fraction(squares), size * mean, size * (variance + mean**2)))

    def unweighted(self, evidence: Statistics) -> Statistics:
        rows = evidence.rows
        return self.of(rows, self.level(evidence), self.sd(evidence) ** 2, rows, rows)

    def size(self, evidence: Statistics) -> Any:
        return evidence.sums[0] if self.weight else evidence.rows

    def effective_rows(self, evidence: Statistics) -> float:
        if not (self.weight and evidence.rows):
            return evidence.rows
        return float(evidence.sums[0] ** 2 / evidence.sums[1])

    def level(self, evidence: Statistics) -> float:
        return float(evidence.sums[2] / evidence.sums[0]) if evidence.rows else 0.0

    def squared_error(self, evidence: Statistics, answer: Any = None) -> float:
        """Summed, around the answer or else the mean."""
        size, _, values, squares = evidence.sums
        if not evidence.rows:
            return 0.0
        centre = values / size if answer is None else Fraction(answer)
        return max(float(squares - 2 * centre * values + centre**2 * size), 0.0)

    def sd(self, evidence: Statistics) -> float:
        size, _, values, squares = evidence.sums
        return math.sqrt(max(squares / size - (values / size) ** 2, 0)) if evidence.rows else 0.0

    def standard_error(self, evidence: Statistics) -> float:
        freedom = self.effective_rows(evidence) - 1
        return self.sd(evidence) / math.sqrt(freedom) if freedom > 0 else math.inf

    def interval(self, evidence: Statistics, whole: Statistics) -> tuple[float, float]:
        """The 95% one of the mean. Student's t is 1.96 + 2.4/f + 3/f² + 5.3/f⁴ or so."""
        freedom = max(self.effective_rows(evidence) - 1, 1)
        t = 1.96 + 2.4 / freedom + 3 / freedom**2 + 5.3 / freedom**4
        mean, margin = self.level(evidence), t * self.standard_error(evidence)
        return mean - margin, mean + margin

    def _decimals(self, evidence: Statistics, whole: Statistics) -> int:
        """Those that the standard error supports, and at least two digits."""

        def place(number: float) -> int:
            return -math.floor(math.log10(min(abs(number), 1e300)))

        mean, spread = self.level(evidence), self.sd(evidence)
        if self.same_digits:
            return max(place(self.level(whole) or 1) + 2, place((self.sd(whole) or 1e300) / 10))
        if not (mean and spread):  # all its rows have this very value
            return place(mean or 1) + (14 if self.weight or self.exposure else 17)
        supported = max(place(self.standard_error(evidence)), place(mean) + 1)
        # Rounding never moves an answer by over a twentieth of the table's spread.
        needed = place((self.sd(whole) or spread) / 10)
        return max(min(supported, place(mean) + MOST_DIGITS - 1), needed)

    def answer(self, evidence: Statistics, whole: Statistics) -> float:
        return round(self.level(evidence), self._decimals(evidence, whole)) + 0.0

    def figures(self, then: Label, evidence: Statistics, whole: Statistics) -> Figures:
        found: Figures = {"rows": evidence.rows, "coverage": self.coverage(evidence, whole)}
        found |= dict.fromkeys(("mean", "sd", "mean_low", "mean_high"))
        if evidence.rows:
            found |= {"mean": self.level(evidence), "sd": self.sd(evidence)}
        low, high = self.interval(evidence, whole)
        if math.isfinite(high):
            decimals = self._decimals(evidence, whole)
            found |= {"mean_low": round(low, decimals), "mean_high": round(high, decimals)}
        return found

    def is_weak(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        low, high = self.interval(evidence, whole)
        return high - low > self.sd(whole)

    def band(self, then: Label, evidence: Statistics, figures: Figures) -> tuple[float, float]:
        if self.exposure and figures["mean_low"] is not None:
            return figures["mean_low"], figures["mean_high"]
        return figures["mean"] - figures["sd"], figures["mean"] + figures["sd"]

    def impurity(self, evidence: Statistics) -> float:
        return self.squared_error(evidence)

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        gap, rows = self.level(now) - self.level(before), map(self.effective_rows, (before, now))
        return means_differ(gap, *rows, *map(self.standard_error, (before, now)))

    def refutes(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        """Rows that all have one value may only have missed the rare ones, as the table shows."""
        low, high = self.interval(evidence, whole)
        if low == high:
            reach = 3 * self.sd(whole) / self.effective_rows(evidence)  # the rule of three
            low, high = low - reach, high + reach
        return not low <= float(then) <= high and self.answer(evidence, whole) != then

    def loss_reduction(
        self, first: Label, second: Label, evidence: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        unit, step = self.squared_error(whole) or 1, float(second) - float(first)
        saved = self.squared_error(evidence, first) - self.squared_error(evidence, second)
        row = float(evidence.sums[0]) / (self.effective_rows(evidence) or 1)
        spread = self.squared_error(evidence, float(first) + step / 2)
        return saved / unit, 4 * (step**2 * row / unit) * (spread / unit)

    def r2(self, answered: Answered) -> float | None:
        spread = self.squared_error(total(evidence for _, evidence in answered))
        error = sum(self.squared_error(evidence, then) for then, evidence in answered)
        return 1 - error / spread if spread else None

    def rmse(self, answered: Answered) -> float:
        error = sum(self.squared_error(evidence, then) for then, evidence in answered)
        return math.sqrt(error / (sum(self.size(evidence) for _, evidence in answered) or 1))

    def scores(self, answered: Answered, losses: Sequence[float]) -> Figures:
        whole = total(evidence for _, evidence in answered)
        missed, by_baseline = (loss / float(self.size(whole)) for loss in losses)
        found = {"mean": self.level(whole), "r2": self.r2(answered), "rmse": self.rmse(answered)}
        return found | {"mae": missed, "baseline_rmse": self.sd(whole), "baseline_mae": by_baseline}

    def scores_then(self, answered: Answered | None) -> Figures:
        return {"r2_then": self.r2(answered) if answered else None}


@dataclass(frozen=True)
class Exposure(Quantity):
    """A rate for one unit of exposure. In the sums, w is a row's exposure and y its rate."""

    def _event(self, evidence: Statistics) -> float:
        """The dispersion: the amount that varies as one Poisson event does. 0 with no event."""
        mean = self.level(evidence)
        return self.squared_error(evidence) / mean / max(evidence.rows - 1, 1) if mean else 0.0

    def interval(self, evidence: Statistics, whole: Statistics) -> tuple[float, float]:
        if evidence.rows < 2:
            return -math.inf, math.inf
        exposure, _, events, _ = map(float, evidence.sums)
        if not (event := self._event(evidence) if events else self._event(whole) or 1):
            return super().interval(evidence, whole)
        low, high = poisson_interval(events / event)
        return low * event / exposure, high * event / exposure

    def _decimals(self, evidence: Statistics, whole: Statistics) -> int:
        """Without an event, its interval has the digits of the table's rate."""
        return super()._decimals(evidence if evidence.sums[2] else whole, whole)

    def is_weak(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        low, high = self.interval(evidence, whole)
        return high - low >= self.level(evidence)

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        """Given all their events, one rate would share them out by exposure."""
        both, event = before + now, max(self._event(before), self._event(now))
        if not event:
            return super().change_p_value(then, before, now)
        share = float(now.sums[0] / both.sums[0])
        return binomial_test(now.sums[2] / event, both.sums[2] / event, share)

    def loss_reduction(
        self, first: Label, second: Label, evidence: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """In deviance. No rate counts as under a hundredth of the table's."""
        usual = self.level(whole) or 1
        was, now = (max(float(rate), usual / 100) for rate in (first, second))
        exposure, _, events, _ = map(float, evidence.sums)
        unit, step = self.squared_error(whole) / usual or 1, 2 * math.log(now / was)
        spread = self.squared_error(evidence, (was + now) / 2) * exposure / (evidence.rows or 1)
        return (events * step - 2 * exposure * (now - was)) / unit, step**2 * spread / unit**2

    def actual_over_expected(self, answered: Answered) -> float | None:
        expected = _expected(answered)
        return sum(own.sums[2] for _, own in answered) / expected if expected else None

    def scores(self, answered: Answered, losses: Sequence[float]) -> Figures:
        whole = total(evidence for _, evidence in answered)

        def deviance(answers: Answered) -> float | None:
            """Poisson's, for each row. None where it is infinite: a rate of 0 met an event."""
            events = [(float(rate), float(own.sums[2])) for rate, own in answers if own.sums[2]]
            if any(rate <= 0 for rate, _ in events):
                return None
            fit = math.fsum(actual * (math.log(rate) + 1) for rate, actual in events)
            return max(2 * (losses[0] - fit + _expected(answers)) / whole.rows, 0.0)

        return {
            "mean": self.level(whole),
            "deviance": deviance(answered),
            "baseline_deviance": deviance([(self.level(whole), whole)]),
            "actual_over_expected": self.actual_over_expected(answered),
        }

    def scores_then(self, answered: Answered | None) -> Figures:
        return {"r2_then": None}


def _expected(answered: Answered) -> float:
    return math.fsum(float(rate) * evidence.sums[0] for rate, evidence in answered)


def quantity_of(target: str, **given: Any) -> Quantity:
    return (Exposure if given.get("exposure") else Quantity)(target, **given)
