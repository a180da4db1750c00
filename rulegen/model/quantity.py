"""The outcome whose answer is a number."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

from rulegen.model.columns import Label
from rulegen.model.outcomes import Answered, Evidence, Figures, Outcome, total
from rulegen.model.words import amount, percent, word

MOST_DIGITS = 4  # of an answer, unless the table's values differ only after those


@dataclass(frozen=True)
class Quantity(Outcome):
    """A mean or, with an exposure, a rate for one unit of it.

    With w a row's weight or exposure and y its value or rate, the sums are those of w, w², wy and
    wy². They are exact fractions, so adding and subtracting them loses nothing.
    """

    same_digits: bool = field(default=False, kw_only=True)  # so that rounding keeps a direction

    LISTED = ("coverage", "sd", "mean_low", "mean_high")
    HEADLINE = "mean"
    OUTPUTS: ClassVar[Mapping[str, str]] = {}
    WEAK = "too few rows, or too spread out, to be sure of its answer."

    @property
    def figure(self) -> str:
        """What `mean` is called."""
        return "rate" if self.exposure else "mean"

    def evidence(self, sums: Sequence[Any]) -> Evidence:
        rows, values, offsets, squares, *sizes = sums
        size = sizes[0] if sizes else rows
        if not rows:
            return Evidence(0, (0, 0, 0, 0))
        variance = squares / size - (offsets / size) ** 2
        if variance < squares / size * 1e-14:  # no more than the rounding of each row's square
            variance = 0
        return self.of(int(rows), values / size, variance, size, sizes[-1] if self.weight else rows)

    def of(self, rows: int, mean: Any, variance: Any, size: Any, squares: Any) -> Evidence:
        size, mean = Fraction(size), Fraction(mean)
        return Evidence(rows, (size, Fraction(squares), size * mean, size * (variance + mean**2)))

    def size(self, evidence: Evidence) -> Any:
        return evidence.sums[0] if self.weight else evidence.rows

    def effective_rows(self, evidence: Evidence) -> float:
        if not (self.weight and evidence.rows):
            return evidence.rows
        return float(evidence.sums[0] ** 2 / evidence.sums[1])

    def mean(self, evidence: Evidence) -> float:
        return float(evidence.sums[2] / evidence.sums[0]) if evidence.rows else 0.0

    def squared_error(self, evidence: Evidence, answer: Any = None) -> float:
        """Summed, around the answer or else the mean."""
        size, _, values, squares = evidence.sums
        if not evidence.rows:
            return 0.0
        centre = values / size if answer is None else Fraction(answer)
        return max(float(squares - 2 * centre * values + centre**2 * size), 0.0)

    def sd(self, evidence: Evidence) -> float:
        size, _, values, squares = evidence.sums
        return math.sqrt(max(squares / size - (values / size) ** 2, 0)) if evidence.rows else 0.0

    def standard_error(self, evidence: Evidence) -> float:
        freedom = self.effective_rows(evidence) - 1
        return self.sd(evidence) / math.sqrt(freedom) if freedom > 0 else math.inf

    def margin(self, evidence: Evidence) -> float:
        """Half the 95% interval of the mean. Student's t is 1.96 + 2.4/f + 3/f² + 5.3/f⁴ or so."""
        freedom = max(self.effective_rows(evidence) - 1, 1)
        t = 1.96 + 2.4 / freedom + 3 / freedom**2 + 5.3 / freedom**4
        return t * self.standard_error(evidence)

    def _decimals(self, evidence: Evidence, whole: Evidence) -> int:
        """Those that the standard error supports, and at least two digits."""

        def place(number: float) -> int:
            return -math.floor(math.log10(min(abs(number), 1e300)))

        mean, spread = self.mean(evidence), self.sd(evidence)
        if self.same_digits:
            return max(place(self.mean(whole) or 1) + 2, place((self.sd(whole) or 1e300) / 10))
        if not (mean and spread):  # all its rows have this very value
            return place(mean or 1) + (14 if self.weight or self.exposure else 17)
        supported = max(place(self.standard_error(evidence)), place(mean) + 1)
        # Rounding never moves an answer by over a twentieth of the table's spread.
        needed = place((self.sd(whole) or spread) / 10)
        return max(min(supported, place(mean) + MOST_DIGITS - 1), needed)

    def answer(self, evidence: Evidence, whole: Evidence) -> float:
        return round(self.mean(evidence), self._decimals(evidence, whole)) + 0.0

    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures:
        found: Figures = {"rows": evidence.rows, "coverage": self.coverage(evidence, whole)}
        found |= dict.fromkeys(("mean", "sd", "mean_low", "mean_high"))
        if evidence.rows:
            found |= {"mean": self.mean(evidence), "sd": self.sd(evidence)}
        if math.isfinite(margin := self.margin(evidence)):
            decimals, low = self._decimals(evidence, whole), found["mean"] - margin
            found["mean_low"] = round(max(low, 0) if self.exposure else low, decimals)
            found["mean_high"] = round(found["mean"] + margin, decimals)
        return found

    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        if self.exposure:
            return self.margin(evidence) >= self.mean(evidence) / 2
        return self.margin(evidence) > self.sd(whole) / 2

    def refutes(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        """Twice the margin, as the answer came from a sample too, and was rounded."""
        return abs(self.answer(evidence, whole) - float(then)) > 2 * self.margin(evidence)

    def r2(self, answered: Answered) -> float | None:
        spread = self.squared_error(total(evidence for _, evidence in answered))
        error = sum(self.squared_error(evidence, then) for then, evidence in answered)
        return 1 - error / spread if spread else None

    def describe(self, figures: Figures) -> str:
        return f"spread {amount(figures['sd'], 3)}"

    def describe_fit(self, answered: Answered) -> str:
        if self.exposure:
            rates = [self.mean(evidence) for _, evidence in answered if evidence.rows]
            return f"with rates from {amount(min(rates), 2)} to {amount(max(rates), 2)}"
        return f"R² {percent(self.r2(answered))}"

    def terms(self) -> str:
        return (
            '"Spread" is the standard deviation of a rule\'s rows. "From" and "To" are the 95%'
            " interval of their mean."
        )

    def remarks(self, whole: Evidence) -> list[str]:
        what = f"the mean {word(self.target)} of its rows"
        if self.exposure:
            what = f"its rows' {word(self.target)} for one unit of {word(self.exposure)}"
        text = f"A rule answers {what}: {amount(self.mean(whole))} in the whole table."
        return [text, *super().remarks(whole)]
