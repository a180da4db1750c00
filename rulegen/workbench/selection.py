"""Keep the page's selection on the same place while the rules change."""

from rulegen.model.rules.tree import Node, Tree
from rulegen.model.ruleset import RuleSet
from rulegen.workbench.workspace import Workspace


def selection_now(workspace: Workspace, selected: str) -> str:
    """Return the id if it still exists, else the id at its place, else the root or first rule."""
    rule_set = workspace.current.rule_set
    if _has(rule_set, selected):
        return selected
    positions = sorted(range(len(workspace.steps)), key=lambda j: abs(j - workspace.position))
    nearest_first = (workspace.steps[position].rule_set for position in positions)
    earlier = next((other for other in nearest_first if _has(other, selected)), None)
    if tree := rule_set.tree:
        if earlier and earlier.tree and selected in earlier.tree.node:
            return _at_same_place(earlier.tree, selected, tree).id
        return tree.nodes[0].id
    rules = _without_fallbacks(rule_set) or [rule_set.all_rules[-1].id]
    earlier_rules = _without_fallbacks(earlier) if earlier and not earlier.tree else []
    place = earlier_rules.index(selected) if selected in earlier_rules else 0
    return rules[min(place, len(rules) - 1)]


def _without_fallbacks(rule_set: RuleSet) -> list[str]:
    return [rule.id for rule in rule_set.rules if not rule.is_fallback]


def _has(rule_set: RuleSet, part_id: str) -> bool:
    return any(part.id == part_id for part in (*rule_set.body.nodes, *rule_set.all_rules))


def _at_same_place(old_tree: Tree, node_id: str, new_tree: Tree) -> Node:
    """Take the branches that led to a node of the old tree, as far as the new tree has them."""
    old, new = old_tree.nodes[0], new_tree.nodes[0]
    while old.id != node_id and len(old.children) == len(new.children):
        old, new = next(
            (old_child, new_child)
            for old_child, new_child in zip(old.children, new.children)
            if any(below.id == node_id for below in old_child.below())
        )
    return new
