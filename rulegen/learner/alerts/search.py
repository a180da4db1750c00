"""Local search for the rules that gain most while their rows fit in some room.

Each flagged row is charged a price, which is raised or lowered until the rules about fill the
room. So rules trade rows among each other freely. Their thresholds then slide to fill it exactly.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.cells import Alert, BinGrid
from rulegen.learner.alerts.sliding import TIE, Stakes, slide

TRUST = 0.6  # A row's outcome is partly luck, so the forecast has this share in its gain.
SEEDS, TRIED = 80, 3  # the candidates that are kept for a room, and improved for each place
# A rule, and each of its thresholds, is charged a share of the gain's size (its root sum of
# squares), and a larger share of the size of its luck.
CHARGE, LUCK_CHARGE = 0.02, 0.07


class Shape(NamedTuple):
    """What a list may look like."""

    max_rules: int
    max_conditions: int
    min_rows: float  # that each rule alone flags
    first: int | None  # the column that every rule starts with


@dataclass
class AlertSearch:
    cells: BinGrid
    shape: Shape
    usable: Array  # a mask of the rows to go by
    rows: Array  # how many each stands for
    load: Array  # what it takes of the room
    caught: Array  # what flagging it would have brought
    forecast: Array  # what a forest expects of such a row
    candidates: Sequence[Alert]
    stretch: float = 1.3  # rules flag fewer rows at a price than the forest would

    def __post_init__(self) -> None:
        self.gain = TRUST * self.forecast + (1 - TRUST) * self.caught
        usable = np.flatnonzero(self.usable)
        ratio = (self.forecast / self.load)[usable]
        self._order = usable[np.argsort(-ratio.round(12), kind="stable")]
        self._filled = np.cumsum(self.load[self._order])
        self._usual = float(self.gain[usable].sum() / self._filled[-1])
        self._rows_of = [
            np.flatnonzero(self.cells.rows(own) & self.usable) for own in self.candidates
        ]
        self._totals = np.array(
            [[w.take(own).sum() for own in self._rows_of] for w in (self.gain, self.load)]
        )

    def _price(self, load: float) -> float:
        """Of the row at which the forest's best fill this much."""
        row = self._order[min(int(self._filled.searchsorted(load)), len(self._order) - 1)]
        return float(self.forecast[row] / self.load[row])

    def stakes(self, room: float) -> Stakes:
        best = self._order[: self._filled.searchsorted(room) + 1]
        gain, luck = (
            math.sqrt((own[best] ** 2).sum()) for own in (self.gain, self.caught - self.forecast)
        )
        charge = CHARGE * gain + LUCK_CHARGE * luck
        surplus = self.gain - self._usual * self.load
        return Stakes(
            self.cells, self.usable, self.rows, self.load, surplus, charge, self.shape.min_rows
        )

    def run(self, room: float, rounds: int, start: Sequence[Alert] = ()) -> list[Alert]:
        stakes, alerts = self.stakes(room), list(start)
        seeds, found = self._seeds(room), []
        reach, low, high = self.stretch * room, 0.0, math.inf
        for _ in range(rounds):
            priced = stakes._replace(profit=self.gain - self._price(reach) * self.load)
            alerts = self._sweep(alerts, seeds, priced)
            found.append([own for own in slide(alerts, room, stakes) if own])
            load = stakes.load_of(alerts)
            low, high = (low, reach) if load > room else (reach, high)
            guess = reach * min(max(room / max(load, TIE), 0.5), 2)
            reach = guess if low < guess < high else (low + high) / 2
        self.stretch = reach / room
        # Where rules are dear or few rows differ, no price leaves any.
        if not any(found) and seeds:
            slid = (slide([self.candidates[j]], room, stakes) for j in seeds[: 3 * TRIED])
            found = [[own for own in each if own] for each in slid]
        return max(filter(None, found), key=stakes.value_of, default=[])

    def _seeds(self, room: float) -> list[int]:
        """The candidates with most surplus in as many of their rows as fit."""
        gain, load = self._totals.reshape(2, -1)
        promise = (gain - (self._price(room) + self._usual) / 2 * load) / np.maximum(load / room, 1)
        return list(np.argsort(-promise.round(9), kind="stable")[:SEEDS].tolist())

    def _sweep(self, alerts: Sequence[Alert], seeds: list[int], stakes: Stakes) -> list[Alert]:
        """Improve, replace or drop each rule, and add one wherever there is a place."""
        places = [*alerts, *[()] * (self.shape.max_rules - len(alerts))]
        for j, alert in enumerate(places):
            free = stakes.free_of(places[:j] + places[j + 1 :])
            profit = stakes.profit * free

            def promise(seed: int, profit: Array = profit) -> float:
                return round(
                    float(profit.take(self._rows_of[seed]).sum())
                    - stakes.cost(self.candidates[seed]),
                    9,
                )

            best = [self.candidates[k] for k in sorted(seeds, key=promise, reverse=True)[:TRIED]]
            tried = [
                self._improved(own, free, stakes) for own in dict.fromkeys([alert, *best]) if own
            ]
            gained, alert = max(tried, key=lambda pair: round(pair[0], 9), default=(0, ()))
            places[j] = alert if gained > TIE else ()
            if not any(places[j:]):
                break
        return [own for own in places if own]

    def _improved(self, alert: Alert, free: Array, stakes: Stakes) -> tuple[float, Alert]:
        """Drop, swap or add one test at a time, while that pays."""
        cells, shape = self.cells, self.shape

        def worth(alert: Alert) -> float:
            rows = np.flatnonzero(cells.rows(alert) & free)
            if (
                not alert
                or self.rows.take(rows).sum() < shape.min_rows
                or any(map(cells.is_idle, alert))
            ):
                return -math.inf
            return float(stakes.profit.take(rows).sum() - stakes.cost(alert))

        profit, j, unchanged = worth(alert), 0, 0
        while unchanged <= len(alert):
            j, unchanged = (j + 1) % (len(alert) + 1), unchanged + 1
            if len(rest := alert[:j] + alert[j + 1 :]) >= shape.max_conditions:
                continue
            is_first = shape.first is not None and j == 0
            barred = np.full(len(cells.features), is_first)
            barred[[test.column for test in alert]] = True
            barred[[test.column for test in alert[j : j + 1]]] = False
            sums = cells.sums(np.flatnonzero(cells.rows(rest) & free), stakes.profit)
            gained, test = cells.best(sums, stakes.charge, barred)
            trials = [] if is_first else [rest]
            trials += [(*alert[:j], test, *alert[j + 1 :])] if gained > -math.inf else []
            for trial in trials:
                if (found := worth(trial)) > profit + TIE:
                    profit, alert, unchanged = found, trial, 1
        return profit, alert
