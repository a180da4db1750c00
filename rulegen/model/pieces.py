"""Where each rule of a rule set answers."""

from rulegen.model.regions import Box, Space, When
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet


def pieces(rule_set: RuleSet) -> list[tuple[Rule, Box, list[When]]]:
    """A rule answers in its box, outside the conditions of the rules before it.

    In a tree those are only the added rules, and one of its fallbacks may have several pieces.
    """
    space, tree = Space(rule_set.columns), rule_set.tree
    in_order = tree.added if tree else rule_set.all_rules
    boxes = [(rule, space.meet({}, rule.when), in_order[:j]) for j, rule in enumerate(in_order)]
    for node in tree.nodes if tree else ():
        if node.escape or not node.children:
            box = space.meet({t.column: t for t in node.when}, filter(None, [node.escape]))
            boxes.append((node.rule, box, in_order))
    return [
        (rule, box, [other.when for other in earlier if space.meet(box, other.when) is not None])
        for rule, box, earlier in boxes
        if box is not None
    ]
