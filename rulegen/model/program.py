"""A rule set as a program of tests and early answers, which every target lays out."""

from dataclasses import dataclass

from rulegen.errors import RulegenError
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet

# Above this, nesting is easier to follow and runs many times faster in SQL.
MOST_FLAT_RULES = 50


@dataclass(frozen=True)
class Step:
    """If `when` passes, answer `rule` or, where that is None, enter the deeper steps that follow.

    Every block ends with a step that has no conditions, so none falls through.
    """

    depth: int
    when: tuple[Condition, ...]
    rule: Rule | None


def steps(rule_set: RuleSet, layout: str | None = None) -> list[Step]:
    if layout not in (None, "flat", "nested"):
        raise RulegenError(f"--layout is flat or nested, not {layout!r}.")
    if rule_set.tree and (
        layout == "nested" or (not layout and len(rule_set.rules) > MOST_FLAT_RULES)
    ):
        added = [Step(0, rule.when, rule) for rule in rule_set.tree.added]
        return added + _nested(rule_set.tree.nodes[0])
    flat = []
    for rule in rule_set.all_rules:
        flat.append(Step(0, rule.when, rule))
        if not rule.when:
            break
    return flat


def _nested(root: Node) -> list[Step]:
    result: list[Step] = []
    todo: list[Step | tuple[Node, int]] = [(root, 0)]
    while todo:
        item = todo.pop()
        if isinstance(item, Step):
            result.append(item)
        else:
            todo += reversed(_block(*item))
    return result


def _block(node: Node, depth: int) -> list[Step | tuple[Node, int]]:
    """A node's steps, with the subtrees that are still to be laid out among them.

    The largest branch continues this block, so depth is at most log2(leaves).
    """
    largest = max(reversed(node.children), key=lambda child: child.leaves, default=None)
    if largest and node.escape and not largest.children:
        largest = None  # a leaf reads best under its own test, with the fallback last
    block: list[Step | tuple[Node, int]] = []
    for child in node.children:
        assert child.test
        if child is largest:
            continue
        if child.children:
            block += [Step(depth, (child.test,), None), (child, depth + 1)]
        else:
            block.append(Step(depth, (child.test,), child.rule))
    if largest is None:
        return [*block, Step(depth, (), node.rule)]
    if node.escape and largest.test:
        block.append(Step(depth, (_escape(node.escape, largest.test),), node.rule))
    return [*block, (largest, depth)]


def _escape(escape: Condition, remaining: Condition) -> Condition:
    """The other branches have been tried, so "not this one" is the shorter way to say it."""
    return escape if escape.only else remaining.opposites()[0]
