"""A split that is being shaped: where it starts, and what applying it would give."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rulegen.model.columns.column import Column
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.tree import Node
from rulegen.revise.split_gain import holdout_gain, training_gain
from rulegen.revise.split_text import read_cut, split_text
from rulegen.workbench.inspection.comparison import statistics_of
from rulegen.workbench.steps import Step


class Draft(NamedTuple):
    tests: Sequence[Condition]  # of the branches that take values
    missing_apart: bool = False

    @classmethod
    def of(cls, branches: Iterable[Condition]) -> "Draft":
        tests = list(branches)
        for_values = [test for test in tests if test.values or not test.only]
        return cls(for_values, len(for_values) < len(tests))

    def cut_texts(self, column: Column) -> list[str]:
        return write_cuts([test.up_to for test in self.tests if test.up_to is not None], column)

    def group_of(self, value: Any) -> int:
        """Return the position of the branch that takes a category, or else of the first.

        A category whose rows all lack an outcome is in no branch, and cannot have its own.
        """
        passing = (j for j, test in enumerate(self.tests) if test.passes(value))
        return next(passing, 0)


def write_cuts(cuts: Iterable[Any], column: Column) -> list[str]:
    """Write each cut as `read_cuts` reads it."""
    return [split_text(column, [cut]).removeprefix(f"{column.name}:") for cut in sorted(cuts)]


def read_cuts(texts: Sequence[str], column: Column) -> list[Any]:
    """Return the typed cuts in order. Empty fields and repeats are passed over."""
    return sorted({read_cut(column, text) for text in map(str.strip, texts) if text})


def node_after(node: Node, before: Step, after: Step) -> Node:
    """Return the node that stands in this one's place after an edit to it."""
    return after.rule_set.body.nodes[before.rule_set.body.nodes.index(node)]


def split_gains(step: Step, node: Node) -> list[float | None]:
    """Return the gain of a node's split on each side, as the ranking of columns measures it."""
    rule_set, holdout = step.rule_set, step.on_holdout
    parts, *held_out = zip(*(statistics_of(step, child) for child in node.children))
    gains: list[float | None] = [training_gain(rule_set.outcome, parts)]
    if holdout and rule_set.whole:
        gains.append(
            holdout_gain(rule_set.outcome, parts, rule_set.whole, holdout.outcome, held_out[0])
        )
    return gains


def branch_taking(node: Node, values: Sequence[Any]) -> Node:
    """Return the child that takes a group of categories. Those without outcomes may be in none."""
    return max(
        node.children, key=lambda child: sum(map(child.test.passes, values)) if child.test else 0
    )


def replaced_rules(node: Node, after: Step) -> list[str]:
    """Return the ids of the rules below an inner node that an edit to it does not keep."""
    remaining = {part.id for part in after.rule_set.body.nodes}
    leaves = [below for below in node.below() if below is not node and not below.children]
    return [leaf.id for leaf in leaves if leaf.id not in remaining]
