"""A person chooses the split at a node of a tree, lets it grow, or cuts it back."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen.errors import RulegenError, note, quoted, some, suggest
from rulegen.formats.raw import Raw
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.induction import with_seen
from rulegen.learner.trees.choices import Choice, choices_at
from rulegen.model.columns.column import Column
from rulegen.model.history.edits import Grow, Split
from rulegen.model.language.words import phrase
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region
from rulegen.model.rules.tree import Node, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.parser import bound_of
from rulegen.revise.recount import recounted, with_new_classes
from rulegen.revise.rows import NewRows, in_memory, present
from rulegen.revise.subtrees import Path, grafted, node_at, skeleton_in
from rulegen.revise.trial import Fit
from rulegen.scoring.recount import counted


def _path_to(rule_set: RuleSet, rule_id: str, flag: str) -> tuple[Tree, Path]:
    rule = rule_set.find(rule_id, flag)
    if not (tree := rule_set.tree):
        raise RulegenError(
            f"{flag} is for a tree, and these rules are a list. Use --add or --drop."
        )
    todo: list[tuple[Path, Node]] = [((), tree.nodes[0])]
    while todo:
        path, node = todo.pop()
        if not node.children and node.rule.id == rule.id:
            return tree, path
        todo += [((*path, j), child) for j, child in enumerate(node.children)]
    raise RulegenError(f"{flag}: {rule.id} is no leaf of the tree. Name one that is.")


def _steered(rule_set: RuleSet, path: Path) -> RuleSet:
    chosen = node_at(rule_set.tree, path)
    return rule_set.revised(
        lambda rule: rule, lambda node: node.spec._replace(steered=node.steered or node is chosen)
    )


def merge(rule_set: RuleSet, ids: Sequence[str]) -> RuleSet:
    trees, paths = zip(*(_path_to(rule_set, own, "--merge") for own in ids))
    if len(set(paths)) < 2:
        raise RulegenError("--merge needs two rules or more, as in R3,R4.")
    depth = next(j for j, branches in enumerate(zip(*paths)) if len(set(branches)) > 1)
    tree, node, whole = trees[0], node_at(trees[0], paths[0][:depth]), rule_set.whole
    if not depth and (first := rule_set.constraints.first):
        raise RulegenError(f"--merge would undo --split-first {quoted(first)}. Merge fewer rules.")
    leaves = [own.rule for own in node.below() if not own.children]
    named = {own.upper() for own in ids}
    if lost := [rule.id for rule in leaves if rule.edited and rule.id.upper() not in named]:
        raise RulegenError(f"--merge would also undo the edit of {some(lost)}. If so, name it too.")
    then, answers = node.then, {rule.then for rule in leaves}
    if len(answers) == 1 and rule_set.outcome.classes:
        [then] = answers
    elif node.evidence and node.evidence.rows and whole:
        then = rule_set.outcome.answer(node.evidence, whole)
    specs = [own.spec for own in tree.nodes]
    start = next(j for j, own in enumerate(tree.nodes) if own is node)
    fallback = None if depth else node.fallback
    leaf = node.spec._replace(then=then, fallback=fallback, steered=True)
    specs[start : start + len(list(node.below()))] = [leaf]
    return rule_set.with_tree(specs, tree.added)


def _at(rule_set: RuleSet, rows: NewRows, rule_id: str, flag: str) -> tuple[Fit, Path, GrowingNode]:
    """The owner's limits on size do not bind the owner."""
    tree, path = _path_to(rule_set, rule_id, flag)
    free = rows.outside([Region(rule.when) for rule in tree.added])
    if not (free and (evidence := node_at(tree, path).evidence) and evidence.rows):
        raise RulegenError(f"{flag}: {rule_id} answers no row of {rows.source}.")
    fit = Fit(rule_set, free, free)
    fit.learner.options = replace(fit.learner.options, max_depth=None, max_rules=None)
    return fit, path, skeleton_in(fit)[path]


def branch(rule_set: RuleSet, edit: Split | Grow, rows: NewRows) -> RuleSet:
    """`rule_set` is counted on these rows."""
    if isinstance(edit, Grow):
        fit, path, node = _at(rule_set, rows, edit.rule, "--grow")
        _grow(fit, node, edit.rule)
    else:
        column = replace(rule_set.column[edit.column], use="input")
        fit, path, node = _at(rule_set, _with_input(rows, column), edit.rule, "--split")
        _split(fit, node, edit, column)
    new = _steered(grafted(fit, path, node), path)
    added = (own for own in new.used if own.name not in rule_set.tests)
    return counted(with_seen(new, rows.dataset, added), rows.dataset.tally)


def _with_input(rows: NewRows, column: Column) -> NewRows:
    def outside(regions: Sequence[Region]) -> Any:
        found = rows.outside(regions)
        return found and found.with_columns([column])

    return rows._replace(outside=outside)


def _grow(fit: Fit, node: GrowingNode, rule_id: str) -> None:
    learner = fit.learner
    learner.algorithm.grow(learner.source, learner.options, node)
    if not node.splits:
        raise RulegenError(
            f"--grow: no split of {rule_id} gains more than chance would. --split forces one."
        )
    node.pinned = True
    learner.finish(node, None)


def _split(fit: Fit, node: GrowingNode, edit: Split, column: Column) -> None:
    source, objective = fit.learner.source, fit.learner.objective
    if edit.at is None:
        found = [own for own in _choices(fit, node) if own.column == column.name]
        if not found:
            raise RulegenError(
                f"--split: {quoted(column.name)} cannot split the rows of {edit.rule}. It needs two"
                " values with enough rows each, in the order that any direction asks for."
            )
        node.add(found[0].branches)
        return
    sides = _sides(column, edit.at, fit.training.seen(column.name).values)
    tests = [*sides, Condition.among(column.name, (), missing=True)]
    *sums, blanks = source.sums(
        [GrowingNode(node, own, node.sums, node.depth + 1) for own in tests]
    )
    if not all(map(objective.rows, sums)):
        raise RulegenError(
            f"--split: all rows of {edit.rule} are on one side of {quoted(edit.at)}."
        )
    if objective.rows(blanks):  # they go where they fit best
        j = min(
            (0, 1), key=lambda j: objective.impurity(sums[j] + blanks) - objective.impurity(sums[j])
        )
        sides[j], sums[j] = replace(sides[j], missing=True), sums[j] + blanks
        side = phrase(sides[j], {column.name: column})
        note(f"--split: rows without {quoted(column.name)} go with {side}.")
    node.add(list(zip(sides, sums)))


def _sides(column: Column, at: str, seen: Sequence[str]) -> list[Condition]:
    name = column.name
    if column.is_ordered:
        if (bound := bound_of(at, column)) is None:
            raise RulegenError(f"--split: {quoted(at)} is no threshold for {quoted(name)}.")
        return [Condition(name, up_to=bound), Condition(name, above=bound)]
    if column.kind == "boolean":
        return [Condition.among(name, [own]) for own in (False, True)]
    known, values = column.order or seen, [at] if at in seen else re.split(r"\s*,\s*", at)
    for value in (own for own in values if own not in known):
        raise RulegenError(
            f"--split: {quoted(name)} has no {quoted(value)}. {suggest(value, known)}"
        )
    if column.order and not column.formula:  # a run of them, up to the last that is named
        values = list(known[: max(map(known.index, values)) + 1])
    return [Condition.among(name, values), Condition.among(name, set(known) - set(values))]


def _choices(fit: Fit, node: GrowingNode) -> list[Choice]:
    learner = fit.learner
    return choices_at(node, learner.source, learner.options, learner.whole_numbers)


def candidates(rule_set: RuleSet, raw: Raw, reading: ReadOptions, at: str) -> list[dict[str, Any]]:
    rows = in_memory(rule_set, raw, reading, present(rule_set, raw.names, raw.name))
    fit, path, node = _at(recounted(with_new_classes(rule_set, rows), rows), rows, at, "--at")
    found = []
    for choice in _choices(fit, node):
        node.splits = []
        node.add(choice.branches)
        branches = [
            {
                "when": phrase(own.test, rule_set.column),
                "rows": own.evidence.rows,
                "outcome": rows.outcome.caption(own.evidence),
            }
            for own in node_at(grafted(fit, path, node).tree, path).children
            if own.test and own.evidence
        ]
        said = {"gain": round(choice.gain, 6), "beyond_chance": choice.beyond_chance}
        found.append({"column": choice.column, **said, "branches": branches})
    return found
