"""What is predicted: the sums that rows reduce to, and the answer and figures that follow.

How each outcome is learned is in `learner/objectives.py`, as that needs NumPy.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add, sub
from typing import Any, ClassVar, Self

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns import NUMBER, Label, as_text, show
from rulegen.model.words import percent, word

# By their names in the rule file. A share is None where there were no rows.
Figures = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of a set of rows. Only its outcome knows what the sums mean."""

    rows: int
    sums: tuple[Any, ...]

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.rows + other.rows, tuple(map(add, self.sums, other.sums)))

    def __sub__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.rows - other.rows, tuple(map(sub, self.sums, other.sums)))


Answered = Sequence[tuple[Label, Evidence]]  # each answer, with the rows that were given it


def total(parts: Iterable[Evidence]) -> Evidence:
    first, *others = parts
    return sum(others, first)


def wilson_interval(hits: float, rows: float, z: float = 1.96) -> tuple[float, float]:
    """The Wilson score interval of a share, by default the 95% one."""
    centre = hits + z * z / 2
    spread = z * math.sqrt(hits * (rows - hits) / rows + z * z / 4)
    return max(0.0, (centre - spread) / (rows + z * z)), (centre + spread) / (rows + z * z)


@dataclass(frozen=True)
class Outcome(ABC):
    """In the methods, `whole` is the evidence of the whole table."""

    target: str
    classes: tuple[Label, ...]

    LISTED: ClassVar[tuple[str, ...]]  # the figures of a listing, after rows and coverage
    HEADLINE: ClassVar[str]  # the one figure that says most about a rule
    OUTPUTS: ClassVar[Mapping[str, str]]  # columns added beside a prediction, and their figures
    SORT: ClassVar[str] = "order"
    WEAK: ClassVar[str]  # what `is_weak` means

    @abstractmethod
    def evidence(self, sums: Sequence[Any]) -> Evidence: ...

    @abstractmethod
    def answer(self, evidence: Evidence, whole: Evidence) -> Label: ...

    @abstractmethod
    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures: ...

    @abstractmethod
    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool: ...

    @abstractmethod
    def describe(self, figures: Figures) -> str:
        """A rule's headline figure, in a few words."""

    @abstractmethod
    def describe_fit(self, answered: Answered) -> str:
        """How well all the rules do, in a few words."""

    @abstractmethod
    def terms(self) -> str:
        """A sentence that explains the listed figures."""

    def remarks(self, whole: Evidence) -> list[str]:
        """What a reader must know before the listing."""
        return []


@dataclass(frozen=True)
class Classes(Outcome):
    """One of several labels. The sums are the rows of each class."""

    LISTED = ("accuracy", "accuracy_low", "lift")
    HEADLINE = "accuracy"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy"}
    WEAK = "too few rows, or too mixed, to be sure that it is right half the time."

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

    def evidence(self, sums: Sequence[int]) -> Evidence:
        return Evidence(sum(sums), tuple(sums))

    def counts(self, evidence: Evidence) -> tuple[int, ...]:
        return evidence.sums

    def count(self, label: Label, evidence: Evidence) -> int:
        return self.counts(evidence)[self._positions[label]]

    def shares(self, evidence: Evidence) -> dict[Label, float]:
        return {label: n / evidence.rows for label, n in zip(self.classes, self.counts(evidence))}

    def answer(self, evidence: Evidence, whole: Evidence) -> Label:
        """A tie goes to the commonest class in the table, then to the first."""
        ranks = list(zip(self.counts(evidence), self.counts(whole)))
        return self.classes[ranks.index(max(ranks))]

    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures:
        rows, correct = evidence.rows, self.count(then, evidence)
        return {
            "rows": rows,
            "correct": correct,
            "coverage": rows / max(whole.rows, 1),
            "accuracy": correct / rows if rows else None,
            "accuracy_low": wilson_interval(correct, rows)[0] if rows else None,
            "lift": self._lift(then, evidence, whole),
        }

    def _lift(self, label: Label, evidence: Evidence, whole: Evidence) -> float | None:
        if not (evidence.rows and self.count(label, whole)):
            return None
        return self.count(label, evidence) / evidence.rows * whole.rows / self.count(label, whole)

    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        return (self.figures(then, evidence, whole)["accuracy_low"] or 0) < 0.5

    def confusion(self, answered: Answered) -> list[list[int]]:
        """Actual classes by predicted classes."""
        matrix = [[0] * len(self.classes) for _ in self.classes]
        for then, evidence in answered:
            for actual, count in enumerate(self.counts(evidence)):
                matrix[actual][self._positions[then]] += count
        return matrix

    def accuracy(self, answered: Answered) -> float:
        right = sum(self.count(then, evidence) for then, evidence in answered)
        return right / max(sum(evidence.rows for _, evidence in answered), 1)

    def describe(self, figures: Figures) -> str:
        return f"{percent(figures['accuracy'])} right"

    def describe_fit(self, answered: Answered) -> str:
        return f"{percent(self.accuracy(answered))} right"

    def terms(self) -> str:
        return '"At least" is the low end of the 95% interval for accuracy.'


@dataclass(frozen=True)
class Rate(Classes):
    """How often one class occurs. All the others count as a second class."""

    positive: Label
    cutoff: float | None = None  # the rate at which a rule answers it; by default the table's

    LISTED = ("rate", "lift", "cumulative")
    HEADLINE = "rate"
    OUTPUTS: ClassVar[Mapping[str, str]] = {"confidence": "accuracy", "rate": "rate"}
    SORT = "lift"
    WEAK = "its rate may lie on the other side of the cutoff."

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
        return cls(classes.target, labels, positive, cutoff)

    def position(self, value: Label) -> int | None:
        rest = f"not {show(self.positive)}"
        if rest not in self.classes:
            return super().position(value)
        is_number = type(value) in (int, float)
        hit = _same_number(value, self.positive) if is_number else show(value) == self.positive
        return super().position(self.positive if hit else rest)

    def rate(self, evidence: Evidence) -> float:
        return self.count(self.positive, evidence) / max(evidence.rows, 1)

    def cutoff_in(self, whole: Evidence) -> float:
        return self.rate(whole) if self.cutoff is None else self.cutoff

    def answer(self, evidence: Evidence, whole: Evidence) -> Label:
        if self.rate(evidence) >= self.cutoff_in(whole):
            return self.positive
        return self.classes[1 - self._positions[self.positive]]

    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures:
        return super().figures(then, evidence, whole) | {
            "lift": self._lift(self.positive, evidence, whole),
            "rate": self.rate(evidence) if evidence.rows else None,
        }

    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        if not evidence.rows:
            return True
        low, high = wilson_interval(self.count(self.positive, evidence), evidence.rows)
        return low < self.cutoff_in(whole) < high

    def describe(self, figures: Figures) -> str:
        return f"{percent(figures['rate'])} {word(self.positive)}"

    def terms(self) -> str:
        return f'"Cumulative" is the share of all {word(self.positive)} rows found so far.'

    def remarks(self, whole: Evidence) -> list[str]:
        rate = percent(self.rate(whole))
        text = f"Rate is the share of {word(self.positive)}: {rate} in the whole table."
        return [text if self.cutoff is None else f"{text} The cutoff is {percent(self.cutoff)}."]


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
