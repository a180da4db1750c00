"""Count in memory, with NumPy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rulegen.data import scoring
from rulegen.data.raw import Array
from rulegen.data.table import Feature, Table, across_cores
from rulegen.learner.counter import BUCKETS, Answer, Ask, Branch, Domain, Profile, Tally, runs
from rulegen.model.columns import Label
from rulegen.model.rules import Counts, RuleSet

# Cells counted by one call: few enough to stay in the processor's cache.
BLOCK = 130_000
LARGE = 10_000
# Cells of a joint histogram, at most: no more than the rows of a node that is counted so.
PACK = LARGE


class MemoryDataset:
    def __init__(self, table: Table) -> None:
        self.table, self.target, self.classes = table, table.target, table.classes
        self.target_by_default, self.insisted = table.target_by_default, table.insisted
        self.profiles: Sequence[Profile] = [profile(feature) for feature in table.features]

    def narrowed(
        self, keep: Sequence[str], classes: tuple[Label, ...], position: Sequence[int]
    ) -> "MemoryDataset":
        features = [self.table.feature[name] for name in keep]
        labels = np.array(position, dtype=self.table.labels.dtype).take(self.table.labels)
        return MemoryDataset(replace(self.table, features=features, classes=classes, labels=labels))

    def counter(self, bucketed: bool) -> "MemoryCounter":
        return MemoryCounter(self.table, bucketed)

    def sample(self) -> Table:
        return self.table

    def tally(self, rule_set: RuleSet) -> list[Counts]:
        fired = scoring.fired(rule_set, self.table.feature, len(self.table))
        return scoring.cross(fired, len(rule_set.everything), self.table.labels, len(self.classes))


def profile(feature: Feature) -> Profile:
    values, span = feature.values, None
    if (
        feature.column.kind == "numeric"
        and len(values)
        and np.abs(values).max() < 1e15
        and not (values % 1).any()
    ):
        span = float(values[-1] - values[0])
    return Profile(
        feature.column, len(values), int(np.count_nonzero(feature.codes < len(values))), span
    )


class MemoryCounter:
    def __init__(self, table: Table, bucketed: bool = False) -> None:
        self.table = table
        self.totals = np.bincount(table.labels, minlength=len(table.classes))
        found = across_cores(lambda f: _buckets(f, bucketed), table.features, len(table))
        self.domains: Sequence[Domain] = [domain for domain, _ in found]
        self._codes = [codes for _, codes in found]
        self._sizes = np.array([len(domain.low) + 1 for domain in self.domains], dtype=np.intp)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._cells = int(self._sizes.sum()) * len(self.totals)
        self._histograms: dict[Branch, Array] = {}
        self._roots: dict[Branch, Array] = {}
        self._known: dict[Branch, Array] = {}

    def root(self, rows: Array) -> Branch:
        """A root that holds only these rows, for learners that resample."""
        root = Branch(None, None, np.bincount(self.table.labels[rows], minlength=len(self.totals)))
        self._roots[root] = rows
        return root

    def rows(self, node: Branch) -> Array:
        trail = []
        while node not in self._known and node.parent and node.test:
            trail.append((node, node.test))
            node = node.parent
        if node not in self._known:
            self._known[node] = self._roots.get(node, np.arange(len(self.table)))
        rows = self._known[node]
        for node, test in reversed(trail):
            passed = self.table.feature[test.column].passes(test, rows)
            rows = self._known[node] = rows.compress(passed)
        return rows

    def _keep(self, nodes: Sequence[Branch]) -> None:
        """The next question is nearly always about these nodes or their children."""
        usual = sum(int(node.counts.sum()) for node in nodes) // len(nodes)
        self._known = dict(zip(nodes, across_cores(self.rows, nodes, usual)))

    def count(self, nodes: Sequence[Branch]) -> Iterator[Tally]:
        self._keep(nodes)
        return (self._tally(run) for run in runs(nodes, self.domains))

    def _tally(self, nodes: Sequence[Branch]) -> Tally:
        large = [j for j, node in enumerate(nodes) if self._is_large(node)]
        small = sorted(set(range(len(nodes))) - set(large))
        blocks = self._together(nodes, small) if small else []
        for j in large:
            filled = np.flatnonzero(self._histogram(nodes[j]).any(axis=0))
            column = self._starts.searchsorted(filled, "right") - 1
            counts = self._histogram(nodes[j]).take(filled, axis=1)
            blocks.append((np.full(len(filled), j), column, filled - self._starts[column], counts))
        return Tally(nodes, *(np.concatenate(field, axis=-1) for field in zip(*blocks)))

    def _is_large(self, node: Branch) -> bool:
        """Whether its histogram is worth keeping, being far smaller than its cells."""
        rows = int(node.counts.sum())
        return rows >= LARGE and rows * len(self._sizes) > 20 * self._cells

    def _histogram(self, node: Branch) -> Array:
        """Classes by the buckets of all columns. The largest child is what its siblings leave."""
        if node not in self._histograms:
            split = next((s for s in node.parent.splits if node in s), []) if node.parent else []
            largest = max(split, key=lambda child: child.counts.sum(), default=None)
            if node is largest and len(split) == 2 and node.parent in self._histograms:
                found = self._histograms[node.parent] - self._histogram(split[node is split[0]])
            else:
                found = self._counted(self.rows(node))
            self._histograms[node] = found
        return self._histograms[node]

    @cached_property
    def _packs(self) -> list[tuple[list[int], Array]]:
        """The class and a few columns as one key a row, so that one pass counts them all."""
        classes = len(self.totals)
        groups: list[list[int]] = []
        for j, size in enumerate(self._sizes):
            if groups and classes * self._sizes[groups[-1]].prod() * size <= PACK:
                groups[-1].append(j)
            else:
                groups.append([j])

        def pack(group: list[int]) -> tuple[list[int], Array]:
            shape = [classes, *self._sizes[group].tolist()]
            keys = self.table.labels.astype(np.min_scalar_type(math.prod(shape)))
            for j, size in zip(group, shape[1:]):
                keys *= size
                keys += self._codes[j]
            return shape, keys

        return across_cores(pack, groups, len(self.table))

    def _counted(self, rows: Array) -> Array:
        def one(pack: tuple[list[int], Array]) -> Array:
            shape, keys = pack
            joint = np.zeros(math.prod(shape), dtype=np.intp)
            for start in range(0, len(rows), BLOCK):
                joint += np.bincount(keys.take(rows[start : start + BLOCK]), minlength=len(joint))
            axes = range(len(shape))
            return np.hstack([np.einsum(joint.reshape(shape), axes, (0, j)) for j in axes[1:]])

        return np.hstack(across_cores(one, self._packs, len(rows)))

    def _together(self, nodes: Sequence[Branch], chosen: list[int]) -> list[tuple[Array, ...]]:
        """Many small nodes at the cost of a few calls to NumPy."""
        nodes = [nodes[j] for j in chosen]
        parts = [self.rows(node) for node in nodes]
        rows = np.concatenate(parts)
        node = np.repeat(np.arange(len(nodes)), [len(part) for part in parts])
        labels = self.table.labels.take(rows).astype(np.intp)
        step = max(1, BLOCK // len(rows))
        width = int(max(self._sizes[j : j + step].sum() for j in range(0, len(self._sizes), step)))
        cell = node * width
        flat = labels * (width * len(nodes)) + cell

        def block(first: int) -> tuple[Array, ...]:
            sizes = self._sizes[first : first + step]
            starts = np.cumsum(sizes) - sizes
            codes = np.array([codes.take(rows) for codes in self._codes[first : first + step]])
            codes = codes + starts[:, None] if len(sizes) > 1 else codes
            shape = len(self.totals), width * len(nodes)
            if shape[0] * shape[1] <= 16 * codes.size:
                dense = np.bincount((codes + flat).ravel(), minlength=shape[0] * shape[1])
                filled = np.flatnonzero(dense.reshape(shape).any(axis=0))
                counts = dense.reshape(shape).take(filled, axis=1)
            else:
                filled, counts = _sparse(
                    (codes + cell).ravel(), np.tile(labels, len(sizes)), shape[0]
                )
            at, position = np.divmod(filled, width)
            column = np.repeat(np.arange(len(sizes)), sizes).take(position)
            return np.take(chosen, at), column + first, position - starts.take(column), counts

        return across_cores(block, range(0, len(self._sizes), step), len(rows))

    def exact(self, asks: Sequence[Ask]) -> list[Answer]:
        answers = []
        for ask in asks:
            feature, rows = self.table.feature[ask.column], self.rows(ask.node)
            codes = feature.codes.take(rows)
            if ask.low is not None:
                low, high = feature.values.searchsorted([ask.low, ask.high]).tolist()
                inside = np.flatnonzero((codes >= low) & (codes <= high))
                rows, codes = rows[inside], codes[inside]
            found, counts = _sparse(
                codes.astype(np.intp), self.table.labels[rows], len(self.totals)
            )
            values = feature.values[found[found < len(feature.values)]].tolist()
            answers.append(Answer(values + [None] * (len(found) - len(values)), counts))
        if len(self._known) > 100_000:
            self._known.clear()
        return answers


def _sparse(keys: Array, labels: Array, classes: int) -> tuple[Array, Array]:
    """The distinct keys, and the rows of each class for each."""
    keys, labels = np.divmod(np.sort(keys * classes + labels), classes)
    new = np.ones(len(keys), dtype=bool)
    new[1:] = keys[1:] != keys[:-1]
    found = keys[new]
    counts = np.bincount(labels * len(found) + np.cumsum(new) - 1, minlength=classes * len(found))
    return found, counts.reshape(classes, -1)


def _buckets(feature: Feature, bucketed: bool) -> tuple[Domain, Array]:
    values = feature.values
    domain = Domain(feature.column, values, values)
    if not (bucketed and domain.ordered and len(values) > BUCKETS):
        return domain, feature.codes
    seen = np.cumsum(np.bincount(feature.codes)[: len(values)])
    _, first, bucket = np.unique(-(-seen * BUCKETS // seen[-1]), True, True)
    last = np.append(first[1:], len(values)) - 1
    codes = np.append(bucket, len(first)).astype(np.uint8).take(feature.codes)
    return Domain(feature.column, values[first], values[last]), codes
