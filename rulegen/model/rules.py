"""Rules, rule sets, and the reference evaluator that defines what they answer."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns import Column, Label, as_text, show
from rulegen.model.conditions import Condition

Counts = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Rule:
    """If every condition in `when` passes, answer `then`.

    `counts` has the training rows of each class, or is None where they are unknown.
    """

    id: str
    when: tuple[Condition, ...]
    then: Label
    counts: Counts | None
    name: str = ""
    note: str = ""

    @property
    def is_fallback(self) -> bool:
        return self.id.startswith("F")


@dataclass(frozen=True, slots=True)
class Node:
    """A tree is a tuple of these in preorder, so that nothing about it needs recursion."""

    depth: int
    test: Condition | None  # None at the root
    then: Label
    counts: Counts


@dataclass(frozen=True)
class Figures:
    """How well a rule did. Shares are None where it had no rows."""

    rows: int
    correct: int
    coverage: float
    accuracy: float | None
    accuracy_low: float | None
    lift: float | None
    rate: float | None  # of the positive class, where there is one


def wilson_low(hits: float, rows: float, z: float = 1.96) -> float:
    """The lower end of the Wilson score interval, by default the 95% one."""
    spread = z * math.sqrt(hits * (rows - hits) / rows + z * z / 4)
    return max(0.0, (hits + z * z / 2 - spread) / (rows + z * z))


@dataclass(frozen=True)
class RuleSet:
    target: str
    classes: tuple[Label, ...]
    columns: tuple[Column, ...]
    rules: tuple[Rule, ...]
    fallbacks: tuple[Rule, ...]  # the last has no conditions
    ordered: bool = False
    tree: tuple[Node, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    target_by_default: bool = False
    recounted: bool = False  # the counts may be of other rows than those it was learned from

    def match(self, row: Mapping[str, Any]) -> Rule:
        """The reference evaluator: the first rule, then fallback, whose conditions all pass."""
        values = {}
        for column in self.used:
            if column.name not in row:
                raise RulegenError(f"the row has no column {quoted(column.name)}")
            values[column.name] = column.read(row[column.name])
        for rule in self.everything:
            for test in rule.when:
                if not test.passes(values[test.column]):
                    break
            else:
                return rule
        raise AssertionError("the last fallback has no conditions")

    @cached_property
    def everything(self) -> tuple[Rule, ...]:
        return self.rules + self.fallbacks

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns that a row needs, in order of first use."""
        names = (test.column for rule in self.everything for test in rule.when)
        return tuple(self.column[name] for name in dict.fromkeys(names))

    @cached_property
    def fingerprint(self) -> str:
        def meaning(test: Condition) -> list[Any]:
            return [test.column, test.values, test.only, test.above, test.up_to, test.missing]

        parts = [
            [[[meaning(test) for test in rule.when], rule.then] for rule in rules]
            for rules in (self.rules, self.fallbacks)
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @property
    def positive(self) -> Label | None:
        label: Label | None = self.options.get("positive")
        return label

    @property
    def cutoff(self) -> float | None:
        """The rate at which a rule answers the positive class."""
        if self.positive is None or not (self.totals and any(self.totals)):
            return None
        own = self.totals[self.classes.index(self.positive)] / sum(self.totals)
        return float(self.options.get("cutoff", own))

    @cached_property
    def totals(self) -> Counts | None:
        """The rows of each class in the whole table; None once the rules were edited."""
        parts = [rule.counts for rule in self.everything if rule.counts is not None]
        if len(parts) < len(self.everything):
            return None
        return add(parts) if self.ordered else parts[-1]

    @cached_property
    def answering(self) -> tuple[Rule, ...]:
        """The rules whose counts are rows that they answered: not a tree's fallbacks."""
        return self.everything if self.ordered else self.rules

    @cached_property
    def accuracy(self) -> float | None:
        if self.totals is None:
            return None
        return sum(row[j] for j, row in enumerate(self.confusion)) / max(sum(self.totals), 1)

    @cached_property
    def confusion(self) -> list[list[int]]:
        """Actual classes by predicted classes."""
        matrix = [[0] * len(self.classes) for _ in self.classes]
        # Recounted rows may stop inside a tree: each node answers those that its children do not.
        parts = [(rule.then, rule.counts, 1) for rule in self.answering if not self.tree]
        above: list[Label] = []
        for node in self.tree:
            above[node.depth :] = [node.then]
            parts += [
                (node.then, node.counts, 1),
                *((label, node.counts, -1) for label in above[-2:-1]),
            ]
        for label, counts, sign in parts:
            predicted = self.classes.index(label)
            for actual, count in enumerate(counts or ()):
                matrix[actual][predicted] += sign * count
        return matrix

    def with_counts(self, counts: Sequence[Counts | None]) -> "RuleSet":
        rules = tuple(replace(rule, counts=own) for rule, own in zip(self.everything, counts))
        return replace(self, rules=rules[: len(self.rules)], fallbacks=rules[len(self.rules) :])

    def shares(self, rule: Rule) -> dict[str, float | None]:
        """What a prediction carries besides its label."""
        figures = self.figures(rule)
        return {
            "confidence": figures.accuracy if figures else None,
            "rate": figures.rate if figures else None,
        }

    def figures(self, rule: Rule) -> Figures | None:
        if rule.counts is None or self.totals is None:
            return None
        own = self.classes.index(rule.then)
        rows, correct, all_rows = sum(rule.counts), rule.counts[own], sum(self.totals)
        if not rows:
            return Figures(0, 0, 0.0, None, None, None, None)
        focus = own if self.positive is None else self.classes.index(self.positive)
        share = rule.counts[focus] / rows
        return Figures(
            rows=rows,
            correct=correct,
            coverage=rows / all_rows,
            accuracy=correct / rows,
            accuracy_low=wilson_low(correct, rows),
            lift=share * all_rows / self.totals[focus] if self.totals[focus] else None,
            rate=None if self.positive is None else share,
        )


def find_class(wanted: Label, classes: Sequence[Label], flag: str) -> Label:
    """The class that a user means, typed or as text, in any letter case that is clear."""
    text = as_text(wanted)
    exact = [label for label in classes if as_text(label) == text]
    alike = [label for label in classes if as_text(label).casefold() == text.casefold()]
    if len(found := exact or alike) == 1:
        return found[0]
    raise RulegenError(f"{flag}: no class is {quoted(wanted)}. {suggest(text, map(show, classes))}")


def add(parts: Sequence[Counts]) -> Counts:
    return tuple(map(sum, zip(*parts)))
