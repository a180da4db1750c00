"""The sums that rows reduce to, and the answer and figures that follow from them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from operator import add, sub
from typing import Any, ClassVar, NamedTuple, Self

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Label

# By their names in the rule file. A share is None where there were no rows.
Figures = dict[str, Any]
REFUTING = 0.05  # the chance of refuting an answer that is as good as any


@dataclass(frozen=True, slots=True)
class Statistics:
    """What is known of a set of rows. Only its outcome knows what the sums mean."""

    rows: int
    sums: tuple[Any, ...]

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.rows + other.rows, tuple(map(add, self.sums, other.sums)))

    def __sub__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.rows - other.rows, tuple(map(sub, self.sums, other.sums)))


Answered = Sequence[tuple[Label, Statistics]]  # each answer, with the rows that were given it


def total(parts: Iterable[Statistics]) -> Statistics:
    first, *others = parts
    return sum(others, first)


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
    # What the owner set, for classes.
    costs: Mapping[Label, float] = field(default_factory=dict)  # where not 1
    positive: Label | None = None
    cutoff: float | None = None  # the rate at which a rule answers it
    # Answers that a person gave and that are no classes, and the default's if it is one of them.
    actions: tuple[Label, ...] = ()
    usual: Label | None = None

    HEADLINE: ClassVar[str]  # the one figure that says most about a rule
    OUTPUTS: ClassVar[Mapping[str, str]]  # columns added beside a prediction, and their figures
    SEGMENTS: ClassVar[bool] = True  # whether rules are told apart by their `level`, not by a label

    @property
    def measure(self) -> str:
        """What a share is of."""
        return "weight" if self.weight else "rows"

    def with_cutoff(self, cutoff: float) -> Self:
        raise RulegenError(
            "--cutoff is for rules that were learned with --positive, and without --cost."
        )

    def check_refreshable(self, whole: Statistics, source: str) -> None:  # noqa: B027
        """Refuse rows on which its rules cannot be judged."""

    def plain(self) -> "Outcome":
        """Without a positive class."""
        return self

    def position(self, value: Label) -> int | None:
        """The class of a target value, if it has one."""
        return None

    @property
    def answer_type(self) -> type:
        """A policy's actions may be text where the classes are not."""
        return type((*self.actions, *self.classes, 0.0)[0])

    def is_action(self, then: Label) -> bool:
        return then in self.actions and then not in self.classes

    def including(self, values: Sequence[Label], source: str) -> Self:
        """With any of these target values that training never had as further classes."""
        return self

    def widened(self, evidence: Statistics) -> Statistics:
        """Statistics from before `including`, with no rows in the further classes."""
        return evidence

    def counts(self, evidence: Statistics) -> tuple[int, ...]:
        """The rows of each class."""
        return ()

    def weights(self, evidence: Statistics) -> tuple[Any, ...]:
        """Of each class. Without a weight column, a row weighs 1."""
        return ()

    def shares(self, evidence: Statistics) -> dict[Label, float]:
        size = self.size(evidence) or 1
        return {c: float(own / size) for c, own in zip(self.classes, self.weights(evidence))}

    def level(self, evidence: Statistics) -> float:
        """The rate or mean of a segment."""
        raise NotImplementedError

    def rank(self, then: Label) -> float:
        """Where a segment's answer stands among the others, for a direction."""
        return float(then)

    @abstractmethod
    def statistics(self, sums: Sequence[Any]) -> Statistics:
        """From the exact totals of `table.sums.terms`."""

    @abstractmethod
    def unweighted(self, evidence: Statistics) -> Statistics:
        """For the same outcome without its weight. A mean stays the weighted one."""

    @abstractmethod
    def size(self, evidence: Statistics) -> Any:
        """The rows, or their weight."""

    @abstractmethod
    def effective_rows(self, evidence: Statistics) -> float:
        """How many rows of equal weight would tell as much (Kish's effective sample size)."""

    def coverage(self, evidence: Statistics, whole: Statistics) -> float:
        return float(self.size(evidence) / (self.size(whole) or 1))

    @abstractmethod
    def answer(self, evidence: Statistics, whole: Statistics) -> Label: ...

    @abstractmethod
    def figures(self, then: Label, evidence: Statistics, whole: Statistics) -> Figures: ...

    @abstractmethod
    def is_weak(self, then: Label, evidence: Statistics, whole: Statistics) -> bool: ...

    @abstractmethod
    def band(self, then: Label, evidence: Statistics, figures: Figures) -> tuple[float, float]:
        """What a plot draws around a rule's headline figure."""

    @abstractmethod
    def impurity(self, evidence: Statistics) -> float:
        """What a split of these rows would lower."""

    @abstractmethod
    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        """How often chance would part a rule's headline figure so far on two sets of rows."""

    @abstractmethod
    def refutes(self, then: Label, evidence: Statistics, whole: Statistics) -> bool:
        """Whether these rows show, beyond chance, that another answer does better."""

    def forecast(self, then: Label, evidence: Statistics) -> Label:
        """What a rule with this answer and evidence says of a new row."""
        return then

    @abstractmethod
    def loss_reduction(
        self, first: Label, second: Label, evidence: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """The loss that the second forecast saves on these rows, and its variance.

        The unit is what the whole table has at stake.
        """

    @abstractmethod
    def scores(self, answered: Answered, losses: Sequence[float]) -> Figures:
        """For `evaluate`, beside always giving one answer. `losses` are those of `Observed`."""

    @abstractmethod
    def scores_then(self, answered: Answered | None) -> Figures:
        """The chief one, on the rows that the rules were counted on."""


class Sample(NamedTuple):
    """What some rows made of a rule set."""

    outcome: Outcome  # with any classes that only these rows have
    answered: Answered

    @property
    def whole(self) -> Statistics:
        return total(evidence for _, evidence in self.answered)

    def figures(self) -> list[Figures]:
        whole = self.whole
        return [self.outcome.figures(then, evidence, whole) for then, evidence in self.answered]
