"""The rows that alerts are chosen on, a forest's view of them, and what rules catch among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulegen.errors import RulegenError, note, progress
from rulegen.formats.raw import Array
from rulegen.learner.alerts.cells import Alert, BinGrid
from rulegen.learner.alerts.grid import coarse
from rulegen.learner.alerts.search import AlertSearch, Shape
from rulegen.learner.data.dataset import Dataset
from rulegen.learner.data.nodes import levels
from rulegen.learner.lists import forest
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outlook import Catch
from rulegen.model.predicates.conditions import merge
from rulegen.model.predicates.regions import When
from rulegen.model.rules.constraints import Constraints
from rulegen.model.tasks import AlertTask
from rulegen.options import LearnOptions
from rulegen.scoring.matches import passing
from rulegen.table import partition
from rulegen.table.amounts import numbers_of
from rulegen.table.features import Table
from rulegen.table.response import Response

MOST_RULES, MOST_CONDITIONS, FEWEST_ROWS = 5, 4, 10  # by default
MOST_ROWS, FOLDS = 40_000, 3
TREES, TREES_A_FOLD, DEEPEST = 30, 12, 6
PRIOR_ROWS = 10  # that draw a small node's rate towards its parent's


class AlertSample:
    def __init__(
        self,
        dataset: Dataset,
        whole: Statistics,
        outcome: Rate,
        task: AlertTask,
        options: LearnOptions,
        fixed: Sequence[When] = (),
        known: Sequence[When] = (),
    ) -> None:
        """Rows that pass one of `fixed` are settled. `known` rules can be taken up as they are."""
        self.outcome, self.task, self.constraints = outcome, task, dataset.constraints
        table = _drawn(dataset, outcome.counts(whole))
        labels, every = table.response.labels, np.arange(len(table))
        self.is_case = labels == outcome.classes.index(outcome.positive)
        drawn = np.maximum(np.bincount(labels, minlength=2), 1)
        self.rows = (np.array(outcome.counts(whole)) / drawn)[labels]
        size = table.response.amounts.size
        self.weight = self.rows if size is None else self.rows * size
        self.load = self.rows if isinstance(task.budget, int) else self.weight
        self.worth = self.weight * (numbers_of(table.feature[task.value]) if task.value else 1)
        self.open = np.ones(len(table), dtype=bool)
        for when in fixed:
            self.open[passing(table.feature, when, every)] = False
        inputs = sorted(n for n, own in table.feature.items() if own.column.use == "input")
        tests = [test for when in known for test in when]
        features = [
            coarse(table.feature[name], self.is_case, [t for t in tests if t.column == name])
            for name in inputs
        ]
        self.cells, self._table = BinGrid(features, self.constraints.directions), table
        first = self.constraints.first
        self.shape = Shape(
            options.max_rules or MOST_RULES,
            MOST_CONDITIONS if options.max_depth is None else options.max_depth,
            options.for_table(whole.rows).min_leaf or FEWEST_ROWS,
            None if first is None else inputs.index(first),
        )

    @cached_property
    def search(self) -> AlertSearch:
        return self._search(np.flatnonzero(self.open), TREES)

    @cached_property
    def folds(self) -> list[tuple[AlertSearch, Array]]:
        """A search on some rows, and a mask of others to test it on."""
        try:
            parts = partition.fold_rows(self._table, FOLDS)
        except RulegenError:  # too few groups or times
            parts = partition.fold_rows(replace(self._table, keys={}), FOLDS)
        usable = (
            (a[self.open[a]], np.isin(np.arange(len(self.open)), b) & self.open) for a, b in parts
        )
        return [(self._search(a, TREES_A_FOLD), b) for a, b in usable if self.is_case[a].any()]

    def share_in(self, search: AlertSearch) -> float:
        """Of the open rows' load."""
        return float(self.load[search.usable].sum() / self.load[self.open].sum())

    def _search(self, rows: Array, trees: int) -> AlertSearch:
        progress("choosing the alerts")
        features = [
            self._table.feature[f.column.name] if f.column.order or f.column.domain else f
            for f in self.cells.features
        ]
        response = Response(Classes("", (False, True)), self.is_case.astype(np.uint8))
        table = Table(features, response, constraints=Constraints(first=self.constraints.first))
        roots = forest.plant(table.take(rows), np.random.default_rng(0), trees)
        # The forest counted each row once, though those of one class may stand for more.
        each = [
            self.weight[self.is_case == own].mean() if (self.is_case == own).any() else 1
            for own in (False, True)
        ]
        shares = forest.shares(roots, table.feature, len(table), PRIOR_ROWS) * each
        rate, usual = shares[:, 1] / shares.sum(axis=1), self.is_case[rows].mean()
        nodes = (node for level in levels(roots)[1 : DEEPEST + 1] for node in level)
        paths = dict.fromkeys(merge(n.path()) for n in nodes if n.sums[1] > usual * n.sums.sum())
        usable = np.isin(np.arange(len(table)), rows)
        caught = self.worth * self.is_case
        shape = self.shape._replace(min_rows=self.shape.min_rows * len(rows) / self.open.sum())
        return AlertSearch(
            self.cells,
            shape,
            usable,
            self.rows,
            self.load,
            caught,
            self.worth * rate,
            self._candidates(list(paths)),
        )

    def _candidates(self, paths: Sequence[When]) -> list[Alert]:
        """Without the tests that go against a direction, or are one too many."""
        cells, shape = self.cells, self.shape
        known = {test: cells.test(test) for test in {test for when in paths for test in when}}
        tests = ([known[test] for test in when] for when in paths)
        kept = (tuple(t for t in own if cells.obeys(t) and not cells.is_idle(t)) for own in tests)
        found = dict.fromkeys(own[: shape.max_conditions] for own in kept)
        return [own for own in found if own and shape.first in (None, own[0].column)]

    def flagged(self, alerts: Sequence[Alert]) -> Array:
        found = np.zeros(len(self.open), dtype=bool)
        for alert in filter(None, alerts):
            found |= self.cells.rows(alert)
        return found & self.open

    def catch(self, flagged: Array, among: Array) -> Catch:
        def share(weights: Array) -> float:
            return round(float(weights[flagged & among].sum() / (weights[among].sum() or 1)), 6)

        precision = (self.weight * self.is_case)[flagged & among].sum() / (
            self.weight[flagged & among].sum() or 1
        )
        value = share(self.worth * self.is_case) if self.task.value else None
        return Catch(
            share(self.weight), share(self.weight * self.is_case), value, round(float(precision), 6)
        )

    def best_first(self, alerts: Sequence[Alert]) -> list[Alert]:
        """Each next rule is the one whose further rows have the highest rate."""
        waiting, placed = list(alerts), list[Alert]()
        while waiting:
            rest = self.open & ~self.flagged(placed)
            placed.append(
                max(waiting, key=lambda own: self.catch(self.cells.rows(own), rest).precision)
            )
            waiting.remove(placed[-1])
        return placed


def _drawn(dataset: Dataset, counts: Sequence[int]) -> Table:
    """The rarer class is kept whole, up to half of the sample."""
    rare = min(*counts, MOST_ROWS // 2)
    most = [rare if own == min(counts) else MOST_ROWS - rare for own in counts]
    if sum(counts) > MOST_ROWS:
        note(
            f"Choosing on a sample of about {MOST_ROWS:,} rows, {rare:,} of them from the rarer"
            f" class. The figures and the budget count all {sum(counts):,}."
        )
    return dataset.class_sample([min(own / (rows or 1), 1) for own, rows in zip(most, counts)])
