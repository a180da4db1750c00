"""What the editor of a split shows of one column at one node."""

import math
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulegen.errors import RulegenError, holding_notes
from rulegen.model.columns.column import Column, show
from rulegen.model.language.words import phrase
from rulegen.model.outcomes.base import Outcome, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.tree import Node
from rulegen.revise.distribution import Branch, Distribution, distribution, split_branches
from rulegen.revise.node_rows import RowsAtNode
from rulegen.workbench.inspection.comparison import (
    Description,
    Sides,
    describe,
    level,
    level_name,
    tracked_class,
)
from rulegen.workbench.inspection.draft import Draft
from rulegen.workbench.inspection.plot import Strip, ValuePlot
from rulegen.workbench.inspection.scales import stops
from rulegen.workbench.inspection.starts import best_runs, equal_cuts
from rulegen.workbench.workspace import Workspace

# Few rows are drawn in fewer, wider strips, so that the plot shows their trend and not their noise.
ROWS_IN_A_STRIP, FEWEST_STRIPS, MOST_STRIPS = 30, 16, 50
MOST_STACKS = 20  # of class shares, which need more width than a dot
QUANTILES = 16


class Category(NamedTuple):
    value: Any
    name: str
    rank: int  # its place among all the categories, which it keeps in any group
    sides: list[Description]


class SplitEditor:
    def __init__(self, workspace: Workspace, node: Node, column_name: str) -> None:
        self.node, self._column_name = node, column_name
        counted = workspace.rows_for(workspace.current.rule_set, [column_name])
        self._rule_set, self._training, self._holdout = counted

    @cached_property
    def _spread(self) -> Distribution:
        rows = self._training, self._holdout
        return distribution(self._rule_set, *rows, self.node.id, self._column_name)

    @property
    def column(self) -> Column:
        """The column, with any categories. Only those need the rows to be counted."""
        column = self._rule_set.column.get(self._column_name)
        return column if column and column.is_ordered else self._spread.column

    @property
    def outcomes(self) -> list[Outcome]:
        """The outcome of each side. A holdout that lacks the column is left out."""
        if self._holdout and self._spread.blanks.holdout:
            return [self._training.outcome, self._holdout.outcome]
        return [self._training.outcome]

    @property
    def blanks(self) -> list[Description] | None:
        """The blanks on each side, if training has any."""
        blanks = self._spread.blanks
        return describe(self.outcomes, [_sides(blanks)])[0] if blanks.training.volume else None

    def first_draft(self) -> Draft:
        """Return the node's own split if it is on this column, or else the best one, if any."""
        if self.node.children and self.node.column == self.column.name:
            return Draft.of(child.test for child in self.node.children if child.test)
        best = f"{self.node.id}={self.column.name}"
        try:
            with holding_notes():
                branches = split_branches(self._rule_set, self._training, None, best)
        except RulegenError:
            return Draft([])
        return Draft.of(branch.test for branch in branches)

    def plot(self) -> ValuePlot:
        if not (bins := self._spread.bins):
            raise RulegenError(f"This column is blank in all the rows of {self.node.id}.")
        edges = [bins[0].test.above, *(branch.test.up_to for branch in bins)]
        rows = sum(branch.training.volume for branch in bins)
        most = MOST_STRIPS if level_name(self.outcomes[0]) else MOST_STACKS
        span = math.ceil(len(bins) / min(max(rows // ROWS_IN_A_STRIP, FEWEST_STRIPS), most))
        strips = [self._strip(start, end) for start, end in pairwise(self._strip_ends(span))]
        blanks = _sides(self._spread.blanks)
        has_blanks = any(side.volume for side in blanks)
        return ValuePlot(self.outcomes, edges, strips, blanks if has_blanks else None)

    def _strip_ends(self, span: int) -> list[int]:
        """Return where each run of `span` bins ends. Thin runs are noisy, so they are joined."""
        rows = [branch.training.rows for branch in self._spread.bins]
        fewest, ends = min(ROWS_IN_A_STRIP, sum(rows) / (2 * FEWEST_STRIPS)), [0]
        for end in range(span, len(rows), span):
            if min(sum(rows[ends[-1] : end]), sum(rows[end:])) >= fewest:
                ends.append(end)
        return [*ends, len(rows)]

    def _strip(self, start: int, end: int) -> Strip:
        """Join neighbouring bins. The outer ones also take the values beyond them."""
        bins = self._spread.bins
        above = bins[start].test.above if start else None
        up_to = bins[end - 1].test.up_to if end < len(bins) else None
        test = Condition(self.column.name, above=above, up_to=up_to)
        sides = [total(side) for side in zip(*map(_sides, bins[start:end]))]
        return Strip(phrase(test, self._rule_set.column), sides, len(bins[start:end]))

    def stops(self, plot: ValuePlot) -> list[dict[str, Any]]:
        return stops(plot.edges, self._spread.low, self._spread.high)

    def equal_cuts(self, bins: int) -> list[Any]:
        """Return cuts that leave about as many rows with an outcome in each bin."""
        rows = RowsAtNode(self._rule_set, self._training, self.node)
        feature = rows.feature(self.column.name)
        codes = feature.codes[rows.response.labelled_rows]
        counts = np.bincount(codes, minlength=len(feature.values))[: len(feature.values)]
        return equal_cuts(feature.values[counts > 0], counts[counts > 0], bins)

    def quantiles(self) -> list[str]:
        """Return cuts with about as many rows between each two, for placing a new cut."""
        return [show(cut) for cut in self.equal_cuts(QUANTILES)]

    def best_groups(self, count: int) -> list[list[Any]]:
        """Return the best groups of categories that are neighbours in the order shown."""
        parts = [branch.training for branch in self._categories]
        runs = best_runs(self.outcomes[0], parts, count)
        return [[self._categories[j].test.values[0] for j in run] for run in runs]

    def groups(self, draft: Draft) -> list[list[Category]]:
        """Return the categories of each branch. There are at least two, even if one is empty."""
        groups: list[list[Category]] = [[] for _ in range(len(draft.tests) or 1)]
        descriptions = describe(self.outcomes, [_sides(branch) for branch in self._categories])
        for rank, (branch, sides) in enumerate(zip(self._categories, descriptions)):
            [value] = branch.test.values
            groups[draft.group_of(value)].append(Category(value, show(value), rank, sides))
        groups = sorted(filter(None, groups), key=lambda group: group[0].rank)
        return groups + [[] for _ in range(2 - len(groups))]

    @cached_property
    def _categories(self) -> list[Branch]:
        """The categories in their own order, or else by rate or mean, highest first.

        With many classes, the rate is that of the node's commonest class.
        """
        bins, outcome = self._spread.bins, self.outcomes[0]
        if self.column.order or not any(branch.training.rows for branch in bins):
            return bins
        label = tracked_class(outcome)
        if outcome.classes and label is None:
            shares = outcome.shares(total(branch.training for branch in bins))
            label = max(shares, key=shares.__getitem__)

        def highest_first(branch: Branch) -> float:
            return -level(outcome, branch.training, label) if branch.training.rows else math.inf

        return sorted(bins, key=highest_first)


def _sides(branch: Branch) -> Sides:
    return [branch.training, *filter(None, [branch.holdout])]
