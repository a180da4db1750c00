"""Local search for an ordered list that gets most rows right for its length.

A set of rows is a bitset: the real rows, then the imagined ones.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulegen.data.raw import Array
from rulegen.data.table import Table
from rulegen.learner.impurity import entropy
from rulegen.model.conditions import Condition, merge

Line = tuple[Condition, ...]
CONDITION_CHARGE = 0.75  # as a share of a rule's
SHORT, LONG_CHARGE = 4, 1.25  # each condition beyond these costs more than the one before
TIE = 1e-9
SWEEPS = 4  # more seldom change anything
# The charge for a rule starts at this share of all rows, and falls by this factor each sweep.
FIRST_CHARGE, FALL = 1 / 16, 3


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
        self._real_words = -(-len(real) // 64)
        # Together the imagined rows weigh no more than the real ones.
        self.imagined_weight = min(1.0, len(real) / len(imagined))
        self.of_class = np.array(
            [
                np.concatenate([_packed(t.targets.labels == k) for t in self._tables])
                for k in range(real.targets.slots)
            ]
        )
        self.all: Array = np.bitwise_or.reduce(self.of_class)
        self.distinct = self.all.copy()
        if first_copy is not None:
            self.distinct[: self._real_words] = _packed(first_copy)

    def passing(self, when: Iterable[Condition]) -> Array:
        rows = self.all
        for test in when:
            if test not in self._known:
                parts = [_packed(table.feature[test.column].passes(test)) for table in self._tables]
                self._known[test] = np.concatenate(parts)
            rows = rows & self._known[test]
        return rows

    def real(self, rows: Array) -> Any:
        return np.bitwise_count(rows[..., : self._real_words]).sum(axis=-1, dtype=np.int32)

    def weight(self, rows: Array) -> Any:
        imagined = np.bitwise_count(rows[..., self._real_words :]).sum(axis=-1, dtype=np.int32)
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
        self._testing: dict[str, Array] = {}

    def testing(self, column: str) -> Array:
        if column not in self._testing:
            self._testing[column] = np.array(
                [any(t.column == column for t in line) for line in self.lines]
            )
        return self._testing[column]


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

    def _profits(
        self, rows: Array, sizes: Array, label: int, slot: Slot, within: Array, floor: float
    ) -> Array:
        """What each rule would add here; -inf if it is above `floor` but breaks a limit."""
        own, taken = self.rows.of_class[label], slot.reach & within
        won, lost = taken & own & ~slot.correct_later, taken & ~own & slot.correct_later
        profits: Array = self.rows.weight(rows & won) - self.rows.weight(rows & lost)
        profits -= slot.charge * _size(sizes)
        some = np.flatnonzero(profits > floor)
        covered = self.rows.real(rows[some] & (taken & self.rows.distinct))
        left = self.rows.real(slot.reach & self.rows.distinct) - covered
        allowed = np.minimum(covered, left) >= self.min_rows
        # Every rule must be of use on rows that a reviewer can count.
        allowed &= self.rows.real(rows[some] & won) > self.rows.real(rows[some] & lost)
        if self.min_gain:
            allowed &= self._gains(rows[some] & taken, slot) >= self.min_gain
        profits[some[~allowed | (sizes[some] > self.max_conditions)]] = -np.inf
        return profits

    def _gains(self, covered: Array, slot: Slot) -> Any:
        """Each rule is a split of the rows that reach it."""
        reaching = self.rows.real(self.rows.of_class & slot.reach)[:, None]
        own = np.array([self.rows.real(covered & of_class) for of_class in self.rows.of_class])
        return (entropy(reaching) - entropy(own) - entropy(reaching - own)) / reaching.sum()

    def _best_candidate(self, slot: Slot, floor: float) -> Entry | None:
        best = None
        at_most = (
            self.rows.weight(self.rows.of_class & (slot.reach & ~slot.correct_later)) - slot.charge
        )
        for label, pool in enumerate(self.candidates):
            if pool.lines and at_most[label] > floor:
                profits = self._profits(pool.rows, pool.sizes, label, slot, self.rows.all, floor)
                if profits[j := int(profits.argmax())] > floor + TIE:
                    floor, best = profits[j], Entry(pool.lines[j], label, pool.rows[j])
        return best

    def _improved(self, entry: Entry, slot: Slot) -> tuple[float, Entry]:
        """Drop, swap or add one condition at a time, while that pays."""
        when, label, pool = entry.when, entry.label, self.conditions
        size = np.array([len(when)])
        profit = float(
            self._profits(entry.rows[None], size, label, slot, self.rows.all, -np.inf)[0]
        )
        while True:
            better = None
            for j in range(0 if self.first is None else 1, len(when) + 1):
                rest = when[:j] + when[j + 1 :]
                # The pool's first line is empty, which is the move that only drops.
                fresh = pool.sizes - sum(pool.testing(test.column) for test in rest)
                profits = self._profits(
                    pool.rows, len(rest) + fresh, label, slot, self.rows.passing(rest), profit
                )
                if profits[k := int(profits.argmax())] > profit + TIE:
                    profit, better = float(profits[k]), merge(rest + pool.lines[k])
            if better is None:
                return profit, Entry(when, label, self.rows.passing(when))
            when = better
