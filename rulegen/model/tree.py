"""From a tree to its rules and fallbacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rulegen.model.columns import Column
from rulegen.model.conditions import Condition, merge, uncovered
from rulegen.model.rules import Node, Rule, RuleSet


@dataclass(eq=False)
class Place:
    """A node with what its position in the tree implies."""

    node: Node
    parent: "Place | None"
    when: tuple[Condition, ...]  # the path, merged
    children: list["Place"] = field(default_factory=list)
    leaves: int = 0
    escape: Condition | None = None  # what can arrive here and fit no branch
    rule: Rule = field(init=False)  # what answers a row that stops here


def survey(
    tree: Sequence[Node], columns: Mapping[str, Column]
) -> tuple[list[Place], list[Place], list[Place]]:
    """All places in preorder, those that are rules, and those that are fallbacks, in order."""
    places: list[Place] = []
    path: list[Place] = []
    for node in tree:
        del path[node.depth :]
        if node.test is None:
            place = Place(node, None, ())
        else:
            place = Place(node, path[-1], merge([*path[-1].when, node.test]))
            path[-1].children.append(place)
        path.append(place)
        places.append(place)
    for place in reversed(places):
        place.leaves = sum(child.leaves for child in place.children) or 1
        if place.children:
            rest = uncovered(child.node.test for child in place.children if child.node.test)
            rest = next((test & rest for test in place.when if test.column == rest.column), rest)
            place.escape = rest if rest.possible(columns[rest.column].kind) else None

    answers_for: dict[Place | None, Place] = {}
    for place in places:
        around = answers_for.get(place.parent)
        kept = around is None or (place.escape and place.node.then != around.node.then)
        answers_for[place] = place if kept or around is None else around
    leaves = [place for place in places if not place.children]
    fallbacks = [place for place in places if answers_for[place] is place]
    fallbacks.sort(key=lambda place: -place.node.depth)
    return places, leaves, fallbacks


def with_tree(rule_set: RuleSet, tree: Sequence[Node]) -> RuleSet:
    """The rule set that says what `tree` says: a rule a leaf, and the fallbacks that matter."""
    _, leaves, fallbacks = survey(tree, rule_set.column)

    def rules(prefix: str, places: list[Place]) -> tuple[Rule, ...]:
        return tuple(
            Rule(f"{prefix}{number}", place.when, place.node.then, place.node.counts)
            for number, place in enumerate(places, 1)
        )

    return replace(
        rule_set,
        rules=rules("R", leaves),
        fallbacks=rules("F", fallbacks),
        tree=tuple(tree),
        ordered=False,
    )


def places(rule_set: RuleSet) -> list[Place]:
    """The tree of a rule set in preorder, each place with the rule that answers there."""
    found, leaves, fallbacks = survey(rule_set.tree, rule_set.column)
    fallback_at = dict(zip(fallbacks, rule_set.fallbacks))
    for place in found:
        place.rule = place.parent.rule if place.parent else rule_set.fallbacks[-1]
        place.rule = fallback_at.get(place, place.rule)
    for place, rule in zip(leaves, rule_set.rules):
        place.rule = rule
    return found


def is_partition(tree: Sequence[Node]) -> bool:
    """Whether each split tests one column with disjoint branches, as `uncovered` assumes."""
    splits: list[list[Condition]] = []
    open_splits: list[list[Condition]] = []
    for node in tree:
        del open_splits[node.depth :]
        if node.test:
            open_splits[-1].append(node.test)
        splits.append([])
        open_splits.append(splits[-1])
    return all(_disjoint(tests) for tests in splits if tests)


def _disjoint(tests: list[Condition]) -> bool:
    if len({test.column for test in tests}) > 1 or sum(test.missing for test in tests) > 1:
        return False
    if all(test.only for test in tests):
        values = [value for test in tests for value in test.values]
        return len(set(values)) == len(values)
    present = [replace(test, missing=False) for test in tests if test.values or not test.only]
    others = [replace(test, missing=False) for test in present[0].opposites()]
    return present[1:] == [test for test in others if test.values or not test.only]
