"""The outcome whose answer is a label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

from rulegen.errors import RulegenError, option_error, quoted, some, suggest
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.model.columns.column import NUMBER, Label, as_text, show
from rulegen.model.outcomes.base import REFUTING, Answered, Figures, Outcome, Statistics, total
from rulegen.model.outcomes.significance import binomial_test, fisher_test, wilson_interval


@dataclass(frozen=True)
class Classes(Outcome):
    """One of several labels.

    The sums are the rows of each class. With weights, each class's weight and then the sum of
    all squared weights follow.
    """

    HEADLINE = "accuracy"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy"}
    SEGMENTS = False

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {label: j for j, label in enumerate(self.classes)}

    def position(self, value: Label) -> int | None:
        return self._positions.get(value)

    def including(self, values: Sequence[Label], source: str) -> Self:
        if len(values) > 2 * limits.CLASSES or all(self.position(v) is None for v in values):
            raise RulegenError(
                f"{source}: the target holds {some(values) or 'nothing'}, but the rules answer "
                f"{some(self.classes)}. Spell the classes as in training."
            )
        new = (value for value in values if self.position(value) is None)
        labels = (int(v) if isinstance(v, float) and v.is_integer() else v for v in new)
        return replace(self, classes=(*self.classes, *labels))

    def widened(self, statistics: Statistics) -> Statistics:
        sums, known = statistics.sums, len(statistics.sums) // (2 if self.weight else 1)
        none = (0,) * (len(self.classes) - known)
        weights = (*sums[known:-1], *none, sums[-1]) if self.weight else ()
        return replace(statistics, sums=(*sums[:known], *none, *weights))

    def with_costs(self, given: Iterable[str]) -> Self:
        """Add the cost of missing each class, from texts of the form LABEL=N."""
        costs = {}
        for text in given:
            name, _, number = text.rpartition("=")
            if not (name and NUMBER.fullmatch(number.strip()) and 0 < float(number) < math.inf):
                raise RulegenError(
                    f"{option_name('cost')} needs LABEL=N with N above 0, not {quoted(text)}.",
                    "cost",
                )
            if (label := find_class(name, self.classes, "cost")) in costs:
                raise option_error("cost", f"{quoted(label)} has two costs. Give it one.")
            costs[label] = float(number)
        return replace(self, costs=costs)

    def statistics(self, sums: Sequence[Any]) -> Statistics:
        slots = len(self.classes) or 1
        counts = tuple(map(int, sums[:slots]))
        weights = (*sums[slots : 2 * slots], sum(sums[2 * slots :])) if self.weight else ()
        return Statistics(sum(counts), counts + weights)

    def counts(self, statistics: Statistics) -> tuple[int, ...]:
        return statistics.sums[: len(self.classes) or 1]

    def unweighted(self, statistics: Statistics) -> Statistics:
        return Statistics(statistics.rows, self.counts(statistics), statistics.unlabelled)

    def weights(self, statistics: Statistics) -> tuple[Any, ...]:
        return statistics.sums[len(self.classes) or 1 : -1] if self.weight else statistics.sums

    def size(self, statistics: Statistics) -> Any:
        return sum(self.weights(statistics)) if self.weight else statistics.rows

    def _equal_rows(self, statistics: Statistics) -> float:
        if not (self.weight and statistics.rows):
            return statistics.rows
        return float(self.size(statistics) ** 2 / statistics.sums[-1])

    def correct(self, then: Label, statistics: Statistics) -> int:
        return int(self._of(then, self.counts(statistics)))

    def _of(self, label: Label, by_class: Sequence[Any]) -> Any:
        """Pick a label's entry, or 0 if it is no class, as an action is not."""
        return by_class[self._positions[label]] if label in self._positions else 0

    def share(self, label: Label, statistics: Statistics) -> float:
        return float(self._of(label, self.weights(statistics)) / (self.size(statistics) or 1))

    def _hits(self, label: Label, statistics: Statistics) -> tuple[float, float]:
        """Return the effective rows of one class, and those of all classes."""
        rows = self.effective_rows(statistics)
        if self.weight or self.design_effect > 1:
            return self.share(label, statistics) * rows, rows
        return self.correct(label, statistics), rows

    def interval(self, label: Label, statistics: Statistics) -> tuple[float, float]:
        return wilson_interval(*self._hits(label, statistics))

    def stakes(self, statistics: Statistics) -> Sequence[Any]:
        """Return, for each class, what it would cost to answer all its rows wrongly."""
        if not self.costs:
            return self.weights(statistics)
        pairs = zip(self.classes, self.weights(statistics))
        return [weight * Fraction(str(self.costs.get(label, 1))) for label, weight in pairs]

    def cost(self, answered: Answered) -> float:
        """Return the mean cost of the errors over all rows."""
        lost = sum(
            sum(self.stakes(part)) - self._of(then, self.stakes(part)) for then, part in answered
        )
        return float(lost / (sum(self.size(part) for _, part in answered) or 1))

    def answer(self, statistics: Statistics, whole: Statistics) -> Label:
        """Choose the cheapest class. A tie goes to the table's commonest, then to the first."""
        ranks = list(zip(self.stakes(statistics), self.weights(whole)))
        return self.classes[ranks.index(max(ranks))]

    def figures(self, then: Label, statistics: Statistics, whole: Statistics) -> Figures:
        is_judged = statistics.rows and not self.is_action(then)
        outcomes = {"outcomes": self.mix(statistics)} if self.actions else {}
        return outcomes | {
            "rows": statistics.rows,
            "unlabelled": statistics.unlabelled,
            "correct": self.correct(then, statistics),
            "coverage": self.coverage(statistics, whole),
            "accuracy": self.share(then, statistics) if is_judged else None,
            "accuracy_low": self.interval(then, statistics)[0] if is_judged else None,
            "lift": self._lift(then, statistics, whole),
        }

    def mix(self, statistics: Statistics) -> dict[str, float] | None:
        """Return the share of each class, keyed by its text."""
        shares = self.shares(statistics).items()
        return {show(label): share for label, share in shares} if statistics.rows else None

    def _lift(self, label: Label, statistics: Statistics, whole: Statistics) -> float | None:
        in_whole = self._of(label, self.weights(whole))
        if not (statistics.rows and in_whole):
            return None
        return float(self.share(label, statistics) * self.size(whole) / in_whole)

    def _break_even(self, label: Label) -> float:
        """Return the share above which a label is the cheapest answer, whatever the rest are."""
        other = max((self.costs.get(c, 1) for c in self.classes if c != label), default=1)
        return other / (other + self.costs.get(label, 1))

    def is_weak(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        if self.is_action(then):
            return False
        return not statistics.rows or self.interval(then, statistics)[0] < self._break_even(then)

    def impurity(self, statistics: Statistics) -> float:
        shares = filter(None, self.shares(statistics).values())
        return float(self.size(statistics)) * -sum(share * math.log2(share) for share in shares)

    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        return fisher_test(*self._hits(then, before), *self._hits(then, now))

    def refutes(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        """Run a sign test between the answer and the best one, at their break-even share."""
        best = self.answer(statistics, whole)
        (right, _), (better, _) = self._hits(then, statistics), self._hits(best, statistics)
        even = self.costs.get(then, 1) / (self.costs.get(then, 1) + self.costs.get(best, 1))
        return best != then and binomial_test(better, right + better, even) < REFUTING

    def loss_reduction(
        self, first: Label, second: Label, statistics: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        if first == second:
            return 0.0, 0.0
        saved = {first: -self.costs.get(first, 1), second: self.costs.get(second, 1)}
        return self._total_saving(saved, statistics, whole)

    def _total_saving(
        self, saved: Mapping[Label, float], statistics: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """Return a `loss_reduction`, given what one row of each class saves."""
        unit, weights = float(sum(self.stakes(whole))), self.weights(statistics)
        row_weight = float(self.size(statistics)) / (self.effective_rows(statistics) or 1)
        parts = [(gain / unit, float(self._of(label, weights))) for label, gain in saved.items()]
        variance = sum(gain**2 * weight * row_weight for gain, weight in parts)
        return sum(gain * weight for gain, weight in parts), variance

    def confusion(self, answered: Answered, weighted: bool = False) -> list[list[Any]]:
        """Tabulate actual by predicted classes. Rows whose answer is no class are left out."""
        matrix = [[0] * len(self.classes) for _ in self.classes]
        for then, statistics in (pair for pair in answered if pair[0] in self._positions):
            for actual, size in enumerate((self.weights if weighted else self.counts)(statistics)):
                matrix[actual][self._positions[then]] += size
        return matrix

    def other_answers(self, answered: Answered) -> dict[Label, tuple[int, ...]]:
        """Count the rows of each class for each answer that `confusion` leaves out."""
        labels = dict.fromkeys(then for then, _ in answered if then not in self._positions)
        return {
            label: self.counts(total(part for then, part in answered if then == label))
            for label in labels
        }

    def judged(self, answered: Answered) -> Answered:
        """Leave out the rows that get an action, which is neither right nor wrong."""
        return [(then, part) for then, part in answered if part.rows and not self.is_action(then)]

    def accuracy(self, answered: Answered) -> float | None:
        if not (answered := self.judged(answered)):
            return None
        right = sum(self._of(then, self.weights(statistics)) for then, statistics in answered)
        return float(right / (sum(self.size(statistics) for _, statistics in answered) or 1))

    def cheapest(self, whole: Statistics) -> tuple[Label, float]:
        """Return the best single answer to give every row, and its cost."""
        always = ((label, self.cost([(label, whole)])) for label in self.classes)
        return min(always, key=lambda pair: pair[1])


def without_target(outcome: Outcome) -> Classes:
    """Return an outcome for rows that are only counted and weighed."""
    return Classes("", count=outcome.count, weight=outcome.weight)


def same_number(first: Label, second: Label) -> bool:
    texts = show(first), show(second)
    return all(map(NUMBER.fullmatch, texts)) and float(texts[0]) == float(texts[1])


def find_class(wanted: Label, classes: Sequence[Label], option: str) -> Label:
    """Find the class that a user means, in any spelling that fits only one class."""
    text = as_text(wanted)
    exact = [label for label in classes if as_text(label) == text]
    alike = [label for label in classes if as_text(label).casefold() == text.casefold()]
    equal = [label for label in classes if same_number(label, text)]
    if len(matches := exact or alike or equal) == 1:
        return matches[0]
    raise option_error(
        option, f"there is no class {quoted(wanted)}. {suggest(text, map(show, classes))}"
    )
