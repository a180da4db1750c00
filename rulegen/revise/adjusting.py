"""Change a node's cuts or groups, and keep what stands below its branches."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rulegen.errors import note, plural, some
from rulegen.interface import option_name
from rulegen.learner.counting import counted
from rulegen.model.columns.column import Column
from rulegen.model.history.events import Event, ThresholdMoved
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.tree import Node, NodeSpec
from rulegen.model.ruleset import RuleSet
from rulegen.revise.node_rows import RowsAtNode
from rulegen.revise.rows import NewRows
from rulegen.revise.split_text import is_blank, is_ranked


def adjusted(old: RuleSet, node: Node, tests: Sequence[Condition], rows: NewRows) -> RuleSet:
    """Give an inner node these branches, which test the same column as its present ones."""
    specs = [node.spec._replace(shares_fallback=False)]
    for test, donor in zip(tests, _donors(old, node, tests, rows)):
        if donor:
            top, *rest = map(_inherited_spec, donor.below())
            specs += [top._replace(test=test), *rest]
        else:
            specs.append(NodeSpec(node.depth + 1, test, node.then))
    new = counted(old.with_subtree(node, specs), rows.dataset)
    is_unreached = _unreached_check(old, new)
    if any(map(is_unreached, _node(new, node.id).below())):
        specs = _pruned(_node(new, node.id), is_unreached, new)
        new = counted(new.with_subtree(_node(new, node.id), specs), rows.dataset)
    specs = [_answered(below, old, new) for below in _node(new, node.id).below()]
    new = new.with_subtree(_node(new, node.id), specs)
    _note_side_effects(old, new, node)
    return _without_undone_moves(new, node)


def _node(rule_set: RuleSet, node_id: str) -> Node:
    assert rule_set.tree
    return rule_set.tree.node[node_id]


def _donors(
    rule_set: RuleSet, node: Node, tests: Sequence[Condition], rows: NewRows
) -> list[Node | None]:
    """Return the old branch that each new one inherits from. No old branch serves twice."""
    old_tests = [child.test for child in node.children if child.test]
    shared = RowsAtNode(rule_set, rows, node).shared_rows(tests, old_tests)
    has_as_many_ranges = rule_set.column[node.column].is_ordered and len(tests) == len(old_tests)
    if has_as_many_ranges and shared.diagonal().all():
        return list(node.children)  # however far a cut moves, its two sides do not change places
    donors: list[Node | None] = [None] * len(tests)
    while shared.any():
        heir, donor = np.unravel_index(shared.argmax(), shared.shape)
        donors[heir] = node.children[donor]
        shared[heir, :] = shared[:, donor] = 0
    return donors


def _inherited_spec(node: Node) -> NodeSpec:
    """Return a node's spec. It gets its own fallback, if rows can only now stop there."""
    return node.spec if node.escape else node.spec._replace(shares_fallback=False)


def _unreached_check(old: RuleSet, new: RuleSet) -> Callable[[Node], bool]:
    """Return a check for nodes that no value can reach, or that have lost all their rows.

    A locked answer stays for as long as any value can reach it.
    """
    space = Space(new.columns)

    def is_possible(node: Node) -> bool:
        return space.meet({}, node.when) is not None

    def is_unreached(node: Node) -> bool:
        if not is_possible(node):
            return True
        if new.volume(node) or not old.volume(node):
            return False
        leaves = (below for below in node.below() if not below.children and is_possible(below))
        return not any(new.history.locks_answer(leaf.rule) for leaf in leaves)

    return is_unreached


def _pruned(top: Node, is_unreached: Callable[[Node], bool], rule_set: RuleSet) -> list[NodeSpec]:
    """Return a subtree without its unreached nodes. A lone branch takes its parent's place."""
    specs, todo = [], [(top, top.depth, top.test)]
    while todo:
        node, depth, test = todo.pop()
        reached = [child for child in node.children if not is_unreached(child)]
        if len(reached) == 1:
            todo.append((reached[0], depth, test))
        elif node.children and not reached:
            specs.append(NodeSpec(depth, test, node.then))
        else:
            specs.append(node.spec._replace(depth=depth, test=test))
            if reached:
                tests = _closing_gaps(node, reached, rule_set.column[node.column])
                todo += [(child, depth + 1, tests[child.id]) for child in reversed(reached)]
    return specs


def _closing_gaps(node: Node, kept: Sequence[Node], column: Column) -> dict[str, Condition]:
    """Return the tests of the kept branches, by id. Each lost range joins a neighbouring one."""
    tests = {child.id: child.test for child in node.children if child.test}
    if not (column.is_ordered or is_ranked(column)) and all(test.only for test in tests.values()):
        return tests  # the fallback takes categories that have no branch
    hosts = [child.id for child in kept if tests[child.id] != is_blank(column.name)]
    with_values = [key for key, test in tests.items() if test != is_blank(column.name)]
    if column.is_ordered:
        with_values.sort(key=lambda key: (tests[key].above is not None, tests[key].above))
    host = min(hosts, key=with_values.index)
    first = with_values.index(host)
    for key in [*reversed(with_values[:first]), *with_values[first:]]:
        if key in hosts:
            host = key
        else:
            joined = tests[host].union(replace(tests[key], missing=False))
            assert joined
            tests[host] = joined
    return tests


def _answered(node: Node, old: RuleSet, new: RuleSet) -> NodeSpec:
    """Let a node whose rows changed answer from its new rows, unless a person gave its answer."""
    statistics, rule = new.statistics(node), node.fallback if node.children else node.rule
    assert statistics and new.whole
    is_locked = rule and new.history.locks_answer(rule)
    if is_locked or not statistics.rows or statistics == old.statistics(node):
        return node.spec
    return node.spec._replace(then=new.outcome.answer(statistics, new.whole))


def _note_side_effects(old: RuleSet, new: RuleSet, node: Node) -> None:
    """Point out the rules that are pruned, and the rows that now fit no branch further down."""
    option, below = option_name("split"), list(_node(new, node.id).below())
    kept = {each.id for each in below}
    if pruned := [each.id for each in node.below() if not each.children and each.id not in kept]:
        note(
            f"{option}: the new branches leave no rows for {some(pruned)}, so those rules are"
            " pruned."
        )
    for inner in (each for each in below[1:] if each.children):
        if (stopping := _stopping_rows(new, inner)) > _stopping_rows(old, _node(old, inner.id)):
            note(
                f"{option}: {inner.id} has no branch for {plural(stopping, 'row')}, so its"
                f" fallback gives the answer. Adjust the split of {inner.id} too."
            )


def _stopping_rows(rule_set: RuleSet, node: Node) -> int:
    return rule_set.volume(node) - sum(map(rule_set.volume, node.children))


def _without_undone_moves(rule_set: RuleSet, node: Node) -> RuleSet:
    """Forget that a rule's threshold was moved, if the rule no longer has that threshold."""
    history = rule_set.history
    rules = {below.rule.id: below.rule for below in _node(rule_set, node.id).below()}

    def is_undone(event: Event) -> bool:
        if not (isinstance(event, ThresholdMoved) and event.id in rules):
            return False
        rule = rules[event.id]
        moves = (move for move in history.moves(rule) if move.column == event.move.column)
        return not any(move.placed(test) for move in moves for test in rule.when)

    return replace(rule_set, history=history.without(is_undone))
