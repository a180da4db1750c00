"""Cost-complexity pruning, which also chooses among a node's alternative splits."""

from collections.abc import Sequence

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.data.nodes import GrowingNode, Pruning, leaves_of, levels
from rulegen.learner.objectives.base import Cost, Objective

TIE = 1e-9


def _as_leaf(node: GrowingNode, cost: Cost) -> float:
    return np.inf if node.pinned and node.splits else cost(node.sums)


def cheapest(root: GrowingNode, cost: Cost) -> Pruning:
    """Return the children that each node keeps in the cheapest tree. A tie goes to the leaf."""
    best: dict[GrowingNode, float] = {}
    kept: dict[GrowingNode, list[GrowingNode]] = {}
    for level in reversed(levels([root])):
        for node in level:
            best[node], kept[node] = _as_leaf(node, cost), []
            for split in node.splits:
                if (total := sum(best[child] for child in split)) < best[node] - TIE:
                    best[node], kept[node] = total, split
    return kept


def cheapest_within(root: GrowingNode, cost: Cost, sizes: Sequence[int]) -> list[Pruning]:
    """Return the cheapest tree within each number of leaves, by one bottom-up knapsack."""
    most = max(sizes)
    # For each node: its costs by number of leaves, as a leaf and then with each of its splits.
    tables: dict[GrowingNode, list[Array]] = {}
    best: dict[GrowingNode, Array] = {}  # at [n], the least cost with n leaves

    def prefix_costs(split: list[GrowingNode]) -> list[Array]:
        """The cost of the first 0, 1, 2... children together, by their number of leaves."""
        costs = [np.zeros(1)]
        for child in split:
            short, long = sorted((costs[-1], best[child]), key=len)
            both = np.full(len(short) + len(long) - 1, np.inf)
            for leaves, value in enumerate(short):
                window = both[leaves : leaves + len(long)]
                np.minimum(window, long + value, out=window)
            costs.append(both[: most + 1])
        return costs

    for level in reversed(levels([root])):
        for node in level:
            tables[node] = [np.array([np.inf, _as_leaf(node, cost)])]
            tables[node] += [prefix_costs(split)[-1] for split in node.splits]
            best[node] = np.full(max(map(len, tables[node])), np.inf)
            for table in tables[node]:
                np.minimum(best[node][: len(table)], table, out=best[node][: len(table)])

    def chosen(size: int) -> Pruning:
        """Trace back from the root, sharing each node's leaves among its children."""
        kept: dict[GrowingNode, list[GrowingNode]] = {}
        costs = best[root][: size + 1]
        todo = [(root, int((costs <= costs.min() + TIE).argmax()))]
        while todo:
            node, leaves = todo.pop()
            kept[node] = next(
                split
                for split, table in zip([[], *node.splits], tables[node])
                if leaves < len(table) and table[leaves] <= best[node][leaves] + TIE
            )
            for child, before in reversed(list(zip(kept[node], prefix_costs(kept[node])))):
                least, largest = max(1, leaves - len(before) + 1), min(leaves, len(best[child]) - 1)
                shares = range(least, largest + 1)
                totals = [before[leaves - n] + best[child][n] for n in shares]
                share = shares[int(np.argmin(totals))]
                todo.append((child, share))
                leaves -= share
        return kept

    return list(map(chosen, sizes))


def prune(root: GrowingNode, cost: Cost, most: int | None = None) -> None:
    kept = cheapest(root, cost)
    if most and len(leaves_of(root, kept)) > most:
        [kept] = cheapest_within(root, cost, [most])
    for node, split in kept.items():
        node.splits = [split] if split else []


def collapse(root: GrowingNode, objective: Objective) -> None:
    """Remove every split whose leaves all give one answer."""
    for level in reversed(levels([root])):
        for node in level:
            leaves = not node.pinned and not any(child.splits for child in node.children)
            if leaves and len({float(objective.level(c.sums)) for c in node.children}) == 1:
                node.splits = []
