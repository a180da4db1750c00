"""Adjust the rules of one band until it has its share of the rows.

Unlike a budget, a share is missed by too few rows as well as by too many. A miss is therefore a
penalty, and a hill climb trades it against the cases that the rules catch and their complexity.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.bin_grid import Alert, Test
from rulegen.learner.alerts.knapsack import MOST_MOVES, Knapsack
from rulegen.learner.alerts.search import Shape
from rulegen.learner.local_search import TIE
from rulegen.model.tasks import SHARE_TOLERANCE

# As shares of the table. A band has two edges, so each may use half of the tolerance.
FREE_MISS, LARGEST_MISS = 0.002, SHARE_TOLERANCE / 2
STEEP = 100  # how many times more a miss costs beyond the largest

Move = tuple[float, list[Alert]]  # an estimate of what it gains, and the rules after it


@dataclass(frozen=True)
class ShareFit:
    knapsack: Knapsack
    shape: Shape
    capacity: float  # the load that the band should have
    table_load: float
    table_rate: float  # which is the penalty for each unit of load that is missed

    def miss_penalty(self, load: Array | float) -> Array:
        miss = np.abs(load - self.capacity) / self.table_load
        counted = np.maximum(miss - FREE_MISS, 0) + STEEP * np.maximum(miss - LARGEST_MISS, 0)
        return np.asarray(self.table_rate * self.table_load * counted)

    def value_of(self, rules: Sequence[Alert]) -> float:
        penalty = float(self.miss_penalty(self.knapsack.load_of(rules)))
        return round(self.knapsack.value_of(rules) - penalty, 9)

    def fitted(self, start: Sequence[Alert]) -> list[Alert]:
        """Climb by changing the tests that there are. Add a test only if the share needs one."""
        rules = self._without_small_rules(start)
        for _ in range(MOST_MOVES):
            better = self._first_better(rules, self._changes(rules))
            if better is None and self.miss_penalty(self.knapsack.load_of(rules)):
                better = self._first_better(rules, self._additions(rules))
            if better is None:
                break
            rules = better
        return rules

    def _first_better(self, rules: list[Alert], moves: Iterator[Move]) -> list[Alert] | None:
        """Try the most promising moves first. One may also leave another rule too few rows."""
        present = self.value_of(rules)
        for gain, moved in sorted(moves, key=lambda move: -move[0]):
            if gain <= TIE:
                break
            kept = self._without_small_rules(moved)
            if self.value_of(kept) > present + TIE:
                return kept
        return None

    def _without_small_rules(self, rules: Sequence[Alert]) -> list[Alert]:
        knapsack, kept = self.knapsack, list(filter(None, rules))
        for j in reversed(range(len(kept))):
            only_here = knapsack.grid.rows(kept[j]) & knapsack.unflagged(kept[:j] + kept[j + 1 :])
            if knapsack.rows[only_here].sum() < knapsack.min_rows:
                del kept[j]
        return kept

    def _changes(self, rules: list[Alert]) -> Iterator[Move]:
        """Yield each rule dropped, and each test dropped or moved to its best neighbour."""
        grid, present = self.knapsack.grid, self.value_of(rules)
        for j, rule in enumerate(rules):
            others = rules[:j] + rules[j + 1 :]
            yield self.value_of(others) - present, others
            place = _Place(self, others, j, present)
            for k, test in enumerate(rule):
                before, after = rule[:k], rule[k + 1 :]
                if (before or after) and test.column != self.shape.first:
                    shorter = place.filled(before + after)
                    yield self.value_of(shorter) - present, shorter
                yield from place.best_test(before, after, test.column, grid.neighbours(test))

    def _additions(self, rules: list[Alert]) -> Iterator[Move]:
        """Yield, for each column, the best test to add to each rule or to be a new rule."""
        grid, shape, present = self.knapsack.grid, self.shape, self.value_of(rules)
        growing: list[Alert] = [*rules, ()] if len(rules) < shape.max_rules else rules
        for j, rule in enumerate(growing):
            if len(rule) >= shape.max_conditions:
                continue
            place = _Place(self, rules[:j] + rules[j + 1 :], j, present)
            barred = shape.barred | {test.column for test in rule}
            for column in range(len(grid.features)):
                if column not in barred and (rule or shape.first in (None, column)):
                    yield from place.best_test(rule, (), column, grid.simple_tests(column))


class _Place:
    """One position among a band's rules, with the other rules held fixed."""

    def __init__(self, fit: ShareFit, others: list[Alert], position: int, present: float) -> None:
        self.fit, self.others, self.position = fit, others, position
        self.unflagged = fit.knapsack.unflagged(others)
        self.other_load = fit.knapsack.load_of(others)
        self.value_to_beat = present - fit.knapsack.value_of(others)

    def filled(self, rule: Alert) -> list[Alert]:
        return [*self.others[: self.position], rule, *self.others[self.position :]]

    def best_test(self, before: Alert, after: Alert, column: int, tests: Array) -> Iterator[Move]:
        """Yield the rule with the best of these tests, which are rows of bin masks, if any fits."""
        knapsack, grid = self.fit.knapsack, self.fit.knapsack.grid
        reached = np.flatnonzero(grid.rows(before + after) & self.unflagged)
        weights = knapsack.rows, knapsack.load, knapsack.profit
        rows, loads, profits = (tests @ grid.column_sums(column, reached, w) for w in weights)
        if not len(allowed := np.flatnonzero(rows >= knapsack.min_rows)):
            return
        choices = [Test(column, tests[j].tobytes()) for j in allowed]
        costs = knapsack.cost(before + after) + knapsack.penalty * np.array(
            list(map(grid.size, choices))
        )
        misses = self.fit.miss_penalty(self.other_load + loads[allowed])
        gains = (profits[allowed] - costs - misses - self.value_to_beat).round(9)
        yield float(gains.max()), self.filled((*before, choices[gains.argmax()], *after))
