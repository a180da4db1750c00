"""Move the thresholds of alerts until the rows that they flag just fit a capacity."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.bin_grid import Alert, BinGrid, Test
from rulegen.learner.local_search import TIE

MOST_MOVES = 40


class Knapsack(NamedTuple):
    """The knapsack problem that alerts solve: flag the most profit within a total load."""

    grid: BinGrid
    usable: Array  # a mask of the training rows
    rows: Array  # how many rows of the table each stands for
    load: Array
    profit: Array
    observed_surplus: Array  # what a row catches in fact, less what chance would for its load
    penalty: float  # for a rule, and for each of its thresholds
    min_rows: float

    def unflagged(self, alerts: Sequence[Alert]) -> Array:
        unflagged = self.usable.copy()
        for alert in filter(None, alerts):
            unflagged &= ~self.grid.rows(alert)
        return unflagged

    def flagged(self, alerts: Sequence[Alert]) -> Array:
        return np.flatnonzero(self.usable & ~self.unflagged(alerts))

    def load_of(self, alerts: Sequence[Alert]) -> float:
        return float(self.load.take(self.flagged(alerts)).sum())

    def cost(self, alert: Alert) -> float:
        return self.penalty * (1 + sum(map(self.grid.size, alert)))

    def value_of(self, alerts: Sequence[Alert]) -> float:
        profit = float(self.profit.take(self.flagged(alerts)).sum())
        return round(profit - sum(map(self.cost, alerts)), 9)


def slide(
    alerts: Sequence[Alert], capacity: float, knapsack: Knapsack, fill: bool = True
) -> list[Alert]:
    """Shed the least profitable rows until the rest fit. With `fill`, then add the best ones.

    Each rule keeps its position in the result, which is empty if the rule was dropped.
    """
    positions = list(alerts)
    for turn in range(10 * MOST_MOVES):
        excess = knapsack.load_of(positions) - capacity
        if excess <= TIE and not (fill and turn < MOST_MOVES):
            break
        moves = []
        for j, alert in enumerate(positions):
            if alert:
                moves += [(*move, j) for move in _moves(positions, j, excess, knapsack)]
        if not moves:
            break
        _, alert, j = max(moves, key=lambda move: move[0])
        positions[j] = alert
    return positions


def trim(alerts: Sequence[Alert], knapsack: Knapsack) -> list[Alert]:
    """Pull each threshold in past the rows at its edge that did worse than chance."""
    grid, positions = knapsack.grid, list(alerts)
    for j in range(len(positions)):
        unflagged = knapsack.unflagged(positions[:j] + positions[j + 1 :])
        for k, test in enumerate(positions[j]):
            if not grid.ordered[test.column]:
                continue
            before, after = positions[j][:k], positions[j][k + 1 :]
            others = np.flatnonzero(grid.rows(before + after) & unflagged)
            rows = grid.column_sums(test.column, others, knapsack.rows)
            surplus = grid.column_sums(test.column, others, knapsack.observed_surplus)
            neighbours = grid.neighbours(test)
            is_tighter = (neighbours <= test.passing).all(axis=1)
            allowed = neighbours[is_tighter & (neighbours @ rows >= knapsack.min_rows)]
            choices = np.vstack([test.passing, allowed])
            best = choices[(choices @ surplus).round(9).argmax()]
            positions[j] = (*before, Test(test.column, best.tobytes()), *after)
    return positions


def _moves(
    positions: list[Alert], j: int, excess: float, knapsack: Knapsack
) -> Iterator[tuple[float, Alert]]:
    """Yield the best change to each test of rule `j`, with its profit per unit of useful load."""
    grid, alert = knapsack.grid, positions[j]
    unflagged = knapsack.unflagged(positions[:j] + positions[j + 1 :])
    weights = knapsack.rows, knapsack.load, knapsack.profit, knapsack.observed_surplus
    flagged = np.flatnonzero(grid.rows(alert) & unflagged)
    load, profit, surplus = (float(weight.take(flagged).sum()) for weight in weights[1:])
    if excess > TIE:
        yield round((knapsack.cost(alert) - profit) / max(min(load, excess), TIE), 9), ()
    for k, test in enumerate(alert):
        others = np.flatnonzero(grid.rows(alert[:k] + alert[k + 1 :]) & unflagged)
        neighbours = grid.neighbours(test)
        by_bin = (grid.column_sums(test.column, others, weight) for weight in weights)
        rows, loads, profits, surpluses = (neighbours @ sums for sums in by_bin)
        added_load, gained = loads - load, profits - profit
        if not grid.ordered[test.column]:
            sizes = [grid.size(Test(test.column, bins.tobytes())) for bins in neighbours]
            gained -= knapsack.penalty * (np.array(sizes) - grid.size(test))
        if excess > TIE:
            useful, counted = added_load < -TIE, np.minimum(-added_load, excess)
        else:  # a move that fills half of what is left beats a small one of like profit
            useful = (added_load > TIE) & (added_load <= TIE - excess) & (gained > 0)
            useful &= surpluses > surplus  # a forecast alone is too high just outside a sharp edge
            counted = np.maximum(added_load, -excess / 2)
        if len(allowed := np.flatnonzero(useful & (rows >= knapsack.min_rows))):
            scores = (gained[allowed] / counted[allowed]).round(9)
            new = Test(test.column, neighbours[allowed[scores.argmax()]].tobytes())
            yield float(scores.max()), (*alert[:k], new, *alert[k + 1 :])
