"""What the editor of a split shows of one column at one node."""

from dataclasses import replace
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, holding_notes
from rulegen.model.columns.column import Column, show
from rulegen.model.language.words import phrase
from rulegen.model.outcomes.base import Outcome
from rulegen.model.rules.tree import Node
from rulegen.revise.distribution import Branch, distribution, split_branches
from rulegen.workbench.inspection.comparison import (
    Description,
    Sides,
    describe,
    level,
    tracked_class,
)
from rulegen.workbench.inspection.draft import Draft
from rulegen.workbench.inspection.plot import ValuePlot
from rulegen.workbench.inspection.scales import stops
from rulegen.workbench.workspace import Workspace


class Category(NamedTuple):
    value: Any
    name: str
    rank: int  # its place among all the categories, which it keeps in any group
    sides: list[Description]


class SplitEditor:
    def __init__(self, workspace: Workspace, node: Node, column_name: str) -> None:
        self.node = node
        rule_set, training, holdout = workspace.rows_for(workspace.current.rule_set, [column_name])
        self._rule_set, self._training = rule_set, training
        self._spread = distribution(rule_set, training, holdout, node.id, column_name)
        self.column: Column = self._spread.column
        self.outcomes: list[Outcome] = [training.outcome]
        if holdout and self._spread.blanks.holdout:
            self.outcomes.append(holdout.outcome)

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
        tests = [branch.test for branch in bins]
        edges = [tests[0].above, *(test.up_to for test in tests)]
        tests[0] = replace(tests[0], above=None)  # the outer bins also take the values beyond them
        tests[-1] = replace(tests[-1], up_to=None)
        titles = (phrase(test, self._rule_set.column) for test in tests)
        blanks = _sides(self._spread.blanks)
        return ValuePlot(
            self.outcomes,
            edges,
            list(zip(titles, map(_sides, bins))),
            blanks if any(side.volume for side in blanks) else None,
        )

    def stops(self, plot: ValuePlot) -> list[dict[str, Any]]:
        return stops(plot.edges, self._spread.low, self._spread.high)

    def groups(self, draft: Draft) -> list[list[Category]]:
        """Return the categories of each branch. There are at least two, even if one is empty."""
        bins = self._spread.bins
        if not self.column.order:
            bins = sorted(bins, key=self._highest_first)
        groups: list[list[Category]] = [[] for _ in range(len(draft.tests) + 1)]
        descriptions = describe(self.outcomes, [_sides(branch) for branch in bins])
        for rank, (branch, sides) in enumerate(zip(bins, descriptions)):
            [value] = branch.test.values
            groups[draft.group_of(value)].append(Category(value, show(value), rank, sides))
        groups = [group for group in groups if group]
        return groups + [[] for _ in range(2 - len(groups))]

    def _highest_first(self, branch: Branch) -> float:
        """Order categories by their rate or mean, or by their rows if there are many classes."""
        outcome, rows = self.outcomes[0], branch.training
        label = tracked_class(outcome)
        if outcome.classes and label is None:
            return -rows.volume
        return -level(outcome, rows, label) if rows.rows else float("inf")


def _sides(branch: Branch) -> Sides:
    return [branch.training, *filter(None, [branch.holdout])]
