"""The sample that alerts are chosen on, a forest's forecast for it, and what rules catch in it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rulegen.errors import note, progress
from rulegen.formats.raw import Array
from rulegen.learner.alerts.bin_grid import Alert, BinGrid
from rulegen.learner.alerts.binning import binned_feature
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
from rulegen.model.tasks import Task
from rulegen.options import LearnOptions
from rulegen.scoring.matches import passing
from rulegen.table import partition
from rulegen.table.amounts import numbers_of
from rulegen.table.features import Feature, Table
from rulegen.table.response import Response

MOST_RULES, MOST_CONDITIONS, FEWEST_ROWS = 5, 4, 10  # by default
MOST_ROWS, FOLDS = 40_000, 3
TREES, TREES_A_FOLD, DEEPEST = 30, 12, 6
PRIOR_ROWS = 10  # the strength with which a node's rate is smoothed towards its parent's


class AlertSample:
    """Holds one entry for each sampled row in each of these arrays.

    `is_case` marks the positive rows, and `open` those that no fixed rule takes. `rows` and `size`
    are how much of the table a row stands for, in rows and in weight. `load` is whichever of them
    the budget counts, and `value` is what catching the row would bring.

    The rows with no outcome come last. They have a load like any other, and the forest's forecast
    stands in for their outcome. Their `weight`, on which rates rest, is 0.
    """

    def __init__(
        self,
        dataset: Dataset,
        whole: Statistics,
        outcome: Rate,
        task: Task,
        options: LearnOptions,
        fixed: Sequence[When] = (),
        known: Sequence[When] = (),
    ) -> None:
        """Rows that pass a rule in `fixed` are closed. The bins can express those in `known`."""
        self.outcome, self.task, self.constraints = outcome, task, dataset.constraints
        self._labelled = labelled = _stratified_sample(dataset, outcome.counts(whole))
        parts, labels = [labelled], labelled.response.labels
        drawn = np.maximum(np.bincount(labels, minlength=2), 1)
        self.rows = (np.array(outcome.counts(whole)) / drawn)[labels]
        if whole.unlabelled and (others := dataset.unlabelled_sample()):
            others = others.take(others.shuffled_rows()[: MOST_ROWS // 2])
            parts.append(others)
            self.rows = np.append(self.rows, np.full(len(others), whole.unlabelled / len(others)))
        self._feature = {
            name: _joined([t.feature[name] for t in parts]) for name in labelled.feature
        }
        every = np.arange(len(self.rows))
        self.has_outcome = every < len(labelled)
        self.is_case = np.zeros(len(every), dtype=bool)
        self.is_case[self.has_outcome] = labels == outcome.classes.index(outcome.positive)
        self.size = self.rows
        if outcome.weight:
            self.size = self.rows * np.concatenate([t.response.amounts.size for t in parts])
        self.weight = self.size * self.has_outcome
        self.load = self.rows if task.counts_rows else self.size
        self.value = self.size
        if task.value:
            self.value = self.size * np.nan_to_num(numbers_of(self._feature[task.value])).clip(0)
        self.open = np.ones(len(every), dtype=bool)
        for when in fixed:
            self.open[passing(self._feature, when, every)] = False
        inputs = sorted(f.column.name for f in labelled.features if f.column.use == "input")
        tests = [test for when in known for test in when]
        features = [
            binned_feature(
                self._feature[name], self.is_case, [t for t in tests if t.column == name]
            )
            for name in inputs
        ]
        self.grid = BinGrid(features, self.constraints.directions)
        first = self.constraints.first
        self.shape = Shape(
            options.max_rules or MOST_RULES,
            MOST_CONDITIONS if options.max_depth is None else options.max_depth,
            options.for_table(whole.volume).min_leaf or FEWEST_ROWS,
            None if first is None else inputs.index(first),
        )

    @cached_property
    def search(self) -> AlertSearch:
        return self._search(np.flatnonzero(self.open), TREES)

    @cached_property
    def folds(self) -> list[tuple[AlertSearch, Array]]:
        """For each fold, a search on its training rows and a mask of its held-out rows."""
        parts = partition.possible_fold_rows(self._labelled, FOLDS)
        folds, unlabelled = [], np.flatnonzero(~self.has_outcome)
        for number, (training, held_out) in enumerate(parts):
            # The rows with no outcome are in random order, and are shared out in like measure.
            to_train, to_test = (
                len(unlabelled) * len(rows) // len(self._labelled) for rows in (training, held_out)
            )
            turned = np.roll(unlabelled, -number * to_test)
            training = np.append(training, turned[len(turned) - to_train :])
            held_out = np.append(held_out, turned[:to_test])
            training = training[self.open[training]]
            if self.is_case[training].any():
                is_held_out = np.isin(np.arange(len(self.open)), held_out) & self.open
                folds.append((self._search(training, TREES_A_FOLD), is_held_out))
        return folds

    @cached_property
    def tested(self) -> Array:
        """A mask of the rows that some fold holds out."""
        tested = np.zeros(len(self.open), dtype=bool)
        for _, held_out in self.folds:
            tested |= held_out
        return tested

    def scaled_sum(self, amounts: Array, flagged: Array) -> float:
        """Sum the amounts of flagged held-out rows, scaled up from the tested to all open rows."""
        share = amounts[flagged].sum() / (amounts[self.tested].sum() or 1)
        return float(share * amounts[self.open].sum())

    def load_of(self, statistics: Statistics) -> float:
        return float(self.task.load(self.outcome, statistics))

    def share_in(self, search: AlertSearch) -> float:
        """Return the share of the open rows' load that a search trains on."""
        return float(self.load[search.usable].sum() / self.load[self.open].sum())

    def _search(self, rows: Array, trees: int) -> AlertSearch:
        """Set up a search on these rows, with a forest's forecasts and its paths as candidates."""
        progress("choosing the rules")
        features = [
            self._feature[f.column.name] if f.column.order or f.column.domain else f
            for f in self.grid.features
        ]
        response = Response(Classes("", (False, True)), self.is_case.astype(np.uint8))
        table = Table(features, response, constraints=Constraints(first=self.constraints.first))
        labelled = rows[self.has_outcome[rows]]
        roots = forest.plant(table.take(labelled), np.random.default_rng(0), trees)
        # The forest counted each row once, though those of one class may stand for more.
        classes = self.has_outcome & ~self.is_case, self.is_case
        class_weights = [self.weight[mask].mean() if mask.any() else 1 for mask in classes]
        shares = forest.shares(roots, table.feature, len(table), PRIOR_ROWS) * class_weights
        rate, base_rate = shares[:, 1] / shares.sum(axis=1), self.is_case[labelled].mean()
        nodes = (node for level in levels(roots)[1 : DEEPEST + 1] for node in level)
        paths = dict.fromkeys(
            merge(n.path()) for n in nodes if n.sums[1] > base_rate * n.sums.sum()
        )
        usable = np.isin(np.arange(len(table)), rows)
        shape = self.shape._replace(min_rows=self.shape.min_rows * len(rows) / self.open.sum())
        forecast = self.value * rate
        caught = np.where(self.has_outcome, self.value * self.is_case, forecast)
        candidates = self._candidates(list(paths))
        return AlertSearch(
            self.grid, shape, usable, self.rows, self.load, caught, forecast, candidates
        )

    def _candidates(self, paths: Sequence[When]) -> list[Alert]:
        """Turn paths into alerts, less the tests that break a direction or exceed the depth."""
        grid, shape = self.grid, self.shape
        known = {test: grid.test(test) for test in {test for when in paths for test in when}}
        tests = ([known[test] for test in when] for when in paths)
        kept = (tuple(t for t in path if grid.obeys(t) and not grid.is_idle(t)) for path in tests)
        distinct = dict.fromkeys(alert[: shape.max_conditions] for alert in kept)
        return [alert for alert in distinct if alert and shape.first in (None, alert[0].column)]

    def flagged(self, alerts: Sequence[Alert]) -> Array:
        """Return a mask of the open rows that any of the alerts flags."""
        flagged = np.zeros(len(self.open), dtype=bool)
        for alert in filter(None, alerts):
            flagged |= self.grid.rows(alert)
        return flagged & self.open

    def catch(self, flagged: Array, among: Array) -> Catch:
        """Measure what the flagged rows catch `among` some rows.

        Both are masks, or both say how many times each row counts.
        """
        hits = flagged * among.astype(bool)

        def share(weights: Array) -> float:
            return round(float((weights * hits).sum() / ((weights * among).sum() or 1)), 6)

        cases = self.weight * self.is_case
        precision = float((cases * hits).sum() / ((self.weight * hits).sum() or 1))
        value = share(self.value * self.is_case) if self.task.value else None
        return Catch(share(self.size), share(cases), value, round(precision, 6))

    def best_first(self, alerts: Sequence[Alert], above: Sequence[Alert] = ()) -> list[Alert]:
        """Order alerts greedily, by their precision on the rows that earlier ones leave."""
        waiting, placed = list(alerts), list[Alert]()
        while waiting:
            rest = self.open & ~self.flagged([*above, *placed])
            precisions = [self.catch(self.grid.rows(alert), rest).precision for alert in waiting]
            placed.append(waiting.pop(int(np.argmax(precisions))))
        return placed


def _joined(parts: Sequence[Feature]) -> Feature:
    """Return one column of several tables, with their rows one after another."""
    if len(parts) == 1:
        return parts[0]
    values = np.unique(np.concatenate([part.values for part in parts]))
    codes = [np.append(values.searchsorted(part.values), len(values))[part.codes] for part in parts]
    return Feature(parts[0].column, values, np.concatenate(codes).astype(np.uint32))


def _stratified_sample(dataset: Dataset, counts: Sequence[int]) -> Table:
    """Draw a sample that keeps all of the rarer class, up to half of the sample."""
    rare = min(*counts, MOST_ROWS // 2)
    most = [rare if rows == min(counts) else MOST_ROWS - rare for rows in counts]
    if sum(counts) > MOST_ROWS:
        note(
            f"Choosing on a sample of about {MOST_ROWS:,} rows, {rare:,} of them from the rarer"
            f" class. The figures and the limits count all {sum(counts):,}."
        )
    return dataset.class_sample([min(kept / (rows or 1), 1) for kept, rows in zip(most, counts)])
