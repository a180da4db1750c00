"""Local search for an ordered list that maximises correct rows less a complexity penalty.

A set of rows is a bitset of 64-bit words: first the real rows, then the synthetic ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.local_search import TIE, Position, Scored
from rulegen.learner.objectives.impurity import entropy
from rulegen.model.predicates.conditions import Condition, merge
from rulegen.scoring.matches import Bitsets, packed
from rulegen.table.features import Table

Line = tuple[Condition, ...]
CONDITION_PENALTY = 0.75  # as a share of the penalty for a rule
SHORT, LONG_PENALTY = 4, 1.25  # each condition beyond these costs more than the one before
SWEEPS = 4  # more seldom change anything
# The penalty for a rule starts at this share of all rows, and is divided by DECAY after each sweep.
FIRST_PENALTY, DECAY = 1 / 16, 3
BLOCK = 40_000  # words at a time, which stay in the processor's cache
CACHE_SIZE = 2000  # results that one pool keeps


def _complexity(conditions: Any) -> Any:
    """Return the complexity of a rule with so many conditions. A bare rule counts as 1."""
    extra = np.maximum(conditions - SHORT, 0)
    return 1 + CONDITION_PENALTY * conditions + LONG_PENALTY * extra**2


class Rows:
    """Makes the bitsets of conditions and classes, and counts the rows in a bitset."""

    def __init__(self, real: Table, synthetic: Table, first_copy: Array | None = None) -> None:
        """`first_copy` marks the real rows that are not repeats of a heavily weighted row."""
        self._tables = real, synthetic
        bitsets = Bitsets(*((table.feature, len(table)) for table in self._tables), remembered=None)
        self.all, self.passing = bitsets.all_rows, bitsets.passing
        self.real_words = math.ceil(len(real) / 64)
        # Together the synthetic rows weigh no more than the real ones.
        self.synthetic_weight = min(1.0, len(real) / len(synthetic))
        self.of_class = np.array([self._in_class(label) for label in range(real.response.slots)])
        self.distinct = self.all.copy()
        if first_copy is not None:
            self.distinct[: self.real_words] = packed(first_copy)

    def _in_class(self, label: int) -> Array:
        return np.concatenate([packed(table.response.labels == label) for table in self._tables])

    def real(self, rows: Array) -> Any:
        """Count the real rows in each bitset."""
        return np.bitwise_count(rows[..., : self.real_words]).sum(axis=-1, dtype=np.int32)

    def weight(self, rows: Array) -> Any:
        synthetic = np.bitwise_count(rows[..., self.real_words :]).sum(axis=-1, dtype=np.int32)
        return self.real(rows) + self.synthetic_weight * synthetic


class Entry(NamedTuple):
    """A rule of the list, with the rows that pass it wherever it stands."""

    when: Line
    label: int
    rows: Array


class Pool:
    """Candidate lines, stored so that one array operation scores them all."""

    def __init__(self, lines: Sequence[Line], rows: Rows) -> None:
        self.lines, self.sizes = lines, np.array([len(line) for line in lines])
        self.rows = np.array([rows.passing(line) for line in lines]).reshape(-1, len(rows.all))
        self._bitsets, self._by_word = rows, np.ascontiguousarray(self.rows.T)
        self._testing: dict[str, Array] = {}
        self._weights: dict[bytes, Array] = {}

    def testing(self, column: str) -> Array:
        """Return a mask of the lines that test this column."""
        if column not in self._testing:
            mask = [any(test.column == column for test in line) for line in self.lines]
            self._testing[column] = np.array(mask)
        return self._testing[column]

    def weights(self, within: Array) -> Array:
        """Return the weight of the rows `within` that each line passes. Sweeps often ask again."""
        key = within.tobytes()
        if key not in self._weights:
            if len(self._weights) == CACHE_SIZE:
                self._weights.clear()
            words = np.flatnonzero(within)
            real, synthetic = np.split(words, [words.searchsorted(self._bitsets.real_words)])
            weight = self._bitsets.synthetic_weight * self._count(within, synthetic)
            self._weights[key] = self._count(within, real) + weight
        return self._weights[key]

    def _count(self, within: Array, words: Array) -> Array:
        counts = np.zeros(len(self.lines), dtype=np.int32)
        step = min(max(BLOCK // len(self.lines), 1), 1000)  # so that 16 bits hold a count
        for start in range(0, len(words), step):
            block = words[start : start + step]
            both = self._by_word.take(block, axis=0)
            both &= within.take(block)[:, None]
            counts += np.bitwise_count(both).sum(axis=0, dtype=np.uint16)
        return counts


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
    min_copies: float = 0.0  # like `min_rows`, but counting the repeats of weighted rows

    def run(self, penalty: float, start: Sequence[Entry]) -> list[Entry]:
        """Search from `start` and from the two commonest defaults, and return the best list."""
        results = [self._converge(start, penalty)] if len(start) <= self.max_rules else []
        for label in np.argsort(-self.rows.weight(self.rows.of_class), kind="stable")[:2]:
            entries = [Entry((), int(label), self.rows.all)]
            # A high penalty at first puts the broad rules in place before the narrow ones.
            annealed = float(self.rows.weight(self.rows.all)) * FIRST_PENALTY
            while annealed > DECAY / 2 * penalty:
                entries, annealed = self._sweep(entries, annealed), annealed / DECAY
            results.append(self._converge(entries, penalty))
        return max(results, key=lambda entries: round(self._score(entries, penalty), 6))

    def correct_from(self, entries: Sequence[Entry]) -> list[Array]:
        """Return, for each position, the rows that the rules from there on get right."""
        correct = [self.rows.all]
        for entry in reversed(entries):
            hits = entry.rows & self.rows.of_class[entry.label]
            correct.append(hits | (~entry.rows & correct[-1]))
        return correct[:0:-1]

    def _score(self, entries: Sequence[Entry], penalty: float) -> float:
        size = sum(_complexity(len(entry.when)) for entry in entries)
        return float(self.rows.weight(self.correct_from(entries)[0])) - penalty * float(size)

    def _converge(self, entries: Sequence[Entry], penalty: float) -> list[Entry]:
        """Sweep until the score stops rising."""
        best = self._sweep(entries, penalty)
        for _ in range(SWEEPS - 1):
            after = self._sweep(best, penalty)
            if self._score(after, penalty) < self._score(best, penalty) + TIE:
                break
            best = after
        return best

    def _sweep(self, entries: Sequence[Entry], penalty: float) -> list[Entry]:
        """Go down the list. Try inserting a rule above each, then improve, replace or drop it."""
        correct, remaining = self.correct_from(entries), self.rows.all
        kept: list[Entry] = []

        def fill(correct_later: Array, incumbent: Entry | None = None) -> bool:
            nonlocal remaining
            if best := ListPosition(self, remaining, correct_later, penalty).best_rule(incumbent):
                kept.append(best)
                remaining = remaining & ~best.rows
            return best is not None

        for j, entry in enumerate(entries[:-1]):
            if len(kept) + len(entries) - j < self.max_rules:
                fill(correct[j])
            fill(correct[j + 1], entry)
        # Several rules may be inserted above the default.
        while entries and len(kept) + 1 < self.max_rules:
            if not fill(correct[-1]):
                break
        default = int(self.rows.real(self.rows.of_class & remaining).argmax())
        return [*kept, Entry((), default, self.rows.all)]


@dataclass
class ListPosition(Position[Entry]):
    """A rule here gains the rows that it corrects, and loses those that it makes wrong."""

    search: ListSearch
    remaining: Array  # the rows that no earlier rule takes
    correct_later: Array  # the rows that the later rules would get right
    penalty: float

    def profit(self, rule: Entry) -> float:
        alone = Pool([rule.when], self.search.rows)
        best = self._best_line(alone, alone.sizes, rule.label, self.search.rows.all, -np.inf)
        return best[1] if best else -np.inf

    def better_neighbour(self, current: Scored[Entry]) -> Scored[Entry] | None:
        """Take the best of all moves (steepest ascent), as a pool scores them all at once."""
        rows, pool = self.search.rows, self.search.conditions
        when, label, profit, better = current.rule.when, current.rule.label, current.profit, None
        for j in range(0 if self.search.first is None else 1, len(when) + 1):
            rest = when[:j] + when[j + 1 :]
            # The pool's first line is empty, which is the move that only drops a condition.
            # A condition on a column that the rule already tests merges with it, and adds none.
            sizes = len(rest) + pool.sizes - sum(pool.testing(test.column) for test in rest)
            if best := self._best_line(pool, sizes, label, rows.passing(rest), profit):
                index, profit = best
                better = merge(rest + pool.lines[index])
        if better is None:
            return None
        return Scored(Entry(better, label, rows.passing(better)), profit)

    def challengers(self, incumbent: Entry | None, profit_to_beat: float) -> list[Entry]:
        """Return the best candidate of any class, if it beats the incumbent as it stands."""
        rows, challengers = self.search.rows, []
        correctable = rows.weight(rows.of_class & (self.remaining & ~self.correct_later))
        for label, pool in enumerate(self.search.candidates):
            if not pool.lines or correctable[label] - self.penalty <= profit_to_beat:
                continue
            if best := self._best_line(pool, pool.sizes, label, rows.all, profit_to_beat):
                index, profit_to_beat = best
                challengers = [Entry(pool.lines[index], label, pool.rows[index])]
        return challengers

    def _best_line(
        self, pool: Pool, sizes: Array, label: int, within: Array, profit_to_beat: float
    ) -> tuple[int, float] | None:
        """Return the index and profit of the best allowed line, applied to the rows `within`."""
        in_class, taken = self.search.rows.of_class[label], self.remaining & within
        won, lost = taken & in_class & ~self.correct_later, taken & ~in_class & self.correct_later
        profits: Array = pool.weights(won) - pool.weights(lost)
        profits -= self.penalty * _complexity(sizes)
        profits[sizes > self.search.max_conditions] = -np.inf
        while profits[best := int(profits.argmax())] > profit_to_beat + TIE:
            if self._is_allowed(pool.rows[best] & taken, won, lost):
                return best, float(profits[best])
            profits[best] = -np.inf
        return None

    def _is_allowed(self, covered: Array, won: Array, lost: Array) -> bool:
        search, real, left = self.search, self.search.rows.real, self.remaining & ~covered
        distinct = search.rows.distinct
        return bool(
            real(covered & distinct) >= search.min_rows
            # A rule must help on the real rows, which are those that a reviewer can count.
            and real(covered & won) > real(covered & lost)
            and real(left & distinct) >= search.min_rows
            and (not search.min_copies or min(real(covered), real(left)) >= search.min_copies)
            and (not search.min_gain or self._information_gain(covered) >= search.min_gain)
        )

    def _information_gain(self, covered: Array) -> Any:
        """Return the bits per row gained by splitting the covered rows from the remaining ones."""
        rows = self.search.rows
        before, taken = (rows.real(rows.of_class & part) for part in (self.remaining, covered))
        return (entropy(before) - entropy(taken) - entropy(before - taken)) / before.sum()
