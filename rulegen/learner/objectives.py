"""What learning minimises, for each kind of outcome.

Only an objective knows what the sums of a set of rows mean. They run along the first axis of
`sums`, and the methods keep any further axes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulegen.data.raw import Array
from rulegen.learner.impurity import entropy, errors, gini, pessimistic_errors
from rulegen.model.outcomes import Classes, Evidence, Outcome, Rate

Cost = Callable[[Array], float]  # of a leaf with these sums
# Values are grouped by sorting them on a class's share, for this many of a node's classes.
SORTINGS = 4
# A segment must explain this many bits for each doubling of the table's rows.
SEGMENT_CHARGE = 0.75


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    outcome: Outcome
    whole: Array  # the sums of the whole table

    @abstractmethod
    def rows(self, sums: Array) -> Any: ...

    @abstractmethod
    def impurity(self, sums: Array) -> Any:
        """What a split lowers."""

    @abstractmethod
    def cart_impurity(self, sums: Array) -> Any: ...

    @abstractmethod
    def loss(self, sums: Array) -> Any:
        """What a leaf gets wrong on its own rows."""

    @abstractmethod
    def pessimistic_loss(self, sums: Array) -> float:
        """What one leaf may get wrong on as many new rows."""

    @abstractmethod
    def variety(self, sums: Array) -> Any:
        """How many classes the rows have. With one, no split can gain."""

    @abstractmethod
    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        """Ways to line up a column's values, so that a cut of the line gives two good groups.

        `of_node` has, beside the sums of each value, those of its whole node.
        """

    def evidence(self, sums: Array) -> Evidence:
        return self.outcome.evidence(sums.tolist())

    def segment_cost(self) -> Cost | None:
        """Where rules are segments, kept for how they differ and not for their label."""
        return None


class ClassObjective(Objective):
    def rows(self, sums: Array) -> Any:
        return sums.sum(axis=0)

    def impurity(self, sums: Array) -> Any:
        return entropy(sums)

    def cart_impurity(self, sums: Array) -> Any:
        return gini(sums)

    def loss(self, sums: Array) -> Any:
        return errors(sums)

    def pessimistic_loss(self, sums: Array) -> float:
        counts = sums.tolist()
        return pessimistic_errors(sum(counts) - max(counts), sum(counts))

    def variety(self, sums: Array) -> Any:
        return np.count_nonzero(sums, axis=0)

    def sort_keys(self, sums: Array, of_node: Array) -> Iterator[Array]:
        """With two classes one sorting finds the best groups (Breiman et al., 1984)."""
        commonest = np.argsort(-of_node, axis=0, kind="stable")
        each, rows = np.arange(sums.shape[1]), sums.sum(axis=0)
        for label in commonest[: 1 if len(sums) == 2 else SORTINGS]:
            yield sums[label, each] / rows


class RateObjective(ClassObjective):
    def segment_cost(self) -> Cost:
        """The bits that a leaf leaves unexplained, and those of naming one more leaf."""
        charge = SEGMENT_CHARGE * math.log2(self.rows(self.whole))
        return lambda sums: float(self.impurity(sums)) + charge


OBJECTIVES: dict[type[Outcome], type[ClassObjective]] = {
    Classes: ClassObjective,
    Rate: RateObjective,
}


def objective_for(outcome: Outcome, whole: Array) -> Objective:
    return OBJECTIVES[type(outcome)](outcome, whole)
