"""What each column would gain at the nodes of an ID3 tree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import Table
from rulegen.learner import textbook
from rulegen.learner.counter import Branch, preorder
from rulegen.learner.criteria import entropy
from rulegen.learner.learn import labeller
from rulegen.learner.memory import MemoryCounter
from rulegen.learner.options import Options
from rulegen.learner.splits import Offers, Rough
from rulegen.model.columns import Label
from rulegen.model.conditions import Condition


@dataclass(frozen=True)
class Offer:
    column: str
    gain: float = 0.0
    spread: float = 0.0
    branches: tuple[tuple[Condition, Array, float], ...] = ()  # test, class counts, entropy

    @property
    def ratio(self) -> float:
        return self.gain / self.spread if self.spread else 0.0


@dataclass(frozen=True)
class Working:
    when: list[Condition]
    counts: Array
    entropy: float
    offers: list[Offer]
    chosen: str | None
    label: Label


def _bits(counts: Array) -> float:
    return abs(float(entropy(counts) / counts.sum()))


def workings(table: Table, options: Options, every_node: bool) -> Iterator[Working]:
    counter, label = (
        MemoryCounter(table),
        labeller(np.bincount(table.labels), table.classes, options),
    )
    for node in preorder(
        textbook.id3(counter, options if every_node else replace(options, max_depth=0))
    ):
        tests = [child.test for child in node.children if child.test]
        offers = list(_offers(node, counter, options)) if tests or not node.parent else []
        chosen = tests[0].column if tests else None
        yield Working(
            node.path(),
            node.counts,
            _bits(node.counts),
            offers,
            chosen,
            table.classes[label(node.counts)],
        )


def _offers(node: Branch, counter: MemoryCounter, options: Options) -> Iterator[Offer]:
    [tally] = counter.count([node])
    offers, rows = Offers(tally, counter.domains, textbook.id3_search(options)), node.counts.sum()
    for j, domain in enumerate(counter.domains):
        if np.isfinite(offers.gain[0, j]) and not isinstance(split := offers.split(0, j), Rough):
            branches = tuple((test, counts, _bits(counts)) for test, counts in split)
            spread = _bits(np.array([counts.sum() for _, counts in split]))
            yield Offer(domain.column.name, offers.gain[0, j] / rows, spread, branches)
        elif not node.parent:
            yield Offer(domain.column.name)
