"""The local search that ordered lists and alerts share.

Both sweep over the positions of a list. At each position they hold the other rules fixed, and look
for the rule with the highest profit: what it gains there, less its complexity penalty. They differ
in how they count a rule's rows, which each supplies as a subclass of `Position`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from rulegen.errors import checkpoint

TIE = 1e-9  # profits that differ by less are equal
RuleT = TypeVar("RuleT")


@dataclass(frozen=True)
class Scored(Generic[RuleT]):
    rule: RuleT
    profit: float
    last_changed: int | None = None  # the index of the condition that the last move changed


class Position(ABC, Generic[RuleT]):
    """One place in a list whose other rules are held fixed."""

    @abstractmethod
    def profit(self, rule: RuleT) -> float:
        """Return the rule's gain here less its penalty, or -inf if it breaks a limit."""

    @abstractmethod
    def better_neighbour(self, current: Scored[RuleT]) -> Scored[RuleT] | None:
        """Return a more profitable rule with one condition dropped, swapped or added, if any."""

    @abstractmethod
    def challengers(self, incumbent: RuleT | None, profit_to_beat: float) -> Iterable[RuleT]:
        """Return the few candidate rules that are promising enough to climb from."""

    def climb(self, rule: RuleT) -> Scored[RuleT]:
        """Hill-climb from a rule to a local optimum."""
        checkpoint()
        current = Scored(rule, self.profit(rule))
        while neighbour := self.better_neighbour(current):
            current = neighbour
        return current

    def best_rule(self, incumbent: RuleT | None = None) -> RuleT | None:
        """Improve or replace the rule that stands here. Return None if no rule is profitable."""
        best, best_profit = None, -math.inf
        if incumbent is not None:
            climbed = self.climb(incumbent)
            best, best_profit = climbed.rule, climbed.profit
        for climbed in map(self.climb, self.challengers(incumbent, max(best_profit, 0.0))):
            if round(climbed.profit, 9) > round(best_profit, 9):
                best, best_profit = climbed.rule, climbed.profit
        return best if best_profit > TIE else None
