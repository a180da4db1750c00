"""The default tree. It depends on counts alone, so a database can grow it too."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rulegen.data.raw import Array
from rulegen.learner.counter import Branch, Counter, Tally
from rulegen.learner.criteria import entropy, errors, pessimistic
from rulegen.learner.grow import Choice, grow
from rulegen.learner.luck import luck
from rulegen.learner.options import Options
from rulegen.learner.prune import Cost, cheapest, leaves_of
from rulegen.learner.screening import point_out_leak
from rulegen.learner.splits import Offers, Search

# A leaf is charged this many errors for each unit of the square root of the table's noise.
LEAF_CHARGE = 0.17
# Bits of credit, at most, for a column that did well further up, where there were more rows.
CREDIT = 3.0
# In tables of at most this many cells, each path may once follow a close runner-up as well.
SMALL, RUNNERS_UP, CLOSE = 250_000, 2, 0.75
# A column that this share of a node's rows meet further down is tried at the node itself.
MOST, HINDSIGHT_ROUNDS = 0.75, 3


def auto(counter: Counter, options: Options) -> Branch:
    small = int(counter.totals.sum()) * len(counter.domains) <= SMALL
    root = Grower(counter, options, runners_up=RUNNERS_UP * small).grow()
    if small and any(len(domain.low) > 2 and not domain.ordered for domain in counter.domains):
        root.splits += Grower(counter, options, grouped=False).grow().splits
    cost, tried = auto_cost(root), set[tuple[Branch, str]]()
    for _ in range(HINDSIGHT_ROUNDS):
        late = dict(_asked_too_late(root, cheapest(root, cost), tried))
        if not late:
            break
        tried.update(late.items())
        Grower(counter, options, forced=late, wrong=noise(root)).grow(list(late))
    return root


def _asked_too_late(
    root: Branch, kept: dict[Branch, list[Branch]], tried: set[tuple[Branch, str]]
) -> Iterator[tuple[Branch, str]]:
    """The highest nodes below which most rows are tested on one column, in several places.

    Greedy growth takes the largest gain first, and may then have to repeat a whole subtree.
    """
    order, todo = [], [root]
    while todo:
        order.append(todo.pop())
        todo += kept[order[-1]]
    first_tests: dict[Branch, dict[str, list[int]]] = {}  # the rows at each, by column
    for node in reversed(order):
        first_tests[node] = defaultdict(list)
        for child in kept[node]:
            assert child.test
            for column, places in first_tests[child].items():
                first_tests[node][column] += places
            first_tests[node][child.test.column] = [int(node.counts.sum())]
    todo = [root]
    while todo:
        node = todo.pop()
        late = [
            (len(places), sum(places), column)
            for column, places in first_tests[node].items()
            if len(places) > 1
            and sum(places) >= MOST * node.counts.sum()
            and (node, column) not in tried
        ]
        if late:
            yield node, max(late)[2]
        else:
            todo += kept[node]


@dataclass
class Grower:
    counter: Counter
    options: Options
    grouped: bool = True
    runners_up: int = 0
    forced: Mapping[Branch, str] = field(default_factory=dict)
    wrong: int = 0  # in the leaves so far, which bounds the table's noise from below

    def __post_init__(self) -> None:
        domains, least = self.counter.domains, self.options.min_leaf or 1
        self.search = Search(grouped=self.grouped, least=least, floor=least)
        self.names = [domain.column.name for domain in domains]
        # Ties go by name, so that the order of the columns has no say.
        self.by_name = np.array(sorted(range(len(domains)), key=self.names.__getitem__), dtype=int)
        self.record: dict[Branch | None, Array] = defaultdict(lambda: np.zeros(len(domains)))

    def grow(self, roots: Sequence[Branch] = ()) -> Branch:
        return grow(self.counter, self.choose, self.options.max_depth, roots)

    def choose(self, tally: Tally) -> list[Choice]:
        if self.grouped and not self.forced and not tally.nodes[0].depth:
            point_out_leak(tally, self.counter.domains)
        offers = Offers(tally, self.counter.domains, self.search)
        net, wrong = offers.gain - luck(offers), errors(offers.totals)
        # On noise, the best of many columns still gains a few bits. It could not pay for a leaf.
        needed = np.maximum(1 + 1e-9, LEAF_CHARGE * np.sqrt(np.maximum(wrong, self.wrong / 4)))
        allowed = offers.gain >= (self.options.min_gain or 0) * offers.rows[:, None]
        earlier = np.array([self.record[node.parent] for node in tally.nodes])
        now = np.maximum(net, 0) / np.maximum(net.max(axis=1, keepdims=True), 1e-9)
        self.record.update(zip(tally.nodes, (earlier + now) / 2))
        scores = np.where(allowed & (net > needed[:, None]), net + CREDIT * earlier, 0)
        for j, node in enumerate(tally.nodes):
            if node in self.forced:
                scores[j] = allowed[j] * (np.array(self.names) == self.forced[node])
            elif not node.layer and not scores[j].any():
                self.wrong += int(wrong[j])
        ranked = self.by_name[np.argsort(-scores[:, self.by_name].round(6), axis=1, kind="stable")]
        return [
            (offers, j, column)
            for j, node in enumerate(tally.nodes)
            for column in ranked[j, : 1 if node.layer else 1 + self.runners_up].tolist()
            if scores[j, column] > CLOSE * scores[j, ranked[j, 0]]
        ]


def noise(root: Branch) -> int:
    """The training errors of a lightly pruned tree."""
    return sum(int(errors(leaf.counts)) for leaf in leaves_of(root, cheapest(root, pessimistic)))


def auto_cost(root: Branch) -> Cost:
    charge = LEAF_CHARGE * math.sqrt(noise(root))
    return lambda counts: pessimistic(counts) + charge


def rate_cost(rows: int) -> Cost:
    """For rates: the bits that a leaf leaves unexplained, and those of naming one more leaf."""
    charge = 0.75 * math.log2(rows)
    return lambda counts: float(entropy(counts)) + charge
