"""The sums that rows reduce to, and the answer and figures that follow from them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from operator import add, sub
from typing import Any, ClassVar, NamedTuple, Self

from rulegen.errors import RulegenError
from rulegen.interface import option_name
from rulegen.model.columns.column import Label

# By their names in the rule file. A share is None where there were no rows.
Figures = dict[str, Any]
REFUTING = 0.05  # the significance level at which rows refute an answer


@dataclass(frozen=True, slots=True)
class Statistics:
    """What is known of a set of rows. Only its outcome knows what the sums mean."""

    rows: int  # that have an outcome. The sums are of these alone.
    sums: tuple[Any, ...]
    unlabelled: int = 0  # further rows, which get a decision but whose outcome is not known
    # The sums of their weights and of their squared weights, where there is a weight column.
    unlabelled_weight: Any = 0
    unlabelled_squares: Any = 0

    @property
    def volume(self) -> int:
        """All the rows, with or without an outcome."""
        return self.rows + self.unlabelled

    def __add__(self, other: "Statistics") -> "Statistics":
        return self._combined(add, other)

    def __sub__(self, other: "Statistics") -> "Statistics":
        return self._combined(sub, other)

    def _combined(self, operator: Callable[[Any, Any], Any], other: "Statistics") -> "Statistics":
        return Statistics(
            operator(self.rows, other.rows),
            tuple(map(operator, self.sums, other.sums)),
            operator(self.unlabelled, other.unlabelled),
            operator(self.unlabelled_weight, other.unlabelled_weight),
            operator(self.unlabelled_squares, other.unlabelled_squares),
        )

    def with_unlabelled(self, counted: "Statistics") -> "Statistics":
        """Add rows that have no outcome, as `without_target` counted and weighed them."""
        _, *weights = counted.sums
        return Statistics(self.rows, self.sums, counted.rows, *weights)


Answered = Sequence[tuple[Label, Statistics]]  # each answer, with the rows that were given it


def total(parts: Iterable[Statistics]) -> Statistics:
    first, *others = parts
    return sum(others, first)


@dataclass(frozen=True)
class Outcome(ABC):
    """The kind of target: how its rows are summed, answered and compared.

    In the methods, `then` is a rule's answer, and `whole` has the statistics of the whole table.
    """

    target: str
    classes: tuple[Label, ...] = ()
    _: KW_ONLY
    # The names of columns that say what each row stands for.
    count: str | None = None
    weight: str | None = None
    exposure: str | None = None
    # The column whose rows belong together, and how many rows tell as much as one independent row.
    group: str | None = None
    design_effect: float = 1.0
    # Intraclass correlations within the groups: the outcome's, and those of the input columns.
    correlation: float = 1.0
    column_correlations: Mapping[str, float] = field(default_factory=dict)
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
        """Name what a share is a share of."""
        return "weight" if self.weight else "rows"

    def with_cutoff(self, cutoff: float) -> Self:
        raise RulegenError(
            f"{option_name('cutoff')} is for rules that were learned with"
            f" {option_name('positive')}, and without {option_name('cost')}.",
            "cutoff",
        )

    def check_refreshable(self, whole: Statistics, source: str) -> None:  # noqa: B027
        """Refuse rows on which its rules cannot be judged."""

    def plain(self) -> "Outcome":
        """Return this outcome without its positive class."""
        return self

    def position(self, value: Label) -> int | None:
        """Return the position of a target value's class, or None if it has no class."""
        return None

    @property
    def answer_type(self) -> type:
        """The type of the answers. A policy's actions may be text where its classes are not."""
        return type((*self.actions, *self.classes, 0.0)[0])

    def is_action(self, then: Label) -> bool:
        return then in self.actions and then not in self.classes

    def including(self, values: Sequence[Label], source: str) -> Self:
        """Add the target values that training never had, as further classes."""
        return self

    def widened(self, statistics: Statistics) -> Statistics:
        """Pad statistics from before `including` with zeros for the further classes."""
        return statistics

    def counts(self, statistics: Statistics) -> tuple[int, ...]:
        """Return the number of rows in each class."""
        return ()

    def weights(self, statistics: Statistics) -> tuple[Any, ...]:
        """Return the weight of each class. Without a weight column, a row weighs 1."""
        return ()

    def shares(self, statistics: Statistics) -> dict[Label, float]:
        size = self.size(statistics) or 1
        return {
            c: float(weight / size) for c, weight in zip(self.classes, self.weights(statistics))
        }

    def level(self, statistics: Statistics) -> float:
        """Return the rate or the mean of these rows."""
        raise NotImplementedError

    def rank(self, then: Label) -> float:
        """Return a number that orders answers, so that a direction can be checked."""
        return float(then)

    @abstractmethod
    def statistics(self, sums: Sequence[Any]) -> Statistics:
        """Make statistics from the exact totals of `table.sums.terms`."""

    @abstractmethod
    def unweighted(self, statistics: Statistics) -> Statistics:
        """Convert statistics to count each row as one. A mean stays the weighted one."""

    @abstractmethod
    def size(self, statistics: Statistics) -> Any:
        """Return the number of rows, or their weight if there is a weight column."""

    @abstractmethod
    def _equal_rows(self, statistics: Statistics) -> float:
        """Return Kish's effective sample size: how many rows of one weight would tell as much."""

    def effective_rows(self, statistics: Statistics) -> float:
        """Return how many independent rows of one weight would tell as much as these."""
        return self.independent_rows(self._equal_rows(statistics))

    def independent_rows(self, rows: float) -> float:
        """Divide a number of rows by the design effect. Any rows are worth at least one."""
        return max(rows / self.design_effect, min(rows, 1))

    @property
    def grouping(self) -> dict[str, Any]:
        """The fields that describe the groups, for making another outcome of the same rows."""
        names = "group", "design_effect", "correlation", "column_correlations"
        return {name: getattr(self, name) for name in names}

    def design_effect_of(self, column: str) -> float:
        """Return the design effect of a split on this column, which is the Moulton factor.

        A column that varies freely within groups cannot single them out, so its factor is 1.
        """
        return 1 + (self.design_effect - 1) * self.column_correlations.get(column, 1)

    def sampled(self, share: float) -> Self:
        """Return the outcome for a random sample of rows, in which the groups are smaller."""
        return replace(self, design_effect=round(1 + (self.design_effect - 1) * share, 2))

    @property
    def empty(self) -> Statistics:
        """The statistics of no rows."""
        return self.statistics([0] * (2 * len(self.classes) + 4))

    def volume(self, statistics: Statistics) -> Any:
        """Return the `size` of all the rows, with or without an outcome."""
        unlabelled = statistics.unlabelled_weight if self.weight else statistics.unlabelled
        return self.size(statistics) + unlabelled

    def effective_volume(self, statistics: Statistics) -> float:
        """Return the `effective_rows` of all the rows, with or without an outcome."""
        if not statistics.unlabelled:
            return self.effective_rows(statistics)
        if not self.weight:
            return self.independent_rows(statistics.volume)
        squares = self.size(statistics) ** 2 / (self._equal_rows(statistics) or 1)
        squares += statistics.unlabelled_squares
        return self.independent_rows(float(self.volume(statistics) ** 2 / (squares or 1)))

    def coverage(self, statistics: Statistics, whole: Statistics) -> float:
        """Return these rows' share of the table, whether or not they have an outcome."""
        return float(self.volume(statistics) / (self.volume(whole) or 1))

    @abstractmethod
    def answer(self, statistics: Statistics, whole: Statistics) -> Label:
        """Return the best answer for these rows."""

    @abstractmethod
    def figures(self, then: Label, statistics: Statistics, whole: Statistics) -> Figures:
        """Return the figures that a listing shows for a rule with these rows."""

    @abstractmethod
    def is_weak(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        """Whether these rows are too few or too mixed to support the answer."""

    @abstractmethod
    def impurity(self, statistics: Statistics) -> float:
        """Return the total entropy or squared error, which a good split lowers."""

    @abstractmethod
    def change_p_value(self, then: Label, before: Statistics, now: Statistics) -> float:
        """Test whether a rule's headline figure is the same on two sets of rows."""

    @abstractmethod
    def refutes(self, then: Label, statistics: Statistics, whole: Statistics) -> bool:
        """Whether these rows show, beyond chance, that another answer does better."""

    def forecast(self, then: Label, statistics: Statistics) -> Label:
        """Return what a rule predicts of a new row, in the form that `loss_reduction` takes."""
        return then

    @abstractmethod
    def loss_reduction(
        self, first: Label, second: Label, statistics: Statistics, whole: Statistics
    ) -> tuple[float, float]:
        """Return the loss that the second forecast saves on these rows, and its variance.

        The unit is the total cost, or the total squared error, of the whole table.
        """


class Sample(NamedTuple):
    """Some rows, grouped by the rule that answers them."""

    outcome: Outcome  # with any classes that only these rows have
    answered: Answered
    may_be_seen: bool = False  # it is a holdout, but the rules may have been learned from it

    @property
    def adjective(self) -> str:
        """The word for these rows where they are a holdout."""
        return "set-aside" if self.may_be_seen else "unseen"

    @property
    def whole(self) -> Statistics:
        return total(part for _, part in self.answered)

    def figures(self) -> list[Figures]:
        whole = self.whole
        return [self.outcome.figures(then, part, whole) for then, part in self.answered]
