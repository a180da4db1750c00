"""C4.5's pruning, in which a node's largest branch may take its place."""

from collections.abc import Sequence

from rulegen.learner.counter import Ask, Branch, Counter, levels
from rulegen.learner.prune import Cost, leaves_of
from rulegen.model.conditions import Condition

SLACK = 0.1 + 1e-6  # in errors, in favour of the smaller tree


def prune_and_raise(root: Branch, counter: Counter, cost: Cost) -> None:
    def charge(node: Branch) -> float:
        return sum(cost(leaf.counts) for leaf in leaves_of(node))

    todo = levels([root])
    while todo:
        nodes = [node for node in todo.pop() if node.splits]
        largest = [max(reversed(node.children), key=lambda c: c.counts.sum()) for node in nodes]
        raised = []
        for node, graft in zip(nodes, _grafts(nodes, largest, counter)):
            as_leaf, as_it_stands, as_branch = cost(node.counts), charge(node), charge(graft)
            if as_leaf <= min(as_it_stands, as_branch) + SLACK:
                node.splits = []
            elif as_branch <= as_it_stands + SLACK:
                node.splits = graft.splits
                for child in node.children:
                    child.parent = node
                raised.append(node)
        todo += levels(raised) if raised else []


def _grafts(nodes: Sequence[Branch], models: Sequence[Branch], counter: Counter) -> list[Branch]:
    """A copy of each model's subtree that holds all the rows of its node."""
    ordered = {domain.column.name for domain in counter.domains if domain.ordered}
    grafts = [Branch(node.parent, node.test, node.counts, node.depth) for node in nodes]
    level = list(zip(grafts, models))
    while level := [(copy, model) for copy, model in level if model.splits]:
        tests = [[child.test for child in model.children if child.test] for _, model in level]
        asks = [Ask(copy, split[0].column) for (copy, _), split in zip(level, tests)]
        below: list[tuple[Branch, Branch]] = []
        for (copy, model), split, answer in zip(level, tests, counter.exact(asks)):
            name, free = split[0].column, set(range(len(answer.values)))
            parts = []
            for test in split:
                cells = [j for j in free if test.passes(answer.values[j])]
                free.difference_update(cells)
                parts.append((test, answer.counts[:, cells].sum(axis=1)))
            for j in sorted(free):
                value = answer.values[j]
                assert value is None or name not in ordered  # intervals tile the line
                test = Condition.among(name, [] if value is None else [value], value is None)
                parts.append((test, answer.counts[:, j]))
            below += zip(copy.add(parts), model.children)
        level = below
    return grafts
