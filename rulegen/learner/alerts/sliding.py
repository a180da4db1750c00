"""Move the thresholds of some rules until their rows just fit in some room."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.cells import Alert, BinGrid, Test

TIE = 1e-9
MOST_MOVES = 40


class Stakes(NamedTuple):
    """For each row: whether to go by it, how many it stands for, its load and its profit."""

    cells: BinGrid
    usable: Array
    rows: Array
    load: Array
    profit: Array
    charge: float  # for a rule, and for each of its thresholds
    min_rows: float

    def free_of(self, alerts: Sequence[Alert]) -> Array:
        free = self.usable.copy()
        for alert in filter(None, alerts):
            free &= ~self.cells.rows(alert)
        return free

    def flagged(self, alerts: Sequence[Alert]) -> Array:
        return np.flatnonzero(self.usable & ~self.free_of(alerts))

    def load_of(self, alerts: Sequence[Alert]) -> float:
        return float(self.load.take(self.flagged(alerts)).sum())

    def cost(self, alert: Alert) -> float:
        return self.charge * (1 + sum(map(self.cells.size, alert)))

    def value_of(self, alerts: Sequence[Alert]) -> float:
        profit = float(self.profit.take(self.flagged(alerts)).sum())
        return round(profit - sum(map(self.cost, alerts)), 9)


def slide(alerts: Sequence[Alert], room: float, stakes: Stakes, fill: bool = True) -> list[Alert]:
    """Shed the rows of least profit until the rest fit, and then take in those of most.

    Each rule keeps its place, which is empty if it had to go.
    """
    places = list(alerts)
    for turn in range(10 * MOST_MOVES):
        over = stakes.load_of(places) - room
        if over <= TIE and not (fill and turn < MOST_MOVES):
            break
        moves = [
            (*move, j)
            for j, own in enumerate(places)
            if own
            for move in _moves(places, j, over, stakes)
        ]
        if not moves:
            break
        _, alert, j = max(moves, key=lambda move: move[0])
        places[j] = alert
    return places


def _moves(
    places: list[Alert], j: int, over: float, stakes: Stakes
) -> Iterator[tuple[float, Alert]]:
    """The best change to each test of one rule, with its profit for each row that counts."""
    cells, alert, free = stakes.cells, places[j], stakes.free_of(places[:j] + places[j + 1 :])
    weights = stakes.rows, stakes.load, stakes.profit
    _, load, profit = (float(w[cells.rows(alert) & free].sum()) for w in weights)
    if over > TIE:
        yield round((stakes.cost(alert) - profit) / max(min(load, over), TIE), 9), ()
    for k, test in enumerate(alert):
        others = np.flatnonzero(cells.rows(alert[:k] + alert[k + 1 :]) & free)
        near = cells.neighbours(test)
        rows, loads, profits = (near @ cells.column_sums(test.column, others, w) for w in weights)
        more, gained = loads - load, profits - profit
        if not cells.ordered[test.column]:
            sizes = [cells.size(Test(test.column, own.tobytes())) for own in near]
            gained -= stakes.charge * (np.array(sizes) - cells.size(test))
        if over > TIE:
            useful, counted = more < -TIE, np.minimum(-more, over)
        else:  # a move that fills half of what is left beats a small one of like profit
            useful, counted = (
                (more > TIE) & (more <= TIE - over) & (gained > 0),
                np.maximum(more, -over / 2),
            )
        if len(allowed := np.flatnonzero(useful & (rows >= stakes.min_rows))):
            scores = (gained[allowed] / counted[allowed]).round(9)
            new = Test(test.column, near[allowed[scores.argmax()]].tobytes())
            yield float(scores.max()), (*alert[:k], new, *alert[k + 1 :])
