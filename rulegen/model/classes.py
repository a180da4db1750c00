"""The outcomes whose answer is a label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns import NUMBER, Label, as_text, show
from rulegen.model.outcomes import Answered, Evidence, Figures, Outcome, total, wilson_interval
from rulegen.model.words import percent, word

REFUTING = 1.96  # standard errors
VAGUE = 1 / 3  # the width of an interval that says little of a rate


@dataclass(frozen=True)
class Classes(Outcome):
    """One of several labels.

    The sums are the rows of each class. With weights, each class's weight and then the sum of
    all squared weights follow.
    """

    costs: Mapping[Label, float] = field(default_factory=dict, kw_only=True)  # where not 1

    LISTED: ClassVar[tuple[str, ...]] = ("coverage", "accuracy", "accuracy_low", "lift")
    HEADLINE = "accuracy"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy"}
    WEAK = "too few rows, or too mixed, to be sure that it gives the better answer."

    @cached_property
    def _positions(self) -> dict[Label, int]:
        return {label: j for j, label in enumerate(self.classes)}

    def position(self, value: Label) -> int | None:
        """The class of a target value, if it has one."""
        return self._positions.get(value)

    def including(self, values: Iterable[Label]) -> Self:
        """With any of these values that training never had as further classes."""
        new = (value for value in values if self.position(value) is None)
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in new)
        return replace(self, classes=(*self.classes, *whole))

    def with_costs(self, given: Iterable[str]) -> Self:
        """Each is LABEL=N."""
        costs = {}
        for text in given:
            name, _, number = text.rpartition("=")
            if not (name and NUMBER.fullmatch(number.strip()) and 0 < float(number) < math.inf):
                raise RulegenError(f"--cost needs LABEL=N with N above 0, not {quoted(text)}.")
            if (label := find_class(name, self.classes, "--cost")) in costs:
                raise RulegenError(f"--cost: {quoted(label)} has two costs. Give it one.")
            costs[label] = float(number)
        return replace(self, costs=costs)

    def evidence(self, sums: Sequence[Any]) -> Evidence:
        slots = len(self.classes) or 1
        counts = tuple(map(int, sums[:slots]))
        weights = (*sums[slots : 2 * slots], sum(sums[2 * slots :])) if self.weight else ()
        return Evidence(sum(counts), counts + weights)

    def counts(self, evidence: Evidence) -> tuple[int, ...]:
        return evidence.sums[: len(self.classes) or 1]

    def weights(self, evidence: Evidence) -> tuple[Any, ...]:
        """Of each class. Without a weight column, a row weighs 1."""
        return evidence.sums[len(self.classes) or 1 : -1] if self.weight else evidence.sums

    def size(self, evidence: Evidence) -> Any:
        return sum(self.weights(evidence)) if self.weight else evidence.rows

    def effective_rows(self, evidence: Evidence) -> float:
        if not (self.weight and evidence.rows):
            return evidence.rows
        return float(self.size(evidence) ** 2 / evidence.sums[-1])

    def correct(self, then: Label, evidence: Evidence) -> int:
        return int(self._of(then, self.counts(evidence)))

    def _of(self, label: Label, by_class: Sequence[Any]) -> Any:
        """The answer for unknown values need not be a class."""
        return by_class[self._positions[label]] if label in self._positions else 0

    def share(self, label: Label, evidence: Evidence) -> float:
        return float(self._of(label, self.weights(evidence)) / (self.size(evidence) or 1))

    def shares(self, evidence: Evidence) -> dict[Label, float]:
        return {label: self.share(label, evidence) for label in self.classes}

    def interval(self, label: Label, evidence: Evidence) -> tuple[float, float]:
        rows = self.effective_rows(evidence)
        hits = self.share(label, evidence) * rows if self.weight else self.correct(label, evidence)
        return wilson_interval(hits, rows)

    def stakes(self, evidence: Evidence) -> Sequence[Any]:
        """What it would cost to miss each class."""
        if not self.costs:
            return self.weights(evidence)
        pairs = zip(self.classes, self.weights(evidence))
        return [weight * Fraction(str(self.costs.get(label, 1))) for label, weight in pairs]

    def cost(self, answered: Answered) -> float:
        """Of the errors, for each row."""
        lost = sum(
            sum(self.stakes(own)) - self._of(then, self.stakes(own)) for then, own in answered
        )
        return float(lost / (sum(self.size(own) for _, own in answered) or 1))

    def answer(self, evidence: Evidence, whole: Evidence) -> Label:
        """The cheapest. A tie goes to the commonest class in the table, then to the first."""
        ranks = list(zip(self.stakes(evidence), self.weights(whole)))
        return self.classes[ranks.index(max(ranks))]

    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures:
        return {
            "rows": evidence.rows,
            "correct": self.correct(then, evidence),
            "coverage": self.coverage(evidence, whole),
            "accuracy": self.share(then, evidence) if evidence.rows else None,
            "accuracy_low": self.interval(then, evidence)[0] if evidence.rows else None,
            "lift": self._lift(then, evidence, whole),
        }

    def _lift(self, label: Label, evidence: Evidence, whole: Evidence) -> float | None:
        in_whole = self._of(label, self.weights(whole))
        if not (evidence.rows and in_whole):
            return None
        return float(self.share(label, evidence) * self.size(whole) / in_whole)

    def _break_even(self, label: Label) -> float:
        """The share above which a label is the cheapest answer, whatever the other rows are."""
        other = max((self.costs.get(c, 1) for c in self.classes if c != label), default=1)
        return other / (other + self.costs.get(label, 1))

    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        return not evidence.rows or self.interval(then, evidence)[0] < self._break_even(then)

    def refutes(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        """A sign test between its label and the best one."""
        stakes = self.stakes(evidence)
        own, best = float(self._of(then, stakes)), float(max(stakes))
        row = float(sum(stakes)) / (self.effective_rows(evidence) or 1)
        return best - own > REFUTING * math.sqrt((best + own) * row)

    def confusion(self, answered: Answered, weighted: bool = False) -> list[list[Any]]:
        """Actual classes by predicted classes, without rows whose answer is no class."""
        matrix = [[0] * len(self.classes) for _ in self.classes]
        for then, evidence in (pair for pair in answered if pair[0] in self._positions):
            for actual, own in enumerate((self.weights if weighted else self.counts)(evidence)):
                matrix[actual][self._positions[then]] += own
        return matrix

    def accuracy(self, answered: Answered) -> float:
        right = sum(self._of(then, self.weights(evidence)) for then, evidence in answered)
        return float(right / (sum(self.size(evidence) for _, evidence in answered) or 1))

    def describe(self, figures: Figures) -> str:
        return f"{percent(figures['accuracy'])} right"

    def describe_fit(self, answered: Answered) -> str:
        fit = self._describe_answers(answered)
        return f"{fit} at a cost of {self.cost(answered):.3g} a row" if self.costs else fit

    def _describe_answers(self, answered: Answered) -> str:
        return f"{percent(self.accuracy(answered))} right"

    def terms(self) -> str:
        return '"At least" is the low end of the 95% interval for accuracy.'

    def describe_costs(self) -> list[str]:
        if not self.costs:
            return []
        costs = ", ".join(f"{word(label)} costs {show(n)}" for label, n in self.costs.items())
        return [f"Each rule gives its cheapest answer: missing {costs}, any other error 1."]

    def remarks(self, whole: Evidence) -> list[str]:
        return [*super().remarks(whole), *self.describe_costs()]


@dataclass(frozen=True, kw_only=True)
class Rate(Classes):
    """How often one class occurs. All the others count as a second class."""

    positive: Label
    cutoff: float | None = None  # the rate at which a rule answers it

    LISTED = ("rate", "rate_interval", "lift", "coverage", "cases", "cumulative_rows", "cumulative")
    HEADLINE = "rate"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy", "rate": "rate"}
    SORT = "lift"
    WEAK = "too few rows to know its rate, or which side of the cutoff it lies on."

    @classmethod
    def of(cls, classes: Classes, wanted: Label, cutoff: float | None) -> Self:
        labels = classes.classes
        positive = find_class(wanted, labels, "--positive")
        if len(labels) == 1:
            raise RulegenError(
                f"--positive: every row is {quoted(positive)}, so no rate can differ."
            )
        if len(labels) > 2:
            positive = show(positive)
            labels = tuple(sorted([positive, f"not {positive}"]))
        sizes: dict[str, Any] = {"count": classes.count, "weight": classes.weight}
        return cls(classes.target, labels, positive=positive, cutoff=cutoff, **sizes)

    def position(self, value: Label) -> int | None:
        rest = f"not {show(self.positive)}"
        if rest not in self.classes:
            return super().position(value)
        is_number = type(value) in (int, float)
        hit = _same_number(value, self.positive) if is_number else show(value) == self.positive
        return super().position(self.positive if hit else rest)

    def as_classes(self) -> Classes:
        return Classes(
            self.target, self.classes, count=self.count, weight=self.weight, costs=self.costs
        )

    def rate(self, evidence: Evidence) -> float:
        return self.share(self.positive, evidence)

    def cutoff_in(self, whole: Evidence) -> float:
        """As given; else where the costs break even; else the table's own rate."""
        if self.cutoff is not None:
            return self.cutoff
        return self._break_even(self.positive) if self.costs else self.rate(whole)

    def answer(self, evidence: Evidence, whole: Evidence) -> Label:
        if self.rate(evidence) >= self.cutoff_in(whole):
            return self.positive
        return self.classes[1 - self._positions[self.positive]]

    def share_of_cases(self, evidence: Evidence, whole: Evidence) -> float:
        """A case is a row of the positive class."""
        own, every = (self._of(self.positive, self.weights(rows)) for rows in (evidence, whole))
        return float(own / (every or 1))

    def flagged(self, answered: Answered) -> Evidence:
        """The rows whose answer is the positive class."""
        none = answered[0][1] - answered[0][1]
        return total([none, *(own for then, own in answered if then == self.positive)])

    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures:
        return super().figures(then, evidence, whole) | {
            "lift": self._lift(self.positive, evidence, whole),
            "rate": self.rate(evidence) if evidence.rows else None,
            "rate_interval": self.interval(self.positive, evidence) if evidence.rows else None,
            "cases": self.share_of_cases(evidence, whole),
        }

    def _is_clear_of_cutoff(self, evidence: Evidence, whole: Evidence) -> bool:
        low, high = self.interval(self.positive, evidence) if evidence.rows else (-1, 2)
        return not low < self.cutoff_in(whole) < high

    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        if not self._is_clear_of_cutoff(evidence, whole):
            return True
        low, high = self.interval(self.positive, evidence)
        return high - low > VAGUE

    def refutes(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        return self.answer(evidence, whole) != then and self._is_clear_of_cutoff(evidence, whole)

    def describe(self, figures: Figures) -> str:
        return f"{percent(figures['rate'])} {word(self.positive)}"

    def _describe_answers(self, answered: Answered) -> str:
        flagged, whole = self.flagged(answered), total(own for _, own in answered)
        rows, cases = self.coverage(flagged, whole), self.share_of_cases(flagged, whole)
        return f"flagging {percent(rows)} to find {percent(cases)} of all {word(self.positive)}"

    def terms(self) -> str:
        return (
            f'Cases are the rows that are {word(self.positive)}. "Lift" is the rate over the whole'
            ' table\'s. "Cum." adds up the shares from the top.'
        )

    def remarks(self, whole: Evidence) -> list[str]:
        rate = percent(self.rate(whole))
        text = f"Rate is the share of {word(self.positive)}: {rate} in the whole table."
        if self.cutoff is not None or self.costs:
            text += f" The cutoff is {percent(self.cutoff_in(whole))}."
        return [text, *super().remarks(whole)]


def _same_number(first: Label, second: Label) -> bool:
    texts = show(first), show(second)
    return all(map(NUMBER.fullmatch, texts)) and float(texts[0]) == float(texts[1])


def find_class(wanted: Label, classes: Sequence[Label], flag: str) -> Label:
    """The class that a user means, typed or as text, in any letter case that is clear."""
    text = as_text(wanted)
    exact = [label for label in classes if as_text(label) == text]
    alike = [label for label in classes if as_text(label).casefold() == text.casefold()]
    equal = [label for label in classes if _same_number(label, text)]
    if len(found := exact or alike or equal) == 1:
        return found[0]
    raise RulegenError(f"{flag}: no class is {quoted(wanted)}. {suggest(text, map(show, classes))}")
