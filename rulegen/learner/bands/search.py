"""Search for the rules of one band, among the rows that the bands above it leave."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.learner.alerts.bin_grid import Alert
from rulegen.learner.alerts.knapsack import Knapsack
from rulegen.learner.alerts.sample import AlertSample
from rulegen.learner.alerts.search import AlertSearch, Shape
from rulegen.learner.bands.fitting import ShareFit

ROUNDS = 5
LEAST_PENALTY = 0.01  # of an average row's gain, so that a test costs something where no case is


class BandSearch:
    def __init__(self, sample: AlertSample, above: Sequence[Alert], shape: Shape) -> None:
        """`above` are the rules of the higher bands, and `shape` limits this band alone."""
        self.sample = sample
        paths = (
            tuple(test for test in path if test.column not in shape.barred)
            for path in sample.search.candidates
        )
        self.search: AlertSearch = replace(
            sample.search,
            usable=sample.open & ~sample.flagged(above),
            shape=shape,
            candidates=list(dict.fromkeys(filter(None, paths))),
            stops_at_chance=False,
        )

    def _knapsack(self, capacity: float, multiplier: float) -> Knapsack:
        search = self.search
        knapsack = search.knapsack(capacity)
        return knapsack._replace(
            profit=search.gain - multiplier * search.load,
            penalty=max(knapsack.penalty, LEAST_PENALTY * float(search.gain.mean())),
        )

    def for_share(self, capacity: float, start: Sequence[Alert]) -> list[Alert]:
        """Return the rules that catch the most with about this load."""
        search, table_load = self.search, float(self.sample.load.sum())
        knapsack = self._knapsack(capacity, search.multiplier(capacity))
        table_rate = float(search.gain.sum()) / table_load
        fit = ShareFit(knapsack, search.shape, capacity, table_load, table_rate)
        relaxed = [rules for rules, _ in search.relaxations(knapsack, capacity, ROUNDS, start)]
        distinct = dict.fromkeys(map(tuple, relaxed))
        return max(map(fit.fitted, distinct), key=fit.value_of)

    def for_rate(self, rate: float, start: Sequence[Alert]) -> list[Alert]:
        """Return the rules that catch the most cases beyond this rate, which is the multiplier."""
        search = self.search
        is_above = search.usable & (search.forecast > rate * search.load)
        capacity = float(search.load[is_above].sum()) or float(search.load.mean())
        knapsack, seeds, rules = self._knapsack(capacity, rate), search.seeds(capacity), list(start)
        for _ in range(ROUNDS):
            previous, rules = rules, search.sweep(rules, seeds, knapsack)
            if rules == previous:
                break
        return rules
