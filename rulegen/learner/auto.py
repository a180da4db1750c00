"""The default tree. It depends on counts alone, so a database can grow it too."""

import math

import numpy as np

from rulegen.data.raw import Array
from rulegen.learner.counter import Branch, Counter, Tally
from rulegen.learner.criteria import entropy, errors, pessimistic
from rulegen.learner.grow import Choice, grow
from rulegen.learner.options import Options
from rulegen.learner.prune import Cost, cheapest, leaves_of
from rulegen.learner.screening import point_out_leak
from rulegen.learner.splits import Offers, Search

# A leaf is charged this many errors for each unit of the square root of the table's noise.
LEAF_CHARGE = 0.17
# Bits for each doubling of the ways that a column could have been split.
CUT_CHARGE, GROUP_CHARGE = 1.0, 1.5
# Bits of credit, at most, for a column that did well further up, where there were more rows.
CREDIT = 3.0
# In tables of at most this many cells, each path may once follow a close runner-up as well.
SMALL, RUNNERS_UP, CLOSE = 250_000, 2, 0.75


def auto(counter: Counter, options: Options) -> Branch:
    small = int(counter.totals.sum()) * len(counter.domains) <= SMALL
    root = _grow(counter, options, grouped=True, runners_up=RUNNERS_UP * small)
    if small and any(len(domain.low) > 2 and not domain.ordered for domain in counter.domains):
        root.splits += _grow(counter, options, grouped=False, runners_up=0).splits
    return root


def _grow(counter: Counter, options: Options, grouped: bool, runners_up: int) -> Branch:
    domains, least = counter.domains, options.min_leaf or 1
    search = Search(grouped=grouped, least=least, floor=least)
    charge = np.array([CUT_CHARGE if domain.ordered else GROUP_CHARGE for domain in domains])
    # Ties go by name, so that the order of the columns has no say.
    by_name = np.array(sorted(range(len(domains)), key=lambda j: domains[j].column.name), dtype=int)
    record: dict[Branch | None, Array] = {None: np.zeros(len(domains))}

    def choose(tally: Tally) -> list[Choice]:
        if grouped and not tally.nodes[0].depth:
            point_out_leak(tally, domains)
        offers = Offers(tally, domains, search)
        net = offers.gain - charge * np.log2(offers.tried)
        # On noise, the best of many columns still gains a few bits. It could not pay for a leaf.
        needed = np.maximum(1 + 1e-9, LEAF_CHARGE * np.sqrt(errors(offers.totals)))
        useful = (net > needed[:, None]) & (
            offers.gain >= (options.min_gain or 0) * offers.rows[:, None]
        )
        earlier = np.array([record[node.parent] for node in tally.nodes])
        now = np.maximum(net, 0) / np.maximum(net.max(axis=1, keepdims=True), 1e-9)
        record.update(zip(tally.nodes, (earlier + now) / 2))
        scores = np.where(useful, net + CREDIT * earlier, 0)
        ranked = by_name[np.argsort(-scores[:, by_name].round(6), axis=1, kind="stable")]
        return [
            (offers, j, column)
            for j, node in enumerate(tally.nodes)
            for column in ranked[j, : 1 if node.layer else 1 + runners_up].tolist()
            if scores[j, column] > CLOSE * scores[j, ranked[j, 0]]
        ]

    return grow(counter, choose, options.max_depth)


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
