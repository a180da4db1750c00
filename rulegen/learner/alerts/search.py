"""Local search for the alerts that catch the most within a capacity, by Lagrangian relaxation.

Each flagged row uses some capacity (its load), and costs that load times a Lagrange multiplier. The
multiplier is adjusted until the rules roughly fill the capacity, so they can trade rows freely
among themselves. Their thresholds then slide to fill it exactly. The multiplier never falls below
what an average row gains, so capacity is left unused before it is spent on rows worse than chance.
Bands must fill their shares all the same, so they do without that floor.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.bin_grid import Alert, BinGrid
from rulegen.learner.alerts.knapsack import Knapsack, slide, trim
from rulegen.learner.local_search import TIE, Position, Scored

FORECAST_WEIGHT = 0.6  # in a row's gain; its observed outcome, which is noisy, has the rest
STRETCH = 1.3  # at one multiplier, rules flag fewer rows than the forest would
SEEDS, CHALLENGERS = 80, 3  # candidates kept for a capacity, and climbed from at each position
# The complexity penalty for a rule, and for each of its thresholds, is the sum of these shares of
# the L2 norms of the best rows' gains and of their residuals.
GAIN_PENALTY, NOISE_PENALTY = 0.02, 0.07


class Shape(NamedTuple):
    """The limits on the size of a list of alerts."""

    max_rules: int
    max_conditions: int
    min_rows: float  # that a rule flags and no other does
    first: int | None  # the column that every rule starts with
    barred: frozenset[int] = frozenset()  # the columns that no rule may test


@dataclass
class AlertSearch:
    grid: BinGrid
    shape: Shape
    usable: Array  # a mask of the training rows
    rows: Array  # how many rows of the table each sampled row stands for
    load: Array  # how much capacity it uses if flagged
    caught: Array  # its value if it is a case, and otherwise 0
    forecast: Array  # a forest's prediction of `caught`
    candidates: Sequence[Alert]
    stretch: float = STRETCH  # each run leaves a better guess for the next
    stops_at_chance: bool = True

    def __post_init__(self) -> None:
        self.gain = FORECAST_WEIGHT * self.forecast + (1 - FORECAST_WEIGHT) * self.caught
        usable = np.flatnonzero(self.usable)
        ratio = (self.forecast / self.load)[usable]
        self.ranked_rows = usable[np.argsort(-ratio.round(12), kind="stable")]  # best first
        self._cumulative_load = np.cumsum(self.load[self.ranked_rows])
        mean_gain = float(self.gain[usable].sum() / self._cumulative_load[-1])
        self._floor = mean_gain if self.stops_at_chance else 0.0  # of the multiplier
        # The load of the rows that are forecast to do better than chance.
        self._useful_load = float(self.load[usable][ratio > self._floor].sum())
        masks = (self.grid.rows(rule) & self.usable for rule in self.candidates)
        self.candidate_rows = list(map(np.flatnonzero, masks))
        self._gains = np.array([self.gain.take(rows).sum() for rows in self.candidate_rows])
        self._loads = np.array([self.load.take(rows).sum() for rows in self.candidate_rows])

    def multiplier(self, load: float) -> float:
        """Return the forecast per unit of load of the last row, when the best rows fill `load`."""
        last = min(int(self._cumulative_load.searchsorted(load)), len(self.ranked_rows) - 1)
        row = self.ranked_rows[last]
        return max(float(self.forecast[row] / self.load[row]), self._floor)

    def knapsack(self, capacity: float) -> Knapsack:
        """Return the problem for this capacity. A row's profit is its gain above the average."""
        last = self._cumulative_load.searchsorted(min(capacity, self._useful_load))
        best = self.ranked_rows[: last + 1]
        gain_norm = math.sqrt((self.gain[best] ** 2).sum())
        residual_norm = math.sqrt(((self.caught - self.forecast)[best] ** 2).sum())
        penalty = GAIN_PENALTY * gain_norm + NOISE_PENALTY * residual_norm
        surplus = self.gain - self._floor * self.load
        chance = self.caught[self.usable].sum() / self._cumulative_load[-1]
        return Knapsack(
            grid=self.grid,
            usable=self.usable,
            rows=self.rows,
            load=self.load,
            profit=surplus,
            observed_surplus=self.caught - chance * self.load,
            penalty=penalty,
            min_rows=self.shape.min_rows,
        )

    def relaxations(
        self, knapsack: Knapsack, capacity: float, rounds: int, start: Sequence[Alert]
    ) -> Iterator[tuple[list[Alert], float]]:
        """Sweep at `rounds` multipliers, found by bisection.

        Yield the rules of each, and the load of the best rows that sets the next multiplier.
        """
        alerts, seeds = list(start), self.seeds(capacity)
        target_load, low, high = self.stretch * capacity, 0.0, math.inf
        for _ in range(rounds):
            relaxed = knapsack._replace(profit=self.gain - self.multiplier(target_load) * self.load)
            previous, alerts = alerts, self.sweep(alerts, seeds, relaxed)
            load = knapsack.load_of(alerts)
            if load <= capacity and target_load > self._useful_load and alerts == previous:
                # The capacity does not bind, and the multiplier can fall no further.
                yield alerts, target_load
                return
            low, high = (low, target_load) if load > capacity else (target_load, high)
            guess = target_load * min(max(capacity / max(load, TIE), 0.5), 2)
            target_load = guess if low < guess < high else (low + high) / 2
            yield alerts, target_load

    def run(self, capacity: float, rounds: int, start: Sequence[Alert] = ()) -> list[Alert]:
        """Return the best list that fits the capacity, from those of `rounds` multipliers."""
        knapsack, seeds = self.knapsack(capacity), self.seeds(capacity)
        relaxed = list(self.relaxations(knapsack, capacity, rounds, start))
        results = [list(filter(None, slide(alerts, capacity, knapsack))) for alerts, _ in relaxed]
        _, target_load = relaxed[-1]
        is_loose = target_load > self._useful_load  # all such loads have the lowest multiplier
        if not is_loose:
            self.stretch = target_load / capacity
        # With a high penalty, or few distinct rows, every multiplier may leave the list empty.
        if not any(results) and seeds:
            slid = (
                slide([self.candidates[j]], capacity, knapsack) for j in seeds[: 3 * CHALLENGERS]
            )
            results = [list(filter(None, rules)) for rules in slid]
        best = max(filter(None, results), key=knapsack.value_of, default=[])
        # At the lowest multiplier, a forecast that is slightly too high lets poor rows in.
        return trim(best, knapsack) if is_loose else best

    def seeds(self, capacity: float) -> list[int]:
        """Rank the candidates by profit, scaled down for those that exceed the capacity."""
        multiplier = (self.multiplier(capacity) + self._floor) / 2
        profits = (self._gains - multiplier * self._loads) / np.maximum(self._loads / capacity, 1)
        return list(np.argsort(-profits.round(9), kind="stable")[:SEEDS].tolist())

    def sweep(self, alerts: Sequence[Alert], seeds: list[int], knapsack: Knapsack) -> list[Alert]:
        """Improve, replace or drop each rule, and add rules while there are empty positions."""
        positions = [*alerts, *[()] * (self.shape.max_rules - len(alerts))]
        for j, alert in enumerate(positions):
            unflagged = knapsack.unflagged(positions[:j] + positions[j + 1 :])
            position = AlertPosition(self, knapsack, unflagged, seeds)
            positions[j] = position.best_rule(alert or None) or ()
            if not any(positions[j:]):
                break
        return list(filter(None, positions))


@dataclass
class AlertPosition(Position[Alert]):
    """A rule here gains the profit of the rows that no other rule flags."""

    search: AlertSearch
    knapsack: Knapsack
    unflagged: Array  # a mask
    seeds: list[int]  # indices of the search's candidates

    def _new_rows(self, rule: Alert) -> Array:
        return np.flatnonzero(self.search.grid.rows(rule) & self.unflagged)

    def profit(self, rule: Alert) -> float:
        rows, knapsack = self._new_rows(rule), self.knapsack
        too_small = knapsack.rows.take(rows).sum() < knapsack.min_rows
        if not rule or too_small or any(map(knapsack.grid.is_idle, rule)):
            return -math.inf
        return float(knapsack.profit.take(rows).sum() - knapsack.cost(rule))

    def better_neighbour(self, current: Scored[Alert]) -> Scored[Alert] | None:
        """Visit the tests in rotation after the last one changed, and take the first that gains."""
        places = len(current.rule) + 1  # the place after the last test adds one
        last = current.last_changed
        for step in range(1, places + 1) if last is None else range(last + 1, last + places):
            best, place = current, step % places
            for rule in self._moves(current.rule, place):
                if (profit := self.profit(rule)) > best.profit + TIE:
                    best = Scored(rule, profit, place)
            if best is not current:
                return best
        return None

    def _moves(self, rule: Alert, place: int) -> Iterator[Alert]:
        """Yield the rule without the test at `place`, and then with the best test in its stead."""
        grid, shape = self.search.grid, self.search.shape
        rest = rule[:place] + rule[place + 1 :]
        if len(rest) >= shape.max_conditions:
            return
        column_is_fixed = shape.first is not None and place == 0
        if not column_is_fixed:
            yield rest
        barred = np.full(len(grid.features), column_is_fixed)
        barred[list(shape.barred)] = True
        for j, test in enumerate(rule):
            barred[test.column] = j != place
        profits = grid.sums(self._new_rows(rest), self.knapsack.profit)
        profit, test = grid.best_test(profits, self.knapsack.penalty, barred)
        if profit > -math.inf:
            yield (*rule[:place], test, *rule[place + 1 :])

    def challengers(self, incumbent: Alert | None, profit_to_beat: float) -> list[Alert]:
        """Return the seeds that are most profitable as they stand."""
        candidates, profits = self.search.candidates, self.knapsack.profit * self.unflagged

        def profit_of(seed: int) -> float:
            gain = float(profits.take(self.search.candidate_rows[seed]).sum())
            return round(gain - self.knapsack.cost(candidates[seed]), 9)

        best = sorted(self.seeds, key=profit_of, reverse=True)[:CHALLENGERS]
        return [candidates[seed] for seed in best if candidates[seed] != incumbent]
