"""What is predicted: the sums that rows reduce to, and the answer and figures that follow.

The kinds are in `classes` and `quantity`. How each is learned is in `learner/objectives.py`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import add, sub
from typing import Any, ClassVar, NamedTuple

from rulegen.model.columns import Label
from rulegen.model.words import word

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
    classes: tuple[Label, ...] = ()
    _: KW_ONLY
    # The names of columns that say what each row stands for.
    count: str | None = None
    weight: str | None = None
    exposure: str | None = None

    LISTED: ClassVar[tuple[str, ...]]  # the figures of a listing, after rows
    HEADLINE: ClassVar[str]  # the one figure that says most about a rule
    OUTPUTS: ClassVar[Mapping[str, str]]  # columns added beside a prediction, and their figures
    SORT: ClassVar[str] = "order"
    WEAK: ClassVar[str]  # what `is_weak` means

    @abstractmethod
    def evidence(self, sums: Sequence[Any]) -> Evidence:
        """From the exact totals of `table.sums.terms`."""

    @abstractmethod
    def size(self, evidence: Evidence) -> Any:
        """The rows, or their weight."""

    @abstractmethod
    def effective_rows(self, evidence: Evidence) -> float:
        """How many rows of equal weight would tell as much (Kish's effective sample size)."""

    def coverage(self, evidence: Evidence, whole: Evidence) -> float:
        return float(self.size(evidence) / (self.size(whole) or 1))

    @abstractmethod
    def answer(self, evidence: Evidence, whole: Evidence) -> Label: ...

    @abstractmethod
    def figures(self, then: Label, evidence: Evidence, whole: Evidence) -> Figures: ...

    @abstractmethod
    def is_weak(self, then: Label, evidence: Evidence, whole: Evidence) -> bool: ...

    @abstractmethod
    def refutes(self, then: Label, evidence: Evidence, whole: Evidence) -> bool:
        """Whether these rows show, beyond chance, that another answer does better."""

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
        return (
            [f"Rows are counted, and all else is weighted by {word(self.weight)}."]
            if self.weight
            else []
        )


class Sample(NamedTuple):
    """What some rows made of a rule set."""

    outcome: Outcome  # with any classes that only these rows have
    answered: Answered

    @property
    def whole(self) -> Evidence:
        return total(evidence for _, evidence in self.answered)

    def figures(self) -> list[Figures]:
        whole = self.whole
        return [self.outcome.figures(then, evidence, whole) for then, evidence in self.answered]
