"""Point the learner at one node of a tree, to find its best splits or grow a subtree there."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.errors import option_error
from rulegen.interface import option_name
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.induction import Learner
from rulegen.learner.trees.choices import Choice, choices_at
from rulegen.model.columns.column import Column
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.revise.rows import NewRows, learn_options
from rulegen.revise.subtrees import skeleton_of


class NodeSearch:
    def __init__(
        self, rule_set: RuleSet, rows: NewRows, node: Node, further: Sequence[Column] = ()
    ) -> None:
        """The node must have rows. The search uses the inputs, and these `further` columns."""
        tree = rule_set.tree
        assert tree
        added = [Region(rule.when) for rule in tree.added]
        dataset = rows.outside(added) if added else rows.dataset
        assert dataset
        if further:
            dataset = dataset.with_columns([replace(column, use="input") for column in further])
        self._id, self._learner = node.id, Learner(dataset, learn_options(rule_set))
        skeleton = skeleton_of(self._learner.source, tree, tree.above(node))
        self._node = skeleton[node.id]
        # Manual splits ignore `max_depth` and `max_rules`.
        self._options = replace(self._learner.options, max_depth=None, max_rules=None)

    def choices(self, only: str | None = None) -> list[Choice]:
        """Return the best split that each column offers, or that `only` one does."""
        learner = self._learner
        return choices_at(self._node, learner.source, self._options, learner.whole_numbers, only)

    def grown(self) -> GrowingNode:
        learner, node = self._learner, self._node
        learner.algorithm.grow(learner.source, self._options, node)
        if not node.splits:
            raise option_error(
                "grow",
                f"no split of {self._id} gains more than chance would. To force a split, use"
                f" {option_name('split')}.",
            )
        node.pinned = True
        learner.finish(node, None)
        return node
