"""Spell a predicate in a target's syntax.

The walk, the brackets and the handling of missing values are here. A target only says how it
writes a comparison, a set of values and a test for a missing value.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from rulegen.model.columns.column import Column
from rulegen.model.predicates.predicate import And, Comparison, IsMissing, Membership, Or, Predicate

Code = TypeVar("Code")


class ValueSet(NamedTuple):
    """The test `x in values`, or its negation. None among the values stands for a missing one."""

    values: list[Any]
    negated: bool

    @property
    def present(self) -> list[Any]:
        return [value for value in self.values if value is not None]

    def passes(self, value: Any) -> bool:
        return (value in self.values) != self.negated


class Printer(ABC, Generic[Code]):
    def spell(self, predicate: Predicate, column: Column) -> Code:
        """Return the code of a predicate that tests this one column."""
        match predicate:
            case IsMissing(_, negated) if column.is_ordered:
                return self.is_missing(column, negated)
            case IsMissing(_, negated):
                return self.among(column, ValueSet([None], negated))
            case Membership():
                return self._membership(predicate, column, or_missing=False)
            case Or((Membership() as membership, IsMissing(negated=False))):
                return self._membership(membership, column, or_missing=True)
            case Or((interval, IsMissing(negated=False))) if bounds := _bounds(interval):
                return self._interval(bounds, column, or_missing=True)
            case Or(parts):
                return self.any_of([self.spell(part, column) for part in parts])
            case And(parts) if not _bounds(predicate):
                return self.all_of([self.spell(part, column) for part in parts])
        return self._interval(_bounds(predicate), column, or_missing=False)

    def _membership(self, test: Membership, column: Column, or_missing: bool) -> Code:
        values = column.arranged(test.values)
        # A plain list must name the missing value to pass it, and a negated list to fail it.
        if or_missing != test.negated:
            values.append(None)
        return self.among(column, ValueSet(values, test.negated))

    def _interval(self, bounds: list[Comparison], column: Column, or_missing: bool) -> Code:
        tests = self.comparisons(column, bounds)
        if not or_missing:
            guards = [self.is_missing(column, True)] if self.needs_guard(column) else []
            return self.all_of([*guards, *tests])
        inside, missing = self.all_of(tests), self.is_missing(column, False)
        return self.any_of([missing, inside] if self.needs_guard(column) else [inside, missing])

    def needs_guard(self, column: Column) -> bool:
        """Return whether a comparison could raise or pass on a missing value of this column."""
        return False

    @abstractmethod
    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[Code]:
        """Return the tests that a value must all pass to lie within the bounds."""

    @abstractmethod
    def among(self, column: Column, test: ValueSet) -> Code:
        """Return a test on a column of text or booleans."""

    @abstractmethod
    def is_missing(self, column: Column, negated: bool) -> Code:
        """Return the test for a missing number or date."""

    @abstractmethod
    def all_of(self, parts: Sequence[Code]) -> Code:
        """Join tests with AND. With no tests, the result is true."""

    @abstractmethod
    def any_of(self, parts: Sequence[Code]) -> Code:
        """Join tests with OR. With no tests, the result is false."""


def _bounds(predicate: Predicate) -> list[Comparison]:
    """Return the comparisons of an interval, or none if the predicate is something else."""
    parts = predicate.parts if isinstance(predicate, And) else (predicate,)
    bounds = [part for part in parts if isinstance(part, Comparison)]
    return bounds if len(bounds) == len(parts) else []


def listed_values(predicate: Predicate) -> list[Any]:
    """Return the values that a predicate's membership tests name."""
    if isinstance(predicate, And | Or):
        return [value for part in predicate.parts for value in listed_values(part)]
    return list(predicate.values) if isinstance(predicate, Membership) else []


class Connectives(NamedTuple):
    all_of: str = " && "
    any_of: str = " || "
    true: str = "true"
    false: str = "false"
    brackets_conjunctions: bool = True  # inside an OR, where they only help the reader


class Infix(NamedTuple):
    text: str
    connective: str = ""  # "and" or "or", if that is its outermost operator

    @property
    def conjunct(self) -> str:
        """The text in a form that is safe to join with AND."""
        return f"({self.text})" if self.connective == "or" else self.text


class InfixPrinter(Printer[Infix]):
    """A printer for the languages that write AND and OR between their operands."""

    connectives = Connectives()

    def all_of(self, parts: Sequence[Infix]) -> Infix:
        if len(parts) < 2:
            return parts[0] if parts else Infix(self.connectives.true)
        return Infix(self.connectives.all_of.join(part.conjunct for part in parts), "and")

    def any_of(self, parts: Sequence[Infix]) -> Infix:
        if len(parts) < 2:
            return parts[0] if parts else Infix(self.connectives.false)
        brackets = self.connectives.brackets_conjunctions
        texts = (f"({text})" if brackets and inner == "and" else text for text, inner in parts)
        return Infix(self.connectives.any_of.join(texts), "or")
