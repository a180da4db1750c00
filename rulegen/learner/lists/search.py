"""Local search for an ordered list that gets most rows right for its length.

A set of rows is a bitset: the real rows, then the imagined ones.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.objectives.impurity import entropy
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.table.features import Table

Line = tuple[Condition, ...]
CONDITION_CHARGE = 0.75  # as a share of a rule's
SHORT, LONG_CHARGE = 4, 1.25  # each condition beyond these costs more than the one before
TIE = 1e-9
SWEEPS = 4  # more seldom change anything
# The charge for a rule starts at this share of all rows, and falls by this factor each sweep.
FIRST_CHARGE, FALL = 1 / 16, 3
BLOCK = 40_000  # words at a time, which stay in the processor's cache
REMEMBERED = 2000  # answers of one pool


def _size(conditions: Any) -> Any:
    """What a rule is charged, in rules."""
    return 1 + CONDITION_CHARGE * conditions + LONG_CHARGE * np.maximum(conditions - SHORT, 0) ** 2


def _packed(mask: Array) -> Array:
    return np.packbits(np.append(mask, np.zeros(-len(mask) % 64, dtype=bool))).view(np.uint64)


class Rows:
    """Bitsets for conditions and classes, and what a bitset weighs."""

    def __init__(self, real: Table, imagined: Table, first_copy: Array | None = None) -> None:
        """`first_copy` marks the real rows that are not repeats of a weighty one."""
        self._tables, self._known = (real, imagined), dict[Condition, Array]()
        self.real_words = -(-len(real) // 64)
        # Together the imagined rows weigh no more than the real ones.
        self.imagined_weight = min(1.0, len(real) / len(imagined))
        self.of_class = np.array(
            [
                np.concatenate([_packed(t.response.labels == k) for t in self._tables])
                for k in range(real.response.slots)
            ]
        )
        self.all: Array = np.bitwise_or.reduce(self.of_class)
        self.distinct = self.all.copy()
        if first_copy is not None:
            self.distinct[: self.real_words] = _packed(first_copy)

    def passing(self, when: Iterable[Condition]) -> Array:
        rows = self.all
        for test in when:
            if test not in self._known:
                parts = [_packed(table.feature[test.column].passes(test)) for table in self._tables]
                self._known[test] = np.concatenate(parts)
            rows = rows & self._known[test]
        return rows

    def real(self, rows: Array) -> Any:
        return np.bitwise_count(rows[..., : self.real_words]).sum(axis=-1, dtype=np.int32)

    def weight(self, rows: Array) -> Any:
        imagined = np.bitwise_count(rows[..., self.real_words :]).sum(axis=-1, dtype=np.int32)
        return self.real(rows) + self.imagined_weight * imagined


class Entry(NamedTuple):
    """A rule of the list, with the rows that pass it wherever it stands."""

    when: Line
    label: int
    rows: Array


class Pool:
    """Lines that are tried all at once."""

    def __init__(self, lines: Sequence[Line], rows: Rows) -> None:
        self.lines, self.sizes = lines, np.array([len(line) for line in lines])
        self.rows = np.array([rows.passing(line) for line in lines]).reshape(
            len(lines), len(rows.all)
        )
        self._space, self._by_word = rows, np.ascontiguousarray(self.rows.T)
        self._testing: dict[str, Array] = {}
        self._weights: dict[bytes, Array] = {}

    def testing(self, column: str) -> Array:
        if column not in self._testing:
            self._testing[column] = np.array(
                [any(t.column == column for t in line) for line in self.lines]
            )
        return self._testing[column]

    def weights(self, within: Array) -> Array:
        """Of the rows that each line passes among these. Sweeps ask about the same ones often."""
        key = within.tobytes()
        if key not in self._weights:
            if len(self._weights) == REMEMBERED:
                self._weights.clear()
            words = np.flatnonzero(within)
            real, imagined = np.split(words, [words.searchsorted(self._space.real_words)])
            weight = self._space.imagined_weight * self._count(within, imagined)
            self._weights[key] = self._count(within, real) + weight
        return self._weights[key]

    def _count(self, within: Array, words: Array) -> Array:
        found = np.zeros(len(self.lines), dtype=np.int32)
        step = min(max(BLOCK // len(self.lines), 1), 1000)  # so that 16 bits hold a count
        for start in range(0, len(words), step):
            own = words[start : start + step]
            both = self._by_word.take(own, axis=0)
            both &= within.take(own)[:, None]
            found += np.bitwise_count(both).sum(axis=0, dtype=np.uint16)
        return found


class Slot(NamedTuple):
    """A position in the list."""

    reach: Array  # the rows that no earlier rule takes
    correct_later: Array  # those that the later rules would get right
    charge: float


@dataclass
class ListSearch:
    rows: Rows
    candidates: Sequence[Pool]  # by class
    conditions: Pool
    min_rows: int  # real rows for each rule, and for the default
    max_rules: int
    max_conditions: int
    first: str | None = None  # the column that every rule starts with
    min_gain: float = 0.0  # bits for each real row that reaches a rule
    min_copies: float = 0.0  # as `min_rows`, with the repeats of weighty rows

    def run(self, charge: float, start: Sequence[Entry]) -> list[Entry]:
        """The best of the lists found from nothing, for two defaults, and from `start`."""
        found = [self._settle(start, charge)] if len(start) <= self.max_rules else []
        for label in np.argsort(-self.rows.weight(self.rows.of_class), kind="stable")[:2]:
            entries = [Entry((), int(label), self.rows.all)]
            # Dear rules first, so that the broad ones are in place before the narrow ones.
            dear = float(self.rows.weight(self.rows.all)) * FIRST_CHARGE
            while dear > FALL / 2 * charge:
                entries, dear = self._sweep(entries, dear), dear / FALL
            found.append(self._settle(entries, charge))
        return max(found, key=lambda entries: round(self._value(entries, charge), 6))

    def right(self, entries: Sequence[Entry]) -> list[Array]:
        """The rows that the list gets right, from each position on."""
        right = [self.rows.all]
        for entry in reversed(entries):
            right.append((entry.rows & self.rows.of_class[entry.label]) | (~entry.rows & right[-1]))
        return right[:0:-1]

    def _value(self, entries: Sequence[Entry], charge: float) -> float:
        size = sum(_size(len(entry.when)) for entry in entries)
        return float(self.rows.weight(self.right(entries)[0])) - charge * float(size)

    def _settle(self, entries: Sequence[Entry], charge: float) -> list[Entry]:
        best = self._sweep(entries, charge)
        for _ in range(SWEEPS - 1):
            after = self._sweep(best, charge)
            if self._value(after, charge) < self._value(best, charge) + TIE:
                break
            best = after
        return best

    def _sweep(self, entries: Sequence[Entry], charge: float) -> list[Entry]:
        """From the top: insert a rule if one pays; then improve, replace or drop the next."""
        right, reach = self.right(entries), self.rows.all
        kept: list[Entry] = []
        for j, entry in enumerate(entries):
            last = j == len(entries) - 1
            while len(kept) + len(entries) - j < self.max_rules:
                slot = Slot(reach, right[j], charge)
                if not (new := self._best_candidate(slot, 0.0)):
                    break
                kept.append(self._improved(new, slot)[1])
                reach = reach & ~kept[-1].rows
                if not last:  # only before the default may several be inserted
                    break
            if not last:
                slot = Slot(reach, right[j + 1], charge)
                profit, entry = self._improved(entry, slot)
                if new := self._best_candidate(slot, max(profit, 0.0)):
                    profit, entry = self._improved(new, slot)
                if profit > TIE:
                    kept.append(entry)
                    reach = reach & ~entry.rows
        default = int(self.rows.real(self.rows.of_class & reach).argmax())
        return [*kept, Entry((), default, self.rows.all)]

    def _best(
        self, pool: Pool, sizes: Array, label: int, slot: Slot, within: Array, floor: float
    ) -> tuple[int, float] | None:
        """The line that adds most here within the limits, and how much, if that is over `floor`."""
        own, taken = self.rows.of_class[label], slot.reach & within
        won, lost = taken & own & ~slot.correct_later, taken & ~own & slot.correct_later
        profits: Array = pool.weights(won) - pool.weights(lost)
        profits -= slot.charge * _size(sizes)
        profits[sizes > self.max_conditions] = -np.inf
        while profits[best := int(profits.argmax())] > floor + TIE:
            if self._is_allowed(pool.rows[best] & taken, won, lost, slot):
                return best, float(profits[best])
            profits[best] = -np.inf
        return None

    def _is_allowed(self, covered: Array, won: Array, lost: Array, slot: Slot) -> bool:
        real, distinct = self.rows.real, self.rows.distinct
        own = real(covered & distinct)
        return bool(
            min(own, real(slot.reach & distinct) - own) >= self.min_rows
            and min(real(covered), real(slot.reach & ~covered)) >= self.min_copies
            # Every rule must be of use on rows that a reviewer can count.
            and real(covered & won) > real(covered & lost)
            and (not self.min_gain or self._gain(covered, slot) >= self.min_gain)
        )

    def _gain(self, covered: Array, slot: Slot) -> Any:
        """Each rule is a split of the rows that reach it."""
        reaching = self.rows.real(self.rows.of_class & slot.reach)
        own = self.rows.real(self.rows.of_class & covered)
        return (entropy(reaching) - entropy(own) - entropy(reaching - own)) / reaching.sum()

    def _best_candidate(self, slot: Slot, floor: float) -> Entry | None:
        best = None
        at_most = (
            self.rows.weight(self.rows.of_class & (slot.reach & ~slot.correct_later)) - slot.charge
        )
        for label, pool in enumerate(self.candidates):
            if not pool.lines or at_most[label] <= floor:
                continue
            if found := self._best(pool, pool.sizes, label, slot, self.rows.all, floor):
                j, floor = found
                best = Entry(pool.lines[j], label, pool.rows[j])
        return best

    def _improved(self, entry: Entry, slot: Slot) -> tuple[float, Entry]:
        """Drop, swap or add one condition at a time, while that pays."""
        when, label, pool = entry.when, entry.label, self.conditions
        alone = Pool([when], self.rows)
        found = self._best(alone, alone.sizes, label, slot, self.rows.all, -np.inf)
        profit = found[1] if found else -np.inf
        while True:
            better = None
            for j in range(0 if self.first is None else 1, len(when) + 1):
                rest = when[:j] + when[j + 1 :]
                # The pool's first line is empty, which is the move that only drops.
                fresh = pool.sizes - sum(pool.testing(test.column) for test in rest)
                within = self.rows.passing(rest)
                if found := self._best(pool, len(rest) + fresh, label, slot, within, profit):
                    k, profit = found
                    better = merge(rest + pool.lines[k])
            if better is None:
                return profit, Entry(when, label, self.rows.passing(when))
            when = better
