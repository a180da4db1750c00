"""A person chooses the split at a node of a tree, lets it grow, or cuts it back."""

from collections.abc import Sequence

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.interface import option_label, option_name
from rulegen.learner.counting import part_statistics
from rulegen.learner.data.nodes import preorder
from rulegen.learner.seen import with_seen
from rulegen.model.counts import counted_parts
from rulegen.model.history.edits import Grow, Split
from rulegen.model.history.events import SplitChosen
from rulegen.model.language.words import phrase
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node, NodeSpec
from rulegen.model.ruleset import RuleSet
from rulegen.revise.adjusting import adjusted
from rulegen.revise.branches import branches_of, required_column, undoing_split_first
from rulegen.revise.node_rows import RowsAtNode, named_node, tree_of
from rulegen.revise.rows import NewRows
from rulegen.revise.search import NodeSearch
from rulegen.revise.split_text import MISSING


def merge(rule_set: RuleSet, ids: Sequence[str]) -> RuleSet:
    """Cut the tree back to the lowest node that holds all these rules and inner nodes."""
    tree, nodes = tree_of(rule_set, "merge"), [named_node(rule_set, key, "merge") for key in ids]
    named = {below.id for node in nodes for below in node.below()}
    if len(named) < 2:
        raise RulegenError(
            f"{option_name('merge')} needs two rules or more, as in R3,R4, or an inner node, as"
            " in N2.",
            "merge",
        )
    node = next(n for n in reversed(tree.nodes) if named <= {below.id for below in n.below()})
    if first := required_column(rule_set, node):
        raise undoing_split_first("merge", first, "Merge fewer rules.")
    rules = [below.rule for below in node.below() if not below.children]
    if lost := [
        rule.id for rule in rules if rule_set.history.edited(rule) and rule.id not in named
    ]:
        raise RulegenError(
            f"{option_name('merge')} would also undo the edit of {some(lost)}. To undo an edit,"
            " name the edited rule too.",
            "merge",
        )
    then, answers, statistics = node.then, {rule.then for rule in rules}, rule_set.statistics(node)
    if len(answers) == 1 and rule_set.outcome.classes:
        [then] = answers
    elif statistics and statistics.rows and rule_set.whole:
        then = rule_set.outcome.answer(statistics, rule_set.whole)
    leaf = NodeSpec(node.depth, node.test, then, fallback=None if node.depth else node.fallback)
    return _recorded(rule_set, rule_set.with_subtree(node, [leaf]), node, "merge")


def branch(rule_set: RuleSet, edit: Split | Grow, rows: NewRows) -> RuleSet:
    """Split a node, adjust its split, or grow a subtree there. The rules must be counted."""
    option = "grow" if isinstance(edit, Grow) else "split"
    node = named_node(rule_set, edit.rule, option)
    if isinstance(edit, Grow):
        new = _grafted(rule_set, node, *_grown(rule_set, node, rows))
    else:
        specs, statistics = _split(rule_set, node, edit, rows)
        if node.children and node.column == edit.column:
            new = adjusted(rule_set, node, [spec.test for spec in specs[1:] if spec.test], rows)
        else:
            new = _grafted(rule_set, node, specs, statistics)
    new = _recorded(rule_set, new, node, option)
    newly_tested = (column for column in new.used if column.name not in rule_set.tests)
    return with_seen(new, rows.dataset, newly_tested)


def _split(
    rule_set: RuleSet, node: Node, edit: Split, rows: NewRows
) -> tuple[list[NodeSpec], list[Statistics]]:
    """Return the node and its new branches, with the rows of each."""
    branches, unplaced = branches_of(rule_set, rows, edit)
    specs, statistics = [NodeSpec(node.depth, node.test, node.then)], []
    for test, branch_rows in branches:
        specs.append(NodeSpec(node.depth + 1, test, node.then))
        statistics.append(branch_rows)
        if test.missing and edit.at is not None and MISSING not in edit.at.casefold():
            side = phrase(test, rule_set.column)
            note(
                f"{option_label('split')}: rows where {quoted(test.column)} is missing go to the"
                f" branch {side}."
            )
    return specs, [total([*statistics, unplaced]), *statistics]


def _grown(rule_set: RuleSet, node: Node, rows: NewRows) -> tuple[list[NodeSpec], list[Statistics]]:
    """Return a subtree that is learned from the node's rows, with the rows of each of its nodes."""
    RowsAtNode(rule_set, rows, node).require_outcomes("grow")
    subtree = NodeSearch(rule_set, rows, node).grown()
    specs = [NodeSpec(new.depth, new.test, node.then) for new in preorder(subtree)]
    statistics = part_statistics(rule_set.with_subtree(node, specs), rows.dataset)
    start = counted_parts(rule_set).index(node)
    return specs, statistics[start : start + len(specs)]


def _grafted(
    rule_set: RuleSet, node: Node, specs: Sequence[NodeSpec], statistics: Sequence[Statistics]
) -> RuleSet:
    """Put a subtree in place of a node, and give its nodes these statistics and their answers."""
    outcome, whole = rule_set.outcome, rule_set.whole
    assert whole
    specs = [
        spec._replace(then=outcome.answer(rows, whole)) for spec, rows in zip(specs, statistics)
    ]
    if node.children:  # it keeps its id, and its fallback keeps its answer and name
        specs[0] = node.spec._replace(shares_fallback=False)
    elif not outcome.refutes(node.then, statistics[0], whole):
        specs[0] = specs[0]._replace(then=node.then)
    parts = counted_parts(rule_set)
    start, counts = parts.index(node), list(map(rule_set.statistics, parts))
    counts[start : start + len(list(node.below()))] = statistics
    return rule_set.with_subtree(node, specs).with_statistics(counts)


def _recorded(old: RuleSet, new: RuleSet, node: Node, option: str) -> RuleSet:
    """Log that a person chose this node's split, and point out earlier edits that it removes."""
    kept = {part.id for part in (*new.all_rules, *new.body.nodes)}
    gone = (rule for rule in old.all_rules if rule.id not in kept)
    removed = [
        f"{rule.id} ({'; '.join(edits)})" for rule in gone if (edits := _lost_edits(rule, old, new))
    ]
    removed += (
        f"the split chosen at {below.id}"
        for below in node.below()
        if below.children and below.id not in {*kept, node.id}
        if old.history.find(SplitChosen, below.id)
    )
    if removed:
        note(f"{option_label(option)}: this removes {', '.join(removed)}.")
    return new.logged(SplitChosen(new.body.nodes[old.body.nodes.index(node)].id))


def _lost_edits(rule: Rule, old: RuleSet, new: RuleSet) -> list[str]:
    """Return a phrase for each thing that a person gave a rule which the new rules lack."""
    phrases = [f"named {quoted(rule.name)}"] if rule.name else []
    if rule.note:
        phrases.append("with a note")
    loses_a_move = any(
        not any(map(move.placed, new.tests.get(move.column, ())))
        for move in old.history.moves(rule)
    )
    if loses_a_move or old.history.locks_answer(rule):
        phrases += old.history.edit_phrases(rule)
    return phrases
