"""Choose the columns of bands whose list would be too long.

Each tested column needs a guard for its unknown values, and a reader must read that too. So a
column costs as much room as a rule.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from rulegen.learner.alerts.bin_grid import Alert, BinGrid
from rulegen.learner.alerts.search import AlertSearch

Bands = list[list[Alert]]  # the rules of each band, from the top


def tested_columns(bands: Bands) -> frozenset[int]:
    return frozenset(test.column for rules in bands for rule in rules for test in rule)


def guard_count(grid: BinGrid, columns: Collection[int]) -> int:
    """Return the most guards that these columns need. No number is new where blanks were seen."""
    return sum(not (grid.features[j].column.is_ordered and grid.has_blanks[j]) for j in columns)


def length_of(grid: BinGrid, bands: Bands) -> int:
    return sum(map(len, bands)) + guard_count(grid, tested_columns(bands))


def shortened(
    search: AlertSearch, bands: Bands, multipliers: Sequence[float], length: int
) -> Bands:
    """Drop the rules and columns that gain least for their room, until the list is this short.

    `multipliers` are the rates at the lower edges of the bands.
    """
    grid = search.grid
    profits = [search.gain - multiplier * search.load for multiplier in multipliers]

    def value_of(rules_by_band: Bands) -> float:
        value, covered = 0.0, np.zeros_like(search.usable)
        for rules, profit in zip(rules_by_band, profits):
            for rule in rules:
                covered |= grid.rows(rule) & search.usable
            value += float(profit.compress(covered).sum())
        return value

    def without_column(column: int) -> Bands:
        """Each rule that tests the column loses that test, or goes if that is better."""
        result = [list(rules) for rules in bands]
        for rules in result:
            for rule in [rule for rule in rules if any(test.column == column for test in rule)]:
                rules.remove(rule)
                if rest := tuple(test for test in rule if test.column != column):
                    value_without = value_of(result)
                    rules.append(rest)
                    if round(value_of(result) - value_without, 9) <= 0:
                        rules.pop()
        return result

    def shorter_lists() -> Iterator[Bands]:
        yield from map(without_column, sorted(tested_columns(bands) - {search.shape.first}))
        for j, rules in enumerate(bands):
            for k in range(len(rules)):
                yield [*bands[:j], rules[:k] + rules[k + 1 :], *bands[j + 1 :]]

    while (present := length_of(grid, bands)) > length:
        value = value_of(bands)
        losses = [
            (round((value - value_of(shorter)) / saved, 9), shorter)
            for shorter in shorter_lists()
            if (saved := present - length_of(grid, shorter))
        ]
        _, bands = min(losses, key=lambda pair: pair[0])
    return bands
