"""A person chooses the split at a node of a tree, lets it grow, or cuts it back."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen.emit.wording import wording
from rulegen.errors import RulegenError, note, option_error, quoted, some, suggest
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.learner.counting import counted
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.data.nodes import Split as Branches
from rulegen.learner.seen import with_seen
from rulegen.learner.trees.choices import Choice, choices_at
from rulegen.model.columns.column import Column
from rulegen.model.history.edits import Grow, Split
from rulegen.model.history.events import SplitChosen
from rulegen.model.language.parser import bound_of
from rulegen.model.language.words import phrase
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.tree import Node, NodeSpec, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.recount import recounted, with_new_classes
from rulegen.revise.rows import NewRows, in_memory, present
from rulegen.revise.subtrees import grafted, skeleton_in
from rulegen.revise.trial import Fit


def _leaf(rule_set: RuleSet, rule_id: str, option: str) -> tuple[Tree, Node]:
    """The tree, and the leaf that the user named in this option."""
    rule = rule_set.find(rule_id, option)
    if not (tree := rule_set.tree):
        raise RulegenError(
            f"{option_name(option)} is for a tree, and these rules are a list. Use"
            f" {option_name('add')} or {option_name('drop')}.",
            option,
        )
    if rule.id not in tree.node:
        raise option_error(option, f"{rule.id} is no leaf of the tree. Name one that is.")
    return tree, tree.node[rule.id]


def _chosen_at(new: RuleSet, position: int) -> RuleSet:
    """Log that a person chose the split of the node at this position in preorder."""
    return new.logged(SplitChosen(new.body.nodes[position].id))


def merge(rule_set: RuleSet, ids: Sequence[str]) -> RuleSet:
    """Cut the tree back to the lowest node that holds all these rules."""
    trees, leaves = zip(*(_leaf(rule_set, rule_id, "merge") for rule_id in ids))
    tree, named = trees[0], {leaf.id for leaf in leaves}
    if len(named) < 2:
        raise RulegenError(f"{option_name('merge')} needs two rules or more, as in R3,R4.", "merge")
    node = next(n for n in reversed(tree.nodes) if named <= {below.id for below in n.below()})
    if not node.depth and (first := rule_set.constraints.first):
        stated = f"{option_name('split_first')} {quoted(first)}"
        raise RulegenError(
            f"{option_name('merge')} would undo {stated}. Merge fewer rules.", "merge"
        )
    rules = [below.rule for below in node.below() if not below.children]
    if lost := [
        rule.id for rule in rules if rule_set.history.edited(rule) and rule.id not in named
    ]:
        raise RulegenError(
            f"{option_name('merge')} would also undo the edit of {some(lost)}. If so, name it too.",
            "merge",
        )
    then, answers, statistics = node.then, {rule.then for rule in rules}, rule_set.statistics(node)
    if len(answers) == 1 and rule_set.outcome.classes:
        [then] = answers
    elif statistics and statistics.rows and rule_set.whole:
        then = rule_set.outcome.answer(statistics, rule_set.whole)
    leaf = NodeSpec(node.depth, node.test, then, fallback=None if node.depth else node.fallback)
    merged = rule_set.with_tree(tree.replacing(node, [leaf]), tree.added)
    return _chosen_at(merged, tree.nodes.index(node))


class Steering:
    """The learner, pointed at one leaf of rules that are counted on these rows."""

    def __init__(self, rule_set: RuleSet, rows: NewRows, rule_id: str, option: str) -> None:
        tree, self.leaf = _leaf(rule_set, rule_id, option)
        self.position = tree.nodes.index(self.leaf)
        reaching_tree = rows.outside([Region(rule.when) for rule in tree.added])
        if not (reaching_tree and rule_set.rows(self.leaf)):
            raise option_error(option, f"{rule_id} answers no row of {rows.source}.")
        self.fit = Fit(rule_set, reaching_tree, reaching_tree)
        self.learner = self.fit.learner
        self.node = skeleton_in(self.fit)[self.leaf.id]
        # Manual splits ignore `max_depth` and `max_rules`.
        self.options = replace(self.learner.options, max_depth=None, max_rules=None)

    def choices(self) -> list[Choice]:
        """The best split that each column offers, best first."""
        return choices_at(self.node, self.learner.source, self.options, self.learner.whole_numbers)

    def grafted(self, branches: Branches | None = None) -> RuleSet:
        """The rules with the leaf split into these branches, or else as it has been grown."""
        if branches:
            self.node.splits = []
            self.node.add(branches)
        return grafted(self.fit, self.leaf.id, self.node)

    def grown(self) -> RuleSet:
        learner = self.learner
        learner.algorithm.grow(learner.source, self.options, self.node)
        if not self.node.splits:
            raise option_error(
                "grow",
                f"no split of {self.leaf.id} gains more than chance would."
                f" {option_name('split')} forces one.",
            )
        self.node.pinned = True
        learner.finish(self.node, None)
        return self.grafted()

    def best_branches(self, column: Column) -> Branches:
        for choice in self.choices():
            if choice.column == column.name:
                return choice.branches
        raise option_error(
            "split",
            f"{quoted(column.name)} cannot split the rows of {self.leaf.id}. It needs two values"
            " with enough rows each, in the order that any direction asks for.",
        )

    def branches_at(self, column: Column, at: str) -> Branches:
        """Split at a threshold or by some values. Blanks join the side that they fit best."""
        node, objective = self.node, self.learner.objective
        sides = _sides(column, at, self.fit.training.seen(column.name).values)
        tests = [*sides, Condition.among(column.name, (), missing=True)]
        children = [GrowingNode(node, test, node.sums, node.depth + 1) for test in tests]
        *sums, blanks = self.learner.source.sums(children)
        if not all(map(objective.rows, sums)):
            raise option_error(
                "split", f"all rows of {self.leaf.id} are on one side of {quoted(at)}."
            )
        if objective.rows(blanks):
            added_impurity = [objective.impurity(s + blanks) - objective.impurity(s) for s in sums]
            best = added_impurity.index(min(added_impurity))
            sides[best], sums[best] = replace(sides[best], missing=True), sums[best] + blanks
            side = phrase(sides[best], {column.name: column})
            note(f"{option_name('split')}: rows without {quoted(column.name)} go with {side}.")
        return list(zip(sides, sums))


def branch(rule_set: RuleSet, edit: Split | Grow, rows: NewRows) -> RuleSet:
    """Split a leaf, or grow a subtree in its place. `rule_set` is counted on these rows."""
    if isinstance(edit, Grow):
        steering = Steering(rule_set, rows, edit.rule, "grow")
        new = steering.grown()
    else:
        column = replace(rule_set.column[edit.column], use="input")
        steering = Steering(rule_set, rows.with_columns([column]), edit.rule, "split")
        if edit.at is None:
            new = steering.grafted(steering.best_branches(column))
        else:
            new = steering.grafted(steering.branches_at(column, edit.at))
    newly_tested = (column for column in new.used if column.name not in rule_set.tests)
    new = with_seen(_chosen_at(new, steering.position), rows.dataset, newly_tested)
    return counted(new, rows.dataset)


def _sides(column: Column, at: str, seen: Sequence[str]) -> list[Condition]:
    """The two conditions that the text after the colon of `R3=age:40` stands for."""
    name = column.name
    if column.is_ordered:
        if (bound := bound_of(at, column)) is None:
            raise option_error("split", f"{quoted(at)} is no threshold for {quoted(name)}.")
        return [Condition(name, up_to=bound), Condition(name, above=bound)]
    if column.kind == "boolean":
        return [Condition.among(name, [value]) for value in (False, True)]
    known, values = column.order or seen, [at] if at in seen else re.split(r"\s*,\s*", at)
    for value in values:
        if value not in known:
            problem = f"{quoted(name)} has no {quoted(value)}. {suggest(value, known)}"
            raise option_error("split", problem)
    if column.order and not column.formula:  # a run of them, up to the last that is named
        values = list(known[: max(map(known.index, values)) + 1])
    return [Condition.among(name, values), Condition.among(name, set(known) - set(values))]


def candidates(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, at: str
) -> list[dict[str, Any]]:
    """The best split of each column at one rule, as `Model.gains` gives them."""
    rows = in_memory(rule_set, raw, reading, present(rule_set, raw.names, raw.name))
    steering = Steering(recounted(with_new_classes(rule_set, rows), rows), rows, at, "at")
    splits = []
    for choice in steering.choices():
        split = steering.grafted(choice.branches)
        branches = [
            {
                "when": phrase(child.test, rule_set.column),
                "rows": statistics.rows,
                "outcome": wording(rows.outcome).caption(statistics),
            }
            for child in split.body.nodes[steering.position].children
            if child.test and (statistics := split.statistics(child))
        ]
        judgement = {"gain": round(choice.gain, 6), "beyond_chance": choice.beyond_chance}
        splits.append({"column": choice.column, **judgement, "branches": branches})
    return splits
