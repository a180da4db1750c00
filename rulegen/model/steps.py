"""A rule set as a program of tests and early answers, which every target lays out."""

from dataclasses import dataclass

from rulegen.errors import RulegenError
from rulegen.model.conditions import Condition
from rulegen.model.rules import Rule, RuleSet
from rulegen.model.tree import Place, places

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
        return _nested(rule_set)
    flat = []
    for rule in rule_set.everything:
        flat.append(Step(0, rule.when, rule))
        if not rule.when:
            break
    return flat


def _nested(rule_set: RuleSet) -> list[Step]:
    """The largest branch continues its parent's block, so depth is at most log2(leaves)."""
    result: list[Step] = []
    todo: list[Step | tuple[Place, int]] = [(places(rule_set)[0], 0)]
    while todo:
        item = todo.pop()
        if isinstance(item, Step):
            result.append(item)
            continue
        place, depth = item
        if not place.children:
            result.append(Step(depth, (), place.rule))
            continue
        last: Place | None = max(reversed(place.children), key=lambda child: child.leaves)
        if last and place.escape and not last.children:
            last = None
        block: list[Step | tuple[Place, int]] = []
        for child in place.children:
            if child is not last and child.node.test:
                block.append(
                    Step(depth, (child.node.test,), None if child.children else child.rule)
                )
                if child.children:
                    block.append((child, depth + 1))
        if last is None:
            block.append(Step(depth, (), place.rule))
        else:
            if place.escape and last.node.test:
                block.append(Step(depth, (_escape(place.escape, last.node.test),), place.rule))
            block.append((last, depth))
        todo.extend(reversed(block))
    return result


def _escape(escape: Condition, remaining: Condition) -> Condition:
    """The other branches have been tried, so "not this one" is the shorter way to say it."""
    return escape if escape.only else remaining.opposites()[0]
