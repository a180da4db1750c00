"""The tests of a tree's branches, narrowed to the values that can arrive at them."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.rules import Rules
from rulegen.model.rules.tree import Node


def branch_tests(rules: Rules) -> dict[str, Condition]:
    """Return the test that a drawing shows for each node but the root, by the node's id.

    A node's own test may also pass values that a branch above it, or an added rule, has taken.
    """
    space = Space(rules.columns)
    nodes = rules.body.nodes
    return {node.id: _narrowed(node, space, rules.body.added) for node in nodes if node.test}


def _narrowed(node: Node, space: Space, added: Sequence[Rule]) -> Condition:
    assert node.test
    name = node.test.column
    column = space.column[name]
    other_tests = {test.column: test for test in node.when}
    test = other_tests.pop(name)

    def can_arrive(part: Condition) -> bool:
        if (box := space.meet(other_tests, [part])) is None:
            return False
        # One rule at a time, because several together can be too hard to work through.
        return all(next(space.outside(box, [rule.when]), None) for rule in added)

    blank_arrives = test.missing and can_arrive(Condition.among(name, (), missing=True))
    narrowed = replace(test, missing=blank_arrives)
    if test.only or (column.domain and not test.bounded and test.values):
        known = test.values if test.only else column.domain
        passing = [value for value in known if value is not None and test.passes(value)]
        arriving = [value for value in passing if can_arrive(Condition.among(name, [value]))]
        if arriving != passing:
            narrowed = Condition.among(name, arriving, blank_arrives)
    # A branch that no row can take keeps its own test, since "is nothing" would explain less.
    return narrowed if narrowed.possible(column) else node.test
